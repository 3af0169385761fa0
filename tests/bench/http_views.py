"""A thousand views with colour, depth and labels in one request, by each way of taking them."""

import io
import json
import math
import sys
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np
from http_render import model

import facetd
from support.bench import Bench, main, median_ms, report

PASSES = ["color", "depth", "label"]


def poses_around(record: dict[str, Any], count: int) -> Any:
    """On a spiral, 1.1 diagonals from the centre, with y up."""
    around, height = np.arange(count) * 2.4, np.linspace(0, 0.8, count)
    outward = np.column_stack([np.sin(around), height, np.cos(around)])
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    right = np.column_stack([np.cos(around), 0 * around, -np.sin(around)])
    eye = np.mean(record["bounds"], axis=0) + 1.1 * math.dist(*record["bounds"]) * outward
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, :3] = np.stack([right, np.cross(right, outward), -outward, eye], axis=-1)
    return poses


def drained(bench: Bench, request: dict[str, Any]) -> tuple[int, str]:
    """Reads the answer through one buffer, as a client that saves it would. Gives its size and timing."""
    bench.api.send("POST", "/v1/render", json.dumps(request, default=np.ndarray.tolist).encode())
    response, buffer, size = bench.api.connection.getresponse(), bytearray(4 << 20), 0
    assert response.status == 200, response.read()
    while count := response.readinto(buffer):
        size += count
    return size, response.headers["Server-Timing"]


def check(bench: Bench, request: dict[str, Any]) -> None:
    few = request | {"camera": {"pose": request["camera"]["pose"][:8]}}
    views = bench.api.post("/v1/render", json=few | {"format": "npz"}).npz()
    assert np.array_equal(np.isfinite(views["depth"]), views["label"] == 0)
    assert (views["label"] == 0).mean(axis=(1, 2)).min() > 0.05 and views["color"].std() > 5
    archive = zipfile.ZipFile(
        io.BytesIO(bench.api.post("/v1/render", json=few | {"format": "zip"}).ok().body)
    )
    assert len(archive.namelist()) == 8 * len(PASSES)


def run(bench: Bench) -> None:
    count, width, height = (10, 64, 48) if bench.quick else (1000, 640, 480)
    name, file = model(bench)
    record = bench.api.post("/v1/meshes", file).json()
    request = {"mesh": record["id"], "camera": {"pose": poses_around(record, count)}, "passes": PASSES}
    request |= {"width": width, "height": height}
    check(bench, request)

    def row(way: str, call: Callable[[], tuple[int, object]], target: int | None = 1000) -> None:
        work, answers = f"1,000 views of 640 x 480, {way}", []
        if not bench.wants(work):
            return
        ms = median_ms(bench, lambda: answers.append(call()))
        size, timing = answers[-1]
        if bench.profile:
            print(f"    {way}: {timing}", file=sys.stderr)
        report(bench, work, count / ms * 1e3, "views/s", target=target, note=f"{name}, {size / 1e6:,.0f} MB")

    flat = {"shading": "flat", "samples": 1}
    row("zip", lambda: drained(bench, request | {"format": "zip"}))
    row("zip, flat", lambda: drained(bench, request | flat | {"format": "zip"}), target=None)
    row("npz by TCP", lambda: drained(bench, request | {"format": "npz"}))
    with facetd.Client(bench.daemon.unix_address) as client:

        def shared() -> tuple[int, object]:
            views = client.render(**request, format="npz")
            assert views.label[-1].max() == 0
            return sum(views[each].nbytes for each in PASSES), views.timing

        row("npz by shared memory", shared)


if __name__ == "__main__":
    main(run, unix=True)
