"""Light against closed forms and Mitsuba; the floor, the lens, the denoiser and the film."""

import io
import json
import time

import numpy as np
import pytest

from support.client import npy, npz
from support.pictures import ball, box, render, square

BOTH = pytest.mark.parametrize("shading", ["studio", "path"])
# Looks down on a square of side 2.
PLAN = {"azimuth": 0, "elevation": 90, "target": [0, 0, 0], "projection": "orthographic", "height": 2}
PLACES = (np.arange(16) - 7.5) / 8


def lambert(albedo):
    return {"color": np.broadcast_to(albedo, 3), "metallic": 0, "specular": 0}


def passes(api, mesh=None, **query):
    usual = {"width": 16, "height": 16, "shading": "path", "denoise": False, "passes": "radiance,alpha,color"}
    return render(api, mesh, **{**usual, "format": "npz", **query}).npz()


def radiance(api, mesh=None, **query):
    return passes(api, mesh, **query)["radiance"]


def stored_array(api, array):
    return api.post("/v1/arrays", npy(array)).json()["id"]


def array_of(api, file):
    record = api.post("/v1/arrays", file).json()
    return np.load(io.BytesIO(api.get(f"/v1/arrays/{record['id']}", format="npy").ok().body))


# ---- Under an even sky.


@BOTH
def test_a_convex_lambert_body_shows_its_albedo(api, shading):
    seen = passes(
        api, box(), shading=shading, environment="ffffff", material=lambert(0.5), width=48, height=48
    )
    covered = seen["radiance"][seen["alpha"] == 1]
    assert np.median(covered) == pytest.approx(0.5, abs=1e-3) and covered.mean() == pytest.approx(
        0.5, abs=0.01
    )
    assert (seen["radiance"][seen["alpha"] == 0] == 1).all()


@BOTH
@pytest.mark.parametrize("roughness", [0, 0.4, 1])
@pytest.mark.parametrize("kind", [{"metallic": 1}, {"metallic": 0}, {"transmission": 1}], ids=str)
def test_white_things_vanish(api, shading, roughness, kind):
    material = {"color": "ffffff", "roughness": roughness, **kind}
    seen = radiance(
        api,
        ball(12),
        shading=shading,
        environment="ffffff",
        material=material,
        bounces=64,
        width=32,
        height=32,
    )
    assert seen.mean() == pytest.approx(1, abs=0.005 if shading == "path" else 0.03)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_default_picture_is_well_exposed_at_any_scale(api, scale):
    seen = passes(api, ball(12, scale), color="ffffff", ground="shadow", samples=16, denoise=True)
    assert 200 < seen["color"][6:10, 6:10, :3].mean() < 245


@BOTH
def test_opacity_is_coverage(api, shading):
    seen = passes(
        api, square(2), shading=shading, camera=PLAN, material={"opacity": 0.25}, background="transparent"
    )
    assert np.median(seen["alpha"]) == pytest.approx(0.25) and seen["alpha"].std() < 0.02
    assert np.median(seen["color"][..., 3]) == 64


# ---- Lamps.


def lit_square(api, shading, *lights, **query):
    scene = {"camera": PLAN, "environment": "none", "material": lambert(0.6), "lights": lights}
    return radiance(api, square(2), shading=shading, **scene, **query)[..., 0] * np.pi / 0.6


@BOTH
@pytest.mark.parametrize("size", [0, 30])
def test_a_sun_gives_its_intensity_by_the_cosine(api, shading, size):
    sun = {"type": "sun", "direction": [0, 0.6, -0.8], "intensity": 3, "size": size}
    assert lit_square(api, shading, sun) == pytest.approx(2.4, rel=0.02 if size else 1e-3)


@BOTH
def test_a_point_falls_with_the_square_and_a_spot_keeps_to_its_cone(api, shading):
    squares = PLACES[:, None] ** 2 + PLACES**2 + 4
    point = {"type": "point", "position": [0, 0, 2], "intensity": 5}
    assert lit_square(api, shading, point) == pytest.approx(5 / squares * 2 / squares**0.5, rel=0.01)
    assert lit_square(api, shading, point, {**point, "intensity": 1}).mean() == pytest.approx(
        np.mean(12 / squares**1.5), rel=0.01
    )
    spot = lit_square(api, shading, {**point, "type": "spot", "direction": [0, 0, -1], "angle": 20})
    assert spot[7, 7] == pytest.approx(1.25, rel=0.01) and spot[0, 0] == spot[0, 7] == 0


def square_form_factor(half, height):
    """Of a square, from a point that faces its middle."""
    ratio = half / np.hypot(half, height)
    return 4 / np.pi * ratio * np.arctan(ratio)


def test_an_area_light_and_an_emissive_square_agree_with_the_form_factor(api):
    narrow = {"camera": {**PLAN, "height": 0.01, "distance": 0.5}, "environment": "none", "samples": 32}
    expected = 0.6 * 2 * square_form_factor(1, 1)
    area = {"type": "area", "position": [0, 0, 1], "direction": [0, 0, -1], "size": 2, "intensity": 8}
    assert radiance(api, square(2), material=lambert(0.6), lights=[area], **narrow).mean() == pytest.approx(
        expected, rel=0.01
    )
    mesh = api.upload_mesh(*square(1))
    lamp = {
        "mesh": mesh,
        "transform": {"translate": [0, 0, 1]},
        "material": {**lambert(0), "emission": [2, 2, 2]},
    }
    seen = radiance(api, instances=[{"mesh": mesh, "material": lambert(0.6)}, lamp], **narrow)
    assert seen.mean() == pytest.approx(expected, rel=0.01)


def test_a_glowing_room_sums_its_bounces(api):
    room = {
        "camera": {"eye": [0, 0, 0], "target": [1, 0.3, 0.2]},
        "material": {**lambert(0.5), "emission": [1, 1, 1]},
    }
    for bounces, expected in [(0, 1), (1, 1.5), (2, 1.75), (40, 2)]:
        assert radiance(api, box(), bounces=bounces, samples=32, **room).mean() == pytest.approx(
            expected, rel=0.01
        )


# ---- Skies.


@BOTH
def test_a_panorama_lights_by_the_cosine_and_bad_texels_do_no_harm(api, shading):
    sky = np.full((32, 64, 3), 0.1, np.float32)
    sky[6:8, 10:12] = [900, 500, 100]
    down = (np.arange(32) + 0.5) * np.pi / 32
    weights = np.maximum(np.cos(down), 0) * np.sin(down) * (np.pi / 32) ** 2 / np.pi
    expected = np.einsum("r,rcl->l", weights, sky)
    sky[3, 40], sky[4, 50], sky[5, 60] = np.nan, np.inf, -1e9
    scene = {"camera": PLAN, "material": lambert(1), "environment": stored_array(api, sky)}
    seen = radiance(api, square(2), shading=shading, environment_strength=2, **scene)
    assert seen.mean((0, 1)) == pytest.approx(2 * expected, rel=0.01 if shading == "path" else 0.04)
    assert seen.std((0, 1)).max() < 0.05 * expected[0]


def test_a_panorama_has_x_in_its_middle_and_turns_anticlockwise(api):
    sky = np.zeros((8, 16, 3), np.float32)
    sky[:, 7:9, 0] = sky[:, 11:13, 1] = sky[:2, :, 2] = 1

    def seen(toward, **query):
        camera = {"eye": [0, 0, 0], "target": toward, "fov": 1}
        body = npz(environment=sky)
        return radiance(api, body, instances=[], camera=camera, samples=1, **query)[8, 8].round(2).tolist()

    assert seen([1, 0, 0]) == [1, 0, 0] and seen([0, -1, 0]) == [0, 1, 0] and seen([-0.1, 0, 1]) == [0, 0, 1]
    assert seen([0, 1, 0], environment_rotation=90) == [1, 0, 0]


@pytest.mark.parametrize("name", ["courtyard.exr", "studio.exr", "venice.hdr", "workshop.exr"])
def test_real_skies_have_their_mean_radiance(api, data, name):
    manifest = json.loads((data / "manifest.json").read_text())
    facts = next(entry["facts"] for entry in manifest["files"] if entry["path"] == f"environments/{name}")
    sky = array_of(api, (data / "environments" / name).read_bytes())[..., :3]
    assert list(sky.shape[1::-1]) == facts["size"]
    sines = np.sin((np.arange(len(sky)) + 0.5) * np.pi / len(sky))
    assert np.average(sky.mean(1), 0, sines) == pytest.approx(facts["mean_radiance_over_sphere"], rel=2e-3)


@pytest.mark.parametrize("compression", ["PIZ", "DWAB", "ZIP"])
def test_an_exr_is_read_whole_or_refused(api, tmp_path, compression):
    openexr = pytest.importorskip("OpenEXR")
    light = np.linspace(1, 50, 20 * 40 * 3, dtype=np.float32).reshape(20, 40, 3)
    header = {"compression": getattr(openexr, f"{compression}_COMPRESSION")}
    openexr.File(header, {"RGB": light}).write(str(tmp_path / "sky.exr"))
    file = (tmp_path / "sky.exr").read_bytes()
    assert array_of(api, file) == pytest.approx(light, rel=0.03 if compression == "DWAB" else 0)
    api.post("/v1/arrays", file[:-40]).problem(400, "EXR", "truncated")


def test_a_radiance_picture_is_read_whole_or_refused(api):
    row = bytes([2, 2, 0, 8, 128 + 8, 128, 128 + 8, 64, 128 + 8, 32, 128 + 8, 131])
    file = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 8\n" + 2 * row
    assert (array_of(api, file) == np.full((2, 8, 3), [4, 2, 1])).all()
    api.post("/v1/arrays", file[:-5]).problem(400, ".hdr", "truncated")


# ---- Whole scenes.


def test_a_lambert_scene_agrees_with_mitsuba(api):
    mi = pytest.importorskip("mitsuba")
    mi.set_variant("scalar_rgb")
    pieces = [  # half sides, centre, albedo, emission
        ((2, 2, 0.1), (0, 0, -0.1), (0.7, 0.7, 0.7), 0),
        ((0.1, 2, 1), (-1.5, 0, 1), (0.8, 0.1, 0.1), 0),
        ((0.5, 0.5, 0.5), (0.2, 0, 0.5), (0.2, 0.7, 0.3), 0),
        ((0.2, 0.2, 0.1), (-0.7, -0.8, 1.2), (0, 0, 0), 4),
    ]
    eye, target, side = [3, -4, 2.5], [0, 0, 0.4], 24
    place = mi.ScalarTransform4f
    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 9},
        "sensor": {
            "type": "perspective",
            "fov": 40,
            "to_world": place().look_at(eye, target, [0, 0, 1]),
            "film": {"type": "hdrfilm", "width": side, "height": side, "rfilter": {"type": "box"}},
        },
        "sky": {"type": "constant", "radiance": 0.3},
        "sun": {"type": "directional", "direction": [-0.6, 0, -0.8], "irradiance": 1.5},
    }
    mesh, instances = api.upload_mesh(*box()), []
    for number, (half, centre, albedo, emission) in enumerate(pieces):
        scene[f"piece{number}"] = {
            "type": "cube",
            "to_world": place().translate(centre).scale(half),
            "bsdf": {"type": "diffuse", "reflectance": {"type": "rgb", "value": albedo}},
            **({"emitter": {"type": "area", "radiance": emission}} if emission else {}),
        }
        material = {**lambert(albedo), "emission": [emission] * 3}
        instances.append(
            {"mesh": mesh, "transform": {"scale": half, "translate": centre}, "material": material}
        )
    theirs = np.array(mi.render(mi.load_dict(scene), spp=1024))
    sun = {"type": "sun", "direction": [-0.6, 0, -0.8], "intensity": 1.5}
    lighting = {"environment": [0.3] * 3, "lights": [sun], "camera": {"eye": eye, "target": target}}
    ours = radiance(api, instances=instances, width=side, height=side, samples=256, **lighting)
    assert ours.mean((0, 1)) == pytest.approx(theirs.mean((0, 1)), rel=0.005)
    blocks = [picture.reshape(6, 4, 6, 4, 3).mean((1, 3)) for picture in (ours, theirs)]
    assert blocks[0] == pytest.approx(blocks[1], rel=0.03, abs=0.003)


def test_the_studio_is_sampled_without_bias(api):
    view = {"eye": [0, 0, 0], "target": [0, 0, 1], "fov": 170}
    sky = radiance(api, instances=[], environment="studio", camera=view, width=400, height=400, samples=1)
    step = np.tan(np.radians(85)) / 200
    across = (np.arange(400) - 199.5) * step
    weights = step**2 / (1 + across[:, None] ** 2 + across**2) ** 2 / np.pi
    expected = np.einsum("yx,yxc->c", weights, sky)
    for shading, tolerance in [("path", 0.015), ("studio", 0.08)]:
        seen = radiance(
            api, square(2), shading=shading, camera=PLAN, environment="studio", material=lambert(1)
        )
        assert seen.mean((0, 1)) == pytest.approx(expected, rel=tolerance)


# ---- The floor.


@BOTH
def test_a_floor_shows_only_its_shadow(api, shading):
    floor = {
        "shading": shading,
        "ground": "shadow",
        "background": "transparent",
        "denoise": True,
        "samples": 16,
    }
    assert not passes(api, square(0.2), camera={**PLAN, "target": [3, 0, 0]}, **floor)["color"].any()
    sun = [{"type": "sun", "direction": [1, 0, -1]}]
    seen = passes(
        api,
        box((0.25, 0.25, 0.25)),
        camera=PLAN,
        environment="none",
        lights=sun,
        passes="color,depth",
        **floor,
    )
    assert (seen["color"][7:9, 11:13] == [0, 0, 0, 255]).all() and np.isinf(seen["depth"][7, 11])
    assert not seen["color"][:, :5].any() and not seen["color"][:5].any()


def test_a_floor_is_shaded_by_the_form_factor(api):
    mesh = api.upload_mesh(*square(1))
    foot = {"mesh": mesh, "transform": {"scale": 0.01, "translate": [5, 0, 0]}}
    roof = {"mesh": mesh, "transform": {"translate": [0, 0, 1]}}
    camera = {**PLAN, "height": 0.01, "distance": 0.5}
    seen = passes(api, instances=[foot, roof], camera=camera, environment="ffffff", ground="shadow")
    assert seen["alpha"].mean() == pytest.approx(square_form_factor(1, 1), abs=0.005)


# ---- The lens.


@BOTH
def test_a_lens_blurs_by_its_aperture_except_at_its_focus(api, shading):
    def blurred_pixels(**lens):
        camera = {
            "eye": [0, 0, 10],
            "target": [0, 0, 0],
            "up": [0, 1, 0],
            "intrinsics": {"fx": 100, "fy": 100},
            **lens,
        }
        half = {"transform": {"translate": [5, 0, 0]}}
        alpha = passes(
            api, square(5), shading=shading, samples=64, camera=camera, width=32, height=4, **half
        )["alpha"].mean(0)
        return ((alpha > 0.005) & (alpha < 0.995)).sum()

    assert blurred_pixels(aperture=2) == 0
    assert 18 <= blurred_pixels(aperture=2, focus=5) <= 20


# ---- Noise.


def test_the_denoiser_lowers_the_error_and_keeps_texture(api):
    checks = np.kron(np.indices((12, 12)).sum(0) % 2 * 180 + 60, np.ones((8, 8))).astype(np.uint8)
    tile = api.upload(
        b"v -2 -2 0\nv 2 -2 0\nv 2 2 0\nv -2 2 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"
    )
    instances = [
        {"mesh": tile, "material": {"texture": stored_array(api, checks)}},
        {"mesh": api.upload_mesh(*ball(12)), "transform": {"translate": [0, 0, 1]}},
    ]
    scene = {
        "instances": instances,
        "width": 64,
        "height": 48,
        "camera": {"eye": [1, -3, 4], "up": [0, 0, 1]},
    }
    truth = radiance(api, samples=256, seed=1, **scene)
    rough, smooth = (radiance(api, samples=16, denoise=denoise, **scene) for denoise in (False, True))
    assert np.abs(smooth - truth).mean() < 0.75 * np.abs(rough - truth).mean()
    assert smooth.mean() == pytest.approx(truth.mean(), rel=0.015)
    assert (radiance(api, samples=16, seed=2, **scene) != rough).any()


def test_the_denoiser_smooths_layers_that_are_partly_transparent(api):
    sheet = api.upload_mesh(*square(2))
    layers = [{"mesh": sheet, "transform": {"translate": [0, 0, -0.1 * depth]}} for depth in range(3)]
    scene = {"instances": layers, "camera": PLAN, "material": {"opacity": 0.25}, "samples": 32}
    rough, smooth = (passes(api, denoise=denoise, **scene)["alpha"] for denoise in (False, True))
    assert smooth.mean() == pytest.approx(1 - 0.75**3, abs=0.01)
    assert smooth.std() < 0.4 * rough.std()


def test_the_bytes_do_not_depend_on_slices_or_threads(api, start_daemon):
    small = start_daemon(device_memory="6M", cpu_threads=3).api
    scene = {
        "width": 45,
        "height": 150,
        "samples": 5,
        "denoise": True,
        "ground": "shadow",
        "edges": "outline",
    }
    glowing_glass = {"transmission": 0.7, "roughness": 0.2, "emission": [0.1, 0, 0], "opacity": 0.8}
    for shading in ("path", "studio"):
        ours, theirs = (
            passes(client, ball(6), shading=shading, material=glowing_glass, **scene)
            for client in (api, small)
        )
        assert all((ours[name] == theirs[name]).all() for name in ours)


def test_a_long_render_shows_progress_lets_others_by_and_stops(api):
    query = {
        "mesh": api.upload_mesh(*ball(12)),
        "shading": "path",
        "samples": 65536,
        "width": 64,
        "height": 64,
    }
    path = api.post("/v1/render", headers={"Prefer": "respond-async"}, **query).ok().headers["Location"]
    while not api.get(path).json().get("progress"):
        time.sleep(0.02)
    render(api, box(), width=4, height=4).ok()
    assert api.get(path).json()["state"] == "running"
    api.delete(path).ok()


# ---- The film.


def srgb(light):
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def neutral(light):
    """As Khronos specifies it."""
    least = light.min()
    light = light - (least - 6.25 * least**2 if least < 0.08 else 0.04)
    peak = light.max()
    if peak < 0.76:
        return light
    bent = 1 - 0.24**2 / (peak - 0.52)
    kept = 1 / (0.15 * (peak - bent) + 1)
    return light * bent / peak * kept + bent * (1 - kept)


@BOTH
@pytest.mark.parametrize("exposure", [-4, 0, 1.5])
def test_exposure_and_tone_come_after_the_radiance(api, shading, exposure):
    light = np.array([3, 0.5, 0.25])
    scene = {"shading": shading, "camera": PLAN, "environment": "none", "exposure": exposure, "samples": 1}
    for tone, curve in [(None, neutral), ("none", lambda light: np.minimum(light, 1))]:
        seen = passes(
            api, square(0.5), material={"emission": light}, **scene, **({"tone": tone} if tone else {})
        )
        assert seen["radiance"][8, 8] == pytest.approx(light)
        assert seen["color"][8, 8, :3] == pytest.approx(srgb(curve(light * 2.0**exposure)), abs=0.6)
        assert (seen["color"][0, 0] == 255).all()


@pytest.mark.parametrize("shading", ["flat", "studio", "path"])
def test_backgrounds(api, shading):
    photo = np.random.default_rng(1).integers(0, 256, (16, 24, 3), np.uint8)
    scene = {"shading": shading, "camera": PLAN, "samples": 4}
    seen = passes(api, square(0.25), background=stored_array(api, photo), **scene)["color"]
    assert (seen[:5, :, :3] == photo[:5, 4:20]).all() and (seen[8, 8, :3] != photo[8, 12]).any()
    seen = passes(api, square(0.25), background="environment", environment="004080", tone="none", **scene)
    assert seen["color"][0, 0].tolist() == [0, 0x40, 0x80, 255]
    glass = {"color": "ffffff", "transmission": 1, "roughness": 0}
    red, green, _ = passes(api, square(2), background="00c000", material=glass, **scene)["color"][
        ..., :3
    ].mean((0, 1))
    assert green > 175 and green > red + 60


def test_an_exr_holds_the_passes(api, tmp_path):
    openexr = pytest.importorskip("OpenEXR")

    def channels(**query):
        (tmp_path / "picture.exr").write_bytes(render(api, box(), format="exr", **scene, **query).ok().body)
        file = openexr.File(str(tmp_path / "picture.exr"), separate_channels=True)
        return {name: channel.pixels for name, channel in file.channels().items()}

    scene = {"width": 21, "height": 13, "shading": "path", "samples": 4, "denoise": True}
    columns = passes(api, box(), passes="radiance,alpha,depth,normal,triangle", **scene)
    plain = channels()
    assert (np.dstack([plain.pop(name) for name in "RGB"]) == columns["radiance"]).all() and not plain
    several = channels(passes="color,depth,normal,triangle", background="transparent")
    assert (several["Z"] == columns["depth"]).all() and (several["A"] == columns["alpha"]).all()
    assert (several["normal.Y"] == columns["normal"][..., 1]).all() and several["R"][0, 0] == 0
    assert (several["triangle"].astype(np.int32) == columns["triangle"]).all()


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"material.roughness": 2}, ["material.roughness"]),
        ({"material.color": "1,2,3"}, ["material.color"]),
        ({"material.shine": 1}, ["material.shine", "roughness"]),
        ({"material.emission": "-1,0,0"}, ["material.emission"]),
        ({"material.texture": [1, 2, 3]}, ["material.texture", "shape"]),
        ({"lights": [{"type": "laser"}]}, ["lights[0].type"]),
        (
            {"lights": [{"type": "sun", "direction": [0, 0, 1]}, {"type": "spot", "position": [0, 0, 1]}]},
            ["lights[1].direction"],
        ),
        ({"lights": [{"type": "sun", "direction": [0, 0, 0]}]}, ["lights[0].direction", "zero"]),
        ({"lights": [{"type": "point", "position": [0, 0, 1], "intensity": -1}]}, ["lights[0].intensity"]),
        ({"lights": "many"}, ["lights", "file"]),
        ({"environment": "sunny"}, ["environment", "studio"]),
        ({"variant": "red"}, ["variant", "no variants"]),
        ({"samples": 257}, ["samples", "shading=path"]),
        ({"format": "exr", "frames": 2}, ["EXR"]),
    ],
)
def test_refusals_name_the_field(api, query, words):
    render(api, box(), **query).problem(400, *words)


def test_too_many_lights_are_refused(api):
    lights = [{"type": "point", "position": [0, 0, 3]}] * 257
    api.post("/v1/render", json={"mesh": api.upload_mesh(*box()), "lights": lights}).problem(400, "256")
