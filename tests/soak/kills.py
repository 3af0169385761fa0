"""Kills the daemon at random moments under load. All that it acknowledged must be there afterwards."""

import http.client
import itertools
import random
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from soak.mix import fresh_daemon, options
from support.client import Client, npy
from support.models import CUBE, CUBE_FACES

WRITERS = 6
LONGEST_LIFE = 0.25
KINDS = ("mesh", "array", "scene", "job")


@dataclass
class Promise:
    """All of its content follows from its number."""

    number: int
    kind: str
    id: str = ""

    def array(self) -> bytes:
        return npy(np.arange(self.number % 5000 + 1) + self.number)

    def make(self, api: Client, cube: str) -> None:
        if self.kind == "mesh":
            self.id = api.upload_mesh(CUBE + self.number, CUBE_FACES)
        elif self.kind == "array":
            self.id = api.post("/v1/arrays", self.array()).json()["id"]
        elif self.kind == "scene":
            api.put(
                f"/v1/scenes/{self.number}", json={"instances": [{"mesh": cube, "label": self.number}]}
            ).ok()
        else:
            rays = [[0.3, 0.4, -self.number, 0, 0, 1]]
            self.id = api.post(
                "/v1/intersect", mesh=cube, rays=rays, headers={"Prefer": "respond-async"}
            ).json()["id"]

    def check(self, api: Client) -> None:
        if self.kind == "mesh":
            assert (
                api.get(f"/v1/meshes/{self.id}", format="npz").npz()["vertices"] == CUBE + self.number
            ).all()
        elif self.kind == "array":
            assert api.get(f"/v1/arrays/{self.id}", format="npy").ok().body == self.array()
        elif self.kind == "scene":
            assert api.get(f"/v1/scenes/{self.number}").json()["instances"][0]["label"] == self.number
        else:
            assert api.get(f"/v1/jobs/{self.id}", wait=120).json()["state"] == "done"
            assert np.isclose(api.get(f"/v1/jobs/{self.id}/result").json()["t"][0], self.number, rtol=1e-6)


def write_until_killed(api: Client, cube: str, numbers: Iterator[int]) -> list[Promise]:
    acknowledged = []
    for number in numbers:
        promise = Promise(number, KINDS[number % len(KINDS)])
        try:
            promise.make(api, cube)
        except (OSError, http.client.HTTPException):
            break
        acknowledged.append(promise)
    return acknowledged


def main() -> None:
    given = options(__doc__, kills=200, seed=1).parse_args()
    moments, numbers = random.Random(given.seed), itertools.count(1)
    promises: list[Promise] = []
    with fresh_daemon(log_requests="failed") as daemon, ThreadPoolExecutor(WRITERS) as threads:
        cube = daemon.api.upload_mesh(CUBE, CUBE_FACES)
        for _ in range(given.kills):
            writers = [
                threads.submit(write_until_killed, daemon.api.another(), cube, numbers)
                for _ in range(WRITERS)
            ]
            time.sleep(moments.uniform(0, LONGEST_LIFE))
            assert daemon.process.poll() is None, daemon.log()
            daemon.kill()
            promises += [promise for writer in writers for promise in writer.result()]
            daemon.start()
        for promise in promises:
            promise.check(daemon.api)
    counts = dict(Counter(promise.kind for promise in promises))
    assert len(counts) == len(KINDS), counts
    print(f"{given.kills} kills: {len(promises)} acknowledged {counts}, 0 lost")


if __name__ == "__main__":
    main()
