"""The budgets of host-memory, store-quota and session-memory each count what belongs to them."""

import gzip
import socket

import numpy as np
import pytest

from support.client import npy, npz
from support.daemon import BUILD
from support.jobs import finish, submit
from support.watching import eventually, metrics

MB = 1 << 20
SANITIZED = b"san_init" in (BUILD / "facetd").read_bytes()  # a sanitizer has memory of its own


@pytest.mark.parametrize("item", [b"{}", b"[]", b'{"":{}}'])
def test_json_that_swells_when_parsed_stays_within_host_memory(start_daemon, item):
    daemon = start_daemon(host_memory="32M")
    body = gzip.compress(b'{"instances":[' + (item + b",") * (900_000 // (len(item) + 1)) + b"{}]}")
    before = daemon.memory("VmHWM")
    for _ in range(3):
        daemon.api.put("/v1/scenes/swollen", body).problem(422, "JSON", "host-memory")
    if not SANITIZED:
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


# ---- Spools

# With so little memory, an answer goes to the disk once it is 128 KiB long.
SOON_SPOOLED = {"host_memory": "4M"}


def noisy_animation(api, frames):
    """The parameters of a render whose frames hardly compress, and take about 19 kB each."""
    side = 64
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    colors = np.random.default_rng(1).integers(0, 256, (side * side, 3))
    vertices = np.uint8([[n % side, n // side, 0] for n in range(side * side)])
    faces = np.uint16(corners[:, None] + [0, 1, side + 1, side])
    compact = npz(vertices=vertices, faces=faces, colors=np.uint8(colors))  # it counts against the quota
    camera = {"eye": [32, 32, 40], "target": [32, 32, 0], "up": [0, 1, 0]}
    job = {"mesh": api.upload(compact), "camera": camera, "frames": frames}
    return job | {"width": 96, "height": 96, "shading": "flat", "samples": 1, "format": "zip"}


def spooled(api):
    return api.get("/v1/status").json()["store"]["spooled"]


def test_a_spool_past_the_quota_is_refused(start_daemon):
    api = start_daemon(store_quota="512K", **SOON_SPOOLED).api
    api.post("/v1/render", **noisy_animation(api, 3600)).problem(507, "spooled", "store-quota")
    eventually(lambda: spooled(api) == 0)


def test_a_spool_is_seen_and_counted_until_it_is_sent(start_daemon):
    api = start_daemon(store_quota="1M", **SOON_SPOOLED).api
    job = noisy_animation(api, 36)
    reader = api.another()
    # Small segments and a small window keep the answer from vanishing into the sockets' buffers.
    link = reader.connection.sock = socket.socket()
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 << 10)
    link.connect(("127.0.0.1", api.port))
    reader.send("POST", "/v1/render", **job)
    response = reader.connection.getresponse()
    size = int(response.headers["Content-Length"])
    assert MB / 2 < size == spooled(api) == metrics(api)["store_spooled_bytes"]
    api.post("/v1/arrays", npy(np.zeros(MB // 2, np.uint8))).problem(507, "spooled", "store-quota")
    assert len(response.read()) == size
    reader.close()
    eventually(lambda: spooled(api) == 0)

    # An answer of over half the quota is not counted twice as it goes from its spool to the store.
    assert finish(api, submit(api, "/v1/render", **job))["state"] == "done"


@pytest.mark.parametrize("container", ["png", "zip"])
def test_memory_does_not_grow_with_the_frames(start_daemon, container):
    daemon = start_daemon(workers=1, host_threads=1, spare_threads=0, **SOON_SPOOLED)
    job = noisy_animation(daemon.api, 10) | {"format": container}
    short = len(daemon.api.post("/v1/render", **job).ok().body)
    peak = daemon.memory("VmHWM")
    long = len(daemon.api.post("/v1/render", **job | {"frames": 100}).ok().body)
    assert long - short > 1.5e6
    assert SANITIZED or daemon.memory("VmHWM") - peak < 0.6e6
