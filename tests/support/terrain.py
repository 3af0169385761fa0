"""Reads the real terrains, and measures a mesh against a raster without any of facetd's code."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

# Each file under terrain/, with the parameters that it needs.
TERRAINS: dict[str, dict[str, str]] = {
    "fuji_terrain_rgb.png": {"encoding": "terrain-rgb"},
    "st_helens_16bit.png": {},
}

SAMPLES_AT_ONCE = 1 << 20


def read_terrain(path: Path) -> Any:
    pixels = np.asarray(Image.open(path), dtype=np.float64)
    return pixels if pixels.ndim == 2 else pixels[..., :3] @ [65536, 256, 1] / 10 - 10000


def mesh_heights(vertices: Any, faces: Any, shape: tuple[int, ...]) -> Any:
    """The mesh's height at each sample of a raster with unit spacing, and NaN where it has none."""
    places = np.rint(vertices[:, :2]).astype(np.int64)
    assert np.allclose(places, vertices[:, :2], rtol=0, atol=1e-3), "vertices must lie on samples"
    low = places[faces].min(axis=1)
    sizes = places[faces].max(axis=1) - low + 1
    counts = sizes.prod(axis=1)
    heights = np.full(shape, np.nan)
    cuts = np.flatnonzero(np.diff(counts.cumsum() // SAMPLES_AT_ONCE)) + 1
    for batch in np.split(np.arange(len(faces)), cuts):
        # Every sample in the box of every face.
        face = batch.repeat(counts[batch])
        within = np.arange(len(face)) - (counts[batch].cumsum() - counts[batch]).repeat(counts[batch])
        x, y = low[face, 0] + within % sizes[face, 0], low[face, 1] + within // sizes[face, 0]
        corners = faces[face].T
        dx, dy = places[corners, 0] - x, places[corners, 1] - y
        weights = dx[[1, 2, 0]] * dy[[2, 0, 1]] - dx[[2, 0, 1]] * dy[[1, 2, 0]]
        inside = (weights >= 0).all(axis=0)
        weights, corners = weights[:, inside], corners[:, inside]
        blend = (weights * vertices[corners, 2]).sum(axis=0) / weights.sum(axis=0)
        heights[shape[0] - 1 - y[inside], x[inside]] = blend
    return heights


def worst_error(vertices: Any, faces: Any, heights: Any, relative: bool = False) -> float:
    """NaN if a sample is left uncovered."""
    errors = np.abs(mesh_heights(vertices, faces, heights.shape) - heights)
    return float(np.max(errors / (np.abs(heights) + 1) if relative else errors))
