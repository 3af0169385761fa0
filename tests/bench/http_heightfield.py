"""Height fields through HTTP, beside Delatin at the same tolerance. The bound is checked at every sample."""

from typing import Any

import numpy as np
from PIL import Image

from support.bench import Bench, main, median_ms, report
from support.client import npy
from support.terrain import TERRAINS, read_terrain, worst_error

MOST_TRIANGLES_PER_DELATIN = 1.5
TARGET_MS = {("Height field, fuji_terrain_rgb.png", 30): 8}


def mountains(side: int) -> Any:
    """Fractal, some 2,000 high, and rough down to the single sample."""
    random = np.random.default_rng(1)
    heights = np.zeros((side, side), np.float32)
    for wave in 2 ** np.arange(1, 11):
        knots = 1.5 * wave * random.random((side // wave + 2,) * 2)
        octave = Image.fromarray(knots.astype(np.float32)).resize((side, side), Image.Resampling.BICUBIC)
        heights += np.asarray(octave)
    return heights


def run_delatin(bench: Bench, heights: Any, tolerance: float) -> tuple[float, int]:
    """Its milliseconds and triangles."""
    from pydelatin import Delatin

    samples = heights.astype(np.float32)
    counts = []

    def refine() -> None:
        mesh = Delatin(samples, width=heights.shape[1], height=heights.shape[0], max_error=tolerance)
        counts.append(len(mesh.triangles))

    return median_ms(bench, refine), counts[0]


def compare(bench: Bench, work: str, body: bytes, heights: Any, tolerance: float, **params: Any) -> None:
    def ask() -> Any:
        return bench.api.post("/v1/tessellate/heightfield", body, format="npz", tolerance=tolerance, **params)

    milliseconds = median_ms(bench, lambda: ask().ok())
    reply = ask()
    mesh = reply.npz()
    error = worst_error(mesh["vertices"], mesh["faces"], heights)
    assert error <= tolerance * (1 + 1e-12), (work, error)

    times: dict[str, Any] = {"note": f"{reply.timing()['compute']:.1f} ms of it on the device"}
    times["target"] = TARGET_MS.get((work, tolerance))
    counts: dict[str, Any] = {"note": f"true error {error:.3f}"}
    if bench.peers:
        peer_ms, peer_count = run_delatin(bench, heights, tolerance)
        times |= {"peer": "pydelatin", "peer_value": peer_ms}
        counts |= {"peer": "pydelatin", "peer_value": peer_count}
        counts["target"] = int(MOST_TRIANGLES_PER_DELATIN * peer_count)
    report(bench, f"{work} within {tolerance}, through HTTP", milliseconds, "ms", **times)
    report(bench, f"{work} within {tolerance}, size", len(mesh["faces"]), "triangles", **counts)


def run(bench: Bench) -> None:
    for name, params in TERRAINS.items():
        work = f"Height field, {name}"
        if bench.data and bench.wants(work):
            path = bench.data / "terrain" / name
            for tolerance in (30, 5):
                compare(bench, work, path.read_bytes(), read_terrain(path), tolerance, **params)
    side = 257 if bench.quick else 4097
    work = f"Height field, {side}^2 mountains"
    if bench.wants(work):
        heights = mountains(side)
        compare(bench, work, npy(heights), heights, 6)


if __name__ == "__main__":
    main(run)
