"""A mix of small requests that reaches every kind of job, the store and the usual errors."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from support.client import Client, npy, npz, to_json
from support.daemon import Daemon
from support.models import CUBE, CUBE_FACES


@dataclass
class Call:
    weight: int
    method: str
    target: str
    body: bytes = b""
    status: int = 200
    steady: bool = True  # its reply is the same bytes every time
    headers: str = ""

    def wire(self) -> bytes:
        head = (
            f"{self.method} {self.target} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(self.body)}\r\n"
        )
        return f"{head}{self.headers}\r\n".encode() + self.body


def options(description: str | None, **defaults: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    return parser


@contextmanager
def fresh_daemon(**settings: Any) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory), **settings) as daemon:
        yield daemon


def prepare(api: Client) -> list[Call]:
    """Stores what the calls need."""
    random = np.random.default_rng(0)
    file = npz(vertices=CUBE, faces=CUBE_FACES)
    mesh = api.upload(file)
    scene = to_json(
        {"instances": [{"mesh": mesh, "transform": {"translate": [x / 2, x / 3, 0]}} for x in range(3)]}
    ).encode()
    api.put("/v1/scenes/row", scene).ok()
    api.put("/v1/canvases/wall", width=16, height=16, particles=64).ok()
    corners = random.random((64, 3)) * 5
    boxes = npy(np.hstack([corners, corners + 1]))
    ray = b'{"rays": [[0.3, 0.4, -1, 0, 0, 1]]}'
    small = "width=16&height=16"
    picture = f"/v1/render?mesh={mesh}&{small}&shading=flat&samples=1"
    return [
        Call(400, "POST", f"/v1/intersect?mesh={mesh}", ray),
        Call(40, "POST", "/v1/intersect?scene=row&mode=all&format=npz", npy(random.random((64, 6)))),
        Call(
            10,
            "POST",
            "/v1/intersect?rays=[[0.3,0.4,-1,0,0,1]]",
            api.get(f"/v1/meshes/{mesh}?format=stl").body,
        ),
        Call(50, "POST", f"/v1/nearest?mesh={mesh}&signed=true", npy(random.random((8, 3)))),
        Call(
            40, "POST", "/v1/visibility?scene=row", b'{"points": [[0.5, 0.5, -1]], "directions": [[0, 0, 1]]}'
        ),
        Call(25, "GET", picture, headers="Cache-Control: no-cache\r\n"),
        Call(3, "GET", picture),
        Call(2, "GET", api.post("/v1/links", json={"url": picture, "ttl": 1e6}).json()["url"]),
        Call(2, "POST", f"/v1/render?scene=row&{small}&frames=2"),
        Call(30, "POST", "/v1/broadphase?format=npz", boxes),
        Call(10, "POST", "/v1/worlds/yard/step", boxes, steady=False),
        Call(10, "POST", "/v1/collide?scene=row"),
        Call(5, "POST", "/v1/canvases/wall/step", steady=False),
        Call(3, "POST", "/v1/tessellate/heightfield?tolerance=0.4&format=ply", npy(random.random((5, 5)))),
        Call(10, "POST", f"/v1/tessellate/subdivision?mesh={mesh}&format=npz"),
        Call(10, "POST", "/v1/tessellate/isosurface?level=0.5&format=stl", npy(random.random((4, 4, 4)))),
        Call(2, "POST", f"/v1/intersect?mesh={mesh}", ray, 202, False, "Prefer: respond-async\r\n"),
        Call(10, "POST", "/v1/meshes", file),
        Call(2, "PUT", "/v1/scenes/row", scene, steady=False),
        Call(40, "GET", f"/v1/meshes/{mesh}?format=obj"),
        Call(10, "GET", "/v1/jobs?limit=4", steady=False),
        Call(40, "GET", "/v1/status", steady=False),
        Call(2, "GET", "/metrics", steady=False),
        Call(94, "GET", "/healthz"),
        Call(50, "POST", f"/v1/render?mesh={mesh}&width=0", status=400),
        Call(50, "POST", "/v1/meshes", file[:200], status=400),
        Call(50, "GET", "/v1/scenes/none", status=404),
    ]


def dealt(calls: list[Call]) -> list[Call]:
    """Each as many times as its weight, shuffled."""
    deck = [call for call in calls for _ in range(call.weight)]
    return [deck[index] for index in np.random.default_rng(0).permutation(len(deck))]
