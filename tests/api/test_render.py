"""Pictures, passes and turntables."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageSequence

from support.pictures import Model, ball, box, render, square

# One unit is one pixel, with x to the right and y up.
PLAN = {"azimuth": 0, "elevation": 90, "target": [0, 0, 0], "projection": "orthographic", "height": 64}
ALL_PASSES = "color,depth,normal,instance,label,triangle"


def picture(api, mesh=None, **query):
    return render(api, mesh, **query).image().astype(int)


def srgb(light):
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def placed(mesh, **rest):
    return {"mesh": mesh, **rest}


def test_the_default_is_a_model_on_white(api):
    pixels = api.post("/v1/render", mesh=api.upload_mesh(*box()), samples=1).image()
    assert pixels.shape == (600, 800, 3)
    assert (pixels[0] == 255).all() and (pixels[300, 400] < 230).all()
    assert picture(api, box(), background="#102030")[0, 0].tolist() == [0x10, 0x20, 0x30]


@pytest.mark.parametrize(("width", "height"), [(1, 1), (1, 77), (16384, 2), (13, 5)])
def test_any_shape_of_picture(api, width, height):
    assert picture(api, box(), width=width, height=height, edges=True).shape == (height, width, 3)


def test_an_empty_scene_is_its_background(api):
    assert (picture(api, instances=[], background="336699") == [0x33, 0x66, 0x99]).all()


def test_flat_light_is_by_the_cosine_in_linear_light(api):
    tilt = {"rotate": {"axis": [1, 0, 0], "degrees": 60}}
    flat = {"shading": "flat", "camera": PLAN}
    assert picture(api, square(20), color="c08040", **flat)[32, 32].tolist() == [0xC0, 0x80, 0x40]
    tilted = picture(api, square(20), color="ffffff", transform=tilt, **flat)
    assert tilted[32, 32] == pytest.approx(srgb(np.full(3, 0.08 + 0.92 / 2)), abs=0.6)
    half_covered = picture(api, square(20.5), color="ffffff", background="000000", **flat)[32, 11]
    assert half_covered.tolist() == [188] * 3


@pytest.mark.parametrize("shading", ["flat", "studio"])
def test_transparency_has_no_fringe(api, shading):
    triangle = Model(vertices=[[-25, -22, 0], [27, -9, 0], [-3, 26, 0]], faces=[[0, 1, 2]])
    pixels = picture(api, triangle, camera=PLAN, color="ffffff", background="transparent", shading=shading)
    alpha = pixels[..., 3]
    rim = (alpha > 0) & (alpha < 255)
    assert rim.sum() > 100 and alpha.sum() / 255 == pytest.approx(1105, rel=0.005)
    assert pixels[rim, :3].min() >= pixels[alpha == 255, :3].min() - 3 > 190


def test_ids_and_depth_are_never_blended(api):
    mesh = api.upload_mesh(*square(12))
    turned = {"rotate": {"axis": [0, 0, 1], "degrees": 25}, "translate": [7, 7, 5]}
    instances = [placed(mesh, label=40), placed(mesh, label=7, transform=turned)]
    frame = render(
        api, instances=instances, camera=PLAN | {"distance": 9}, passes=ALL_PASSES, format="npz"
    ).npz()
    rows = np.stack([frame["instance"], frame["label"], frame["depth"], frame["normal"][..., 2]], axis=-1)
    assert np.unique(rows.reshape(-1, 4), axis=0).tolist() == [
        [-1, -1, np.inf, 0],
        [0, 40, 9, 1],
        [1, 7, 4, 1],
    ]
    assert np.unique(frame["triangle"]).tolist() == [-1, 0, 1]


def test_passes_as_png_and_json_match_the_columns(api):
    job = {"instances": [placed(api.upload_mesh(*ball(16)), label=300)], "width": 40, "height": 30}
    frame = render(api, passes=ALL_PASSES, format="npz", **job).npz()
    hit = frame["instance"] == 0
    assert np.array_equal(picture(api, **job), frame["color"][..., :3])
    depth = np.where(hit, frame["depth"], 0)
    assert np.abs(picture(api, passes="depth", depth_scale=5000, **job) - 5000 * depth).max() < 0.51
    assert np.abs(picture(api, passes="normal", **job)[hit] - 127.5 * (frame["normal"][hit] + 1)).max() < 0.51
    assert np.array_equal(picture(api, passes="instance", **job), hit)
    assert np.array_equal(picture(api, passes="label", **job), 301 * hit)
    assert np.array_equal(picture(api, passes="triangle", **job) @ [65536, 256, 1], frame["triangle"] + 1)

    listed = render(api, passes=["depth", "label"], format="json", **job).json()
    assert set(listed) == {"depth", "label", "pose", "intrinsics"}
    assert listed["depth"][0][0] is None and listed["label"] == frame["label"].tolist()
    assert set(render(api, fields="depth,pose", format="npz", **job).npz()) == {"depth", "pose"}


def test_the_passes_agree_with_intersect(api):
    job = {
        "mesh": api.upload_mesh(*ball(12)),
        "width": 50,
        "height": 40,
        "camera": {"azimuth": 10},
        "format": "npz",
    }
    hits = api.post("/v1/intersect", **job).npz()
    assert np.array_equal(render(api, passes="triangle", **job).npz()["triangle"], hits["triangle"])


def test_stored_normals_do_not_change_an_stl(api):
    stl = api.get(f"/v1/meshes/{api.upload_mesh(*ball(8))}", format="stl").ok().body
    facets = np.frombuffer(stl, "3<f4, 9<f4, <u2", offset=84).copy()
    expected = render(api, stl).ok().body
    for normals in (0, np.nan, np.random.default_rng(1).normal(size=(len(facets), 3)) * 1e9):
        facets["f0"] = normals
        assert render(api, stl[:84] + facets.tobytes()).ok().body == expected


def test_round_things_are_smooth_and_creases_stay(api):
    def steepest_bend(shading):
        row = picture(api, ball(12, 60), camera=PLAN, shading=shading, samples=1)[29, :, 2]
        return np.abs(np.diff(row, 2)).max()

    assert steepest_bend("studio") <= 2 and steepest_bend("flat") >= 8

    frame = render(api, box(), passes="color,normal", format="npz", width=200, height=200).npz()
    left, right, top = (
        np.percentile(frame["color"][frame["normal"][..., axis] != 0, 1], [10, 90]) for axis in (1, 0, 2)
    )
    assert right[1] + 10 < left[0] and left[1] < top[0]


def test_shadows_are_soft_and_have_no_grain(api):
    floor, block = api.upload_mesh(*square(90)), api.upload_mesh(*box((15, 15, 15)))
    instances = [placed(floor), placed(block, transform={"translate": [-25, 25, 15]})]
    job = {"camera": PLAN | {"height": 160}, "width": 160, "height": 160}
    lit = picture(api, instances=instances[:1], **job)[..., 1]
    shade = (lit - picture(api, instances=instances, **job)[..., 1])[76:, 76:]
    assert shade[0, 0] > 50 and shade[-1, -1] == 0
    assert ((shade > 10) & (shade < 40)).sum() > 300
    grain = shade[1:-1, 1:-1] - (shade[:-2, 1:-1] + shade[2:, 1:-1] + shade[1:-1, :-2] + shade[1:-1, 2:]) / 4
    assert np.abs(grain).max() <= 2


@pytest.mark.parametrize("shading", ["flat", "studio"])
@pytest.mark.parametrize("scale", [[-1, 1, 1], [1.5, 0.5, 1], [0.5, -1, 1.5]])
def test_mirrored_and_stretched_instances_shade_as_their_shapes_do(api, shading, scale):
    turn = np.array([[0.6, 0, 0.8], [0, 1, 0], [-0.8, 0, 0.6]])
    model = ball(32)
    baked = Model(vertices=model.vertices * scale @ turn.T, faces=model.faces)
    matrix = np.eye(4)
    matrix[:3, :3] = turn * scale
    job = {"shading": shading, "passes": "color,normal", "format": "npz"}
    expected, found = (
        render(api, baked, **job).npz(),
        render(api, ball(32), transform={"matrix": matrix}, **job).npz(),
    )
    assert np.abs(found["color"].astype(int) - expected["color"]).max() <= 3
    assert np.allclose(found["normal"], expected["normal"], atol=1e-4)


@pytest.mark.parametrize(("scale", "place"), [(1, [500000, 4000000, 300]), (2**-40, 0), (2**40, 0)])
def test_place_and_size_do_not_change_the_picture(api, scale, place):
    model = ball(16)
    vertices = model.vertices * (1 + 0.3 * np.sin(5 * model.vertices[:, :1]))
    mesh = Model(vertices=vertices, faces=model.faces)
    moved = Model(vertices=vertices * scale + place, faces=model.faces)
    transform = {"scale": scale, "translate": np.zeros(3) + place}
    camera = {"eye": np.array([2, -4, 1]) * scale + place}
    for expected, found in [
        (picture(api, mesh), picture(api, moved)),
        (picture(api, mesh), picture(api, mesh, transform=transform)),
        (picture(api, mesh, camera={"eye": [2, -4, 1]}), picture(api, moved, camera=camera)),
    ]:
        assert (np.abs(found - expected) > 2).mean() < 0.002


def test_a_meshs_own_colours_unless_the_job_gives_one(api):
    corners = "".join(
        f"v {x} {y} 0 {int(x < 0)} 0 {int(x > 0)}\n" for x, y in [(-32, -32), (32, -32), (32, 32), (-32, 32)]
    )
    mesh, job = (corners + "f 1 2 3 4\n").encode(), {"camera": PLAN | {"up": [0, 0, 1]}, "shading": "flat"}
    blue = (np.arange(64) + 0.5) / 64
    expected = srgb(np.stack([1 - blue, 0 * blue, blue], axis=1))
    assert np.abs(picture(api, mesh, **job)[20] - expected).max() < 1
    assert (picture(api, mesh, color="00ff00", **job) == [0, 255, 0]).all()


def textured_square(texels):
    archive, image = io.BytesIO(), io.BytesIO()
    Image.fromarray(texels.astype(np.uint8)).save(image, "PNG")
    corners = "".join(
        f"v {64 * u - 32} {64 * v - 32} 0\nvt {u} {v}\n" for u, v in [(0, 0), (1, 0), (1, 1), (0, 1)]
    )
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("a.obj", f"mtllib a.mtl\nusemtl m\n{corners}f 1/1 2/2 3/3 4/4\n")
        files.writestr("a.mtl", "newmtl m\nKd 1 1 1\nmap_Kd a.png\n")
        files.writestr("a.png", image.getvalue())
    return archive.getvalue()


def test_textures_stand_upright_and_blur_rather_than_shimmer(api):
    job = {"camera": PLAN | {"up": [0, 0, 1]}, "shading": "flat", "samples": 1}
    noise = np.random.default_rng(2).integers(0, 256, (64, 64, 3))
    assert np.abs(picture(api, textured_square(noise), **job) - noise).max() <= 1
    chequers = 255 * (np.indices((300, 300, 3))[:2].sum(axis=0) % 2)
    assert np.abs(picture(api, textured_square(chequers), **job) - 188).max() <= 1


def test_outlines_and_wireframes(api):
    quads = b"v -20 -20 0\nv 0 -20 0\nv 20 -20 0\nv 20 20 0\nv 0 20 0\nv -20 20 0\nf 1 2 5 6\nf 2 3 4 5\n"

    def inked_columns(mesh, edges):
        job = {"camera": PLAN | {"up": [0, 0, 1]}, "shading": "flat", "color": "ffffff"}
        return np.nonzero(picture(api, mesh, edges=edges, **job)[25, :, 0] < 240)[0].tolist()

    assert inked_columns(quads, False) == []
    assert inked_columns(quads, True) == inked_columns(quads, "outline") == [11, 12, 51, 52]
    assert inked_columns(quads, "wireframe") == [12, 31, 32, 51]

    frame = render(api, box(), edges=True, passes="color,normal", format="npz").npz()
    crease = np.nonzero(frame["normal"][32, :, 0])[0][0]
    assert frame["color"][32, crease - 1 : crease + 1, 2].min() < frame["color"][32, crease + 3, 2] - 25


@pytest.mark.parametrize("look", [{}, {"background": "transparent", "compression": "best"}])
def test_a_turntable_is_the_single_renders(api, look):
    job = {"mesh": api.upload_mesh(*box((3, 1, 2))), **look}
    singles = [picture(api, camera={"azimuth": 20 + 90 * turn}, **job) for turn in range(4)]
    job |= {"frames": 4, "camera": {"azimuth": 20}}

    animation = Image.open(io.BytesIO(render(api, fps=10, **job).ok().body))
    assert animation.info["duration"] == 100
    assert np.array_equal([np.asarray(frame) for frame in ImageSequence.Iterator(animation)], singles)

    archive = zipfile.ZipFile(io.BytesIO(render(api, format="zip", **job).ok().body))
    assert archive.namelist() == [f"frame-000{turn}.png" for turn in range(4)]
    assert np.array_equal(
        [np.asarray(Image.open(archive.open(name))) for name in archive.namelist()], singles
    )


def test_a_turntable_carries_an_eye_round_its_target(api):
    job = {"mesh": api.upload_mesh(*box((3, 1, 2))), "passes": "depth"}
    archive = zipfile.ZipFile(
        io.BytesIO(render(api, camera={"eye": [9, 2, 3]}, frames=4, format="zip", **job).ok().body)
    )
    second = np.asarray(Image.open(archive.open("frame-0001.png")))
    assert np.abs(picture(api, camera={"eye": [-2, 9, 3]}, **job) - second).max() <= 1


def test_bytes_do_not_depend_on_bands_or_threads(api, start_daemon):
    narrow = start_daemon(device="cpu", cpu_threads=1).api
    for query in ({"edges": True}, {"passes": ALL_PASSES, "format": "npz"}):
        job = {"width": 210, "height": 150, "transforms": [np.eye(4), np.eye(4) + np.eye(4, k=3)], **query}
        assert render(narrow, ball(8), **job).ok().body == render(api, ball(8), **job).ok().body


def test_get_has_an_etag_that_follows_the_scene(api):
    api.put("/v1/scenes/cached", json={"instances": [placed(api.upload_mesh(*box((3, 1, 2))))]}).ok()
    query = {"scene": "cached", "width": 32, "height": 32}
    first = api.get("/v1/render", **query).ok()
    assert first.headers["Content-Type"] == "image/png" and first.body == api.post("/v1/render", **query).body
    known = {"If-None-Match": first.headers["ETag"]}
    again = api.get("/v1/render", headers=known, **query)
    assert (again.status, again.body, again.headers["ETag"]) == (304, b"", first.headers["ETag"])
    assert api.get("/v1/render", headers=known, edges=True, **query).status == 200

    tags = {first.headers["ETag"]}
    for path, change in [("instances/0/transform", {"scale": [1, 2, 1]}), ("camera", {"azimuth": 5})]:
        api.put(f"/v1/scenes/cached/{path}", json=change).ok()
        changed = api.get("/v1/render", headers=known, **query).ok()
        assert changed.body != first.body and changed.headers["ETag"] not in tags
        tags.add(changed.headers["ETag"])


def test_a_mesh_with_no_area_is_a_blank_picture(api):
    for vertices in ([[1, 2, 3]] * 3, [[0, 0, 0], [1, 1, 1], [2, 2, 2]]):
        for camera in ({}, {"projection": "orthographic"}):
            assert (picture(api, Model(vertices=vertices, faces=[[0, 1, 2]]), camera=camera) == 255).all()


def test_coincident_triangles_end_at_the_work_limit(start_daemon):
    pile = Model(vertices=[[-1, -1, 0], [1, -1, 0], [0, 1, 0]], faces=np.tile([0, 1, 2], (100_000, 1)))
    render(start_daemon(max_work=100_000).api, pile, width=16, height=16).problem(422, "max-work")


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"width": 0}, ["width"]),
        ({"height": 16385}, ["height", "max-image-side"]),
        ({"frames": 3601}, ["frames", "max-frames"]),
        ({"samples": 257}, ["samples"]),
        ({"shading": "toon"}, ["shading", "studio"]),
        ({"edges": "thick"}, ["edges", "wireframe"]),
        ({"background": "blue"}, ["background"]),
        ({"passes": "depth,normal"}, ["passes", "npz"]),
        ({"passes": "gloss"}, ["passes", "depth"]),
        ({"passes": "depth", "fields": "normal", "format": "npz"}, ["fields", "normal"]),
        ({"depth_scale": 0}, ["depth_scale"]),
        ({"transform": {"scale": [1, 0, 1]}}, ["transform"]),
        ({"format": "stl"}, ["format"]),
    ],
)
def test_bad_parameters(api, query, words):
    render(api, box(), **query).problem(400, *words)


def test_a_label_that_a_png_cannot_hold_is_refused(api):
    render(api, instances=[placed(api.upload_mesh(*box()), label=65535)], passes="label").problem(
        400, "65535", "npz"
    )


def test_every_real_mesh_is_framed(api, data):
    files = json.loads((data / "manifest.json").read_text())["files"]
    paths = [file["path"] for file in files if file["path"].startswith("meshes/")]
    assert paths
    for path in paths:
        alpha = picture(api, (data / path).read_bytes(), background="transparent")[..., 3]
        spans = [np.ptp(np.nonzero(alpha.any(axis=axis))) for axis in (0, 1)]
        assert 54 <= max(spans) <= 60, path
