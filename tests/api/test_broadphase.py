"""/v1/broadphase and worlds, against a brute force."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.client import npy, npz

ROUTE = "/v1/broadphase"
UNIT = [0, 0, 0, 1, 1, 1]
FAR = [5, 5, 5, 6, 6, 6]


def random_boxes(random, count, world=12):
    centres, halves = random.uniform(0, world, (count, 3)), 10 ** random.uniform(-1.5, 0.3, (count, 3))
    return np.hstack([centres - halves, centres + halves])


def brute_force(boxes, ids=None, groups=None, masks=None, margin=0.0):
    boxes = np.asarray(boxes, np.float64)
    meets = (boxes[:, None, :3] - margin <= boxes[None, :, 3:] + margin).all(axis=2)
    if groups is not None:
        meets &= (groups[:, None] & masks[None, :]) != 0
    rows = np.argwhere(np.triu(meets & meets.T, 1))
    return sorted(np.sort(rows if ids is None else ids[rows], axis=1).tolist())


def test_boxes_that_touch_overlap(api):
    boxes = [UNIT, FAR, [1, 1, 1, 2, 2, 2], [np.nextafter(2, 3), 1, 1, 3, 2, 2]]
    assert api.post(ROUTE, json={"boxes": boxes}).json() == {"count": 1, "pairs": [[0, 2]]}


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_boxes_have_no_pair(api, count):
    assert api.post(ROUTE, json={"boxes": [UNIT] * count}).json() == {"count": 0, "pairs": []}
    pairs = api.post(ROUTE, npy(np.zeros((count, 6))), format="npz").npz()["pairs"]
    assert (pairs.shape, pairs.dtype) == ((0, 2), np.int32)


@pytest.mark.parametrize(
    "saved",
    [
        np.asfortranarray,
        np.float32,
        np.int16,
        lambda boxes: boxes.astype(">f4"),
        lambda boxes: boxes.reshape(-1, 2, 3),
    ],
)
def test_an_array_may_be_saved_in_any_way(api, saved):
    boxes = np.round(random_boxes(np.random.default_rng(1), 300))
    assert api.post(ROUTE, npy(saved(boxes))).json()["pairs"] == brute_force(boxes)


def test_ids_filters_and_margin_as_npz_json_and_stored_arrays(api):
    random = np.random.default_rng(2)
    columns = {
        "boxes": random_boxes(random, 800),
        "ids": random.choice(2**32, 800, replace=False) - 2**31,
        "groups": 1 << random.integers(0, 32, 800),
        "masks": random.integers(0, 2**32, 800),
    }
    expected = brute_force(**columns, margin=0.25)
    assert len(expected) > len(brute_force(**columns)) > 100
    assert api.post(ROUTE, npz(**columns, margin=0.25)).json()["pairs"] == expected
    assert api.post(ROUTE, json=columns, margin=0.25).json()["pairs"] == expected
    stored = {name: api.post("/v1/arrays", npy(column)).json()["id"] for name, column in columns.items()}
    assert api.post(ROUTE, json=stored, margin=0.25).json()["pairs"] == expected
    signed = {**columns, "groups": columns["groups"].astype(np.int32)}
    assert api.post(ROUTE, npz(**signed), margin=0.25, fields="count").json() == {"count": len(expected)}


def test_groups_and_masks_each_default_to_all_set(api):
    assert api.post(ROUTE, json={"boxes": [UNIT] * 3, "masks": [-1, 0, 4]}).json()["pairs"] == [[0, 2]]
    assert api.post(ROUTE, json={"boxes": [UNIT] * 3, "groups": [0, 1, 2]}).json()["pairs"] == [[1, 2]]


def test_points_and_a_ground_plane(api):
    ground = ["-inf", "-inf", "-inf", "inf", "inf", 0]
    boxes = [[1e300, 0, 0] * 2, [1e300, 0, -0.0] * 2, [0, 0, 5e-324] * 2, ground]
    expected = [[0, 1], [0, 3], [1, 3]]
    assert api.post(ROUTE, json={"boxes": boxes}).json()["pairs"] == expected
    assert api.post(ROUTE, npy(np.array(boxes, np.float64))).json()["pairs"] == expected


def test_float64_keeps_its_precision_at_survey_coordinates(api):
    boxes = random_boxes(np.random.default_rng(3), 500) / 1000 + [500000, 4000000, 300] * 2
    assert brute_force(boxes) != brute_force(boxes.astype(np.float32))
    assert api.post(ROUTE, npy(boxes)).json()["pairs"] == brute_force(boxes)


def test_geometry_gives_the_boxes_of_its_instances(api):
    mesh = api.upload_mesh([[0, 0, 0], [1, 0, 1], [0, 1, 1]], [[0, 1, 2]])
    steps = [{}, {"translate": [2, 0, 0]}, {"scale": 3}, {"scale": -1, "translate": [-0.5, 0, 0]}]
    instances = [{"mesh": mesh, "transform": step} for step in steps]
    api.put("/v1/scenes/boxes", json={"instances": instances}).ok()
    assert api.post(ROUTE, scene="boxes").json()["pairs"] == [[0, 2], [1, 2]]
    reply = api.post(ROUTE, json={"instances": instances, "ids": [9, 8, 7, 6], "margin": 0.25})
    assert reply.json()["pairs"] == [[6, 7], [6, 9], [7, 8], [7, 9]]
    api.delete("/v1/scenes/boxes").ok()
    assert api.post(ROUTE, json={"instances": []}).json()["count"] == 0


def test_2000_identical_boxes_give_every_pair_once(api):
    result = api.post(ROUTE, npy(np.tile(UNIT, (2000, 1))), format="npz").npz()
    assert result["count"] == 1_999_000
    assert np.array_equal(result["pairs"], np.transpose(np.triu_indices(2000, 1)))


def test_a_million_identical_boxes(start_daemon):
    api = start_daemon(max_pairs=5_000_000).api
    boxes, sides = np.tile(np.float32(UNIT), (10**6, 1)), np.arange(10**6, dtype=np.uint32) % 2
    api.post(ROUTE, npy(boxes), format="npz").problem(422, "5000000", "max-pairs")
    assert api.post(ROUTE, npz(boxes=boxes, groups=1 << sides, masks=4 << sides)).json()["count"] == 0


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"boxes": [UNIT, [0, 2, 0, 1, 1, 1]]}, ["row 1", "min above its max in y"]),
        ({"boxes": [[0, 0, None, 1, 1, 1]]}, ["row 0", "NaN"]),
        ({"boxes": [UNIT, UNIT, [0, 0, 0, 1, 1]]}, ["boxes", "row 2"]),
        ({"boxes": [[0, 0, 1, 1]]}, ["boxes", "N x 6"]),
        ({"boxes": [UNIT] * 3, "ids": [4, 5, 4]}, ["row 2", "repeats 4"]),
        ({"boxes": [UNIT] * 2, "ids": [1, 2**31]}, ["ids", "row 1"]),
        ({"boxes": [UNIT] * 2, "ids": [1, 1.5]}, ["ids", "row 1"]),
        ({"boxes": [UNIT] * 2, "ids": [1]}, ["ids", "2 boxes"]),
        ({"boxes": [UNIT] * 2, "groups": []}, ["groups", "2 boxes"]),
        ({"boxes": [UNIT] * 2, "masks": [1, 2**32]}, ["masks", "row 1"]),
        ({"boxes": [UNIT], "margin": -1}, ["margin"]),
        ({"boxes": [UNIT], "instances": []}, ["only one"]),
        ({}, ["boxes", "geometry"]),
    ],
)
def test_bad_input_is_named(api, params, words):
    api.post(ROUTE, json=params).problem(400, *words)


class World:
    """A client's side of one."""

    def __init__(self, api, name):
        self.api, self.path, self.since = api, f"/v1/worlds/{name}", {}

    def ask(self, boxes, **params):
        return self.api.post(self.path + "/step", json={"boxes": boxes, **params}, **self.since)

    def step(self, boxes, **params):
        self.result = self.ask(boxes, **params).json()
        self.since = {"since": self.result["step"]}
        return self.result["added"], self.result["removed"]


@pytest.fixture
def world(api):
    world = World(api, "test")
    yield world
    api.delete(world.path)


def test_a_body_that_leaves_and_comes_back(world):
    assert world.step([UNIT, UNIT], ids=[7, 3]) == ([[3, 7]], [])
    assert "pairs" not in world.result
    assert world.step([UNIT, UNIT], ids=[3, 7]) == ([], [])
    assert world.step([UNIT], ids=[3]) == ([], [[3, 7]])
    assert world.step([]) == ([], [])
    assert world.step([UNIT, UNIT], ids=[7, 3]) == ([[3, 7]], [])


def test_a_mask_that_is_cleared_and_set_again(world):
    assert world.step([UNIT, UNIT]) == ([[0, 1]], [])
    assert world.step([UNIT, UNIT], masks=[0, -1]) == ([], [[0, 1]])
    assert world.step([UNIT, UNIT], masks=[1, -1]) == ([[0, 1]], [])


def test_changes_replay_to_the_pairs_over_a_thousand_steps(world):
    random = np.random.default_rng(4)
    boxes, ids, held, changes = random_boxes(random, 40, 5), random.permutation(40) - 20, set(), 0
    for _ in range(1000):
        boxes[random.choice(40, 4, replace=False)] = random_boxes(random, 4, 5)
        rows = random.permutation(40)[: random.integers(36, 41)]
        added, removed = world.step(boxes[rows], ids=ids[rows], fields=["added", "removed", "pairs"])
        assert (added, removed) == (sorted(added), sorted(removed))
        added, removed = set(map(tuple, added)), set(map(tuple, removed))
        assert removed <= held
        assert not added & held
        held = held - removed | added
        assert sorted(map(list, held)) == world.result["pairs"] == brute_force(boxes[rows], ids[rows])
        assert world.result["count"] == len(held)
        changes += len(added)
    assert changes > 3000


def test_a_lost_reply_is_noticed(world):
    world.step([UNIT, UNIT])
    world.ask([UNIT, UNIT, UNIT]).ok()
    world.ask([UNIT, UNIT]).problem(409, "since")
    world.since = {}
    assert world.step([UNIT, UNIT]) == ([[0, 1]], [])


def test_a_deletion_and_a_restart_are_noticed(start_daemon):
    daemon = start_daemon()
    first = World(daemon.api, "a")
    first.step([UNIT, UNIT])
    daemon.api.delete(first.path).ok()
    first.ask([UNIT]).problem(409, "no such world")
    daemon.stop()
    first.api = daemon.start()
    World(daemon.api, "a").step([UNIT, UNIT])
    first.ask([UNIT]).problem(409, "since")


def test_of_calls_with_one_token_one_succeeds(world):
    world.step([UNIT])

    def ask(count):
        rival = World(world.api.another(), "test")
        rival.since = world.since
        status = rival.ask([UNIT] * count).status
        rival.api.close()
        return status

    with ThreadPoolExecutor(8) as threads:
        statuses = list(threads.map(ask, range(8)))
    assert sorted(statuses) == [200] + [409] * 7
    assert world.api.get(world.path).json()["boxes"] == statuses.index(200)


def test_a_call_that_fails_changes_nothing(start_daemon):
    api = start_daemon(max_pairs=5000, max_json_values=1000, session_memory=16000).api
    world = World(api, "a")
    world.ask([UNIT] * 2, ids=[1, 1]).problem(400, "repeats")
    api.get(world.path).problem(404)
    world.step([UNIT, UNIT, FAR])
    world.ask([UNIT, FAR[::-1]]).problem(400, "row 1")
    world.ask([UNIT] * 200).problem(422, "max-pairs")
    world.ask([UNIT] * 40).problem(422, "npz")
    world.ask([UNIT] * 100, format="npz").problem(422, "session-memory")
    api.post(world.path + "/step", json={"boxes": [UNIT] * 200}).problem(422, "max-pairs")
    assert world.step([UNIT, FAR, FAR]) == ([[1, 2]], [[0, 1]])


def test_worlds_are_listed_and_bounded(start_daemon):
    api = start_daemon(max_sessions=2).api
    first, second, third = (World(api, name) for name in "abc")
    first.step([UNIT] * 4)
    second.step([])
    third.ask([]).problem(429, "max-sessions")
    expected = {"step": first.result["step"], "boxes": 4, "count": 6, "bytes": 48}
    assert expected.items() <= api.get(first.path).json().items()
    api.delete(second.path).ok()
    third.step([])
    assert [record["name"] for record in api.get("/v1/worlds").json()["worlds"]] == ["a", "c"]


def test_an_idle_world_expires(start_daemon):
    idle = World(start_daemon(session_ttl=1).api, "idle")
    idle.step([UNIT])
    deadline = time.monotonic() + 60
    while idle.api.get("/v1/worlds").json()["worlds"] and time.monotonic() < deadline:
        time.sleep(0.1)
    idle.ask([UNIT]).problem(409, "expiry")
