"""A state directory on a real file system of 8 MB, in a mount namespace of the test's own."""

import itertools
import subprocess

import numpy as np
import pytest

from support.client import npy
from support.daemon import BUILD
from support.jobs import DOWN, ENDLESS, finish, submit, upload_square
from support.watching import eventually, metrics


@pytest.fixture
def on_small_disk(tmp_path):
    """A prefix for commands that are to see it, as tmp_path / "disk"."""
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path / "disk"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user cannot make a mount namespace")
        yield ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]


@pytest.mark.parametrize("interruption", ["none", "stop", "kill"])
def test_deleting_works_on_a_full_disk(on_small_disk, start_daemon, tmp_path, interruption):
    def fill_the_rest():
        command = [*on_small_disk, "sh", "-c", 'cat /dev/zero >>"$0"', tmp_path / "disk/filler"]
        assert b"No space" in subprocess.run(command, capture_output=True).stderr

    daemon = start_daemon(
        program=[*on_small_disk, BUILD / "facetd"], state_dir=tmp_path / "disk/state", drain_timeout=0
    )
    api, mesh = daemon.api, upload_square(daemon.api)
    api.put("/v1/scenes/s", json={"instances": [{"mesh": mesh}]}).ok()
    done = submit(api, "/v1/intersect", mesh=mesh, rays=DOWN)
    finish(api, done)
    endless = submit(api, "/v1/render", mesh=mesh, **ENDLESS)
    arrays = []
    for number in itertools.count():
        reply = api.post("/v1/arrays", npy(np.full(4000 if number % 2 else 1, number)))
        if reply.status != 201:
            break
        arrays.append(reply.headers["Location"])
    assert reply.status == 507 and len(arrays) > 20
    if interruption != "none":
        getattr(daemon, interruption)()
    fill_the_rest()
    api = api if interruption == "none" else daemon.start()

    # Another program takes whatever room is freed.
    for path in ["/v1/scenes/s", done, endless, endless, *arrays[:40]]:
        assert api.delete(path).status == 204
        fill_the_rest()
    eventually(lambda: api.get("/v1/status").json()["store"]["disk"]["free"] == 0)
    assert api.get("/v1/status").json()["store"]["disk"]["full"] and metrics(api)["store_disk_full"] == 1
    for path in arrays[40:]:
        assert api.delete(path).status == 204
    eventually(lambda: metrics(api)["store_disk_full"] == 0)
    assert api.post("/v1/arrays", json=[1]).status == 201
