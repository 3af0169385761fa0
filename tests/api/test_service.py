"""The command line, routing, status, and the queue."""

import json
import signal
import subprocess

import numpy as np
import pytest

from support.client import npy
from support.daemon import BUILD, ROOT
from support.jobs import DOWN, SQUARE, queue, start_endless, upload_square
from support.watching import eventually


def facetd(*arguments):
    return subprocess.run([BUILD / "facetd", *arguments], capture_output=True, text=True, timeout=120)


def test_commands():
    assert facetd("--version").stdout.startswith("facetd ")
    assert "max-upload" in facetd("--help").stdout
    assert "\ncpu " in facetd("devices").stdout
    assert "max-queue = 7\n" in facetd("--max-queue", "7", "check-config").stdout
    refused = facetd("serve-forever")
    assert refused.returncode == 2 and "serve-forever" in refused.stderr


def test_a_gpu_that_is_not_there_is_an_error(tmp_path):
    refused = facetd("--device=31", "--listen=127.0.0.1:0", f"--state-dir={tmp_path}")
    assert refused.returncode == 1 and "no GPU 31" in refused.stderr


def test_openapi_file_is_current(api, contract):
    assert api.get("/v1/openapi.json").json() == contract.document
    assert json.loads((ROOT / "protocol/openapi.json").read_text()) == contract.document, "run make generate"


def test_answers_have_their_pinned_hashes():
    """A change of bytes must be meant. Pinning it again also changes every ETag."""
    hashes = subprocess.check_output([BUILD / "facetd", "hashes"], text=True).splitlines()
    pinned = (ROOT / "server/service/hashes.txt").read_text().splitlines()
    assert sorted(hashes) == sorted(pinned), "if the change is meant, run make generate and say why"


def test_openapi_references_resolve(contract):
    def walk(value):
        if isinstance(value, dict) and "$ref" in value:
            _, _, kind, name = value["$ref"].split("/")
            yield contract.document["components"][kind][name]
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from walk(inner)

    assert len(list(walk(contract.document))) > 100
    operations = [
        operation["operationId"]
        for item in contract.document["paths"].values()
        for operation in item.values()
    ]
    assert len(set(operations)) == len(operations)


def test_status(api):
    assert api.get("/healthz").json() == {"status": "alive"}
    assert api.get("/readyz").json() == {"status": "ready"}
    status = api.get("/v1/status").json()
    assert status["devices"][0]["kind"] in ("cpu", "cuda")
    assert status["limits"]["max_upload"] == 2 << 30
    head = api.request("HEAD", "/v1/status")
    assert (head.status, head.body) == (200, b"")


def test_unknown_routes_methods_and_parameters(api):
    assert api.get("/v1/nothing").problem(404, "/v1/nothing")["code"] == "not_found"
    wrong = api.get("/v1/intersect")
    wrong.problem(405, "POST")
    assert wrong.headers["Allow"] == "POST"
    assert api.post("/v1/render", widht=5).problem(400, "widht", "width")["code"] == "unknown_parameter"
    for wrong, right in (
        ("colourmap", "colormap"),
        ("scalar", "scalars"),
        ("fromat", "format"),
        ("qualty", "quality"),
    ):
        api.post("/v1/render", **{wrong: 1}).problem(400, wrong, f"the nearest is {right},")
    api.post("/v1/render", **{"x" * 300: 1}).problem(400, "openapi.json")
    api.post("/v1/render", **{"camera.zoom": 1}).problem(400, "camera.zoom", "camera takes eye,", "focus")
    api.post("/v1/render?width=5", json={"width": 6}).problem(400, "width", "twice")
    api.post("/v1/render", b'{"width": 5,}').problem(400, "line 1")
    api.post("/v1/render").problem(400, "no geometry")
    api.get("/v1/meshes/a%00b").problem(400)
    api.get("/v1/meshes/%ff%0a").problem(404)


def test_a_job_tells_its_times_and_device(api):
    reply = api.post("/v1/intersect", json={"mesh": upload_square(api), "rays": DOWN}).ok()
    assert list(reply.timing()) == ["queue", "decode", "compute", "encode"]
    assert reply.headers["Facetd-Device"] == api.get("/v1/status").json()["devices"][0]["name"]


def test_size_limits(start_daemon):
    api = start_daemon(max_upload="100K", max_json="1K").api
    api.post("/v1/meshes", bytes(3 << 20)).problem(413, "max-upload")
    api.post("/v1/meshes", iter([bytes(60_000)] * 5)).problem(413, "max-upload")
    api.post("/v1/intersect", json={"rays": DOWN * 100}).problem(413, "max-json")
    text = json.dumps(SQUARE).encode()
    assert api.post("/v1/meshes", iter([text[:9], text[9:]])).status == 201


def test_a_length_past_the_limit_is_refused_before_the_body(api):
    api.send("POST", "/v1/meshes", headers={"Content-Length": str(3 << 30)})
    api.receive().problem(413, "max-upload")


def test_what_can_never_fit_is_a_422(start_daemon):
    api = start_daemon(host_memory="16M", device_memory="16M").api
    mesh = upload_square(api)
    api.post("/v1/render", mesh=mesh, width=4000, height=4000, format="npz").problem(422, "host-memory")
    resolution = {"formula": "sin(x)*y", "domain": [0, 0, 9, 9], "resolution": 4000, "tolerance": 1}
    api.post("/v1/tessellate/heightfield", json=resolution).problem(422, "device-memory")
    assert api.post("/v1/intersect", mesh=mesh, rays=DOWN).json()["t"] == [1]


def test_a_jobs_body_meshes_and_result_count_together(start_daemon):
    api = start_daemon(host_memory="16M").api
    rays = npy(np.tile(np.float32(DOWN), (450_000, 1)))
    query = {"mesh": upload_square(api), "format": "npz"}
    api.post("/v1/intersect", rays, fields="t", **query).ok()
    api.post("/v1/intersect", rays, fields="point", **query).problem(422, "host-memory")

    faces = np.tile(np.int32([0, 1, 2]), (150_000, 1))
    instances = [{"mesh": api.upload_mesh(np.eye(3) * size, faces)} for size in range(1, 13)]
    api.post("/v1/broadphase", json={"instances": instances[:2]}).ok()
    api.post("/v1/broadphase", json={"instances": instances}).problem(422, "host-memory")


def test_meshes_are_evicted_and_come_back(start_daemon):
    api = start_daemon(host_memory="6M", device_memory="12M").api
    random = np.random.default_rng(1)
    faces = np.arange(30_000, dtype=np.int32).reshape(-1, 3)
    soups = [
        np.float32(random.random((10_000, 1, 3)) + random.random((10_000, 3, 3)) / 20) for _ in range(24)
    ]
    meshes = [api.upload_mesh(soup.reshape(-1, 3), faces) for soup in soups]
    rays = npy(np.float32([[x, 0.5, 2, 0, 0, -1] for x in np.linspace(0.1, 0.9, 20)]))
    first, again = (
        [api.post("/v1/intersect", rays, mesh=mesh).ok().body for mesh in meshes] for _ in range(2)
    )
    assert first == again and len(set(first)) == len(meshes)
    assert api.get("/v1/status").json()["devices"][0]["evictions"] > 0


def test_a_timeout_fires_while_the_job_waits(start_daemon):
    api = start_daemon(workers=1).api
    mesh = upload_square(api)
    long_job = start_endless(api, mesh, priority=9)
    api.post("/v1/intersect", json={"mesh": mesh, "rays": DOWN, "timeout": 1}).problem(504, "timeout")
    assert queue(api)["running"] + queue(api)["waiting"] > 0
    long_job.close()


def test_small_jobs_get_by_a_long_one(start_daemon):
    api = start_daemon(workers=1).api
    mesh = upload_square(api)
    long_job = start_endless(api, mesh)
    assert api.post("/v1/intersect", mesh=mesh, rays=DOWN).json()["t"] == [1]
    api.delete(f"/v1/meshes/{mesh}").problem(409, "job")
    long_job.close()
    eventually(lambda: api.delete(f"/v1/meshes/{mesh}").status == 204)


def test_a_full_queue_refuses_at_once(start_daemon):
    api = start_daemon(max_queue=1).api
    mesh = upload_square(api)
    long_job = start_endless(api, mesh)
    for body in (None, bytes(1 << 20)):
        refused = api.post("/v1/intersect", body, mesh=mesh, rays=DOWN)
        refused.problem(429, "max-queue")
        assert refused.headers["Retry-After"]
    assert api.get("/healthz").status == 200
    long_job.close()
    eventually(lambda: api.post("/v1/intersect", mesh=mesh, rays=DOWN).status == 200)


def test_a_job_that_outlasts_the_drain_gets_a_503(start_daemon):
    daemon = start_daemon(drain_timeout=0)
    long_job = start_endless(daemon.api, upload_square(daemon.api))
    daemon.process.send_signal(signal.SIGTERM)
    long_job.receive().problem(503, "stopping")
    assert daemon.process.wait(120) == 0


def test_it_idles_in_little_memory(start_daemon):
    daemon = start_daemon(device="cpu")
    if b"__sanitizer" in (program := (BUILD / "facetd").read_bytes()) or b"san_init" in program:
        pytest.skip("a sanitizer has memory of its own")
    assert daemon.memory() < 50e6


def test_sessions_are_bounded_and_expire(start_daemon):
    api = start_daemon(max_sessions=2, session_ttl=2, session_memory="1M").api
    boxes = [[0, 0, 0, 1, 1, 1]] * 2
    api.post("/v1/worlds/crowd/step", npy(np.float32(boxes * 500)), format="npz").problem(
        422, "session-memory"
    )
    for name in ("b", "%C3%A4%2F"):
        api.post(f"/v1/worlds/{name}/step", boxes=boxes).ok()
    api.post("/v1/worlds/c/step", boxes=boxes).problem(429, "max-sessions")
    assert [world["name"] for world in api.get("/v1/worlds").json()["worlds"]] == ["b", "ä/"]
    assert api.delete("/v1/worlds/b").status == 204
    api.delete("/v1/worlds/b").problem(404)
    eventually(lambda: api.get("/v1/status").json()["sessions"] == 0)
    api.post("/v1/worlds/a%0Ab/step", boxes=boxes).problem(400, "name")
