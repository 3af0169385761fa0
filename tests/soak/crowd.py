"""Many clients at once. Each request must get its right answer, or a 429 that says when to come back."""

import asyncio
import json
import resource
from collections import Counter
from typing import Any

from soak.mix import Call, dealt, fresh_daemon, options, prepare
from support.watching import metrics

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def exchange(streams: Streams, call: Call) -> tuple[int, dict[str, str], bytes]:
    reader, writer = streams
    writer.write(call.wire())
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = dict(line.split(": ", 1) for line in lines)
    return int(first.split()[1]), headers, await reader.readexactly(int(headers["Content-Length"]))


async def client(port: int, calls: list[Call], answers: dict[int, bytes], tally: Counter[str]) -> None:
    streams = None
    for call in calls:
        streams = streams or await asyncio.open_connection("127.0.0.1", port)
        status, headers, body = await exchange(streams, call)
        if status == 429:
            assert headers["Retry-After"] and json.loads(body)["code"] == "busy", body
        else:
            assert status == call.status, (call.target, status, body)
            assert not call.steady or answers.setdefault(id(call), body) == body, call.target
        tally["refused" if status == 429 else "answered"] += 1
        if headers.get("Connection") == "close":
            streams[1].close()
            streams = None
    if streams:
        streams[1].close()


async def crowd(port: int, deck: list[Call], clients: int, each: int) -> Counter[str]:
    tally: Counter[str] = Counter()
    answers: dict[int, bytes] = {}
    hands = [[deck[(number * each + turn) % len(deck)] for turn in range(each)] for number in range(clients)]
    await asyncio.wait_for(asyncio.gather(*(client(port, hand, answers, tally) for hand in hands)), 600)
    return tally


def trial(clients: int, each: int, **settings: Any) -> None:
    with fresh_daemon(**settings) as daemon:
        tally = asyncio.run(crowd(daemon.port, dealt(prepare(daemon.api)), clients, each))
        assert metrics(daemon.api.another())["ready"]
        print(
            f"{clients} clients with {settings or 'the defaults'}: {tally['answered']} answered, {tally['refused']} refused with 429, 0 lost"
        )


def main() -> None:
    given = options(__doc__, clients=2000, requests=10).parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    trial(given.clients, given.requests)
    trial(given.clients, given.requests, max_queue=16)
    trial(given.clients, given.requests, max_connections=given.clients // 8)


if __name__ == "__main__":
    main()
