"""Many clients at once. Each request must get its right answer, or a 429 that says when to come back."""

import asyncio
import json
import resource
import signal
import socket
from collections import Counter
from typing import Any

from soak.mix import Call, dealt, fresh_daemon, options, prepare
from support.daemon import Daemon
from support.watching import metrics


async def exchange(port: int, call: Call) -> tuple[int, dict[str, str], bytes]:
    # Sent at once: this one thread can be seconds late, and in a crowd a silent connection is closed.
    connection = socket.create_connection(("127.0.0.1", port))
    connection.sendall(call.wire())
    reader, writer = await asyncio.open_connection(sock=connection)
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = dict(line.split(": ", 1) for line in lines)
    body = await reader.readexactly(int(headers["Content-Length"]))
    writer.close()
    return int(first.split()[1]), headers, body


async def client(port: int, calls: list[Call], answers: dict[int, bytes], tally: Counter[str]) -> None:
    for call in calls:
        status, headers, body = await exchange(port, call)
        if status == 429:
            assert headers["Retry-After"] and json.loads(body)["code"] == "busy", body
        else:
            assert status == call.status, (call.target, status, body)
            assert not call.steady or answers.setdefault(id(call), body) == body, call.target
        tally["refused" if status == 429 else "answered"] += 1


async def crowd(daemon: Daemon, deck: list[Call], clients: int, each: int) -> Counter[str]:
    tally: Counter[str] = Counter()
    answers: dict[int, bytes] = {}
    hands = [[deck[(number * each + turn) % len(deck)] for turn in range(each)] for number in range(clients)]
    # The daemon is held still until all have called, or it would answer faster than they arrive.
    daemon.process.send_signal(signal.SIGSTOP)
    everyone = asyncio.gather(*(client(daemon.port, hand, answers, tally) for hand in hands))
    await asyncio.sleep(0)
    daemon.process.send_signal(signal.SIGCONT)
    await asyncio.wait_for(everyone, 600)
    return tally


def trial(clients: int, each: int, **settings: Any) -> None:
    with fresh_daemon(**settings) as daemon:
        tally = asyncio.run(crowd(daemon, dealt(prepare(daemon.api)), clients, each))
        assert metrics(daemon.api.another())["ready"]
        print(f"{clients} clients with {settings or 'the defaults'}: {dict(tally)}, 0 lost")


def main() -> None:
    given = options(__doc__, clients=2000, requests=10).parse_args()
    assert given.clients <= socket.SOMAXCONN, "they must fit the socket's backlog"
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    trial(given.clients, given.requests)
    trial(given.clients, given.requests, max_queue=16)
    trial(given.clients, given.requests, max_connections=given.clients // 8)


if __name__ == "__main__":
    main()
