"""Starts and stops a real daemon on a free loopback port."""

import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from support.client import Checker, Client

ROOT = Path(__file__).resolve().parents[2]
# A bundle has its programs at the top.
BUILD = Path(
    os.environ.get("FACETD_BUILD") or (ROOT if (ROOT / "facetd").exists() else ROOT / "build")
).resolve()
DATA = Path(os.environ.get("FACETD_DATA") or ROOT.parent / "shared" / "data")
# Passes the socket on stdin as systemd would.
HAND_OVER = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null'


class Daemon:
    """Keyword arguments are settings, with _ for -. FACETD_* variables apply as usual."""

    def __init__(
        self,
        directory: Path,
        *,
        program: Sequence[str | Path] = (),
        environment: Mapping[str, str] | None = None,
        check: Checker | None = None,
        listening: socket.socket | None = None,
        unix: bool = False,
        **settings: Any,
    ):
        directory.mkdir(parents=True, exist_ok=True)
        self.state = directory / "state"
        self.log_path = directory / "log"
        self.program = list(program) or [BUILD / "facetd"]
        self.listening = listening
        if listening:
            self.program = ["sh", "-c", HAND_OVER, "sh", *self.program]
        self.environment = {**os.environ, **(environment or {})}
        self.check = check
        self.unix_address = f"unix:{directory}/socket"  # with `unix`, it listens there too
        self.settings = {
            "listen": "127.0.0.1:0" + f",{self.unix_address}" * unix,
            "state_dir": self.state,
            **settings,
        }
        self.files = Path(settings.get("shared_dir", self.state)) / "files"
        self.start()

    def start(self, **changes: Any) -> Client:
        """Also starts it again after it has stopped, with the same state and a new `api`."""
        self.settings.update(changes)
        with self.log_path.open("wb") as log:
            socket_in = self.listening.fileno() if self.listening else None
            self.process = subprocess.Popen(
                [*self.program, *self.flags()], stdin=socket_in, stderr=log, env=self.environment
            )
        deadline = time.monotonic() + 120
        while not (listening := re.search(r"listening on .*?://\S+:(\d+)", self.log())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"facetd did not start:\n{self.log()}")
            time.sleep(0.005)
        self.port = int(listening[1])
        self.api = Client(self.port, self.check)
        return self.api

    def flags(self) -> list[str]:
        return [f"--{name.replace('_', '-')}={value}" for name, value in self.settings.items()]

    def cpu_seconds(self) -> float:
        """That all its threads have used so far. Linux numbers a process's clock by its id."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def check_store(self, *options: str) -> list[tuple[str, str, str]]:
        """The kind, id and outcome of each file that `facetd check-store` finds, with these settings."""
        report = subprocess.check_output([*self.program, "check-store", *options, *self.flags()], text=True)
        rows = (line.split("\t") for line in report.splitlines()[:-1])
        return [(kind, name, outcome) for kind, name, _, _, outcome in rows]

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def memory(self, measure: str = "VmRSS") -> int:
        """Bytes: resident now, or at the peak with VmHWM."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split(f"{measure}:")[1].split()[0])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        """It must end cleanly, which under a sanitizer also means with no report."""
        self.api.close()
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            try:
                assert self.process.wait(120) == 0, self.log()[-8000:]
            finally:
                self.kill()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
