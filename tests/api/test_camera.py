"""Cameras, seen through the passes of /v1/render."""

import numpy as np
import pytest

from support.pictures import box, render, square


def passes(api, mesh, names="depth", **query):
    return render(api, mesh, format="npz", passes=names, **{"height": 48, **query}).npz()


def unproject(frame, orthographic=False):
    """The world points of the pixels that hit, by OpenCV's formulas."""
    rows, columns = np.nonzero(np.isfinite(frame["depth"]))
    depth = frame["depth"][rows, columns].astype(float)
    (fx, _, cx), (_, fy, cy), _ = frame["intrinsics"].astype(float)
    spread = 1 if orthographic else depth
    seen = np.stack([(columns - cx) / fx * spread, (rows - cy) / fy * spread, depth], axis=1)
    return seen @ frame["pose"][:3, :3].T + frame["pose"][:3, 3]


def margins(mask):
    """Empty rows above and below, then empty columns left and right."""
    rows, columns = mask.any(axis=1), mask.any(axis=0)
    return [int(np.argmax(line)) for line in (rows, rows[::-1], columns, columns[::-1])]


ABOVE = {"eye": [0, 0, 2], "target": [0, 0, 0], "up": [0, 1, 0]}


@pytest.mark.parametrize("lens", [{}, {"fov": 120}, {"projection": "orthographic", "height": 3}])
def test_depth_is_along_the_view_axis(api, lens):
    depth = passes(api, square(50), camera=ABOVE | lens)["depth"]
    assert depth.shape == (48, 64) and depth.dtype == np.float32
    assert np.abs(depth - 2).max() < 1e-5


def test_a_centred_square_gives_a_symmetric_mask(api):
    camera = ABOVE | {"intrinsics": {"fx": 500, "fy": 400, "cx": 319.5, "cy": 239.5}}
    mask = np.isfinite(passes(api, square(0.401), camera=camera, width=640, height=480)["depth"])
    assert margins(mask) == [160, 160, 220, 220] and mask.sum() == 200 * 160


@pytest.mark.parametrize("samples", [4, 6, 16, 64])
def test_coverage_is_centred_and_fair(api, samples):
    camera = ABOVE | {"projection": "orthographic", "height": 48}
    frame = passes(api, square(10.5), "color", camera=camera, samples=samples, background="transparent")
    alpha = frame["color"][..., 3]
    assert np.array_equal(alpha, alpha[::-1, ::-1])
    assert set(alpha[13, 22:42]) == set(alpha[14:34, 21]) == {128}


@pytest.mark.parametrize(
    ("up", "azimuth", "side"),
    [("z", 0, [0, -1, 0]), ("z", 90, [1, 0, 0]), ("y", 0, [0, 0, 1]), ("y", -90, [-1, 0, 0])],
)
def test_azimuth_follows_the_files_up_axis(api, up, azimuth, side):
    mesh = box() if up == "z" else b"v -1 -1 -1\nv 1 1 1\nv 1 0 0\nf 1 2 3\n"
    pose = passes(api, mesh, camera={"azimuth": azimuth, "elevation": 0, "distance": 5})["pose"]
    assert np.array_equal(pose[:3, 3], np.multiply(side, 5))
    assert np.array_equal(-pose[:3, 1], [0, up == "y", up == "z"])


@pytest.mark.parametrize("camera", [{"elevation": 90}, {"elevation": -90}, {"eye": [0, 0, 9]}])
def test_straight_down_and_up_work(api, camera):
    frame = passes(api, box(), "depth,normal", camera=camera)
    assert np.array_equal(np.abs(frame["normal"][24, 32]), [0, 0, 1])


@pytest.mark.parametrize(
    "camera",
    [
        {},
        {"azimuth": 200, "elevation": -30, "fov": 70},
        {"eye": [4, 5, 6], "target": [0.5, 0, 0], "up": [1, 0, 0], "focal_length": 50, "film": [36, 24]},
        {"distance": 6, "intrinsics": {"fx": 80, "fy": 50, "cx": 20, "cy": 30}},
        {"projection": "orthographic"},
        {"eye": [3, -4, 2], "projection": "orthographic"},
    ],
)
def test_the_reported_camera_is_the_one_that_was_used(api, camera):
    projection = camera.get("projection", "perspective")
    frame = passes(api, box(), camera=camera)
    points = unproject(frame, projection == "orthographic")
    assert len(points) > 300 and np.allclose(np.abs(points).max(axis=1), 1, atol=1e-5)

    (fx, _, cx), (_, fy, cy), _ = frame["intrinsics"].tolist()
    lens = {"projection": projection, "intrinsics": {"fx": fx, "fy": fy, "cx": cx, "cy": cy}}
    assert np.allclose(passes(api, box(), camera={"pose": frame["pose"], **lens})["depth"], frame["depth"])


@pytest.mark.parametrize(
    ("lens", "focal"),
    [
        ({}, 24 / np.tan(np.radians(20))),
        ({"fov": 90}, 24),
        ({"focal_length": 35, "film": [32, 24]}, 70),
        ({"focal_length": 18, "film": [16, 16]}, 72),
        ({"projection": "orthographic", "height": 6}, 8),
    ],
)
def test_lenses(api, lens, focal):
    found = passes(api, box(), camera=lens)["intrinsics"]
    assert np.allclose(found, [[focal, 0, 31.5], [0, focal, 23.5], [0, 0, 1]])


@pytest.mark.parametrize("size", [(200, 200), (600, 100), (100, 600)])
@pytest.mark.parametrize("half", [(1, 1, 1), (1e-9, 1e-9, 2e-8), (3e12, 1e12, 1e10), (1, 0, 1)])
def test_the_default_view_frames_any_model(api, size, half):
    depth = passes(api, box(half), width=size[0], height=size[1])["depth"]
    top, bottom, left, right = margins(np.isfinite(depth))
    assert 0.03 < min(top / size[1], left / size[0]) < 0.06
    assert abs(top - bottom) <= 2 + size[1] / 50 and abs(left - right) <= 2 + size[0] / 50


def test_a_distant_eye_keeps_the_detail(api):
    near = passes(api, box(), "triangle", camera={"projection": "orthographic", "height": 4, "distance": 9})
    far = passes(api, box(), "triangle", camera={"projection": "orthographic", "height": 4, "distance": 1e9})
    assert (near["triangle"] != far["triangle"]).sum() <= 2


def test_a_requests_camera_replaces_its_scenes(api):
    api.put(
        "/v1/scenes/camera", json={"instances": [{"mesh": api.upload_mesh(*box())}], "camera": ABOVE}
    ).ok()
    assert passes(api, None, scene="camera")["depth"][24, 32] == 1
    api.put("/v1/scenes/camera/camera", json={"eye": [5, 0, 0]}).ok()
    assert passes(api, None, scene="camera")["depth"][24, 32] == 4
    assert passes(api, None, scene="camera", camera={"eye": [0, 7, 0]})["depth"][24, 32] == 6


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"eye": [1, 2, 3], "target": [1, 2, 3]}, ["camera.eye", "camera.target"]),
        ({"eye": [0, 0, 0]}, ["camera.eye", "centre"]),
        ({"eye": [0, 0, 5], "target": [0, 0, 0], "up": [0, 0, -2]}, ["camera.up"]),
        ({"up": [0, 0, 0]}, ["camera.up"]),
        ({"eye": [1, 2]}, ["camera.eye"]),
        ({"eye": [1, 2, 3], "azimuth": 4}, ["camera.eye", "camera.azimuth"]),
        ({"elevation": 91}, ["camera.elevation"]),
        ({"distance": 0}, ["camera.distance"]),
        ({"fov": 180}, ["camera.fov"]),
        ({"fov": 30, "focal_length": 50}, ["camera.fov", "camera.focal_length"]),
        ({"fov": 30, "projection": "orthographic"}, ["camera.fov", "orthographic"]),
        ({"height": 3}, ["camera.height", "orthographic"]),
        ({"film": [36, 24]}, ["camera.film", "focal_length"]),
        ({"intrinsics": {"fx": 100}}, ["camera.intrinsics", "fy"]),
        ({"pose": np.diag([2, 2, 2, 1])}, ["camera.pose", "scale"]),
        ({"pose": np.diag([1, 1, -1, 1])}, ["camera.pose", "mirroring"]),
        ({"pose": np.eye(4) + np.eye(4, k=-3)}, ["camera.pose", "transposed"]),
        ({"pose": np.eye(4), "up": [0, 0, 1]}, ["camera.pose", "camera.up"]),
        ({"zoom": 2}, ["zoom"]),
    ],
)
def test_bad_cameras(api, camera, words):
    render(api, box(), camera=camera).problem(400, *words)


def test_a_fit_beyond_float32_is_refused(api):
    render(api, box((1e-40, 1e-40, 1e-40)), camera={"projection": "orthographic"}).problem(
        400, "camera", "float32"
    )
