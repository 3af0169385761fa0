"""inspect, sample and slice, against trimesh and against exact answers."""

from fractions import Fraction
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh

from support.solids import box, grid, joined, sphere

SURVEY = np.array([557820, 5108220, 300])
COUNTS = [
    "shells",
    "boundary_edges",
    "nonmanifold_edges",
    "miswound_edges",
    "degenerate",
    "self_intersections",
]


def triangles(mesh):
    made = trimesh.Trimesh(*mesh, process=False)
    return np.array(made.vertices), np.array(made.faces)


def cube(low=(0, 0, 0), high=(1, 1, 1)):
    return triangles(box(low, high))


def inside_out(mesh):
    return mesh[0], mesh[1][:, ::-1]


def bumpy_ring(seed):
    """On a lattice that float32 holds exactly."""
    ring = trimesh.creation.torus(2, 0.7, 24, 12)
    noise = np.random.default_rng(seed).uniform(-0.05, 0.05, ring.vertices.shape)
    return np.rint((ring.vertices + noise) * 1024) / 1024, np.array(ring.faces)


def ask(api, route, shape, **params):
    return api.post(f"/v1/{route}", mesh=api.upload_mesh(*shape), format="npz", **params).npz()


# ---- inspect


@pytest.mark.parametrize("shift", [np.zeros(3), SURVEY])
def test_mass_properties_agree_with_trimesh(api, shift):
    vertices, faces = bumpy_ring(1)
    vertices = vertices @ np.array([[1, 0, 0.5], [0.25, 1, 0], [0, 0, 2]]) + (1, 2, 3)
    peer = trimesh.Trimesh(vertices, faces)
    soup = (vertices + shift)[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)
    found = ask(api, "inspect", soup)
    assert (found["watertight"], found["oriented"], "warning" in found) == (True, True, False)
    assert [found[name] for name in COUNTS] == [1, 0, 0, 0, 0, 0]
    assert (found["area"], found["volume"]) == pytest.approx((peer.area, peer.volume), rel=1e-12)
    assert found["centroid"] - shift == pytest.approx(peer.center_mass, abs=1e-8)
    assert found["inertia"] == pytest.approx(peer.moment_inertia, abs=1e-9)


CORNERS, FACES = cube()
FLAWED = {
    "open": ((CORNERS, FACES[1:]), [1, 3, 0, 0, 0, 0], "open"),
    "miswound": ((CORNERS, np.vstack([FACES[:1, ::-1], FACES[1:]])), [1, 0, 0, 3, 0, 0], "wound"),
    "doubled": (joined(cube(), cube()), [1, 0, 18, 0, 0, 12], "twice"),
    "inside out": (inside_out(cube()), [1, 0, 0, 0, 0, 0], "inside out"),
    "one of two inside out": (
        joined(cube(), inside_out(cube((2, 0, 0), (3, 1, 1)))),
        [2, 0, 0, 0, 0, 0],
        "cavities",
    ),
    "nested": (joined(cube(), cube((-1, -1, -1), (2, 2, 2))), [2, 0, 0, 0, 0, 0], "inside others"),
    "in a row": (
        joined(*(cube((x, x / 2, x / 4), (x + 1, x + 1, x + 1)) for x in (0, 2, 4))),
        [3, 0, 0, 0, 0, 0],
        None,
    ),
    "joined by an edge": (joined(cube(), cube((1, 1, 0), (2, 2, 1))), [1, 0, 1, 0, 0, 0], "more than two"),
    "collapsed poles": (sphere(4), [1, 0, 0, 0, 16, 0], None),
    "a line": (([[0, 0, 0], [1, 1, 1], [3, 3, 3.0]], [[0, 1, 2]]), [1, 3, 0, 0, 1, 0], "open"),
}


@pytest.mark.parametrize("name", FLAWED)
def test_flaws_are_counted_and_explained(api, name):
    shape, counts, words = FLAWED[name]
    found = api.post("/v1/inspect", mesh=api.upload_mesh(*shape), fields="edges,pairs").json()
    assert [found[count] for count in COUNTS] == counts
    assert (found["watertight"], found["oriented"]) == (not counts[1] + counts[2], not counts[3])
    assert (len(found["edges"]), len(found["pairs"])) == (sum(counts[1:4]), counts[5])
    assert words in found["warning"] if words else "warning" not in found


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("open", "open"),
        ("miswound", "wound"),
        ("doubled", "twice"),
        ("inside out", "inside out"),
        ("collapsed poles", None),
    ],
)
def test_a_record_warns_of_a_meaningless_volume(api, name, words):
    warnings = api.get(f"/v1/meshes/{api.upload_mesh(*FLAWED[name][0])}").json()["warnings"]
    assert [words in warning for warning in warnings] == [True] * bool(words)


@pytest.mark.parametrize("seed", range(3))
def test_edges_and_shells_agree_with_trimesh(api, seed):
    vertices, faces = bumpy_ring(seed)
    peer = trimesh.Trimesh(
        vertices, faces[np.random.default_rng(seed).random(len(faces)) < 0.55], process=False
    )
    found = ask(api, "inspect", (vertices, peer.faces), fields="edges")
    edges, uses = np.unique(peer.edges_sorted, axis=0, return_counts=True)
    assert sorted(np.sort(found["edges"]).tolist()) == edges[uses == 1].tolist()
    assert found["shells"] == len(
        trimesh.graph.connected_components(peer.face_adjacency, nodes=np.arange(len(peer.faces)))
    )


def common_points(one, other):
    """The corners of the intersection of two triangles, by clipping in rational numbers."""
    normal = np.cross(other[1] - other[0], other[2] - other[0])
    planes = [(other[0], normal), (other[0], -normal)]
    planes += [(other[at - 1], np.cross(normal, other[at] - other[at - 1])) for at in range(3)]
    points = [np.array([Fraction(int(value)) for value in corner]) for corner in one]
    for base, inward in planes:
        heights, kept = [(point - base.tolist()) @ inward.astype(object) for point in points], []
        for at, point in enumerate(points):
            if heights[at - 1] * heights[at] < 0:
                kept.append(point + (points[at - 1] - point) * heights[at] / (heights[at] - heights[at - 1]))
            kept += [point] * (heights[at] >= 0)
        points = kept
    return points


def meet_beyond_what_they_share(one, other):
    shared = [corner for corner in one if corner.tolist() in other.tolist()]
    if len(shared) == 3:
        return True
    offsets = [point - shared[0].tolist() if shared else None for point in common_points(one, other)]
    if len(shared) == 2:
        return any(np.cross(offset, (shared[1] - shared[0]).astype(object)).any() for offset in offsets)
    return any(offset is None or offset.any() for offset in offsets)


def check_self_intersections(api, corners):
    """Holds `inspect` to exact arithmetic on triangles with whole corners, and gives their pairs."""
    sound = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).any(1)
    pairs = [
        [a, b]
        for a, b in combinations(np.flatnonzero(sound).tolist(), 2)
        if meet_beyond_what_they_share(corners[a], corners[b])
    ]
    mesh = corners.reshape(-1, 3) * 1.0, np.arange(3 * len(corners)).reshape(-1, 3)
    found = ask(api, "inspect", mesh, fields="pairs")
    assert (found["pairs"].tolist(), found["self_intersections"]) == (pairs, len(pairs))
    assert found["degenerate"] == (~sound).sum()
    return pairs


TILT = [[1, 0, 1], [0, 1, 2], [0, 0, 1]]


@pytest.mark.parametrize("sides", [(3, 3, 3), (4, 4, 1), (3, 3, 2)])
def test_self_intersections_are_exact(api, sides):
    """On a tiny lattice most pairs touch, share corners or lie in one plane."""
    check_self_intersections(api, np.random.default_rng(sum(sides)).integers(0, sides, (36, 3, 3)) @ TILT)


@pytest.mark.parametrize("thickness", [0, 1, 20])
def test_the_triangles_of_a_fan_meet_only_where_they_overlap(api, thickness):
    """Narrow triangles with one corner in common, in a tilted plane or near it."""
    random, reach = np.random.default_rng(thickness), np.array([20, 20, thickness])
    ends = random.integers(-reach, reach + 1, (40, 1, 3)) + random.integers(-3, 4, (40, 2, 3)) * (reach > 0)
    assert check_self_intersections(api, np.concatenate([0 * ends[:, :1], ends], axis=1) @ TILT + 7)


def test_a_mesh_may_have_no_area(api):
    point = api.upload_mesh(np.ones((3, 3)), [[0, 1, 2]])
    found = api.post("/v1/inspect", mesh=point).json()
    assert (found["watertight"], found["shells"], found["centroid"]) == (False, 0, [None] * 3)
    assert api.post("/v1/slice", mesh=point, heights=[1]).json()["loop_starts"] == [0]
    assert api.post("/v1/tessellate/simplify", mesh=point, smooth=1, tolerance=1).json()["faces"] == []
    api.post("/v1/sample", mesh=point, count=1).problem(400, "no area")


# ---- sample


def test_samples_are_uniform_by_area_in_the_world(api):
    vertices, faces = cube()
    matrices = np.array([np.diag([1, 2, 3, 1]), np.diag([-0.5, 1, 1, 1])], float)
    matrices[:, :3, 3] = SURVEY
    found = ask(api, "sample", (vertices, faces), count=30000, seed=3, transforms=matrices)
    peers = [trimesh.Trimesh(vertices @ matrix[:3, :3], faces) for matrix in matrices]
    which = found["instance"] * 12 + found["triangle"]
    expected = np.concatenate([peer.area_faces for peer in peers]) * 30000 / sum(peer.area for peer in peers)
    assert ((np.bincount(which) - expected) ** 2 / expected).sum() < 50  # chi-squared, 23 degrees
    corners = np.vstack([peer.triangles for peer in peers])[which]
    weights = trimesh.triangles.points_to_barycentric(corners, found["point"] - SURVEY)
    assert np.einsum("nk,nkx->nx", weights, corners) == pytest.approx(found["point"] - SURVEY, abs=1e-8)
    assert weights.min() > -1e-8
    assert (weights > 0.5).mean(0) == pytest.approx([0.25] * 3, abs=0.01)
    assert found["normal"] == pytest.approx(np.vstack([peers[0].face_normals, -peers[1].face_normals])[which])


def test_samples_depend_on_the_seed_alone_and_feed_other_jobs(api):
    few, more, other = (
        ask(api, "sample", sphere(4), count=count, seed=seed)["point"]
        for count, seed in [(9, 1), (99, 1), (9, 2)]
    )
    assert (few == more[:9]).all()
    assert (few != other).all()
    mesh = api.upload_mesh(*sphere(4))
    points = {"job": "sample", "mesh": mesh, "count": 50, "field": "point"}
    assert max(api.post("/v1/nearest", json={"mesh": mesh, "points": points}).json()["distance"]) < 1e-12


# ---- slice


def loops_of(found):
    return np.split(found["points"], found["loop_starts"][1:-1])[: len(found["closed"])]


def signed_area(loop, normal=(0, 0, 1)):
    return np.cross(loop - loop[0], np.roll(loop, -1, 0) - loop[0]).sum(0) @ normal / 2


@pytest.mark.parametrize("seed", range(3))
def test_slices_agree_with_trimesh(api, seed):
    random, shape = np.random.default_rng(seed), bumpy_ring(seed)
    normal = trimesh.unitize(random.normal(size=3) * (0.2, 0.2, 1))
    heights, peer = random.uniform(-1.2, 1.2, 12), trimesh.Trimesh(*shape)
    found = ask(api, "slice", shape, normal=3 * normal, heights=heights)
    assert found["closed"].all()
    for plane, height in enumerate(heights):
        lines, cut = trimesh.intersections.mesh_plane(peer, normal, height * normal, return_faces=True)
        along = lines[:, 1] - lines[:, 0]
        turn = np.sign(np.einsum("nx,nx->n", along, np.cross(normal, peer.face_normals[cut.astype(int)])))
        area = turn @ (np.cross(lines[:, 0], along) @ normal) / 2
        loops = [loop for loop, at in zip(loops_of(found), found["loop_plane"], strict=True) if at == plane]
        assert [found["area"][plane], sum(signed_area(loop, normal) for loop in loops)] == pytest.approx(
            [area] * 2
        )
        length = sum(np.linalg.norm(loop - np.roll(loop, 1, 0), axis=1).sum() for loop in loops)
        assert length == pytest.approx(np.linalg.norm(along, axis=1).sum())


@pytest.mark.parametrize("how", ["plain", "inside out", "mirrored", "far off"])
def test_slices_along_flat_faces_are_those_just_above(api, how):
    shift = SURVEY * (how == "far off")
    vertices, faces = joined(cube((0, 0, 0), (4, 4, 4)), inside_out(cube((1, 1, 1), (2, 3, 3))))
    shape = vertices + shift, faces[:, ::-1] if how == "inside out" else faces
    more = {"transform": {"scale": [-1, 1, 1]}} if how == "mirrored" else {}
    found = ask(api, "slice", shape, heights=np.array([4, 3, 1, 0, 1, -1]) + shift[2], **more)
    assert found["area"].tolist() == [0, 16, 14, 16, 14, 0]
    assert found["loop_plane"].tolist() == [1, 2, 2, 3, 4, 4]
    assert [signed_area(loop) for loop in loops_of(found)] == [16, 16, -2, 16, 16, -2]
    assert found["closed"].all()


def test_slices_through_vertices_have_no_repeated_points(api):
    vertices, faces = sphere(8)
    found = ask(
        api, "slice", (vertices, faces), heights=np.unique(vertices[:, 2].astype(np.float32)).astype(float)
    )
    assert found["loop_plane"].tolist() == list(range(1, 8))  # the poles are only touched
    assert (np.diff(found["loop_starts"]).tolist(), found["closed"].all(), "warning" in found) == (
        [16] * 7,
        True,
        False,
    )


def test_slices_of_flawed_meshes_come_with_a_warning(api):
    wall = int(np.flatnonzero(np.ptp(CORNERS[FACES][:, :, 2], axis=1))[0])
    miswound = FACES.copy()
    miswound[wall] = FACES[wall, ::-1]
    for shape, closed, area, words in [
        ((CORNERS, np.delete(FACES, wall, 0)), [False], 0, "open"),
        ((CORNERS, miswound), [True], 1, "wound"),
        (FLAWED["doubled"][0], [True, True], 2, "twice"),
        (FLAWED["joined by an edge"][0], [True, True], 2, "more than two"),
        (
            inside_out((CORNERS, np.delete(FACES, np.flatnonzero(CORNERS[FACES][:, :, 2].all(1)), 0))),
            [True],
            -1,
            "inwards",
        ),
    ]:
        found = ask(api, "slice", shape, heights=[0.5])
        assert (found["closed"].tolist(), found["area"].tolist()) == (closed, [area])
        assert words in str(found["warning"])
    line = ask(api, "slice", grid(3), heights=[0.1], normal=[1, 0, 0])["points"]
    assert (len(line), sorted(line[[0, -1], 1])) == (7, [-1, 1])


@pytest.mark.parametrize("normal", [(0, 0, 1), (0.1, 0.2, -1)])
@pytest.mark.parametrize(
    ("shift", "scale", "overlaps"),
    [
        ((0.5, 0.5, 0), 1, True),
        ((0, 0, 0), 1, True),
        ((0.3, 0.3, 0.2), 0.5, True),
        ((1, 0.25, 0), 1, False),
        ((3, 0, 0), 1, False),
    ],
)
def test_slices_of_overlapping_bodies_come_with_a_warning(api, normal, shift, scale, overlaps):
    mesh = api.upload_mesh(*cube())
    instances = [{"mesh": mesh}, {"mesh": mesh, "transform": {"translate": shift, "scale": scale}}]
    found = api.post(
        "/v1/slice", json={"instances": instances, "normal": normal, "heights": [0.3 * normal[2]]}
    ).json()
    assert ("overlap" in found.get("warning", ""), len(found["closed"]) > 1 or shift[0] == 3) == (
        overlaps,
        True,
    )


@pytest.mark.parametrize(
    ("route", "params"),
    [
        ("inspect", {"fields": "edges,pairs"}),
        ("sample", {"count": 50}),
        ("slice", {"heights": [0, 0.5]}),
        ("slice", {"heights": [0, 0.5], "format": "svg"}),
        ("tessellate/simplify", {"max_triangles": 200, "smooth": 1}),
    ],
)
def test_an_asynchronous_job_gives_the_same_answer(api, route, params):
    params = {"mesh": api.upload_mesh(*bumpy_ring(1)), **params}
    job = api.post(f"/v1/{route}", headers={"Prefer": "respond-async"}, **params).json()["id"]
    api.get(f"/v1/jobs/{job}", wait=30).ok()
    later = api.get(f"/v1/jobs/{job}/result").ok()
    assert later.body == api.post(f"/v1/{route}", **params).ok().body


def test_many_planes_are_cut_in_batches(api):
    heights = np.random.default_rng(0).uniform(-1, 1, 3000)
    query = {"mesh": api.upload_mesh(*sphere(24)), "format": "npz", "fields": "area,loop_starts,loop_plane"}
    found = api.post("/v1/slice", json={"heights": heights}, **query).npz()
    assert found["area"] == pytest.approx(np.pi * (1 - heights**2), abs=0.03)
    assert found["loop_plane"].tolist() == list(range(3000))
    assert set(np.diff(found["loop_starts"])) == {48, 96}


def test_slices_as_svg(api):
    mesh = api.upload_mesh(*joined(cube((0, 0, 0), (4, 2, 4)), inside_out(cube((1, 0.5, 1), (2, 1, 3)))))
    reply = api.post("/v1/slice", mesh=mesh, heights=[0, 2, 9], format="svg").ok()
    groups = ElementTree.fromstring(reply.body).findall("{*}g")
    assert reply.headers["Content-Type"] == "image/svg+xml"
    assert [group.get("data-height") for group in groups] == ["0", "2", "9"]
    assert [sum(path.get("d").count("Z") for path in group) for group in groups] == [1, 2, 0]
    assert set(groups[0][0].get("d")[1:-1].split("L")) == {"0 0", "4 0", "4 -2", "0 -2"}


def test_slices_are_refused_with_the_cause(start_daemon):
    api = start_daemon(max_triangles=100).api
    mesh = api.upload_mesh(*cube())
    api.post("/v1/slice", mesh=mesh, heights=[0], normal=[0, 0, 0]).problem(400, "normal")
    api.post("/v1/slice", mesh=mesh, heights=[0.5] * 13).problem(422, "104", "max-triangles")
    api.post("/v1/sample", mesh=mesh, count=1, transforms=[np.eye(4)] * 9).problem(
        422, "108", "max-triangles"
    )
