"""What HTTP benchmarks share. Like the C ones, each prints a line of JSON for each row."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.client import Client
from support.daemon import BUILD, DATA, Daemon

ENOUGH_SECONDS = 0.5
FEWEST_RUNS = 3


@dataclass
class Bench:
    daemon: Daemon
    api: Client
    mesh: Path | None
    data: Path | None
    only: str
    quick: bool
    peers: bool
    profile: bool

    def wants(self, workload: str) -> bool:
        return self.only in workload


def options_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    parser.add_argument("--mesh", type=Path, help="a mesh file, in place of the usual or a generated one")
    parser.add_argument("--data", type=Path, default=DATA if DATA.exists() else None, help="the real files")
    parser.add_argument("--only", default="", help="the workloads whose name has this text")
    parser.add_argument("--quick", action="store_true", help="small sizes, to check that it works")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--profile", action="store_true", help="where the time goes, on stderr")
    return parser


def main(run: Callable[[Bench], None], **settings: Any) -> None:
    """Starts a daemon with these settings, and calls `run`. No picture comes from its cache."""
    settings = {"picture_cache": 0, **settings}
    given = options_parser().parse_args()
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory), **settings) as daemon:
        run(
            Bench(
                daemon,
                daemon.api,
                given.mesh,
                given.data,
                given.only,
                given.quick,
                not given.no_peers,
                given.profile,
            )
        )


def report(bench: Bench, work: str, value: float, unit: str, **more: Any) -> None:
    """`more` may have target, peer, peer_value and note."""
    device = bench.api.get("/v1/status").json()["devices"][0]["name"]
    row = {"work": work, "value": value, "unit": unit, **more, "device": device}
    rounded = {name: float(f"{item:.5g}") if isinstance(item, float) else item for name, item in row.items()}
    print(json.dumps({name: item for name, item in rounded.items() if item is not None}), flush=True)


def median_ms(bench: Bench, work: Callable[[], object]) -> float:
    """Of half a second's runs, and at least three, after a warm-up. Peers are timed by it too."""
    times: list[float] = []
    while len(times) <= (1 if bench.quick else FEWEST_RUNS) or (
        not bench.quick and sum(times[1:]) < ENOUGH_SECONDS
    ):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3


@dataclass
class Load:
    per_second: float
    median_ms: float
    p99_ms: float


WRK_SCRIPT = """
local file = io.open(%(body)s, "rb")
local body, count = file:read("*a"), 0
local threads = 0
function setup(thread) threads = threads + 1; thread:set("offset", threads * 0.0137) end
function request()
    count = count + 1
    return wrk.format("POST", ((%(target)s):gsub("{n}", offset + count * 0.37)), nil, body)
end
function done(summary, latency)
    local e = summary.errors
    print(string.format("RESULT %%f %%f %%f %%d", summary.requests / summary.duration * 1e6,
        latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status))
end
"""


@contextmanager
def wrk_command(bench: Bench, target: str, body: bytes) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as directory:
        script, body_file = Path(directory, "script.lua"), Path(directory, "body")
        body_file.write_bytes(body)
        script.write_text(WRK_SCRIPT % {"body": json.dumps(str(body_file)), "target": json.dumps(target)})
        bundled = BUILD / "lib" / "wrk"
        program = ["env", f"LD_LIBRARY_PATH={bundled.parent}", str(bundled)] if bundled.exists() else ["wrk"]
        yield [*program, "--timeout=60s", f"--script={script}", bench.api.url]


def wrk(bench: Bench, target: str, body: bytes = b"", connections: int = 1, seconds: int = 1) -> Load:
    """POSTs without pause. A {n} in the target is a new number each time. No reply may be an error."""
    threads = min(connections, max((os.cpu_count() or 1) // 4, 1))
    with wrk_command(bench, target, body) as command:
        output = subprocess.check_output(
            [*command, f"-t{threads}", f"-c{connections}", f"-d{seconds}s"], text=True
        )
    result = re.search(r"RESULT (\S+) (\S+) (\S+) 0$", output, re.MULTILINE)
    assert result, output
    return Load(*map(float, result.groups()))
