"""Devices that run out of memory, crash and hang. On a GPU the crashes and hangs are real."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.client import npy
from support.daemon import BUILD
from support.watching import Manager, eventually, metrics

ASYNC = {"Prefer": "respond-async"}
EXIT_LOST = 70
MIB = 1 << 20
LONG = {"slices": 6000, "seconds": 0.01}


@pytest.fixture
def start_faulty(start_daemon):
    return lambda **options: start_daemon(program=[BUILD / "facetd-faulty"], check=None, **options)


def at_once(api, *queries):
    with ThreadPoolExecutor(len(queries)) as threads:
        return list(threads.map(lambda query: api.another().post("/v1/fault", **query), queries))


def submit(api, **query):
    return "/v1/jobs/" + api.post("/v1/fault", headers=ASYNC, **query).json()["id"]


def under_way(api, job):
    eventually(lambda: api.get(job).json()["progress"] > 0)
    return job


def left_running(api, **query):
    """A client that has sent the job, once a worker has it."""
    before = api.get("/v1/status").json()["devices"][0]["running"]
    client = api.another()
    client.send("POST", "/v1/fault", **query)
    eventually(lambda: api.get("/v1/status").json()["devices"][0]["running"] > before)
    return client


def soup(api, seed, triangles=20000):
    random = np.random.default_rng(seed)
    corners = random.random((triangles, 1, 3)) + random.random((triangles, 3, 3)) / 20
    return api.upload_mesh(corners.reshape(-1, 3), np.arange(3 * triangles).reshape(-1, 3))


def cast(api, mesh):
    return api.post("/v1/intersect", mesh=mesh, rays=[[0.5, 0.5, -1, 0, 0, 1]], mode="all").ok().body


# ---- Memory


def test_trees_are_evicted_when_the_device_has_less_than_its_budget(start_faulty):
    api = start_faulty().api
    meshes = [soup(api, seed) for seed in range(3)]
    answers = [cast(api, mesh) for mesh in meshes]
    used = int(metrics(api)['device_memory_used_bytes{device="0"}'])

    api.put("/fault/memory", room=used).ok()
    api.post("/v1/fault", bytes=used // 2).ok()
    seen = metrics(api)
    assert seen['device_evictions_total{device="0"}'] == 2
    assert seen['device_cached_items{device="0"}'] == 1

    api.put("/fault/memory").ok()
    assert [cast(api, mesh) for mesh in meshes] == answers


def test_jobs_that_do_not_fit_together_run_again_alone(start_faulty):
    api = start_faulty(device_memory="64M").api
    replies = at_once(api, *[{"bytes": 40 * MIB, "slices": 10, "seconds": 0.01}] * 4)
    assert [reply.status for reply in replies] == [200] * 4
    assert metrics(api)['device_memory_used_bytes{device="0"}'] < MIB


def test_claims_keep_large_jobs_apart(start_faulty):
    api = start_faulty(device_memory="64M").api
    replies = at_once(api, *[{"claim": 40 * MIB, "slices": 5, "seconds": 0.01}] * 3)
    assert [reply.json()["company"] for reply in replies] == [0] * 3


def test_a_chain_claims_what_a_late_job_turns_out_to_need(start_faulty):
    api = start_faulty(device_memory="64M").api
    faces = {"job": "tessellate/isosurface", "formula": "z", "domain": [-1] * 3 + [1] * 3, "resolution": 2}
    job = submit(api, after=faces | {"field": "faces"}, claim=40 * MIB, **LONG)
    eventually(lambda: api.get(job).json()["progress"] > 0.5)
    api.post("/v1/fault", claim=40 * MIB, timeout=0.2).problem(504)
    api.delete(job).ok()
    api.post("/v1/fault", claim=40 * MIB, timeout=30).ok()


def test_a_bad_value_in_a_large_stored_array_is_refused_at_submission(start_faulty):
    api = start_faulty().api
    stored = api.post("/v1/arrays", npy(np.arange(70000, -2, -1, dtype=np.float32))).json()["id"]
    refusal = api.post("/v1/fault", after=stored).problem(400, "after", "70001")
    assert api.post("/v1/fault", after=stored, headers=ASYNC).problem(400) == refusal


def test_a_job_that_never_fits_fails_alone(start_faulty):
    api = start_faulty(device_memory="64M").api
    api.post("/v1/fault", claim=65 * MIB).problem(422, "device-memory")
    api.put("/fault/memory", room=32 * MIB).ok()
    greedy, modest = at_once(api, {"bytes": 40 * MIB}, {"bytes": MIB, "slices": 10, "seconds": 0.01})
    assert greedy.problem(422, "device memory")["code"] == "memory_limit"
    modest.ok()
    assert api.get(submit(api, bytes=40 * MIB), wait=60).json()["error"]["code"] == "memory_limit"
    api.get("/readyz").ok()


@pytest.mark.skipif(not os.environ.get("TEST_FILL_GPU"), reason="it fills the GPU for all; set TEST_FILL_GPU")
def test_a_real_gpu_that_is_out_of_memory_goes_on(start_faulty, api):
    device = api.get("/v1/status").json()["devices"][0]
    if device["kind"] != "cuda":
        pytest.skip("there is no GPU")
    total = device["memory"]["total"]
    faulty = start_faulty(device_memory=4 * total).api
    faulty.post("/v1/fault", bytes=2 * total).problem(422, "device memory")
    start_faulty().api.post("/v1/fault", bytes=total // 2).ok()  # the attempt kept nothing from others
    assert cast(faulty, soup(faulty, 0)) == cast(api, soup(api, 0))


CUBE = (
    b"v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\n"
    b"f 4 3 2 1\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n"
)
BOXES = [[x, 0, 0, x + 1.5, 1, 1] for x in range(40)]
PLACES = [np.eye(4), np.eye(4) + np.eye(4, k=3) / 2]
JOBS = {
    "render": (CUBE, {"width": 24, "height": 16, "edges": "outline", "frames": 2}),
    "intersect": (CUBE, {"rays": [[0.5, 0.4, -1, 0, 0, 1]], "mode": "all", "transforms": PLACES}),
    "visibility": (CUBE, {"points": [[0.5, 0.5, -1]], "directions": [[0, 0, 1], [0, 0, -1]]}),
    "nearest": (CUBE, {"points": [[0.5, 0.5, 0.25]], "signed": True}),
    "broadphase": (None, {"json": {"boxes": BOXES}}),
    "worlds/w/step": (None, {"json": {"boxes": BOXES}, "format": "json"}),
    "collide": (CUBE, {"transforms": PLACES}),
    "tessellate/heightfield": (
        None,
        {"formula": "x*y", "domain": [0, 0, 1, 1], "resolution": 9, "tolerance": 0.05},
    ),
    "tessellate/subdivision": (CUBE, {"levels": 2, "format": "png", "width": 16, "height": 16}),
    "tessellate/isosurface": (
        None,
        {"formula": "x*x+y*y+z*z-0.5", "domain": [-1, -1, -1, 1, 1, 1], "resolution": 8},
    ),
}


def answer(api, route):
    body, query = JOBS[route]
    reply = api.post(f"/v1/{route}", body, **query).ok()
    return reply.json()["added"] if "step" in route else reply.body


@pytest.mark.parametrize("route", JOBS)
def test_a_stop_may_follow_any_operation_and_leaves_nothing_behind(start_faulty, route):
    api = start_faulty().api
    body, query = JOBS[route]
    expected = answer(api, route)
    api.put("/fault/stop").ok()
    answer(api, route)
    count = api.put("/fault/stop").json()["operations"]
    used = metrics(api)['device_memory_used_bytes{device="0"}']
    assert count > 0
    # Whether the meter needs clearing depends on the worker, so the count may be less by one.
    for operation in range(1, count):
        api.put("/fault/stop", after=operation).ok()
        api.post(f"/v1/{route}", body, **query).problem(504, "an injected stop")
    api.put("/fault/stop").ok()
    assert answer(api, route) == expected
    assert metrics(api)['device_memory_used_bytes{device="0"}'] == used


@pytest.mark.parametrize("route", JOBS)
def test_any_allocation_may_fail_and_the_answer_is_the_same(start_faulty, route):
    api = start_faulty().api
    expected = answer(api, route)
    api.put("/fault/memory").ok()
    assert answer(api, route) == expected
    count = api.put("/fault/memory").json()["allocations"]
    used = metrics(api)['device_memory_used_bytes{device="0"}']
    assert count > 0
    for refused in range(1, count + 1):
        api.put("/fault/memory", refuse=refused).ok()
        assert answer(api, route) == expected, refused
    assert metrics(api)['device_memory_used_bytes{device="0"}'] == used


# ---- Crashes and hangs


def test_after_a_fatal_error_the_daemon_exits_and_the_next_one_works(start_faulty):
    daemon = start_faulty()
    mesh = soup(daemon.api, 0, 2000)
    before = cast(daemon.api, mesh)
    # Work on the host keeps the process there for long enough to be asked.
    bystander = daemon.api.another()
    bystander.send("POST", "/v1/fault", host_seconds=1.5)
    eventually(lambda: daemon.api.get("/v1/status").json()["queue"]["running"])

    assert (
        daemon.api.post("/v1/fault", crash=True).problem(500, "illegal memory access")["code"]
        == "device_fault"
    )
    daemon.api.get("/readyz").problem(503, "fault")
    daemon.api.post("/v1/fault").problem(503, "fault")
    assert bystander.receive().headers["Retry-After"]
    assert daemon.process.wait(60) == EXIT_LOST
    assert "a device is lost" in daemon.log()
    assert cast(daemon.start(), mesh) == before


def test_a_hung_kernel_is_answered_and_ends_the_process(start_faulty):
    daemon = start_faulty(hang_timeout=1, workers=1, spare_threads=0)
    hung = left_running(daemon.api, seconds=8)
    daemon.api.post("/v1/fault").problem(503, "fault")
    daemon.api.get("/readyz").problem(503)
    assert hung.receive().problem(500, "hang-timeout")["code"] == "device_fault"
    assert daemon.process.wait(60) == EXIT_LOST
    daemon.start().post("/v1/fault").ok()


def test_an_asynchronous_job_that_hangs_alone_is_failed(start_faulty):
    daemon = start_faulty(hang_timeout=1)
    job = submit(daemon.api, seconds=8)
    assert daemon.process.wait(60) == EXIT_LOST
    assert daemon.start().get(job).json()["error"]["code"] == "device_fault"


@pytest.mark.parametrize("devices", ["auto", "cpu,cpu"])
def test_suspects_run_again_alone_and_only_the_culprit_fails(start_faulty, devices):
    daemon = start_faulty(device=devices)
    innocents = [under_way(daemon.api, submit(daemon.api, slices=100, seconds=0.01)) for _ in range(2)]
    culprit = submit(daemon.api, crash=True, priority=4)
    assert daemon.process.wait(60) == EXIT_LOST
    daemon.start()
    assert daemon.process.wait(60) == EXIT_LOST

    api = daemon.start()
    assert api.get(culprit).json()["state"] == "failed"
    assert api.get(culprit + "/result").problem(500, "alone")["code"] == "device_fault"
    for job in innocents:
        assert api.get(job, wait=60).json()["state"] == "done"
        assert api.get(job + "/result").json()["company"] == 0
    api.post("/v1/fault").ok()


def test_a_synchronous_culprit_costs_no_asynchronous_job(start_faulty):
    daemon = start_faulty()
    job = under_way(daemon.api, submit(daemon.api, slices=100, seconds=0.01))
    daemon.api.post("/v1/fault", crash=True).problem(500)
    assert daemon.process.wait(60) == EXIT_LOST
    assert daemon.start().get(job, wait=60).json()["state"] == "done"


def test_a_kill_blames_no_job(start_faulty):
    daemon = start_faulty()
    jobs = [under_way(daemon.api, submit(daemon.api, **LONG)) for _ in range(2)]
    daemon.kill()
    api = daemon.start(drain_timeout=0)
    for job in jobs:
        under_way(api, job)
    assert [api.get(job).json()["state"] for job in jobs] == ["running"] * 2


# ---- Several devices


def test_jobs_spread_over_devices(start_faulty):
    api = start_faulty(device="cpu,cpu,cpu", drain_timeout=0).api
    for _ in range(3):
        under_way(api, submit(api, **LONG))
    eventually(lambda: [device["running"] for device in api.get("/v1/status").json()["devices"]] == [1, 1, 1])
    replies = at_once(api, *[{"slices": 5, "seconds": 0.01}] * 24)
    assert {reply.json()["device"] for reply in replies} == {0, 1, 2}


def test_a_large_job_takes_the_device_that_has_room(start_faulty):
    api = start_faulty(device="cpu,cpu", device_memory="64M", drain_timeout=0).api
    under_way(api, submit(api, claim=40 * MIB, **LONG))
    assert len({api.post("/v1/fault", claim=40 * MIB, timeout=30).json()["device"] for _ in range(8)}) == 1


def test_devices_give_the_same_bytes_and_a_world_stays_on_one(start_daemon):
    api = start_daemon(device="cpu,cpu", picture_cache=0).api
    mesh = soup(api, 0, 2000)

    def work(name):
        client, since, pictures, homes = api.another(), None, set(), set()
        for _ in range(6):
            pictures.add(client.get("/v1/render", mesh=mesh, width=48, height=48, shading="flat").ok().body)
            step = client.post(
                f"/v1/worlds/{name}/step", json={"boxes": BOXES}, **({"since": since} if since else {})
            ).json()
            assert len(step["added"]) == (0 if since else len(BOXES) - 1)
            since = step["step"]
            homes.add(client.get(f"/v1/worlds/{name}").json()["device"])
        assert len(homes) == 1
        return pictures

    with ThreadPoolExecutor(6) as threads:
        assert len(set().union(*threads.map(work, range(6)))) == 1


# ---- Stopping, and systemd's watchdog


def test_sigterm_lets_running_jobs_end_and_keeps_the_rest(start_faulty):
    daemon = start_faulty(drain_timeout=2)
    endless = under_way(daemon.api, submit(daemon.api, **LONG))
    too_long = left_running(daemon.api, **LONG)
    short = left_running(daemon.api, slices=5, seconds=0.1)
    daemon.process.terminate()
    eventually(lambda: daemon.api.get("/readyz").status == 503)
    daemon.api.get("/healthz").ok()
    assert short.receive().ok().headers["Connection"] == "close"
    too_long.receive().problem(503, "drain-timeout")
    assert daemon.process.wait(60) == 0
    under_way(daemon.start(drain_timeout=0), endless)


def test_the_watchdog_starves_while_a_thread_is_stuck(start_faulty, tmp_path):
    manager = Manager(tmp_path, watchdog_seconds=0.4)
    daemon = start_faulty(environment=manager.environment, hang_timeout=1, import_timeout=1)
    daemon.api.send("POST", "/v1/fault", host_seconds=25)
    eventually(lambda: not manager.hears("WATCHDOG=1", within=0.1) and "work has stalled" in daemon.log())
    assert not manager.hears("WATCHDOG=1", within=0.6)
    daemon.kill()
