"""From one array to another through the Python client, by each of its ways for bulk data."""

import contextlib
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from http_rays import random_rays, store
from http_surfaces import gyroid_volume, torus_cage

import facetd
from facetd import connections, cuda, parameters, segments, transport
from support.bench import Bench, main, median_ms, report

WAYS = ("TCP", "shared memory", "shared memory, in place", "CUDA in and out")
STAGES = {
    "parameters": (parameters.Parameters, "__init__"),
    "inputs": (parameters.Parameters, "message"),
    "driver": (cuda.Gpu, "copy_in_order"),
    "send": (connections.Connection, "send"),
    "wait": (connections.Connection, "receive"),
    "read": (transport.Transport, "_read"),
    "columns": (segments.Exchange, "receive"),
    "tensors": (cuda.CudaArray, "like"),
}
PROFILED_RUNS = 21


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


def profile(work: str, call: Callable[[], facetd.Result]) -> None:
    """Prints the median milliseconds of the client's stages, and of the daemon's within its wait."""
    spent: dict[str, list[float]] = defaultdict(lambda: [0.0] * PROFILED_RUNS)

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arguments: Any) -> Any:
            start = time.perf_counter()
            value = function(*arguments)
            spent[stage][turn] += (time.perf_counter() - start) * 1e3
            return value

        return wrapper

    with contextlib.ExitStack() as patches:
        for stage, (owner, name) in STAGES.items():
            patches.enter_context(mock.patch.object(owner, name, timed(stage, getattr(owner, name))))
        for turn in range(PROFILED_RUNS):
            for part, milliseconds in timed("all", call)().timing.items():
                spent[f"daemon's {part}"][turn] = milliseconds
    medians = ", ".join(f"{stage} {statistics.median(times):.3f}" for stage, times in spent.items())
    print(f"    {work}: {medians}", file=sys.stderr)


def profile_tensors(client: facetd.Client, tensor: Any, job: Callable[[Any], facetd.Result]) -> None:
    """What the watch for the reply saves, and what the copy into a segment costs both processes."""
    with mock.patch.object(segments, "WATCHING", 0):
        profile("  asleep while it waits", lambda: job(tensor))
    source = cuda.view(tensor)
    shared = client.empty(source.shape, source.dtype, like=tensor)
    source.gpu.copy_in_order([(cuda.view(shared).address, source.address, source.nbytes)])
    job(shared)
    profile("  with the input in place", lambda: job(shared))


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
                del result
                profile(work, lambda: job(jobs, given))  # noqa: B023
                if way == WAYS[3] and array is not None:
                    profile_tensors(local, given, lambda tensor: job(local, tensor))  # noqa: B023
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
