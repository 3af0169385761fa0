"""Winding numbers, grids and limits in /v1/nearest, and the filters of rays."""

import numpy as np
import pytest
import trimesh

import facetd
from support import solids


@pytest.fixture
def client(api):
    with facetd.Client(api.url) as client:
        yield client


def test_a_cube_less_one_face_winds_five_sixths(api, client):
    mesh = api.upload_mesh(solids.box()[0], solids.CUBE_FACES[1:])
    found = client.nearest(mesh=mesh, points=[[0.5] * 3], inside="winding", fields=["winding", "distance"])
    assert (found.winding[0], found.distance[0]) == pytest.approx((5 / 6, -0.5))


@pytest.mark.parametrize("inside", ["parity", "winding"])
def test_doubled_and_inside_out_cubes_have_an_inside(api, client, inside):
    faces = solids.CUBE_FACES
    kinds = [[*faces] * 2, [*faces] * 4, faces[:, ::-1]] + [[*faces, *faces[:, ::-1]]] * (inside == "parity")
    for kind in kinds:
        mesh = api.upload_mesh(solids.box()[0], np.array(kind))
        found = client.nearest(mesh=mesh, points=[[0.3, 0.2, 0.6], [1.5, 0.5, 0.5]], inside=inside)
        assert found.distance == pytest.approx([-0.2, 0.5])


def test_faces_that_mislead_the_winding_number_get_a_warning(api):
    faces = solids.CUBE_FACES
    kinds = {"wound alike": [*faces[:2, ::-1], *faces[2:]], "both ways round": [*faces, *faces[:, ::-1]]}
    for words, kind in [*kinds.items(), ("", faces), ("", faces[1:]), ("", faces[:, ::-1])]:
        given = {"mesh": api.upload_mesh(solids.box()[0], np.array(kind)), "points": [[0.3, 0.2, 0.6]]}
        found = api.post("/v1/nearest", json={**given, "inside": "winding", "fields": "distance"}).json()
        assert words in found["warning"] if words else "warning" not in found


def test_triangles_that_coincide_or_lie_far_apart_are_all_wound(api, client):
    vertices, faces = solids.sphere(4)
    meshes = [(vertices, faces)] * 30 + [(vertices * 2.0**-at + 2.0 ** (4 - at), faces) for at in range(16)]
    points = [[0.1, 0.2, 0.1], [16, 16, 16], [5, 0, 0]]
    found = client.nearest(mesh=api.upload_mesh(*solids.joined(*meshes)), points=points, fields=["winding"])
    assert found.winding == pytest.approx([30, 1, 0], abs=0.02)


def test_cubes_that_overlap_are_one_solid_by_winding(api, client):
    mesh = api.upload_mesh(*solids.joined(solids.box(), solids.box([0.5] * 3, [1.5] * 3)))
    found = client.nearest(mesh=mesh, points=[[0.7] * 3], inside="winding", fields=["winding", "distance"])
    assert (found.winding[0], found.distance[0]) == pytest.approx((2, -0.2), abs=0.01)


@pytest.mark.parametrize("origin", [0, 4e6])
def test_winding_numbers_agree_with_libigl(api, client, origin):
    igl = pytest.importorskip("igl")
    random = np.random.default_rng(1)
    vertices, faces = solids.sphere(20)
    vertices, faces = (
        vertices * random.uniform(0.9, 1.1, (len(vertices), 1)),
        faces[random.random(len(faces)) > 0.2],
    )
    points = random.uniform(-1.5, 1.5, (500, 3))
    expected = igl.winding_number(vertices, faces, points)
    mesh = api.upload_mesh(vertices + origin, faces)
    assert client.nearest(mesh=mesh, points=points + origin, fields=["winding"]).winding == pytest.approx(
        expected, abs=0.005
    )
    mirrors = [np.diag([-2, 2, 2, 1])] * 2
    twice = client.nearest(
        mesh=mesh, transforms=mirrors, points=(points + origin) * [-2, 2, 2], fields=["winding"]
    )
    assert twice.winding == pytest.approx(2 * expected, abs=0.01)


def test_parts_are_wound_where_they_stand(api):
    ball = trimesh.Trimesh(*solids.sphere(5), process=False)
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in ball.vertices)
    text += "".join(
        f"o {name}\n" + "".join(f"f {a} {b} {c}\n" for a, b, c in ball.faces[1:] + 1) for name in "ab"
    )
    mesh = api.post("/v1/meshes", text.encode()).json()["id"]
    transforms = [trimesh.transformations.translation_matrix([x, 0, 0]).tolist() for x in (0, 5)]
    given = {"mesh": mesh, "split": "parts", "transforms": transforms, "fields": "winding"}
    found = api.post("/v1/nearest", json={**given, "points": [[0, 0, 0], [2.5, 0, 0], [5, 0, 0]]}).json()
    assert found["winding"] == pytest.approx([1, 0, 1], abs=0.03)


def test_a_grid_is_its_points_and_chains_into_an_isosurface(api, client):
    vertices, faces = solids.sphere(8)
    given = {"mesh": api.upload_mesh(vertices + 10, faces), "signed": True}
    grid = {"domain": [8, 8, 8, 12, 12, 12], "resolution": [9, 17, 33]}
    points = np.stack(np.meshgrid(*(np.linspace(8, 12, n) for n in grid["resolution"]), indexing="ij"), -1)
    found, listed = client.nearest(grid=grid, **given), client.nearest(points=points.reshape(-1, 3), **given)
    assert np.array_equal(found.distance, listed.distance.reshape(9, 17, 33))
    assert np.array_equal(found.point, listed.point.reshape(points.shape))
    offset = client.tessellate_isosurface(
        volume=client.lazy.nearest(grid=grid, **given).field("distance"), level=0.5
    )
    assert np.linalg.norm(offset.vertices - 10, axis=1) == pytest.approx(1.5, abs=0.06)
    api.post("/v1/nearest", json={**given, "grid": {**grid, "resolution": 2000}}).problem(422, "grid")


def test_a_limit_makes_misses_and_details_name_the_point(api, client):
    vertices, faces = solids.sphere(6)
    points = np.random.default_rng(2).uniform(-1.5, 1.5, (300, 3))
    given = {"mesh": api.upload_mesh(vertices, faces), "points": points, "signed": True}
    whole = client.nearest(**given)
    found = client.nearest(max_distance=0.3, fields=["distance", "triangle", "uv", "normal"], **given)
    near = np.abs(whole.distance) <= 0.3
    assert np.array_equal(found.distance, np.where(near, whole.distance, np.inf * whole.distance))
    assert np.array_equal(found.triangle, np.where(near, whole.triangle, -1))
    a, b, c = vertices[faces[found.triangle[near]]].transpose(1, 0, 2)
    u, v = found.uv[near].T[..., None]
    assert a + u * (b - a) + v * (c - a) == pytest.approx(whole.point[near], abs=1e-6)
    assert found.normal[near] == pytest.approx(trimesh.unitize(np.cross(b - a, c - a)), abs=1e-6)


def test_rays_pass_through_what_their_masks_leave_out(api, client):
    floors = [trimesh.transformations.translation_matrix([0, 0, z]) for z in (1, 2, 3)]
    given = {"mesh": api.upload_mesh(*solids.grid(1)), "transforms": floors, "groups": [1, 2, 4]}
    given["rays"] = [[0.1, 0.2, 0, 0, 0, 1]] * 4
    assert client.intersect(mask=6, **given).t.tolist() == [2] * 4
    given["mask"] = [-1, 4, 5, 0]
    assert client.intersect(**given).instance.tolist() == [0, 2, 0, -1]
    assert client.intersect(mode="count", **given).count.tolist() == [3, 1, 2, 0]
    assert client.intersect(mode="any", **given).hit.tolist() == [1, 1, 1, 0]
    assert client.intersect(mode="all", **given).t.tolist() == [1, 2, 3, 3, 1, 3]


def test_a_mask_has_one_value_or_the_shape_of_the_rays(api, client):
    given = {"mesh": api.upload_mesh(*solids.box([-1] * 3, [1] * 3)), "groups": [2]}
    given["lidar"] = {"poses": np.eye(4).tolist(), "elevations": [0, 9], "steps": 3}
    mask = np.array([[[2, 1, -1], [0, 6, 4]]])
    assert np.array_equal(client.intersect(mask=mask, mode="any", **given).hit, mask & 2 > 0)
    api.post("/v1/intersect", json={**given, "mask": [1, 2]}).problem(400, "mask", "6 rays")
    api.post("/v1/intersect", json={**given, "mask": 0.5}).problem(400, "mask", "integer")


@pytest.mark.parametrize("shape", [(), (5000,), (1, 30), (5000, 30)])
def test_points_see_through_what_their_masks_leave_out(api, client, shape):
    random = np.random.default_rng(4)
    floors = [trimesh.transformations.translation_matrix([0, 0, z]) for z in (1, 2)]
    points, heights = random.uniform(-0.3, 0.3, (5000, 3)), np.tile([0.5, 1.5, 2.5], 10)
    given = {"mesh": api.upload_mesh(*solids.grid(1)), "transforms": floors, "groups": [1, 2]}
    given["targets"] = np.outer(heights, [0, 0, 1])
    mask = random.integers(0, 4, shape) if shape else 2
    between = (heights > 1) + 2 * (heights > 2)
    seen = (np.reshape(mask, (-1, 1)) if len(shape) < 2 else mask) & between == 0
    assert (client.visibility(points=points, mask=mask, **given).visible == seen.sum(axis=1)).all()
    with pytest.raises(facetd.Error, match="mask: it is 2 x 1"):
        client.visibility(points=points, mask=[1, 2], **given)


def test_a_points_own_surface_can_be_made_to_block(api, client):
    given = {
        "mesh": api.upload_mesh(*solids.grid(1)),
        "points": [[0.1, 0.2, -1e-8]],
        "directions": [[0, 0, 1]],
    }
    assert client.visibility(**given).visible == 1
    assert client.visibility(from_surface=False, **given).visible == 0


def test_rays_from_a_surface_reach_the_far_side(api, client):
    mesh = api.upload_mesh(*solids.sphere(10))
    starts = client.nearest(mesh=mesh, points=np.random.default_rng(3).normal(size=(200, 3))).point
    rays = np.hstack([starts, -starts])
    assert client.intersect(mesh=mesh, rays=rays).t.min() < 1e-6
    assert client.intersect(mesh=mesh, rays=rays, from_surface=True).t == pytest.approx(2, abs=0.01)


def test_a_lidar_takes_its_own_azimuths(api, client):
    mesh, lidar = (
        api.upload_mesh(*solids.box([-1, -2, -3], [4, 5, 6])),
        {"poses": np.eye(4), "elevations": [0]},
    )
    found = client.intersect(mesh=mesh, lidar={**lidar, "azimuths": [-90, 0, 180]})
    assert found.t.tolist() == [[[2, 4, 1]]]
