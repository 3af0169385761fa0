"""Stored scenes, and the ways to name a job's geometry."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import numpy as np
import pytest

from support.client import npz
from support.jobs import DOWN, upload_square

pytestmark = pytest.mark.any_keeper

TWO_PARTS = b"o a\nv -1 -1 0\nv 3 -1 0\nv -1 3 0\nf 1 2 3\no b\nv -1 -1 -1\nv 3 -1 -1\nv -1 3 -1\nf 4 5 6\n"


def lowered(*depths):
    matrices = np.tile(np.eye(4), (len(depths), 1, 1))
    matrices[:, 2, 3] = np.negative(depths)
    return matrices


def crossings(api, body=None, **geometry):
    hits = api.post("/v1/intersect", body, rays=DOWN, mode="all", **geometry).json()
    return list(zip(hits["instance"], hits["t"], strict=True))


@pytest.fixture
def square(api):
    return upload_square(api)


@pytest.fixture
def scene(api, square, request):
    instances = [
        {"mesh": square, "label": 7, "color": "ff8000"},
        {"mesh": square, "label": -2, "transform": {"translate": [0, 0, -1]}},
    ]
    name = request.node.name
    assert api.put(f"/v1/scenes/{name}", json={"instances": instances}).status == 201
    assert api.get(f"/v1/scenes/{name}").json() == {"instances": instances}
    yield name
    api.delete(f"/v1/scenes/{name}").ok()


def test_a_scene_that_was_used_can_still_be_posed_and_replaced(api, scene, square):
    assert crossings(api, scene=scene) == crossings(api, scene=scene) == [(0, 1), (1, 2)]
    assert crossings(api, npz(transforms=lowered(3, 2)), scene=scene) == [(1, 3), (0, 4)]
    assert crossings(api, scene=scene) == [(0, 1), (1, 2)]
    api.delete(f"/v1/scenes/{scene}").ok()
    instances = [{"mesh": square, "transform": {"matrix": matrix}} for matrix in lowered(5, 6)]
    api.put(f"/v1/scenes/{scene}", json={"instances": instances}).ok()
    assert crossings(api, scene=scene) == [(0, 6), (1, 7)]


def test_small_puts_change_a_scene(api, scene):
    path = f"/v1/scenes/{scene}"
    assert crossings(api, scene=scene) == [(0, 1), (1, 2)]
    api.put(f"{path}/instances/0/transform", json={"translate": [0, 0, -4]}).ok()
    assert crossings(api, scene=scene) == [(1, 2), (0, 5)]
    camera = {"eye": [0, 0, 3], "target": [0, 0, 0], "up": [0, 1, 0]}
    assert api.put(f"{path}/camera", json=camera).json()["camera"] == camera
    depth = api.post("/v1/render", scene=scene, width=3, height=3, passes="depth", format="npz").npz()[
        "depth"
    ]
    assert depth[1, 1] == pytest.approx(4)
    whole = api.get(path).json()
    assert api.put(path, json=whole).status == 200 and api.get(path).json() == whole
    assert scene in [summary["name"] for summary in api.get("/v1/scenes").json()["scenes"]]


def test_bad_changes_leave_a_scene_as_it_was(api, scene, square):
    path = f"/v1/scenes/{scene}"
    before = api.get(path).json()
    api.put(f"{path}/instances/0/transform", json={"scale": [1, 0, 1]}).problem(400, "singular")
    api.put(f"{path}/instances/2/transform", json={}).problem(404, "has 2")
    api.put(f"{path}/instances/-1/transform", json={}).problem(400, "number")
    api.put(f"{path}/camera", json={"eye": [1, 1, 1], "target": [1, 1, 1]}).problem(400, "eye")
    api.put(path, json={"instances": [{"mesh": "nothing"}]}).problem(404, "nothing")
    api.put(path, json={"instances": [{"mesh": square, "colour": "ffffff"}]}).problem(
        400, "instances[0].colour"
    )
    api.put("/v1/scenes/nowhere/camera", json={}).problem(404, "nowhere")
    api.delete(f"/v1/meshes/{square}").problem(409, "scene")
    assert api.get(path).json() == before


def test_transforms_pose_one_job(api, scene, square):
    assert crossings(api, npz(transforms=lowered(3, 2)), scene=scene) == [(1, 3), (0, 4)]
    assert crossings(api, scene=scene) == [(0, 1), (1, 2)]
    assert crossings(api, mesh=square, transforms=lowered(1, 2), transform={"translate": [0, 0, -1]}) == [
        (0, 3),
        (1, 4),
    ]
    assert crossings(api, mesh=square, transforms=[]) == []
    assert crossings(api, TWO_PARTS, split="parts", transforms=lowered(5, 0)) == [(1, 2), (0, 6)]
    api.post("/v1/intersect", rays=DOWN, scene=scene, transforms=lowered(1)).problem(
        400, "transforms", "2 instances"
    )
    api.post("/v1/intersect", rays=DOWN, mesh=square, transforms=np.zeros((1, 4, 4))).problem(400, "row 0")


def test_geometry_is_named_in_one_way(api, scene, square):
    assert crossings(api, instances=[{"mesh": square}]) == [(0, 1)]
    assert crossings(api, instances=[]) == []
    api.post("/v1/intersect", TWO_PARTS, rays=DOWN, mesh=square).problem(400, "more than one")
    api.post("/v1/intersect", rays=DOWN, scene=scene, split="parts").problem(400, "split")


def test_moves_from_many_clients_all_last(start_daemon):
    daemon = start_daemon()
    count, path = 300, "/v1/scenes/o'%22%3B%20%2F"
    daemon.api.put(path, json={"instances": [{"mesh": upload_square(daemon.api)}] * count}).ok()

    def move(first):
        api = daemon.api.another()
        for index in range(first, count, 4):
            api.put(f"{path}/instances/{index}/transform", translate=[0, 0, -index]).ok()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(move, range(4)))
    daemon.kill()
    assert crossings(daemon.start(), scene="o'\"; /") == [(index, index + 1) for index in range(count)]


def test_many_instances_share_one_mesh(start_daemon):
    api = start_daemon().api
    mesh, count = upload_square(api), 100_000
    instances = [
        {"mesh": mesh, "transform": {"translate": [3 * (n % 400), 3 * (n // 400), 0]}} for n in range(count)
    ]
    api.put("/v1/scenes/field", json={"instances": instances}).ok()
    assert crossings(api, scene="field") == [(0, 1)]
    device = api.get("/v1/status").json()["devices"][0]
    api.put(f"/v1/scenes/field/instances/{count - 1}/transform", translate=[0, 0, -1]).ok()
    assert crossings(api, scene="field") == [(0, 1), (count - 1, 2)]
    after = api.get("/v1/status").json()["devices"][0]
    assert after["cached"] == 2  # the mesh's tree, and the top level of the scene as it now is
    assert after["memory"]["used"] == pytest.approx(device["memory"]["used"], rel=0.01)


@pytest.mark.parametrize("name", ["[draft] yard", "{yard}", "[1]"])
def test_a_name_that_starts_like_json_is_a_name_in_a_query(api, square, name):
    api.put(f"/v1/scenes/{quote(name)}", json={"instances": [{"mesh": square}]}).ok()
    assert crossings(api, scene=name) == [(0, 1)]
    assert all(scene["name"] > name for scene in api.get("/v1/scenes", after=name).json()["scenes"])
    api.delete(f"/v1/scenes/{quote(name)}").ok()


def test_an_etag_follows_the_scene(api, scene):
    query = {"scene": scene, "width": 16, "height": 16}
    tag = api.get("/v1/render", **query).ok().headers["ETag"]
    assert api.get("/v1/render", **query, headers={"If-None-Match": tag}).status == 304
    api.put(f"/v1/scenes/{scene}/camera", azimuth=10).ok()
    assert api.get("/v1/render", **query, headers={"If-None-Match": tag}).status == 200


def test_conditional_changes(api, square):
    path, scene, fresh = "/v1/scenes/guarded", {"instances": [{"mesh": square}]}, {"If-None-Match": "*"}
    api.put(path, json=scene, headers={"If-Match": "*"}).problem(412, "no scene")
    made = api.put(path, json=scene, headers=fresh)
    api.put(path, json=scene, headers=fresh).problem(412, "exists")
    tag = made.headers["ETag"]
    assert made.status == 201 and api.get(path).headers["ETag"] == tag
    assert api.get(path, headers={"If-None-Match": f"W/{tag}"}).status == 304
    changes = {"/camera": {"azimuth": 5}, "/instances/0/transform": {"scale": 2}, "": scene}
    for part, body in changes.items():
        api.put(path + part, json=body, headers={"If-Match": f"W/{tag}"}).problem(412)
        stale, tag = (
            tag,
            api.put(path + part, json=body, headers={"If-Match": f'"x", {tag}'}).ok().headers["ETag"],
        )
        api.put(path + part, json=body, headers={"If-Match": stale}).problem(412, tag)
        assert api.get(path, headers={"If-None-Match": stale}).ok().headers["ETag"] == tag
    api.get(path, headers={"If-Match": stale}).problem(412)
    api.delete(path, headers={"If-Match": stale}).problem(412)
    assert api.delete(path, headers={"If-Match": tag}).status == 204
    api.put(f"{path}/camera", json={}, headers={"If-Match": tag}).problem(404)


def test_of_conditional_changes_that_race_one_wins(api, square):
    def put(label, headers):
        scene = {"instances": [{"mesh": square, "label": label}]}
        return api.another().put("/v1/scenes/contested", json=scene, headers=headers).status

    headers = {"If-None-Match": "*"}
    with ThreadPoolExecutor(6) as pool:
        for success in (201, 200, 200, 200):
            statuses = list(pool.map(put, range(6), [headers] * 6))
            assert sorted(statuses) == [success] + [412] * 5
            scene = api.get("/v1/scenes/contested")
            assert scene.json()["instances"][0]["label"] == statuses.index(success)
            headers = {"If-Match": scene.headers["ETag"]}
    api.delete("/v1/scenes/contested").ok()
