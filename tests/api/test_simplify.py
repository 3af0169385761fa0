"""tessellate/simplify."""

import io
from itertools import combinations

import numpy as np
import pytest
import trimesh

from support.client import npz
from support.solids import box, grid, joined, sphere
from support.surfaces import area_and_volume, is_closed, stl_faces

ROUTE = "/v1/tessellate/simplify"
SURVEY = np.array([557820, 5108220, 300])


def simplify(api, shape, **params):
    return api.post(ROUTE, mesh=api.upload_mesh(*shape), format="npz", **params).npz()


def lumpy(seed, roughness=0.0):
    ball, random = trimesh.creation.icosphere(3), np.random.default_rng(seed)
    radii = 1 + 0.2 * np.sin(ball.vertices @ random.normal(size=(3, 3)) * 2).sum(1) / 3
    radii += random.normal(size=len(radii)) * roughness
    return np.rint(ball.vertices * radii[:, None] * 2**14) / 2**14, np.array(ball.faces)


def distance_between(api, one, other):
    """Both ways, at the vertices and at trimesh's random points."""
    found = []
    for start, end in [(one, other), (other, one)]:
        points = np.vstack(
            [start[0], trimesh.sample.sample_surface(trimesh.Trimesh(*start), 5000, seed=1)[0]]
        )
        found += [
            api.post("/v1/nearest", npz(points=points), mesh=api.upload_mesh(*end), format="npz")
            .npz()["distance"]
            .max()
        ]
    return max(found)


@pytest.mark.parametrize(
    ("seed", "aim"),
    [
        (0, {"max_triangles": 200}),
        (1, {"max_triangles": 31}),
        (2, {"tolerance": 0.03}),
        (3, {"tolerance": 0.04, "smooth": 3}),
    ],
)
def test_the_aim_holds_and_the_error_is_true(api, seed, aim):
    vertices, faces = lumpy(seed)
    shape = vertices + SURVEY * (seed % 2), faces
    made = simplify(api, shape, **aim)
    assert is_closed(made["faces"])
    assert (
        0.8 * aim.get("max_triangles", 0) < len(made["faces"]) <= aim.get("max_triangles", 0.7 * len(faces))
    )
    assert made["max_error"] <= aim.get("tolerance", 1)
    assert 0.9 < distance_between(api, shape, (made["vertices"], made["faces"])) / made["max_error"] < 1.03


@pytest.mark.parametrize("most", [40, 100, 400])
def test_thin_solids_stay_closed(api, most):
    """Left to the library, these get edges with four faces."""
    lattice = {
        "job": "tessellate/isosurface",
        "formula": "max(cos(x) + cos(y) + cos(z) + 1.2, x^2 + y^2 + z^2 - 36)",
        "domain": [-7, -7, -7, 7, 7, 7],
        "resolution": 24,
    }
    plate = api.upload_mesh(lumpy(most)[0] * (1, 1, 0.002), lumpy(most)[1])
    for mesh, budget in [(lattice, 3 * most), (plate, most)]:
        faces = stl_faces(
            api.post(ROUTE, json={"mesh": mesh, "max_triangles": budget, "format": "stl"}).ok().body
        )
        assert is_closed(faces)
        assert budget / 2 < len(faces) <= budget
    assert len(trimesh.Trimesh(np.zeros((faces.max() + 1, 3)), faces, process=False).split()) == 1


def test_a_scans_rare_folds_are_kept(api):
    """A low spike costs the library little to flatten."""
    vertices, faces = grid(64)
    vertices[:, 2] = np.sin(9 * vertices[:, 0]) * np.cos(7 * vertices[:, 1]) / 12
    tips = np.arange(10, 60, 10) * 65 + 32
    vertices[tips, 2] += 0.04
    made = simplify(api, (vertices, faces), max_triangles=600)
    assert np.linalg.norm(made["vertices"] - vertices[tips, None], axis=2).min(1).max() < 1e-6


def test_open_borders_stay_unless_the_budget_needs_them(api):
    vertices, faces = grid(16)
    vertices[:, 2] = np.sin(2 * vertices[:, 0]) / 8
    made = simplify(api, (vertices, faces), max_triangles=100, smooth=2)
    assert ((abs(made["vertices"][:, :2]).max(1) == 1).sum(), "warning" in made) == (64, False)
    made = simplify(api, (vertices, faces), max_triangles=20)
    assert len(made["faces"]) <= 20
    assert "borders" in str(made["warning"])
    assert area_and_volume(made)[0] == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize("kind", ["vertex", "face"])
def test_a_painted_patch_keeps_its_outline(api, kind):
    sheet = trimesh.Trimesh(*grid(20))
    red = abs(sheet.vertices if kind == "vertex" else sheet.triangles_center).max(1) < 0.401
    setattr(sheet.visual, f"{kind}_colors", np.where(red[:, None], (255, 0, 0, 255), (0, 0, 255, 255)))
    file = api.post(ROUTE, sheet.export(file_type="ply"), max_triangles=300, format="ply").ok().body
    made = trimesh.load(io.BytesIO(file), "ply", process=False)
    reds = made.visual.vertex_colors[made.faces, 0] if kind == "vertex" else made.visual.face_colors[:, :1]
    assert len(made.faces) <= 300
    assert made.area_faces[(reds == 255).all(1)].sum() == pytest.approx(0.64)
    assert made.area_faces[(reds == 0).all(1)].sum() > 2.9


def test_parts_and_uvs_are_kept(api):
    vertices, faces = grid(10)
    text = "".join(f"v {x} {y} {z}\nvt {x / 2 + 0.5} {y / 2 + 0.5}\n" for x, y, z in vertices)
    for name, half in zip("ab", np.split(faces + 1, 2), strict=True):
        text += f"o {name}\n" + "".join("f " + " ".join(f"{at}/{at}" for at in face) + "\n" for face in half)
    record = api.post(ROUTE, text.encode(), max_triangles=60, store=True).json()
    assert ([part["name"] for part in record["parts"]], record["area"]) == (["a", "b"], pytest.approx(4))
    rays = [[0.3, -0.01, 1, 0, 0, -1], [0.3, 0.01, 1, 0, 0, -1]]
    assert api.post("/v1/intersect", mesh=record["id"], split="parts", rays=rays).json()["instance"] == [0, 1]
    file = api.post(ROUTE, text.encode(), max_triangles=60, format="obj").ok().body
    made = trimesh.load(io.BytesIO(file), "obj", force="mesh", process=False)
    assert made.visual.uv == pytest.approx(made.vertices[:, :2] / 2 + 0.5, abs=1e-6)


def test_smoothing_keeps_each_shells_volume(api):
    rough, small = lumpy(5, 0.02), trimesh.Trimesh(*box((3, 3, 3), (4, 4, 4)))
    made = simplify(api, joined(rough, (small.vertices, small.faces)), smooth=10)
    large, cube = (
        trimesh.Trimesh(made["vertices"], faces) for faces in np.split(made["faces"], [len(rough[1])])
    )
    assert [large.volume, cube.volume] == pytest.approx([trimesh.Trimesh(*rough).volume, 1], rel=1e-4)
    assert large.face_adjacency_angles.mean() < trimesh.Trimesh(*rough).face_adjacency_angles.mean() / 2


def test_small_shells_are_dropped(api):
    vertices, faces = sphere(6)
    shape = joined((vertices, faces), (vertices / 10 + 3, faces), (vertices / 2 - 3, faces))
    made = simplify(api, shape, min_shell=0.01)
    assert (made["dropped_shells"], made["max_error"], len(made["faces"]), made["vertices"].max()) == (
        1,
        0,
        240,
        1,
    )
    api.post(ROUTE, mesh=api.upload_mesh(*shape), min_shell=0.9).problem(400, "min_shell", "3 shells")


def test_a_tolerance_keeps_specks_and_yields_to_the_budget(api):
    vertices, faces = lumpy(6)
    shape = joined((vertices, faces), (sphere(4)[0] / 1000 + 3, sphere(4)[1]))
    made = simplify(api, shape, tolerance=0.05)
    assert (made["vertices"].max() > 2.9, len(made["faces"]) < 700) == (True, True)
    made = simplify(api, shape, tolerance=1e-4, max_triangles=300)
    assert len(made["faces"]) <= 300
    assert "tolerance" in str(made["warning"])


def test_what_cannot_be_done_is_refused(api):
    corners = np.random.default_rng(0).random((7, 3))
    tangle = api.upload_mesh(corners, list(combinations(range(7), 3)))
    api.post(ROUTE, mesh=tangle).problem(400, "nothing to do")
    api.post(ROUTE, mesh=tangle, max_triangles=2).problem(422, "max_triangles", "too few")
