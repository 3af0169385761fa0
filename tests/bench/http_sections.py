"""Section cuts and scalar fields through HTTP, each beside the same picture without them."""

from typing import Any

import numpy as np

from support.bench import Bench, main, median_ms, report
from support.client import npy
from support.pictures import ball
from support.solids import joined


def run(bench: Bench) -> None:
    rings = 12 if bench.quick else 330
    outer, inner = ball(rings, bumps=0.06), ball(rings, 0.7, bumps=0.06)
    vertices, faces = joined(outer, (inner.vertices, inner.faces[:, ::-1]))
    size = {"width": 64, "height": 36} if bench.quick else {"width": 1920, "height": 1080}
    picture = {"mesh": bench.api.upload_mesh(vertices, faces), **size}
    values = bench.api.post("/v1/arrays", npy(np.linalg.norm(vertices, axis=1))).json()["id"]
    cut = {"clip": [0, 0, 1, 0.1]}
    rows: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
        ("Section, 1080p PNG, studio", {}, cut),
        ("Section, 1080p PNG, path, 16 samples", {"shading": "path", "samples": 16}, cut),
        ("Scalars, 1080p PNG, studio", {}, {"scalars": values}),
    ]

    def timed(request: dict[str, Any]) -> float:
        assert bench.api.post("/v1/render", json=request).image().std() > 5
        return median_ms(bench, lambda: bench.api.post("/v1/render", json=request).ok())

    for work, style, feature in rows:
        if bench.wants(work):
            note = f"a hollow bumpy ball, {len(faces)} triangles; {timed(picture | style):.1f} ms without"
            report(bench, work, timed(picture | style | feature), "ms", note=note)


if __name__ == "__main__":
    main(run)
