import re

import numpy as np
import pytest

from support.client import npy, npz
from support.solids import box, grid, joined, sphere

ROUTE = "/v1/intersect"
DOWN = [0, 0, 1, 0, 0, -1]
EVERYTHING = "t,triangle,instance,label,uv,point,normal"
SURVEY = np.array([500000, 4000000, 300])


def cast(api, mesh, rays, **params):
    return api.post(ROUTE, npy(rays), mesh=mesh, format="npz", **params).npz()


def random_rays(count, seed=1):
    random = np.random.default_rng(seed)
    origins = random.uniform(-3, 3, (count, 3))
    return np.hstack([origins, random.uniform(-1, 1, (count, 3)) - origins])


def pose_at(x, y, z):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return pose


@pytest.fixture
def square(api):
    return api.upload_mesh(*grid(1))


@pytest.fixture
def ball(api):
    return api.upload_mesh(*sphere(24))


def test_a_ray_through_the_diagonal_crosses_once(api, square):
    def ask(**params):
        return api.post(ROUTE, json={"mesh": square, "rays": [DOWN, [2, 0, 1, 0, 0, -1]], **params}).json()

    closest = ask()
    assert closest == {"t": [1, None], "triangle": [closest["triangle"][0], -1], "instance": [0, -1]}
    assert ask(mode="any") == {"hit": [True, False]}
    assert ask(mode="count") == {"count": [1, 0]}
    assert ask(mode="all") == {"ray": [0], "t": [1], "triangle": closest["triangle"][:1], "instance": [0]}
    assert ask(fields="label,point,normal")["point"] == [[0, 0, 0], [None] * 3]


def test_a_cube_is_crossed_at_two_corners(api):
    assert cast(api, api.upload_mesh(*box()), [[-1, -1, -1, 1, 1, 1]], mode="all")["t"].tolist() == [1, 2]


@pytest.mark.parametrize("zeros", [(0.0, 0.0), (-0.0, 0.0), (0.0, -0.0), (-0.0, -0.0)])
@pytest.mark.parametrize("side", [1, -1])
def test_rays_on_a_grids_lines_and_vertices_hit_once(api, zeros, side):
    line = np.arange(-15, 16) / 16
    rays = [[x or zeros[0], y or zeros[1], side, *zeros, -side] for x in line for y in line]
    assert (cast(api, api.upload_mesh(*grid(16)), rays, mode="count")["count"] == 1).all()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_parallel_squares_are_two_crossings_at_any_scale(api, scale):
    mesh = api.upload_mesh(*joined(grid(1, scale), grid(1, scale, -scale)))
    assert cast(api, mesh, [[0, 0, scale, 0, 0, -1]], mode="all")["t"] == pytest.approx([scale, 2 * scale])


@pytest.mark.parametrize("placed_by", ["vertices", "transform", "instances"])
def test_survey_coordinates_keep_their_detail(api, ball, placed_by):
    rays = random_rays(3000)
    here = cast(api, ball, rays, fields=EVERYTHING)
    vertices, faces = sphere(24)
    geometry = {
        "vertices": {"mesh": api.upload_mesh(vertices + SURVEY, faces)},
        "transform": {"mesh": ball, "transform": {"translate": SURVEY}},
        "instances": {"mesh": ball, "transforms": [pose_at(*SURVEY), pose_at(*SURVEY + 20)]},
    }[placed_by]
    rays[:, :3] += SURVEY
    there = api.post(ROUTE, npy(rays), format="npz", fields=EVERYTHING, **geometry).npz()
    same = (there["triangle"] == here["triangle"]) & (here["triangle"] >= 0)
    assert same.sum() >= (here["triangle"] >= 0).sum() - 2 > 1500
    assert there["t"][same] == pytest.approx(here["t"][same], abs=2e-5)
    assert there["point"][same] - SURVEY == pytest.approx(here["point"][same], abs=5e-5)


def test_coplanar_faces_give_the_lowest_triangle_whatever_else_is_there(api):
    sheets = [grid(1), grid(7, 0.9), grid(20, 3)]
    rays = np.hstack([random_rays(2000)[:, :2] / 4, np.tile([1, 0.1, 0.05, -1], (2000, 1))])
    alone = cast(api, api.upload_mesh(*sheets[0]), rays)
    for others in [sheets[1:], [*sheets[1:], grid(30, 50, -4)]]:
        among = cast(api, api.upload_mesh(*joined(sheets[0], *others)), rays)
        assert np.array_equal(among["triangle"], alone["triangle"])


def test_a_million_coincident_triangles_end_in_an_answer_or_a_422(start_daemon):
    api = start_daemon(max_work=3000000).api
    mesh = api.upload_mesh([[-1, -1, 0], [2, 0, 0], [0, 2, 0]], np.tile(np.int8([0, 1, 2]), (10**6, 1)))
    assert cast(api, mesh, [DOWN])["triangle"] == 0
    assert cast(api, mesh, [DOWN], mode="count")["count"] == 10**6
    for mode in ["closest", "count", "all"]:
        api.post(ROUTE, npy([DOWN] * 100), mesh=mesh, mode=mode).problem(422, "max-work")
    api.post("/v1/nearest", npy(np.ones((100, 3))), mesh=mesh).problem(422, "max-work")


def test_both_ends_of_a_range_count(api):
    cube = api.upload_mesh(*box())
    ray = [0.3, 0.4, 2, 0, 0, -2]
    for low, high, expected in [(0.5, 1, [0.5, 1]), (0.6, 1, [1]), (0, 0.9, [0.5]), (0.6, 0.9, [])]:
        assert cast(api, cube, [ray], mode="all", t_min=low, t_max=high)["t"].tolist() == expected
        assert cast(api, cube, [[*ray, low, high]], mode="all")["t"].tolist() == expected
    rays = [[0.3, 0.4, 0.25, 0, 0, 1, *ends] for ends in [(-np.inf, np.inf), (-1, 0), (1, 0)]]
    assert cast(api, cube, rays, mode="all")["t"].tolist() == [-0.25, 0.75, -0.25]


def test_a_scenes_hits_are_described_in_world_space(api, ball):
    mirrored = {"scale": [-2, 1, 0.5], "translate": [10, 0, 0]}
    instances = [{"mesh": ball, "label": 7}, {"mesh": ball, "label": 9, "transform": mirrored}]
    rays = np.vstack([random_rays(500), random_rays(500) + np.array([10, 0, 0, 0, 0, 0])])
    hits = api.post(
        ROUTE, npy(rays), instances=instances, mode="all", fields="ray," + EVERYTHING, format="npz"
    ).npz()
    second = hits["instance"] == 1
    assert second.sum() > 300 < (~second).sum()
    assert np.array_equal(hits["label"], np.where(second, 9, 7))
    own = rays[hits["ray"]]
    assert hits["point"] == pytest.approx(own[:, :3] + hits["t"][:, None] * own[:, 3:], abs=1e-4)

    vertices, faces = sphere(24)
    scale, shift = np.where(second[:, None], [-2, 1, 0.5], 1), second[:, None] * [10, 0, 0]
    weights = np.column_stack([1 - hits["uv"].sum(1), hits["uv"]])
    local = np.einsum("nc,ncx->nx", weights, vertices[faces[hits["triangle"]]])
    assert hits["point"] == pytest.approx(local * scale + shift, abs=1e-5)
    outwards = local / scale
    assert ((hits["normal"] * outwards).sum(1) > 0.95 * np.linalg.norm(outwards, axis=1)).all()


@pytest.mark.parametrize("camera", [{}, {"projection": "orthographic"}, {"distance": 4000, "fov": 0.04}])
def test_a_cameras_t_is_the_renderers_depth(api, ball, camera):
    size = {"mesh": ball, "camera": camera, "width": 61, "height": 47, "format": "npz"}
    hits = api.post(ROUTE, json=size).npz()
    passes = api.post("/v1/render", json={**size, "passes": "depth,triangle"}).npz()
    assert (hits["triangle"] >= 0).sum() > 500
    assert np.array_equal(hits["t"], passes["depth"])
    assert np.array_equal(hits["triangle"], passes["triangle"])
    limit = float(np.sort(hits["t"].ravel())[200])
    assert np.array_equal(
        api.post(ROUTE, json=size, mode="any", t_max=limit).npz()["hit"], hits["t"] <= limit
    )


def test_a_scenes_camera_is_the_default(api, square):
    api.put(
        "/v1/scenes/watched",
        json={
            "instances": [{"mesh": square}],
            "camera": {"eye": [0, 0, 2], "target": [0, 0, 0], "up": [0, 1, 0]},
        },
    ).ok()
    depth = api.post(ROUTE, scene="watched", format="npz").npz()["t"]
    api.delete("/v1/scenes/watched").ok()
    assert depth.shape == (600, 800)
    assert (depth == 2).all()


def test_a_lidar_casts_the_rays_that_it_stands_for(api):
    room = api.upload_mesh(*box((-3, -4, -1), (5, 2, 2)))
    turned = np.array([[0, -1, 0, 1], [0, 0, -1, 0.5], [1, 0, 0, 0.25], [0, 0, 0, 1]])
    lidar = {"poses": [np.eye(4), turned], "elevations": [-90, -20, 0, 35], "steps": 12}
    t = api.post(ROUTE, json={"mesh": room, "lidar": lidar, "format": "npz"}).npz()["t"]
    assert t.shape == (2, 4, 12)
    assert t[0, 2, ::3].tolist() == [5, 2, 3, 4]
    up, around = np.meshgrid(np.radians(lidar["elevations"]), np.arange(12) * np.pi / 6, indexing="ij")
    ways = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1).reshape(-1, 3)
    rays = np.hstack([np.tile(turned[:3, 3], (48, 1)), ways @ turned[:3, :3].T])
    assert t[1].ravel() == pytest.approx(cast(api, room, rays)["t"], abs=1e-5)


@pytest.mark.parametrize("mode", ["closest", "all"])
def test_a_point_cloud_has_the_hits_and_the_named_fields(api, ball, mode):
    params = {"mesh": ball, "width": 40, "height": 30, "mode": mode}
    hits = api.post(ROUTE, **params, format="npz", fields="point,normal,label,t").npz()
    header, rows = (
        api.post(ROUTE, **params, format="ply", fields="normal,label").ok().body.split(b"end_header\n")
    )
    types = {"double": "<f8", "float": "<f4", "int": "<i4"}
    cloud = np.frombuffer(
        rows, [(name, types[kind]) for kind, name in re.findall(r"property (\w+) (\w+)", header.decode())]
    )
    found = np.isfinite(hits["t"])
    assert cloud.dtype.names == ("x", "y", "z", "nx", "ny", "nz", "label")
    assert f"element vertex {found.sum()}\n".encode() in header
    assert np.array_equal(np.column_stack([cloud[name] for name in "xyz"]), hits["point"][found])
    assert np.array_equal(cloud["nz"], hits["normal"][found][:, 2])


def test_slices_on_a_small_device_change_nothing(api, start_daemon):
    small = start_daemon(device_memory="4MiB").api
    stack = joined(*(grid(3, 1, z) for z in np.linspace(-1, 1, 20)))
    mesh = api.upload_mesh(*stack)
    assert small.upload_mesh(*stack) == mesh
    rays = random_rays(100000)
    lidar = {"poses": [pose_at(0, 0, 0.01)] * 3, "elevations": [-50, 0, 9], "steps": 1111}
    for route, body, params in [
        (ROUTE, npy(rays), {"fields": EVERYTHING}),
        (ROUTE, npy(rays[:20000]), {"mode": "all"}),
        (ROUTE, None, {"mode": "count", "width": 301, "height": 200}),
        (ROUTE, None, {"mode": "all", "lidar": lidar}),
        ("/v1/nearest", npy(rays[:9000, :3]), {"signed": True}),
        ("/v1/visibility", npz(points=rays[:9000, :3], normals=rays[:9000, 3:], targets=rays[-5:, 3:]), {}),
        ("/v1/visibility", npz(points=rays[:3, :3], directions=rays[:9000, 3:], weights=rays[:9000, 0]), {}),
    ]:
        replies = [
            client.post(route, body, mesh=mesh, format="npz", **params).ok() for client in (api, small)
        ]
        assert replies[0].body == replies[1].body


def test_nothing_to_cast_or_to_hit(api, square):
    assert api.post(ROUTE, mesh=square, rays=[]).json() == {"t": [], "triangle": [], "instance": []}
    assert api.post(ROUTE, mesh=square, rays=[], mode="all").json()["ray"] == []
    assert cast(api, square, np.zeros((0, 8)), fields="point")["point"].shape == (0, 3)
    assert b"element vertex 0\n" in api.post(ROUTE, mesh=square, rays=[], format="ply").ok().body
    assert api.post(ROUTE, instances=[], rays=[DOWN]).json()["t"] == [None]
    assert api.post(ROUTE, instances=[], rays=[DOWN], mode="all").json()["t"] == []
    assert api.post(ROUTE, mesh=square, rays=[[1e29, 1e29, 0, 0, 0, 1e-19]], mode="any").json() == {
        "hit": [False]
    }


@pytest.mark.parametrize(
    ("bad", "word"),
    [
        ([0, 0, 1, 0, 0, 0, 0, 1], "zero"),
        ([0, np.nan, 1, 0, 0, 1, 0, 1], "origin"),
        ([0, 0, 1e31, 0, 0, 1, 0, 1], "origin"),
        ([0, 0, 1, np.inf, 0, 1, 0, 1], "direction"),
        ([0, 0, 1, 0, 0, 1e-30, 0, 1], "direction"),
        ([0, 0, 1, 0, 0, 1, 0, np.nan], "t range"),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("row", [12, 40000])
def test_a_bad_ray_is_named_by_its_row(api, square, bad, word, dtype, row):
    rays = np.repeat(np.array([[*DOWN, 0, 9], bad], dtype), [row, 200], 0)
    api.post(ROUTE, npy(rays), mesh=square).problem(400, f"rays: row {row} ", word)


LIDAR = {"poses": np.eye(4), "elevations": [0], "steps": 4}


@pytest.mark.parametrize(
    ("params", "status", "words"),
    [
        ({}, 400, "exactly one"),
        ({"rays": [DOWN], "width": 9}, 400, "exactly one"),
        ({"rays": [DOWN], "lidar": LIDAR}, 400, "exactly one"),
        ({"rays": [DOWN[:5]]}, 400, "N x 6"),
        ({"rays": [DOWN], "t_min": 2, "t_max": 1}, 400, "t_max"),
        ({"rays": [[*DOWN, 0, 1]], "t_max": 1}, 400, "own t range"),
        ({"rays": [DOWN], "mode": "any", "fields": "t"}, 400, "mode any"),
        ({"rays": [DOWN], "mode": "count", "format": "ply"}, 400, "closest or all"),
        ({"rays": [DOWN], "transform": {"translate": [1e29, 0, 0], "scale": 1e28}}, 400, "must scale"),
        ({"rays": [DOWN], "transform": {"translate": [1e300, 0, 0]}}, 400, "1e+30"),
        ({"width": 20000}, 400, "max-image-side"),
        ({"camera": {"eye": [1, 1, 1], "target": [1, 1, 1]}}, 400, "eye"),
        ({"lidar": {"poses": np.eye(4), "steps": 4}}, 400, "lidar.elevations"),
        ({"lidar": {**LIDAR, "elevations": [0, 91]}}, 400, "lidar.elevations: row 1"),
        ({"lidar": {**LIDAR, "poses": [np.eye(4), np.zeros((4, 4))]}}, 400, "lidar.poses: row 1"),
        ({"lidar": {**LIDAR, "elevations": [0] * 200, "steps": 2**24}}, 422, "at most"),
        ({"width": 4000, "height": 4000}, 422, "npz"),
    ],
)
def test_bad_requests(api, square, params, status, words):
    api.post(ROUTE, json={"mesh": square, **params}).problem(status, words)


def test_too_many_rows_for_json_point_to_npz(start_daemon):
    api = start_daemon(max_json_values=1000).api
    mesh = api.upload_mesh(*joined(*(grid(1, 1, -z) for z in range(300))))
    api.post(ROUTE, mesh=mesh, rays=[DOWN], mode="all").problem(422, "npz")
    assert cast(api, mesh, [DOWN], mode="all")["t"].tolist() == list(range(1, 301))
