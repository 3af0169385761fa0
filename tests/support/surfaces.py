"""Measures of a mesh that came back as `vertices` and `faces`."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def area_and_volume(mesh: Mapping[str, Any]) -> tuple[float, float]:
    """The volume is signed, and has a meaning when the mesh is closed."""
    vertices = np.asarray(mesh["vertices"], float)
    a, b, c = (vertices - vertices.mean(axis=0))[mesh["faces"]].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    return float(np.linalg.norm(normals, axis=1).sum() / 2), float((a * normals).sum() / 6)


def is_closed(faces: Any) -> bool:
    """Whether every edge runs exactly once each way."""
    starts = np.asarray(faces, np.int64)
    ends = np.roll(starts, -1, axis=1)
    forward, backward = np.sort(starts << 32 | ends, axis=None), np.sort(ends << 32 | starts, axis=None)
    return bool((forward == backward).all() and (np.diff(forward) > 0).all() and (starts != ends).all())


def stl_faces(file: bytes) -> Any:
    """The faces of a binary STL, as a reader finds them that welds equal positions."""
    facet = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    corners = np.frombuffer(file, facet, offset=84)["corners"].reshape(-1, 3)
    return np.unique(corners, axis=0, return_inverse=True)[1].reshape(-1, 3)
