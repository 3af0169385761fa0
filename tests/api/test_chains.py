"""Jobs as the inputs of other jobs. The independent answer is that of separate requests."""

import numpy as np
import pytest
from jsonschema import ValidationError

from support.client import npy, npz
from support.jobs import ASYNC, ENDLESS, finish, submit
from support.solids import box
from support.watching import eventually, metrics

ISOSURFACE, SUBDIVISION, HEIGHTFIELD = (
    f"tessellate/{name}" for name in ("isosurface", "subdivision", "heightfield")
)
BALL = {"job": ISOSURFACE, "formula": "x^2+y^2+z^2-1", "domain": [-2, -2, -2, 2, 2, 2], "resolution": 10}
FAR_BALL = BALL | {"formula": "(x-1e6)^2+y^2+z^2-1", "domain": [1e6 - 2, -2, -2, 1e6 + 2, 2, 2]}
SMOOTH = {"job": SUBDIVISION, "mesh": BALL}
SMALL = {"width": 40, "height": 30}
DEPTH = {"job": "render", "mesh": BALL, "field": "depth", **SMALL}
CORNERS = BALL | {"field": "vertices"}
FINE = CORNERS | {"resolution": 40}
RAYS = np.column_stack([np.random.default_rng(1).uniform(-1, 1, (50, 3)) + [0, 0, 3], [[0, 0, -1]] * 50])
HITS = {"job": "intersect", "mesh": BALL, "rays": RAYS, "mode": "all"}
PAINTED = (
    b"v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 1 1 0 0 0 1\nv 0 1 0 1 1 0\nv 2 0 1 1 1 1\nvt 0 0\nvt 1 0\nvt 1 1\n"
    b"o left\nf 1/1 2/2 3/3 4/1\no right\nf 2/1 5/2 3/3\n"
)


def separately(api, value):
    """The parameters with each job among them run by itself, and stored."""
    if isinstance(value, list):
        return [separately(api, item) for item in value]
    if not isinstance(value, dict):
        return value
    given = {name: separately(api, item) for name, item in value.items()}
    if "job" not in given:
        return given
    route, field = f"/v1/{given.pop('job')}", given.pop("field", None)
    if field is None:
        return api.post(route, json=given, store=True).json()["id"]
    column = api.post(route, json=given, format="npz", fields=field).npz()[field]
    return api.post("/v1/arrays", npy(column)).json()["id"]


def assert_as_separately(api, route, params):
    chained = api.post(f"/v1/{route}", json=params).ok()
    assert chained.body == api.post(f"/v1/{route}", json=separately(api, params)).ok().body
    return chained


CHAINS = {
    "drawn": ("render", {"mesh": SMOOTH, "edges": "wireframe", **SMALL}),
    "far away": ("render", {"mesh": FAR_BALL, "passes": "color,depth", "format": "npz", **SMALL}),
    "quads twice": (SUBDIVISION, {"mesh": SMOOTH, "format": "obj"}),
    "loop after quads": (SUBDIVISION, {"mesh": SMOOTH, "scheme": "loop", "format": "npz"}),
    "made twice and drawn": (SUBDIVISION, {"mesh": BALL, "format": "png", **SMALL}),
    "rays": ("intersect", {"mesh": BALL, "rays": RAYS, "transform": {"scale": 2}}),
    "depth as heights": (HEIGHTFIELD, {"heights": DEPTH, "format": "ply"}),
    "converted heights": (HEIGHTFIELD, {"heights": DEPTH | {"field": "triangle"}}),
    "grey colours": (
        HEIGHTFIELD,
        {"heights": DEPTH | {"field": "color", "shading": "flat", "color": "808080"}},
    ),
    "a pass as a volume": (ISOSURFACE, {"volume": DEPTH | {"field": "normal"}, "level": 0.5}),
    "vertices as points": ("nearest", {"mesh": SMOOTH, "points": CORNERS}),
    "faces as points": ("nearest", {"mesh": BALL, "points": BALL | {"field": "faces"}}),
    "a column that grows": ("nearest", {"mesh": SMOOTH, "points": HITS | {"field": "point"}}),
    "no rows": ("nearest", {"mesh": BALL, "points": HITS | {"field": "point", "t_max": 0.1}}),
    "directions": ("visibility", {"mesh": BALL, "points": [[0, 0, 1.5]], "directions": CORNERS}),
    "weights": (
        "visibility",
        {
            "mesh": BALL,
            "points": [[0, 0, 3]],
            "targets": HITS | {"field": "point"},
            "weights": HITS | {"field": "t"},
        },
    ),
    "targets": ("visibility", {"mesh": BALL, "points": [[0, 0, 3]], "targets": CORNERS}),
    "many weights": (
        "visibility",
        {
            "mesh": BALL,
            "points": [[0, 0, 3]],
            "targets": FINE,
            "weights": {"job": "nearest", "mesh": BALL, "points": FINE, "field": "distance"},
        },
    ),
    "masks of rays": (
        "intersect",
        {"mesh": BALL, "rays": RAYS, "mask": HITS | {"mode": "any", "field": "hit", "t_max": 2.3}},
    ),
    "groups and masks": (
        "broadphase",
        {
            "boxes": np.zeros((50, 6)),
            "groups": HITS | {"mode": "any", "field": "hit"},
            "masks": HITS | {"mode": "closest", "field": "triangle"},
        },
    ),
    "a matrix": (
        "intersect",
        {"mesh": BALL, "rays": RAYS, "transform": {"matrix": DEPTH | {"field": "pose"}}},
    ),
    "an instance's matrix": (
        "render",
        {
            "instances": [{"mesh": BALL}, {"mesh": BALL, "transform": {"matrix": DEPTH | {"field": "pose"}}}],
            **SMALL,
        },
    ),
    "a pose": ("render", {"mesh": SMOOTH, "camera": {"pose": DEPTH | {"field": "pose"}}, **SMALL}),
    "instances": (
        "collide",
        {
            "instances": [
                {"mesh": BALL},
                {"mesh": SMOOTH},
                {"mesh": BALL, "transform": {"translate": [1, 0, 0]}},
            ]
        },
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_gives_the_bytes_of_separate_requests(api, name):
    assert_as_separately(api, *CHAINS[name])


@pytest.mark.parametrize(
    ("route", "params"),
    [
        ("render", SMALL),
        ("render", {"passes": "color,uv,instance", "format": "npz", "split": "parts", **SMALL}),
        ("render", {"parts": "right", **SMALL}),
        ("intersect", {"rays": RAYS, "split": "parts"}),
        ("nearest", {"points": RAYS[:, :3], "split": "parts"}),
        (SUBDIVISION, {"format": "glb"}),
        (SUBDIVISION, {"format": "glb", "scheme": "loop"}),
        (SUBDIVISION, {"format": "obj", "displacement": DEPTH | {"field": "color"}}),
        ("tessellate/simplify", {"format": "glb", "max_triangles": 8}),
        ("collide", {"split": "parts"}),
    ],
)
def test_parts_colours_and_uvs_pass_along(api, route, params):
    assert_as_separately(api, route, {"mesh": {"job": SUBDIVISION, "mesh": api.upload(PAINTED)}, **params})


def test_a_mesh_as_a_picture_is_a_render_of_it(api):
    own = {name: value for name, value in BALL.items() if name != "job"}
    drawn = api.post(f"/v1/{ISOSURFACE}", json=own, format="png", **SMALL).ok()
    assert drawn.body == api.post("/v1/render", mesh=BALL, edges="wireframe", **SMALL).ok().body


def test_the_query_form_and_etags(api):
    dotted = {f"mesh.mesh.{name}": value for name, value in reversed(BALL.items())}
    query = {**dotted, "mesh.job": SUBDIVISION, "mesh.limit": "", **SMALL}
    reply = api.get("/v1/render", **query).ok()
    assert reply.body == api.post("/v1/render", json={"mesh": SMOOTH | {"limit": True}, **SMALL}).body
    assert api.get("/v1/render", headers={"If-None-Match": reply.headers["ETag"]}, **query).status == 304


def test_a_scene_within_a_chain_is_in_its_etag(api):
    mesh = api.upload_mesh(*box())
    query = {
        "mesh": {
            "job": HEIGHTFIELD,
            "heights": {"job": "render", "scene": "chained", "field": "depth", **SMALL},
        }
    }
    tags = set()
    for scale in (1, 2):
        api.put(
            "/v1/scenes/chained", json={"instances": [{"mesh": mesh, "transform": {"scale": scale}}]}
        ).ok()
        tags.add(api.get("/v1/render", **query, **SMALL).ok().headers["ETag"])
    assert len(tags) == 2
    api.post("/v1/nearest", scene="other", points=query["mesh"]["heights"]).problem(400, "one stored scene")
    api.put("/v1/scenes/chained", json={"instances": [{"mesh": BALL}]}).problem(
        400, "instances[0].mesh", "stored"
    )
    api.delete("/v1/scenes/chained").ok()


def test_the_body_goes_to_the_job_that_needs_it(api):
    volume = np.random.default_rng(2).normal(size=(5, 6, 7)).astype(np.float32)
    wanted = api.post("/v1/render", json={"mesh": {"job": ISOSURFACE, "volume": volume}}, **SMALL).ok().body
    for body in (npy(volume), npz(**{"mesh.volume": volume})):
        assert api.post("/v1/render", body, **{"mesh.job": ISOSURFACE}, **SMALL).ok().body == wanted
    in_npz = npz(**{"mesh.volume": volume, "mesh.job": ISOSURFACE})
    assert api.post("/v1/render", in_npz, **SMALL).ok().body == wanted

    assert (
        api.post("/v1/intersect", npy(RAYS), mesh=BALL).json()
        == api.post("/v1/intersect", json={"mesh": BALL, "rays": RAYS}).json()
    )
    stored = api.post("/v1/render", mesh={"job": SUBDIVISION, "mesh": api.upload(PAINTED)}, **SMALL).ok()
    assert api.post("/v1/render", PAINTED, mesh={"job": SUBDIVISION}, **SMALL).ok().body == stored.body
    api.post(f"/v1/{HEIGHTFIELD}", PAINTED, heights=DEPTH).problem(400, "body")


def test_an_asynchronous_chain(api):
    params = CHAINS["vertices as points"][1]
    job = submit(api, "/v1/nearest", json=params)
    assert finish(api, job)["state"] == "done"
    assert api.get(f"{job}/result").ok().body == api.post("/v1/nearest", json=params).body


def test_a_chain_holds_what_it_names_and_reports_progress(api):
    volume = api.post("/v1/arrays", npy(np.random.default_rng(3).normal(size=(4, 4, 4)))).json()["id"]
    job = submit(api, "/v1/render", json={"mesh": {"job": ISOSURFACE, "volume": volume}, **ENDLESS})
    api.delete(f"/v1/arrays/{volume}").problem(409)
    eventually(lambda: api.get(job).json()["progress"] >= 0.5)
    api.delete(job).ok()
    eventually(lambda: api.delete(f"/v1/arrays/{volume}").status == 204)


def test_a_session_takes_a_job_as_its_input(api):
    frame = DEPTH | {"field": "color"}
    levels = []
    for given in (frame, separately(api, frame)):
        api.put("/v1/canvases/chained", **SMALL).ok()
        levels.append(api.post("/v1/canvases/chained/step", json={"frame": given}, format="npz").ok().body)
    api.delete("/v1/canvases/chained").ok()
    assert levels[0] == levels[1]


# ---- Errors.


def nested(depth):
    return BALL if depth == 1 else {"job": HEIGHTFIELD, "heights": DEPTH | {"mesh": nested(depth - 2)}}


REFUSED_AT_ONCE = [
    ("render", {"mesh": SMOOTH | {"mesh": BALL | {"level": "x"}}}, 400, "mesh.mesh.level must be a number"),
    ("render", {"mesh": SMOOTH | {"mesh": BALL | {"formula": "x +"}}}, 400, "mesh.mesh.formula: "),
    ("render", {"mesh": BALL | {"format": "stl"}}, 400, '"mesh.format"'),
    ("render", {"mesh": {"job": ISOSURFACE}}, 400, "mesh: give either volume or formula"),
    ("render", {"mesh": BALL, "width": 10**6}, 400, "max-image-side"),
    ("render", {"mesh": {"job": SUBDIVISION, "mesh": "0" * 64}}, 404, "mesh"),
    ("render", {"mesh": {"level": 1}}, 400, "needs `job`"),
    ("render", {"mesh": {"job": "worlds/step"}}, 400, "sessions cannot be inputs"),
    ("render", {"mesh": DEPTH}, 400, "mesh must be a mesh"),
    ("render", {"mesh": CORNERS}, 400, "mesh must be a mesh"),
    (
        "render",
        {"instances": [{"mesh": BALL}, {"mesh": BALL | {"inside": 1}}]},
        400,
        "instances[1].mesh.inside",
    ),
    (
        ISOSURFACE,
        {"formula": "x", "format": "png", "camera": {"pose": {"field": "vertices"}}},
        400,
        "camera.pose is an object, so it needs `job`",
    ),
    ("render", {"mesh": nested(9)}, 400, "at most 8 deep"),
    ("render", {"instances": [{"mesh": BALL | {"level": n / 99}} for n in range(64)]}, 400, "at most 64"),
    ("nearest", {"mesh": BALL, "points": BALL}, 400, "points.field must name one column"),
    ("nearest", {"mesh": BALL, "points": BALL | {"field": "nope"}}, 400, "vertices, faces"),
    ("nearest", {"mesh": BALL, "points": HITS | {"field": "hit"}}, 400, "in mode all"),
    (
        "nearest",
        {"mesh": BALL, "points": HITS | {"mode": "closest", "field": "t"}},
        400,
        "points: its shape is (50)",
    ),
]


@pytest.mark.parametrize(
    ("route", "params", "status", "words"), REFUSED_AT_ONCE, ids=lambda item: str(item)[:24]
)
def test_a_chain_is_checked_before_it_runs(api, route, params, status, words):
    api.post(f"/v1/{route}", json=params, headers=ASYNC).problem(status, words)


def test_jobs_nest_eight_deep(api):
    assert api.post(f"/v1/{HEIGHTFIELD}", json={"heights": DEPTH | {"mesh": nested(7)}}).json()["faces"]


MISSES = HITS | {"mode": "closest"}


@pytest.mark.parametrize(
    ("route", "params"),
    [
        ("nearest", {"mesh": BALL, "points": MISSES | {"field": "point"}}),
        (
            "visibility",
            {"mesh": BALL, "points": RAYS[:, :3], "normals": MISSES | {"field": "normal"}, "targets": []},
        ),
        ("broadphase", {"boxes": np.zeros((50, 6)), "ids": MISSES | {"field": "t"}}),
        ("visibility", {"mesh": BALL, "points": [[0, 0, 3]], "directions": MISSES | {"field": "normal"}}),
        ("broadphase", {"boxes": np.zeros((50, 6)), "masks": MISSES | {"field": "t"}}),
        (HEIGHTFIELD, {"heights": DEPTH | {"field": "color", "color": "ff0000"}}),
    ],
)
def test_bad_values_get_the_error_of_a_separate_request(api, route, params):
    chained = api.post(f"/v1/{route}", json=params).problem(400)
    assert chained == api.post(f"/v1/{route}", json=separately(api, params)).problem(400)


def test_an_empty_mesh_is_no_input(api):
    api.post("/v1/render", mesh=SMOOTH | {"mesh": BALL | {"level": 99}}).problem(
        400, "mesh.mesh: ", "no triangles"
    )


def test_openapi_describes_chains(contract):
    schema = {"$ref": "#/components/schemas/render_parameters"}
    contract.validate({"mesh": {"job": HEIGHTFIELD, "heights": DEPTH}}, schema)
    for wrong in (DEPTH, BALL | {"levels": 1}):
        with pytest.raises(ValidationError):
            contract.validate({"mesh": wrong}, schema)


# ---- Stored arrays.


def device_bytes(api):
    return api.get("/v1/status").json()["devices"][0]["memory"]["used"]


def test_store_keeps_one_column(api):
    depth = api.post("/v1/render", mesh=BALL, passes="depth", format="npz", **SMALL).npz()["depth"]
    record = api.post("/v1/render", mesh=BALL, store=True, fields="depth", ttl=600, **SMALL).json()
    assert (record["shape"], record["dtype"]) == ([30, 40], "float32")
    assert api.get(f"/v1/arrays/{record['id']}", format="npy").body == npy(depth)
    assert api.post("/v1/broadphase", json=[[0, 0, 0, 1, 1, 1]] * 3, store=True).json()["count"] == 3
    api.post("/v1/nearest", mesh=BALL, points=[[0, 0, 0]], store=True).problem(400, "fields", "distance")
    api.get("/v1/render", mesh=BALL, store=True, fields="depth").problem(400, "POST")


@pytest.mark.parametrize("dtype", ["float32", "int32", "int8"])
def test_a_large_stored_volume_stays_on_the_device(start_daemon, dtype):
    api = start_daemon().api
    volume = np.linalg.norm(np.indices((42, 41, 40)) - 20, axis=0).astype(dtype)
    query = {"level": 5.5, "format": "npz"}
    wanted = api.post(f"/v1/{ISOSURFACE}", npy(volume), **query).ok().body
    idle = device_bytes(api)
    stored = api.post("/v1/arrays", npy(volume)).json()["id"]
    for _ in range(2):
        assert api.post(f"/v1/{ISOSURFACE}", volume=stored, **query).ok().body == wanted
        assert device_bytes(api) == idle + volume.nbytes
    api.delete(f"/v1/arrays/{stored}").ok()
    eventually(lambda: device_bytes(api) == idle)


def test_results_are_freed_once_used_and_stored_arrays_give_way(start_daemon):
    api = start_daemon(device_memory="8M").api
    volumes = [np.pad(np.ones((n, 2, 2), np.float32), ((1, 99 - n), (1, 77), (1, 77))) for n in (1, 2, 3, 4)]
    for volume in volumes:  # 2.6 MB each
        mesh = {"job": ISOSURFACE, "volume": api.post("/v1/arrays", npy(volume)).json()["id"], "level": 0.5}
        api.post("/v1/render", mesh=mesh, **SMALL).ok()
    assert metrics(api)['device_evictions_total{device="0"}'] > 0

    # Each job gives 2.2 MB of points, so no four of their results fit.
    plane = {"job": ISOSURFACE, "formula": "z", "domain": [-1, -1, -1, 1, 1, 1], "resolution": 2}
    points = plane | {"resolution": [300, 300, 2], "field": "vertices"}
    for _ in range(4):
        points = {"job": "nearest", "mesh": plane, "points": points, "field": "point"}
    distances = api.post("/v1/nearest", mesh=plane, points=points, fields="distance", format="npz").npz()
    assert distances["distance"].shape == (90000,)
    too_large = DEPTH | {"width": 2000, "height": 2000}
    api.post(f"/v1/{HEIGHTFIELD}", heights=too_large).problem(422, "heights: ", "device-memory")
