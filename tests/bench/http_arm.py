"""Poses of a robot arm in a cell, through HTTP, beside python-fcl on one core."""

import importlib.util
import time

import numpy as np

import facetd
from support import arm
from support.bench import Bench, main, median_ms, report

TARGETS = {"any": 1e6, "distance": 1e5}


def run(bench: Bench) -> None:
    client, bodies = facetd.Client(bench.api.url), arm.meshes()
    on_cpu = bench.api.get("/v1/status").json()["devices"][0]["kind"] == "cpu"
    poses = arm.poses(50 if bench.quick else 2000 if on_cpu else 100000)
    instances = [{"mesh": bench.api.upload_mesh(*body)} for body in bodies]
    stored = client.store(poses)
    peer = arm.Fcl(bodies) if bench.peers and importlib.util.find_spec("fcl") else None
    for mode, target in TARGETS.items():
        if not bench.wants(f"Arm, {mode}"):
            continue

        def check(mode: str = mode) -> np.ndarray:
            result = client.collide(instances=instances, transforms=stored, ignore=arm.JOINED, mode=mode)
            return result.hit if mode == "any" else result.distance

        answers, more = check(), {}
        if peer:
            start = time.process_time()
            expected = [getattr(peer, mode)(pose) for pose in poses[: 1000 if mode == "any" else 50]]
            more = {
                "peer": "python-fcl, one core",
                "peer_value": len(expected) / (time.process_time() - start),
            }
            assert np.allclose(answers[: len(expected)], expected, atol=1e-6)
        colliding = np.mean(answers if mode == "any" else answers == 0)
        note = f"{len(poses)} stored poses; a cell of {len(bodies[-1][1])} triangles; {colliding:.0%} collide"
        rate = len(poses) / median_ms(bench, check) * 1e3
        report(bench, f"Arm, {mode}", rate, "poses/s", target=target, note=note, **more)


if __name__ == "__main__":
    main(run)
