"""Many views in one request, lens distortion, flow and boxes: against single renders, OpenCV and NumPy."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageSequence
from test_animation import FACES, bent, figure

import facetd
from support.client import npz
from support.gltf import Document
from support.jobs import finish, submit
from support.pictures import ball, box, render, square
from support.watching import eventually

SIZE = {"width": 48, "height": 36}
K = np.array([[52.0, 0, 22.75], [0, 49, 18.5], [0, 0, 1]])
BARREL = [-0.28, 0.09, 0.004, -0.003, -0.01]
SHADINGS = ["studio", "flat", "path"]
CAMERAS = [
    {"elevation": 10},
    {"eye": [4, -5, 2], "target": [0, 0, 0], "intrinsics": K, "distortion": BARREL},
    {"azimuth": 200, "projection": "orthographic"},
    {"azimuth": 80, "distance": 6, "fov": 50},
]


def columns(api, mesh=None, **request):
    given = {"mesh": mesh} if mesh else {}
    return api.post("/v1/render", json={"format": "npz", "samples": 2, **SIZE, **given, **request}).npz()


def looking_from(eye):
    forward = -np.array(eye) / np.linalg.norm(eye)
    right = np.cross(forward, [0, 0, 1])
    right /= np.linalg.norm(right)
    return np.vstack([np.column_stack([right, np.cross(forward, right), forward, eye]), [0, 0, 0, 1]])


def projected(points, pose, intrinsics, distortion=(0, 0, 0, 0)):
    cv2 = pytest.importorskip("cv2")
    seen = (points - pose[:3, 3]) @ np.linalg.inv(pose[:3, :3]).T
    lens = np.float64(intrinsics), np.float64(distortion)
    return cv2.projectPoints(seen.reshape(-1, 1, 3), np.zeros(3), np.zeros(3), *lens)[0][:, 0]


def pixels_of(mask):
    return np.argwhere(mask)[:, ::-1]


@pytest.fixture
def mesh(api):
    return api.upload_mesh(*box((1, 0.7, 0.5)))


# ---- Views.


@pytest.mark.parametrize("shading", SHADINGS)
def test_each_view_is_its_cameras_own_picture(api, mesh, shading):
    request = {"shading": shading, "passes": ["color", "depth", "label", "boxes"], "ground": "shadow"}
    views = columns(api, mesh, cameras=CAMERAS * 3, **request)  # enough to be drawn several at a time
    assert views["color"].shape == (12, 36, 48, 4)
    for view, camera in enumerate(CAMERAS):
        alone = columns(api, mesh, camera=camera, **request)
        assert list(alone) == list(views)
        for name, column in alone.items():
            assert np.array_equal(views[name][view::4], [column] * 3), (view, name)


def test_views_are_lit_alike_if_only_one_has_an_aperture(api, mesh):
    sharp = {"eye": [4, -5, 2]}
    views = columns(api, mesh, cameras=[sharp, sharp | {"aperture": 1e-9}])["color"].astype(int)
    assert np.abs(views[0] - views[1]).mean() < 0.5


def test_animated_cut_and_coloured_views_are_the_same_by_every_way(api):
    """As columns, as a lossless WebP by a link and from the cache, and as an asynchronous job."""
    cameras = [{"eye": [x, 2, 9], "target": [1, 0, 0], "distortion": BARREL} for x in (3, -3)]
    request = {"mesh": api.upload(figure()), "animation": "bend", "shading": "path", "samples": 2, **SIZE}
    request |= {"clip": [0, 0, 1, 0.1], "scalars": np.arange(len(FACES)), "background": "transparent"}
    views = columns(api, **request, cameras=cameras, frames=2)["color"]
    assert np.array_equal(views[1], columns(api, **request, camera=cameras[1], time=1)["color"])
    request |= {"cameras": cameras, "frames": 2, "format": "webp", "quality": 100}
    with facetd.Client(api.url) as client:
        link = client.link(**request)
    files = {api.get(link).ok().body for _ in range(4)}
    job = submit(api, "/v1/render", json=request)
    finish(api, job)
    assert files == {api.get(f"{job}/result").ok().body}
    film = Image.open(io.BytesIO(files.pop()))
    assert np.array_equal([np.asarray(frame) for frame in ImageSequence.Iterator(film)], views)


def test_a_volume_has_its_views_too(api):
    volume = np.maximum(5 - np.linalg.norm(np.indices((9, 11, 13)).T - [4, 5, 6], axis=-1), 0)
    request = {"volume": volume, "transfer": [[0, 1, 0, 0, 0], [5, 0, 0, 1, 9]], "origin": [-6, -5, -4]}
    cameras = [{"elevation": 10}, {"azimuth": 50, "distortion": BARREL}]
    views = columns(api, **request, cameras=cameras, passes=["color", "depth", "flow", "boxes"])
    for view, camera in enumerate(cameras):
        assert np.array_equal(views["color"][view], columns(api, **request, camera=camera)["color"])
    assert np.array_equal(views["flow"][0].any(-1), np.isfinite(views["depth"][0]))
    assert views["flow"][0].any()


def test_a_renders_own_matrices_give_the_same_views(api, mesh):
    views = columns(api, mesh, cameras=[{"fov": 30}, {"azimuth": 100}, {"elevation": -30}], passes=["depth"])
    body = npz(**{"camera.pose": views["pose"], "camera.intrinsics": views["intrinsics"]})
    again = api.post("/v1/render", body, mesh=mesh, passes="depth", format="npz", **SIZE).npz()
    assert np.allclose(again["depth"], views["depth"], rtol=1e-5)
    first = {"pose": views["pose"][0], "intrinsics": views["intrinsics"][0]}
    assert np.array_equal(columns(api, mesh, camera=first, passes=["depth"])["depth"], again["depth"][0])
    stack_of_one = columns(api, mesh, camera=first | {"pose": views["pose"][:1]}, passes=["depth"])
    assert np.array_equal(stack_of_one["depth"], again["depth"][:1])


def test_frames_come_as_columns_or_as_a_zip_of_every_pass(api, mesh):
    request = {"mesh": mesh, "frames": 4, "samples": 2, **SIZE}
    names = ["color", "depth", "flow", "boxes", "visible_fraction", "pose"]
    views = columns(api, **request, fields=names)
    archive = zipfile.ZipFile(io.BytesIO(render(api, **request, fields=names, format="zip").ok().body))
    assert archive.testzip() is None
    assert len(archive.namelist()) == 4 * len(names)
    for view in range(4):
        color, depth = (np.asarray(Image.open(archive.open(f"{n}/frame-000{view}.png"))) for n in names[:2])
        assert np.array_equal(color, views["color"][view, ..., :3])
        assert np.allclose(depth, np.nan_to_num(views["depth"][view], posinf=0) * 1000, atol=0.51)
        for name in names[2:]:
            assert np.array_equal(np.load(archive.open(f"{name}/frame-000{view}.npy")), views[name][view])
    plain = zipfile.ZipFile(io.BytesIO(render(api, **request, passes="color,depth", format="zip").ok().body))
    assert sorted(plain.namelist()) == [f"{n}/frame-000{view}.png" for n in names[:2] for view in range(4)]
    as_json = render(api, **request, passes="boxes", format="json").json()
    assert as_json["boxes"] == views["boxes"].tolist()


def test_listed_cameras_make_an_animated_picture_or_feed_another_job(api, mesh):
    assert Image.open(io.BytesIO(render(api, mesh, cameras=CAMERAS, samples=1).ok().body)).n_frames == 4
    job = {"job": "render", "mesh": mesh, "cameras": CAMERAS, "field": "label", "width": 6, "height": 5}
    made = api.post("/v1/tessellate/isosurface", json={"volume": job, "level": -0.5, "format": "npz"}).npz()
    assert np.ptp(made["vertices"], axis=0).max() > 2


def long_job(api, frames):
    """Each frame has 48 kB of columns."""
    job = {"mesh": api.upload_mesh(*box()), "frames": frames, "passes": "depth,label,triangle,boxes"}
    return job | {"width": 64, "height": 63, "format": "npz"}


@pytest.mark.any_keeper
def test_a_spooled_npz_has_the_same_bytes(api, start_daemon):
    whole = api.post("/v1/render", **long_job(api, 50)).ok().body
    small = start_daemon(host_memory="32M").api
    job = long_job(small, 50)
    assert small.post("/v1/render", **job).ok().body == whole
    path = submit(small, "/v1/render", **job)
    assert finish(small, path)["state"] == "done"
    assert small.get(f"{path}/result").ok().body == whole
    kept = small.post("/v1/render", **long_job(small, 70) | {"format": "json"}, fields="depth", store=True)
    assert kept.json()["shape"] == [70, 63, 64]


def test_memory_does_not_grow_with_the_views(start_daemon, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")
    daemon = start_daemon(host_memory="16M", workers=1, host_threads=1, spare_threads=0, unix=True)
    daemon.api.post("/v1/render", **long_job(daemon.api, 30)).ok()
    peak = daemon.memory("VmHWM")
    job = long_job(daemon.api, 400)
    depth = daemon.api.post("/v1/render", **job).npz()["depth"]
    with facetd.Client(daemon.unix_address) as client:
        assert np.array_equal(client.render(**job).depth, depth)
        assert np.array_equal(client.render(**job | {"frames": 4}).depth, depth[::100])
    assert daemon.memory("VmHWM") - peak < 6e6


def test_views_past_the_quota_are_refused_before_they_are_drawn(start_daemon):
    api = start_daemon(store_quota="1G").api
    api.post("/v1/render", **long_job(api, 3600) | {"width": 4096, "height": 4096}).problem(
        507, "store-quota"
    )
    api.post("/v1/render", **long_job(api, 3600) | {"width": 128}, timeout=0.05).problem(504)
    eventually(lambda: api.get("/v1/status").json()["store"]["spooled"] == 0)


# ---- Distortion.


@pytest.mark.parametrize(
    "distortion",
    [BARREL, [0.35, 0.1, -0.01, 0.008], [0.9, -1.6, 0, 0, 0.3], [-0.39, 0, 0, 0], [0, 0, 0.05, 0]],
)
@pytest.mark.parametrize("zoom", [1, 100])
def test_distortion_is_opencvs(api, distortion, zoom):
    """With a zoom, the picture is the corner of a large one."""
    wall, pose = api.upload_mesh(*square(40)), looking_from([1, -2, 6])
    lens = K * [[zoom], [zoom], [1]]
    camera = {"pose": pose, "intrinsics": lens, "distortion": np.array([distortion])}
    request = {"mesh": wall, "camera": camera, "format": "npz", "fields": ["t", "point"], **SIZE}
    hits = api.post("/v1/intersect", json=request).npz()
    found = projected(hits["point"].reshape(-1, 3), pose, lens, distortion)
    assert np.abs(found - pixels_of(np.ones((36, 48)))).max() < 0.01
    assert np.array_equal(columns(api, wall, camera=camera, passes=["depth"])["depth"], hits["t"])


def test_just_the_lenses_that_fold_are_refused(api, mesh):
    corner = np.hypot(24, 18) / 40
    reach = np.linspace(0, 4, 40001)
    random = np.random.default_rng(0)
    outcomes = set()
    for k1, k2, k3 in random.uniform(-0.7, 0.5, (60, 3)):
        distorted = reach * np.polyval([k3, k2, k1, 1], reach**2)
        falls = np.flatnonzero(np.diff(distorted) < 0)
        furthest = distorted[falls[0]] if len(falls) else np.inf
        camera = {"intrinsics": {"fx": 40, "fy": 40}, "distortion": [k1, k2, 0, 0, k3]}
        reply = render(api, mesh, camera=camera, passes="depth", **SIZE)
        assert reply.status == (400 if furthest < corner else 200), (camera, furthest)
        outcomes.add(reply.status)
    assert outcomes == {200, 400}


@pytest.mark.parametrize("shading", SHADINGS)
def test_colour_is_distorted_as_the_passes_are(api, mesh, shading):
    camera = {"pose": looking_from([1.5, -2.5, 1]), "intrinsics": K}
    request = {"shading": shading, "samples": 8, "passes": ["alpha", "instance"]}
    straight, zeros, bowed = (
        columns(api, mesh, camera=camera | more, **request)
        for more in ({}, {"distortion": [0] * 5}, {"distortion": [2, 0, 0, 0]})
    )
    assert np.array_equal(straight["alpha"], zeros["alpha"])
    assert np.abs(bowed["alpha"] - (bowed["instance"] >= 0)).max() < 0.8
    assert (np.abs(bowed["alpha"] - straight["alpha"]) == 1).sum() > 30


def test_a_scene_keeps_a_calibrated_camera(api, mesh):
    camera = CAMERAS[1]
    api.put("/v1/scenes/calibrated", json={"instances": [{"mesh": mesh}], "camera": camera}).ok()
    stored = columns(api, scene="calibrated", passes=["depth"])
    assert np.array_equal(stored["depth"], columns(api, mesh, camera=camera, passes=["depth"])["depth"])
    for route in ("render", "intersect"):
        api.post(f"/v1/{route}", scene="calibrated", width=640, height=480).problem(400, "folds over")
    api.put("/v1/scenes/calibrated/camera", json={"pose": [np.eye(4)] * 2}).problem(400, "camera.pose", "one")
    api.delete("/v1/scenes/calibrated").ok()


# ---- Flow.


@pytest.mark.parametrize("distortion", [[0, 0, 0, 0], BARREL])
@pytest.mark.parametrize("place", [0, 5e6])
def test_flow_follows_a_moving_camera(api, mesh, distortion, place):
    poses = np.array([looking_from(eye) for eye in ([3, -4, 2], [3.5, -3, 2.2], [3.5, -3, 2.2], [1, -4, 0])])
    poses[:, :3, 3] += place
    lens = {"intrinsics": K, "distortion": distortion}
    placed = {"mesh": mesh, "transform": {"translate": [place] * 3}}
    flow = columns(api, **placed, camera={"pose": poses, **lens}, passes=["flow"])["flow"]
    for view in (0, 2):
        request = {"camera": {"pose": poses[view], **lens}, "format": "npz", "fields": ["t", "point"]}
        hits = api.post("/v1/intersect", json=request | placed | SIZE).npz()
        seen = np.isfinite(hits["t"])
        expected = projected(hits["point"][seen], poses[view + 1], K, distortion) - pixels_of(seen)
        assert np.abs(flow[view][seen] - expected).max() < 1e-3 < 1 < np.abs(expected).max()
        assert not flow[view][~seen].any()
    assert not flow[[1, 3]].any()


def test_flow_is_unknown_behind_the_next_camera(api, mesh):
    cameras = [{"eye": [0, -5, 0]}, {"eye": [0, 5, 0], "target": [0, 9, 0]}]
    views = columns(api, mesh, cameras=cameras, passes=["flow", "instance"])
    assert np.array_equal(np.isnan(views["flow"][0]).all(-1), views["instance"][0] == 0)


@pytest.mark.parametrize(
    "moves",
    [
        {"shading": "path"},
        {"turn": True},
        {"cameras": [{"azimuth": 10 * view, "elevation": 5 * view} for view in range(4)]},
    ],
)
def test_flow_follows_a_skin(api, mesh, moves):
    place = np.array([[0, 0, 1.5, 0], [0, 1, 0, 2], [-1, 0, 0, 0], [0, 0, 0, 1]])
    instances = [
        {"mesh": mesh},
        {"mesh": api.upload(figure()), "animation": "bend", "transform": {"matrix": place}},
    ]
    passes = ["color", "depth", "instance", "triangle", "flow"]
    views = columns(api, instances=instances, frames=4, passes=passes, **moves)
    for view in range(3 if "cameras" in moves else 4):
        after = (view + 1) % 4
        seen = views["instance"][view] >= 0
        pixels, pose, lens = pixels_of(seen), views["pose"][view], views["intrinsics"][view]
        sights = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(lens).T
        points = sights * views["depth"][view][seen][:, None] @ pose[:3, :3].T + pose[:3, 3]
        skin = views["instance"][view][seen] == 1
        faces = FACES[views["triangle"][view][seen][skin]]
        now, later = ((bent(k / 2)[0] @ place[:3, :3].T + place[:3, 3])[faces] for k in (view, after))
        weights = np.einsum("pa,pac->pc", points[skin] - now[:, 0], np.linalg.pinv(now[:, 1:] - now[:, :1]))
        points[skin] = later[:, 0] + np.einsum("pc,pca->pa", weights, later[:, 1:] - later[:, :1])
        expected = projected(points, views["pose"][after], views["intrinsics"][after]) - pixels
        assert skin.sum() > 20
        assert np.abs(views["flow"][view][seen] - expected).max() < 0.01


# ---- Boxes.


def check_boxes(api, instances, **request):
    frame = columns(api, instances=instances, passes=["boxes", "instance"], **request)
    for index, instance in enumerate(instances):
        own = pixels_of(frame["instance"] == index)
        alone = columns(api, instances=[instance], passes=["instance"], **request)["instance"] == 0
        assert frame["boxes"][index].tolist() == ([*own.min(0), *own.max(0)] if len(own) else [-1] * 4)
        assert frame["visible_fraction"][index] == pytest.approx(len(own) / max(alone.sum(), 1), abs=0.002)
    return frame["visible_fraction"]


def test_boxes_and_visible_fractions_are_those_of_the_masks(api, mesh):
    shapes = [mesh, api.upload_mesh(*ball(6, 0.8))]
    places = [*np.random.default_rng(2).uniform(-2, 2, (8, 3)), (0, 0, 50)]
    instances = [{"mesh": shapes[n % 2], "transform": {"translate": at}} for n, at in enumerate(places)]
    instances.append({"mesh": mesh, "transform": {"translate": places[0], "scale": 0.5}})
    camera = {"eye": [5, -6, 2], "target": [0, 0, 0], "distortion": BARREL}
    fractions = check_boxes(api, instances, camera=camera, width=301, height=230)
    assert ((fractions > 0.05) & (fractions < 0.95)).sum() >= 3
    assert fractions.max() == 1
    assert not fractions[-2:].any()


@pytest.mark.parametrize("clip", [[[0, -1, 0, 0.1]], [[0, -1, 0, 0.1], [0, 1, 0, 0.1]]])
def test_visible_fractions_are_of_what_a_cut_leaves(api, mesh, clip):
    """One box lies within another, one is behind them, and one is cut away."""
    transforms = [{"scale": 2}, {}, {"translate": [0.5, 2.5, 0.5]}, {"translate": [0, -3, 0]}]
    instances = [{"mesh": mesh, "transform": transform} for transform in transforms]
    fractions = check_boxes(api, instances, camera={"eye": [1, -9, 3], "target": [0, 0, 0]}, clip=clip)
    assert 0.5 < fractions[:2].min() <= fractions[:2].max() < 0.9
    assert fractions[3] == 0


def test_a_face_that_is_not_seen_is_not_hidden(api):
    """The second square is single-sided, and seen from behind."""
    document = Document()
    document.primitive["material"] = document.add("materials", {})
    card = api.upload(document.glb())
    turned = {"rotate": {"axis": [0, 1, 0], "degrees": 180}, "translate": [0, 0, -1]}
    document["nodes"] += [{"mesh": 0, "rotation": [0, 1, 0, 0], "translation": [2, 0, 0]}]
    document["scenes"][0]["nodes"] += [1]
    instances = [{"mesh": card, "transform": {"translate": [-1, 0, 0]}}]
    instances += [{"mesh": api.upload(document.glb()), "transform": turned | {"translate": [0.5, 0, -1]}}]
    camera = {"eye": [-0.5, 0.5, 5], "target": [-0.5, 0.5, 0], "projection": "orthographic", "height": 3}
    assert check_boxes(api, instances, camera=camera).tolist() == [1, 0.5]


def test_an_empty_scene_has_no_boxes(api):
    request = {"instances": [], "frames": 2, "passes": ["boxes", "flow"]}
    assert columns(api, **request)["boxes"].shape == (2, 0, 4)
    assert len(np.load(io.BytesIO(render(api, **request, format="zip").ok().body))) == 6


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"cameras": []}, ["cameras", "list"]),
        ({"cameras": [{}, 3]}, ["cameras[1]", "object"]),
        ({"cameras": [{}, {"fov": 0}]}, ["cameras[1].fov"]),
        ({"cameras": [{}, {"eye": [0, 0, 0]}]}, ["view 1", "camera.eye"]),
        ({"cameras": [{"pose": [np.eye(4)]}]}, ["view 0", "one matrix"]),
        ({"cameras": [{}], "camera": {"fov": 30}}, ["cameras", "camera"]),
        ({"cameras": [{}] * 3601}, ["3601", "max-frames"]),
        ({"cameras": [{}] * 2, "frames": 3}, ["frames", "2 cameras"]),
        ({"cameras": [{}] * 2, "turn": True}, ["turn"]),
        ({"cameras": [{}] * 2, "format": "exr"}, ["EXR"]),
        ({"camera": {"pose": [np.eye(4), np.eye(4) * [2, 1, 1, 1]]}}, ["view 1", "scale"]),
        ({"camera": {"pose": [np.eye(4)] * 2, "intrinsics": [K] * 3}}, ["2", "3"]),
        ({"camera": {"intrinsics": K.T}}, ["camera.intrinsics", "transposed"]),
        ({"camera": {"intrinsics": K + np.eye(3, k=1)}}, ["skew"]),
        ({"camera": {"intrinsics": K * [[-1], [1], [1]]}}, ["fx"]),
        ({"camera": {"distortion": [0.1] * 8}}, ["camera.distortion", "k3"]),
        ({"camera": {"distortion": [1e9, 0, 0, 0]}}, ["camera.distortion"]),
        ({"camera": {"distortion": [0, 0, 2, 0]}}, ["folds over"]),
        ({"camera": {"distortion": BARREL, "projection": "orthographic"}}, ["distortion", "orthographic"]),
        ({"passes": ["flow"]}, ["flow", "npz"]),
        ({"passes": ["boxes"], "format": "exr"}, ["boxes", "npz"]),
    ],
)
def test_refusals(api, mesh, request_, words):
    api.post("/v1/render", json={"mesh": mesh, **SIZE, **request_}).problem(400, *words)
