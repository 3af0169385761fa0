"""Loaded by schemathesis. Left alone, hardly any of its jobs would be valid enough to reach a device."""

import os
import random
from typing import Any

import schemathesis

MESH = {"mesh": os.environ["SOAK_MESH"]}
POINTS = [[0.5, 0.5, -1]]
VALID: dict[str, dict[str, Any]] = {
    "/v1/render": {**MESH, "width": 8, "height": 8},
    "/v1/intersect": {**MESH, "rays": [[0.5, 0.5, -1, 0, 0, 1]]},
    "/v1/visibility": {**MESH, "points": POINTS, "directions": [[0, 0, 1]]},
    "/v1/nearest": {**MESH, "points": POINTS},
    "/v1/collide": {"scene": "row"},
    "/v1/broadphase": {"boxes": [[0, 0, 0, 1, 1, 1]] * 2},
    "/v1/worlds/{name}/step": {"boxes": [[0, 0, 0, 1, 1, 1]] * 2},
    "/v1/tessellate/heightfield": {"heights": [[0, 1, 0], [2, 0, 3]]},
    "/v1/tessellate/subdivision": MESH,
    "/v1/tessellate/isosurface": {"volume": [[[-1, 1], [1, 1]], [[1, 1], [1, -1]]]},
}
chance = random.Random(1)


@schemathesis.hook
def before_call(context: Any, case: Any, kwargs: Any) -> None:
    for part in (case.query, case.body):
        if isinstance(part, dict):
            part.pop("timeout", None)  # a microsecond is rightly a 504
    # Half of the jobs become a valid one with up to two of the generated parameters.
    if case.path in VALID and case.method == "POST" and isinstance(case.body, dict) and chance.random() < 0.5:
        generated = list(case.body.items())
        case.body = {**VALID[case.path], **dict(chance.sample(generated, min(2, len(generated))))}
        case.query = {}
