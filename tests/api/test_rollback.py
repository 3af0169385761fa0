"""An index that goes back in time loses no file: SQLite with its log cut, and NATS on an earlier store."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.daemon import BUILD
from support.fleet import frozen, is_connected
from support.jobs import DOWN, ENDLESS, SQUARE, finish, submit, upload_square
from support.watching import eventually, metrics

pytestmark = pytest.mark.one_node


def triangle(depth):
    return b"v -1 -1 %d\nv 3 -1 %d\nv -1 3 %d\nf 1 2 3\n" % ((1 - depth,) * 3)


def distance(api, **geometry):
    return api.post("/v1/intersect", rays=DOWN, **geometry).json()["t"][0]


def listed(api):
    """None while the node is cut off."""
    reply = api.get("/v1/meshes")
    return {mesh["id"] for mesh in reply.json()["meshes"]} if reply.status == 200 else None


def set_aside(api):
    return metrics(api)["store_set_aside_files"]


def forget_since_the_start(daemon):
    daemon.kill()
    os.truncate(daemon.state / "index.db-wal", 1000)


def restart(daemon):
    daemon.stop()
    return daemon.start()


# ---- One node


def test_uploads_that_a_cut_log_forgot_are_set_aside_and_restored(start_daemon):
    daemon = start_daemon()
    api = restart(daemon)
    records = [api.post("/v1/meshes", triangle(depth)).json() for depth in range(1, 21)]
    rays = api.post("/v1/arrays", json=DOWN).json()["id"]
    api.put("/v1/scenes/s", json={"instances": [{"mesh": records[4]["id"]}]}).ok()
    api.delete(f"/v1/meshes/{upload_square(api)}").ok()
    forget_since_the_start(daemon)

    api = daemon.start()
    assert listed(api) == set() and all(record["id"] in daemon.log() for record in records)
    assert set_aside(api) == 22
    assert api.get("/v1/status").json()["store"]["set_aside"]["bytes"] > sum(r["bytes"] for r in records)
    daemon.stop()
    lost = {("mesh", record["id"]) for record in records} | {("array", rays), ("scene", "s")}
    assert set(daemon.check_store()) == {(*key, "can be restored") for key in lost}
    assert set(daemon.check_store("--restore")) == {(*key, "restored") for key in lost}

    api = daemon.start()
    assert [api.get(f"/v1/meshes/{record['id']}").json() for record in records] == records
    assert api.post("/v1/intersect", scene="s", rays=rays).json()["t"] == [5] and set_aside(api) == 0
    api.delete(f"/v1/meshes/{records[4]['id']}").problem(409, "scene")


def test_restoring_replaces_nothing_and_purging_frees_the_disk(start_daemon):
    daemon = start_daemon()
    near, far = daemon.api.upload(triangle(1)), daemon.api.upload(triangle(2))
    api = restart(daemon)
    api.put("/v1/scenes/s", json={"instances": [{"mesh": near}]}).ok()
    finish(api, submit(api, "/v1/intersect", mesh=near, rays=DOWN))
    forget_since_the_start(daemon)
    daemon.start().put("/v1/scenes/s", json={"instances": [{"mesh": far}]}).ok()
    daemon.stop()
    scene, result = daemon.check_store("--restore")
    assert "another version" in scene[2] and result == ("-", "-", "it has no label")
    assert [outcome for *_, outcome in daemon.check_store("--purge")] == ["deleted"] * 2
    assert distance(daemon.start(), scene="s") == 2 and set_aside(daemon.api) == 0
    assert sorted(os.listdir(daemon.state / "labels")) == sorted(os.listdir(daemon.files))


def test_a_forgotten_extension_of_a_ttl_still_holds(start_daemon):
    daemon = start_daemon()
    mesh = upload_square(daemon.api, ttl=3)
    if restart(daemon).post("/v1/meshes", json=SQUARE).status != 200:
        pytest.skip("the restart took longer than the ttl")
    forget_since_the_start(daemon)
    api = daemon.start()
    eventually(lambda: api.get(f"/v1/meshes/{mesh}").json()["expires"] is None)


def test_an_index_that_comes_forward_again_gets_its_files_back(start_daemon, tmp_path):
    daemon = start_daemon()
    mesh = restart(daemon).upload(triangle(3))
    daemon.kill()
    for name in ("index.db", "index.db-wal"):
        shutil.copy(daemon.state / name, tmp_path)
    forget_since_the_start(daemon)
    assert set_aside(daemon.start()) == 1
    daemon.stop()
    for name in ("index.db", "index.db-wal"):
        shutil.copy(tmp_path / name, daemon.state)
    assert distance(daemon.start(), mesh=mesh) == 3
    eventually(lambda: set_aside(daemon.api) == 0)


def test_files_of_format_1_get_labels_and_outlast_their_index(start_daemon, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("state-1.tar.xz"), tmp_path)
    state = tmp_path / "state"
    daemon = start_daemon(state_dir=state)
    before = [daemon.api.get(path).json() for path in ("/v1/meshes", "/v1/arrays", "/v1/scenes/yard")]
    with pytest.raises(subprocess.CalledProcessError):
        daemon.check_store()  # the node must be stopped
    daemon.stop()
    (state / "index.db").unlink()
    (state / "files").rename(state / "set-aside")
    (state / "files").mkdir()
    assert [kind for kind, _, outcome in daemon.check_store("--restore") if outcome == "restored"] == [
        "mesh",
        "array",
        "scene",
    ]
    api = daemon.start()
    assert [api.get(path).json() for path in ("/v1/meshes", "/v1/arrays", "/v1/scenes/yard")] == before


def test_check_store_makes_no_store(tmp_path):
    run = subprocess.run(
        [BUILD / "facetd", "--state-dir", tmp_path / "typo", "check-store"], capture_output=True
    )
    assert run.returncode == 1 and b"there is no store" in run.stderr and not any(tmp_path.iterdir())


# ---- A fleet


@pytest.fixture
def start_node(lone_nats, start_daemon, tmp_path):
    settings = lone_nats.settings(tmp_path / "shared")
    return lambda **more: start_daemon(**settings, **more)


def test_uploads_that_the_ledger_forgot_are_set_aside_and_restored(lone_nats, start_node):
    a, b = start_node(fleet_grace=2), start_node(fleet_grace=2)
    kept = a.api.upload(triangle(1))
    lone_nats.back_up()
    forgotten = {a.api.upload(triangle(depth)): depth for depth in range(2, 7)}
    assert len(listed(b.api)) == 6
    lone_nats.go_back()
    after = eventually(
        lambda: (reply := a.api.post("/v1/meshes", triangle(7))).status == 201 and reply
    ).json()["id"]
    for node in (a, b):
        assert eventually(lambda node=node: listed(node.api)) == {kept, after}
        assert metrics(node.api)["fleet_rollbacks_total"] == 1
        eventually(lambda node=node: "ledger has gone back" in node.log())

    eventually(lambda: set_aside(b.api) == 5)
    eventually(lambda: all(mesh in a.log() + b.log() for mesh in forgotten))
    assert set(a.check_store("--restore")) == {("mesh", mesh, "restored") for mesh in forgotten}
    assert [distance(b.api, mesh=mesh) for mesh in (*forgotten, after)] == [*forgotten.values(), 7]
    eventually(lambda: set_aside(b.api) == 0)


@pytest.mark.parametrize("how", ["restarted", "recreated"])
def test_a_ledger_that_went_back_and_grew_past_a_node(lone_nats, start_node, how):
    a, b = start_node(), start_node()
    lone_nats.back_up()
    forgotten = {a.api.upload(triangle(depth)) for depth in range(1, 4)}
    assert listed(b.api) == forgotten
    with frozen(b.process):
        if how == "restarted":
            lone_nats.go_back()
        else:  # with no loss of the connection
            stream = f"{a.settings['fleet']}-ledger"
            config = lone_nats.ask(f"$JS.API.STREAM.INFO.{stream}")["config"]
            assert lone_nats.ask(f"$JS.API.STREAM.DELETE.{stream}")["success"]
            assert "error" not in lone_nats.ask(f"$JS.API.STREAM.CREATE.{stream}", config)
        eventually(lambda: listed(a.api) == set(), 20)
        fresh = {a.api.upload(triangle(depth)) for depth in range(4, 10)}
    eventually(lambda: listed(b.api) == fresh, 20)
    assert metrics(b.api)["fleet_rollbacks_total"] == 1
    assert {mesh for _, mesh, _ in b.check_store()} == forgotten  # before any sweep


def test_a_restart_that_loses_nothing_is_no_rollback(lone_nats, start_node):
    a, b = start_node(), start_node()
    a.api.put("/v1/scenes/s", json={"instances": [{"mesh": upload_square(a.api)}]}).ok()
    assert distance(b.api, scene="s") == 1
    with frozen(b.process):
        for depth in range(5):  # these replace the last message that b has seen
            a.api.put("/v1/scenes/s/instances/0/transform", translate=[0, 0, -depth]).ok()
        lone_nats.kill(0)
        lone_nats.restart(0)
    for node in (a, b):
        eventually(lambda node=node: node.api.post("/v1/intersect", scene="s", rays=DOWN).status == 200)
        assert distance(node.api, scene="s") == 5 and metrics(node.api)["fleet_rollbacks_total"] == 0


def test_a_record_that_nats_brings_back_from_the_dead_can_be_written(lone_nats, start_node):
    """NATS 2.10 does so when it is killed after the tombstone was collected."""
    node = start_node()
    mesh = node.api.upload(triangle(2))
    node.api.delete(f"/v1/meshes/{mesh}").ok()
    upload_square(node.api)
    assert lone_nats.ask(
        f"$JS.API.STREAM.MSG.DELETE.{node.settings['fleet']}-ledger", {"seq": 2, "no_erase": True}
    )["success"]
    lone_nats.kill(0)
    eventually(lambda: not is_connected(node))
    lone_nats.restart(0)
    eventually(lambda: is_connected(node))
    assert distance(node.api, mesh=node.api.upload(triangle(2))) == 2


def test_a_fleet_whose_streams_are_gone_waits_for_its_operator(lone_nats, start_node):
    lone_nats.back_up()
    node = start_node()
    mesh = node.api.upload(triangle(2))
    lone_nats.go_back()
    eventually(lambda: "has no stream" in node.log(), 20)
    node.api.post("/v1/meshes", triangle(3)).problem(503)
    node.files.rename(node.files.with_name("set-aside"))
    node.files.mkdir()
    assert node.check_store("--restore") == [("mesh", mesh, "restored")]
    eventually(lambda: is_connected(node))
    assert finish(node.api, submit(node.api, "/v1/intersect", mesh=mesh, rays=DOWN))["state"] == "done"


def test_a_job_whose_message_the_queue_lost_still_runs(lone_nats, start_node):
    node = start_node(workers=1, job_lease=2, drain_timeout=0)
    api, mesh = node.api, upload_square(node.api)
    endless = submit(api, "/v1/render", mesh=mesh, **ENDLESS)
    eventually(lambda: api.get(endless).json()["state"] == "running")
    waiting = submit(api, "/v1/intersect", mesh=mesh, rays=DOWN)
    assert lone_nats.ask(f"$JS.API.STREAM.PURGE.{node.settings['fleet']}-queue")["purged"] == 2
    api.delete(endless).ok()
    assert api.get(waiting, wait=20).json()["state"] == "done"
