"""NATS servers, daemons and HAProxy on loopback."""

import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest

from support.client import Checker, Client
from support.daemon import ROOT, Daemon
from support.watching import eventually

NAMES = (f"fleet{number}" for number in itertools.count())


def program(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        pytest.skip(f"{name} is not installed")
    return path


def free_ports(count: int) -> list[int]:
    with ExitStack() as sockets:
        return [
            sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for _ in range(count)
        ]


@contextmanager
def frozen(*processes: subprocess.Popen[bytes]) -> Iterator[None]:
    for process in processes:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


def is_connected(daemon: Daemon) -> bool:
    return bool(daemon.api.get("/v1/status").json()["fleet"]["connected"])


class Nats:
    """One server, or a cluster. `config` goes into each one's file."""

    def __init__(self, directory: Path, count: int = 3, config: str = ""):
        directory.mkdir(parents=True)
        ports = free_ports(2 * count)
        self.url = ",".join(f"nats://127.0.0.1:{port}" for port in ports[:count])
        self.port = ports[0]
        self.files = [directory / f"nats{index}.conf" for index in range(count)]
        routes = ", ".join(f"nats://127.0.0.1:{port}" for port in ports[count:])
        for index, file in enumerate(self.files):
            cluster = (
                f"cluster {{ name: test, listen: 127.0.0.1:{ports[count + index]}, routes: [{routes}] }}"
            )
            file.write_text(
                f"server_name: nats{index}\nlisten: 127.0.0.1:{ports[index]}\n"
                f'jetstream {{ store_dir: "{file.with_suffix("")}" }}\n'
                f"{cluster if count > 1 else ''}\n{config}\n"
            )
        self.processes = [self.launch(file) for file in self.files]
        ready = "new metadata leader" if count > 1 else "Server is ready"
        eventually(lambda: any(ready in self.log(index) for index in range(count)))

    @staticmethod
    def launch(file: Path) -> subprocess.Popen[bytes]:
        with file.with_suffix(".log").open("ab") as log:
            return subprocess.Popen([program("nats-server"), "-c", file], stderr=log)

    def log(self, index: int) -> str:
        return self.files[index].with_suffix(".log").read_text()

    def leader_of(self, stream: str) -> int:
        """The server that last said that it leads the stream."""
        said = [
            (line.split("] ")[1], index)
            for index in range(len(self.files))
            for line in self.log(index).splitlines()
            if "new stream leader" in line and f"> {stream}'" in line
        ]
        return max(said)[1]

    def ask(self, subject: str, question: Any = None, message_id: str = "") -> Any:
        """JetStream's answer to one message."""
        text = "" if question is None else json.dumps(question)
        head = f"NATS/1.0\r\nNats-Msg-Id: {message_id}\r\n\r\n" if message_id else ""
        command = (
            f"HPUB {subject} answer {len(head)} {len(head + text)}"
            if head
            else f"PUB {subject} answer {len(text)}"
        )
        with socket.create_connection(("127.0.0.1", self.port), 60) as link, link.makefile() as lines:
            link.sendall(
                f'CONNECT {{"headers":true}}\r\nSUB answer 1\r\n{command}\r\n{head}{text}\r\n'.encode()
            )
            return json.loads(next(line for line in lines if line.startswith("{")))

    def publish(self, messages: dict[str, Any]) -> None:
        """By subject. It does not wait for a stream to store them."""
        texts = {subject: json.dumps(message) for subject, message in messages.items()}
        script = "".join(f"PUB {subject} {len(text)}\r\n{text}\r\n" for subject, text in texts.items())
        with socket.create_connection(("127.0.0.1", self.port), 60) as link, link.makefile() as lines:
            link.sendall(f'CONNECT {{"verbose":false}}\r\n{script}PING\r\n'.encode())
            next(line for line in lines if line.startswith("PONG"))

    def kill(self, index: int) -> None:
        self.processes[index].kill()
        self.processes[index].wait()

    def restart(self, index: int) -> None:
        self.processes[index] = self.launch(self.files[index])

    def back_up(self) -> None:
        """Copies the servers' stores as they are at one moment."""
        with frozen(*self.processes):
            for file in self.files:
                shutil.rmtree(file.with_suffix(".backup"), ignore_errors=True)
                shutil.copytree(file.with_suffix(""), file.with_suffix(".backup"))

    def go_back(self) -> None:
        """Kills the servers, and starts them on the last backup."""
        for index in range(len(self.files)):
            self.kill(index)
        for index, file in enumerate(self.files):
            shutil.rmtree(file.with_suffix(""))
            shutil.copytree(file.with_suffix(".backup"), file.with_suffix(""))
            self.restart(index)

    def settings(self, shared: Path) -> dict[str, Any]:
        """Of the nodes of a new fleet."""
        shared.mkdir(parents=True)
        return {"nats": self.url, "shared_dir": shared, "fleet": next(NAMES)}

    def __enter__(self) -> "Nats":
        return self

    def __exit__(self, *_: object) -> None:
        for index in range(len(self.processes)):
            self.kill(index)


class Fleet:
    """Three nodes. `api` goes through HAProxy, with the configuration that we ship."""

    def __init__(self, directory: Path, nats: Nats, check: Checker | None = None, **settings: Any):
        self.settings = {**nats.settings(directory / "shared"), **settings}
        (self.port,) = free_ports(1)
        with ExitStack() as owned:
            self.nodes = [
                owned.enter_context(Daemon(directory / f"node{number}", check=check, **self.settings))
                for number in range(3)
            ]
            config = (ROOT / "config/haproxy.cfg").read_text().replace(":8480", f":{self.port}")
            config = re.sub(
                r"10\.0\.0\.(\d):8470", lambda node: f"127.0.0.1:{self.nodes[int(node[1]) - 1].port}", config
            )
            (directory / "haproxy.cfg").write_text(config)
            proxy = subprocess.Popen([program("haproxy"), "-q", "-f", directory / "haproxy.cfg"])
            owned.callback(proxy.wait)
            owned.callback(proxy.kill)
            self.api = Client(self.port, check)
            eventually(self.answers)
            self.owned = owned.pop_all()

    def answers(self) -> bool:
        try:
            return len(self.api.get("/v1/status").json()["fleet"]["nodes"]) == len(self.nodes)
        except ConnectionError:
            return False

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()
        self.owned.close()
