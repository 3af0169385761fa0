"""Pictures of volumes, against closed forms and a float64 ray marcher."""

import io
import zipfile

import numpy as np
import pytest
from scipy import ndimage

from support.client import npy, npz
from support.daemon import DATA
from support.pictures import square

SHEARED = np.array([[-1.2, 0.3, 0, 40], [0, 0.9, 0.4, -7], [0.2, 0, 1.5, 700], [0, 0, 0, 1]])
RAINBOW = [[60, 1, 0, 0, 0], [100, 0, 1, 0, 0.5], [130, 0, 0, 1, 0], [170, 1, 1, 0, 0], [220, 1, 0, 1, 0.8]]


def draw(api, volume, passes="color", **query):
    body = None if isinstance(volume, str) else npy(volume)
    query = {"width": 32, "height": 24, "format": "npz", "passes": passes, **query}
    return api.post("/v1/render", body, **query, **({} if body else {"volume": volume})).npz()


def blobs(shape, seed=0):
    """From 0 to 255, and mostly 0."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3)
    return 255 * np.clip(field / field.max() * 1.5 - 0.2, 0, 1)


def ball(side=24):
    """The distance from the middle."""
    return np.linalg.norm(np.indices((side,) * 3) - (side - 1) / 2, axis=0).astype("f4")


def from_above(shape, z=0.0):
    """Pixel (row, column) lies over the sample (column, J - 1 - row)."""
    x, y = (shape[0] - 1) / 2, (shape[1] - 1) / 2
    camera = {"eye": [x, y, 100], "target": [x, y, z], "up": [0, 1, 0], "projection": "orthographic"}
    return {"camera": {**camera, "height": shape[1]}, "width": shape[0], "height": shape[1]}


def points_at(drawn, depths):
    """H x W x ... x 3, of a perspective camera."""
    rows, columns = np.indices(depths.shape[:2])
    pixels = np.stack([columns, rows, np.ones_like(rows)], -1)
    ways = pixels @ np.linalg.inv(drawn["intrinsics"].astype("f8")).T @ drawn["pose"][:3, :3].T
    return drawn["pose"][:3, 3] + depths[..., None] * ways.reshape(*rows.shape, *[1] * (depths.ndim - 2), 3)


def sample(volume, affine, points):
    index = (points - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T
    return ndimage.map_coordinates(volume.astype("f8"), np.moveaxis(index, -1, 0), order=1, cval=np.nan)


def along_rays(drawn, volume, affine, shape=(24, 32)):
    """The values at fine steps along each pixel's ray, NaN outside, with their points and depths."""
    middle = affine[:3, :3] @ ((np.array(volume.shape) - 1) / 2) + affine[:3, 3]
    depths = (middle - drawn["pose"][:3, 3]) @ drawn["pose"][:3, 2] + np.linspace(-40, 40, 1201)
    points = points_at(drawn, np.broadcast_to(depths, (*shape, len(depths))))
    return sample(volume, affine, points), points, depths


def integrate(values, points, rows):
    """Radiance, and the transmittance after each step."""
    rows = np.array(rows, float)
    color, extinction = np.split(
        np.stack([np.interp(values, rows[:, 0], c) for c in rows.T[1:]], -1), [3], -1
    )
    depth = (
        np.nan_to_num(extinction[..., 0])
        * np.linalg.norm(points[:, :, 1] - points[:, :, 0], axis=-1)[..., None]
    )
    through = np.exp(-depth.cumsum(-1))
    return ((through * np.expm1(depth))[..., None] * np.nan_to_num(color)).sum(2), through


# ---- Closed forms.


@pytest.mark.parametrize("step", [0.05, 0.37, 0.5, 1])
@pytest.mark.parametrize("extinction", [0.01, 0.2, 0.9])
def test_a_slab_absorbs_the_same_at_any_step(api, step, extinction):
    rows = [[0, 0.2, 0.4, 0.8, 0], [10, 0.2, 0.4, 0.8, 2 * extinction]]
    query = {"spacing": [1, 1, 0.7], "shading": "flat", "environment": "none", **from_above((5, 4))}
    drawn = draw(
        api,
        np.full((5, 4, 12), 5, "u1"),
        "alpha,radiance",
        transfer=rows,
        volume_step=step,
        samples=1,
        **query,
    )
    alpha = 1 - np.exp(-extinction * 11 * 0.7)
    np.testing.assert_allclose(drawn["alpha"], alpha, atol=2e-5)
    np.testing.assert_allclose(
        drawn["radiance"], np.broadcast_to(alpha * np.array([0.2, 0.4, 0.8]), (4, 5, 3)), atol=2e-5
    )


@pytest.mark.parametrize("step", [0.3, 1])
def test_a_peak_narrower_than_a_step_is_not_missed(api, step):
    ramp = np.broadcast_to(np.arange(40, dtype="f4"), (3, 3, 40))
    rows = [[20.3, 1, 1, 1, 0], [20.32, 1, 1, 1, 50], [20.34, 1, 1, 1, 0]]
    drawn = draw(api, ramp, "alpha", transfer=rows, volume_step=step, samples=1, **from_above((3, 3)))
    np.testing.assert_allclose(drawn["alpha"], 1 - np.exp(-1), atol=1e-3)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "i8", "f4", "f8"])
def test_max_along_an_axis_is_exact(api, dtype):
    volume = (
        np.random.default_rng(1).integers(-30000, 30000, (13, 10, 19)) * (blobs((13, 10, 19)) > 0)
    ).astype(dtype)
    for axes, shown in ("xyz", volume), ("zyx", volume.T):
        drawn = draw(
            api, volume, "value", volume_mode="max", volume_step=0.7, axes=axes, **from_above(shown.shape)
        )
        np.testing.assert_array_equal(drawn["value"], shown.max(2).T[::-1])


def test_max_passes_over_nans(api):
    volume = np.random.default_rng(2).normal(size=(9, 8, 7))
    volume[volume > 0.5] = volume[3, 4] = np.nan
    drawn = draw(api, volume, "value", volume_mode="max", **from_above(volume.shape))
    np.testing.assert_array_equal(drawn["value"], np.fmax.reduce(volume, 2).T[::-1].astype("f4"))


def test_an_oblique_max_agrees_with_a_fine_march(api):
    volume = blobs((30, 26, 21)).astype("u1")
    drawn = draw(api, volume, "value", volume_mode="max", affine=SHEARED, volume_step=0.05)
    values, _, _ = along_rays(drawn, volume, SHEARED)
    highest = np.fmax.reduce(values, 2)
    assert (np.isnan(highest) != np.isnan(drawn["value"])).mean() < 0.01
    assert np.nanmax(highest) > 200
    assert np.nanmax(abs(highest - drawn["value"])) < 4


def test_a_slice_is_trilinear_and_windowed(api):
    volume = np.random.default_rng(3).integers(-1000, 1000, (20, 17, 11)).astype("i2")
    camera = {"target": [31, 2, 708], "azimuth": 70, "elevation": 40, "distance": 45}
    drawn = draw(
        api,
        volume,
        "value,color,depth",
        volume_mode="slice",
        affine=SHEARED,
        camera=camera,
        window=[-200, 600],
    )
    expected = sample(volume, SHEARED, points_at(drawn, np.full((24, 32), 45.0)))
    inside = ~np.isnan(expected)
    assert 100 < inside.sum() < 700
    np.testing.assert_allclose(drawn["value"], expected, atol=0.1)
    np.testing.assert_allclose(drawn["depth"], np.where(inside, 45, np.inf), rtol=1e-6)
    greys = np.where(inside, np.clip((expected + 200) / 800, 0, 1) * 255, 255)
    np.testing.assert_allclose(drawn["color"][..., 1], greys, atol=0.6)


def test_slices_reach_the_outer_samples_and_no_further(api):
    volume = np.random.default_rng(4).normal(size=(6, 5, 4)).astype("f4")
    for z, expected in (0, volume[..., 0]), (3, volume[..., 3]), (3.1, np.full((6, 5), np.nan)):
        drawn = draw(api, volume, "value", volume_mode="slice", **from_above(volume.shape, z))
        np.testing.assert_array_equal(drawn["value"], expected.T[::-1])


# ---- Against a float64 marcher.


@pytest.mark.parametrize(("dtype", "offset"), [("u1", 0), ("i2", -1000), ("f4", 0)])
def test_a_composite_agrees_with_a_fine_march(api, dtype, offset):
    volume = np.zeros((44, 26, 21))
    volume[20:] = blobs((24, 26, 21), 5)
    volume = (volume + offset).astype(dtype)
    rows = np.add(RAINBOW, [offset, 0, 0, 0, 0])
    query = {"shading": "flat", "environment": "none", "samples": 1, "volume_step": 0.25}
    drawn = draw(api, volume, "radiance,alpha,depth", transfer=rows, affine=SHEARED, **query)
    values, points, depths = along_rays(drawn, volume, SHEARED)
    radiance, through = integrate(values, points, rows)
    assert (through[..., -1] < 0.4).sum() > 20
    np.testing.assert_allclose(drawn["alpha"], 1 - through[..., -1], atol=0.03)
    np.testing.assert_allclose(drawn["radiance"], radiance, atol=0.03)
    assert np.isinf(drawn["depth"][through[..., -1] > 0.53]).all()
    for row, column in np.argwhere(through[..., -1] < 0.47):
        assert abs(np.interp(drawn["depth"][row, column], depths, through[row, column]) - 0.5) < 0.04


def test_a_faint_composite_agrees_with_a_fine_march(api):
    volume = np.pad(blobs((24, 26, 21), 5), 1).astype("u1")
    rows = [[0, 0, 0, 1, 0], [90, 0, 1, 0, 0.02], [255, 1, 0, 0, 0.08]]
    query = {"shading": "flat", "environment": "none", "samples": 1, "volume_step": 0.25}
    drawn = draw(api, volume, "radiance,alpha", transfer=rows, affine=SHEARED, **query)
    radiance, through = integrate(*along_rays(drawn, volume, SHEARED)[:2], rows)
    assert (through[..., -1] < 0.9).sum() > 10
    np.testing.assert_allclose(drawn["alpha"], 1 - through[..., -1], atol=0.002)
    np.testing.assert_allclose(drawn["radiance"], radiance, atol=0.002)


def test_an_isosurface_lines_up_with_its_volume(api):
    volume = api.post("/v1/arrays", npy(ball()), affine=SHEARED).json()["id"]
    query = {"camera": {"eye": [70, 50, 740], "target": [30, 8, 720]}, "passes": "depth,normal"}
    solid = draw(api, volume, transfer=[[9, 1, 1, 1, 1e4], [9, 1, 1, 1, 0]], **query)
    mesh = {"job": "tessellate/isosurface", "volume": volume, "level": 9}
    meshed = api.post("/v1/render", json={"mesh": mesh}, width=32, height=24, format="npz", **query).npz()
    both = np.isfinite(solid["depth"]) & np.isfinite(meshed["depth"])
    assert both.sum() > 0.95 * (np.isfinite(solid["depth"]) | np.isfinite(meshed["depth"])).sum() > 50
    assert np.quantile(abs(solid["depth"][both] - meshed["depth"][both]), 0.95) < 0.2
    assert (solid["normal"] * meshed["normal"]).sum(2)[both].min() > 0.98


# ---- With the rest of a picture.


@pytest.mark.parametrize("shading", ["flat", "studio", "path"])
def test_a_mesh_and_a_volume_hide_each_other(api, shading):
    fog = {"transfer": [[0, 0, 0, 0, 0.1]], "volume_light": "soft", "shading": shading, "samples": 4}
    plate = square(3.2)
    for height, in_front in (30, 0), (4, 6), (-5, 10):
        query = {
            "mesh": api.upload_mesh(plate.vertices + [7, 7, height], plate.faces),
            **from_above((15, 15)),
        }
        passes = "radiance,alpha,instance,depth"
        drawn = draw(api, np.zeros((15, 15, 11)), passes, **fog, **query)
        bare = api.post("/v1/render", format="npz", passes=passes, shading=shading, samples=4, **query).npz()
        np.testing.assert_allclose(
            drawn["radiance"][7, 7], bare["radiance"][7, 7] * np.exp(-0.1 * in_front), rtol=1e-4
        )
        # Beside the plate, and along its edge, the fog goes on behind it.
        np.testing.assert_allclose(
            1 - drawn["alpha"][1:-1, 1:-1], (1 - bare["alpha"][1:-1, 1:-1]) / np.e, atol=1e-4
        )
        hidden = in_front > 10 * np.log(2)
        assert drawn["instance"][7, 7] == (-1 if hidden else 0)
        assert drawn["depth"][7, 7] == pytest.approx(
            90 + 10 * np.log(2) if hidden else 100 - height, abs=0.01
        )


def test_a_mesh_ends_a_projection_and_hides_a_slice(api):
    ramp = np.broadcast_to(np.arange(11.0)[::-1], (15, 15, 11))
    plate = square(3.2)
    query = {"mesh": api.upload_mesh(plate.vertices + [7, 7, 6], plate.faces), **from_above((15, 15), 2)}
    np.testing.assert_allclose(
        draw(api, ramp, "value", volume_mode="max", **query)["value"][7, [1, 7]], [10, 4], atol=1e-4
    )
    np.testing.assert_array_equal(
        draw(api, ramp, "value", volume_mode="slice", **query)["value"][7, [1, 7]], [8, np.nan]
    )


@pytest.mark.parametrize("far", [0, 5e6])
def test_planes_cut_a_volume(api, far):
    query = {"origin": [0, 0, far], "samples": 1, **from_above((9, 3), far)}
    query["camera"]["eye"][2] += far
    planes = [[-1, 0, 2, 2 * far + 8], [0, 0, -1, -far - 1]]  # 1 <= z <= 4 + x / 2
    fog = draw(api, np.zeros((9, 3, 11)), "alpha", transfer=[[0, 1, 1, 1, 0.1]], clip=planes, **query)
    np.testing.assert_allclose(fog["alpha"][1], 1 - np.exp(-0.1 * (3 + np.arange(9) / 2)), atol=1e-4)
    ramp = np.broadcast_to(np.arange(11.0), (9, 3, 11))
    highest = draw(api, ramp, "value", volume_mode="max", clip=planes, **query)["value"]
    np.testing.assert_allclose(highest[1], 4 + np.arange(9) / 2, atol=1e-3)
    solid = draw(api, ramp, "normal", transfer=[[0, 1, 1, 1, 99]], clip=planes, **query)
    np.testing.assert_allclose(solid["normal"][1, 4], np.array([-1, 0, 2]) / 5**0.5, atol=1e-6)


def test_each_of_many_cameras_sees_what_it_would_alone(api):
    cameras = [{"azimuth": 10}, {"elevation": 70, "distortion": [-0.1, 0, 0, 0, 0]}]
    for mode in "composite", "slice":
        together = draw(api, ball(12), volume_mode=mode, cameras=cameras)["color"]
        for view, camera in enumerate(cameras):
            np.testing.assert_array_equal(
                together[view], draw(api, ball(12), volume_mode=mode, camera=camera)["color"]
            )


def test_a_volume_counts_as_hiding_an_instance(api):
    plate = square(3.2)
    query = {"mesh": api.upload_mesh(plate.vertices + [7, 7, -1], plate.faces), **from_above((15, 15))}
    drawn = draw(api, np.zeros((7, 15, 3)), "boxes,visible_fraction", transfer=[[0, 1, 1, 1, 9]], **query)
    assert drawn["boxes"].tolist() == [[7, 4, 10, 10]]
    assert drawn["visible_fraction"] == pytest.approx([4 / 7])


def test_backgrounds_show_through(api):
    query = {"transfer": [[0, 1, 0, 0, np.log(2) / 4]], "shading": "flat", "samples": 1, **from_above((3, 3))}
    assert draw(api, np.zeros((3, 3, 5)), background="0000ff", **query)["color"][1, 1].tolist() == [
        188,
        0,
        188,
        255,
    ]
    assert draw(api, np.zeros((3, 3, 5)), background="transparent", **query)["color"][1, 1] == pytest.approx(
        [255, 0, 0, 127.5], abs=0.5
    )


def test_the_light_comes_from_the_upper_left(api):
    density = np.clip(10 - ball(), 0, 2) / 4
    for query in {"transfer": "smoke"}, {}, {"volume_light": "shadowed"}:
        light = draw(api, density, "radiance", environment="none", width=24, **query)["radiance"].sum(2)
        assert light[6:10, 6:10].mean() > 1.25 * light[14:18, 14:18].mean() > 0


def test_a_sun_lights_smoke_as_deep_as_it_reaches(api):
    """Seen from above, with the light going along x."""
    query = {"lights": [{"type": "sun", "direction": [1, 0, 0]}], "environment": "none", "samples": 1}
    drawn = draw(
        api, np.full((21, 5, 5), 0.2), "radiance,alpha", transfer="smoke", **query, **from_above((21, 5))
    )
    light, share = (drawn["radiance"][..., 0] / drawn["alpha"])[2, ::2], np.exp(-0.2 * np.arange(0, 21, 2))
    np.testing.assert_allclose(light, 0.6 * (0.1 + 0.75 * share + 0.38 * share**0.25), rtol=1e-3)


def test_a_volume_shadows_itself(api):
    """A ball above a floor darkens a part of it."""
    volume = (ball(32) < 6) | (np.arange(32) < 3)
    query = {"transfer": [[0, 1, 1, 1, 0], [1, 1, 1, 1, 5]], "camera": {"azimuth": 0, "elevation": 85}}
    lit, shadowed = (
        draw(api, volume, volume_light=light, **query)["color"][..., 0] for light in ("surface", "shadowed")
    )
    darker = lit.astype(int) - shadowed
    assert 5 < (darker > 30).sum() < 80
    assert darker[:10].max() < 10


def test_stored_made_and_sent_volumes_give_the_same_picture(api):
    volume = blobs((21, 18, 15), 6).astype("f4")
    stored = api.post("/v1/arrays", npy(volume)).json()["id"]
    sent = draw(api, volume)["color"]
    for _ in range(2):  # the second finds the bricks on the device
        np.testing.assert_array_equal(draw(api, stored)["color"], sent)
    mesh = {"job": "tessellate/isosurface", "volume": stored, "level": 100}
    field = {"mesh": mesh, "grid": {"domain": [0, 0, 0, 20, 17, 14], "resolution": 12}}
    kept = api.post("/v1/nearest", json=field, fields="distance", store=True).json()["id"]
    made = api.post(
        "/v1/render", json={"volume": {"job": "nearest", "field": "distance", **field}}, width=32, height=24
    )
    np.testing.assert_array_equal(made.image(), draw(api, kept)["color"][..., :3])


def test_pixels_do_not_depend_on_bands(api):
    """A picture that takes several bands is the same as one of its rows alone."""
    volume = ball(16)
    camera = {"eye": [7.5, -30, 7.5], "intrinsics": {"fx": 1500, "fy": 60, "cx": 400, "cy": 20}}
    whole = draw(
        api,
        volume,
        camera=camera,
        width=800,
        height=40,
        volume_step=0.1,
        transfer=[[6, 1, 1, 1, 9], [6, 1, 1, 1, 0]],
    )
    camera["intrinsics"]["cy"] = 17
    moved = draw(
        api,
        volume,
        camera=camera,
        width=800,
        height=37,
        volume_step=0.1,
        transfer=[[6, 1, 1, 1, 9], [6, 1, 1, 1, 0]],
    )
    np.testing.assert_array_equal(whole["color"][4:], moved["color"][1:])


def test_a_turntable_goes_round_a_volume(api):
    volume = blobs((16, 16, 16), 7)
    query = {"width": 24, "height": 24, "transfer": "smoke", "spacing": 0.01}
    frames = zipfile.ZipFile(
        io.BytesIO(api.post("/v1/render", npy(volume), frames=4, format="zip", **query).ok().body)
    )
    single = api.post("/v1/render", npy(volume), camera={"azimuth": 125}, **query)
    assert len({frames.read(name) for name in frames.namelist()}) == 4
    assert frames.read(sorted(frames.namelist())[1]) == single.body


def test_an_isosurface_keeps_its_volume_to_itself(api):
    query = {"level": 8, "spacing": 2, "width": 32, "height": 24, "format": "png"}
    mesh = api.post("/v1/tessellate/isosurface", npy(ball()), level=8, spacing=2, store=True).json()["id"]
    own = api.post("/v1/tessellate/isosurface", npy(ball()), edges="none", **query)
    np.testing.assert_array_equal(own.image(), api.post("/v1/render", mesh=mesh, width=32, height=24).image())


# ---- Defaults.


def with_outliers(volume):
    volume = volume.copy()
    volume[0, 0, :3] = 1e30, -np.inf, np.nan
    return volume


GRAIN = np.random.default_rng(8).normal(size=(24, 24, 24))
BALLS = {
    "bright": (ball() < 8) * 100 + GRAIN,
    "tiny values": ((ball() < 8) * 100 + GRAIN) * 1e-25,
    "far from zero": (ball() < 8) * 100 + GRAIN + 1e6,
    "dark": (ball() > 8) * 100 + GRAIN + 10,
    "outliers": with_outliers((ball() < 8) * 100 + GRAIN),
    "masked by NaN": np.where(ball() < 9, 100 - ball(), np.nan),
    "mask": ball() < 8,
    "labels": (ball() < 8) * (1 + 400 * (np.arange(24) > 11)),
    "signed": (ball() < 8) * np.sign(np.arange(24) - 11.5) + GRAIN / 100,
    "distance": ball() - 8,
    "CT": np.where(ball() < 8, 600, -1000) + 10 * GRAIN,
}


@pytest.mark.parametrize("name", BALLS)
def test_the_default_shows_the_thing_and_not_its_background(api, name):
    drawn = draw(api, BALLS[name], "alpha,color", **from_above((24, 24)))
    assert drawn["alpha"][9:15, 9:15].min() > 0.8
    assert drawn["alpha"][1:4, 1:4].max() < 0.05
    assert drawn["color"][9:15, 9:15, :3].std(axis=(0, 1)).max() > 1


def test_labels_and_signs_get_colours_of_their_own(api):
    for name in "labels", "signed":
        colors = draw(api, BALLS[name].T, "albedo", **from_above((24, 24)))["albedo"]
        assert abs(colors[12, 8] - colors[12, 15]).max() > 0.2


def test_volumes_with_little_in_them(api):
    for shape in (4, 5, 6), (1, 1, 1), (1, 7, 1):
        assert draw(api, np.full(shape, -3.5), "alpha")["alpha"].max() > 0.2
    assert draw(api, np.full((4, 5, 6), np.nan), "alpha")["alpha"].max() == 0
    speck = np.zeros((70, 70, 70), "u1")
    speck[50, 20, 30] = 9
    assert draw(api, speck, "alpha")["alpha"].max() > 0.3


def test_any_shape_placement_and_camera_gives_finite_light(api):
    random = np.random.default_rng(10)
    kinds = [
        {},
        {"volume_mode": "max"},
        {"volume_mode": "slice"},
        {"transfer": "labels"},
        {"transfer": "smoke"},
    ]
    for trial in range(40):
        volume = random.integers(0, 4, random.choice([1, 2, 3, 4, 8, 9, 17], 3)).astype(
            ["u1", "i2", "f4"][trial % 3]
        )
        scale = 10.0 ** random.integers(-6, 7)
        affine = np.eye(4)
        affine[:3, :3] = random.normal(size=(3, 3)) * 10.0 ** random.integers(-2, 3, 3) * scale
        camera = {
            "eye": random.normal(size=3) * scale * 10.0 ** random.integers(-1, 7),
            "fov": random.choice([0.01, 40, 179]),
        }
        query = {"affine": affine, "camera": camera, "width": 9, "height": 7, **kinds[trial % 5]}
        drawn = draw(api, volume, "radiance,alpha,depth,normal", **query)
        assert np.isfinite(drawn["radiance"]).all() and np.isfinite(drawn["normal"]).all(), trial
        assert (drawn["depth"] >= 0).all(), trial


def test_a_camera_inside_sees_only_what_is_ahead(api):
    camera = {"eye": [4, 4, 6], "target": [4, 4, 0], "up": [0, 1, 0]}
    drawn = draw(
        api, np.zeros((9, 9, 9)), "alpha", transfer=[[0, 1, 1, 1, 0.1]], camera=camera, width=5, height=5
    )
    assert drawn["alpha"][2, 2] == pytest.approx(1 - np.exp(-0.6), abs=1e-5)


def test_a_scan_is_seen_from_the_front_and_a_slice_from_the_feet(api):
    scan = api.post("/v1/arrays", npy(ball(8)), affine=np.diag([-1, -1, 1, 1])).json()["id"]
    pose = draw(api, scan)["pose"]
    assert pose[1, 2] < -0.5 and pose[2, 1] < -0.5
    image = np.arange(23 * 23, dtype="u2").reshape(23, 23, 1)
    stored = api.post("/v1/arrays", npy(image), affine=np.diag([-1, -1, 5, 1])).json()["id"]
    drawn = draw(api, stored, "value", width=25, height=25)
    places = 11 + np.arange(-11, 12) / drawn["intrinsics"][0, 0]
    np.testing.assert_allclose(drawn["value"][1:-1, 1:-1], 23 * places + places[:, None], atol=0.01)
    np.testing.assert_allclose(drawn["pose"][:3, :3], np.diag([-1, -1, 1]), atol=1e-12)


@pytest.mark.parametrize(
    ("transfer", "shown"), [("bone", [0, 0, 0, 1]), ("vessels", [0, 0, 1, 1]), ("soft_tissue", [0, 1, 1, 1])]
)
def test_ct_presets_go_by_hounsfield_units(api, transfer, shown):
    columns = np.broadcast_to(np.array([-1000, 40, 145, 700], "i2")[:, None, None], (4, 2, 9))
    drawn = draw(api, columns, "alpha", transfer=transfer, samples=1, **from_above((4, 2)))
    np.testing.assert_allclose(drawn["alpha"][0], shown, atol=0.01)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"transfer": "liver"}, ["transfer", "bone"]),
        ({"transfer": [[0, 1, 1, 1]]}, ["transfer", "N x 5"]),
        ({"transfer": []}, ["transfer", "0 rows"]),
        ({"transfer": [[1, 1, 1, 1, 1], [0, 1, 1, 1, 1]]}, ["transfer", "row 1", "fall"]),
        ({"transfer": [[0, 1, 1, 1, -1]]}, ["transfer", "extinction"]),
        ({"transfer": [[0, -1, 1, 1, 1]]}, ["transfer", "r, g and b"]),
        ({"window": [0, 1]}, ["window", "max or slice"]),
        ({"window": [1, 1], "volume_mode": "max"}, ["window", "below"]),
        ({"passes": "value"}, ["value", "max or slice"]),
        ({"volume_step": 0}, ["volume_step"]),
        ({"spacing": 1e-20}, ["volume", "apart"]),
        ({"spacing": 2, "affine": SHEARED}, ["affine", "spacing"]),
    ],
)
def test_bad_parameters_are_refused(api, query, words):
    api.post("/v1/render", npy(ball(3)), **query).problem(400, *words)


def test_bad_volumes_are_refused(api):
    api.post("/v1/render", npy(np.zeros((4, 4)))).problem(400, "volume", "I x J x K")
    api.post("/v1/render", npy(np.zeros((4, 0, 4)))).problem(400, "volume", "a sample along each axis")
    api.post("/v1/render", npy(np.zeros((2, 40000, 1), "u1"))).problem(413, "volume", "32768")
    api.post("/v1/render", npz(points=np.eye(3)), transfer="bone").problem(400, "transfer needs a volume")


@pytest.mark.skipif(not (DATA / "volumes").is_dir(), reason="the real files are absent")
@pytest.mark.parametrize(
    "name", ["iron_protein.npy", "someones_anatomy.nii.gz", "tilted_ct.zip", "CT_small.dcm"]
)
def test_a_real_file_as_the_body_gives_a_picture(api, name):
    body = (DATA / "volumes" / name).read_bytes()
    picture = api.post("/v1/render", body, width=48, height=36, background="transparent").image()
    seen = picture[..., 3] > 128
    assert 0.08 < seen.mean() < 0.8
    assert picture[seen][:, :3].std(0).max() > 10


@pytest.mark.skipif(not (DATA / "volumes").is_dir(), reason="the real files are absent")
def test_the_tilted_ct_lines_up_with_its_isosurface(api):
    """The picture follows the trilinear surface, and the mesh cuts across it with flat triangles.

    That leaves 0.05 mm between them, while a shift of half a sample along any axis gives 0.48 mm or more.
    """
    record = api.post("/v1/arrays", (DATA / "volumes" / "tilted_ct.zip").read_bytes()).json()
    scan = record["id"]
    query = {"camera": {"eye": [250, 250, 950], "target": [0, -100, 770]}, "width": 64, "height": 48}
    drawn = draw(
        api, scan, "depth", transfer=[[200, 1, 1, 1, 0], [200, 1, 1, 1, 1e4]], volume_step=0.1, **query
    )
    solid, values = drawn["depth"], np.load(io.BytesIO(api.get(f"/v1/arrays/{scan}", format="npy").body))
    seen = sample(values, np.array(record["affine"]), points_at(drawn, np.nan_to_num(solid, posinf=0)))
    assert (abs(seen[np.isfinite(solid)] - 200) < 3).mean() > 0.9  # HU
    mesh = {"job": "tessellate/isosurface", "volume": scan, "level": 200, "inside": "above"}
    meshed = api.post("/v1/render", json={"mesh": mesh}, format="npz", passes="depth", **query).npz()["depth"]
    both = np.isfinite(solid) & np.isfinite(meshed)
    assert both.sum() > 0.95 * (np.isfinite(solid) | np.isfinite(meshed)).sum() > 300
    assert np.median(abs(solid[both] - meshed[both])) < 0.1  # mm, where samples are 2 apart
