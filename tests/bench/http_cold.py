"""One ray at a mesh that is on the device, while other requests have large meshes read from disk."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from support.bench import Bench, main, report
from support.client import Client
from support.jobs import DOWN, upload_square
from support.solids import sphere

WORK = "One ray beside four cold meshes, 99th percentile"


def ray_ms(api: Client, mesh: str) -> float:
    start = time.perf_counter()
    api.post("/v1/intersect", mesh=mesh, rays=DOWN).ok()
    return (time.perf_counter() - start) * 1e3


def run(bench: Bench) -> None:
    if not bench.wants(WORK):
        return
    vertices, faces = sphere(50 if bench.quick else 866)
    cold = [bench.api.upload_mesh(vertices + shift, faces) for shift in range(4)]
    warm = upload_square(bench.api)
    bench.daemon.stop()
    bench.api = bench.daemon.start()
    ray_ms(bench.api, warm)
    with ThreadPoolExecutor(len(cold)) as threads:
        loading = [threads.submit(ray_ms, Client(bench.daemon.port), mesh) for mesh in cold]
        times = [ray_ms(bench.api, warm) for _ in range(2)]
        while not all(each.done() for each in loading):
            times.append(ray_ms(bench.api, warm))
    note = (
        f"{len(faces):,} triangles each, ready in {max(each.result() for each in loading):.0f} ms; "
        f"{len(times)} rays, median {statistics.median(times):.2f} ms, worst {max(times):.1f} ms"
    )
    report(bench, WORK, statistics.quantiles(times, n=100, method="inclusive")[-1], "ms", target=5, note=note)


if __name__ == "__main__":
    main(run)
