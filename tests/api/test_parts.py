"""`parts`, and what a download does to a mesh, against files that hold only those parts."""

import numpy as np
import pytest

from support.client import npz
from support.solids import box, sphere
from support.surfaces import area_and_volume

NAMES = ["base", "left arm", "2", "base", "a,b"]
SOLIDS = [
    (vertices * 0.7 + [place, 0.1 * place, 0], faces)
    for place, (vertices, faces) in enumerate([sphere(4), box(), sphere(5), box(), sphere(3)])
]
FIRSTS = np.cumsum([0] + [len(faces) for _, faces in SOLIDS])
DOWN = np.array([[x, y, 3, 0, 0, -1] for x in np.linspace(-1, 5, 41) for y in (0.21, 0.43)])


def model(parts):
    lines, first = [], 1
    for part in parts:
        vertices, faces = SOLIDS[part]
        lines += [f"o {NAMES[part]}", *("v {} {} {}".format(*vertex) for vertex in vertices)]
        lines += ["f {} {} {}".format(*face) for face in faces + first]
        first += len(vertices)
    return "\n".join(lines).encode()


@pytest.fixture
def whole(api):
    return api.upload(model(range(5)))


def in_the_file(triangles, parts):
    return np.concatenate([*(np.arange(FIRSTS[part], FIRSTS[part + 1]) for part in parts), [-1]])[triangles]


@pytest.mark.parametrize(
    ("given", "parts"),
    [("1", [1]), ("4,1", [1, 4]), ("left arm,2", [1, 2]), ("a,b", [4]), (["a,b", 0, 2], [0, 2, 4])],
)
def test_jobs_see_the_kept_parts_with_the_files_numbers(api, whole, given, parts):
    alone = api.upload(model(parts))
    for route, body, query in [
        ("intersect", npz(rays=DOWN), {}),
        ("intersect", npz(rays=DOWN), {"mode": "all"}),
        ("nearest", npz(points=DOWN[:, :3]), {}),
        ("collide", None, {"split": "parts", "clearance": 9}),
        ("tessellate/subdivision", None, {"fields": "faces"}),
    ]:
        cut = api.post(f"/v1/{route}", body, mesh=whole, parts=given, format="npz", **query).npz()
        expected = api.post(f"/v1/{route}", body, mesh=alone, format="npz", **query).npz()
        for name, column in expected.items():
            if name == "faces":
                assert cut[name].shape == column.shape
            else:
                numbered = in_the_file(column, parts) if name.startswith("triangle") else column
                np.testing.assert_allclose(cut[name], numbered, rtol=0, atol=1e-6)


def test_parts_of_a_mesh_that_a_job_makes(api, whole):
    smooth = {"job": "tessellate/subdivision", "mesh": whole}
    stored = api.post("/v1/tessellate/subdivision", mesh=whole, store=True).json()["id"]
    answers = [
        api.post("/v1/intersect", json={"mesh": mesh, "parts": [1, 4], "rays": DOWN}).json()
        for mesh in (smooth, stored)
    ]
    assert answers[0] == answers[1]
    assert max(answers[0]["triangle"]) > FIRSTS[-1]


def test_a_download_keeps_only_the_parts(api, whole):
    for file_format in ("npz", "obj"):
        cut = api.get(f"/v1/meshes/{whole}", format=file_format, parts="1,4").ok()
        assert cut.body == api.get(f"/v1/meshes/{api.upload(model([1, 4]))}", format=file_format).body


def test_a_download_is_moved_and_then_turned(api):
    vertices, faces = box((1, 2, 3), (2, 4, 6))
    mesh = api.post("/v1/meshes", npz(vertices=vertices, faces=faces), up="y").json()["id"]
    transform = {"scale": [-2, 1, 1], "translate": [1e7, 0, 0]}
    moved = api.get(f"/v1/meshes/{mesh}", format="npz", transform=transform, up="z").npz()
    x, y, z = vertices.T
    np.testing.assert_array_equal(moved["vertices"], np.column_stack([1e7 - 2 * x, -z, y]))
    assert area_and_volume(moved | {"vertices": moved["vertices"] - [1e7, 0, 0]})[1] == pytest.approx(12)
    np.testing.assert_array_equal(
        api.get(f"/v1/meshes/{mesh}", format="npz", up="y").npz()["vertices"], vertices
    )


def test_a_mirrored_download_keeps_its_polygons_and_their_uvs(api):
    quad = api.upload(
        b"v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"
    )
    text = api.get(f"/v1/meshes/{quad}", format="obj", transform={"scale": [1, 1, -1]}).ok().body.decode()
    rows = [line.split() for line in text.splitlines() if line]
    uvs = [[float(word) for word in row[1:]] for row in rows if row[0] == "vt"]
    (face,) = [[word.split("/") for word in row[1:]] for row in rows if row[0] == "f"]
    assert [corner[0] for corner in face] == ["1", "4", "3", "2"]
    assert [uvs[int(corner[1]) - 1] for corner in face] == [[0, 0], [0, 1], [1, 1], [1, 0]]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"parts": "leg"}, ['no part "leg"', '1 "left arm"']),
        ({"parts": "0,9"}, ["no part 9"]),
        ({"parts": "left arm,leg,0"}, ['no part "leg";']),
        ({"parts": []}, ["empty"]),
        ({"parts": -1}, ["whole number"]),
        ({"plate": 2}, ["from 1 to 1"]),
        ({"plate": 0}, ["from 1 to 1"]),
        ({"animation": "walk"}, ['no animation "walk"', "none"]),
        ({"time": 1}, ["needs animation"]),
    ],
)
def test_what_the_mesh_lacks_is_named(api, whole, query, words):
    api.post("/v1/broadphase", mesh=whole, **query).problem(400, *words)
    api.get(f"/v1/meshes/{whole}", format="stl", **query).problem(400, *words)


def test_choices_need_a_single_mesh(api, whole):
    api.post("/v1/broadphase", instances=[{"mesh": whole}], parts=1).problem(
        400, "parts is for a single mesh"
    )
    api.get(f"/v1/meshes/{whole}", parts=1).problem(400, "format")
