"""Signed links."""

import re
import signal
import stat
import subprocess
import time
from urllib.parse import quote

import pytest

import facetd
from support.client import Client, to_json
from support.daemon import BUILD, Daemon
from support.jobs import SQUARE, queue, start_endless, upload_square
from support.watching import eventually

SMALL = "width=24&height=16&samples=1"


def signed(api, url, **rest):
    return api.post("/v1/links", json={"url": url, **rest}).json()["url"]


def holder(daemon, token="boss"):
    return Client(daemon.port, daemon.check, {"Authorization": f"Bearer {token}"})


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, contract):
    """A daemon that needs tokens, a picture's URL, and that picture. The daemon's own `api` has no token."""
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "tokens").write_text("boss\nwatcher read\nhumble run max-priority=2\n")
    settings = {"device": "cpu", "workers": 1, "spare_threads": 0, "allowed_hosts": "facetd.invalid"}
    with Daemon(folder, check=contract, token_file=folder / "tokens", **settings) as daemon:
        url = f"/v1/render?mesh={upload_square(holder(daemon))}&{SMALL}"
        yield daemon, url, holder(daemon).post(url).ok().body


def test_a_link_needs_no_token_and_suits_an_img_and_a_cdn(guarded):
    daemon, url, picture = guarded
    daemon.api.get(url).problem(401)
    daemon.api.post("/v1/links", json={"url": url}).problem(401)
    holder(daemon, "watcher").post("/v1/links", json={"url": url}).problem(403)
    link = signed(holder(daemon), url, ttl=600)
    elsewhere = {"Host": "cdn.invalid", "Sec-Fetch-Site": "cross-site", "Referer": "https://shop.invalid/"}
    reply = daemon.api.get(link, headers=elsewhere).ok()
    assert reply.body == picture and reply.headers["Access-Control-Allow-Origin"] == "*"
    assert (
        0
        < int(re.fullmatch(r"public, max-age=(\d+), must-revalidate", reply.headers["Cache-Control"])[1])
        <= 600
    )
    assert daemon.api.get(link, headers={"If-None-Match": reply.headers["ETag"]}).status == 304
    assert daemon.api.request("HEAD", link).ok().headers["ETag"] == reply.headers["ETag"]


def test_any_change_to_a_link_is_refused(guarded):
    daemon, url, _ = guarded
    link, other = (signed(holder(daemon), url + more) for more in ("", "&edges=true"))
    path, query = link.split("?")
    pairs = query.split("&")
    changed = [link + more for more in ("&", "0", "&width=99", "&format=npz", "%26width=9", f"&{pairs[-1]}")]
    changed += [
        f"{path}?{'&'.join(pairs[:at] + [extra] + pairs[at:])}"
        for at in range(len(pairs))
        for extra in ("edges=true", pairs[at])
    ]
    changed += [f"{path}?{'&'.join(pairs[:at] + pairs[at + 1 :])}" for at in range(len(pairs))]
    for at in range(len(path) + 1, len(link)):
        changed += [
            link[:at] + new + link[at + 1 :]
            for new in (f"%{ord(link[at]):02X}", "1" if link[at] != "1" else "2")
        ]
    changed += [f"{route}?{query}" for route in ("/v1/status", "/v1/meshes", "/v1/%72ender")]
    changed += [link[:-1], link[:-32], link[:-32] + other[-32:], f"{path}?{'&'.join(reversed(pairs))}"]
    assert {daemon.api.get(target).status for target in changed} == {401, 403}
    holder(daemon).get(link + "&width=99").problem(403, "signature")

    daemon.api.get(link.replace("&", "&amp;"))
    daemon.api.get("/" + quote(link, safe=""))
    daemon.api.get(link, headers={"X-Request-Id": "the-last"}).ok()
    eventually(lambda: "id=the-last" in daemon.log())
    assert re.search(rf"id=the-last .* token=\(link\) .* GET {re.escape(url)}$", daemon.log(), re.M)
    assert link[-32:] not in daemon.log()


def test_no_method_body_or_header_changes_what_it_does(guarded):
    daemon, url, picture = guarded
    link, body = signed(holder(daemon), url), to_json({"edges": True, "store": True}).encode()
    assert {
        daemon.api.request(method, link, body).status for method in ("POST", "PUT", "DELETE", "OPTIONS")
    } == {401}
    daemon.api.get(link).ok()
    headers = {
        "Accept": "application/x-npz",
        "Prefer": "respond-async",
        "Idempotency-Key": "k",
        "Authorization": "Bearer x",
    }
    headers |= {"Content-Type": "multipart/form-data", "Facetd-Segments": "host", "Cache-Control": "no-cache"}
    reply = daemon.api.request("GET", link, body, headers=headers)
    assert (reply.status, reply.body, reply.headers["Cache-Status"]) == (200, picture, "facetd; hit")
    assert holder(daemon).get("/v1/jobs").json()["jobs"] == []


def test_a_link_expires_even_if_its_picture_is_cached(guarded):
    daemon, url, _ = guarded
    tag = holder(daemon).get(url).ok().headers["ETag"]
    link = signed(holder(daemon), url, ttl=0.01)
    time.sleep(0.02)
    daemon.api.get(link).problem(403, "expired")
    daemon.api.get(link, headers={"If-None-Match": tag}).problem(403, "expired")


def test_a_link_has_no_more_priority_than_its_token(guarded):
    daemon, url, _ = guarded
    boss = holder(daemon)
    humble, proud = (
        signed(holder(daemon, name), f"{url}&priority=9&seed={len(name)}") for name in ("humble", "boss")
    )
    blocker, waiting = start_endless(boss, upload_square(boss), shading="flat"), daemon.api.another()
    waiting.send("GET", humble)
    eventually(lambda: queue(boss)["waiting"])
    daemon.api.get(proud).ok()
    eventually(lambda: (counts := queue(boss))["waiting"] + counts["running"] == 2)
    blocker.close()
    waiting.receive().ok()


def test_odd_text_is_spelt_so_that_clients_leave_it_alone(api):
    name, mesh = "l'été #1 & 100% <b>", upload_square(api)
    path = f"/v1/scenes/{quote(name, safe='')}"
    api.put(path, json={"instances": [{"mesh": mesh}]}).ok()
    link = signed(api, '/v1/render?scene=l\'été #1+%26 100% <b>&%77idth=9&height=8&camera={"eye":[0,%2d1,5]}')
    assert re.fullmatch(r"(?:[\w./?&=,+:~-]|%[0-9A-F]{2})+", link, re.A) and "width=9" in link
    reply = api.get(link).ok()
    assert (
        reply.body == api.post("/v1/render", scene=name, width=9, height=8, camera={"eye": [0, -1, 5]}).body
    )
    api.delete(path).ok()
    api.get(link).problem(404)


@pytest.mark.any_keeper
def test_a_link_never_shows_a_later_state_of_its_scene(api):
    path, scene = "/v1/scenes/shelf", {"instances": [{"mesh": upload_square(api), "color": "ff0000"}]}
    url = f"/v1/render?scene=shelf&{SMALL}"
    api.put(path, json=scene).ok()
    link = signed(api, url)
    first = api.get(link).ok()
    assert first.headers["Cache-Control"].startswith("public, max-age=")
    api.get(re.sub(r"&scene-version=\w+", "", link)).problem(403, "signature")
    for part, edit in [
        ("", {"instances": [{**scene["instances"][0], "color": "0000ff"}]}),
        ("/camera", {"azimuth": 10}),
        ("/instances/0/transform", {"scale": [1, 2, 1]}),
    ]:
        api.put(path + part, json=edit).ok()
        edited = api.get(signed(api, url)).ok()
        assert edited.body != first.body
        for headers in {}, {"If-None-Match": edited.headers["ETag"]}:
            api.get(link, headers=headers).problem(403, "scene has changed")
        api.put(path, json=scene).ok()
        assert api.get(link).ok().body == first.body
    api.delete(path).ok()


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [
        ("/v1/status", 400, "picture's path"),
        ("/v1/meshes/{mesh}?format=stl", 400, "picture's path"),
        ("/v1/inspect?mesh={mesh}", 400, "picture's path"),
        ("https://other.invalid/v1/render?mesh={mesh}", 400, "picture's path"),
        ("", 400, "url"),
        ("/v1/render", 400, "mesh"),
        ("/v1/render?mesh={mesh}&width=0", 400, "url: width"),
        ("/v1/render?mesh={mesh}&width=9&width=9", 400, "twice"),
        ("/v1/render?mesh={mesh}&format=jpeg&frames=2", 400, "one picture"),
        ("/v1/render?mesh={mesh}&store=true&fields=depth", 400, "POST"),
        ("/v1/render?mesh={mesh}&signature=0", 400, "signature"),
        ("/v1/render?mesh={mesh}" + "&" * 8000, 400, "8000"),
        ("/v1/render?mesh=" + "0" * 64, 404, "url"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_only_a_picture_that_could_be_drawn_is_signed(api, url, status, words):
    api.post("/v1/links", json={"url": url.format(mesh=upload_square(api))}).problem(status, words)


def test_the_client_signs_links(api):
    with facetd.Client(api.url) as client:
        mesh = client.upload((SQUARE["vertices"], SQUARE["faces"]))
        params = {"mesh": mesh, "width": 9, "height": 8, "format": "webp", "camera": {"azimuth": 10}}
        assert api.get(client.link(**params, ttl=600)).body == client.render(**params).content


@pytest.mark.any_keeper
def test_links_survive_a_restart_but_not_a_new_key(start_daemon, tmp_path):
    daemon = start_daemon()
    url = f"/v1/render?mesh={upload_square(daemon.api)}&{SMALL}"
    link, key = signed(daemon.api, url), daemon.files.parent / "link-key"
    assert key.stat().st_mode & stat.S_IRWXO == 0
    daemon.stop()
    daemon.start().get(link).ok()

    key.write_text("short\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "keeping the earlier key" in daemon.log())
    daemon.api.get(link).ok()
    key.unlink()
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded the key" in daemon.log())
    daemon.api.get(link).problem(403, "key")
    link = signed(daemon.api, url)

    (tmp_path / "copy").write_text(key.read_text())
    stranger, twin = start_daemon().api, start_daemon(link_key_file=tmp_path / "copy").api
    upload_square(twin)
    assert twin.get(link).body == daemon.api.get(link).ok().body
    stranger.get(link).problem(403)


def test_a_link_works_on_every_node(lone_nats, start_daemon, tmp_path):
    settings = lone_nats.settings(tmp_path / "shared")
    first, second = start_daemon(**settings).api, start_daemon(**settings).api
    mesh = upload_square(first)
    link = signed(second, f"/v1/render?mesh={mesh}&{SMALL}")
    assert first.get(link).ok().body == second.get(link).body
    first.delete(f"/v1/meshes/{mesh}").ok()
    second.get(link).problem(404)


@pytest.mark.parametrize(
    ("text", "words"), [("hunter2\n", "32 characters"), ("\n", "no key"), (None, "cannot read")]
)
def test_a_bad_key_file_is_refused_without_being_quoted(tmp_path, text, words):
    if text:
        (tmp_path / "key").write_text(text)
    for command in (["check-config"], []):
        flags = [f"--link-key-file={tmp_path}/key", f"--state-dir={tmp_path}/state", "--listen=127.0.0.1:0"]
        run = subprocess.run(
            [BUILD / "facetd", *command, *flags], capture_output=True, text=True, timeout=120
        )
        assert run.returncode != 0 and words in run.stderr and "hunter2" not in run.stderr
