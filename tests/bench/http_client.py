"""From one array to another through the Python client, by each of its ways for bulk data."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from http_rays import random_rays, store
from http_surfaces import gyroid_volume, torus_cage

import facetd
from facetd import cuda
from support.bench import Bench, main, median_ms, report

WAYS = ("TCP", "shared memory", "shared memory, in place", "CUDA in and out")


def in_place(client: facetd.Client, array: Any) -> Any:
    shared = client.empty(array.shape, array.dtype)
    shared[...] = array
    return shared


def on_gpu(array: Any) -> Any:
    """A PyTorch tensor, if there is PyTorch."""
    try:
        import torch
    except ImportError:
        return cuda.current_gpu().upload(array)
    return torch.from_numpy(array).cuda()


def measure(
    bench: Bench,
    name: str,
    array: Any,
    job: Callable[[Any, Any], facetd.Result],
    targets: tuple[float | None, ...],
) -> None:
    has_gpu = bench.api.get("/v1/status").json()["devices"][0]["kind"] == "cuda"
    for way, target in zip(WAYS, targets, strict=True):
        work = f"Python, {name}, {way}"
        if not target or not bench.wants(work) or (way == WAYS[3] and not has_gpu):
            continue
        with facetd.Client(bench.api.url) as tcp, facetd.Client(bench.daemon.unix_address) as local:
            jobs, given = tcp if way == WAYS[0] else local, array
            if way == WAYS[2]:
                given = in_place(local, array)
            elif way == WAYS[3]:
                jobs, given = (local.cuda, None) if array is None else (local, on_gpu(array))
            milliseconds = median_ms(bench, lambda: job(jobs, given))  # noqa: B023
            result, expected = job(jobs, given), job(tcp, array)
            for column in expected:
                np.testing.assert_array_equal(facetd.files.on_host(result[column]), expected[column])
            if bench.profile:
                print(f"    {work}: {result.timing}, {local.status().segments}", file=sys.stderr)
        size_in, size_out = getattr(array, "nbytes", 0), sum(column.nbytes for column in expected.values())
        note = f"{size_in / 1e6:.0f} MB in, {size_out / 1e6:.0f} MB out"
        report(bench, work, milliseconds, "ms", target=target, note=note)


def run(bench: Bench) -> None:
    name, mesh, bounds = store(bench, "dragon.ply.gz")
    rays = random_rays(bounds, 30_000 if bench.quick else 1_000_000).astype(np.float32)
    cage = bench.api.upload_mesh(*torus_cage(bench))
    measure(
        bench,
        f"10^6 rays at the {name}",
        rays,
        lambda c, rays: c.intersect(mesh=mesh, rays=rays, fields=["t", "triangle"]),
        (21, 10, 2.5, 1.2),
    )
    measure(
        bench,
        "256^3 isosurface",
        gyroid_volume(bench),
        lambda c, volume: c.tessellate_isosurface(volume=volume),
        (85, 20, 6, 1.5),
    )
    measure(
        bench,
        "subdivision",
        None,
        lambda c, _: c.tessellate_subdivision(mesh=cage, levels=4),
        (135, 10, None, 2.5),
    )


if __name__ == "__main__":
    main(run, unix=True)
