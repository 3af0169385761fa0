"""Point clouds as geometry, against brute force in float64."""

import numpy as np
import pytest

from support.client import npz
from support.solids import box

SURVEY = np.array([665171.0, 5648340.0, 233.0])


def scatter(count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 3))


def upload_cloud(api, points, **more):
    return api.upload(npz(vertices=points, **more))


def rays_at_the_middle(count):
    starts = 3 * scatter(count, 1)
    return np.column_stack([starts, scatter(count, 2) - starts])


def meet_spheres(rays, centres, radius):
    """Each ray's t at each sphere, and how near it comes to only grazing it or to starting on it."""
    to_centres, ways = centres - rays[:, None, :3], rays[:, None, 3:]
    along = (to_centres * ways).sum(2) / (ways**2).sum(2)
    inside = radius**2 - ((to_centres - along[..., None] * ways) ** 2).sum(2)
    half = np.sqrt(np.maximum(inside, 0) / (ways**2).sum(2))
    t = np.where(along >= half, along - half, along + half)
    doubt = np.minimum(abs(inside), abs((to_centres**2).sum(2) - radius**2)) / radius**2
    return np.where((inside > 0) & (t >= 0), t, np.inf), doubt.min(1)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 1000])
@pytest.mark.parametrize("offset", [np.zeros(3), SURVEY])
def test_nearest_finds_the_point(api, count, offset):
    points, probes = scatter(count) + offset, 2 * scatter(300, 1) + offset
    found = api.post("/v1/nearest", npz(points=probes), mesh=upload_cloud(api, points), format="npz").npz()
    distances = np.linalg.norm(probes[:, None] - points, axis=2)
    np.testing.assert_array_equal(found["triangle"], distances.argmin(1))
    np.testing.assert_allclose(found["distance"], distances.min(1), rtol=0, atol=1e-6)
    np.testing.assert_allclose(found["point"], points[found["triangle"]], rtol=0, atol=2e-7)


@pytest.mark.parametrize(("count", "radius"), [(1, 0.9), (5, 0.5), (700, 0.06)])
@pytest.mark.parametrize("offset", [np.zeros(3), SURVEY])
def test_rays_hit_spheres(api, count, radius, offset):
    points, rays = scatter(count), rays_at_the_middle(400)
    t, doubt = meet_spheres(rays, points, radius)
    rays, t = rays[doubt > 1e-2], t[doubt > 1e-2]
    body = npz(rays=rays + [*offset, 0, 0, 0])
    query = {"mesh": upload_cloud(api, points + offset), "radius": radius, "format": "npz"}
    hits = api.post("/v1/intersect", body, fields="t,triangle,point,normal", **query).npz()
    met = np.isfinite(t.min(1))
    assert met.sum() > 50
    np.testing.assert_allclose(hits["t"], t.min(1), rtol=0, atol=1e-5)
    np.testing.assert_array_equal(hits["triangle"], np.where(met, t.argmin(1), -1))
    places = rays[met, :3] + t.min(1)[met, None] * rays[met, 3:]
    np.testing.assert_allclose(hits["point"][met] - offset, places, rtol=0, atol=1e-5)
    np.testing.assert_allclose(hits["normal"][met], (places - points[t.argmin(1)[met]]) / radius, atol=2e-4)
    counts = api.post("/v1/intersect", body, mode="count", **query).npz()["count"]
    np.testing.assert_array_equal(counts, np.isfinite(t).sum(1))


def test_a_cloud_stands_in_a_scene_and_its_spheres_scale_with_it(api):
    instances = [
        {"mesh": api.upload_mesh(*box())},
        {
            "mesh": upload_cloud(api, [[0.0, 0, 0], [1, 0, 0]]),
            "transform": {"scale": [2, 2, 4], "translate": [3, 0, 0]},
        },
    ]
    scene = {"instances": instances, "radius": 0.25}
    rays = [[0.5, 0.5, 5, 0, 0, -1], [5, 0, 5, 0, 0, -1], [4, 0, 5, 0, 0, -1]]
    hits = api.post("/v1/intersect", json=scene | {"rays": rays}, format="npz").npz()
    assert (hits["t"].tolist(), hits["instance"].tolist()) == ([4, 4, np.inf], [0, 1, -1])
    near = api.post("/v1/nearest", json={"instances": instances, "points": [[1.5, 0, 0], [2.5, 0, 0]]}).json()
    assert (near["distance"], near["instance"]) == ([0.5, 0.5], [0, 1])
    under = {"points": [[3, 0, -2], [4, 0, -2]], "directions": [[0, 0, 1]]}
    assert api.post("/v1/visibility", json=scene | under).json()["visible"] == [0, 1]


def test_the_default_radius_closes_a_grid(api):
    points = np.mgrid[:60, :60, :1].reshape(3, -1).T * 0.5
    starts = (scatter(500) + [1, 1, 2]) * 14
    rays = np.column_stack([starts, [[0, 0, -1]] * 500])
    t = api.post("/v1/intersect", npz(rays=rays), mesh=upload_cloud(api, points), format="npz").npz()["t"]
    heights = starts[:, 2] - t
    assert heights.min() > 0
    assert heights.max() < 0.5


def test_what_needs_triangles_says_so(api):
    cloud = upload_cloud(api, scatter(10))
    for route in ("collide", "tessellate/subdivision"):
        api.post(f"/v1/{route}", mesh=cloud).problem(400, "point cloud", f"{route} needs triangles")
    api.post("/v1/nearest", mesh=cloud, points=[[0, 0, 0]], signed=True).problem(400, "no inside")
    api.post("/v1/broadphase", mesh=cloud, split="parts").problem(400, "no parts")
    api.post("/v1/intersect", mesh=cloud, rays=[[0, 0, 0, 0, 0, 1]], radius=0).problem(400, "radius")


# ---- Pictures

FROM_ABOVE = {
    "camera": {
        "eye": [0, 0, 9],
        "target": [0, 0, 0],
        "up": [0, 1, 0],
        "projection": "orthographic",
        "height": 4,
    },
    "width": 41,
    "height": 41,
    "samples": 1,
}
PAIR, TINTS = np.array([[-1.0, 0, 0], [1, 0, 0]]), np.uint8([[255, 0, 0], [0, 255, 0]])


@pytest.mark.parametrize("colors", [TINTS, TINTS / 255, np.uint16(TINTS) * 257])
@pytest.mark.parametrize("shading", ["studio", "flat", "path"])
def test_points_are_drawn_as_a_stored_cloud_is(api, shading, colors):
    query = {"shading": shading, "radius": 0.8, "edges": "wireframe", **FROM_ABOVE}
    picture = api.post("/v1/render", npz(points=PAIR, colors=colors), **query).image()
    assert [picture[20, x, :3].argmax() for x in (10, 30)] == [0, 1]
    stored = api.post("/v1/render", mesh=upload_cloud(api, PAIR, colors=TINTS), **query).image()
    np.testing.assert_array_equal(picture, stored)


def test_passes_show_spheres_beside_a_mesh(api):
    floor = api.upload_mesh(*box((-3, -3, -2), (3, 3, -1)))
    query = {
        "mesh": floor,
        "radius": 0.8,
        "passes": "depth,normal,shading_normal,instance,triangle",
        "format": "npz",
    }
    drawn = api.post("/v1/render", npz(points=PAIR), **query, **FROM_ABOVE).npz()
    y, x = np.mgrid[20:-21:-1, -20:21] * 4 / 41
    aside = x - np.sign(x)
    on = (aside**2 + y**2 < 0.64) & (x != 0)
    normals = np.dstack([aside, y, np.sqrt(abs(0.64 - aside**2 - y**2))])[on] / 0.8
    np.testing.assert_array_equal(drawn["instance"], on)
    np.testing.assert_array_equal(drawn["triangle"][on], x[on] > 0)
    np.testing.assert_allclose(drawn["depth"][on], 9 - 0.8 * normals[:, 2], atol=1e-4)
    for name in ("normal", "shading_normal"):
        np.testing.assert_allclose(drawn[name][on], normals, atol=1e-4)


def test_survey_coordinates_are_drawn_as_those_near_zero_are(api):
    points = np.round(scatter(300) * 1024) / 1024
    near, far = (
        api.post("/v1/render", npz(points=points + offset), passes="triangle", width=64, height=64).image()
        for offset in (0, SURVEY)
    )
    assert near.any(2).mean() > 0.05
    assert (near != far).any(2).mean() < 0.002
    assert not near[[0, -1]].any()


def test_points_may_be_a_jobs_result(api):
    scan = {"mesh": api.upload_mesh(*box()), "rays": rays_at_the_middle(300), "mode": "all"}
    points = api.post("/v1/intersect", json=scan, fields="point", format="npz").npz()["point"]
    size = {"width": 40, "height": 30, "color": "ff0000"}
    chained = api.post("/v1/render", json={"points": scan | {"job": "intersect", "field": "point"}, **size})
    assert chained.ok().body == api.post("/v1/render", npz(points=points), **size).body


def test_colors_must_fit_the_points(api):
    api.post("/v1/render", npz(points=PAIR, colors=TINTS[:1])).problem(400, "colors has 1 rows", "2 points")
    api.post("/v1/render", npz(colors=TINTS), mesh=upload_cloud(api, PAIR)).problem(
        400, "colors needs points"
    )


def test_a_cloud_is_drawn_in_a_hundred_bytes_a_point(start_daemon):
    api = start_daemon(device_memory="15M").api
    cloud = upload_cloud(api, scatter(150_000), colors=np.zeros((150_000, 3), np.uint8))
    assert api.post("/v1/render", mesh=cloud, width=32, height=32, samples=1).image().min() < 50
