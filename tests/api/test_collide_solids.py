"""/v1/collide: batches of poses, filters, distances, containment and depth."""

import numpy as np
import pytest
import trimesh

import facetd
from support import arm, solids

ROUTE = "/v1/collide"


@pytest.fixture
def client(api):
    with facetd.Client(api.url) as client:
        yield client


@pytest.fixture
def cube(api):
    return api.upload_mesh(*solids.box())


def moved(offset, scale=1.0):
    return trimesh.transformations.scale_and_translate(scale, offset)


def test_an_arm_agrees_with_fcl(api, client):
    pytest.importorskip("fcl")
    bodies, poses = arm.meshes(6, 20), arm.poses(700)
    scene = {"instances": [{"mesh": api.upload_mesh(*body)} for body in bodies], "ignore": arm.JOINED}
    peer = arm.Fcl(bodies)
    expected = [[pose, *pair] for pose in range(len(poses)) for pair in peer.colliding(poses[pose])]
    found = client.collide(transforms=poses, **scene)
    assert np.column_stack([found.pose, found.pairs]).tolist() == expected
    hit = client.collide(transforms=poses, mode="any", **scene).hit
    assert np.flatnonzero(hit).tolist() == sorted(set(found.pose))
    assert 0.1 < hit.mean() < 0.9

    managed = arm.ManagedFcl(bodies)
    assert [managed.any(pose) for pose in managed.transforms(poses[:40])] == hit[:40].tolist()

    near = client.collide(transforms=poses[:40], mode="distance", **scene)
    assert near.distance == pytest.approx([peer.distance(pose) for pose in poses[:40]], abs=1e-7)
    assert np.linalg.norm(near.points[:, 0] - near.points[:, 1], axis=1) == pytest.approx(near.distance)
    for pose in range(8):
        for body, point in zip(near.pairs[pose], near.points[pose], strict=True):
            mesh = scene["instances"][body]["mesh"]
            assert client.nearest(mesh=mesh, transforms=poses[pose, [body]], points=[point]).distance < 1e-6
        alone = client.collide(transforms=poses[pose], **scene)
        assert np.array_equal(alone.triangles, found.triangles[found.pose == pose])
        assert not hit[pose] or np.array_equal(near.points[pose, 0], alone.point[0])


@pytest.mark.parametrize("clearance", [0, 0.1])
@pytest.mark.parametrize("origin", [0, 4e6])
def test_every_mode_agrees_under_shears_and_mirrors(api, client, clearance, origin):
    random = np.random.default_rng(3)
    poses = np.tile(np.eye(4), (25, 3, 1, 1))
    poses[..., :3, :] = random.normal(size=(25, 3, 3, 4)) * [0.5, 0.5, 0.5, 1.3] + [0, 0, 0, origin]
    given = {"mesh": api.upload_mesh(*solids.sphere(5)), "clearance": clearance}
    alone = [client.collide(transforms=pose, **given).pairs.tolist() for pose in poses]
    batch = client.collide(transforms=poses, fields=["pairs", "pose"], **given)
    assert [batch.pairs[batch.pose == pose].tolist() for pose in range(len(poses))] == alone
    distance = client.collide(mesh=given["mesh"], transforms=poses, mode="distance").distance
    assert (distance <= clearance).tolist() == [bool(pairs) for pairs in alone]
    for pose in np.flatnonzero(distance)[:4]:
        for share in (0.999999, 1.000001):
            found = client.collide(
                mesh=given["mesh"], transforms=poses[pose], clearance=distance[pose] * share
            )
            assert len(found.pairs) == (share > 1)


def test_a_verdict_is_exact_in_a_batch(client, cube):
    poses = [[moved([0, 0, 0]), moved([x, 1, 1])] for x in (1, 1 + 2**-52, 1 - 2**-53)]
    for solid in (False, True):
        assert client.collide(mesh=cube, transforms=poses, mode="any", solid=solid).hit.tolist() == [1, 0, 1]


@pytest.mark.parametrize("count", [4, 300])
def test_filters_choose_the_pairs(client, cube, count):
    row = [moved([0, 0, 0]), moved([0.5, 0, 0]), moved([0.7, 0, 0])]
    row += [moved([10 * at, 0, 0]) for at in range(1, count - 2)]
    for transforms in (row, [row]):
        given = {"mesh": cube, "transforms": transforms}
        assert client.collide(ignore=[[2, 0]], **given).pairs.tolist() == [[0, 1], [1, 2]]
        apart = {"groups": [1, 1] + [2] * (count - 2), "masks": [2, 2] + [-1] * (count - 2), **given}
        assert client.collide(**apart).pairs.tolist() == [[0, 2], [1, 2]]
        near = client.collide(mode="distance", ignore=[[0, 2], [1, 2]], **apart)
        assert (near.pairs.tolist(), near.distance[0]) == ([[2, 3]], pytest.approx(8.3))
        none = client.collide(mode="distance", masks=[0] * count, **given)
        assert (none.pairs.tolist(), none.distance[0]) == ([[-1, -1]], np.inf)


def test_a_count_stops_at_each_pairs_first_contact(api, start_daemon):
    api = start_daemon(max_work=1000).api
    poses = [moved(offset).tolist() for offset in np.random.default_rng(4).uniform(0, 0.5, (100, 3))]
    given = {"mesh": api.upload_mesh(*solids.sphere(8)), "transforms": poses, "fields": "count"}
    assert api.post(ROUTE, json=given).json() == {"count": 4950}


@pytest.mark.parametrize("spread", [0, 0.01, 0.6])
def test_a_heap_has_the_same_pairs_with_and_without_witnesses(api, client, spread):
    """Balls of several sizes, so that some lie inside others and do not touch them."""
    random = np.random.default_rng(6)
    poses = [moved(random.uniform(0, spread, 3), random.choice([0.5, 1, -1, 1.02])) for _ in range(30)]
    given = {"mesh": api.upload_mesh(*solids.sphere(6)), "transforms": poses}
    pairs = client.collide(**given).pairs
    assert 0 < len(pairs) < 435
    assert np.array_equal(client.collide(fields=["pairs"], **given).pairs, pairs)


@pytest.mark.parametrize(
    "faces",
    [solids.CUBE_FACES, solids.CUBE_FACES[:, ::-1], [*solids.CUBE_FACES] * 2, [*solids.CUBE_FACES] * 4],
)
def test_a_solid_collides_with_any_shell_inside_it(api, client, faces):
    outer = api.upload_mesh(solids.box(high=(4, 4, 4))[0], np.array(faces))
    shells = api.upload_mesh(
        *solids.joined(solids.box((7, 7, 7), (8, 8, 8)), solids.box((1, 1, 1), (2, 2, 2)))
    )
    given = {"instances": [{"mesh": outer}, {"mesh": shells}]}
    assert client.collide(**given).count == 0
    found = client.collide(solid=True, overlap=True, **given)
    assert (found.triangles.tolist(), found.depth[0]) == ([[-1, -1]], pytest.approx(1, abs=0.004))
    assert set(found.point[0]) <= {1, 2}
    near = client.collide(solid=True, mode="distance", **given)
    assert (near.distance[0], near.points[0].tolist()) == (0, [found.point[0].tolist()] * 2)


def test_a_cavity_is_outside_and_an_open_mesh_gets_a_warning(api, cube):
    hollow = api.upload_mesh(*solids.joined(solids.box([-2] * 3, [3] * 3), solids.box([-1] * 3, [2] * 3)))
    given = {"instances": [{"mesh": cube}, {"mesh": hollow}], "solid": True, "fields": "count"}
    assert api.post(ROUTE, json=given).json() == {"count": 0}
    given["instances"][1] = {"mesh": api.upload_mesh(*solids.grid(1, 5, 0.5))}
    assert "instance 1" in api.post(ROUTE, json=given).json()["warning"]


@pytest.mark.parametrize("subdivisions", [0, 1, 3])
@pytest.mark.parametrize("turn", [0, 0.7])
def test_depth_tells_touching_from_overlapping(api, client, subdivisions, turn):
    mesh = trimesh.creation.box()
    for _ in range(subdivisions):
        mesh = mesh.subdivide()
    frame = trimesh.transformations.rotation_matrix(turn, [1, 2, 3])
    poses = [[frame, frame @ moved([x, 0, 0])] for x in (1, 0.9, 0)]
    given = {"mesh": api.upload_mesh(mesh.vertices, mesh.faces), "clearance": 1e-9}
    depth = client.collide(transforms=poses, overlap=True, precision=1e-4, **given).depth
    assert depth[0] == 0
    assert depth[1:] == pytest.approx([0.1, 1], abs=1e-4)


def test_depth_of_convex_bodies_agrees_with_a_linear_program(api, client):
    from scipy.optimize import linprog
    from scipy.spatial import ConvexHull

    random = np.random.default_rng(5)
    mesh = trimesh.creation.icosphere(1)
    poses = np.tile(np.eye(4), (8, 2, 1, 1))
    poses[..., :3, :] += random.normal(size=(8, 2, 3, 4)) * [0.3, 0.3, 0.3, 0.5]
    given = {"mesh": api.upload_mesh(mesh.vertices, mesh.faces), "transforms": poses}
    found = client.collide(overlap=True, precision=0.002, **given)
    assert found.count > 4
    for pose, depth in zip(found.pose, found.depth, strict=True):
        planes = np.vstack(
            [ConvexHull(trimesh.transform_points(mesh.vertices, m)).equations for m in poses[pose]]
        )
        best = linprog(
            [0, 0, 0, -2], np.c_[planes[:, :3], np.ones(len(planes))], -planes[:, 3], bounds=(None, None)
        )
        assert -1e-6 < -best.fun - depth < 0.002 + 1e-6


def test_an_empty_batch_has_empty_answers(client, cube):
    given = {"mesh": cube, "transforms": np.zeros((0, 2, 4, 4))}
    assert client.collide(**given).count == len(client.collide(mode="any", **given).hit) == 0


def test_bad_batches_and_filters_are_refused(api, cube):
    poses = np.tile(np.eye(4), (3, 2, 1, 1))
    given = {"mesh": cube, "transforms": poses.tolist()}
    api.post(ROUTE, json={**given, "ignore": [[0, 2]]}).problem(400, "ignore", "2 instances")
    api.post(ROUTE, json={**given, "groups": [1]}).problem(400, "groups", "2 instances")
    api.post(ROUTE, json={**given, "mode": "any", "overlap": True}).problem(400, "overlap")
    api.post("/v1/broadphase", json=given).problem(400, "only collide")
    poses[2, 1, 0, 0] = 0
    api.post(ROUTE, json={**given, "transforms": poses.tolist()}).problem(400, "pose 2, row 1")
