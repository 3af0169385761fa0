"""Section cuts, against brute force in float64, `slice`, and pictures of solids that were cut beforehand."""

import numpy as np
import pytest

from support.client import npz
from support.models import gltf
from support.solids import box, grid, joined, sphere

SIZE = {"width": 48, "height": 40}
PASSES = "depth,normal,instance,triangle,albedo,shading_normal,alpha"
PLAN = {"azimuth": 0, "elevation": 90, "projection": "orthographic", "height": 4, "target": [0, 0, 0]}
SLANT = [[0.3, -0.5, 0.8, 0.1]]
CORNER = [[0, 0, 2, 0.4], [0.1, -1, 0, 0.3], [1, 0, 0.2, 0.5]]
SLAB = [[0, -1, 1, 0.1], [0, 1, -1, 0.15]]


def block(half, centre=(0, 0, 0)):
    vertices, quads = box(np.subtract(centre, half), np.add(centre, half))
    return vertices, np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])


def ball(radius, centre=(0, 0, 0)):
    vertices, faces = sphere(4)
    return vertices * radius + centre, faces


def sheet(z):
    vertices, quads = grid(1, 1.3, z)
    return vertices, np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])


def turned(mesh):
    return mesh[0], mesh[1][:, ::-1]


def draw(api, **parameters):
    request = SIZE | {"format": "npz", "passes": PASSES, "shading": "flat", "samples": 1} | parameters
    return api.post("/v1/render", json=request).npz()


def camera_rays(frame):
    rows, columns = np.indices(frame["depth"].shape).reshape(2, -1)
    ways = np.linalg.solve(frame["intrinsics"].astype(float), [columns, rows, np.ones(len(rows))]).T
    return frame["pose"][:3, 3], ways @ frame["pose"][:3, :3].T


def crossings(eye, ways, corners):
    """Each ray's t at each triangle, or infinity."""
    first, second, away = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], eye - corners[:, 0]
    normals = np.cross(first, second)
    with np.errstate(all="ignore"):
        scale = -1 / (ways @ normals.T)
        u, v = ways @ np.cross(second, away).T * scale, ways @ np.cross(away, first).T * scale
        t = (away * normals).sum(1) * scale
        return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf)


def is_inside(points, corners):
    """By the solid angle that the triangles subtend."""
    a, b, c = np.moveaxis(corners - points[:, None, None], 2, 0)
    la, lb, lc = (np.linalg.norm(arm, axis=2) for arm in (a, b, c))
    below = la * lb * lc + (a * b).sum(2) * lc + (b * c).sum(2) * la + (c * a).sum(2) * lb
    return abs(np.arctan2((a * np.cross(b, c)).sum(2), below).sum(1)) > np.pi


def check(frame, planes, surfaces, solids):
    """Compares depths and normals, and gives for each solid the pixels where it is capped."""
    eye, ways = camera_rays(frame)
    planes, corners = np.array(planes, float), np.vstack([vertices[faces] for vertices, faces in surfaces])
    t = np.column_stack(
        [crossings(eye, ways, corners), (planes[:, 3] - planes[:, :3] @ eye) / (ways @ planes[:, :3].T)]
    )
    t[t <= 0] = np.inf
    points = eye + np.nan_to_num(t, posinf=0)[..., None] * ways[:, None]
    t[(points @ planes[:, :3].T > planes[:, 3] + 1e-9).any(2)] = np.inf
    on_planes = points[:, len(corners) :].reshape(-1, 3)
    inside = np.array([is_inside(on_planes, v[f]) for v, f in solids], bool).reshape(
        -1, len(ways), len(planes)
    )
    t[:, len(corners) :][~inside.any(0)] = np.inf
    normals = np.vstack(
        [np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), planes[:, :3]]
    )
    first, depth = t.argmin(1), t.min(1)
    met = np.isfinite(depth)
    normals = normals[first][met] / np.linalg.norm(normals[first][met], axis=1, keepdims=True)
    normals *= -np.sign((normals * ways[met]).sum(1, keepdims=True))
    np.testing.assert_allclose(frame["depth"].ravel(), depth, rtol=1e-4)
    np.testing.assert_allclose(frame["normal"].reshape(-1, 3)[met], normals, atol=1e-5)
    for seen in frame["alpha"] > 0, frame["instance"] >= 0, frame["triangle"] >= 0, frame["albedo"].any(2):
        np.testing.assert_array_equal(seen.ravel(), met)
    capped = met & (first >= len(corners))
    np.testing.assert_allclose(
        frame["shading_normal"].reshape(-1, 3)[capped], normals[capped[met]], atol=1e-5
    )
    return inside[:, np.arange(len(ways)), np.where(capped, first - len(corners), 0)] & capped


HOLLOW = joined(block(1), turned(ball(0.7)))
SOLIDS = {
    "ball": ball(1),
    "hollow": HOLLOW,
    "inside out": turned(HOLLOW),
    "core in a cavity": joined(HOLLOW, block(0.3)),
    "nested": joined(block(1), ball(0.6)),
    "overlapping": joined(block(0.7, (0.4, 0.1, 0)), ball(0.8, (-0.4, 0, 0))),
    "one of two inside out": joined(block(0.5, (0.6, 0, 0)), turned(block(0.4, (-0.6, 0, 0)))),
    "touching": joined(block(0.5, (0.5, 0, 0)), block(0.5, (-0.5, 0, 0))),
    "doubled": joined(block(1), block(1)),
}
VIEW = {"eye": [2.1, -3.3, 3.7], "target": [0.03, 0.01, 0], "fov": 35}


@pytest.mark.parametrize("name", SOLIDS)
def test_solids_are_capped(api, name):
    solid = SOLIDS[name]
    mesh = api.upload_mesh(*solid)
    for planes in SLANT, CORNER, SLAB:
        assert check(draw(api, mesh=mesh, clip=planes, camera=VIEW), planes, [solid], [solid]).sum() > 50


@pytest.mark.parametrize(
    ("eye", "target"),
    [
        ([0.8, -0.8, 0.9], [0, 0.2, -0.3]),  # in the wall that is cut away
        ([0.05, -0.2, 0.5], [0.6, 0.6, 0]),  # in the cavity, above the plane
        ([0.8, 0.7, -0.8], [0.1, 0.2, 1]),  # in the wall that stays, so it sees the cap from behind
    ],
)
def test_the_camera_may_be_inside(api, eye, target):
    frame = draw(
        api, mesh=api.upload_mesh(*HOLLOW), clip=SLANT, camera={"eye": eye, "target": target, "fov": 90}
    )
    assert check(frame, SLANT, [HOLLOW], [HOLLOW]).sum() > 50


def test_only_closed_shells_are_capped(api):
    cup = block(1)[0], block(1)[1][:-1]
    check(draw(api, mesh=api.upload_mesh(*cup), clip=SLANT, camera=VIEW), SLANT, [cup], [])
    mixed = joined(cup, ball(0.6), sheet(-0.2))
    frame = draw(api, mesh=api.upload_mesh(*mixed), clip=SLANT, camera=VIEW)
    assert check(frame, SLANT, [mixed], [ball(0.6)]).sum() > 50


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_seams_that_only_rounding_left_open_are_closed(api, dtype):
    down, around = np.indices((5, 9), dtype) * dtype(np.pi / 4)
    vertices = np.dstack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])
    a = np.arange(45).reshape(5, 9)[:-1, :-1].ravel()
    globe = (
        vertices.reshape(-1, 3).astype(float),
        np.column_stack([a, a + 9, a + 10, a, a + 10, a + 1]).reshape(-1, 3),
    )
    mesh = api.upload_mesh(*globe)
    assert not api.post("/v1/inspect", mesh=mesh).json()["watertight"]
    assert check(draw(api, mesh=mesh, clip=SLANT, camera=VIEW), SLANT, [globe], [globe]).sum() > 50


def test_faces_may_be_unwelded_and_some_miswound(api):
    corners = HOLLOW[0][HOLLOW[1]]
    corners[::5] = corners[::5, ::-1]
    order = np.random.default_rng(0).permutation(len(corners))
    mesh = api.upload_mesh(corners[order].reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))
    assert check(draw(api, mesh=mesh, clip=SLANT, camera=VIEW), SLANT, [HOLLOW], [HOLLOW]).sum() > 50


@pytest.mark.parametrize("offset", [np.zeros(3), np.array([665171.0, 5648340.0, 233.0])])
def test_a_cap_belongs_to_the_smallest_instance(api, offset):
    unit = joined(block(1), turned(block(0.3, (0.5, 0, 0))))
    mesh = api.upload_mesh(*unit)
    shapes = [np.diag([-0.6, 0.5, 0.5]), np.eye(3), [[0.2, 0.1, 0], [0, -0.3, 0], [0.05, 0, 0.4]]]
    matrices = [np.vstack([np.column_stack([shape, offset]), [0, 0, 0, 1]]) for shape in shapes]
    plane = [*SLANT[0][:3], SLANT[0][3] + offset @ SLANT[0][:3]]
    camera = VIEW | {"eye": offset + VIEW["eye"], "target": offset + VIEW["target"]}
    frame = draw(
        api,
        instances=[{"mesh": mesh, "transform": {"matrix": each}} for each in matrices],
        clip=plane,
        camera=camera,
    )
    frame["pose"][:3, 3] -= offset
    placed = [(unit[0] @ np.transpose(shape), unit[1]) for shape in shapes]
    middle, large, small = check(frame, SLANT, placed, placed)
    for instance, pixels in enumerate([middle & ~small, large & ~middle & ~small, small]):
        assert pixels.sum() > 10
        assert set(frame["instance"].ravel()[pixels]) == {instance}


def test_a_cap_has_the_colour_of_the_smallest_shell(api):
    shells = [
        block(0.4),
        block(1),
        ball(0.8),
        block(0.2),
        block(0.3, (0.9, 0.5, -0.1)),
        block(0.1, (0, 0, -0.7)),
    ]
    colors = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]])
    whole = joined(*shells)
    painted = np.repeat(255 * colors, [len(vertices) for vertices, _ in shells], 0).astype(np.uint8)
    mesh = api.upload(npz(vertices=whole[0], faces=whole[1], colors=painted))
    frame = draw(api, mesh=mesh, clip=SLANT, camera=VIEW)
    capped, taken = check(frame, SLANT, shells, shells), False
    for shell in 3, 4, 0, 2, 1:
        pixels, taken = capped[shell] & ~np.array(taken), capped[shell] | taken
        assert pixels.sum() > 5
        assert abs(frame["albedo"].reshape(-1, 3)[pixels] - colors[shell]).max() < 1e-4


def test_a_shell_may_span_parts_until_they_are_moved_apart(api):
    shells = block(0.5, (-0.6, 0, 0)), block(0.5, (0.6, 0, 0))
    vertices, faces = joined(*shells)
    lines = [f"v {x} {y} {z}" for x, y, z in vertices]
    for name, part in ("a", faces[:6]), ("b", faces[6:12]), ("c", faces[12:]):
        lines += [f"o {name}", *(f"f {a} {b} {c}" for a, b, c in part + 1)]
    view = {"mesh": api.upload("\n".join(lines).encode()), "split": "parts", "clip": SLANT}
    view["camera"] = VIEW | {"up": [0, 0, 1]}
    frame = draw(api, **view)
    left, right = check(frame, SLANT, shells, shells)
    assert (set(frame["instance"].ravel()[left]), set(frame["instance"].ravel()[right])) == ({0}, {2})
    moved = np.array([np.eye(4)] * 3)
    moved[1, 2, 3] = -0.1
    surfaces = [(vertices, faces[:6]), (vertices - [0, 0, 0.1], faces[6:12]), shells[1]]
    assert check(draw(api, **view, transforms=moved), SLANT, surfaces, shells[1:]).sum() > 20


def test_a_cap_has_the_area_of_the_slice(api):
    vertices, faces = sphere(24)
    mesh = api.upload_mesh(
        *joined((1.8 * vertices, faces), (vertices, faces[:, ::-1]), (0.6 * vertices, faces))
    )
    for height in 0.25, 0.8, -1.3:
        frame = draw(
            api, mesh=mesh, clip=[0, 0, 1, height], camera=PLAN, width=160, height=160, passes="depth"
        )
        capped = abs(frame["pose"][2, 3] - frame["depth"] - height) < 1e-4
        area = api.post("/v1/slice", mesh=mesh, heights=[height]).json()["area"][0]
        assert capped.sum() * (4 / 160) ** 2 == pytest.approx(area, rel=0.01)


def test_a_face_in_the_plane_stays_whole(api):
    mesh = api.upload_mesh(*block(0.7))
    whole = draw(api, mesh=mesh, camera=VIEW)
    for clip in [0, 0, 1, 0.7], [[1, 0, 0, 0.7], [0, -3, 0, 2.1]], [1e-300, 0, 0, 1e300], []:
        cut = draw(api, mesh=mesh, camera=VIEW, clip=clip)
        assert all(np.array_equal(cut[name], whole[name]) for name in whole)
    assert not draw(api, mesh=mesh, clip=[0, 0, 1, -0.71])["alpha"].any()


def test_spheres_are_cut_and_capped(api):
    centres = np.array([[-1, 0, 0.2], [0.8, 0.5, -0.3], [0.8, -1, 0.9]])
    frame = draw(api, points=centres, radius=0.7, clip=[0, 0, 1, 0], camera=PLAN)
    y, x = np.indices((40, 48)) / 10 - [[[1.95]], [[2.35]]]
    expected = np.full((40, 48), -1)
    for number, (cx, cy, cz) in enumerate(centres):
        aside = (x - cx) ** 2 + (-y - cy) ** 2
        expected[aside + max(cz, 0) ** 2 < 0.49] = number
        capped = aside + cz**2 < 0.49
        np.testing.assert_allclose(frame["depth"][capped], frame["pose"][2, 3], rtol=1e-5)
    np.testing.assert_array_equal(frame["triangle"], expected)


SUN = [{"type": "sun", "direction": [0.5, 0.4, -1], "intensity": 2}]
PATH = {"shading": "path", "samples": 16, "denoise": False}
LOOKS = {
    "studio": {"shading": "studio", "samples": 8},
    "outline": {"shading": "studio", "samples": 4, "edges": "outline"},
    "lamp": {"shading": "studio", "samples": 4, "ground": "shadow", "lights": SUN},
    "glass": {"shading": "studio", "ground": "shadow", "material": {"transmission": 1, "roughness": 0}},
    "ghost": {"shading": "flat", "material": {"opacity": 0.4}},
    "path": PATH | {"ground": "shadow", "lights": SUN},
    "path glass": PATH | {"material": {"transmission": 1, "roughness": 0, "color": "ffffff"}},
}


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("side", [1, -1], ids=["facing", "behind"])
def test_light_falls_as_on_a_solid_that_was_cut_beforehand(api, look, side):
    """A slab is cut from a long block. Light that crosses the slab may meet no triangle at all."""
    camera = {"eye": [2.5, -3.3 * side, 3], "target": [0, 0, -0.2], "fov": 45}
    view = LOOKS[look] | {"camera": camera, "passes": "color"}
    planes = [[0, -1, 0, 0.3], [0, 1, 0, 0.3], [0, 0, 1, 0.4]]
    cut = draw(api, mesh=api.upload_mesh(*block(1)), clip=planes, **view)["color"].astype(int)
    made = draw(api, mesh=api.upload_mesh(*block([1, 0.3, 0.7], (0, 0, -0.3))), **view)["color"]
    assert made[..., :3].std() > 3
    assert abs(cut - made).mean() < 0.2


def test_a_single_sided_solid_casts_its_shadow_through_a_cap(api):
    def single_sided(mesh):
        return api.upload(gltf(mesh[0].astype(np.float32), mesh[1].astype(np.uint32)))

    lamp = [{"type": "sun", "direction": [0.5, -1, 0.4], "intensity": 2}]
    view = LOOKS["lamp"] | {
        "lights": lamp,
        "passes": "color",
        "camera": {"eye": [3, 3, 4], "target": [0, 0, 0]},
    }
    cut = draw(api, mesh=single_sided(block(1)), clip=[0, 1, 0, 0.2], **view)["color"].astype(int)
    assert (
        abs(cut - draw(api, mesh=single_sided(block([1, 0.6, 1], (0, -0.4, 0))), **view)["color"]).mean()
        < 0.2
    )


def test_what_is_cut_away_gives_no_light(api):
    lamp = {"mesh": api.upload_mesh(*block(0.3, (0, 0, 1))), "material": {"emission": [5, 5, 5]}}
    view = PATH | {"instances": [{"mesh": api.upload_mesh(*sheet(0))}, lamp], "environment": "none"}
    lit, dark = (draw(api, **view, passes="radiance", clip=[0, 0, 1, d])["radiance"] for d in (1, 0.5))
    assert lit.mean() > 0.01
    assert not dark.any()


def test_planes_may_come_in_the_query(api):
    mesh = api.upload_mesh(*HOLLOW)
    forms = "0,0,1,0.2,1,0,0,0.5", "[[0,0,1,0.2],[1,0,0,0.5]]", "0,0,1,0.2"
    flat, nested, one = (api.get("/v1/render", mesh=mesh, clip=clip, **SIZE).ok() for clip in forms)
    assert flat.body == nested.body != one.body
    assert flat.headers["ETag"] != one.headers["ETag"]


@pytest.mark.parametrize(
    ("last", "words"), [("nan", "row 3"), ("-inf", "row 3"), ("1e999", "row 3"), ("x", '"x"'), ("", '""')]
)
def test_a_bad_plane_in_the_query_is_not_taken_for_an_id(api, last, words):
    api.get("/v1/render", mesh=api.upload_mesh(*block(1)), clip=f"0,0,1,{last}").problem(400, "clip", words)


@pytest.mark.parametrize(
    ("clip", "words"),
    [
        ([0, 0, 1], "3 numbers"),
        ([[0, 0, 1]], "N x 4"),
        ([[0, 0, 1, 0], [0, 0, 0, 1]], "clip[1] is no plane"),
        ([[0, 0, 1, 0]] * 17, "at most 16"),
        ([0, 0, 1, None], "clip"),
    ],
)
def test_bad_planes_are_refused(api, clip, words):
    api.post("/v1/render", mesh=api.upload_mesh(*block(1)), clip=clip).problem(400, words)
