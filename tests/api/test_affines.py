"""An array's affine, from its upload through the store to the jobs that place it."""

import io

import numpy as np
import pytest

from support.client import npy, npz
from support.jobs import finish, submit

ISOSURFACE, HEIGHTFIELD = "/v1/tessellate/isosurface", "/v1/tessellate/heightfield"
BALL = np.linalg.norm(np.indices((7, 8, 9)).T - [3, 3.5, 4], axis=-1).T.astype(np.float32) - 2.7
MIRRORED = np.array([[-2, 0.1, 0, 30], [0, 1.5, 0, -40], [0, -0.6, 3, 700], [0, 0, 0, 1]])


def vertices(api, **params):
    return api.post(ISOSURFACE, format="npz", **params).npz()["vertices"]


def test_a_stored_array_keeps_its_affine_and_is_named_by_it(api):
    plain, placed, other = (
        api.post("/v1/arrays", npy(BALL), **more).json()
        for more in ({}, {"affine": MIRRORED}, {"affine": np.eye(4)})
    )
    assert "affine" not in plain and placed["affine"] == MIRRORED.tolist() and placed["warnings"] == []
    assert len({plain["id"], placed["id"], other["id"]}) == 3
    assert api.post("/v1/arrays", npz(array=BALL, affine=MIRRORED)).json()["affine"] == MIRRORED.tolist()
    assert api.get(f"/v1/arrays/{placed['id']}", format="npy").ok().body == npy(BALL)

    upright = vertices(api, volume=plain["id"])
    expected = upright @ MIRRORED[:3, :3].T + MIRRORED[:3, 3]
    assert vertices(api, volume=placed["id"]) == pytest.approx(expected, abs=1e-4)
    assert vertices(api, volume=placed["id"], spacing=1) == pytest.approx(upright)
    moved = expected - MIRRORED[:3, 3] + [1, 2, 3]
    assert vertices(api, volume=placed["id"], origin=[1, 2, 3]) == pytest.approx(moved, abs=1e-4)
    job = submit(api, ISOSURFACE, volume=placed["id"], format="npz")
    assert finish(api, job)["state"] == "done"
    assert api.get(f"{job}/result").npz()["vertices"] == pytest.approx(expected, abs=1e-4)
    mesh = api.post(ISOSURFACE, volume=placed["id"], store=True).json()
    assert mesh["volume"] > 0 and mesh["warnings"] == []
    api.post("/v1/arrays", npy(BALL), affine=np.diag([1, 0, 1, 1])).problem(400, "affine", "singular")


def test_a_grid_that_a_job_stores_keeps_its_place(api):
    mesh = api.post(ISOSURFACE, npy(BALL), store=True).json()["id"]
    grid = {"domain": [-1, -2, -3, 7, 10, 13], "resolution": 5}
    record = api.post("/v1/nearest", mesh=mesh, grid=grid, fields="distance", store=True).json()
    assert record["affine"] == [[2, 0, 0, -1], [0, 3, 0, -2], [0, 0, 4, -3], [0, 0, 0, 1]]


def test_values_that_look_like_an_affine_stay_values(api):
    values = np.frombuffer(np.ones(12).tobytes() + b"affine\0\0", np.uint8)
    record = api.post("/v1/arrays", npy(values)).json()
    assert (np.load(io.BytesIO(api.get(f"/v1/arrays/{record['id']}", format="npy").body)) == values).all()


def test_a_raster_is_placed_by_its_affine_if_north_is_up(api):
    heights = npy(np.array([[1.0, 2, 3], [4, 5, 7]]))
    north_up = [[0, 10, 0, 500], [-20, 0, 0, 900], [0, 0, 1, 0], [0, 0, 0, 1]]
    raster = api.post("/v1/arrays", heights, affine=north_up).json()["id"]
    made = api.post(HEIGHTFIELD, heights=raster, tolerance=0).json()["vertices"]
    assert [500, 900, 1] in made and [520, 880, 7] in made
    assert [20, 0, 7] in api.post(HEIGHTFIELD, heights=raster, origin=[0, 0]).json()["vertices"]
    turned = api.post("/v1/arrays", heights, affine=np.eye(4)).json()["id"]
    api.post(HEIGHTFIELD, heights=turned).problem(400, "north up", "spacing")
    assert [2, 0, 7] in api.post(HEIGHTFIELD, heights=turned, spacing=1).json()["vertices"]


def test_an_affine_outlasts_a_restart_and_a_lost_index(start_daemon):
    daemon = start_daemon()
    record = daemon.api.post("/v1/arrays", npy(BALL), affine=MIRRORED).json()
    before = vertices(daemon.api, volume=record["id"])
    daemon.stop()
    (daemon.state / "index.db").unlink()
    daemon.files.rename(daemon.state / "set-aside")
    daemon.files.mkdir()
    assert daemon.check_store("--restore") == [("array", record["id"], "restored")]
    api = daemon.start()
    assert api.get(f"/v1/arrays/{record['id']}").json() == record
    assert (vertices(api, volume=record["id"]) == before).all()
