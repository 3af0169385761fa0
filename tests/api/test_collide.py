"""/v1/collide, on shapes whose answers are known by other means."""

import itertools

import numpy as np
import pytest

ROUTE = "/v1/collide"
CORNERS = np.array(list(itertools.product([-1, 1], repeat=3)))
QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
TRIANGLES = QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


@pytest.fixture
def cube(api):
    return api.upload_mesh(CORNERS, TRIANGLES)


def collide_two(api, first, second, transform=None, **params):
    instances = [{"mesh": first}, {"mesh": second, "transform": transform or {}}]
    return api.post(ROUTE, json={"instances": instances, **params}).json()


@pytest.mark.parametrize("offset", [[2, 0.5, 0.25], [2, 2, 0.5], [2, 2, 2]], ids=["face", "edge", "corner"])
def test_cubes_that_touch_collide_and_one_rounding_parts_them(api, cube, offset):
    result = collide_two(api, cube, cube, {"translate": offset})
    assert result["pairs"] == [[0, 1]]
    assert np.abs(result["point"][0]).max() == np.abs(np.subtract(result["point"][0], offset)).max() == 1
    parted = {"translate": [np.nextafter(2, 3), *offset[1:]]}
    assert collide_two(api, cube, cube, parted) == {"count": 0, "pairs": [], "triangles": [], "point": []}
    assert collide_two(api, cube, cube, parted, clearance=1e-12)["count"] == 1


def test_a_clearance_is_a_true_distance(api, cube):
    apart = {"translate": [5, 6, 0]}  # 3 and 4 between the nearest edges
    assert collide_two(api, cube, cube, apart, clearance=4.999)["count"] == 0
    assert collide_two(api, cube, cube, apart, clearance=5)["point"][0][:2] == [2.5, 3]


def test_surfaces_are_tested_not_solids(api, cube):
    assert collide_two(api, cube, cube, {"scale": 0.5})["count"] == 0
    assert collide_two(api, cube, cube, {"scale": 0.5}, clearance=0.5)["count"] == 1


@pytest.mark.parametrize(
    ("corners", "count"),
    [
        ([[1, 1], [2, 1], [1, 2]], 1),  # inside
        ([[2, 2], [4, 4], [5, 2]], 1),  # a corner on an edge
        ([[-1, 1], [5, 1], [5, 1]], 1),  # a segment across
        ([[1, 1], [1, 1], [1, 1]], 1),  # a point
        ([[2, 2.001], [4, 4], [5, 2]], 0),
    ],
)
def test_triangles_in_one_slanted_plane(api, corners, count):
    first, second = (
        api.upload_mesh([[x, y, 2 * x] for x, y in flat], [[0, 1, 2]])
        for flat in ([[0, 0], [4, 0], [0, 4]], corners)
    )
    assert collide_two(api, first, second)["count"] == count


def cubes_overlap(first, second):
    """By separating axes. Of two equal cubes, neither can hold the other."""
    edges = np.vstack([first[:3, :3].T, second[:3, :3].T])
    axes = np.vstack([edges, np.cross(edges[:3, None], edges[None, 3:]).reshape(9, 3)])
    return (np.abs(axes @ (second[:3, 3] - first[:3, 3])) <= np.abs(axes @ edges.T).sum(axis=1)).all()


@pytest.mark.parametrize("origin", [[0, 0, 0], [500000, 4000000, 300]])
def test_turned_cubes_match_separating_axes(api, cube, origin):
    random = np.random.default_rng(1)
    poses = np.tile(np.eye(4), (80, 1, 1))
    poses[:, :3, :3] = np.linalg.qr(random.normal(size=(80, 3, 3)))[0]
    poses[:, :3, 3] = random.uniform(0, 12, (80, 3)) + origin
    result = api.post(ROUTE, json={"mesh": cube, "transforms": poses}, format="npz").npz()
    expected = [[a, b] for a, b in itertools.combinations(range(80), 2) if cubes_overlap(poses[a], poses[b])]
    assert len(expected) > 50
    assert result["pairs"].tolist() == expected
    for pair, triangles, point in zip(result["pairs"], result["triangles"], result["point"], strict=True):
        for pose, triangle in zip(poses[pair], triangles, strict=True):
            weights = np.linalg.solve(CORNERS[TRIANGLES[triangle]].T, (point - pose[:3, 3]) @ pose[:3, :3])
            assert weights.min() > -1e-7
            assert weights.sum() == pytest.approx(1)


def test_the_parts_of_an_assembly(api):
    lines = []
    for part, x in enumerate([0, 10, 1.5, 12.25]):
        lines += [f"o part{part}", *(f"v {a + x} {b} {c}" for a, b, c in CORNERS)]
        lines += ["f {} {} {} {}".format(*quad - 8) for quad in QUADS]
    file = "\n".join(lines).encode()
    assert api.post(ROUTE, file).json()["count"] == 0
    assert api.post(ROUTE, file, split="parts", fields="pairs").json() == {"count": 1, "pairs": [[0, 2]]}
    result = api.post(ROUTE, file, split="parts", clearance=0.25).json()
    assert result["pairs"] == (np.array(result["triangles"]) // 12).tolist() == [[0, 2], [1, 3]]
    assert api.post("/v1/broadphase", file, split="parts", margin=0.125).json()["pairs"] == result["pairs"]


def test_a_scene_as_it_moves(api, cube):
    api.put("/v1/scenes/clash", json={"instances": [{"mesh": cube}] * 2}).ok()
    assert api.post(ROUTE, scene="clash").json()["triangles"] == [[0, 0]]
    api.put("/v1/scenes/clash/instances/1/transform", json={"translate": [3, 0, 0]}).ok()
    assert api.post(ROUTE, scene="clash").json()["count"] == 0
    api.delete("/v1/scenes/clash").ok()
    assert api.post(ROUTE, json={"instances": []}).json()["count"] == 0


def test_a_real_mesh_comes_as_near_as_its_bounds_say(api, data):
    record = api.post("/v1/meshes", (data / "meshes" / "bunny.ply").read_bytes()).json()
    mesh, top = record["id"], record["bounds"][1][0]
    gap = (top - record["bounds"][0][0]) / 10
    mirrored = {"scale": [-1, 1, 1], "translate": [2 * top + gap, 0, 0]}
    assert collide_two(api, mesh, mesh, mirrored, clearance=gap * 0.9999)["count"] == 0
    result = collide_two(api, mesh, mesh, mirrored, clearance=gap * 1.0001)
    assert result["point"][0][0] == pytest.approx(top + gap / 2, abs=gap / 1000)


def test_bad_input_and_limits(start_daemon):
    api = start_daemon(max_pairs=100).api
    cube = api.upload_mesh(CORNERS, TRIANGLES)
    api.post(ROUTE).problem(400, "mesh")
    api.post(ROUTE, mesh=cube, clearance=-1).problem(400, "clearance")
    api.post(ROUTE, mesh=cube, transform={"translate": [1e70, 0, 0]}).problem(400)
    api.post(ROUTE, json={"instances": [{"mesh": cube}] * 20}).problem(422, "100 pairs", "max-pairs")
