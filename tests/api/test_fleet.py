"""What only a fleet does. The rest of the suite also runs against one: see conftest.py."""

import itertools
import re
import select
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pytest

from support.daemon import BUILD, ROOT
from support.fleet import Fleet, Nats, is_connected, program
from support.jobs import ASYNC, DOWN, ENDLESS, SQUARE, finish, submit, upload_square
from support.watching import eventually

TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n"
FAULTY = [BUILD / "facetd-faulty"]


@pytest.fixture
def fleet(tmp_path, lone_nats, contract):
    with Fleet(tmp_path, lone_nats, contract, job_lease=2, fleet_grace=4) as nodes:
        yield nodes


@pytest.fixture
def replicated_fleet(tmp_path, nats, contract):
    """On a cluster of NATS servers, which takes five seconds to elect the leaders of a new fleet."""
    with Fleet(tmp_path, nats, contract, job_lease=2, fleet_grace=4) as nodes:
        yield nodes


def distance(api, **geometry):
    return api.post("/v1/intersect", rays=DOWN, **geometry).json()["t"][0]


def runner_of(fleet, job):
    """The daemon that says that it runs the job."""

    def find():
        for daemon in fleet.nodes:
            seen = daemon.api.get("/v1/status").json()["fleet"]
            if any(
                node["id"] == seen["node"] and job.split("/")[-1] in node["jobs"] for node in seen["nodes"]
            ):
                return daemon

    return eventually(find)


def test_what_one_node_stores_all_have_at_once(replicated_fleet):
    fleet = replicated_fleet
    a, b, c = (node.api for node in fleet.nodes)
    mesh = upload_square(a)
    assert distance(b, mesh=mesh) == 1 and c.post("/v1/meshes", json=SQUARE).status == 200
    b.put("/v1/scenes/s", json={"instances": [{"mesh": mesh}]}).ok()
    for depth, (writer, reader) in enumerate(itertools.permutations((a, b, c), 2)):
        writer.put("/v1/scenes/s/instances/0/transform", translate=[0, 0, -depth]).ok()
        assert distance(reader, scene="s") == depth + 1
    c.delete(f"/v1/meshes/{mesh}").problem(409, "scene")
    a.delete("/v1/scenes/s").ok()
    c.delete(f"/v1/meshes/{mesh}").ok()
    b.post("/v1/intersect", mesh=mesh, rays=DOWN).problem(404)

    files = fleet.nodes[0].files
    assert any(files.iterdir())
    eventually(lambda: not any(files.iterdir()))
    assert fleet.nodes[0].check_store() == []
    assert distance(a, mesh=upload_square(b)) == 1


def test_writes_that_race_all_last(replicated_fleet):
    fleet, count = replicated_fleet, 120
    fleet.api.put("/v1/scenes/s", json={"instances": [{"mesh": upload_square(fleet.api)}] * count}).ok()

    def move(node):
        for index in range(node, count, 3):
            fleet.nodes[node].api.put(f"/v1/scenes/s/instances/{index}/transform", scale=index + 1).ok()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(move, range(3)))
    instances = fleet.api.get("/v1/scenes/s").json()["instances"]
    assert [instance["transform"]["scale"] for instance in instances] == list(range(1, count + 1))


def relay(listener, port, old, new):
    """One connection to NATS, in whose answers `old` becomes `new`. Gives how often it did."""
    count = 0
    with (
        listener.accept()[0] as node,
        socket.create_connection(("127.0.0.1", port)) as server,
        suppress(ConnectionError),
    ):
        while data := (source := select.select([node, server], [], [])[0][0]).recv(1 << 20):
            count += data.count(old)
            (server if source is node else node).sendall(data.replace(old, new))
    return count


@pytest.mark.parametrize("code", [10158, 10164])
def test_the_codes_of_nats_2_11_for_a_lost_race(lone_nats, start_daemon, tmp_path, code):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(9) as pool:
        listener.settimeout(60)
        rewritten = pool.submit(relay, listener, lone_nats.port, b'"err_code":10071', b'"err_code":%d' % code)
        settings = lone_nats.settings(tmp_path / "shared") | {
            "nats": f"nats://127.0.0.1:{listener.getsockname()[1]}"
        }
        with start_daemon(host_threads=4, **settings) as daemon:

            def post(number):  # eight clients race to store each array
                return daemon.api.another().post("/v1/arrays", json=[number // 8]).status

            assert sorted(pool.map(post, range(160))) == [200] * 140 + [201] * 20
        if rewritten.result() == 0:
            pytest.skip("no two writes met")


def test_a_message_id_that_an_election_lost_does_not_block_its_write(lone_nats, start_daemon, tmp_path):
    settings = lone_nats.settings(tmp_path / "shared")
    api, name = start_daemon(**settings).api, settings["fleet"]
    mesh = upload_square(api)
    last = lone_nats.ask(f"$JS.API.STREAM.MSG.GET.{name}-ledger", {"seq": 1})["message"]
    assert lone_nats.ask(f"{name}.ledger.other", {}, message_id=f"{last['subject']}:1")["seq"] == 2
    assert api.delete(f"/v1/meshes/{mesh}").status == 204


def test_a_record_too_large_for_nats(fleet):
    parts = b"".join(b"o part%d\nf 1 2 3\n" % number for number in range(25_000))
    record = fleet.nodes[0].api.post("/v1/meshes", TRIANGLE + parts).json()
    time.sleep(7)  # past a collection, which must leave its file
    assert fleet.nodes[1].api.get(f"/v1/meshes/{record['id']}").json()["parts"] == record["parts"]
    fleet.nodes[2].stop()
    assert (
        fleet.nodes[2].start(store_quota=1).get(f"/v1/meshes/{record['id']}").json()["parts"]
        == record["parts"]
    )
    fleet.nodes[2].api.delete(f"/v1/meshes/{record['id']}").ok()  # with no room for a large tombstone
    eventually(lambda: not any(fleet.nodes[0].files.iterdir()))
    assert fleet.nodes[0].check_store() == []


def test_any_node_follows_and_cancels_a_job(tmp_path, lone_nats):
    with Fleet(tmp_path, lone_nats, program=FAULTY, job_lease=2, fleet_grace=4) as fleet:
        job = submit(fleet.api, "/v1/fault", slices=1000, seconds=0.2)
        runner = runner_of(fleet, job)
        watcher, canceller = (node.api for node in fleet.nodes if node is not runner)
        eventually(lambda: watcher.get(job).json()["progress"] > 0)
        watcher.send("GET", job, wait=3600)
        canceller.delete(job).ok()
        assert watcher.receive().json()["state"] == "cancelled"
        eventually(lambda: runner.api.get("/v1/status").json()["queue"]["running"] == 0)
        assert runner.check_store() == []


def test_a_simulation_goes_on_from_its_state_on_any_node(fleet):
    first, second, third = (node.api for node in fleet.nodes)
    starts = {
        "nbody": {"preset": "galaxies", "count": 40},
        "particles": {"preset": "smoke"},
        "water": {"preset": "rain", "resolution": 16},
        "ocean": {"resolution": 8, "dt": 0.125},
        "condensate": {"preset": "vortices", "resolution": 16},
    }
    for kind, start in starts.items():
        route, same = f"/v1/simulate/{kind}", start | {"format": "npz"}
        job = submit(second, route, first.post(route, steps=2, **same).ok().body, steps=3, **same)
        assert finish(third, job)["state"] == "done"
        assert third.get(f"{job}/result").ok().body == first.post(route, steps=5, **same).ok().body


def test_a_node_that_comes_back_cannot_overwrite_the_result(tmp_path, lone_nats):
    with Fleet(tmp_path, lone_nats, program=FAULTY, job_lease=2) as fleet:
        job = submit(fleet.api, "/v1/fault", slices=2, seconds=1)
        frozen = runner_of(fleet, job)
        other = next(node.api for node in fleet.nodes if node is not frozen)
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            record, result = finish(other, job), other.get(f"{job}/result").ok()
            eventually(lambda: len(other.get("/v1/status").json()["fleet"]["nodes"]) == 2)
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        frozen.stop()
        assert record["state"] == "done" and other.get(job).json() == record
        assert other.get(f"{job}/result").timing() == result.timing()


def test_the_proxy_keeps_a_world_on_one_node(fleet):
    for name in range(30):
        step = {}
        for _ in range(3):
            step = {"since": fleet.api.post(f"/v1/worlds/w{name}/step", boxes=[], **step).json()["step"]}
    counts = [len(node.api.get("/v1/worlds").json()["worlds"]) for node in fleet.nodes]
    assert sum(counts) == 30 and min(counts) > 0


def test_the_messages_of_dropped_jobs_do_not_keep_coming_back(lone_nats, start_daemon, tmp_path):
    settings = lone_nats.settings(tmp_path / "shared")
    api, name, count = start_daemon(**settings).api, settings["fleet"], 50
    for number in range(count):  # as jobs leave them that are cancelled and dropped while they wait
        message = {"id": f"dropped{number}", "request": "file", "sent": time.time() - 1000}
        assert lone_nats.ask(f"{name}.queue.5", message)["seq"] == number + 1
    for pause in (2.5, 0):
        assert finish(api, submit(api, "/v1/intersect", TRIANGLE, rays=DOWN))["state"] == "done"
        time.sleep(pause)
    consumer = lone_nats.ask(f"$JS.API.CONSUMER.INFO.{name}-queue.priority-5")
    assert count < consumer["delivered"]["consumer_seq"] < 2 * count


def test_a_node_stops_in_the_middle_of_a_long_collection(lone_nats, start_daemon, tmp_path):
    settings = lone_nats.settings(tmp_path / "shared")
    daemon, name, count = start_daemon(fleet_grace=2, **settings), settings["fleet"], 5000
    daemon.stop()

    def tombstones():
        return lone_nats.ask(f"$JS.API.STREAM.INFO.{name}-ledger")["state"]["messages"]

    lone_nats.publish({f"{name}.ledger.jobs.{number}": {"removed": 1} for number in range(count)})
    eventually(lambda: tombstones() == count)
    daemon.start()
    eventually(lambda: tombstones() < count)
    daemon.stop()
    assert tombstones() > 0


def test_without_nats_the_rest_keeps_working(lone_nats, start_daemon, tmp_path):
    daemon = start_daemon(**lone_nats.settings(tmp_path / "shared"))
    api, mesh = daemon.api, upload_square(daemon.api)
    api.put("/v1/scenes/s", json={"instances": [{"mesh": mesh}]}).ok()
    assert distance(api, scene="s") == 1
    lone_nats.kill(0)
    api.post("/v1/meshes", TRIANGLE).problem(503, "NATS")
    api.post("/v1/intersect", scene="s", rays=DOWN).problem(503, "NATS")
    api.post("/v1/intersect", mesh=mesh, rays=DOWN, headers=ASYNC).problem(503, "NATS")
    assert distance(api, mesh=mesh) == 1 and not is_connected(daemon)
    api.post("/v1/render", TRIANGLE, width=8, height=8).ok()
    api.get("/readyz").ok()
    lone_nats.restart(0)
    eventually(lambda: is_connected(daemon))
    assert finish(api, submit(api, "/v1/intersect", scene="s", rays=DOWN))["state"] == "done"


def test_without_the_directory_the_rest_keeps_working(lone_nats, start_daemon, tmp_path):
    shared = tmp_path / "shared"
    api = start_daemon(**lone_nats.settings(shared)).api
    resident, cold = upload_square(api), api.upload(TRIANGLE)
    assert distance(api, mesh=resident) == 1
    shared.rename(tmp_path / "away")
    shared.mkdir()  # as a mount point is left
    api.post("/v1/intersect", mesh=cold, rays=DOWN).problem(503, "shared directory")
    api.post("/v1/arrays", json=[1]).problem(503, "shared directory")
    assert distance(api, mesh=resident) == 1 and len(api.get("/v1/meshes").json()["meshes"]) == 2
    (tmp_path / "away").replace(shared)
    assert distance(api, mesh=cold) == 0.5


def test_a_ledger_and_a_directory_that_do_not_belong_together(lone_nats, start_daemon, tmp_path):
    ours, theirs = (lone_nats.settings(tmp_path / name) for name in ("ours", "theirs"))
    upload_square(start_daemon(**ours).api)
    start_daemon(**theirs)
    with pytest.raises(RuntimeError, match="another fleet"):
        start_daemon(**{**theirs, "shared_dir": ours["shared_dir"]})
    with pytest.raises(RuntimeError, match="has no stream"):
        start_daemon(**{**ours, "fleet": "forgotten"})


def test_nats_takes_the_manual_s_configuration(tmp_path):
    config = re.search(r"```\n( *server_name:.*?)```", (ROOT / "docs/fleet.md").read_text(), re.DOTALL)[1]
    assert "listen: 0.0.0.0:4222" in config
    server = program("nats-server")
    for text, needs_2_10 in ((config, False), (config.replace("# sync", "sync"), True)):
        (tmp_path / "nats.conf").write_text(text)
        taken = (
            subprocess.run([server, "-t", "-c", tmp_path / "nats.conf"], capture_output=True).returncode == 0
        )
        assert taken == (not needs_2_10 or b"v2.9." not in subprocess.check_output([server, "--version"]))


def test_a_password_and_tls(start_daemon, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
        + ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"],
        check=True,
        capture_output=True,
    )
    config = (
        'authorization { user: node, password: "s3cret" }\n'
        f'tls {{ cert_file: "{certificate}", key_file: "{key}", ca_file: "{certificate}", verify: true }}'
    )
    with Nats(tmp_path / "nats", count=1, config=config) as server:
        settings = server.settings(tmp_path / "shared")
        settings["nats"] = server.url.replace("nats://127.0.0.1", "tls://node:s3cret@localhost")
        daemon = start_daemon(**settings, nats_ca=certificate, nats_cert=certificate, nats_key=key)
        assert distance(daemon.api, mesh=upload_square(daemon.api)) == 1
        assert "s3cret" not in daemon.log() + daemon.api.get("/v1/status").body.decode()
        daemon.stop()
        with pytest.raises(RuntimeError, match="nats"):
            start_daemon(**settings, nats_ca=tmp_path / "missing.pem")


def test_a_node_on_its_own_brings_its_state_into_a_fleet(fleet, start_daemon):
    alone = start_daemon(workers=1, drain_timeout=0)
    api, mesh = alone.api, upload_square(alone.api)
    rays = api.post("/v1/arrays", json=DOWN, ttl=3600).json()
    api.put("/v1/scenes/s", json={"instances": [{"mesh": mesh}], "camera": {"azimuth": 5}}).ok()
    api.put("/v1/scenes/s/instances/0/transform", translate=[0, 0, -1]).ok()
    done = submit(api, "/v1/render", scene="s", width=16, height=16)
    finish(api, done)
    paths = ["/v1/meshes", "/v1/arrays", "/v1/scenes/s", f"{done}/result"]
    before = [api.get(path).ok().body for path in paths]
    endless = submit(api, "/v1/render", mesh=mesh, priority=9, **ENDLESS)
    eventually(lambda: api.get("/v1/status").json()["devices"][0]["running"])
    waiting = submit(api, "/v1/intersect", scene="s", rays=rays["id"])
    alone.stop()

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in fleet.settings.items()]
    command = [BUILD / "facetd", "import-state", f"--state-dir={alone.state}", *flags]
    assert "Copied 6 " in subprocess.check_output(command, text=True)
    assert "Copied 0 " in subprocess.check_output(command, text=True)
    fleet.api.delete(endless).ok()
    assert [fleet.api.get(path).ok().body for path in paths] == before
    finish(fleet.api, waiting)
    assert fleet.api.get(f"{waiting}/result").json()["t"] == [2]
    fleet.api.delete(f"/v1/meshes/{mesh}").problem(409, "scene")


def persist(ask):
    """As a client should: through a lost connection, a 502 from the proxy, or a 503."""

    def attempt():
        try:
            reply = ask()
        except (OSError, HTTPException):
            return None
        return reply if reply.status not in (502, 503) else time.sleep(0.1)

    return eventually(attempt)


def test_jobs_outlast_a_daemon_and_a_nats_server(tmp_path, start_daemon):
    count = 120
    queries = [{"width": 16, "height": 12, "camera.azimuth": number * 3} for number in range(count)]
    alone = start_daemon().api
    mesh = alone.upload(TRIANGLE)
    expected = [alone.post("/v1/render", mesh=mesh, **query).ok().body for query in queries]
    with (
        Nats(tmp_path / "nats") as nats,
        Fleet(tmp_path, nats, program=FAULTY, job_lease=2, workers=2) as fleet,
    ):
        fleet.api.upload(TRIANGLE)
        # So that the node that dies is sure to be in the middle of a job.
        long_job = submit(fleet.api, "/v1/fault", slices=1000, seconds=0.2)
        victim = runner_of(fleet, long_job)
        survivor = next(node.api for node in fleet.nodes if node is not victim)
        first_start = survivor.get(long_job).json()["started"]

        def run(first):
            api, jobs = fleet.api.another(), {}
            for number in range(first, count, 4):
                if number == count // 3:
                    victim.kill()
                if number == count // 2:
                    nats.kill(nats.leader_of(f"{fleet.settings['fleet']}-ledger"))
                headers = {**ASYNC, "Idempotency-Key": str(number)}
                reply = persist(
                    lambda n=number, h=headers: api.post("/v1/render", mesh=mesh, headers=h, **queries[n])
                )
                jobs[number] = reply.ok().headers["Location"]
            for number, job in jobs.items():
                record = persist(lambda job=job: api.get(job, wait=100)).json()
                assert record["state"] == "done", record
                assert persist(lambda job=job: api.get(f"{job}/result")).body == expected[number]
                yield record

        with ThreadPoolExecutor(4) as pool:
            first_seen = {
                job["id"]: job for jobs in pool.map(lambda first: list(run(first)), range(4)) for job in jobs
            }
        eventually(lambda: persist(lambda: survivor.get(long_job)).json()["started"] != first_start)
        for _ in ("cancel", "remove"):
            persist(lambda: survivor.delete(long_job))
        # None has ended again since, and a node that starts afresh reads the same from the ledger.
        for api in (survivor, victim.start()):
            listed = persist(lambda api=api: api.get("/v1/jobs", limit=1000)).json()
            assert {job["id"]: job for job in listed["jobs"]} == first_seen and len(first_seen) == count
