"""No input holds a job past its deadline, its cancel or a drain, and none keeps others waiting."""

import os
import select
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.client import npy
from support.daemon import BUILD
from support.jobs import DOWN, ENDLESS, queue, start_endless, submit, upload_square
from support.solids import sphere
from support.watching import eventually
from support.worst import UNLIMITED, WALKS, Ask, Inputs, tangled_polygon

TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
FOR_THE_IMPORTER = b"Kaydara FBX Binary  \0\x1a\0" + (7400).to_bytes(4, "little") + bytes(200)
# Left alone, the work in these tests would take far longer than this on any machine.
PATIENCE = 20
# One ray that takes hours in a single slice, on a GPU too.
endless_ray = WALKS["intersect, one ray"]


def answer_of(client):
    assert select.select([client.connection.sock], [], [], PATIENCE)[0], "it goes on"
    return client.receive()


def goes_on(client):
    return not select.select([client.connection.sock], [], [], 0)[0]


def asked(api, method, path, body=None, **rest):
    client = api.another()
    client.send(method, path, body, **rest)
    return answer_of(client)


def busy_workers(api):
    return api.get("/v1/status").json()["devices"][0]["running"]


def test_a_deadline_cuts_a_slice_short(start_daemon):
    api = start_daemon(device="cpu", **UNLIMITED).api
    inputs = Inputs(api, 50_000)
    for name, make in WALKS.items():
        assert answer_of(make(inputs).send(api, timeout=0.1)).status == 504, name
    assert api.post("/v1/intersect", mesh=upload_square(api), rays=DOWN).json()["t"] == [1]


def test_an_interrupted_tree_harms_no_job_that_shares_it(api):
    """The deadlines fall at different points of reading the mesh and building its tree."""
    vertices, faces = sphere(50)
    rays = np.c_[np.random.default_rng(0).uniform(-0.5, 0.5, (100, 3)), np.tile([0, 0, 1], (100, 1))]
    for step in range(8):
        radius = 2 + step
        query = {"mesh": api.upload_mesh(vertices * radius, faces), "format": "npz"}
        ask = Ask("/v1/intersect", npy(rays), query)
        hasty, patient = ask.send(api, timeout=0.0005 * 2**step), ask.send(api)
        assert answer_of(hasty).status in (200, 504)
        heights = np.sqrt(radius**2 - rays[:, 0] ** 2 - rays[:, 1] ** 2)
        assert answer_of(patient).npz()["t"] == pytest.approx(heights - rays[:, 2], rel=0.01)


def test_a_deadline_in_the_body_cuts_decoding_short(start_daemon):
    api = start_daemon(**UNLIMITED).api
    parts = b'--x\r\nContent-Disposition: form-data; name="params"\r\n\r\n{"timeout": 0.3}\r\n'
    parts += b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
    parts += tangled_polygon(600_000) + b"\r\n--x--\r\n"
    multipart = {"Content-Type": "multipart/form-data; boundary=x"}
    asked(api, "POST", "/v1/render", parts, headers=multipart).problem(504, "timeout")


def test_small_jobs_get_by_long_slices_until_their_clients_go(start_daemon):
    api = start_daemon(workers=2, **UNLIMITED).api
    square, ask = upload_square(api), endless_ray(Inputs(api, 50_000))
    long_jobs = [ask.send(api) for _ in range(4)]
    eventually(lambda: busy_workers(api) == 4, PATIENCE)
    assert asked(api, "POST", "/v1/intersect", mesh=square, rays=DOWN).json()["t"] == [1]
    asked(api, "POST", "/v1/render", TRIANGLE, width=64, height=64, frames=8).ok()
    assert all(map(goes_on, long_jobs))
    for client in long_jobs:
        client.close()
    eventually(lambda: busy_workers(api) == 0, PATIENCE)


@pytest.mark.any_keeper
def test_a_cancelled_job_lets_go_of_its_mesh_at_once(start_daemon):
    api = start_daemon(**UNLIMITED).api
    ask = endless_ray(Inputs(api, 50_000))
    job = submit(api, ask.path, ask.body, **ask.query)
    eventually(lambda: busy_workers(api))
    api.delete(f"/v1/meshes/{ask.query['mesh']}").problem(409, "job")
    api.delete(job).ok()
    assert api.delete(f"/v1/meshes/{ask.query['mesh']}").status == 204
    assert api.get(job).json()["state"] == "cancelled"
    eventually(lambda: busy_workers(api) == 0, PATIENCE)


def test_a_drain_cuts_a_slice_short(start_daemon):
    daemon = start_daemon(drain_timeout=0, **UNLIMITED)
    long_job = endless_ray(Inputs(daemon.api, 50_000)).send(daemon.api)
    eventually(lambda: busy_workers(daemon.api))
    daemon.process.terminate()
    answer_of(long_job).problem(503, "drain-timeout")
    assert daemon.process.wait(PATIENCE) == 0


@pytest.mark.any_keeper
def test_a_job_with_a_key_gets_by_long_asynchronous_ones(start_daemon):
    api = start_daemon(workers=2, drain_timeout=0).api
    mesh = upload_square(api)
    jobs = [submit(api, "/v1/render", mesh=mesh, **ENDLESS) for _ in range(4)]
    for _ in range(2):
        reply = asked(api, "POST", "/v1/intersect", mesh=mesh, rays=DOWN, headers={"Idempotency-Key": "ray"})
        assert reply.json()["t"] == [1]
    states = [job["state"] for job in api.get("/v1/jobs").json()["jobs"]]
    assert states == ["done", "queued", "queued", "running", "running"]
    for job in jobs:
        api.delete(job).ok()


def check_control(api, job):
    """Each answers, or `asked` runs out of patience."""
    assert asked(api, "GET", job).json()["state"] in ("queued", "running")
    mesh = asked(api, "POST", "/v1/meshes", TRIANGLE).json()["id"]
    array = asked(api, "POST", "/v1/arrays", npy(DOWN)).json()["id"]
    asked(api, "PUT", "/v1/scenes/s", json={"instances": [{"mesh": mesh}]}).ok()
    for path in ("jobs", "meshes", "arrays", "scenes", "worlds", "canvases", f"meshes/{mesh}"):
        asked(api, "GET", f"/v1/{path}").ok()
    for path in ("/v1/scenes/s", f"/v1/meshes/{mesh}", f"/v1/arrays/{array}", job):
        assert asked(api, "DELETE", path).status == 204
    asked(api, "GET", f"{job}/result").problem(409, "cancelled")


def test_control_answers_under_a_full_queue(start_daemon):
    api = start_daemon(max_queue=1, drain_timeout=0).api
    mesh = upload_square(api)
    job = submit(api, "/v1/render", mesh=mesh, **ENDLESS)
    eventually(lambda: busy_workers(api))
    long_job = start_endless(api, mesh)
    eventually(lambda: queue(api)["running"] + queue(api)["waiting"] == 2)
    api.post("/v1/intersect", mesh=mesh, rays=DOWN).problem(429, "max-queue")
    api.get(f"/v1/meshes/{mesh}", format="obj").problem(429, "max-queue")
    check_control(api, job)
    long_job.close()


def test_stuck_importers_hold_up_nothing_and_can_be_ended(start_daemon, tmp_path):
    """A copy of the daemon, installed with an importer that notes its id and stops itself."""
    importer, ids = tmp_path / "libexec/facetd/facetd-import", tmp_path / "ids"
    importer.parent.mkdir(parents=True)
    importer.write_text(f"#!/bin/sh\necho $$ >>{ids}\nkill -STOP $$\n")
    importer.chmod(0o755)
    ids.touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(BUILD / "lib")  # a bundle's libraries
    program = [shutil.copy(BUILD / "facetd", tmp_path / "bin")]
    api = start_daemon(program=program, host_threads=2, drain_timeout=0).api
    job = submit(api, "/v1/render", mesh=upload_square(api), **ENDLESS)

    def importers():
        return [number for number in ids.read_text().split() if Path("/proc", number).exists()]

    stuck = [Ask(path, FOR_THE_IMPORTER).send(api) for path in ("/v1/meshes", "/v1/render")]
    eventually(lambda: len(importers()) == 2)
    check_control(api, job)
    asked(api, "POST", "/v1/render", TRIANGLE, width=8, height=8).ok()
    asked(api, "POST", "/v1/render", FOR_THE_IMPORTER, timeout=0.2).problem(504, "timeout")
    assert all(map(goes_on, stuck))
    for client in stuck:
        client.close()
    eventually(lambda: not importers(), PATIENCE)


def test_a_warm_mesh_answers_while_cold_ones_are_read(start_daemon):
    """The cold mesh's file is a pipe, so reading it lasts until this test lets it end."""
    daemon = start_daemon(host_threads=2)
    api, cold = daemon.api, daemon.api.upload(TRIANGLE)
    (file,) = (path for path in daemon.files.rglob("*") if path.is_file())
    warm = upload_square(api)
    api.post("/v1/intersect", mesh=warm, rays=DOWN).ok()
    file.unlink()
    os.mkfifo(file)
    waiting = [Ask("/v1/intersect", query={"mesh": cold, "rays": DOWN}).send(api) for _ in range(4)]
    try:
        eventually(lambda: queue(api)["running"] >= 2)
        assert asked(api, "POST", "/v1/intersect", mesh=warm, rays=DOWN).json()["t"] == [1]
        asked(api, "POST", "/v1/intersect", mesh=cold, rays=DOWN, timeout=0.1).problem(504, "timeout")
        assert all(map(goes_on, waiting))
    finally:
        writer = os.open(file, os.O_RDWR)
        file.unlink()
        os.close(writer)
    assert all(answer_of(client).status >= 400 for client in waiting)
