"""Poses of a robot arm in a cell, through HTTP, beside FCL and its broadphase on one core.

Both get the median of several runs over the same poses. FCL's time is CPU time, less what the same calls from
Python take when no two bodies are near. On the CPU back end, facetd's is the CPU time of all its threads.
For distances FCL is told which two bodies are nearest, which spares it the search among them.
"""

import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import facetd
from support import arm
from support.bench import FEWEST_RUNS, Bench, main, median_ms, report

TARGETS = {"any": 1e6, "distance": 1e5}
CPU_POSES = {"any": 2000, "distance": 200}


def median_seconds(bench: Bench, clock: Callable[[], float], work: Callable[[], object]) -> float:
    times = []
    for _ in range(1 if bench.quick else FEWEST_RUNS):
        start = clock()
        work()
        times.append(clock() - start)
    return statistics.median(times)


def race_fcl(bench: Bench, peer: arm.ManagedFcl, mode: str, poses: Any, result: Any) -> dict[str, Any]:
    apart = poses.copy()
    apart[..., 2, 3] += 10 * np.arange(1, poses.shape[1] + 1)
    near, far = peer.transforms(poses), peer.transforms(apart)

    def answer() -> list[Any]:
        return list(map(peer.any, near) if mode == "any" else map(peer.distance, near, result.pairs))

    assert np.allclose((result.hit if mode == "any" else result.distance)[: len(poses)], answer(), atol=1e-6)
    whole = median_seconds(bench, time.process_time, answer)
    python = median_seconds(bench, time.process_time, lambda: [peer.any(pose) for pose in far])
    return {"peer": "FCL, one core", "peer_value": len(poses) / max(whole - python, whole / 10)}


def run(bench: Bench) -> None:
    client, bodies = facetd.Client(bench.api.url), arm.meshes()
    on_cpu = bench.api.get("/v1/status").json()["devices"][0]["kind"] == "cpu"
    instances = [{"mesh": bench.api.upload_mesh(*body)} for body in bodies]
    peer = arm.ManagedFcl(bodies) if bench.peers and importlib.util.find_spec("fcl") else None
    for mode, target in TARGETS.items():
        if not bench.wants(f"Arm, {mode}"):
            continue
        poses = arm.poses(20 if bench.quick else CPU_POSES[mode] if on_cpu else 100000)
        stored = client.store(poses)

        def check(mode: str = mode, stored: Any = stored) -> Any:
            return client.collide(instances=instances, transforms=stored, ignore=arm.JOINED, mode=mode)

        result = check()
        more = race_fcl(bench, peer, mode, poses[: CPU_POSES[mode]], result) if peer else {}
        colliding = np.mean(result.hit if mode == "any" else result.distance == 0)
        note = f"{len(poses)} stored poses; a cell of {len(bodies[-1][1])} triangles; {colliding:.0%} collide"
        if on_cpu:
            seconds = median_seconds(bench, bench.daemon.cpu_seconds, check)
            note += "; per CPU second"
        else:
            seconds = median_ms(bench, check) / 1e3
        report(bench, f"Arm, {mode}", len(poses) / seconds, "poses/s", target=target, note=note, **more)


if __name__ == "__main__":
    main(run)
