"""Mesh files: real ones, ones that name other files, and bad ones."""

import gzip
import io
import json
import shutil
import time

import numpy as np
import pytest
from PIL import Image

from support.daemon import BUILD, DATA
from support.exports import fbx_scene
from support.gltf import Document
from support.models import (
    CUBE,
    CUBE_FACES,
    SQUARE,
    SQUARE_COLLADA,
    SQUARE_FACES,
    SQUARE_FBX,
    binary_stl,
    data_uri,
    gltf,
    gltf_parts,
    gltf_text,
    mesh_3mf,
    model_3mf,
    package_3mf,
    reader_warnings,
    zipped,
)

MANIFEST = DATA / "manifest.json"
ENTRIES = json.loads(MANIFEST.read_text())["files"] if MANIFEST.exists() else []
REAL_MESHES = {entry["path"]: entry for entry in ENTRIES if "triangles" in entry}

CUBE_STL = binary_stl(CUBE[CUBE_FACES])
CUBE_OBJECT = f'<object id="1" name="cube">{mesh_3mf(CUBE, CUBE_FACES)}</object>'
SQUARE_OBJ = """v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0
vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1
usemtl my look
f 1/1 2/2 3/3 4/4
"""
SQUARE_PLY = """ply\nformat ascii 1.0
comment TextureFile a.png
element vertex 4\nproperty float x\nproperty float y\nproperty float z
element face 1\nproperty list uchar int vertex_indices\nproperty list uchar float texcoord
end_header
0 0 0\n1 0 0\n1 1 0\n0 1 0
4 0 1 2 3 8 0 0 1 0 1 1 0 1
"""


def post(api, file):
    return api.post("/v1/meshes", file)


def assert_measures(record, triangles, bounds, area=None):
    assert record["triangles"] == triangles
    np.testing.assert_allclose(record["bounds"], bounds, rtol=0, atol=2e-6 * np.abs(bounds).max())
    assert area is None or record["area"] == pytest.approx(area, rel=2e-5)
    assert sum(part["triangles"] for part in record["parts"]) == triangles


# ---- Real files


@pytest.mark.parametrize("path", REAL_MESHES or ["absent"])
def test_every_real_mesh_gives_its_measures(api, data, path):
    entry = REAL_MESHES[path]
    bounds, area = np.array(entry["bounds"]), entry.get("area")
    if path.endswith(".DAE"):  # inches with z up, which become metres with y up
        bounds, area = np.sort(bounds[:, [0, 2, 1]] * [0.0254, 0.0254, -0.0254], axis=0), area * 0.0254**2
    assert_measures(post(api, (data / path).read_bytes()).json(), entry["triangles"], bounds, area)


@pytest.mark.parametrize(
    ("name", "up", "unit", "first_part"),
    [
        ("multibody.stl", "z", None, "bodyB"),
        ("cornell_box.obj", "y", None, "floor"),
        ("orca_cube.3mf", "z", "millimeter", "Cube.stl"),
        ("cube_zip64.3mf", "z", "meter", "Part 1"),
        ("CesiumMilkTruck.glb", "y", "meter", "Cesium_Milk_Truck"),
        ("maya_pivots_7500_binary.fbx", "y", "centimeter", "pCube1"),
        ("teapot_instancenodes.DAE", "y", "meter", "Teapot01"),
    ],
)
def test_real_files_keep_their_conventions_and_are_refused_when_cut_short(
    api, data, name, up, unit, first_part
):
    file = (data / "meshes" / name).read_bytes()
    record = post(api, file).json()
    assert (record["up"], record["unit"], record["parts"][0]["name"]) == (up, unit, first_part)
    if not name.endswith(".obj"):  # which has no counts and no end mark
        post(api, file[: len(file) // 2]).problem(400)


# ---- Any format


@pytest.mark.parametrize("format", ["stl", "ply", "obj", "glb"])
def test_a_written_file_is_the_same_solid_to_another_reader(api, format):
    trimesh = pytest.importorskip("trimesh")
    file = api.get(f"/v1/meshes/{api.upload(gltf(CUBE, CUBE_FACES))}", format=format).ok().body
    mesh = trimesh.load_mesh(io.BytesIO(file), file_type=format)
    np.testing.assert_array_equal(mesh.triangles, CUBE[CUBE_FACES])


def test_stored_normals_do_not_change_the_picture(api):
    corners = CUBE[CUBE_FACES]
    right = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    files = [binary_stl(corners, normal) for normal in (right, 0, (np.nan, 1e30, -7))]
    assert len({api.post("/v1/render", file, width=48, height=48).ok().body for file in files}) == 1


SURVEY = np.array([500000.123, 4000000.456, 300.789])
SHIFT_3MF = f'transform="1 0 0 0 1 0 0 0 1 {" ".join(map(str, SURVEY))}"'
FAR_FILES = {
    "obj": "".join(f"v {x} {y} {z}\n" for x, y, z in CUBE + SURVEY).encode()
    + "".join(f"f {a} {b} {c}\n" for a, b, c in CUBE_FACES + 1).encode(),
    "3mf vertices": package_3mf(f'<object id="1">{mesh_3mf(CUBE + SURVEY, CUBE_FACES)}</object>'),
    "3mf transform": package_3mf(CUBE_OBJECT, f'<item objectid="1" {SHIFT_3MF}/>'),
    "gltf": gltf(CUBE, CUBE_FACES, nodes=[{"children": [1]}, {"mesh": 0, "translation": SURVEY.tolist()}]),
}


@pytest.mark.parametrize("name", FAR_FILES)
def test_survey_coordinates_keep_their_detail(api, name):
    mesh = api.get(f"/v1/meshes/{api.upload(FAR_FILES[name])}", format="npz").npz()
    np.testing.assert_allclose(mesh["vertices"][mesh["faces"]], CUBE[CUBE_FACES] + SURVEY, rtol=0, atol=1e-6)


# ---- Colours and textures, on a unit square


def four_colors(format="PNG"):
    file = io.BytesIO()
    pixels = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]], "u1")
    Image.fromarray(pixels.repeat(16, 0).repeat(16, 1)).save(file, format)
    return file.getvalue()


FOUR_COLORS = ["r", "g", "b", "rg"]


def quarters(api, file):
    """The strong channels of the square's quarters, in reading order."""
    camera = dict(eye=[0.5, 0.5, 5], target=[0.5, 0.5, 0], up=[0, 1, 0], projection="orthographic", height=1)
    picture = api.post("/v1/render", file, camera=camera, width=40, height=40, shading="flat").image()
    pixels = picture[[8, 8, 31, 31], [8, 27, 12, 31], :3]
    return [
        "".join(name for name, value in zip("rgb", pixel, strict=True) if value > 170) for pixel in pixels
    ]


def textured_gltf(image_uri, **texture):
    document, buffer = gltf_parts(
        SQUARE, SQUARE_FACES, TEXCOORD_0=np.float32([0, 1] + SQUARE[:, :2] * [1, -1])
    )
    document["meshes"][0]["primitives"][0]["material"] = 1
    document |= {
        "materials": [{}, {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **texture}}}],
        "textures": [{"source": 0}],
        "images": [{"uri": image_uri}],
        "extensionsUsed": ["KHR_texture_transform"],
    }
    return document, buffer


def textured_files():
    document, buffer = textured_gltf("../my%20maps/a.png")
    embedded, _ = textured_gltf(data_uri(four_colors(), "image/png"))
    uvs = "".join(f'<m:tex2coord u="{u}" v="{v}"/>' for u, v, _ in SQUARE)
    return {
        "obj": zipped(
            {
                "__MACOSX/chair/._Chair.OBJ": "a twin",
                "chair/Chair.OBJ": "mtllib my chair.MTL\n" + SQUARE_OBJ,
                "chair/my chair.mtl": "newmtl my look\r\nKd 0 0 0\r\n"
                "map_Kd -s 1 1 1 C:\\Users\\me\\Wood 1.JPG\r\n",
                "textures/wood 1.jpg": four_colors("JPEG"),
            }
        ),
        "ply": zipped(
            {
                "scan.ply": SQUARE_PLY,
                "a.png": four_colors(),
            }
        ),
        "3mf": package_3mf(
            '<m:texture2d id="2" path="/3D/a.png"/>'
            f'<m:texture2dgroup id="3" texid="2">{uvs}</m:texture2dgroup>'
            '<object id="1" pid="3" pindex="0">'
            + mesh_3mf(SQUARE, SQUARE_FACES, ('p1="0" p2="1" p3="2"', 'p1="0" p2="2" p3="3"'))
            + "</object>",
            more={"3D/a.png": four_colors()},
        ),
        "gltf": zipped(
            {
                "a.png": b"a namesake in the wrong folder",
                "model/scene.gltf": gltf_text(document, "./scene%201.bin"),
                "model/scene 1.bin": buffer,
                "my maps/a.png": four_colors(),
            }
        ),
        "collada": zipped({"doc.dae": SQUARE_COLLADA, "images/a b.png": four_colors()}),
        "fbx": zipped({"a.fbx": SQUARE_FBX, "a.png": four_colors()}),
        "embedded gltf": b"\xef\xbb\xbf" + gltf_text(embedded, data_uri(buffer)),
    }


@pytest.mark.parametrize("name", textured_files())
def test_a_texture_lies_the_right_way_up_and_survives_glb(api, name):
    file = textured_files()[name]
    record = post(api, file).json()
    assert reader_warnings(record) == []
    assert quarters(api, file) == FOUR_COLORS
    assert quarters(api, api.get(f"/v1/meshes/{record['id']}", format="glb").ok().body) == FOUR_COLORS


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        ({"offset": [0.5, 0]}, ["g", "r", "rg", "b"]),
        ({"offset": [0, 0.5], "scale": [0.5, 0.5]}, ["b"] * 4),
        ({"offset": [0, 1], "rotation": np.pi / 2}, ["b", "r", "rg", "g"]),
    ],
)
def test_gltf_texture_transforms(api, transform, expected):
    image = data_uri(four_colors(), "image/png")
    document, buffer = textured_gltf(image, extensions={"KHR_texture_transform": transform})
    assert quarters(api, gltf_text(document, data_uri(buffer))) == expected


def test_plain_colors(api):
    obj = zipped({"a.obj": SQUARE_OBJ + "mtllib a.mtl\n", "a.mtl": "newmtl my look\nKd 0 1 1\n"})
    assert quarters(api, obj) == ["gb"] * 4
    groups = (
        '<basematerials id="2"><base name="a" displaycolor="#FF0000"/></basematerials>'
        '<m:colorgroup id="3"><m:color color="#00ff00FF"/><m:color color="#0000FF"/></m:colorgroup>'
    )
    for extra, expected in [('pid="3" p1="1"', "r r b b"), ('pid="3" p1="1" p2="0" p3="0"', "r r b g")]:
        square = f'<object id="1" pid="2" pindex="0">{mesh_3mf(SQUARE, SQUARE_FACES, (extra,))}</object>'
        assert quarters(api, package_3mf(groups + square)) == expected.split()


def test_fbx_says_which_way_is_up_and_warns_of_lost_detail(api):
    record = post(
        api, SQUARE_FBX.replace("0,0,0,1,0,0,1,1,0,0,1,0", "0,0,1e6,1,0,1e6,1,1,1e6,0,1,1e6").encode()
    ).json()
    assert (record["up"], record["unit"], record["bounds"][1]) == ("z", "inch", [1, 1, 1e6])
    assert "float32" in reader_warnings(record)[-1]


def test_gltf_colors_are_linear(api):
    document, buffer = gltf_parts(SQUARE, SQUARE_FACES, COLOR_0=np.float32([[0.2158605, 0, 1]] * 4))
    obj = api.get(f"/v1/meshes/{api.upload(gltf_text(document, data_uri(buffer)))}", format="obj").ok().body
    first_vertex = obj.splitlines()[1].split()
    assert [round(255 * float(word)) for word in first_vertex[4:]] == [128, 0, 255]


# ---- Files that name other files


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (b"mtllib chair.mtl\n" + SQUARE_OBJ.encode(), '"chair.mtl" is missing; upload it with the model'),
        (zipped({"a.obj": "mtllib a.mtl\n" + SQUARE_OBJ, "a.mtl": "newmtl other\n"}), '"my look"'),
        (
            zipped({"a.obj": "mtllib a.mtl\n" + SQUARE_OBJ, "a.mtl": "newmtl my look\nmap_Kd b.png"}),
            '"b.png" is missing',
        ),
        (
            zipped(
                {
                    "a.obj": "mtllib a.mtl\n" + SQUARE_OBJ,
                    "a.mtl": "newmtl my look\nmap_Kd b.tga",
                    "b.tga": "?",
                }
            ),
            "PNG or a JPEG",
        ),
        (gltf_text(textured_gltf("wood.png")[0], data_uri(textured_gltf("")[1])), '"wood.png" is missing'),
        (zipped({"stl/a.stl": CUBE_STL, "a.obj": SQUARE_OBJ}), '"a.obj" was read'),
    ],
    ids=["library", "material", "texture", "texture format", "gltf texture", "two formats"],
)
def test_what_is_left_out_is_named(api, file, words):
    record = post(api, file).json()
    assert record["triangles"] == 2
    assert [words in warning for warning in reader_warnings(record)] == [True]


def test_a_file_on_the_server_is_never_opened(api, tmp_path):
    document, buffer = gltf_parts(SQUARE, SQUARE_FACES)
    (tmp_path / "there.bin").write_bytes(buffer)
    (tmp_path / "there.mtl").write_text("newmtl my look\nKd 1 0 0\n")
    post(api, gltf_text(document, str(tmp_path / "there.bin"))).problem(400, "there.bin", "is missing", "zip")
    assert (
        "is missing" in post(api, f"mtllib {tmp_path}/there.mtl\n{SQUARE_OBJ}".encode()).json()["warnings"][0]
    )


def test_wrappings_come_off(api):
    for file in [
        gzip.compress(zipped({"cube.stl": CUBE_STL})),
        zipped({"cube.3mf": package_3mf(CUBE_OBJECT)}),
    ]:
        assert_measures(post(api, file).json(), 12, [[0, 0, 0], [1, 1, 1]], 6)


# ---- Nodes and components


def group(id, *components):
    listed = "".join(f"<component {component}/>" for component in components)
    return f'<object id="{id}"><components>{listed}</components></object>'


def test_3mf_components_compose_across_parts(api):
    mirrored = 'objectid="1" p:path="/3D/Objects/a.model" transform="-2 0 0 0 1 0 0 0 1 0 0 0"'
    modifier = f'<object id="2" type="other">{mesh_3mf(CUBE * 99, CUBE_FACES)}</object>'
    file = package_3mf(
        group(1, mirrored, 'objectid="2"') + modifier,
        '<item objectid="1" transform="0 1 0 -1 0 0 0 0 1 10 0 0"/>',
        {"3D/Objects/a.model": model_3mf(CUBE_OBJECT, '<item objectid="1"/>')},
    )
    record = post(api, file).json()
    assert_measures(record, 12, [[9, -2, 0], [10, 0, 1]], 10)
    assert (record["volume"], record["unit"], record["parts"][0]["name"]) == (2, "inch", "cube")
    assert "modifiers" in record["warnings"][0]


def test_gltf_nodes_become_parts_that_face_outwards(api):
    nodes = [{"mesh": 0, "name": "left", "scale": [-2, 1, 1]}, {"mesh": 0, "translation": [3, 0, 0]}]
    record = post(api, gltf(CUBE, CUBE_FACES, nodes=nodes, scenes=[{"nodes": [1, 0]}])).json()
    assert_measures(record, 24, [[-2, 0, 0], [4, 1, 1]], 16)
    assert record["volume"] == pytest.approx(3)
    assert [part["name"] for part in record["parts"]] == ["shape", "left"]


# ---- Bad files


def doubling_3mf(levels):
    groups = "".join(group(id, *[f'objectid="{id - 1}"'] * 2) for id in range(2, levels + 2))
    return package_3mf(CUBE_OBJECT + groups, f'<item objectid="{levels + 1}"/>')


def with_flipped_bit(file, at):
    return file[:at] + bytes([file[at] ^ 1]) + file[at + 1 :]


BAD_FILES = {
    "truncated stl": (CUBE_STL[:-7], 400, "12 triangles", "truncated"),
    "stl count": (CUBE_STL[:80] + b"\xff\xff\xff\x07" + CUBE_STL[85:], 400, "134217727 triangles"),
    "stl nan": (binary_stl(CUBE[CUBE_FACES] * [1, 1, np.nan]), 400, "triangle 0", "NaN"),
    "obj index": (b"v 0 0 0\nf 1 1 2\n", 400, "line 2", "index 2"),
    "bytes in a message": (b"v 0 0 \xff\x1b<b>\n", 400, "line 1", "expected a number"),
    "step": (b"ISO-10303-21;\nHEADER;\n", 400, "STEP"),
    "point cloud": (b"v 0 0 0\nv 1 1 1\n", 400, "point cloud"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\n", 400, "Git LFS"),
    "zip of nothing": (zipped({"notes.txt": "hello"}), 400, "no model"),
    "zip of a bad file": (zipped({"a.stl": CUBE_STL[:-7]}), 400, "a.stl", "truncated"),
    "truncated zip": (zipped({"a.stl": CUBE_STL})[:-30], 400, "truncated"),
    "damaged zip": (with_flipped_bit(zipped({"a.stl": CUBE_STL}), 60), 400, "a.stl", "damaged"),
    "3mf xml": (package_3mf("<object>"), 400, "main part.model", "line 5", "id"),
    "3mf unclosed": (package_3mf('<object id="1">'), 400, "line 5", "mismatched tag"),
    "3mf doctype": (zipped({"3D/3dmodel.model": "<!DOCTYPE model []><model/>"}), 400, "DOCTYPE"),
    "3mf index": (package_3mf(f'<object id="1">{mesh_3mf(SQUARE, [[0, 1, 4]])}</object>'), 400, "index 4"),
    "3mf nan": (
        package_3mf(f'<object id="1">{mesh_3mf([[0, np.nan, 0]], [])}</object>'),
        400,
        "y of <vertex>",
    ),
    "3mf object": (package_3mf(CUBE_OBJECT, '<item objectid="7"/>'), 400, "no object 7"),
    "3mf part": (package_3mf(group(1, 'objectid="1" p:path="/3D/gone.model"')), 400, "gone.model"),
    "3mf cycle": (package_3mf(group(1, 'objectid="2"') + group(2, 'objectid="1"')), 400, "of itself"),
    "3mf with no build": (package_3mf(CUBE_OBJECT, ""), 400, "no items"),
    "3mf of 2^60 cubes": (doubling_3mf(60), 413, "max-instances"),
    "gltf index": (gltf(SQUARE, np.uint32([[0, 1, 2], [0, 2, 4]])), 400, "index"),
    "gltf nan": (gltf(SQUARE * np.float32("nan"), SQUARE_FACES), 400, "NaN"),
    "gltf cycle": (gltf(SQUARE, SQUARE_FACES, nodes=[{"mesh": 0, "children": [0]}]), 400, "recursive"),
    "gltf 1": (gltf(SQUARE, SQUARE_FACES, asset={"version": "1.0"}), 400, "glTF 2.0"),
    "fbx": (b"Kaydara FBX Binary  \0\x1a\0" + bytes(range(200)), 400, "FBX", "damaged"),
    "collada index": (SQUARE_COLLADA.replace("<p>0 1 2", "<p>0 1 nan").encode(), 400, "line 18", '"nan"'),
    "collada": (b"<?xml version='1.0'?>\n<COLLADA><library", 400, "Collada", "damaged"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(api, name):
    file, status, *words = BAD_FILES[name]
    post(api, file).problem(status, *words)


def test_limits_hold_after_unpacking_and_flattening(start_daemon):
    api = start_daemon(max_upload=100_000, max_triangles=1000).api
    post(api, zipped({"a.obj": SQUARE_OBJ + " " * 100_000})).problem(413, "max-upload")
    post(api, package_3mf(CUBE_OBJECT + " " * 100_000)).problem(413, "max-upload")
    post(api, doubling_3mf(7)).problem(413, "max-triangles")
    many = gltf(CUBE, CUBE_FACES, nodes=[{"mesh": 0}] * 84, scenes=[{"nodes": list(range(84))}])
    post(api, many).problem(413, "max-triangles")
    assert post(api, doubling_3mf(6)).json()["triangles"] == 768


def test_an_importer_that_outgrows_its_memory_fails_alone(start_daemon):
    api = start_daemon(import_memory=100 << 20).api
    document = Document()
    stream = {"buffer": 0, "byteLength": 48, "byteStride": 12, "count": 20_000_000, "mode": "ATTRIBUTES"}
    document["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": stream}
    post(api, document.glb()).problem(422, "import-memory")
    assert post(api, fbx_scene()).json()["triangles"] == 2


def test_an_importer_that_hangs_or_crashes_fails_alone(start_daemon, tmp_path):
    """A copy of the daemon, installed with a script for its importer."""
    importer, started = tmp_path / "libexec/facetd/facetd-import", tmp_path / "started"
    importer.parent.mkdir(parents=True)
    importer.write_text(
        f"#!/bin/sh\nulimit -c 0\n[ -e {started} ] && kill -SEGV $$\n: >{started}\nexec sleep 100\n"
    )
    importer.chmod(0o755)
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(BUILD / "lib")  # a bundle's libraries
    api = start_daemon(program=[shutil.copy(BUILD / "facetd", tmp_path / "bin")], import_timeout=1).api
    file, other = fbx_scene(), api.another()
    api.send("POST", "/v1/render", file)
    deadline = time.monotonic() + 30
    while not started.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    post(other, file).problem(400, "crashed")
    assert post(other, CUBE_STL).json()["triangles"] == 12
    api.receive().problem(422, "import-timeout")
    other.close()
