"""A world's step through HTTP: all the boxes in, the changes out."""

import itertools
import sys
from typing import Any

import numpy as np

from support.bench import Bench, main, median_ms, report
from support.client import npy, npz

ROUTE = "/v1/worlds/bench/step"


def two_moments(count: int) -> list[Any]:
    """The centres of the uniform workload's cubes, before and after a hundredth of them move."""
    random = np.random.default_rng(1)
    before = random.uniform(0, 1.26 * count ** (1 / 3), (count, 3))
    after = before.copy()
    after[::100] += random.uniform(-0.5, 0.5, after[::100].shape)
    return [before, after]


def as_keys(pairs: Any) -> Any:
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]


def time_steps(bench: Bench, work: str, bodies: list[bytes], target: float | None) -> None:
    before, after = (
        as_keys(bench.api.post("/v1/broadphase", body, format="npz").npz()["pairs"]) for body in bodies
    )
    result = bench.api.post(ROUTE, bodies[0], format="npz", fields="count").npz()
    coming = itertools.cycle(reversed(bodies))
    timings = []

    def step() -> None:
        reply = bench.api.post(ROUTE, next(coming), format="npz", since=str(result["step"]))
        result.update(reply.npz())
        timings.append(reply.timing())

    step()
    assert np.array_equal(as_keys(result["added"]), np.setdiff1d(after, before, assume_unique=True))
    assert np.array_equal(as_keys(result["removed"]), np.setdiff1d(before, after, assume_unique=True))
    note = f"{result['count']} pairs, {len(result['added'])} added and {len(result['removed'])} removed"
    report(bench, work, median_ms(bench, step), "ms", target=target, note=note)
    if bench.profile:
        print(f"    {timings[-1]}", file=sys.stderr)


def run(bench: Bench) -> None:
    count = 10**4 if bench.quick else 10**6
    moments = [np.hstack([centres - 0.5, centres + 0.5]) for centres in two_moments(count)]
    ids = np.random.default_rng(2).permutation(count).astype(np.int32)
    for form, bodies, target in [
        ("float32 boxes", [npy(boxes.astype(np.float32)) for boxes in moments], 20),
        ("float64 boxes with ids", [npz(boxes=boxes, ids=ids) for boxes in moments], None),
    ]:
        work = f"A world of {count} {form}, 1% moved"
        if bench.wants(work):
            time_steps(bench, work, bodies, target)


if __name__ == "__main__":
    main(run)
