"""What earlier releases stored, and the source files that let a newer reader run. See support/states.py."""

import gzip
import hashlib
import shutil
from pathlib import Path

import pytest

from support.gltf import Document
from support.jobs import finish, upload_square
from support.states import FLEET, SETTINGS

RAY = [[1.5, 1.25, 1, 0, 0, -1]]  # it meets the square only if its morph target is applied


def unpacked(name, folder):
    """Returns the model that was uploaded."""
    shutil.unpack_archive(Path(__file__).with_name(name), folder)
    return (folder / "model.glb").read_bytes()


def check_opens_whole(api, model):
    jobs = api.get("/v1/jobs").json()["jobs"]
    for job in jobs:
        if job["kind"] == "render":
            api.delete(f"/v1/jobs/{job['id']}").ok()
    casts = [f"/v1/jobs/{job['id']}" for job in jobs if job["kind"] == "intersect"]
    assert [finish(api, job)["state"] for job in casts] == ["done", "done"]
    hits = {"t": [2], "label": [7]}
    assert [api.get(f"{job}/result").json() for job in casts] == [hits, hits]
    (rays,) = api.get("/v1/arrays").json()["arrays"]
    assert api.post("/v1/intersect", scene="yard", rays=rays["id"], fields="t,label").json() == hits
    mesh = hashlib.sha256(model).hexdigest()
    picture = api.get("/v1/render", mesh=mesh, width=8, height=8, shading="flat").image()
    assert (picture[4, 4, :3] > 100).tolist() == [True, False, False]
    return mesh


@pytest.mark.one_node
def test_a_state_directory_of_format_2_opens_whole(start_daemon, tmp_path):
    model = unpacked("state-2.tar.xz", tmp_path)
    api = start_daemon(state_dir=tmp_path / "state", **SETTINGS).api
    path = f"/v1/meshes/{check_opens_whole(api, model)}"
    assert api.get(path, format="source").ok().body == model
    assert api.get(path, format="npz", animation=0, time=0.5).npz()["vertices"][2].tolist() == [2, 2, 0.5]


@pytest.mark.one_node
def test_a_fleet_of_format_1_opens_whole_and_a_new_upload_is_read_again(lone_nats, start_daemon, tmp_path):
    model = unpacked("fleet-1.tar.xz", tmp_path)
    (tmp_path / "ledger").rename(lone_nats.files[0].with_suffix(".backup"))
    lone_nats.go_back()
    settings = {"nats": lone_nats.url, "shared_dir": tmp_path / "shared", "fleet": FLEET, **SETTINGS}
    api = start_daemon(**settings).api
    mesh = check_opens_whole(api, model)
    other = start_daemon(**settings).api

    def answers(node):
        tag = node.get("/v1/render", mesh=mesh, width=8, height=8).ok().headers["ETag"]
        return tag, node.post("/v1/intersect", json={"mesh": mesh, "rays": RAY}).json()["triangle"]

    old_tag, missed = answers(other)
    assert answers(api) == (old_tag, missed) and missed == [-1]
    api.get(f"/v1/meshes/{mesh}", format="source").problem(404, "uploading it again")
    reply = api.post("/v1/meshes", model)
    assert (reply.status, reply.json()["id"], reply.json()["bounds"][1]) == (200, mesh, [2, 2, 0])
    new_tag, hit = answers(other)
    assert answers(api) == (new_tag, hit) and new_tag != old_tag and hit == [0]
    assert other.get(f"/v1/meshes/{mesh}", format="source").ok().body == model


def test_the_source_is_kept_on_the_disk_and_not_in_memory(start_daemon):
    daemon, document = start_daemon(), Document()
    document.view(bytes(8 << 20))
    mesh = daemon.api.upload(gzip.compress(document.glb(), 1))
    assert daemon.api.get(f"/v1/meshes/{mesh}", format="source").ok().body == document.glb()
    daemon.api.get(f"/v1/meshes/{upload_square(daemon.api)}", format="source").problem(404, "no source")
    daemon.stop()
    api = daemon.start(host_memory="6M")
    assert api.post("/v1/intersect", json={"mesh": mesh, "rays": RAY}).json()["triangle"] == [-1]
