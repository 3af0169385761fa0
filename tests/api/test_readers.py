"""The readers other than glTF's, on files as their programs write them."""

import io
import json
import re
import shutil
import struct

import numpy as np
import pytest
from PIL import Image

from support.daemon import BUILD
from support.exports import (
    collada,
    collada_mesh,
    collada_source,
    fbx_curve,
    fbx_scene,
    ms3d,
    step_boxes,
)
from support.models import (
    CUBE,
    CUBE_FACES,
    SQUARE,
    SQUARE_FACES,
    binary_stl,
    mesh_3mf,
    package_3mf,
    reader_warnings,
    zipped,
)

CUBE_STL = binary_stl(CUBE[CUBE_FACES])
RED, GREEN, BLUE = [255, 0, 0], [0, 255, 0], [0, 0, 255]


def post(api, file, **params):
    if isinstance(file, dict):
        return api.post("/v1/meshes", **file)
    return api.post("/v1/meshes", file.encode() if isinstance(file, str) else file, **params)


def read(api, file, **params):
    return post(api, file, **params).json()


def download(api, record, format, **params):
    return api.get(f"/v1/meshes/{record['id']}", format=format, **params)


def from_above(api, record, size=40):
    """The unit square, unlit, with y up."""
    camera = dict(eye=[0.5, 0.5, 5], target=[0.5, 0.5, 0], up=[0, 1, 0], projection="orthographic", height=1)
    request = dict(mesh=record["id"], camera=camera, width=size, height=size, shading="flat")
    return api.post("/v1/render", **request).image()[..., :3]


def color_at(api, record, x, y):
    return from_above(api, record)[int(40 * (1 - y)), int(40 * x)].tolist()


def halves():
    file = io.BytesIO()
    Image.fromarray(np.uint8([[RED] * 16 + [GREEN] * 16] * 4)).save(file, "PNG")
    return file.getvalue()


def assert_bounds(record, bounds, within=1e-5):
    np.testing.assert_allclose(record["bounds"], bounds, rtol=0, atol=within)


def assert_posed(api, record, time, bounds, within=1e-4):
    vertices = download(api, record, "npz", animation=0, time=time).npz()["vertices"]
    np.testing.assert_allclose([vertices.min(0), vertices.max(0)], bounds, rtol=0, atol=within)


# ---- Real files


@pytest.mark.parametrize(
    "path",
    [
        "animated/jeep.zip",
        "animated/maya_skinned_pivot_7700_ascii.fbx",
        "points/autzen.ply",
        "points/points_agisoft.xyz",
        "points/points_cloudcompare.xyz",
        "quirks/beetle_binary.off",
        "quirks/maya_audio_7500_binary.fbx",
    ],
)
def test_a_real_file_agrees_with_its_facts(api, data, path):
    entries = json.loads((data / "manifest.json").read_text())["files"]
    facts = next(entry["facts"] for entry in entries if entry["path"] == path)
    record = read(api, (data / path).read_bytes())
    assert_bounds(record, facts.get("bounds", record["bounds"]), 1e-4)
    assert all(record[count] == facts[count] for count in {"vertices", "triangles"} & set(facts))


# ---- STL, PLY and OFF

PLY_HEADER = """ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z
element face {}\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n0 1 0\n"""


def text_stl(end_loop):
    facets = "".join(
        "facet normal 0 0 0\nouter loop\n"
        + "".join(f"vertex {x} {y} {z}\n" for x, y, z in corners)
        + f"{end_loop}\nend facet\n"
        for corners in CUBE[CUBE_FACES]
    )
    return f"solid a\n{facets}end solid a\n"


def binary_off(order, after_face):
    faces = b"".join(struct.pack(f"{order}4i", 3, *face) + after_face for face in CUBE_FACES)
    return b"OFF BINARY\n" + struct.pack(f"{order}3i", 8, 12, 0) + CUBE.astype(f"{order}f4").tobytes() + faces


@pytest.mark.parametrize(
    ("file", "triangles", "warning"),
    [
        (PLY_HEADER.format(1) + "nan nan nan\n3 0 1 2\n", 1, None),
        (PLY_HEADER.format(3) + "1 inf 0\n3 0 1 3\n3 0 1 2\n4 0 1 3 2\n", 1, "NaN or infinite vertex"),
        (PLY_HEADER.format(1) + "1 1 0\n3 0 1 2 255 0 0\n", 1, "more values"),
        (text_stl("end loop"), 12, None),
        (CUBE_STL[:80] + struct.pack("<I", 13) + CUBE_STL[84:], 12, "counts 13"),
        (binary_off(">", struct.pack(">i3f", 3, 1, 0, 0)), 12, None),
        (binary_off(">", bytes(4)), 12, None),
        (binary_off("<", b""), 12, None),
    ],
    ids=["unused nan", "used nan", "extra", "end loop", "count", "off colours", "off", "off little-endian"],
)
def test_files_that_are_not_quite_right(api, file, triangles, warning):
    record = read(api, file)
    assert (record["triangles"], record["area"]) == (triangles, triangles / 2)
    assert [warning in text for text in reader_warnings(record)] == [True] * bool(warning)


def test_a_zip_of_several_models_has_a_part_for_each(api):
    lid = binary_stl(CUBE[CUBE_FACES] + [3, 0, 0])
    record = read(api, zipped({"kit/base.stl": CUBE_STL, "kit/lid.STL": lid, "kit/notes.txt": "glue"}))
    assert [(part["name"], part["triangles"]) for part in record["parts"]] == [("base", 12), ("lid", 12)]
    assert (record["bounds"][1], record["up"], reader_warnings(record)) == ([4, 1, 1], "z", [])
    mixed = read(api, zipped({"a.fbx": fbx_scene(), "b.stl": lid}))
    assert (mixed["triangles"], "up axis" in mixed["warnings"][0]) == (14, True)


def test_the_models_that_a_zip_loses_are_named(api):
    (warning,) = read(api, zipped({"base.stl": CUBE_STL, "lid.3ds": "MM"}))["warnings"]
    assert '"lid.3ds" was left out' in warning
    post(api, zipped({"source/a.zip": zipped({"a.stl": CUBE_STL})})).problem(400, "source/a.zip", "inner")


def test_a_picture_is_framed_by_what_can_be_seen(api):
    cube = CUBE[CUBE_FACES] + 1000
    pictures = [
        api.post("/v1/render", binary_stl(corners), width=48, height=48).image()
        for corners in (cube, np.vstack([cube, np.zeros((1, 3, 3))]))
    ]
    covered = [(picture != picture[0, 0]).any(axis=2).mean() for picture in pictures]
    assert covered[1] == pytest.approx(covered[0], abs=0.1)


def test_up_on_upload_makes_a_mesh_of_its_own(api):
    plain, turned = read(api, CUBE_STL), read(api, CUBE_STL, up="y")
    assert (plain["up"], turned["up"]) == ("z", "y")
    assert plain["id"] != turned["id"] == read(api, CUBE_STL, up="y")["id"]


STRANGERS = {
    "FBX 6": b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", 6100) + bytes(200),
    "FBX 6,": "; FBX 6.1.0 project file\nFBXHeaderExtension:  {\n FBXVersion: 6100\n}\n",
    "IFC": "ISO-10303-21;\nHEADER;\nFILE_SCHEMA(('IFC4'));\nENDSEC;\n",
    "AMF": '<?xml version="1.0"?>\n<amf unit="inch"/>',
    "an AMF": zipped({"a.amf": "<amf/>"}),
    "KTX2": b"\xabKTX 20\xbb\r\n\x1a\n" + bytes(100),
    "DICOM": bytes(128) + b"DICM" + bytes(100),
    "NIfTI": struct.pack("<I", 348) + bytes(340) + b"n+1\0" + bytes(100),
    "3DS": b"MM" + struct.pack("<I", 106) + bytes(100),
    "DXF": "999\nmade by a CAD program\n0\nSECTION\n",
}


@pytest.mark.parametrize("name", STRANGERS)
def test_a_format_that_is_not_read_is_named_with_what_to_do(api, name):
    post(api, STRANGERS[name]).problem(400, name, "; ")


# ---- Point clouds

SURVEY = np.array([[665187.522, 5648349.895, 241.767], [665180.366, 5648347.104, 244.857]])


def cloud_text(header, row, separator=" "):
    rows = [
        row.format(*point, *color).replace(" ", separator)
        for point, color in zip(SURVEY, [RED, BLUE], strict=True)
    ]
    return header + "\r\n".join(rows) + "\r\n\r\n"


@pytest.mark.parametrize(
    "file",
    [
        cloud_text("", "{} {} {} {} {} {}"),
        cloud_text("//X,Y,Z,R,G,B\n2\n", "{} {} {} {} {} {}", ","),
        cloud_text(
            "Site 4\n\nid;Red;Green;Blue;Northing (m);Easting (m);Z\n", "P1 {3} {4} {5} {1} {0} {2}", ";"
        ).replace(".", ","),
        cloud_text("2\n", "{} {} {} 17 {} {} {}"),
        cloud_text("# a scan\n", "{} {} {} 0.6 0 -0.8 {} {} {}", "\t"),
        cloud_text('"x","y","z","r","g","b"\n', '"{}" "{}" "{}" {} {} {}', ",") + "nan,nan,nan,0,0,0\n",
    ],
    ids=["plain", "CloudCompare", "spreadsheet", "PTS", "normals", "quoted"],
)
def test_a_cloud_as_text_keeps_its_millimetres_and_colours(api, file):
    record = read(api, file)
    assert (record["vertices"], record["triangles"], record["up"]) == (2, 0, "z")
    ply = download(api, record, "ply").ok().body
    points = np.frombuffer(ply.split(b"end_header\n")[1], [("xyz", "3f8"), ("rgba", "4u1")])
    np.testing.assert_allclose(points["xyz"], SURVEY, rtol=0, atol=1e-5)
    assert points["rgba"][:, :3].tolist() == [RED, BLUE]
    assert read(api, ply)["bounds"] == record["bounds"]


def test_a_cloud_downloads_as_glb(api):
    record = read(api, dict(vertices=np.array(SURVEY).tolist(), colors=[RED, BLUE]))
    again = read(api, download(api, record, "glb").ok().body)
    assert download(api, again, "ply").ok().body == download(api, record, "ply").ok().body


def test_the_properties_that_a_ply_mesh_loses_are_named(api):
    names = ("x", "y", "z", "intensity", "t", "red", "green", "blue", "confidence")
    vertex = "".join(f"property float {name}\n" for name in names)
    face = "property list uchar int vertex_indices\nproperty int label\n"
    rows = "".join(f"{x} {y} 0 1 1 1 0 0 1\n" for x, y in ((0, 0), (1, 0), (0, 1)))
    header = f"ply\nformat ascii 1.0\nelement vertex 3\n{vertex}element face 1\n{face}end_header\n"
    record = read(api, f"{header}{rows}3 0 1 2 7\n")
    assert reader_warnings(record) == [
        "these vertex properties were left out: intensity, t, confidence",
        "these face properties were left out: label",
    ]
    assert reader_warnings(read(api, download(api, record, "ply").ok().body)) == []


def test_the_lower_layers_of_3mf_properties_are_named(api):
    def layered(pids):
        groups = '<colorgroup id="7"><color color="#FF0000"/></colorgroup>'
        groups += '<colorgroup id="8"><color color="#00FF00"/></colorgroup>'
        stacks = f'<multiproperties id="9" pids="{pids}">'
        stacks += '<multi pindices="0 0"/><multi pindices="0"/></multiproperties>'
        square = f'<object id="1" pid="9" pindex="0">{mesh_3mf(SQUARE, SQUARE_FACES)}</object>'
        return read(api, package_3mf(groups + stacks + square, '<item objectid="1"/>'))

    record = layered("7 8")
    assert ["top one" in warning for warning in reader_warnings(record)] == [True]
    assert color_at(api, record, 0.5, 0.5) == GREEN
    assert reader_warnings(layered("7")) == []


def test_what_a_ply_cloud_loses_is_named(api):
    properties = "".join(f"property float {name}\n" for name in ("x", "y", "z", "f_dc_0"))
    header = f"ply\nformat ascii 1.0\nelement vertex 1\n{properties}element edge 1\nproperty int vertex1\n"
    edges, splats = read(api, header + "end_header\n1 2 3 4\n0\n")["warnings"]
    assert ('"edge"' in edges, "Gaussian splats" in splats) == (True, True)


def test_a_damaged_cloud_says_where(api):
    post(api, "1 2 3\n4 5 6\n7 8\n").problem(400, "line 3", "column 3")
    assert "n/a,2,3" in read(api, "x,y,z\nn/a,2,3\n4,5,6\n")["warnings"][0]


def test_the_ply_of_intersect_is_a_cloud(api):
    rays = [[0.25, 0.5, 5, 0, 0, -1], [9, 9, 5, 0, 0, -1], [0.75, 0.5, 5, 0, 0, -1]]
    ply = api.post("/v1/intersect", mesh=api.upload(CUBE_STL), rays=rays, format="ply").ok().body
    record = read(api, ply)
    assert (record["vertices"], record["bounds"]) == (2, [[0.25, 0.5, 1], [0.75, 0.5, 1]])
    download(api, record, "stl").problem(400, "point cloud", "ply")


def test_inline_clouds_and_colours(api):
    assert read(api, dict(vertices=SQUARE.tolist()))["triangles"] == 0
    square = dict(vertices=SQUARE.tolist(), faces=SQUARE_FACES.tolist())
    assert color_at(api, read(api, square | dict(colors=[[0, 1, 0]] * 4)), 0.5, 0.5) == GREEN
    assert color_at(api, read(api, square | dict(colors=[RED, BLUE])), 0.2, 0.8) == BLUE
    post(api, square | dict(colors=[RED] * 3)).problem(400, "colors", "each vertex")


# ---- OBJ

SQUARE_OBJ = """mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvn 0 3 4
usemtl m\nf 1/1/1 2/2/1 3/3/1 4/4/1\n"""


def obj_with(library, **files):
    return zipped({"a.obj": SQUARE_OBJ, "a.mtl": "newmtl m\n" + library, **files})


def test_the_maps_that_obj_loses_are_named(api):
    warnings = read(api, obj_with("Kd 1 0 0\nbump a.png\ndisp a.png", **{"a.png": halves()}))["warnings"]
    assert ["disp" in warnings[0], "heights" in warnings[1]] == [True, True]


def test_the_points_and_spectra_that_obj_loses_are_named(api):
    file = zipped({"a.obj": SQUARE_OBJ + "p 1\n", "a.mtl": "newmtl m\nKd spectral a.rfl"})
    said = " ".join(read(api, file)["warnings"])
    assert ("points" in said, "not RGB" in said) == (True, True)


# ---- Slicers' projects


def entries(**values):
    return "".join(f'<metadata key="{key}" value="{value}"/>' for key, value in values.items())


def bambu(resources, build, settings):
    colors = json.dumps({"filament_colour": ["#0000FF", "#FF0000", "#00FF00FF"]})
    more = {
        "Metadata/model_settings.config": f"<config>{settings}</config>",
        "Metadata/project_settings.config": colors,
    }
    return package_3mf(resources, build, more)


def test_prusa_volumes_are_parts_and_a_blocker_is_none(api):
    mesh = mesh_3mf(np.vstack([CUBE, CUBE * 9]), np.vstack([CUBE_FACES, CUBE_FACES + 8]))
    settings = f"""<config><object id="1">{entries(name="thing", extruder=1)}
        <volume firstid="0" lastid="11">{entries(name="body", volume_type="ModelPart", extruder=2)}</volume>
        <volume firstid="12" lastid="23">{entries(volume_type="SupportBlocker")}</volume></object></config>"""
    more = {
        "Metadata/Slic3r_PE_model.config": settings,
        "Metadata/Slic3r_PE.config": '; extruder_colour = "";#FF0000\r\n; filament_colour = #0000FF',
    }
    record = read(api, package_3mf(f'<object id="1">{mesh}</object>', more=more))
    assert (record["triangles"], record["bounds"][1], record["parts"][0]["name"]) == (12, [1, 1, 1], "body")
    assert "modifiers" in record["warnings"][0]
    assert color_at(api, record, 0.5, 0.5) == RED


def test_bambu_plates_filaments_and_modifiers(api):
    resources = f"""<object id="1">{mesh_3mf(CUBE, CUBE_FACES)}</object><object id="2"><components>
        <component objectid="1"/><component objectid="1" transform="2 0 0 0 2 0 0 0 2 0 0 0"/>
        </components></object>"""
    build = '<item objectid="2"/><item objectid="2" transform="1 0 0 0 1 0 0 0 1 300 0 0"/>'
    plates = "".join(
        f"<plate><model_instance>{entries(object_id=2, instance_id=copy)}</model_instance></plate>"
        for copy in (0, 1)
    )
    parts = '<part id="1" subtype="normal_part"/><part id="1" subtype="negative_part"/>'
    record = read(
        api, bambu(resources, build, f'<object id="2">{entries(extruder=2)}{parts}</object>{plates}')
    )
    assert (record["triangles"], record["plates"], "negative" in record["warnings"][0]) == (
        24,
        2,
        True,
    )
    assert color_at(api, record, 0.5, 0.5) == RED
    seen = [
        set(
            api.post(
                "/v1/render", mesh=record["id"], passes="triangle", format="npz", width=99, height=99, **plate
            )
            .npz()["triangle"]
            .ravel()
            // 12
        )
        - {-1}
        for plate in ({}, {"plate": 1}, {"plate": 2}, {"plate": "all"}, {"parts": "0,1"})
    ]
    assert seen[0] == seen[1] != seen[2]
    assert (seen[1], seen[2], seen[3]) == ({0}, {1}, seen[4])
    assert len(download(api, record, "npz", plate=2).npz()["faces"]) == 12


@pytest.mark.parametrize(
    ("paint", "near_corners"),
    [
        ("0C", [GREEN] * 3),
        ("80C043", [RED, GREEN, BLUE]),  # in four
        ("80C5", [GREEN, None, RED]),  # from the second corner to the opposite side
        ("80C02", [RED, GREEN, BLUE]),  # across the two sides at the first corner
    ],
)
def test_paint_within_a_triangle(api, paint, near_corners):
    mesh = mesh_3mf(SQUARE * 20, [[0, 1, 3]], (f'paint_color="{paint}"',))
    record = read(api, bambu(f'<object id="1">{mesh}</object>', '<item objectid="1"/>', ""))
    camera = dict(eye=[10, 10, 5], target=[10, 10, 0], up=[0, 1, 0], projection="orthographic", height=20)
    picture = api.post(
        "/v1/render", mesh=record["id"], camera=camera, width=40, height=40, shading="flat"
    ).image()
    assert (record["triangles"], reader_warnings(record)) == (1, [])
    for pixel, color in zip(picture[[35, 37, 8], [4, 28, 2], :3], near_corners, strict=True):
        assert color is None or pixel.tolist() == color


def test_3mf_errors_count_the_lines_of_plain_tags(api):
    vertices = (
        '<vertex x="0" y="0" z="0"/>\n' * 50 + '<!-- <vertex x="bad"/> -->\n<vertex x="0" y="0" z="?"/>'
    )
    post(
        api, zipped({"3D/3dmodel.model": f'<model><resources><object id="1"><mesh><vertices>\n{vertices}'})
    ).problem(400, "line 53", "z of <vertex>")


# ---- Collada

FRAME = [[0, 0, 0], [4, 0, 0], [4, 4, 0], [0, 4, 0], [1, 1, 0], [3, 1, 0], [3, 3, 0], [1, 3, 0]]
QUAD = "<vcount>4</vcount><p>0 1 2 3</p>"
SQUARE_MESH = collada_mesh(SQUARE, "polylist", QUAD)


@pytest.mark.parametrize(
    ("kind", "lists", "triangles", "area"),
    [
        ("polygons", "<ph><p>0 1 2 3</p><h>4 5 6 7</h></ph>", 8, 12),
        ("polygons", "<ph><p>3 2 1 0</p><h>4 5 6 7</h></ph><p>4 5 6</p>", 9, 14),
        ("tristrips", "<p>0 1 3 2</p><p>4 5 7</p>", 3, 18),
        ("trifans", "<p>0 1 2 3</p>", 2, 16),
        ("triangles", "<p>0 1 2\n4 5 6</p>", 2, 10),
    ],
)
def test_collada_primitives(api, kind, lists, triangles, area):
    record = read(api, collada(collada_mesh(FRAME, kind, lists)))
    assert (record["triangles"], record["area"]) == (triangles, area)


def test_collada_polygon_with_many_holes(api):
    random = np.random.default_rng(1)
    cells = [
        np.array([x, y, 0]) + SQUARE * 0.5 + random.choice([0.125, 0.25], 3) * [1, 1, 0]
        for x, y in np.ndindex(6, 6)
    ]
    holes = "".join(f"<h>{at} {at + 1} {at + 2} {at + 3}</h>" for at in range(4, 148, 4))
    mesh = collada_mesh(np.vstack([SQUARE * 6, *cells]), "polygons", f"<ph><p>0 1 2 3</p>{holes}</ph>")
    assert read(api, collada(mesh))["area"] == 27


def test_collada_colours_empty_images_and_survey_coordinates(api):
    look = """<library_images><image id="unused"><init_from/></image></library_images>
        <library_effects><effect id="e"><profile_COMMON><technique><lambert><diffuse><color>  1 0 0 1 </color>
        </diffuse></lambert></technique></profile_COMMON></effect></library_effects>
        <library_materials><material id="look"><instance_effect url="#e"/></material></library_materials>"""
    assert color_at(api, read(api, collada(look + SQUARE_MESH)), 0.5, 0.5) == RED
    corner = np.array([500000.01, 4000000.11, 0])
    far = read(api, collada(collada_mesh(SQUARE * 0.4 + corner, "polylist", QUAD)))
    assert_bounds(far, [corner, corner + [0.4, 0.4, 0]], 1e-6)


def test_collada_nodes_units_and_up(api):
    library = """<asset><unit meter="0.5"/><up_axis> Z_UP </up_axis></asset>
        <library_nodes><node id="tile"><instance_geometry url="#mesh"/></node></library_nodes>"""
    nodes = """<node><translate>4 0 2</translate><rotate>0 0 1 90</rotate><instance_node url="#tile"/></node>
        <node><scale>2 2 2</scale><instance_node url="#tile"/></node>"""
    assert_bounds(read(api, collada(library + SQUARE_MESH, nodes)), [[0, 0, -1], [2, 1, 0]])


def test_collada_skin_morph_and_clip(api):
    rig = f"""<library_controllers><controller id="morph"><morph source="#mesh">
        <source id="targets"><IDREF_array>tall</IDREF_array></source>{collada_source("shares", [0.5], 1)}
        <targets><input semantic="MORPH_TARGET" source="#targets"/>
        <input semantic="MORPH_WEIGHT" source="#shares"/>
        </targets></morph></controller><controller id="skin"><skin source="#morph">
        <source id="names"><Name_array>bone</Name_array></source>{collada_source("weights", [1], 1)}
        {collada_source("binds", np.diag([100, 100, 100, 1]), 16)}
        <joints><input semantic="JOINT" source="#names"/>
        <input semantic="INV_BIND_MATRIX" source="#binds"/></joints>
        <vertex_weights><input semantic="JOINT" source="#names" offset="0"/>
        <input semantic="WEIGHT" source="#weights" offset="1"/><vcount>1 1 1 1</vcount><v>0 0 0 0 0 0 0 0</v>
        </vertex_weights></skin></controller></library_controllers>
        <library_animations><animation>{collada_source("t", [0, 4], 1)}{collada_source("angle", [0, 360], 1)}
        <sampler id="s"><input semantic="INPUT" source="#t"/>
        <input semantic="OUTPUT" source="#angle"/></sampler>
        <channel source="#s" target="joint/turn.ANGLE"/></animation></library_animations>"""
    nodes = """<node><scale>0.01 0.01 0.01</scale><node id="joint" sid="bone"><translate>500 0 0</translate>
        <rotate sid="turn">0 0 1 0</rotate></node></node>
        <node><translate>9 9 9</translate><instance_controller url="#skin"><skeleton>#joint</skeleton>
        </instance_controller></node>"""
    tall = collada_mesh(SQUARE * [1, 3, 1], "polylist", QUAD, "tall")
    record = read(api, collada(SQUARE_MESH + tall + rig, nodes))
    assert_bounds(record, [[5, 0, 0], [6, 2, 0]])
    assert reader_warnings(record) == []
    assert_posed(api, record, 1, [[3, 0, 0], [5, 1, 0]])


def test_collada_nodes_are_bounded_before_they_multiply(api):
    def doubling(last):
        levels = "".join(
            f'<node id="n{level}">' + f'<instance_node url="#n{level + 1}"/>' * 2 + "</node>"
            for level in range(60)
        )
        return collada(
            SQUARE_MESH + f'<library_nodes>{levels}<node id="n60">{last}</node></library_nodes>',
            '<node><instance_node url="#n0"/></node>',
        )

    post(api, doubling('<instance_geometry url="#mesh"/>')).problem(413, "max-instances")
    post(api, doubling('<instance_node url="#n60"/>')).problem(400, "line", "holds itself")


# ---- FBX and MS3D


@pytest.mark.parametrize(
    ("more", "at_rest", "posed"),
    [
        ("", [[4, 0, 0], [5, 1, 0]], [[4, -1, 0], [5, 0, 0]]),
        ("RotationPivot", [[5, -1, 0], [6, 0, 0]], [[6, -1, 0], [7, 0, 0]]),
        ("GeometricTranslation", [[4, 1, 0], [5, 2, 0]], [[3, -1, 0], [4, 0, 0]]),
    ],
)
def test_an_fbx_clip_drives_a_joint_with_an_orientation(api, more, at_rest, posed):
    properties = f"""P: "Lcl Translation", "Lcl Translation", "", "A",5,0,0
        P: "PreRotation", "Vector3D", "Vector", "",0,0,90
        P: "{more}", "Vector3D", "Vector", "",1,0,0"""
    record = read(api, fbx_scene(properties, *fbx_curve(2, "Lcl Rotation", "Z", 0, 90)))
    assert_bounds(record, at_rest)
    assert_posed(api, record, 1, posed)


def test_a_real_fbx_clip_is_posed_as_maya_poses_it(api, data):
    record = read(api, (data / "animated/maya_game_sausage_7500_binary_wiggle.fbx").read_bytes())
    at_frame_10 = read(api, (data / "animated/maya_game_sausage_wiggle_10.obj").read_bytes())
    assert_posed(api, record, 9 / 24, at_frame_10["bounds"])


def test_an_fbx_blend_shape_has_its_own_weight_and_its_clip(api):
    shape = """Geometry: 20, "Geometry::tall", "Shape" { Indexes: *2 { a: 2,3 }
        Vertices: *6 { a: 0,4,0,0,4,0 }
        Normals: *6 { a: 0,0,0,0,0,0 } }
        Deformer: 21, "Deformer::shapes", "BlendShape" { Version: 100
        }
        Deformer: 22, "SubDeformer::shapes.tall", "BlendShapeChannel" {
        DeformPercent: 25
        }\n"""
    links = 'C: "OO",21,1\nC: "OO",22,21\nC: "OO",20,22\n'
    objects, connections = fbx_curve(22, "DeformPercent", "DeformPercent", 0, 100)
    record = read(api, fbx_scene("", shape + objects, links + connections))
    assert_bounds(record, [[0, 0, 0], [1, 2, 0]])
    assert_posed(api, record, 1, [[0, 0, 0], [1, 5, 0]])


def test_an_fbx_skin_under_nested_groups(api):
    at_bind = np.eye(4)
    at_bind[3, 0] = 10
    objects = f"""Model: 30, "Model::inner", "Null" {{ Version: 232
        }}
        Model: 31, "Model::outer", "Null" {{ Properties70: {{
        P: "Lcl Translation", "Lcl Translation", "", "A",10,0,0
        }} }}
        Model: 32, "Model::bone", "LimbNode" {{ Properties70: {{
        P: "Lcl Translation", "Lcl Translation", "", "A",0,3,0
        }} }}
        Deformer: 33, "Deformer::", "Skin" {{ Version: 101
        }}
        Deformer: 34, "SubDeformer::", "Cluster" {{ Indexes: *4 {{ a: 0,1,2,3 }}
        Weights: *4 {{ a: 1,1,1,1 }}
        Transform: *16 {{ a: {",".join(map(str, at_bind.flat))} }}
        TransformLink: *16 {{ a: {",".join(map(str, np.eye(4).flat))} }} }}\n"""
    links = "".join(
        f'C: "OO",{a},{b}\n' for a, b in [(30, 31), (31, 0), (32, 0), (33, 1), (34, 33), (32, 34)]
    )
    assert_bounds(read(api, fbx_scene("", objects, links, parent=30)), [[10, 3, 0], [11, 4, 0]])


def test_an_ms3d_joint_moves_along_its_own_axes(api):
    quarter = (0, 0, np.pi / 2)
    joints = [
        ("root", "", quarter, (0, 0, 0), [], [(0, (0, 0, 0)), (1, (2, 0, 0))]),
        ("tip", "root", (0, 0, 0), (1, 0, 0), [(0, (0, 0, 0)), (1, quarter)], []),
    ]
    record = read(api, ms3d(SQUARE, SQUARE_FACES, [0, 0, 1, 1], joints))
    assert_bounds(record, [[0, 0, 0], [1, 1, 0]])
    assert_posed(api, record, 1, [[0, 2, 0], [1, 4, 0]])


# ---- STEP


@pytest.fixture
def step():
    if not (BUILD / "facetd-import-step").exists():
        pytest.skip("facetd-import-step was not built; run `make step-setup`")


@pytest.mark.usefixtures("step")
def test_step_has_parts_colours_and_its_unit(api):
    record = read(api, step_boxes())
    assert (record["unit"], record["up"], reader_warnings(record)) == ("inch", "z", [])
    assert ({part["name"] for part in record["parts"]}, record["triangles"]) == ({"block"}, 24)
    assert record["volume"] == pytest.approx(2)
    assert color_at(api, record, 0.5, 0.5) == RED
    post(api, step_boxes().replace("CLOSED_SHELL('',(", "CLOSED_SHELL('',((", 1)[:-900]).problem(
        400, "STEP", "Line "
    )


@pytest.mark.usefixtures("step")
def test_a_step_file_may_start_with_comments(api):
    comments = "/* Exported by a script\n v 1 2 3 */\r\n  /**/ /* 2 * 3 / 4 */"
    assert read(api, comments + step_boxes())["triangles"] == 24
    post(api, comments + "ISO-10303-21;\nHEADER;FILE_SCHEMA(('IFC4'));").problem(400, "IFC")
    post(api, "/* never closed\n" + step_boxes()).problem(400, "not a mesh file")


@pytest.mark.usefixtures("step")
def test_a_step_assembly_places_each_solid(api):
    record = read(api, step_boxes(assembled=True))
    assert [(part["name"], part["triangles"]) for part in record["parts"]] == [("block", 12)] * 4
    assert (record["volume"], record["materials"], record["warnings"]) == (pytest.approx(4), 1, [])
    assert_bounds(record, [[9, 0, 0], [10, 4, 6]])


@pytest.mark.usefixtures("step")
def test_a_step_file_that_lacks_an_entity(api):
    def without(kind):
        return re.sub(rf"#\d+={kind}\(.*\n", "", step_boxes(assembled=True), count=1)

    post(api, without("PLANE")).problem(400, "entity #", "lacks")
    assert "damaged" in read(api, without("ITEM_DEFINED_TRANSFORMATION"))["warnings"][0]


@pytest.mark.usefixtures("step")
def test_a_real_step_file_within_a_tolerance(api, data):
    file = (data / "cad/featuretype.STEP").read_bytes()
    record, finer = read(api, file), read(api, file, tolerance=0.0001)
    np.testing.assert_allclose(np.ptp(record["bounds"], axis=0), [5, 2.5, 1.375], atol=1e-4)
    assert (record["unit"], record["volume"]) == ("inch", pytest.approx(11.628, rel=1e-3))
    assert finer["triangles"] > record["triangles"]


def test_without_its_importer_step_says_what_to_install(start_daemon, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(BUILD / "lib")  # a bundle's libraries
    api = start_daemon(program=[shutil.copy(BUILD / "facetd", tmp_path / "bin")]).api
    post(api, step_boxes()).problem(400, "STEP", "facetd-step")
