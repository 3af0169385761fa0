"""Posing, against morphing and skinning in NumPy."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from support.client import npz
from support.jobs import finish, submit
from support.models import data_uri, gltf_parts, gltf_text
from support.solids import box, sphere

VERTICES, FACES = sphere(8)
VERTICES, FACES = np.float32(VERTICES * [1, 2, 1]), np.uint32(FACES)
NORMALS = np.float32(VERTICES / np.linalg.norm(VERTICES, axis=1, keepdims=True))
WEIGHTS = np.float32(np.outer(VERTICES[:, 1] / 4, [-1, 1, 0, 0]) + [0.5, 0.5, 0, 0])
BULGE = np.float32(np.random.default_rng(0).uniform(0, 0.05, VERTICES.shape))
RAYS = np.column_stack([np.random.default_rng(1).uniform(-2, 2, (200, 3)) + [1, 0, 9], [[0, 0, -1]] * 200])
SMALL = {"width": 48, "height": 40, "samples": 1}


def figure():
    """In 2 s, `bend` moves the root along x, turns the tip about z, and bulges. `hop` takes 1 s."""
    document, buffer = gltf_parts(
        VERTICES,
        FACES,
        NORMAL=NORMALS,
        WEIGHTS_0=WEIGHTS,
        JOINTS_0=np.uint32([[0, 0, 0, 0]] * len(VERTICES)),
        bulge=BULGE,
        times=np.float32([[0], [2]]),
        moves=np.float32([[0, 0, 0], [3, 0, 0]]),
        turns=np.float32([[0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]]),
        shares=np.float32([[0], [1]]),
        short=np.float32([[0], [1]]),
        hops=np.float32([[0, 0, 0], [0, 4, 0]]),
    )
    primitive = document["meshes"][0]["primitives"][0]
    at = dict(primitive["attributes"])
    primitive["attributes"] = {name: number for name, number in at.items() if name.isupper()}
    primitive["targets"] = [{"POSITION": at["bulge"]}]
    joints = document["accessors"][at["JOINTS_0"]]
    joints["componentType"] = 5123
    start = document["bufferViews"][joints["bufferView"]]["byteOffset"]
    numbers = np.uint16([[0, 1, 0, 0]] * len(VERTICES)).tobytes()
    buffer = buffer[:start] + numbers + buffer[start + len(numbers) :]

    def clip(name, times, *channels):
        return {
            "name": name,
            "samplers": [{"input": at[times], "output": at[values]} for _, _, values in channels],
            "channels": [
                {"sampler": sampler, "target": {"node": node, "path": path}}
                for sampler, (node, path, _) in enumerate(channels)
            ],
        }

    document |= {
        "scenes": [{"nodes": [0, 1]}],
        "nodes": [{"mesh": 0, "skin": 0}, {"children": [2]}, {}],
        "skins": [{"joints": [1, 2]}],
        "animations": [
            clip(
                "bend",
                "times",
                (1, "translation", "moves"),
                (2, "rotation", "turns"),
                (0, "weights", "shares"),
            ),
            clip("hop", "short", (1, "translation", "hops")),
        ],
    }
    return gltf_text(document, data_uri(buffer))


def bent(time):
    """The vertices and normals."""
    share = np.clip(time / 2, 0, 1)
    cosine, sine = np.cos(share * np.pi / 2), np.sin(share * np.pi / 2)
    blends = np.einsum(
        "vj,jab->vab", WEIGHTS[:, :2], [np.eye(3), [[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]]
    )
    normals = np.einsum("vba,vb->va", np.linalg.inv(blends), NORMALS)
    vertices = np.einsum("vab,vb->va", blends, VERTICES + share * BULGE) + [3 * share, 0, 0]
    return vertices, normals / np.linalg.norm(normals, axis=1, keepdims=True)


@pytest.fixture
def mesh(api):
    return api.upload(figure())


def frames_of(reply):
    archive = zipfile.ZipFile(io.BytesIO(reply.ok().body))
    return [np.asarray(Image.open(archive.open(name))) for name in archive.namelist()]


@pytest.mark.parametrize("time", [-1, 0.7, 2, 50])
def test_a_download_and_the_device_pose_as_numpy_does(api, mesh, time):
    pose = {"animation": "bend", "time": time, "format": "npz"}
    posed = api.get(f"/v1/meshes/{mesh}", **pose).npz()
    np.testing.assert_allclose(posed["vertices"][posed["faces"]], bent(time)[0][FACES], rtol=0, atol=1e-6)
    frozen = api.upload_mesh(posed["vertices"], posed["faces"])
    for route, body, query in [
        ("intersect", npz(rays=RAYS), {}),
        ("nearest", npz(points=RAYS[:, :3] - [0, 0, 9]), {"signed": True}),
        ("tessellate/subdivision", None, {}),
        ("render", None, {"passes": "depth,triangle", "backfaces": "show", "camera.up": [0, 1, 0], **SMALL}),
    ]:
        expected = api.post(f"/v1/{route}", body, mesh=frozen, format="npz", **query).ok().body
        assert api.post(f"/v1/{route}", body, mesh=mesh, **pose, **query).body == expected, route


def test_normals_follow_the_pose(api):
    query = {"animation": 0, "time": 1.5, "camera.azimuth": 10, "format": "npz", "width": 48, "height": 40}
    hits = api.post("/v1/intersect", figure(), fields="triangle,uv", **query).npz()
    drawn = api.post("/v1/render", figure(), passes="shading_normal", **query).npz()["shading_normal"]
    met = hits["triangle"] >= 0
    weights = np.column_stack([1 - hits["uv"][met].sum(1), hits["uv"][met]])
    normals = np.einsum("hc,hca->ha", weights, bent(1.5)[1][FACES[hits["triangle"][met]]])
    cosines = abs((drawn[met] * normals).sum(1)) / np.linalg.norm(normals, axis=1)
    assert met.sum() > 200
    assert np.quantile(cosines, 0.1) > 0.9999


@pytest.mark.parametrize("route", ["collide", "broadphase"])
def test_instances_have_their_own_poses(api, mesh, route):
    walls = [api.upload_mesh(*box((3.5, -1, -1), (4, 1, 1))), api.upload_mesh(*box((-1, 5.5, -1), (1, 9, 1)))]
    poses = [{}, {"animation": "bend", "time": 2}, {"animation": 1, "time": 1}, {"animation": 0, "time": 9}]
    instances = [{"mesh": wall} for wall in walls] + [{"mesh": mesh, **pose} for pose in poses]
    pairs = api.post(f"/v1/{route}", json={"instances": instances}).json()["pairs"]
    assert [pair for pair in pairs if pair[0] < 2] == [[0, 3], [0, 5], [1, 4]]


def test_a_stored_scene_keeps_its_poses_and_time_moves_them_on(api, mesh):
    instances = [
        {"mesh": mesh, "label": 0, "transform": {"translate": [0, 0, -9]}},
        {"mesh": mesh, "label": 0, "animation": "bend", "time": 0.25},
    ]
    api.put("/v1/scenes/walkers", json={"instances": instances}).ok()
    assert api.get("/v1/scenes/walkers").json()["instances"] == instances
    instances[1]["time"] = 1.25
    expected = api.post("/v1/intersect", json={"instances": instances, "rays": RAYS}).json()
    request = {"scene": "walkers", "time": 1, "rays": RAYS}
    assert api.post("/v1/intersect", json=request).json() == expected
    assert api.post("/v1/intersect", json=request | {"time": 0}).json() != expected
    job = submit(api, "/v1/intersect", json=request)
    finish(api, job)
    assert api.get(f"{job}/result").json() == expected
    instances[1]["animation"] = "bned"
    api.put("/v1/scenes/walkers", json={"instances": instances}).problem(400, "instances[1]", '0 "bend"')
    api.delete("/v1/scenes/walkers").ok()


@pytest.mark.parametrize("shading", ["studio", "path"])
def test_frames_play_the_clip_once(api, mesh, shading):
    camera = {"eye": [1, 2, 12], "target": [1, 0, 0]}
    query = {"mesh": mesh, "animation": "bend", "camera": camera, "shading": shading, **SMALL}
    frames = frames_of(api.post("/v1/render", frames=4, time=1, format="zip", **query))
    for frame, time in zip(frames, [1, 1.5, 0, 0.5], strict=True):
        np.testing.assert_array_equal(frame, api.post("/v1/render", time=time, **query).image())


@pytest.mark.parametrize("turn", [False, True])
def test_the_camera_holds_the_whole_clip(api, mesh, turn):
    query = {"mesh": mesh, "animation": "hop", "frames": 6, "turn": turn, "passes": "instance", **SMALL}
    seen = np.array(frames_of(api.post("/v1/render", format="zip", **query))) > 0
    assert seen.any((1, 2)).all()
    assert not seen[:, [0, -1]].any()
    assert not seen[:, :, [0, -1]].any()
    assert seen.any((0, 2)).mean() > 0.7
    assert Image.open(io.BytesIO(api.post("/v1/render", **query).body)).info["duration"] == pytest.approx(
        1000 / 6, 0.01
    )


def test_turn_decides_whether_the_camera_goes_round(api):
    query = {"mesh": api.upload_mesh(*box((0, 0, 0), (1, 2, 3))), "frames": 3, "format": "zip", **SMALL}
    turning, still = (frames_of(api.post("/v1/render", **query, **more)) for more in ({}, {"turn": False}))
    assert (still[0] == still[1]).all()
    assert (turning[0] != turning[1]).any()


def test_memory_does_not_grow_with_frames_or_with_instances_in_one_pose(start_daemon):
    api = start_daemon(device_memory="8M").api
    instances = [{"mesh": api.upload(figure()), "animation": 0, "time": 1}]
    api.post("/v1/nearest", json={"instances": instances * 2000, "points": [[0, 0, 0]]}).ok()
    crowd = [instances[0] | {"time": number / 2000} for number in range(2000)]
    api.post("/v1/nearest", json={"instances": crowd, "points": [[0, 0, 0]]}).problem(422, "device-memory")
    api.post(
        "/v1/render", json={"instances": crowd[:8], "frames": 100, "width": 8, "height": 8, "samples": 1}
    ).ok()


@pytest.mark.parametrize("name", ["Fox.glb", "RiggedFigure.glb", "AnimatedMorphCube.glb", "SimpleSkin.gltf"])
def test_real_files_are_posed_as_blender_poses_them(api, data, name):
    entries = json.loads((data / "manifest.json").read_text())["files"]
    facts = next(entry["facts"] for entry in entries if entry["path"] == f"animated/{name}")
    stored = api.upload((data / "animated" / name).read_bytes())
    for time in (0.25, 0.5):
        bounds = np.array(facts[f"bounds_of_first_clip_at_{time}s"])
        query = {"mesh": stored, "animation": 0, "time": time, "scheme": "bilinear", "format": "npz"}
        vertices = api.post("/v1/tessellate/subdivision", **query).npz()["vertices"]
        np.testing.assert_allclose(
            [vertices.min(0), vertices.max(0)], bounds, rtol=0, atol=2e-3 * np.ptp(bounds)
        )
