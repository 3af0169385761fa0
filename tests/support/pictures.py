"""Small meshes to draw. Each is centred on the origin, with z up."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from support.client import Client, Reply


class Model(NamedTuple):
    vertices: Any
    faces: Any


def render(api: Client, mesh: Model | bytes | str | None = None, **query: Any) -> Reply:
    """A small picture of a model, a file or a stored mesh."""
    if isinstance(mesh, Model):
        mesh = api.upload_mesh(*mesh)
    if isinstance(mesh, str):
        query["mesh"], mesh = mesh, None
    return api.post("/v1/render", mesh, **{"width": 64, "height": 64, **query})


def square(half: float) -> Model:
    """In the plane z = 0."""
    return Model(
        vertices=half * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]), faces=[[0, 1, 2, 3]]
    )


def box(half: Sequence[float] = (1, 1, 1)) -> Model:
    corners = np.array(list(itertools.product((-1.0, 1.0), repeat=3))) * half
    faces = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    return Model(vertices=corners, faces=faces)


def ball(rings: int, radius: float = 1, bumps: float = 0) -> Model:
    """Of 4 x rings^2 triangles. Its radius varies by a share of up to `bumps`."""
    down, around = np.indices((rings + 1, 2 * rings)) * np.pi / rings
    lengths = radius * (1 + bumps * np.sin(20 * down) * np.sin(20 * around))
    points = lengths * np.array([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])
    here = np.arange(down.size).reshape(down.shape)
    beside = np.roll(here, -1, axis=1)
    faces = np.stack([here[:-1], here[1:], beside[1:], here[:-1], beside[1:], beside[:-1]], axis=-1)
    return Model(vertices=points.reshape(3, -1).T, faces=faces.reshape(-1, 3))
