"""How a job's time and device memory grow when its size is ten times the usual one.

The time is the `compute` stage of Server-Timing, with stored inputs. The memory is the most that /v1/status
shows while the job runs again and again, less what was in use before its inputs were stored.
"""

import math
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from support.bench import Bench, main, median_ms, report
from support.client import Client, npy
from support.pictures import ball

Request = tuple[str, dict[str, Any]]
WATCHED_SECONDS = 0.15


def mesh(api: Client, triangles: int) -> str:
    vertices, faces = ball(math.isqrt(triangles // 4), bumps=0.06)
    return api.upload_mesh(vertices.round(12), faces)  # which closes the south pole


def volume(api: Client, voxels: int) -> str:
    turns = np.linspace(0, 8 * np.pi, round(voxels ** (1 / 3)), dtype=np.float32)
    x, y, z = np.ix_(turns, turns, turns)
    gyroid = np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)
    return api.post("/v1/arrays", npy((127 + 80 * gyroid).astype(np.uint8))).json()["id"]


def jobs(api: Client, picture: dict[str, int]) -> list[tuple[str, int, str, Callable[[int], Request]]]:
    """Each job's name, its usual size, the unit of that, and its request for a size."""
    last = {"steps": 10, "fields": ["time"]}

    def smoothed(count: int) -> dict[str, Any]:
        return {"job": "filter", "kind": "gaussian", "sigma": 1, "array": volume(api, count), "volume": True}

    def particles(count: int) -> dict[str, Any]:
        emitter = {"rate": count * 10, "size": 0.5, "spread": 5}
        return {"mesh": mesh(api, 10**4), "emitters": [emitter], "dt": 0.01, **last}

    return [
        (
            "Path tracing",
            16,
            "samples",
            lambda n: ("render", {"mesh": mesh(api, 10**4), "shading": "path", "samples": n, **picture}),
        ),
        ("Inspect", 3 * 10**5, "triangles", lambda n: ("inspect", {"mesh": mesh(api, n)})),
        (
            "Slice by 100 planes",
            3 * 10**5,
            "triangles",
            lambda n: ("slice", {"mesh": mesh(api, n), "heights": np.linspace(-1, 1, 100), "format": "npz"}),
        ),
        (
            "Simplify to 5%",
            10**5,
            "triangles",
            lambda n: (
                "tessellate/simplify",
                {"mesh": mesh(api, n), "max_triangles": max(n // 20, 100), "format": "npz"},
            ),
        ),
        ("Drawing a volume", 10**7, "voxels", lambda n: ("render", {"volume": volume(api, n), **picture})),
        ("A Gaussian and its histogram", 10**7, "voxels", lambda n: ("histogram", {"array": smoothed(n)})),
        (
            "N-body, 10 steps",
            10**4,
            "bodies",
            lambda n: (
                "simulate/nbody",
                {"preset": "plummer", "count": n, "precision": "float32", "steps": 10, "fields": ["masses"]},
            ),
        ),
        ("Particles, 10 steps", 10**6, "particles", lambda n: ("simulate/particles", particles(n))),
        (
            "Water, 10 steps",
            10**6,
            "cells",
            lambda n: ("simulate/water", {"preset": "drop", "resolution": math.isqrt(n), **last}),
        ),
    ]


def most_memory(bench: Bench, ask: Callable[[], object]) -> int:
    def repeat() -> None:
        end = time.monotonic() + WATCHED_SECONDS
        while time.monotonic() < end:
            ask()

    watcher = Client(bench.daemon.port)
    with ThreadPoolExecutor(1) as threads:
        running, most = threads.submit(repeat), 0
        while not running.done():
            most = max(most, memory_used(watcher))
        running.result()
    return most


def memory_used(api: Client) -> int:
    return api.get("/v1/status").json()["devices"][0]["memory"]["used"]


def measure(bench: Bench, work: str, request: Callable[[int], Request], size: int) -> None:
    before, times = memory_used(bench.api), []
    route, fields = request(size)

    def ask() -> None:
        times.append(bench.api.post(f"/v1/{route}", json=fields).ok().timing()["compute"])

    median_ms(bench, ask)
    milliseconds = statistics.median(times[1:])
    report(bench, work, milliseconds, "ms", note=f"{(most_memory(bench, ask) - before) / 1e6:,.0f} MB")


def run(bench: Bench) -> None:
    picture = {"width": 32, "height": 18} if bench.quick else {"width": 1920, "height": 1080}
    for name, usual, unit, request in jobs(bench.api, picture):
        small = max(usual // 1000, 2) if bench.quick else usual
        for size in (small, 10 * small):
            work = f"Growth: {name}, {size:,} {unit}"
            if bench.wants(work):
                measure(bench, work, request, size)


if __name__ == "__main__":
    main(run)
