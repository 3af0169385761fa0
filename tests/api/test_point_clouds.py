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
