"""How the materials of a file look, in every shading."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from support.pictures import box, render, square

EVERY = pytest.mark.parametrize("shading", ["flat", "studio", "path"])
LIT = pytest.mark.parametrize("shading", ["studio", "path"])
# Looks along -z at a square of side 2.
FRONT = {"eye": [0, 0, 9], "target": [0, 0, 0], "up": [0, 1, 0], "projection": "orthographic", "height": 2}
MATTE = {"pbrMetallicRoughness": {"metallicFactor": 0}}
TEXTURED = {"pbrMetallicRoughness": {"metallicFactor": 0, "baseColorTexture": {"index": 0}}}
HALVES = [[[255, 0, 0, 255]] * 8 + [[0, 255, 0, 255]] * 8]
HALF_CLEAR = [[[255, 0, 0, 255]] * 8 + [[0, 0, 0, 0]] * 8]


def uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def gltf(*pieces, image=None, sampler=None, uv_scale=1, normals=None, primitive=None, **rest):
    """Each piece is a model of quads and its material. UVs span x and y from -1 to 1."""
    file = {"asset": {"version": "2.0"}, "buffers": [], "bufferViews": [], "accessors": []}

    def accessor(values):
        number, values = len(file["buffers"]), np.asarray(values, np.float32)
        file["buffers"].append({"uri": uri(values.tobytes()), "byteLength": values.nbytes})
        file["bufferViews"].append({"buffer": number, "byteLength": values.nbytes})
        kind = {"type": f"VEC{values.shape[1]}", "min": values.min(0).tolist(), "max": values.max(0).tolist()}
        file["accessors"].append({"bufferView": number, "componentType": 5126, "count": len(values), **kind})
        return number

    primitives = []
    for number, (model, _) in enumerate(pieces):
        corners = np.asarray(model.vertices)[np.asarray(model.faces)[:, [0, 1, 2, 0, 2, 3]].ravel()]
        attributes = {
            "POSITION": accessor(corners),
            "TEXCOORD_0": accessor((corners[:, :2] * [1, -1] + 1) / 2 * uv_scale),
        }
        if normals:
            attributes["NORMAL"] = accessor([normals] * len(corners))
        primitives.append({"attributes": attributes, "material": number, **(primitive or {})})
    if image:
        png = io.BytesIO()
        Image.fromarray(np.array(image, np.uint8)).save(png, "PNG")
        file |= {
            "images": [{"uri": uri(png.getvalue())}],
            "samplers": [sampler or {}],
            "textures": [{"source": 0, "sampler": 0}],
        }
    file |= {"materials": [material for _, material in pieces], "meshes": [{"primitives": primitives}]}
    return json.dumps({**file, "nodes": [{"mesh": 0}], "scenes": [{"nodes": [0]}], **rest}).encode()


def coloured(*color, **rest):
    return {"pbrMetallicRoughness": {"metallicFactor": 0, "baseColorFactor": [*color, 1][:4]}, **rest}


def moved(model, *offset):
    return model._replace(vertices=model.vertices + offset)


def passes(api, file, **query):
    usual = {"width": 16, "height": 16, "camera": FRONT, "samples": 16, "format": "npz"}
    return render(
        api, file, **{**usual, "passes": "color,radiance,depth,triangle,albedo,shading_normal,uv", **query}
    ).npz()


def hue(color):
    """The letter of the channel that stands out."""
    first, second = np.sort(color[:3].astype(int))[:0:-1]
    return "rgb"[np.argmax(color[:3])] if first > second + 40 else None


@EVERY
@pytest.mark.parametrize(("wrap", "hues"), [(10497, "rgrg"), (33071, "rggg"), (33648, "rggr")])
def test_a_sampler_wraps(api, shading, wrap, hues):
    seen = passes(
        api, gltf((square(1), TEXTURED), image=HALVES, sampler={"wrapS": wrap}, uv_scale=2), shading=shading
    )
    assert "".join(map(hue, seen["color"][8, 2::4])) == hues


def test_a_texture_is_moved_by_its_transform(api):
    texture = {"index": 0, "extensions": {"KHR_texture_transform": {"offset": [0.5, 0]}}}
    seen = passes(
        api, gltf((square(1), {"pbrMetallicRoughness": {"baseColorTexture": texture}}), image=HALVES)
    )
    assert seen["albedo"][8, [4, 12]] == pytest.approx(np.array([[0, 1, 0], [1, 0, 0]]), abs=1e-3)
    assert seen["uv"][4, 2] == pytest.approx([2.5 / 16, 11.5 / 16])


@EVERY
def test_a_cut_out_is_cut_in_every_pass_but_not_for_rays(api, shading):
    leaf = (moved(square(1), 0, 0, 1), {**TEXTURED, "alphaMode": "MASK"})
    file = gltf(leaf, (square(1), coloured(0, 0, 1)), image=HALF_CLEAR)
    seen = passes(api, file, shading=shading)
    assert [hue(seen["color"][8, x]) for x in (3, 12)] == ["r", "b"]
    assert seen["depth"][8, [3, 12]].tolist() == [8, 9] and (seen["triangle"][8, [3, 12]] // 2).tolist() == [
        0,
        1,
    ]
    assert seen["albedo"][8, 12] == pytest.approx([0, 0, 1])
    assert api.post("/v1/intersect", file, rays=[[0.5, 0, 9, 0, 0, -1]]).json()["t"] == [8]


@LIT
def test_a_cut_out_is_cut_in_its_shadow(api, shading):
    leaf = (moved(square(1), 0, 2, 2), {**TEXTURED, "alphaMode": "MASK"})
    sun = [{"type": "sun", "direction": [0, -1, -1]}]
    seen = passes(
        api,
        gltf(leaf, (square(1), MATTE), image=HALF_CLEAR),
        shading=shading,
        environment="none",
        lights=sun,
        bounces=1,
    )
    assert seen["radiance"][8, 3].max() == 0 and seen["radiance"][8, 12].min() > 0.2


@EVERY
def test_blending_emission_and_unlit(api, shading):
    unlit = {"extensions": {"KHR_materials_unlit": {}}}
    veil = (moved(square(1), 0, 0, 1), coloured(1, 0, 0, 0.25, alphaMode="BLEND", **unlit))
    seen = passes(api, gltf(veil, (square(1), coloured(0, 1, 0, 0.1, **unlit))), shading=shading)
    assert seen["radiance"][8, 8] == pytest.approx([0.25, 0.75, 0], abs=0.01)
    glowing = coloured(0, 0, 0, emissiveFactor=[1, 1, 1], emissiveTexture={"index": 0})
    glowing["extensions"] = {"KHR_materials_emissive_strength": {"emissiveStrength": 4}}
    seen = passes(api, gltf((square(1), glowing), image=HALVES), shading=shading, environment="none")
    assert seen["radiance"][8, 3] == pytest.approx([4, 0, 0], abs=0.01) and hue(seen["color"][8, 3]) == "r"


@EVERY
def test_a_single_sided_shell_turned_inside_out_shows_the_model(api, shading):
    shell = box((0.9, 0.9, 0.9))
    inside_out = shell._replace(faces=np.array(shell.faces)[:, ::-1])
    file = gltf(
        (box((0.5, 0.5, 0.5)), coloured(1, 0, 0, emissiveFactor=[0.3, 0, 0])), (inside_out, coloured(0, 1, 0))
    )
    for scale in (1, -1):
        seen = passes(api, file, shading=shading, transform={"scale": [scale, 1, 1]})
        assert hue(seen["color"][8, 8]) == "r" and seen["depth"][8, 8] == 8.5
    seen = passes(api, file, shading=shading, backfaces="show")
    assert hue(seen["color"][8, 8]) == "g" and seen["depth"][8, 8] == pytest.approx(8.1)


def test_the_files_normals_and_normal_maps_shade(api):
    seen = passes(api, gltf((square(1), MATTE), normals=[0.6, 0, 0.8]))
    assert seen["shading_normal"][8, 8] == pytest.approx([0.6, 0, 0.8], abs=1e-3)
    file = gltf(
        (square(1), {**MATTE, "normalTexture": {"index": 0}, "doubleSided": True}), image=[[[189, 173, 230]]]
    )
    tilted = np.array([0.48, 0.36, 0.8])
    assert passes(api, file)["shading_normal"][8, 8] == pytest.approx(tilted, abs=0.01)
    assert passes(api, file, camera={**FRONT, "eye": [0, 0, -9]})["shading_normal"][8, 8] == pytest.approx(
        -tilted, abs=0.01
    )
    mirrored = passes(api, file, transform={"scale": [-1, 1, 1]})
    assert mirrored["shading_normal"][8, 8] == pytest.approx(tilted * [-1, 1, 1], abs=0.01)


@LIT
def test_an_absorber_follows_beers_law(api, shading):
    volume = {
        "thicknessFactor": 1,
        "attenuationDistance": 0.5,
        "attenuationColor": [np.exp(-0.5), np.exp(-1), 1],
    }
    extensions = {
        "KHR_materials_transmission": {"transmissionFactor": 1},
        "KHR_materials_ior": {"ior": 1},
        "KHR_materials_volume": volume,
    }
    glass = {"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0}, "extensions": extensions}
    seen = passes(api, gltf((box((2, 2, 0.5)), glass)), shading=shading, environment="ffffff")
    assert seen["radiance"].mean((0, 1)) == pytest.approx(np.exp([-1, -2, 0]), rel=2e-3)


@LIT
def test_a_mirror_shows_its_neighbour_and_a_prism_bends_light(api, shading):
    mesh = api.upload_mesh(*box())
    mirror = {"metallic": 1, "roughness": 0, "color": "ffffff"}
    turned = {"scale": [2, 2, 0.1], "rotate": {"axis": [0, 1, 0], "degrees": 45}}
    lamp = {"mesh": mesh, "material": {"color": "000000", "emission": [0, 1, 0]}}
    scene = [
        {"mesh": mesh, "transform": turned, "material": mirror},
        {**lamp, "transform": {"translate": [4, 0, 0]}},
    ]
    assert hue(passes(api, None, instances=scene, shading=shading)["color"][8, 8]) == "g"

    # A slab of thickness 1 at 45 degrees moves what is behind it by 0.329.
    glass = {"transmission": 1, "roughness": 0, "color": "ffffff"}
    behind = {**lamp, "transform": {"scale": [2, 2, 0.1], "translate": [2, 0, -4]}}
    for thickness, shift in [({}, 0.329), ({"thickness": 0}, 0)]:
        slab = {"mesh": mesh, "transform": {**turned, "scale": [3, 2, 0.5]}, "material": glass | thickness}
        row = passes(
            api,
            None,
            instances=[slab, behind],
            shading=shading,
            environment="none",
            width=64,
            height=64,
            samples=4,
        )["radiance"][..., 1].mean(0)
        assert (row < 0.4).sum() / 32 - 1 == pytest.approx(shift, abs=0.04)


def test_a_request_replaces_fields_one_by_one(api):
    mesh = api.upload(gltf((square(1), TEXTURED), image=HALVES))
    assert passes(api, mesh, material={"metallic": 1})["albedo"][8, 3] == pytest.approx([1, 0, 0], abs=1e-3)
    assert passes(api, mesh, **{"material.color": "000080"})["albedo"][8, 3] == pytest.approx(
        [0, 0, 0.216], abs=1e-3
    )
    assert passes(api, mesh, material={"texture": [[[0, 0.5, 1]]], "color": [1, 0.5, 1]})["albedo"][
        8, 3
    ] == pytest.approx([0, 0.25, 1], abs=0.01)
    own = [{"mesh": mesh, "material": {"color": [0.1, 0.2, 0.3]}}]
    seen = passes(
        api, None, instances=own, material={"color": "ffffff", "emission": [1, 2, 3]}, environment="none"
    )
    assert seen["albedo"][8, 3] == pytest.approx([0.1, 0.2, 0.3]) and seen["radiance"][8, 3] == pytest.approx(
        [1, 2, 3]
    )


def test_a_stored_scene_keeps_its_materials(api):
    mesh, material = api.upload_mesh(*square(1)), {"color": [0.25, 0.5, 1], "roughness": 0.5}
    api.put("/v1/scenes/materials", json={"instances": [{"mesh": mesh, "material": material}]}).ok()
    assert api.get("/v1/scenes/materials").json()["instances"][0]["material"] == material
    assert passes(api, None, scene="materials")["albedo"][8, 8].tolist() == [0.25, 0.5, 1]
    api.delete("/v1/scenes/materials").ok()


def test_a_variant_swaps_materials(api):
    file = gltf(
        (square(1), MATTE),
        materials=[coloured(1, 0, 0), coloured(0, 1, 0)],
        primitive={
            "extensions": {"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [1]}]}}
        },
        extensions={"KHR_materials_variants": {"variants": [{"name": "same"}, {"name": "green"}]}},
    )
    assert [hue(passes(api, file, variant=name)["color"][8, 8]) for name in ("same", "green")] == ["r", "g"]
    render(api, file, variant="blue").problem(400, "variant", "green")


@LIT
def test_a_file_brings_its_lights_when_asked(api, shading):
    file = gltf(
        (square(1), MATTE),
        nodes=[
            {"mesh": 0, "children": [1]},
            {"translation": [0, 0, 10], "extensions": {"KHR_lights_punctual": {"light": 0}}},
        ],
        extensions={"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 100 * np.pi}]}},
    )
    dark = {"shading": shading, "environment": "none", "material": {"specular": 0}}
    assert passes(api, file, **dark)["radiance"].max() == 0
    assert passes(api, file, lights="file", **dark)["radiance"][8, 8] == pytest.approx(1, rel=0.01)
