"""Asynchronous jobs, and the journal."""

import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.client import npy
from support.jobs import ASYNC, DOWN, ENDLESS, finish, start_endless, submit, upload_square
from support.watching import eventually

pytestmark = pytest.mark.any_keeper

TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n"
SPHERE = {"formula": "x^2+y^2+z^2-1", "domain": [-2, -2, -2, 2, 2, 2], "resolution": 12}


def state(api, job):
    return api.get(job).json()["state"]


def hold_the_device(api, mesh):
    """With one worker, nothing of a lower priority advances until this job is cancelled."""
    job = submit(api, "/v1/render", mesh=mesh, priority=9, **ENDLESS)
    eventually(lambda: api.get("/v1/status").json()["devices"][0]["running"])
    return job


@pytest.mark.parametrize(
    "path, body, query",
    [
        ("/v1/render", TRIANGLE, {"width": 40, "height": 30}),
        ("/v1/broadphase", npy(np.float32([[0, 0, 0, 1, 1, 1]] * 3)), {"format": "npz"}),
        ("/v1/tessellate/isosurface", None, {**SPHERE, "format": "stl"}),
    ],
    ids=["render", "broadphase", "isosurface"],
)
def test_a_result_is_what_the_job_would_have_answered(api, path, body, query):
    direct = api.post(path, body, **query).ok()
    job = submit(api, path, body, **query)
    record = finish(api, job)
    assert (record["state"], record["progress"], record["error"]) == ("done", 1, None)
    assert record["created"] <= record["started"] <= record["finished"] < record["expires"]
    result = api.get(f"{job}/result")
    assert (result.body, result.headers["Content-Type"]) == (direct.body, direct.headers["Content-Type"])
    assert result.timing() and result.headers["Facetd-Device"]
    assert api.delete(job).status == 204
    api.get(job).problem(404)


def test_a_job_can_store_a_mesh(api):
    job = submit(api, "/v1/tessellate/isosurface", json=SPHERE, store=True)
    finish(api, job)
    record = api.get(f"{job}/result").json()
    assert api.get(f"/v1/meshes/{record['id']}").json()["triangles"] == record["triangles"] > 0


def test_bad_input_is_refused_at_once_and_a_failure_is_kept(start_daemon):
    api = start_daemon(max_pairs=2).api
    api.post("/v1/render", TRIANGLE, width=0, headers=ASYNC).problem(400, "width")
    api.post("/v1/render", mesh="nothing", headers=ASYNC).problem(404)
    job = submit(api, "/v1/broadphase", boxes=[[0, 0, 0, 1, 1, 1]] * 3)
    record = finish(api, job)
    assert record["state"] == "failed" and record["error"] == api.get(f"{job}/result").problem(
        422, "max-pairs"
    )
    assert api.post("/v1/worlds/w/step", boxes=[], headers=ASYNC).status == 200


def test_progress_long_polls_and_cancelling(start_daemon):
    api = start_daemon().api
    mesh = upload_square(api)
    job = submit(
        api,
        "/v1/render",
        mesh=mesh,
        width=64,
        height=64,
        frames=3600,
        samples=64,
        edges="outline",
        compression="best",
    )
    endless = submit(api, "/v1/render", mesh=mesh, **ENDLESS)
    eventually(lambda: api.get(job).json()["progress"] > 0)
    assert api.get(endless, wait=0.05).json()["state"] == "running"
    api.get(f"{endless}/result").problem(409, "running")
    waiter = api.another()
    waiter.send("GET", endless, wait=3600)
    assert api.delete(endless).status == api.delete(job).status == 204
    assert waiter.receive().json()["state"] == "cancelled"
    api.get(f"{endless}/result").problem(409, "cancelled")
    assert api.delete(f"/v1/meshes/{mesh}").status == 204


def test_order_deadlines_and_the_limit(start_daemon):
    api = start_daemon(workers=1, max_async_jobs=6).api
    mesh = upload_square(api)
    holder = hold_the_device(api, mesh)
    filler = submit(api, "/v1/render", mesh=mesh, priority=5, **ENDLESS)
    late = submit(api, "/v1/intersect", mesh=mesh, rays=DOWN, timeout=0.2)
    assert finish(api, late)["error"]["status"] == 504
    jobs = [
        submit(api, "/v1/intersect", mesh=mesh, rays=DOWN, priority=priority) for priority in (1, 4, 1, 3)
    ]
    api.post("/v1/intersect", mesh=mesh, rays=DOWN, headers=ASYNC).problem(429, "max-async-jobs")
    listed = api.get("/v1/jobs", state="queued", limit=3).json()
    assert [f"/v1/jobs/{job['id']}" for job in listed["jobs"]] == jobs[:0:-1]
    assert api.get("/v1/jobs", after=listed["next"]).json()["jobs"][0]["id"] in jobs[0]
    api.delete(filler).ok()
    api.delete(holder).ok()
    starts = [finish(api, job)["started"] for job in jobs]
    assert starts[1] <= starts[3] <= starts[0] <= starts[2]


def test_idempotency_keys(api):
    query = {"mesh": upload_square(api), "rays": DOWN}
    key = {"Idempotency-Key": "order 66"}
    with ThreadPoolExecutor(4) as pool:
        (job,) = set(
            pool.map(lambda _: submit(api.another(), "/v1/intersect", headers=key, **query), range(4))
        )
    assert api.post("/v1/intersect", headers=key, **query).body == api.get(f"{job}/result").ok().body
    assert (
        api.post("/v1/intersect", headers=key, **query, t_min=2).problem(422)["code"]
        == "idempotency_key_reused"
    )
    assert api.post("/v1/intersect", headers={"Idempotency-Key": "fresh"}, **query).json()["t"] == [1]
    api.post("/v1/worlds/w/step", boxes=[], headers=key).problem(400, "Idempotency-Key")


def test_a_key_finds_its_job_when_an_array_has_gone(api):
    rays = api.post("/v1/arrays", json=[[0.125, 0.5, 3, 0, 0, -1]]).json()["id"]
    query = {"mesh": upload_square(api), "rays": rays}
    job = submit(api, "/v1/intersect", headers={"Idempotency-Key": "once"}, **query)
    assert finish(api, job)["state"] == "done"
    api.delete(f"/v1/arrays/{rays}").ok()
    assert submit(api, "/v1/intersect", headers={"Idempotency-Key": "once"}, **query) == job
    api.post("/v1/intersect", headers={"Idempotency-Key": "anew"}, **query).problem(404, rays)


def test_the_journal_costs_a_job_no_memory(start_daemon):
    api = start_daemon(host_memory="16M").api
    rays = npy(np.tile(np.float32(DOWN), (400_000, 1)))  # more than half of the budget
    query = {"mesh": upload_square(api), "format": "npz", "fields": "t"}
    direct = api.post("/v1/intersect", rays, **query).ok().body
    for timeout in ("60", "600"):  # the query's length shifts the body in its file
        reply = api.post(
            "/v1/intersect", rays, headers={"Idempotency-Key": timeout}, timeout=timeout, **query
        )
        assert reply.ok().body == direct


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_accepted_jobs_run_after_a_restart_with_the_scene_as_it_was(start_daemon, how):
    daemon = start_daemon(workers=1, drain_timeout=0)
    api, mesh = daemon.api, upload_square(daemon.api)
    rays = api.post("/v1/arrays", json=DOWN).json()["id"]
    api.put("/v1/scenes/s", json={"instances": [{"mesh": mesh}]}).ok()
    holder = hold_the_device(api, mesh)
    jobs = []
    for depth in range(4):
        api.put("/v1/scenes/s/instances/0/transform", translate=[0, 0, -depth]).ok()
        jobs.append(submit(api, "/v1/intersect", scene="s", rays=rays))
    api.delete("/v1/scenes/s").ok()
    getattr(daemon, how)()

    api = daemon.start()
    api.delete(f"/v1/meshes/{mesh}").problem(409, "job")
    assert state(api, holder) in ("queued", "running")
    api.delete(holder).ok()
    assert [finish(api, job)["state"] for job in jobs] == ["done"] * 4
    assert [api.get(f"{job}/result").json()["t"] for job in jobs] == [[1], [2], [3], [4]]
    assert api.delete(f"/v1/arrays/{rays}").status == 204


def test_a_full_disk_loses_nothing(start_daemon):
    """A limit on the size of files makes every write fail, as a full disk does."""
    daemon = start_daemon(workers=1, log_level="info")
    api, mesh = daemon.api, upload_square(daemon.api)
    holder = start_endless(api, mesh, priority=9)
    job = submit(api, "/v1/intersect", mesh=mesh, rays=DOWN)
    eventually(lambda: state(api, job) == "running")
    unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    holder.close()
    api.post("/v1/meshes", TRIANGLE).problem(507)
    api.put("/v1/scenes/s", json={"instances": []}).problem(507)
    api.post("/v1/intersect", mesh=mesh, rays=DOWN, headers=ASYNC).problem(507)
    assert api.post("/v1/intersect", mesh=mesh, rays=DOWN, priority=0).json()["t"] == [1]
    assert api.get(job, wait=0.6).json()["state"] in ("queued", "running")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert finish(api, job)["state"] == "done"
    assert api.get(f"{job}/result").json()["t"] == [1]


def test_results_expire(start_daemon):
    daemon = start_daemon(result_ttl=1)
    job = submit(daemon.api, "/v1/render", TRIANGLE, width=8, height=8)
    eventually(lambda: daemon.api.get(job).status == 404)
    eventually(lambda: daemon.api.get("/v1/status").json()["store"]["bytes"] == 0)
    eventually(lambda: not any(daemon.files.iterdir()))
