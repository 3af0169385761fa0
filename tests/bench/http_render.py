"""Pictures through HTTP, with a new camera each time."""

import json
import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from support.bench import Bench, main, median_ms, report, wrk
from support.client import Reply, npz
from support.pictures import ball


def model(bench: Bench) -> tuple[str, bytes]:
    if bench.mesh:
        return bench.mesh.name, bench.mesh.read_bytes()
    if bench.data and not bench.quick:
        return "dragon", (bench.data / "bench" / "dragon.ply.gz").read_bytes()
    return "bumpy ball", npz(**ball(24 if bench.quick else 467, bumps=0.06)._asdict())


def checked(bench: Bench, target: str, body: bytes | None = None) -> Reply:
    """The reply to one request, which must be a picture of something."""
    for _ in range(2):
        reply = bench.api.post(target.replace("{n}", "0"), body)
    assert reply.image().std() > 5, target
    if bench.profile:
        print(f"    {target}: {reply.timing()}", file=sys.stderr)
    return reply


def stored(bench: Bench, record: dict[str, Any], name: str) -> None:
    size = "width=160&height=90" if bench.quick else "width=1920&height=1080"
    fitted = f"/v1/render?mesh={record['id']}&{size}&camera.azimuth={{n}}"
    placed = f"{fitted}&camera.elevation=0&camera.distance={1.1 * math.dist(*record['bounds']):f}"
    flat = "&shading=flat&samples=1"
    for work, target, ms, per_second in [
        ("1080p PNG, flat", placed + flat, 1.2, 2000),
        ("1080p PNG, flat, fitted camera", fitted + flat, 2, 2000),
        ("1080p PNG, studio", placed, 15, None),
        ("1080p PNG, studio, fitted camera", fitted, 15, None),
    ]:
        if not bench.wants(work):
            continue
        reply = checked(bench, target)
        seconds = max(math.ceil(5 * sum(reply.timing().values()) / 1e3), 1)
        note = f"{name}, {len(reply.body) // 1000} kB"
        report(bench, work, wrk(bench, target, seconds=seconds).median_ms, "ms", target=ms, note=note)
        if per_second:
            load = wrk(bench, target, connections=32, seconds=seconds)
            report(
                bench, f"{work}, 32 connections", load.per_second, "per second", target=per_second, note=note
            )
            drain(bench, record)


def thumbnail(bench: Bench, record: dict[str, Any], name: str) -> None:
    work, target = (
        "Thumbnail of an STL in the body",
        "/v1/render?" + ("width=64&height=64" if bench.quick else "width=512&height=512"),
    )
    if bench.wants(work):
        stl = bench.api.get(f"/v1/meshes/{record['id']}", format="stl").ok().body
        checked(bench, target, stl)
        ms = median_ms(bench, lambda: bench.api.post(target, stl).ok())
        report(bench, work, ms, "ms", target=100, note=f"{name}, {len(stl) / 1e6:.1f} MB")


def drain(bench: Bench, record: dict[str, Any]) -> None:
    """Waits behind what a load has left in the queue."""
    bench.api.post("/v1/render", mesh=record["id"], width=1, height=1, priority=0).ok()


def ray_beside_renders(bench: Bench, record: dict[str, Any], name: str) -> None:
    work, connections = "One ray beside 8K renders, 99th percentile", 8
    if not bench.wants(work):
        return
    size = "width=160&height=90" if bench.quick else "width=7680&height=4320"
    renders = f"/v1/render?mesh={record['id']}&{size}&camera.azimuth={{n}}"
    low, high = record["bounds"]
    ray = json.dumps(
        {"mesh": record["id"], "rays": [[*low, *(b - a for a, b in zip(low, high, strict=True))]]}
    )
    with ThreadPoolExecutor() as pool:
        background = pool.submit(
            wrk, bench, renders, connections=connections, seconds=2 if bench.quick else 3
        )
        time.sleep(0.5)
        load = wrk(bench, "/v1/intersect", ray.encode(), seconds=1 if bench.quick else 2)
        done = background.result().per_second
    note = f"{name}, median {load.median_ms:.2f} ms, {done:.1f} studio renders a second"
    report(bench, work, load.p99_ms, "ms", target=20, note=note)


def run(bench: Bench) -> None:
    name, file = model(bench)
    record = bench.api.post("/v1/meshes", file).json()
    for workloads in (stored, thumbnail, ray_beside_renders):
        workloads(bench, record, name)


if __name__ == "__main__":
    main(run)
