"""What the journal costs a job, on a node of its own and in a fleet of three with three NATS servers."""

import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from support.bench import Bench, main, median_ms, report
from support.client import Client
from support.daemon import Daemon
from support.fleet import Nats
from support.jobs import DOWN, finish, submit, upload_square


def measure(bench: Bench, name: str, nodes: list[Client]) -> None:
    query = {"mesh": upload_square(nodes[0]), "rays": DOWN}

    def run_jobs(api: Client, count: int) -> None:
        for job in [submit(api, "/v1/intersect", **query) for _ in range(count)]:
            assert finish(api, job)["state"] == "done"

    ms = median_ms(bench, lambda: nodes[0].post("/v1/intersect", **query).ok())
    report(bench, f"{name}: one ray at a stored mesh, from Python", ms, "ms")
    report(
        bench,
        f"{name}: the same, from submission to done",
        median_ms(bench, lambda: run_jobs(nodes[0], 1)),
        "ms",
    )
    clients, each = [nodes[number % len(nodes)].another() for number in range(6)], 5 if bench.quick else 150
    start = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(lambda api: run_jobs(api, each), clients))
    report(
        bench,
        f"{name}: asynchronous jobs, 6 clients",
        len(clients) * each / (time.perf_counter() - start),
        "jobs/s",
    )


def run(bench: Bench) -> None:
    if bench.wants("Alone"):
        measure(bench, "Alone", [bench.api])
    if not shutil.which("nats-server") and not Path("/usr/sbin/nats-server").exists():
        print("The fleet is skipped: nats-server is not installed.", file=sys.stderr)
    elif bench.wants("Fleet"):
        with ExitStack() as owned:
            directory = Path(owned.enter_context(tempfile.TemporaryDirectory()))
            settings = owned.enter_context(Nats(directory / "nats")).settings(directory / "shared")
            nodes = [
                owned.enter_context(Daemon(directory / f"node{number}", **settings)) for number in range(3)
            ]
            measure(bench, "Fleet", [node.api for node in nodes])


if __name__ == "__main__":
    main(run)
