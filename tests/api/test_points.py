"""Visibility and nearest points."""

import numpy as np
import pytest

from support.client import npy, npz
from support.solids import box, grid, joined, sphere

SURVEY = np.array([500000, 4000000, 300])
TILT = {"rotate": {"axis": [1, 2, 3], "degrees": 50}}


def visible(api, mesh, params=None, **arrays):
    return api.post("/v1/visibility", npz(**arrays), mesh=mesh, format="npz", **params or {}).npz()["visible"]


def nearest(api, mesh, points, **params):
    return api.post("/v1/nearest", npy(points), mesh=mesh, format="npz", **params).npz()


def scattered(count, seed):
    return np.random.default_rng(seed).normal(size=(count, 3))


@pytest.mark.parametrize("aims", ["directions", "targets"])
@pytest.mark.parametrize("with_normals", [False, True])
def test_visibility_is_the_weighted_sum_of_its_rays(api, aims, with_normals):
    mesh = api.upload_mesh(*joined(box(), box((-2, -1, -1), (-1, 1, 0)), grid(4, 2, -1.5)))
    points, normals, vectors, weights = (
        scattered(300, 1),
        scattered(300, 2),
        3 * scattered(70, 3),
        scattered(70, 4)[:, 0],
    )
    ways = vectors - (aims == "targets") * points[:, None]
    rays = np.concatenate([np.broadcast_to(points[:, None], ways.shape), ways], 2).reshape(-1, 6)
    reach = {"t_max": 1} if aims == "targets" else {}
    seen = ~api.post("/v1/intersect", npy(rays), mesh=mesh, mode="any", format="npz", **reach).npz()[
        "hit"
    ].reshape(300, 70)
    arrays = {"points": points, aims: vectors, "weights": weights}
    if with_normals:
        seen &= np.einsum("nkx,nx->nk", ways, normals) > 0
        arrays["normals"] = normals
    assert 0.2 < seen.mean() < 0.9
    assert visible(api, mesh, {"offset": 0}, **arrays) == pytest.approx(seen @ weights, abs=1e-5)


@pytest.mark.parametrize("shift", [np.zeros(3), SURVEY])
def test_a_point_on_a_wall_does_not_shadow_itself(api, shift):
    wall = api.upload_mesh(*grid(9))
    placed = {"transform": {**TILT, "translate": shift}}
    found = api.post(
        "/v1/intersect", mesh=wall, width=50, height=50, fields="point,normal,t", format="npz", **placed
    ).npz()
    points, normals = (found[name][np.isfinite(found["t"])] for name in ["point", "normal"])
    assert len(points) > 200
    directions = scattered(500, 5)
    directions = directions[np.abs(directions @ normals[0]) > 0.003 * np.linalg.norm(directions, axis=1)]
    in_front = (directions @ normals[0] > 0).sum()
    assert (
        visible(api, wall, placed, points=points, normals=normals, directions=directions) == in_front
    ).all()
    assert (visible(api, wall, placed, points=points, directions=directions) == len(directions)).all()
    for distance in [3, 1e6]:
        eyes = shift + distance * directions
        assert (visible(api, wall, placed, points=eyes, targets=points) == len(points)).all()


def test_a_point_on_a_solid_does_not_see_through_it(api):
    cube = api.upload_mesh(*box())
    directions = scattered(200, 6)
    assert visible(api, cube, points=[[0.3, 0.6, 1]], directions=directions) == (directions[:, 2] > 0).sum()
    assert (
        visible(
            api,
            cube,
            points=[[0.5, 0.5, 9]],
            targets=[[0.3, 0.6, 1], [0.3, 0.6, 0], [0.5, 0.5, 9]],
            weights=[1, 2, 4],
        )
        == 5
    )


def test_an_offset_clears_a_surface(api):
    floor = api.upload_mesh(*grid(1))
    sunk = {"points": [[0, 0, -0.1]], "directions": [[0, 0, 5], [3, 0, 1]]}
    assert visible(api, floor, **sunk) == 0
    assert visible(api, floor, {"offset": 0.2}, **sunk) == 1
    assert visible(api, floor, {"offset": 0.2}, **sunk, normals=[[0, 0, 0.01]]) == 2


def test_no_sign_is_wrong_on_a_sphere(api):
    line = np.linspace(-1.26, 1.26, 64)
    points = np.stack(np.meshgrid(line, line, line), -1).reshape(-1, 3)
    vertices, faces = sphere(10)
    distance = nearest(api, api.upload_mesh(vertices, faces), points, signed=True, fields="distance")[
        "distance"
    ]
    # It is convex, so the inside is what lies behind every face.
    depth = np.full(len(points), -np.inf)
    for a, b, c in vertices[faces]:
        if (normal := np.cross(b - a, c - a)).any():
            depth = np.maximum(
                depth, (np.einsum("nx,x->n", points, normal) - a @ normal) / np.linalg.norm(normal)
            )
    assert np.array_equal(distance < 0, depth < 0)
    assert np.abs(distance - depth)[depth < 0].max() < 1e-6


@pytest.mark.parametrize("shift", [np.zeros(3), SURVEY])
def test_distances_to_a_stretched_cube(api, shift):
    half = np.array([5, 0.25, 1])
    cube = api.upload_mesh(*box((-1, -1, -1), (1, 1, 1)))
    points = scattered(3000, 7) * half
    found = nearest(
        api, cube, points + shift, signed=True, transform={"scale": half * [1, -1, 1], "translate": shift}
    )
    beyond = np.abs(points) - half
    expected = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(1), 0)
    assert found["distance"] == pytest.approx(expected, abs=1e-6)
    assert (found["point"] - shift)[expected > 0] == pytest.approx(
        points.clip(-half, half)[expected > 0], abs=1e-8
    )


def test_a_sheet_has_no_inside_and_solids_may_overlap(api):
    cube, floor = api.upload_mesh(*box()), api.upload_mesh(*grid(1, 100, -3))
    instances = [{"mesh": floor}, {"mesh": cube}, {"mesh": cube, "transform": {"translate": [0.5, 0, 0]}}]
    points = [[0, 0, -2.5], [0, 0, -4], [0.875, 0.5, 0.5], [1.25, 0.5, 0.5], [0.25, 0.5, 1]]
    found = api.post("/v1/nearest", instances=instances, points=points, signed=True).json()
    assert found["distance"] == [0.5, 1, -0.125, -0.25, 0]
    assert found["instance"] == [0, 0, 1, 1, 1]


def test_signs_around_a_scan_with_holes(api, data):
    """Just off the dragon's surface, the sign should be the side of the triangle."""
    dragon = api.upload((data / "bench" / "dragon.ply.gz").read_bytes())
    hits = api.post(
        "/v1/intersect", mesh=dragon, width=120, height=120, fields="t,point,normal", format="npz"
    ).npz()
    points, normals = (hits[name][np.isfinite(hits["t"])] for name in ["point", "normal"])
    size = np.ptp(points, axis=0).max()
    for side in [1, -1]:
        distance = nearest(api, dragon, points + side * 1e-4 * size * normals, signed=True)["distance"]
        assert (np.sign(distance) == side).mean() > 0.99


def test_empty_lists_and_scenes(api):
    cube = api.upload_mesh(*box())
    assert nearest(api, cube, np.zeros((0, 3)))["point"].shape == (0, 3)
    assert visible(api, cube, points=np.zeros((0, 3)), directions=[[0, 0, 1]]).shape == (0,)
    assert visible(api, cube, points=[[2, 2, 2]], targets=np.zeros((0, 3))) == 0
    nothing = {"instances": [], "points": [[1, 2, 3]]}
    assert api.post("/v1/visibility", json=nothing, directions=[[0, 0, 1]]).json() == {"visible": [1]}
    assert api.post("/v1/nearest", json=nothing, signed=True).json() == {
        "distance": [None],
        "point": [[None] * 3],
        "triangle": [-1],
        "instance": [-1],
    }


TWO = [[0, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("route", "arrays", "words"),
    [
        ("nearest", {"points": [[0, 0, 0], [0, np.nan, 0]]}, "points: row 1"),
        ("nearest", {"points": [[0, 0, 0], [0, 1e300, 0]]}, "points: row 1"),
        ("nearest", {"points": [[0, 0]]}, "N x 3"),
        ("visibility", {"directions": TWO}, "points"),
        ("visibility", {"points": TWO}, "exactly one"),
        ("visibility", {"points": TWO, "directions": TWO, "targets": TWO}, "exactly one"),
        ("visibility", {"points": TWO, "directions": [*TWO, [0, 0, 0]]}, "directions: row 2"),
        ("visibility", {"points": TWO, "targets": [*TWO, [0, 0, np.inf]]}, "targets: row 2"),
        (
            "visibility",
            {"points": TWO, "directions": TWO, "normals": [[0, 0, 1], [0, 0, 0]]},
            "normals: row 1",
        ),
        ("visibility", {"points": TWO, "directions": TWO, "normals": TWO[:1]}, "one for each point"),
        ("visibility", {"points": TWO, "targets": TWO, "weights": [1]}, "one for each target"),
        ("visibility", {"points": TWO, "targets": TWO, "offset": -1}, "offset"),
    ],
)
def test_bad_requests(api, route, arrays, words):
    api.post(f"/v1/{route}", npz(**arrays), mesh=api.upload_mesh(*box())).problem(400, words)
