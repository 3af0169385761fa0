"""Isosurfaces and subdivision from request to reply. The C benchmarks time the kernels alone."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from support.bench import Bench, main, median_ms, report
from support.client import Reply, npy
from support.surfaces import area_and_volume


def measure(bench: Bench, work: str, request: Callable[[], Reply], **peer: Any) -> None:
    milliseconds = median_ms(bench, request)
    reply = request()
    if bench.profile:
        print(f"    {work}: {reply.timing()}", file=sys.stderr)
    note = f"{len(reply.npz()['faces'])} triangles, {len(reply.body) / 1e6:.0f} MB back"
    report(bench, work, milliseconds, "ms", **peer, note=note)


def scikit_image(bench: Bench, volume: Any, ours: Reply) -> dict[str, Any]:
    marching_cubes = importlib.import_module("skimage.measure").marching_cubes
    vertices, faces, _, _ = marching_cubes(volume, 0)
    area = area_and_volume({"vertices": vertices, "faces": faces})[0]
    assert abs(area_and_volume(ours.npz())[0] / area - 1) < 1e-3
    return {"peer": "scikit-image", "peer_value": median_ms(bench, lambda: marching_cubes(volume, 0))}


def gyroid_volume(bench: Bench) -> Any:
    turns = np.linspace(0, 8 * np.pi, 64 if bench.quick else 256)
    x, y, z = np.ix_(turns, turns, turns)
    return (np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)).astype(np.float32)


def gyroid(bench: Bench, work: str) -> None:
    volume = gyroid_volume(bench)
    body = npy(volume)

    def request() -> Reply:
        return bench.api.post("/v1/tessellate/isosurface", body, format="npz").ok()

    with_peer = bench.peers and importlib.util.find_spec("skimage")
    measure(bench, work, request, **(scikit_image(bench, volume, request()) if with_peer else {}))


def meshed_and_drawn(bench: Bench, work: str) -> None:
    volume = bench.api.post("/v1/arrays", npy(gyroid_volume(bench))).json()["id"]
    width, height = (160, 90) if bench.quick else (1920, 1080)

    def request() -> Reply:
        smoothed = {"job": "filter", "kind": "gaussian", "sigma": 1, "array": volume, "volume": True}
        mesh = {"job": "tessellate/isosurface", "volume": smoothed}
        return bench.api.post("/v1/render", mesh=mesh, width=width, height=height).ok()

    milliseconds = median_ms(bench, request)
    reply = request()
    if bench.profile:
        print(f"    {work}: {reply.timing()}", file=sys.stderr)
    note = f"the gyroid with studio shading, {len(reply.body) / 1e6:.1f} MB back"
    report(bench, work, milliseconds, "ms", target=25, note=note)


def torus_cage(bench: Bench) -> tuple[Any, Any]:
    side = 8 if bench.quick else 128
    ring, spoke = np.divmod(np.arange(side * side), side)
    around, tube = 2 * np.pi * ring / side, 2 * np.pi * spoke / side
    radius = 3 + np.cos(tube)
    vertices = np.column_stack([radius * np.cos(around), radius * np.sin(around), np.sin(tube)])
    corners = [(ring + i) % side * side + (spoke + j) % side for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
    return vertices, np.column_stack(corners)


def torus(bench: Bench, work: str) -> None:
    cage = bench.api.upload_mesh(*torus_cage(bench))
    measure(
        bench,
        work,
        lambda: bench.api.post("/v1/tessellate/subdivision", mesh=cage, levels=4, format="npz").ok(),
    )


def run(bench: Bench) -> None:
    for work, workload in (
        ("Isosurface, gyroid, npy in and npz out", gyroid),
        ("A stored 256^3 volume, smoothed, meshed and drawn at 1080p in one request", meshed_and_drawn),
        ("Subdivision, stored torus, npz out", torus),
    ):
        if bench.wants(work):
            workload(bench, work)


if __name__ == "__main__":
    main(run)
