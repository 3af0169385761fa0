"""tests/unit/test_subdivision.c holds the rules themselves against OpenSubdiv."""

import io

import numpy as np
import pytest

from support.client import npy, npz
from support.surfaces import area_and_volume, is_closed

ROUTE = "/v1/tessellate/subdivision"
CORNERS = np.array([[x, y, z] for x in (-1.0, 1.0) for y in (-1, 1) for z in (-1, 1)])
QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
SQUARE = b"v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"


@pytest.fixture
def cube(api):
    return api.upload_mesh(CORNERS, QUADS)


def subdivide(api, body=None, **query):
    return api.post(ROUTE, body, format="npz", **query).npz()


def test_a_cube_takes_its_known_points(api, cube):
    mesh = subdivide(api, mesh=cube)
    assert mesh["faces"].shape == (48, 3) and is_closed(mesh["faces"])
    assert mesh["vertices"][:8] == pytest.approx(CORNERS * 5 / 9)
    assert np.sort(np.abs(mesh["vertices"][8:])).tolist() == [[0, 0.75, 0.75]] * 12 + [[0, 0, 1]] * 6
    for levels in (1, 3):
        assert subdivide(api, mesh=cube, levels=levels, limit=True)["vertices"][:8] == pytest.approx(
            CORNERS / 2
        )


def test_bilinear_and_sharp_creases_keep_the_cube(api, cube):
    creases = [[quad[at - 1], quad[at], 10] for quad in QUADS.tolist() for at in range(4)]
    for options in ({"scheme": "bilinear"}, {"creases": creases}, {"creases": creases, "scheme": "loop"}):
        mesh = subdivide(api, mesh=cube, levels=3, limit=True, **options)
        assert area_and_volume(mesh) == pytest.approx((24, 8))


def test_a_sharper_crease_keeps_more_volume(api, cube):
    def volume(sharpness):
        return area_and_volume(
            subdivide(api, mesh=cube, levels=4, creases=[[0, 1, sharpness], [3, 1, sharpness]])
        )[1]

    assert volume(0) == area_and_volume(subdivide(api, mesh=cube, levels=4, creases=[]))[1]
    assert volume(0) < volume(0.5) < volume(1) < volume(2.5) < volume(10) == volume(1e30)


def test_a_hundred_triangles_on_one_edge(api):
    turns = np.arange(100) * np.pi / 50
    vertices = np.vstack([[0, 0, 0], [0, 0, 1], np.column_stack([np.cos(turns), np.sin(turns), turns * 0])])
    book = api.upload_mesh(vertices, [[0, 1, 2 + page] for page in range(100)])
    mesh = subdivide(api, mesh=book, scheme="loop", levels=1)
    assert (len(mesh["faces"]), len(mesh["vertices"])) == (400, 303)


@pytest.mark.parametrize("scheme", ["catmull-clark", "loop"])
def test_an_stl_is_welded_first(api, cube, scheme):
    triangles = api.get(f"/v1/meshes/{cube}", format="npz").npz()
    stl = api.get(f"/v1/meshes/{cube}", format="stl").ok().body
    expected = subdivide(api, mesh=api.upload_mesh(**triangles), scheme=scheme, levels=2)
    mesh = subdivide(api, stl, scheme=scheme, levels=2)
    assert is_closed(mesh["faces"])
    assert mesh["vertices"][mesh["faces"]] == pytest.approx(expected["vertices"][expected["faces"]], abs=1e-6)
    assert not is_closed(subdivide(api, stl, scheme=scheme, weld=False)["faces"])


def test_a_stored_result_keeps_its_quads_and_goes_on(api, cube):
    record = api.post(ROUTE, mesh=cube, levels=2, store=True).json()
    assert (record["vertices"], record["triangles"], record["up"]) == (98, 192, "z")
    stepwise, direct = subdivide(api, mesh=record["id"]), subdivide(api, mesh=cube, levels=3)
    assert stepwise["vertices"][stepwise["faces"]] == pytest.approx(
        direct["vertices"][direct["faces"]], abs=1e-6
    )
    lines = api.post(ROUTE, mesh=cube, format="obj").ok().body.splitlines()
    assert [len(line.split()) for line in lines if line.startswith(b"f ")] == [5] * 24


def test_a_distant_cage_keeps_its_detail(api, cube):
    far = np.array([500000, 4000000, 300])
    moved = subdivide(
        api, mesh=api.upload_mesh(CORNERS / 8 + far, QUADS), levels=2, displacement="(z - 300) / 4"
    )
    near = subdivide(api, mesh=cube, levels=2, displacement="z / 4")
    assert np.abs((moved["vertices"] - far) * 8 - near["vertices"]).max() < 1e-5


def test_a_formula_displaces_along_the_normal(api, cube):
    mesh = subdivide(
        api, SQUARE, scheme="bilinear", levels=3, displacement="x + 2*y^2", displacement_scale=0.5
    )
    x, y, z = mesh["vertices"].T
    assert z == pytest.approx((x + 2 * y**2) / 2)
    swollen = subdivide(api, mesh=cube, levels=2, limit=True, displacement=0.25)
    assert swollen["vertices"][:8] == pytest.approx(CORNERS * (0.5 + 0.25 / 3**0.5))


def test_an_image_displaces_through_the_uvs(api):
    image_module = pytest.importorskip("PIL.Image")
    square = api.upload(SQUARE)
    grey = np.array([[0, 51, 102, 153], [102, 153, 204, 255]], np.uint8)
    options = {
        "mesh": square,
        "scheme": "bilinear",
        "levels": 3,
        "displacement_midlevel": 0.5,
        "displacement_scale": 2,
    }
    files = [npy(grey / 255), npz(displacement=grey)]
    for pixels in (grey, grey.astype(np.uint16) * 257, np.dstack([grey, grey, grey, 255 - grey])):
        image_module.fromarray(pixels).save(file := io.BytesIO(), "png")
        files.append(file.getvalue())
    meshes = [subdivide(api, file, **options) for file in files]
    for value in (api.post("/v1/arrays", files[-1]).json()["id"], grey / 255):
        meshes.append(subdivide(api, displacement=value, **options))
    for mesh in meshes:
        x, y, z = mesh["vertices"].T
        expected = 0.2 * np.clip(4 * x - 0.5, 0, 3) + 0.4 * np.clip(1.5 - 2 * y, 0, 1)
        assert z == pytest.approx(2 * expected - 1, abs=1e-6)


def test_real_files_keep_their_parts_and_close_their_seams(api, data):
    for name in ("CesiumMilkTruck.glb", "groups.obj", "multibody.stl", "scan_vertex_colours.obj"):
        original = api.post("/v1/meshes", (data / "meshes" / name).read_bytes()).json()
        record = api.post(ROUTE, mesh=original["id"], scheme="bilinear", store=True).json()
        assert [part["name"] for part in record["parts"]] == [part["name"] for part in original["parts"]]
        assert record["up"] == original["up"] and np.allclose(record["bounds"], original["bounds"])
        before, after = (
            api.get("/v1/render", mesh=mesh["id"], width=96, height=96, shading="flat").image().astype(int)
            for mesh in (original, record)
        )
        assert np.abs(before - after).mean() < 0.5
    noise = api.post("/v1/arrays", npy(np.random.default_rng(1).random((16, 16)))).json()["id"]
    assert is_closed(subdivide(api, (data / "meshes/spot.obj").read_bytes(), displacement=noise)["faces"])
    assert is_closed(subdivide(api, (data / "meshes/BoxInterleaved.glb").read_bytes())["faces"])


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"levels": 0}, 400, "levels"),
        ({"levels": 12}, 422, "would make 201326592 triangles; the limit is 200000000"),
        ({"levels": 30}, 422, "max-triangles"),
        ({"scheme": "butterfly"}, 400, "catmull-clark"),
        ({"creases": [[0, 1]]}, 400, "N x 3"),
        ({"creases": [[0, 1, 1], [0, 8, 1]]}, 400, "creases: row 1: there is no vertex 8"),
        ({"creases": [[0.5, 1, 1]]}, 400, "no vertex 0.5"),
        ({"creases": [[0, 1, -1]]}, 400, "sharpness"),
        ({"creases": [[0, 7, 1]]}, 400, "between vertices 0 and 7"),
        ({"displacement": "x +"}, 400, "displacement"),
        ({"displacement": "sqrt(x)"}, 400, "undefined"),
        ({"displacement": 1e30, "displacement_scale": 1e30}, 400, "beyond"),
        ({"displacement": [[1]]}, 400, "UVs"),
        ({"displacement": [1, 2]}, 400, "displacement: its shape"),
        ({"displacement": {"formula": "x"}}, 400, "displacement"),
        ({"displacement": "f" * 64}, 404, "displacement"),
    ],
)
def test_bad_input_is_named(api, cube, request_, status, words):
    api.post(ROUTE, json={"mesh": cube, **request_}).problem(status, words)


def test_bad_cages_are_named(api):
    api.post(ROUTE).problem(400, "mesh")
    api.post(ROUTE, SQUARE, displacement=[[]]).problem(400, "at least one pixel")
    api.post(ROUTE, b"v 0 0 0\nv 0 0 0\nv 1 0 0\nf 1 2 3\n").problem(400, "three different vertices")
    turns = np.arange(65536) * 2 * np.pi / 65536
    disc = api.upload_mesh(np.column_stack([np.cos(turns), np.sin(turns), turns * 0]), [np.arange(65536)])
    api.post(ROUTE, mesh=disc).problem(422, "65536 corners; the limit is 65535")
