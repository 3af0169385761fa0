"""Takes a fleet of three through rounds of kills and ledger rollbacks, under load. Every upload that it
acknowledged must be served, or be set aside and restorable."""

import http.client
import itertools
import random
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from soak.kills import Promise
from soak.mix import options
from support.client import Client
from support.daemon import Daemon
from support.fleet import Nats, frozen, program
from support.models import CUBE, CUBE_FACES
from support.watching import eventually

KINDS = ("mesh", "array", "scene")
GRACE = 2  # seconds, so that sweeps run in every round
PACE = 0.05  # seconds between a writer's uploads


class Writers:
    """One for each node. They go on through errors, and note what was acknowledged."""

    def __init__(self, nodes: list[Daemon], cube: str, numbers: Iterator[int]):
        self.cube, self.numbers = cube, numbers
        self.acknowledged: list[Promise] = []
        self.stopping = threading.Event()
        self.threads = ThreadPoolExecutor(len(nodes))
        self.runs = [self.threads.submit(self.write, node) for node in nodes]

    def write(self, node: Daemon) -> None:
        while not self.stopping.wait(PACE):
            number, api = next(self.numbers), node.api.another()
            promise = Promise(number, KINDS[number % len(KINDS)])
            try:
                promise.make(api, self.cube)
                if promise.kind == "array" and number % 2:  # so that the sweeps have files to delete too
                    api.delete(f"/v1/arrays/{promise.id}")
                else:
                    self.acknowledged.append(promise)
            except (OSError, http.client.HTTPException, AssertionError):
                pass
            finally:
                api.close()

    def await_more(self, count: int) -> int:
        goal = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= goal, 120)
        return len(self.acknowledged)

    def stop(self) -> None:
        self.stopping.set()
        for run in self.runs:
            run.result()
        self.threads.shutdown()


def key_of(promise: Promise) -> tuple[str, str]:
    return promise.kind, promise.id or str(promise.number)


def served(api: Client) -> set[tuple[str, str]] | None:
    """None while the node is cut off."""
    keys = set()
    for kind, collection in zip(KINDS, ("meshes", "arrays", "scenes"), strict=True):
        after: dict[str, str] = {}
        while True:
            reply = api.get(f"/v1/{collection}", limit=1000, **after)
            if reply.status == 503:
                time.sleep(0.1)
                return None
            page = reply.json()
            keys |= {(kind, record.get("id") or record["name"]) for record in page[collection]}
            if not page["next"]:
                break
            after = {"after": page["next"]}
    return keys


def play_round(nats: Nats, nodes: list[Daemon], writers: Writers, moments: random.Random) -> list[Promise]:
    """Gives the uploads that began after the rollback. One node is killed, and one may sleep through it."""
    victim, sleeper, _ = moments.sample(nodes, 3)
    writers.await_more(moments.randint(1, 5))
    nats.back_up()
    writers.await_more(moments.randint(1, 10))
    time.sleep(moments.uniform(0, PACE))
    victim.kill()
    with frozen(*[sleeper.process] * moments.randint(0, 1)):
        nats.go_back()
        first = next(writers.numbers)
        writers.await_more(moments.randint(1, 20))
    victim.start()
    writers.await_more(5)
    writers.stop()
    return [promise for promise in writers.acknowledged if promise.number > first]


def main() -> None:
    given = options(__doc__, rounds=50, servers=3, seed=1).parse_args()
    moments, numbers = random.Random(given.seed), itertools.count(1)
    promises: list[Promise] = []
    safe: set[tuple[str, str]] = set()  # what the next backup holds, and so must never need restoring
    with ExitStack() as owned:
        folder = Path(owned.enter_context(tempfile.TemporaryDirectory()))
        nats = owned.enter_context(Nats(folder / "nats", given.servers))
        settings = {**nats.settings(folder / "shared"), "fleet_grace": GRACE, "log_requests": "failed"}
        nodes = [owned.enter_context(Daemon(folder / f"node{number}", **settings)) for number in range(3)]
        eventually(lambda: served(nodes[0].api) is not None)
        cube = nodes[0].api.upload_mesh(CUBE, CUBE_FACES)
        for number in range(1, given.rounds + 1):
            writers = Writers(nodes, cube, numbers)
            owned.callback(writers.stopping.set)
            safe |= set(map(key_of, play_round(nats, nodes, writers, moments)))
            promises += writers.acknowledged
            views = [eventually(lambda node=node: served(node.api)) for node in nodes]
            assert all(safe <= view for view in views), (
                f"round {number} lost {[safe - view for view in views]}"
            )
            time.sleep(GRACE / 2)
            print(f"round {number}: {len(promises)} acknowledged, {len(views[0])} served", flush=True)

        forgotten = set(map(key_of, promises)) - eventually(lambda: served(nodes[0].api))
        aside = folder / "shared/set-aside"
        eventually(lambda: aside.exists() and len(list(aside.iterdir())) >= len(forgotten))
        restored = {
            (kind, name) for kind, name, outcome in nodes[0].check_store("--restore") if outcome == "restored"
        }
        assert forgotten and forgotten <= restored, forgotten - restored
        for promise, node in zip(promises, itertools.cycle(nodes)):
            promise.check(node.api)
    version = subprocess.check_output([program("nats-server"), "--version"], text=True).strip()
    print(
        f"{given.rounds} rounds on {given.servers} x {version}: {len(promises)} acknowledged, "
        f"{len(promises) - len(forgotten)} served, {len(forgotten)} set aside and restored, 0 lost"
    )


if __name__ == "__main__":
    main()
