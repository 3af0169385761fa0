"""Mixed requests in ten rounds. Memory and open files must end where they stood once it had warmed up."""

import os
import subprocess
import time
from pathlib import Path

from soak.mix import Call, dealt, fresh_daemon, options, prepare
from support.daemon import BUILD, Daemon
from support.watching import eventually, metrics

ROUNDS, WARM_ROUNDS = 10, 3
CONNECTIONS = 32
# Less than the smallest block that malloc gives, were one lost with every request.
MOST_BYTES_A_REQUEST = 8
WRK_SCRIPT = """
local deck, turn = {%s}, 0
function request() turn = turn %% #deck + 1; return deck[turn] end
"""


def start_load(daemon: Daemon, deck: list[Call]) -> subprocess.Popen[bytes]:
    script = daemon.log_path.with_name("mix.lua")
    texts = ("".join(f"\\{byte}" for byte in call.wire()) for call in deck)
    script.write_text(WRK_SCRIPT % ",".join(f'"{text}"' for text in texts))
    bundled = BUILD / "lib" / "wrk"
    program = ["env", f"LD_LIBRARY_PATH={bundled.parent}", str(bundled)] if bundled.exists() else ["wrk"]
    flags = ["-t2", f"-c{CONNECTIONS}", "-d1h", "--timeout=60s", f"--script={script}"]
    return subprocess.Popen([*program, *flags, daemon.api.url], stdout=subprocess.DEVNULL)


def replies(daemon: Daemon, status: str = "") -> int:
    seen = metrics(daemon.api).items()
    return int(
        sum(
            count
            for name, count in seen
            if name.startswith("http_requests_total") and f'status="{status}' in name
        )
    )


def run_round(daemon: Daemon, deck: list[Call], until: int) -> None:
    with start_load(daemon, deck) as load:
        try:
            while replies(daemon) < until:
                assert load.poll() is None
                time.sleep(0.1)
        finally:
            load.terminate()


def measure(daemon: Daemon) -> dict[str, int]:
    """At rest, but before the daemon has been idle for long enough to give memory back."""
    at_rest = {"http_connections": 1, "queue_running": 0, "queue_waiting": 0, "async_jobs": 0}
    seen = eventually(lambda: (now := metrics(daemon.api)) and at_rest.items() <= now.items() and now)
    assert seen
    return {
        "resident": daemon.memory(),
        "host": int(seen["host_memory_used_bytes"]),
        "device": int(seen['device_memory_used_bytes{device="0"}']),
        "files": len(os.listdir(Path("/proc", str(daemon.process.pid), "fd"))),
    }


def main() -> None:
    parser = options(__doc__, requests=1_000_000)
    parser.add_argument(
        "--no-verdict", action="store_true", help="for a sanitizer, which holds memory itself"
    )
    given = parser.parse_args()
    with fresh_daemon(log_requests="none", result_ttl=2) as daemon:
        deck = dealt(prepare(daemon.api))
        print(daemon.api.get("/v1/status").json()["devices"][0]["name"])
        marks = []
        for number in range(1, ROUNDS + 1):
            run_round(daemon, deck, given.requests * number // ROUNDS)
            marks.append({"requests": replies(daemon), **measure(daemon)})
            print(marks[-1], flush=True)
        assert replies(daemon, "5") == replies(daemon, "429") == 0
    warm, last = marks[WARM_ROUNDS - 1], marks[-1]
    growth = {name: last[name] - warm[name] for name in last}
    print(f"since round {WARM_ROUNDS}: {growth}")
    assert (
        given.no_verdict
        or max(growth[name] for name in ("resident", "host", "device"))
        < MOST_BYTES_A_REQUEST * growth["requests"]
    )
    assert growth["files"] <= 0


if __name__ == "__main__":
    main()
