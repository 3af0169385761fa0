"""Meshes and arrays that are kept, and the state directory."""

import gzip
import hashlib
import io
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from support.client import npy, npz
from support.jobs import DOWN, SQUARE, finish, upload_square
from support.watching import eventually

pytestmark = pytest.mark.any_keeper

OBJ = b"o lid\nv 0 0 0\nv 2 0 0\nv 2 3 0\nv 0 3 0\nf 1 2 3 4\n"


def stored_files(daemon):
    return sorted(daemon.files.iterdir())


def test_upload_describe_and_delete(start_daemon):
    daemon = start_daemon()
    api, path = daemon.api, f"/v1/meshes/{hashlib.sha256(OBJ).hexdigest()}"
    assert api.request("HEAD", path).status == 404
    first = api.post("/v1/meshes", OBJ)
    record = first.json()
    assert (first.status, first.headers["Location"]) == (201, path)
    assert (record["vertices"], record["triangles"], record["area"], record["up"]) == (4, 2, 6, "y")
    assert record["bounds"] == [[0, 0, 0], [2, 3, 0]]
    assert record["parts"] == [{"name": "lid", "first_triangle": 0, "triangles": 2}]
    again = api.post("/v1/meshes", gzip.compress(OBJ))
    assert again.status == 200 and again.json() == api.get(path).json() == record
    assert api.get("/v1/status").json()["store"]["bytes"] == record["bytes"]

    api.post("/v1/intersect", mesh=record["id"], rays=DOWN).ok()
    assert api.delete(path).status == 204
    api.post("/v1/intersect", mesh=record["id"], rays=DOWN).problem(404, record["id"])
    status = api.get("/v1/status").json()
    assert (status["store"]["bytes"], status["store"]["meshes"], status["devices"][0]["cached"]) == (0, 0, 0)
    eventually(lambda: stored_files(daemon) == [])


def test_a_mesh_comes_back_in_every_format(api):
    mesh = upload_square(api)
    arrays = api.get(f"/v1/meshes/{mesh}", format="npz").npz()
    assert arrays["vertices"].tolist() == SQUARE["vertices"] and arrays["faces"].shape == (2, 3)
    for name in ("stl", "ply", "obj", "glb"):
        file = api.get(f"/v1/meshes/{mesh}", format=name).ok().body
        assert api.post("/v1/meshes", file).json()["area"] == 4


def test_inline_meshes(api):
    vertices = np.float32(SQUARE["vertices"])
    ids = {
        api.upload(npz(vertices=vertices, faces=[[0, 1, 2]])),
        api.post("/v1/meshes", vertices=vertices, faces=[[0, 1, 2]]).json()["id"],
        api.post("/v1/meshes", vertices=vertices, faces=[[0, 1, 3]]).json()["id"],
    }
    assert len(ids) == 3
    assert (
        api.post("/v1/meshes", json={**SQUARE, "faces": [[0, 1, 2], [0, 1, 2, 3]]}).json()["triangles"] == 3
    )
    api.post("/v1/meshes", json={**SQUARE, "faces": [[0, 1, 4]]}).problem(400, "4")
    assert api.post("/v1/meshes", json={"vertices": SQUARE["vertices"]}).json()["triangles"] == 0
    api.post("/v1/meshes").problem(400, "empty")


def test_arrays(api):
    rays = np.asfortranarray(np.array(DOWN * 3, ">f8"))
    record = api.post("/v1/arrays", npy(rays)).json()
    assert record["id"] == hashlib.sha256(npy(rays)).hexdigest()
    assert (record["shape"], record["dtype"]) == ([3, 6], "float64")
    path = f"/v1/arrays/{record['id']}"
    assert np.array_equal(np.load(io.BytesIO(api.get(path, format="npy").ok().body)), rays)
    assert api.post("/v1/intersect", mesh=upload_square(api), rays=record["id"]).json()["t"] == [1, 1, 1]
    assert api.delete(path).status == 204
    api.post("/v1/intersect", mesh=upload_square(api), rays=record["id"]).problem(404, "rays")


def test_lists_come_in_pages(start_daemon):
    api = start_daemon().api
    ids = sorted(api.post("/v1/arrays", json=[number]).json()["id"] for number in range(7))
    pages = [api.get("/v1/arrays", limit=3).json()]
    while pages[-1]["next"]:
        pages.append(api.get("/v1/arrays", limit=3, after=pages[-1]["next"]).json())
    assert [[record["id"] for record in page["arrays"]] for page in pages] == [ids[:3], ids[3:6], ids[6:]]
    assert api.get("/v1/meshes").json() == {"meshes": [], "next": None}


def test_the_same_file_from_many_clients_is_kept_once(start_daemon):
    daemon = start_daemon()
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: daemon.api.another().post("/v1/meshes", OBJ).status, range(8)))
    assert sorted(statuses) == [200] * 7 + [201]
    eventually(lambda: len(stored_files(daemon)) == 1)


def test_ttl(start_daemon):
    api = start_daemon().api
    used = upload_square(api, ttl=2)
    api.put("/v1/scenes/user", json={"instances": [{"mesh": used}]}).ok()
    kept = api.post("/v1/meshes", OBJ, ttl=2).json()
    assert kept["expires"] and api.post("/v1/meshes", OBJ).json()["expires"] is None
    assert api.post("/v1/meshes", OBJ, ttl=1).json()["expires"] is None
    brief = api.post("/v1/arrays", json=[1], ttl=2).json()["id"]
    eventually(lambda: api.get(f"/v1/arrays/{brief}").status == 404)
    assert api.get(f"/v1/meshes/{used}").status == api.get(f"/v1/meshes/{kept['id']}").status == 200
    api.delete("/v1/scenes/user").ok()
    eventually(lambda: api.get(f"/v1/meshes/{used}").status == 404)


def test_quota(start_daemon):
    api = start_daemon(store_quota="100K").api
    first = api.post("/v1/arrays", npy(np.zeros(8000))).json()["id"]
    api.post("/v1/arrays", npy(np.ones(8000))).problem(507, "store-quota")
    api.delete(f"/v1/arrays/{first}").ok()
    assert api.post("/v1/arrays", npy(np.ones(8000))).status == 201


def test_uploads_survive_a_kill_and_leftovers_are_swept(start_daemon):
    daemon = start_daemon()
    record = daemon.api.post("/v1/meshes", OBJ).json()
    daemon.kill()
    (daemon.files / "half-written").write_bytes(b"x")
    assert daemon.start().get(f"/v1/meshes/{record['id']}").json() == record
    assert daemon.api.post("/v1/intersect", mesh=record["id"], rays=DOWN).json()["t"] == [1]
    eventually(lambda: len(stored_files(daemon)) == 1)


@pytest.mark.parametrize("damage", ["flipped", "cut", "missing"])
def test_a_damaged_file_is_noticed_and_mended_by_an_upload(start_daemon, damage):
    daemon = start_daemon()
    mesh = daemon.api.upload(OBJ)
    (file,) = stored_files(daemon)
    sound = file.read_bytes()
    file.write_bytes(sound[:-9] + (bytes([sound[-9] ^ 1]) + sound[-8:] if damage == "flipped" else b""))
    if damage == "missing":
        file.unlink()
    daemon.api.post("/v1/intersect", mesh=mesh, rays=DOWN).problem(500, mesh, "uploaded again")
    assert daemon.api.request("HEAD", f"/v1/meshes/{mesh}").status == 404
    daemon.stop()
    daemon.start().get(f"/v1/meshes/{mesh}").problem(404, "uploaded again")
    daemon.api.upload(OBJ)
    assert daemon.api.request("HEAD", f"/v1/meshes/{mesh}").status == 200
    assert daemon.api.post("/v1/intersect", mesh=mesh, rays=DOWN).json()["t"] == [1]


@pytest.mark.one_node
def test_a_stored_time_is_not_rounded_into_the_next_millisecond(start_daemon):
    daemon = start_daemon()
    mesh = daemon.api.upload(OBJ)
    daemon.stop()
    with closing(sqlite3.connect(daemon.state / "index.db")) as index, index:
        index.execute("UPDATE records SET created = ?", [1_700_000_000.999999])
    assert daemon.start().get(f"/v1/meshes/{mesh}").json()["created"] == "2023-11-14T22:13:20.999Z"


@pytest.mark.one_node
def test_a_state_directory_that_is_not_ours_to_use_is_left_alone(start_daemon):
    daemon = start_daemon()
    daemon.api.upload(OBJ)
    with pytest.raises(RuntimeError, match="another facetd"):
        start_daemon(state_dir=daemon.state)
    daemon.stop()
    with closing(sqlite3.connect(daemon.state / "index.db")) as index:
        index.execute("PRAGMA user_version = 999")
    with pytest.raises(RuntimeError, match="newer facetd"):
        daemon.start()
    (daemon.state / "index.db").write_bytes(b"")
    with pytest.raises(RuntimeError, match="restore the index"):
        daemon.start()
    assert len(stored_files(daemon)) == 1


@pytest.mark.one_node
def test_a_state_directory_of_format_1_opens_whole(start_daemon, tmp_path):
    """It has a mesh, an array, a scene with a camera and a move, a job that is done, and one that waits."""
    shutil.unpack_archive(Path(__file__).with_name("state-1.tar.xz"), tmp_path)
    api = start_daemon(state_dir=tmp_path / "state", result_ttl="100000d").api
    mesh = hashlib.sha256(OBJ).hexdigest()
    assert api.get(f"/v1/meshes/{mesh}").json()["parts"][0]["name"] == "lid"
    assert api.get("/v1/scenes/yard").json() == {
        "instances": [
            {"mesh": mesh, "label": 7, "color": "ff8000", "transform": {"translate": [0, 0, -1]}},
            {"mesh": mesh, "label": 0, "transform": {"translate": [0, 0, -3]}},
        ],
        "camera": {"azimuth": 30},
    }
    (rays,) = api.get("/v1/arrays").json()["arrays"]
    hits = {"t": [2, 4], "label": [7, 0]}
    assert (
        api.post("/v1/intersect", scene="yard", rays=rays["id"], mode="all", fields="t,label").json() == hits
    )
    jobs = [f"/v1/jobs/{job['id']}" for job in api.get("/v1/jobs").json()["jobs"]]
    assert [finish(api, job)["state"] for job in jobs] == ["done", "done"]
    assert [api.get(f"{job}/result").json() for job in jobs] == [hits, hits]
