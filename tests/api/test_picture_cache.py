"""The cache of finished pictures, equal requests that arrive together, and HEAD."""

import numpy as np
import pytest

from support.client import npy
from support.jobs import ENDLESS, queue, start_endless, upload_square
from support.watching import eventually, metrics

SMALL = {"width": 24, "height": 16, "samples": 1}


def cache(api):
    return api.get("/v1/status").json()["picture_cache"]


def drawn(api):
    return metrics(api).get('job_stage_seconds_count{kind="render",stage="compute"}', 0)


def hit(reply):
    return reply.ok().headers["Cache-Status"] == "facetd; hit"


@pytest.mark.any_keeper
def test_a_picture_is_drawn_once_while_what_it_shows_stays(start_daemon):
    api = start_daemon().api
    mesh = upload_square(api)
    first, again = (api.get("/v1/render", mesh=mesh, format="webp", **SMALL) for _ in range(2))
    assert (hit(first), hit(again), again.timing()["compute"], drawn(api)) == (False, True, 0, 1)
    assert again.body == first.body
    for name in ("ETag", "Content-Type", "Cache-Control", "Facetd-Device"):
        assert again.headers[name] == first.headers[name]
    counts, seen = cache(api), metrics(api)
    assert (counts["pictures"], counts["hits"], counts["misses"]) == (1, 1, 1)
    assert seen["picture_cache_used_bytes"] == counts["bytes"] > len(first.body)
    assert seen["picture_cache_hits_total"] == seen["picture_cache_items"] == 1

    fresh = api.get("/v1/render", mesh=mesh, format="webp", **SMALL, headers={"Cache-Control": "no-cache"})
    posted = api.post("/v1/render", mesh=mesh, format="webp", **SMALL)
    assert fresh.body == posted.body == first.body and (drawn(api), cache(api)) == (3, counts)

    pictures = set()
    for color in ("ff0000", "00ff00"):
        api.put("/v1/scenes/s", json={"instances": [{"mesh": mesh, "color": color}]}).ok()
        replies = [api.get("/v1/render", scene="s", **SMALL) for _ in range(2)]
        assert [hit(reply) for reply in replies] == [False, True]
        pictures |= {reply.body for reply in replies}
    assert len(pictures) == 2

    api.delete("/v1/scenes/s").ok()
    api.delete(f"/v1/meshes/{mesh}").ok()
    api.get("/v1/render", scene="s", **SMALL).problem(404)
    api.get("/v1/render", mesh=mesh, format="webp", **SMALL).problem(404)


def test_it_is_bounded_and_drops_the_least_recently_used(start_daemon):
    api = start_daemon(picture_cache="16K").api
    query = {"mesh": upload_square(api), "format": "npz", **SMALL}
    for azimuth in range(20):
        assert not hit(api.get("/v1/render", **query, **{"camera.azimuth": azimuth}))
        assert hit(api.get("/v1/render", **query, **{"camera.azimuth": 0}))
        assert cache(api)["bytes"] <= cache(api)["limit"] == 16 << 10
    counts = cache(api)
    assert counts["pictures"] + counts["evictions"] == 20 and 3 < counts["pictures"] < 10
    large = query | {"width": 64, "height": 64}
    assert not hit(api.get("/v1/render", **large)) and not hit(api.get("/v1/render", **large))
    assert cache(api)["pictures"] == counts["pictures"]


def test_it_can_be_turned_off(start_daemon):
    api = start_daemon(picture_cache=0).api
    mesh = upload_square(api)
    assert all("Cache-Status" not in api.get("/v1/render", mesh=mesh, **SMALL).ok().headers for _ in range(2))
    assert drawn(api) == 2


def test_a_spooled_picture_is_kept_and_gives_way_when_memory_is_short(start_daemon):
    api = start_daemon(host_memory="16M").api
    noise = api.post("/v1/arrays", npy(np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)))
    query = {"mesh": upload_square(api), "background": noise.json()["id"], "shading": "flat", "samples": 1}
    first, again = (api.get("/v1/render", **query, width=128, height=128, frames=18) for _ in range(2))
    assert hit(again) and again.body == first.body and len(first.body) > (16 << 20) / 32
    api.post("/v1/arrays", npy(np.zeros((15 << 20) - len(first.body) // 2, np.uint8)))
    assert cache(api)["pictures"] == cache(api)["bytes"] == 0


@pytest.fixture
def held_up(start_daemon):
    """A daemon whose only worker is taken, a mesh, and the client whose closing frees the worker."""
    api = start_daemon(device="cpu", workers=1, spare_threads=0, drain_timeout=0).api
    mesh = upload_square(api)
    return api, mesh, start_endless(api, mesh, priority=9, shading="flat")


def await_requests(api, count):
    eventually(lambda: (counts := queue(api))["waiting"] + counts["running"] == count + 1)


@pytest.mark.parametrize("leaving", [[], [0], [2], [0, 1, 2]])
def test_equal_requests_are_drawn_once_whoever_leaves(held_up, leaving):
    api, mesh, blocker = held_up
    clients = [api.another() for _ in range(5)]
    for count, client in enumerate(clients, 1):
        client.send("GET", "/v1/render", mesh=mesh, **SMALL)
        await_requests(api, count)
    for index in reversed(leaving):
        clients.pop(index).close()
    await_requests(api, len(clients))
    blocker.close()
    replies = [client.receive() for client in clients]
    assert [hit(reply) for reply in replies] == [False] + [True] * (len(replies) - 1)
    assert {reply.body for reply in replies} == {api.post("/v1/render", mesh=mesh, **SMALL).body}


def test_each_waiting_request_has_its_own_deadline_and_error(held_up):
    api, mesh, blocker = held_up
    for query, status in ({"timeout": 0.2}, 504), ({"passes": "color,depth"}, 400):
        clients = [api.another() for _ in range(3)]
        for client in clients:
            client.send("GET", "/v1/render", mesh=mesh, **SMALL, **query)
        assert [client.receive().status for client in clients] == [status] * 3
    assert cache(api)["pictures"] == 0
    blocker.close()


@pytest.mark.any_keeper
def test_head_draws_nothing(start_daemon):
    api = start_daemon().api
    mesh = upload_square(api)
    endless = api.request("HEAD", "/v1/render", mesh=mesh, **ENDLESS).ok()
    assert endless.headers["Content-Type"] == "image/png" and "Content-Length" not in endless.headers
    assert api.request("HEAD", "/v1/render", mesh=mesh, format="jpeg", frames=2).status == 400
    assert api.request("HEAD", "/v1/render", mesh="0" * 64).status == 404
    query = {"mesh": mesh, "format": "jpeg", **SMALL}
    before = api.request("HEAD", "/v1/render", **query).ok()
    assert drawn(api) == 0
    picture, after = api.get("/v1/render", **query).ok(), api.request("HEAD", "/v1/render", **query).ok()
    for name in ("ETag", "Content-Type", "Cache-Control"):
        assert before.headers[name] == after.headers[name] == picture.headers[name]
    assert (int(after.headers["Content-Length"]), drawn(api)) == (len(picture.body), 1)


def test_nothing_follows_the_headers_of_a_head(api):
    head = f"HEAD /v1/render?mesh={upload_square(api)}&width=77 HTTP/1.1\r\nHost: localhost\r\n"
    api.connection.close()
    api.connection.connect()
    api.connection.sock.sendall(f"{head}\r\n{head}Connection: close\r\n\r\n".encode())
    *replies, rest = api.connection.sock.makefile("rb").read().split(b"\r\n\r\n")
    assert {reply[:12] for reply in replies} == {b"HTTP/1.1 200"} and rest == b""
