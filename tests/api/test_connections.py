"""Slow and idle clients, and the limit on connections."""

import select
import socket
import time

import numpy as np
import pytest

from support.client import npy
from support.daemon import BUILD
from support.watching import eventually, metrics

TIMED_OUT = 'http_connections_closed_total{reason="timeout"}'
CROWDED_OUT = 'http_connections_closed_total{reason="crowded"}'
BEGINNINGS = {
    "nothing": b"",
    "request line": b"GET /healthz?",
    "headers": b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Slow: ",
    "body": b"POST /v1/arrays HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n",
    "refused body": b"POST /v1/nothing HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n",
}


def connect(daemon, beginning=b""):
    client = socket.create_connection(("127.0.0.1", daemon.port), timeout=60)
    client.sendall(beginning)
    return client


def is_closed(client):
    return bool(select.select([client], [], [], 0)[0])


def test_a_drip_does_not_keep_a_connection_open(start_daemon):
    daemon = start_daemon(idle_timeout=1)
    clients = {connect(daemon, beginning): beginning for beginning in BEGINNINGS.values()}

    def all_closed():
        for client, beginning in clients.items():
            if beginning and not is_closed(client):
                client.send(b"a")
        return all(map(is_closed, clients))

    eventually(all_closed)
    assert metrics(daemon.api)[TIMED_OUT] >= len(BEGINNINGS) - 1


def test_a_slow_but_steady_upload_outlasts_the_idle_timeout(start_daemon):
    api = start_daemon(idle_timeout=1).api
    file = npy(np.arange(10_000))

    def pieces():
        for start in range(0, len(file), 4000):
            time.sleep(0.1)
            yield file[start : start + 4000]

    assert api.post("/v1/arrays", pieces()).json()["shape"] == [10_000]


def test_a_reply_that_is_not_read_is_given_up(start_daemon):
    daemon = start_daemon(idle_timeout=1, min_rate="100M")
    array = daemon.api.post("/v1/arrays", npy(np.zeros(8 << 20))).json()["id"]
    reader = connect(
        daemon, f"GET /v1/arrays/{array}?format=npy HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    )
    eventually(lambda: reader.recv(16384) and "error=cut_short" in daemon.log())


@pytest.mark.parametrize(("min_rate", "whole"), [("100K", True), ("2M", False)])
def test_a_reader_is_judged_by_its_rate(start_daemon, min_rate, whole):
    """At 300 KiB a second, the sockets' buffers have no room for a write for several seconds."""
    daemon = start_daemon(idle_timeout=1, min_rate=min_rate)
    file = npy(np.zeros(2 << 20))
    array = daemon.api.post("/v1/arrays", file).json()["id"]
    daemon.api.close()
    daemon.api.send("GET", f"/v1/arrays/{array}", format="npy")
    response, start, size = daemon.api.connection.getresponse(), time.monotonic(), 0
    while size < 3 * (300 << 10) if whole else "error=cut_short" not in daemon.log():
        size += len(response.read(16 << 10))
        time.sleep(max(0, start + size / (300 << 10) - time.monotonic()))
        assert size < len(file)
    while piece := response.read(1 << 20):
        size += len(piece)
    assert (size == len(file)) == whole


def test_a_length_that_is_only_claimed_holds_little_memory(start_daemon):
    daemon = start_daemon(host_memory="256M")
    claim = b"POST /v1/arrays HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000000\r\n\r\n" + bytes(
        100_000
    )
    clients = [connect(daemon, claim) for _ in range(32)]
    eventually(lambda: metrics(daemon.api)["host_memory_used_bytes"] >= 32 * 100_000)
    daemon.api.post("/v1/arrays", npy(np.zeros(4 << 20))).ok()
    assert not any(map(is_closed, clients))
    for client in clients:
        client.close()


@pytest.mark.parametrize("beginning", ["nothing", "headers", "body"])
def test_idlers_make_way_when_connections_run_out(start_daemon, beginning):
    daemon = start_daemon(max_connections=8)
    idlers = [connect(daemon, BEGINNINGS[beginning]) for _ in range(200)]
    eventually(lambda: daemon.api.get("/v1/scenes").status == 200)
    eventually(lambda: sum(map(is_closed, idlers)) >= 200 - 8)
    assert metrics(daemon.api.another())[CROWDED_OUT] >= 200 - 8
    for idler in idlers:
        idler.close()


def test_past_the_limit_clients_are_told_so_and_busy_ones_are_kept(start_daemon):
    daemon = start_daemon(program=[BUILD / "facetd-faulty"], check=None, max_connections=8, idle_timeout=1)
    workers = [daemon.api.another() for _ in range(8)]
    for worker in workers:
        worker.get("/healthz").ok()
    for worker in workers:
        worker.send("POST", "/v1/fault", slices=10, seconds=0.1)

    def all_queued():
        queue = daemon.api.get("/v1/status").json()["queue"]
        return queue["running"] + queue["waiting"] == 8

    eventually(all_queued)
    refusal = daemon.api.get("/v1/scenes")
    refusal.problem(429, "max-connections")
    assert (refusal.headers["Retry-After"], refusal.headers["Connection"]) == ("1", "close")
    daemon.api.get("/healthz").ok()
    assert [worker.receive().status for worker in workers] == [200] * 8


def test_a_query_of_very_many_names_is_answered(daemon):
    for count, status in ((20_000, b"400"), (50_000, b"414")):
        with connect(
            daemon, b"GET /v1/scenes?" + b"a=1&" * count + b" HTTP/1.1\r\nHost: localhost\r\n\r\n"
        ) as client:
            assert client.recv(12).split()[1] == status
