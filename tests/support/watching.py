"""Ways to tell what a daemon is doing."""

import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from support.client import Client

Value = TypeVar("Value")


def eventually(condition: Callable[[], Value], seconds: float = 60) -> Value:
    """The first true value that it gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(0.01)
    return value


def metrics(api: Client) -> dict[str, float]:
    """By each sample's name and labels, as they are written, less the facetd_ in front."""
    lines = api.get("/metrics").ok().body.decode().splitlines()
    samples = (line.removeprefix("facetd_").rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


class Manager:
    """The socket on which systemd hears a service's notices. Give the daemon its `environment`."""

    def __init__(self, directory: Path, watchdog_seconds: float):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(directory / "notify"))
        self.environment = {
            "NOTIFY_SOCKET": str(directory / "notify"),
            "WATCHDOG_USEC": str(int(watchdog_seconds * 1e6)),
        }

    def hears(self, notice: str, within: float = 60) -> bool:
        deadline = time.monotonic() + within
        while (left := deadline - time.monotonic()) > 0:
            self.socket.settimeout(left)
            try:
                if notice in self.socket.recv(4096).decode().splitlines():
                    return True
            except TimeoutError:
                break
        return False
