"""The glTF reader, and GLB downloads."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from support.gltf import CORNERS, Document, opened
from support.models import reader_warnings

RED, GREEN = (255, 0, 0), (0, 255, 0)


def read(api, document):
    return api.post("/v1/meshes", document.glb()).json()


def fetch(api, record, **query):
    return api.get(f"/v1/meshes/{record['id']}", **query).ok()


def vertices(api, record, **query):
    return fetch(api, record, format="npz", **query).npz()["vertices"]


def picture(pixels, format="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(np.uint8(pixels)).save(file, format, **options)
    return file.getvalue()


HALVES = [[RED] * 16 + [GREEN] * 16] * 16


def seen(api, document):
    """The strongest channel in the middle of the square."""
    camera = dict(eye=[0.5, 0.5, 5], target=[0.5, 0.5, 0], up=[0, 1, 0], projection="orthographic", height=1)
    pixel = api.post("/v1/render", document.glb(), camera=camera, width=4, height=4, shading="flat").image()[
        2, 2
    ]
    assert np.sort(pixel[:3])[1] < 60
    return "rgb"[np.argmax(pixel[:3])]


def textured(file, uvs, **more):
    document = Document()
    document.attribute("TEXCOORD_0", uvs, **more)
    surface = {"baseColorTexture": document.texture(file)}
    document.primitive["material"] = document.add("materials", {"pbrMetallicRoughness": surface})
    return document


# ---- Geometry


@pytest.mark.parametrize(("bind", "side"), [(100, 1), (None, 0.01)])
def test_a_skinned_mesh_is_placed_by_its_joints_alone(api, bind, side):
    document = Document()
    document.attribute("JOINTS_0", np.zeros((4, 4), np.uint8))
    document.attribute("WEIGHTS_0", np.uint8([[255, 0, 0, 0]] * 4), normalized=True)
    skin = {"joints": [1]}
    if bind:
        skin["inverseBindMatrices"] = document.accessor([np.diag([bind, bind, bind, 1]).ravel()])
    document.node.update(skin=document.add("skins", skin), translation=[7, 7, 7])
    document["nodes"] += [{}, {"scale": [0.01] * 3, "children": [0, 1]}]
    document["scenes"][0]["nodes"] = [2]
    np.testing.assert_allclose(vertices(api, read(api, document)), CORNERS * side, atol=1e-7)


def test_default_weights_morph_and_a_node_has_the_last_word(api):
    document = Document()
    document.primitive["targets"] = [{"POSITION": document.accessor(CORNERS)}]
    document["meshes"][0]["weights"] = [1]
    assert read(api, document)["bounds"][1] == [2, 2, 0]
    document.node["weights"] = [0.5]
    assert read(api, document)["bounds"][1] == [1.5, 1.5, 0]


def test_instances_are_placed_inside_their_node(api):
    document = Document()
    attributes = {"TRANSLATION": document.accessor([[0, 0, 0], [2, 0, 0], [4, 0, 0]])}
    document.node.update(scale=[2, 1, 1], extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}})
    record = read(api, document)
    assert (record["triangles"], record["bounds"][1], reader_warnings(record)) == (6, [10, 1, 0], [])


def test_quantized_interleaved_and_sparse_positions(api):
    document = Document()
    document.attribute("POSITION", np.uint16(np.pad(CORNERS, [(0, 0), (0, 1)]) * 1000), type="VEC3")
    document["bufferViews"][-1]["byteStride"] = 8
    document.node["scale"] = [0.002] * 3
    assert read(api, document)["bounds"][1] == [2, 2, 0]
    positions = document["accessors"][-1]
    positions["sparse"] = {
        "count": 1,
        "indices": {"bufferView": document.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": document.view(np.uint16([1500, 500, 250]).tobytes())},
    }
    assert vertices(api, read(api, document)).tolist() == [[0, 0, 0], [2, 0, 0], [3, 1, 0.5], [0, 2, 0]]
    del positions["bufferView"]
    assert np.count_nonzero(vertices(api, read(api, document)), axis=1).tolist() == [0, 0, 3, 0]


@pytest.mark.parametrize(("mode", "order"), [(5, [3, 0, 2, 1]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_face_one_way(api, mode, order):
    document = Document()
    document.primitive.update(mode=mode, indices=document.accessor(np.uint16(order)))
    mesh = fetch(api, read(api, document), format="npz").npz()
    a, b, c = mesh["vertices"][mesh["faces"].T]
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 2


def test_primitives_that_share_their_vertices_do_not_multiply_them(api):
    document = Document()
    document["meshes"][0]["primitives"] *= 50
    record = read(api, document)
    assert (record["vertices"], record["triangles"]) == (4, 100)


def test_files_as_people_save_them(api):
    document = Document()
    document.attribute("TEXCOORD_1", CORNERS[:, :2])
    document.attribute("TEXCOORD_0", CORNERS[:, :2])
    document["extras"] = {"id": 2**64 - 1, "text": "a\0b"}
    document["nodes"] += [{"children": [node]} for node in range(20000)]
    document["scenes"][0]["nodes"] = [20000]
    record = api.post("/v1/meshes", document.glb(spare=2)).json()
    assert (record["triangles"], reader_warnings(record)) == (2, [])


def test_points_alone_are_a_cloud(api):
    document = Document()
    document.primitive["mode"] = 0
    record = read(api, document)
    assert (record["vertices"], record["triangles"]) == (4, 0)


# ---- Clips


@pytest.mark.parametrize(
    ("interpolation", "values", "x"),
    [
        ("STEP", [0, 8], 0),
        ("LINEAR", [0, 8], 2),
        ("CUBICSPLINE", [9, 0, 4, -2, 8, 9], 8 * 0.15625 + 2 * (4 * 0.140625 + 2 * 0.046875)),
    ],
)
def test_each_interpolation_a_quarter_of_the_way(api, interpolation, values, x):
    document = Document()
    document.animate(0, "translation", [1, 3], [[value, 0, 0] for value in values], interpolation)
    record = read(api, document)
    assert record["animations"] == [{"name": "translation", "duration": 3}]
    assert [vertices(api, record, animation=0, time=time)[0, 0] for time in (0, 1.5, 3)] == [0, x, 8]


def test_rotations_take_the_shorter_arc_at_an_even_pace(api):
    document = Document()
    document.animate(0, "rotation", [0, 4], [[0, 0, 0, 1], [0, 0, -np.sin(1), -np.cos(1)]])
    turned = vertices(api, read(api, document), animation=0, time=1)[1]
    np.testing.assert_allclose(turned, [np.cos(0.5), np.sin(0.5), 0], atol=1e-6)


# ---- Textures and materials


def test_normalized_uvs(api):
    assert seen(api, textured(picture(HALVES), np.full((4, 2), 49151, np.uint16), normalized=True)) == "g"


def test_a_clamped_texture_does_not_repeat(api):
    document = textured(picture(HALVES), [[1.25, 0.5]] * 4)
    assert seen(api, document) == "r"
    document["textures"][0]["sampler"] = document.add("samplers", {"wrapS": 33071})
    assert seen(api, document) == "g"


def test_webp(api):
    document = textured(picture(HALVES, "WEBP", lossless=True), [[0.25, 0.5]] * 4)
    document["textures"] = [{"extensions": {"EXT_texture_webp": {"source": 0}}}]
    assert seen(api, document) == "r"


def test_uvs_address_the_stored_pixels_whatever_exif_says(api):
    exif = Image.Exif()
    exif[0x112] = 3
    assert seen(api, textured(picture(HALVES, "JPEG", exif=exif), [[0.25, 0.5]] * 4)) == "r"


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 5))


def test_a_download_keeps_materials_images_variants_and_lights(api):
    document, jpeg = Document(), picture(HALVES, "JPEG")
    for name in ("TEXCOORD_0", "TEXCOORD_1"):
        document.attribute(name, CORNERS[:, :2])
    document.attribute("NORMAL", [[0, 0.6, 0.8]] * 4)
    document.attribute("TANGENT", [[1, 0, 0, -1]] * 4)
    sampler = {"wrapS": 33648, "wrapT": 33071, "magFilter": 9728}
    texture = {**document.texture(jpeg, sampler=document.add("samplers", sampler)), "texCoord": 1}
    moved = {"KHR_texture_transform": {"offset": [0.25, 0.5], "scale": [2, -3], "rotation": 0.5}}
    material = {
        "pbrMetallicRoughness": {"baseColorFactor": [0.1, 0.2, 0.3, 0.4], "roughnessFactor": 0.3},
        "normalTexture": {**texture, "scale": 2, "extensions": moved},
        "emissiveFactor": [1, 0, 0],
        "alphaMode": "MASK",
        "alphaCutoff": 0.25,
        "doubleSided": False,
        "extensions": {
            "KHR_materials_emissive_strength": {"emissiveStrength": 4},
            "KHR_materials_ior": {"ior": 1.33},
            "KHR_materials_specular": {"specularFactor": 0.5, "specularColorTexture": texture},
            "KHR_materials_transmission": {"transmissionFactor": 1},
            "KHR_materials_volume": {"thicknessFactor": 1, "attenuationDistance": 2},
            "KHR_materials_clearcoat": {"clearcoatFactor": 1, "clearcoatRoughnessFactor": 0.1},
            "KHR_materials_sheen": {"sheenColorFactor": [0, 0, 1], "sheenRoughnessTexture": texture},
            "KHR_materials_unlit": {},
        },
    }
    document["materials"] = [material, {}]
    plain = {**document.primitive, "material": 0}
    mappings = {"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [0]}]}}
    document["meshes"][0]["primitives"] = [{**plain, "extensions": mappings}, plain]
    light = {"type": "point", "color": [1, 0.5, 0], "intensity": 20, "range": 9}
    document["extensions"] = {
        "KHR_materials_variants": {"variants": [{"name": "bare"}]},
        "KHR_lights_punctual": {"lights": [light]},
    }
    document.node.update(scale=[-1, 1, 1], extensions={"KHR_lights_punctual": {"light": 0}})
    record = read(api, document)
    assert (record["materials"], reader_warnings(record)) == (2, [])

    again, views = opened(fetch(api, record, format="glb").body)
    assert rounded(again["materials"][0]) == material
    assert again["samplers"] == [sampler] and again["extensions"] == document["extensions"]
    assert views[again["images"][0]["bufferView"]] == jpeg
    first, second = again["meshes"][0]["primitives"]
    assert first["extensions"] == mappings
    kept = second["extensions"]["KHR_materials_variants"]["mappings"][0]["material"]
    assert again["materials"][kept] == again["materials"][0]
    for name, mirrored in ("NORMAL", [0, 0.6, 0.8]), ("TANGENT", [-1, 0, 0, 1]):
        rows = views[again["accessors"][first["attributes"][name]]["bufferView"]]
        np.testing.assert_allclose(np.frombuffer(rows, np.float32).reshape(4, -1), [mirrored] * 4, atol=1e-6)


def test_specular_glossiness_is_converted(api):
    document = Document()
    document.attribute("TEXCOORD_0", CORNERS[:, :2])
    glossy = {
        "diffuseFactor": [0.5, 0, 0, 1],
        "specularFactor": [0.25, 0.5, 1],
        "glossinessFactor": 0.5,
        "specularGlossinessTexture": document.texture(picture([[[9, 9, 9, 200]]])),
    }
    extensions = {"KHR_materials_pbrSpecularGlossiness": glossy}
    document.primitive["material"] = document.add("materials", {"extensions": extensions})
    again, views = opened(fetch(api, read(api, document), format="glb").body)
    surface, more = (again["materials"][0][key] for key in ("pbrMetallicRoughness", "extensions"))
    assert (surface["baseColorFactor"], surface["metallicFactor"]) == ([0.5, 0, 0, 1], 0)
    assert more["KHR_materials_specular"]["specularColorFactor"] == [0.25, 0.5, 1]
    image = again["images"][again["textures"][surface["metallicRoughnessTexture"]["index"]]["source"]]
    assert Image.open(io.BytesIO(views[image["bufferView"]])).getpixel((0, 0))[1] == 155


# ---- What is left out, and what is refused


def test_what_is_left_out_is_named(api):
    document = textured(b"\xabKTX 20\xbb\r\n\x1a\n", CORNERS[:, :2])
    document["materials"][0]["extensions"] = {"KHR_materials_iridescence": {}}
    document["meshes"][0]["primitives"] += [{**document.primitive, "mode": mode} for mode in (0, 1)]
    document["scenes"] *= 2
    document["extensionsRequired"] = ["KHR_techniques_webgl"]
    document.animate(0, "pointer", [0], [0])
    said = " ".join(read(api, document)["warnings"])
    for word in ("KTX2", "KHR_materials_iridescence", "points", "lines", "2 scenes", '"pointer"', "webgl"):
        assert word in said


def test_cameras_are_named_once(api):
    document = Document()
    document["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 1}}]
    assert reader_warnings(read(api, document)) == []
    document["scenes"][0]["nodes"] += [document.add("nodes", {"camera": 0}) for _ in range(3)]
    assert reader_warnings(read(api, document)) == ["the file's cameras were left out"]


def test_morphed_tangents_are_named_where_they_would_show(api):
    document = textured(picture(HALVES), CORNERS[:, :2])
    document.attribute("NORMAL", [[0, 0, 1]] * 4)
    document.attribute("TANGENT", [[1, 0, 0, 1]] * 4)
    document.primitive["targets"] = [{"TANGENT": document.accessor(CORNERS)}] * 2
    document["meshes"][0]["weights"] = [1, 1]
    assert reader_warnings(read(api, document)) == []
    document["materials"][0]["normalTexture"] = {"index": 0}
    assert ["tangents" in warning for warning in reader_warnings(read(api, document))] == [True]


@pytest.mark.parametrize(
    ("material", "name"),
    [
        ({"pbrMetallicRoughness": [1, 0, 0]}, "pbrMetallicRoughness"),
        ({"extensions": "glass"}, "extensions"),
        ({"extensions": {"KHR_materials_ior": 1.3}}, "KHR_materials_ior"),
    ],
)
def test_a_material_group_of_the_wrong_type_is_named(api, material, name):
    document = Document()
    document["materials"] = [{"pbrMetallicRoughness": None}, material, material]
    document.primitive["material"] = 1
    (warning,) = reader_warnings(read(api, document))
    assert f"{name} in materials[1]" in warning


def bad_joint(document):
    document.attribute("JOINTS_0", np.ones((4, 4), np.uint8))
    document.attribute("WEIGHTS_0", np.ones((4, 4), np.float32))
    document.node["skin"] = document.add("skins", {"joints": [0]})


def bad_meshopt(document):
    stream = {"buffer": 0, "byteLength": 48, "byteStride": 12, "count": 4, "mode": "ATTRIBUTES"}
    document["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": stream}


def many_instances(document):
    zeros = document.add("accessors", {"componentType": 5120, "type": "VEC3", "count": 5_000_000})
    document.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": zeros}}}


DRACO = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0}}}
DAMAGE = {
    "rows": (lambda d: d["accessors"][0].update(count=5), 400, "primitives[0]", "accessors[0]", "run past"),
    "view": (lambda d: d["bufferViews"][1].update(byteOffset=999), 400, "bufferViews[1]", "truncated"),
    "reference": (lambda d: d.primitive.update(material=3), 400, "materials[3] does not exist"),
    "short": (lambda d: d.attribute("NORMAL", CORNERS[:3]), 400, "NORMAL has 3 rows"),
    "transform": (lambda d: d.node.update(scale=[1, 2]), 400, "nodes[0]", "scale"),
    "joint": (bad_joint, 400, "JOINTS_0, row 0", "no joint 1"),
    "keys": (lambda d: d.animate(0, "scale", [0, 1], [[1, 1, 1]]), 400, "animations[0].channels[0]"),
    "times": (lambda d: d.animate(0, "scale", [1, 0], CORNERS[:2]), 400, "key 1"),
    "meshopt": (bad_meshopt, 400, "bufferViews[0]", "meshopt"),
    "draco": (lambda d: d.primitive.update(extensions=DRACO), 400, "Draco", "damaged"),
    "extension": (lambda d: d.update(extensionsRequired=["EXT_curves"]), 400, "EXT_curves"),
    "zeros": (
        lambda d: d["accessors"].insert(0, {"componentType": 5126, "type": "VEC3", "count": 2**39}),
        413,
        "max-upload",
    ),
    "instances": (many_instances, 413, "max-instances"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_located(api, name):
    document = Document()
    damage, status, *words = DAMAGE[name]
    damage(document)
    api.post("/v1/meshes", document.glb()).problem(status, *words)


def test_nodes_with_two_parents_are_bounded(start_daemon):
    api, document = start_daemon(max_instances=1000).api, Document()
    document["nodes"] += [{"children": [node, node]} for node in range(40)]
    document["scenes"][0]["nodes"] = [3]
    assert read(api, document)["triangles"] == 16
    document["scenes"][0]["nodes"] = [40]
    api.post("/v1/meshes", document.glb()).problem(413, "max-instances")


# ---- Real files


def assert_bounds(points, expected, share):
    size = np.ptp(expected, axis=0).max()
    np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], expected, rtol=0, atol=share * size)


@pytest.mark.parametrize("folder", ["pbr", "animated", "packed"])
def test_real_files_agree_with_their_facts(api, data, folder):
    manifest = json.loads((data / "manifest.json").read_text())
    files = manifest["files"] if isinstance(manifest, dict) else manifest
    paths = {row["path"]: row.get("facts", {}) for row in files if row["path"].startswith(folder)}
    paths = {
        path: facts
        for path, facts in paths.items()
        if path.endswith(("glb", "gltf", "Test.zip", "zed.zip", "Draco.zip"))
    }
    assert paths
    for path, facts in paths.items():
        record = api.post("/v1/meshes", (data / path).read_bytes()).json()
        assert [text for text in reader_warnings(record) if "cameras" not in text] == [], path
        assert record["triangles"] == facts.get("triangles", record["triangles"]), path
        if "bounds" in facts:
            assert_bounds(np.array(record["bounds"]), facts["bounds"], 2e-4)
        if "clips" in facts:
            assert [[clip["name"], round(clip["duration"], 4)] for clip in record["animations"]] == facts[
                "clips"
            ]
        for time in (0.25, 0.5):
            if expected := facts.get(f"bounds_of_first_clip_at_{time}s"):
                assert_bounds(vertices(api, record, animation=0, time=time), expected, 1e-3)


@pytest.mark.parametrize(
    ("packed", "plain"),
    [
        ("Fox.glb", "Fox.glb"),
        ("RiggedFigure_Draco.zip", "RiggedFigure.glb"),
        ("AnimatedMorphCube_quantized.zip", "AnimatedMorphCube.glb"),
    ],
)
def test_a_packed_file_moves_as_the_plain_one(api, data, packed, plain):
    records = [
        api.post("/v1/meshes", (data / path).read_bytes()).json()
        for path in (f"packed/{packed}", f"animated/{plain}")
    ]
    got, expected = (vertices(api, record, animation=0, time=0.5) for record in records)
    assert_bounds(got, [expected.min(axis=0), expected.max(axis=0)], 5e-3)
