"""Sends each job its worst input, several at once and with a short timeout. Prints how late the last answer
was, and the longest that a small job beside them took. Either may be a second at most."""

import select
import sys
import time

from soak.mix import fresh_daemon, options
from support.client import Client
from support.jobs import DOWN, upload_square
from support.worst import OTHERS, UNLIMITED, WALKS, Ask, Inputs

MOST_SECONDS = 1


def trial(api: Client, square: str, ask: Ask, copies: int, timeout: float) -> tuple[set[int], float, float]:
    waiting = {ask.send(api, timeout=timeout): time.monotonic() + timeout for _ in range(copies)}
    answered, late, slowest = [], -timeout, 0.0
    while waiting:
        start = time.monotonic()
        api.post("/v1/intersect", mesh=square, rays=DOWN).ok()
        slowest = max(slowest, time.monotonic() - start)
        ready = select.select([client.connection.sock for client in waiting], [], [], 0.02)[0]
        for client in [client for client in waiting if client.connection.sock in ready]:
            late = max(late, time.monotonic() - waiting.pop(client))
            answered.append(client)
    statuses = {client.connection.getresponse().status for client in answered}
    for client in answered:
        client.close()
    return statuses, late, slowest


def main() -> None:
    parser = options(__doc__, copies=5, milliseconds=400)
    parser.add_argument("--only", default="", help="the cases with this in their names")
    given = parser.parse_args()
    failed = False
    with fresh_daemon(**UNLIMITED) as daemon:
        api = daemon.api
        inputs, square = Inputs(api), upload_square(api)
        print(api.post("/v1/intersect", mesh=square, rays=DOWN).ok().headers["Facetd-Device"])
        print(f"{'input':22} {'answers':12} {'late, ms':>9} {'small job, ms':>14}")
        for name, make in (WALKS | OTHERS).items():
            if given.only in name:
                statuses, late, small = trial(
                    api, square, make(inputs), given.copies, given.milliseconds / 1e3
                )
                wrong = max(late, small) > MOST_SECONDS or not statuses <= {200, 422, 504}
                answers = " ".join(map(str, sorted(statuses)))
                print(
                    f"{name:22} {answers:12} {late * 1e3:9.0f} {small * 1e3:14.1f}{'  WRONG' * wrong}",
                    flush=True,
                )
                failed |= wrong
    sys.exit(failed)


if __name__ == "__main__":
    main()
