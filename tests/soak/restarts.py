"""Restarts the daemon behind a socket that is held for it, as systemd does, while clients keep calling."""

import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from soak.mix import fresh_daemon, options
from support.client import Client
from support.models import CUBE, CUBE_FACES

CLIENTS = 8


def call_until(over: threading.Event, api: Client, mesh: str, keeps_connection: bool) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    while not over.is_set():
        try:
            outcomes[str(api.post("/v1/intersect", mesh=mesh, rays=[[0.3, 0.4, -1, 0, 0, 1]]).status)] += 1
        except OSError as error:
            outcomes[type(error).__name__] += 1
        if not keeps_connection:
            api.close()
    api.close()
    return outcomes


def main() -> None:
    given = options(__doc__, restarts=50).parse_args()
    over = threading.Event()
    with (
        socket.create_server(("127.0.0.1", 0)) as listening,
        fresh_daemon(listening=listening, log_requests="failed") as daemon,
        ThreadPoolExecutor(CLIENTS) as threads,
    ):
        mesh = daemon.api.upload_mesh(CUBE, CUBE_FACES)
        clients = [
            threads.submit(call_until, over, daemon.api.another(), mesh, number % 2 == 0)
            for number in range(CLIENTS)
        ]
        try:
            for _ in range(given.restarts):
                time.sleep(0.2)
                daemon.stop()
                daemon.start()
        finally:
            over.set()
        outcomes = sum((client.result() for client in clients), Counter[str]())
    print(f"{given.restarts} restarts: {dict(outcomes)}")
    assert set(outcomes) == {"200"}


if __name__ == "__main__":
    main()
