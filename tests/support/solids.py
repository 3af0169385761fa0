"""Small meshes with known answers, as vertices and faces."""

from typing import Any

import numpy as np

CUBE_FACES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])


def box(low: Any = (0, 0, 0), high: Any = (1, 1, 1)) -> tuple[Any, Any]:
    return np.where(np.indices((2, 2, 2)).reshape(3, 8).T, high, low).astype(float), CUBE_FACES


def grid(cells: int, half: float = 1, z: float = 0) -> tuple[Any, Any]:
    """A level square about the z axis, facing up."""
    line = np.linspace(-half, half, cells + 1)
    vertices = np.array([[x, y, z] for y in line for x in line])
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).ravel()
    return vertices, np.stack([first, first + 1, first + cells + 2, first + cells + 1], 1)


def sphere(rings: int) -> tuple[Any, Any]:
    """Of radius 1, closed, in triangles."""
    down, around = np.meshgrid(np.linspace(0, np.pi, rings + 1), np.arange(2 * rings) * np.pi / rings)
    radius = np.sin(down).round(12)
    vertices = np.stack([radius * np.cos(around), radius * np.sin(around), np.cos(down)], -1).reshape(-1, 3)
    here = np.arange(len(vertices)).reshape(down.shape)[:, :-1].ravel()
    beside = (here + rings + 1) % len(vertices)
    return vertices, np.vstack(
        [np.stack([here, here + 1, beside + 1], 1), np.stack([here, beside + 1, beside], 1)]
    )


def joined(*meshes: tuple[Any, Any]) -> tuple[Any, Any]:
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    faces = [mesh[1] + start for mesh, start in zip(meshes, starts, strict=False)]
    return np.vstack([vertices for vertices, _ in meshes]), np.vstack(faces)
