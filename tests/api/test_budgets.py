"""The budgets of host-memory, store-quota and session-memory each count what belongs to them."""

import gzip
import socket

import numpy as np
import pytest

from support.client import npy
from support.daemon import BUILD
from support.jobs import finish, submit
from support.watching import eventually, metrics

MB = 1 << 20


@pytest.mark.parametrize("item", [b"{}", b"[]", b'{"":{}}'])
def test_json_that_swells_when_parsed_stays_within_host_memory(start_daemon, item):
    daemon = start_daemon(host_memory="32M")
    body = gzip.compress(b'{"instances":[' + (item + b",") * (900_000 // (len(item) + 1)) + b"{}]}")
    before = daemon.memory("VmHWM")
    for _ in range(3):
        daemon.api.put("/v1/scenes/swollen", body).problem(422, "JSON", "host-memory")
    if b"san_init" not in (BUILD / "facetd").read_bytes():  # a sanitizer has memory of its own
        assert daemon.memory("VmHWM") - before < 36 * MB
    eventually(lambda: metrics(daemon.api)["host_memory_used_bytes"] < MB)


def test_json_is_charged_no_more_than_it_weighs(start_daemon):
    api = start_daemon(host_memory="32M").api
    body = b'{"boxes": [[0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1]]' + b" " * (2 * MB) + b"}"
    assert api.post("/v1/broadphase", body).json()["pairs"] == [[0, 1]]


def test_a_picture_of_a_canvas_is_not_the_sessions_memory(start_daemon):
    api = start_daemon(session_memory="8M").api
    size = api.put("/v1/canvases/wall").json()["bytes"]
    assert api.post("/v1/canvases/wall/step", scale=3).image().shape[:2] == (648, 1152)
    api.put("/v1/canvases/wall", width=600, height=400).problem(422, "session-memory")
    record = api.get("/v1/canvases/wall").json()
    assert (record["bytes"], record["width"], record["steps"]) == (size, 384, 1)
    api.delete("/v1/canvases/wall").ok()
    eventually(lambda: api.get("/v1/status").json()["devices"][0]["memory"]["used"] < size)


# ---- Spools. An answer goes to the disk once it is 8 MiB long.


def noisy_animation(api, frames):
    """The parameters of a render whose frames hardly compress, and take about 100 kB each."""
    side = 64
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    colors = np.random.default_rng(1).integers(0, 256, (side * side, 3))
    lines = [
        f"v {n % side} {n // side} 0 {r / 255} {g / 255} {b / 255}" for n, (r, g, b) in enumerate(colors)
    ]
    lines += [f"f {n + 1} {n + 2} {n + side + 2} {n + side + 1}" for n in corners]
    camera = {"eye": [32, 32, 40], "target": [32, 32, 0], "up": [0, 1, 0]}
    job = {"mesh": api.upload("\n".join(lines).encode()), "camera": camera, "frames": frames}
    return job | {"width": 256, "height": 256, "shading": "flat", "samples": 1, "format": "zip"}


def spooled(api):
    return api.get("/v1/status").json()["store"]["spooled"]


def test_a_spool_past_the_quota_is_refused(start_daemon):
    api = start_daemon(store_quota="1M").api
    api.post("/v1/render", **noisy_animation(api, 3600)).problem(507, "spooled", "store-quota")
    eventually(lambda: spooled(api) == 0)


def test_a_spool_is_seen_and_counted_until_it_is_sent(start_daemon):
    api = start_daemon(store_quota="16M").api
    job = noisy_animation(api, 95)
    reader = api.another()
    reader.connection.connect()
    reader.connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 256 << 10)
    reader.send("POST", "/v1/render", **job)
    response = reader.connection.getresponse()
    size = int(response.headers["Content-Length"])
    assert 8 * MB < size == spooled(api) == metrics(api)["store_spooled_bytes"]
    api.post("/v1/arrays", npy(np.zeros(MB))).problem(507, "spooled", "store-quota")
    assert len(response.read()) == size
    reader.close()
    eventually(lambda: spooled(api) == 0)

    # An answer of over half the quota is not counted twice as it goes from its spool to the store.
    assert finish(api, submit(api, "/v1/render", **job))["state"] == "done"
