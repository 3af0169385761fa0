"""The inputs that make one slice of a job, or one decoding, last longest. Each is made on demand."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from support.client import Client, npy, npz
from support.solids import sphere

UNIT_CUBE = [-1, -1, -1, 1, 1, 1]
# Near the longest that is taken, and all of it dear.
DEAR_FORMULA = "+".join(f"sin(exp(cos(x*y+{term % 9})))" for term in range(90))
# So that a job meets its deadline, and not a limit on its work.
UNLIMITED = {"max_work": 10**15}


@dataclass
class Ask:
    path: str
    body: bytes | None = None
    query: dict[str, Any] = field(default_factory=dict)

    def send(self, api: Client, **more: Any) -> Client:
        """Gives the client that waits for the reply."""
        client = api.another()
        client.send("POST", self.path, self.body, **self.query, **more)
        return client


def tangled_polygon(corners: int = 200_000) -> bytes:
    points = np.random.default_rng(0).integers(0, 10**6, (corners, 2))
    vertices = "".join(f"v {x} {y} 0\n" for x, y in points.tolist())
    return (vertices + "f " + " ".join(map(str, range(1, corners + 1))) + "\n").encode()


def heavy_text_ply(vertices: int) -> bytes:
    header = f"ply\nformat ascii 1.0\nelement vertex {vertices}\n"
    header += "property float x\nproperty float y\nproperty float z\nend_header\n"
    return header.encode() + b"1 2 3\n" * vertices


def copies(count: int) -> Any:
    return np.tile(np.eye(4, dtype=np.float32), (count, 1, 1))


class Inputs:
    """What the requests share, stored on first use. `size` is that of the two degenerate meshes."""

    def __init__(self, api: Client, size: int = 200_000):
        self.api, self.size = api, size

    def warmed(self, vertices: Any, faces: Any) -> str:
        mesh = self.api.upload_mesh(vertices, faces)
        self.api.post("/v1/intersect", mesh=mesh, rays=[[9, 9, 9, 0, 0, 1]]).ok()
        return mesh

    @cached_property
    def ball(self) -> str:
        return self.warmed(*sphere(int((self.size / 4) ** 0.5)))

    @cached_property
    def stack(self) -> str:
        """One triangle, many times over."""
        corners = np.array([[-1, -1, 0], [1, -1, 0], [0, 1, 0]], float)
        return self.warmed(corners, np.tile(np.int32([0, 1, 2]), (self.size, 1)))

    def stored(self, array: Any) -> str:
        return str(self.api.post("/v1/arrays", npy(array)).json()["id"])

    def canvas(self, name: str) -> str:
        self.api.put(f"/v1/canvases/{name}", width=1024, height=1024, particles=1_000_000).ok()
        return f"/v1/canvases/{name}/step"


def rays(count: int, x: float = 0, y: float = 0) -> bytes:
    return npy(np.tile(np.float32([x, y, 1, 0, 0, -1]), (count, 1)))


def cast(mode: str, x: float = 0, y: float = 0) -> Callable[[Inputs], Ask]:
    return lambda given: Ask("/v1/intersect", rays(30_000, x, y), {"mesh": given.stack, "mode": mode})


def nested_boxes(count: int) -> bytes:
    """All overlap, and their groups let none pair."""
    groups = np.uint32(1) << np.arange(count, dtype=np.uint32) % 2
    return npz(boxes=np.tile(np.float32(UNIT_CUBE), (count, 1)), groups=groups, masks=groups << 2 | groups)


def noise(*shape: int) -> bytes:
    return npy(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


# Those that walk a tree. One slice of each takes minutes on a CPU.
WALKS: dict[str, Callable[[Inputs], Ask]] = {
    "nearest": lambda given: Ask("/v1/nearest", npy(np.zeros((3000, 3))), {"mesh": given.ball}),
    "nearest, one point": lambda given: Ask(
        "/v1/nearest",
        query={"mesh": given.ball, "points": [[0, 0, 0]], "transforms": given.stored(copies(20_000))},
    ),
    "intersect, one ray": lambda given: Ask(
        "/v1/intersect", rays(1), {"mesh": given.stack, "transforms": given.stored(copies(100_000))}
    ),
    "intersect closest": cast("closest"),
    "intersect any": cast("any", 0.9, 0.9),  # within the triangles' box, and beside them
    "intersect count": cast("count"),
    "intersect all": cast("all"),
    "visibility": lambda given: Ask(
        "/v1/visibility",
        npz(points=np.tile([0.9, 0.9, 1], (30_000, 1)), directions=np.array([[0.0, 0, -1]])),
        {"mesh": given.stack},
    ),
    "render": lambda given: Ask(
        "/v1/render", query={"mesh": given.stack, "width": 2048, "height": 2048, "samples": 256}
    ),
}

OTHERS: dict[str, Callable[[Inputs], Ask]] = {
    "render, widest": lambda given: Ask(
        "/v1/render",
        query={"mesh": given.ball, "width": 16384, "height": 16384, "samples": 256, "compression": "best"},
    ),
    "render, volume": lambda _: Ask(
        "/v1/render",
        npz(
            volume=np.random.default_rng(0).random((96, 96, 96)),
            transfer=np.column_stack([np.linspace(0, 1, 1024), np.full((1024, 4), 1e-6)]),
        ),
        {"width": 16384, "height": 16384, "volume_step": 0.05, "volume_light": "soft"},
    ),
    "intersect as JSON": lambda given: Ask(
        "/v1/intersect", query={"mesh": given.ball, "width": 1000, "height": 800, "camera": {}}
    ),
    "broadphase": lambda _: Ask("/v1/broadphase", nested_boxes(20_000), {"format": "npz"}),
    "world": lambda _: Ask("/v1/worlds/worst/step", nested_boxes(4_000), {"format": "npz"}),
    "collide": lambda given: Ask(
        "/v1/collide", query={"mesh": given.stack, "transforms": given.stored(copies(100))}
    ),
    "heightfield": lambda _: Ask("/v1/tessellate/heightfield", noise(2048, 2048), {"tolerance": 0}),
    "heightfield formula": lambda _: Ask(
        "/v1/tessellate/heightfield",
        query={"formula": DEAR_FORMULA, "domain": [0, 0, 9, 9], "resolution": 4096, "tolerance": 0},
    ),
    "isosurface as OBJ": lambda _: Ask(
        "/v1/tessellate/isosurface", noise(128, 128, 128), {"level": 127.5, "format": "obj"}
    ),
    "isosurface formula": lambda _: Ask(
        "/v1/tessellate/isosurface", query={"formula": DEAR_FORMULA, "domain": UNIT_CUBE, "resolution": 512}
    ),
    "subdivision as OBJ": lambda given: Ask(
        "/v1/tessellate/subdivision", query={"mesh": given.ball, "levels": 2, "format": "obj"}
    ),
    "canvas": lambda given: Ask(given.canvas("worst"), query={"steps": 1_000_000}),
    "tangled polygon": lambda _: Ask("/v1/render", tangled_polygon(), {"width": 8, "height": 8}),
    "text PLY": lambda _: Ask("/v1/render", heavy_text_ply(10_000_000), {"width": 8, "height": 8}),
}
