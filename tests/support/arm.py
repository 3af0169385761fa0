"""A robot arm of seven links in a cell, and python-fcl's answers for it."""

from typing import Any

import numpy as np
import trimesh

from support import solids

LINKS = 7
LINK_LENGTH = 0.25
# Each link overlaps the next at their joint. The cell is the last instance.
JOINED = [[link, link + 1] for link in range(LINKS - 1)]


def meshes(rings: int = 16, obstacles: int = 30) -> list[tuple[Any, Any]]:
    """The links, and then the cell: a floor and rounded obstacles. Each body has 4 rings^2 triangles."""
    ball, faces = solids.sphere(rings)
    rounded = np.sign(ball) * np.abs(ball) ** 0.6
    link = rounded * [0.04, 0.04, LINK_LENGTH * 0.45] + [0, 0, LINK_LENGTH / 2]
    random = np.random.default_rng(1)
    cell = [solids.grid(1, 2, -0.05)]
    cell[0] = cell[0][0], cell[0][1][:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    for angle in random.uniform(0, 2 * np.pi, obstacles):
        centre = [
            *(random.uniform(0.7, 1.5) * np.array([np.cos(angle), np.sin(angle)])),
            random.uniform(0, 1.5),
        ]
        cell.append((rounded * random.uniform(0.05, 0.2, 3) + centre, faces))
    return [
        (np.float32(vertices), faces) for vertices, faces in [(link, faces)] * LINKS + [solids.joined(*cell)]
    ]


def poses(count: int) -> Any:
    """count x 8 x 4 x 4, for random angles of the joints."""
    angles = np.random.default_rng(2).uniform(-1, 1, (count, LINKS)) * [3.1, 1.3, 3.1, 2, 3.1, 2, 3.1]
    result = np.tile(np.eye(4), (count, LINKS + 1, 1, 1))
    frame = np.eye(4)
    for link in range(LINKS):
        turn, (a, b) = np.tile(np.eye(4), (count, 1, 1)), (2, 0) if link % 2 else (0, 1)
        turn[:, a, a] = turn[:, b, b] = np.cos(angles[:, link])
        turn[:, b, a], turn[:, a, b] = np.sin(angles[:, link]), -np.sin(angles[:, link])
        result[:, link] = frame @ turn
        frame = result[:, link] @ trimesh.transformations.translation_matrix([0, 0, LINK_LENGTH])
    return result


class Fcl:
    """Compares the pairs that are not JOINED, with FCL's trees of oriented boxes."""

    def __init__(self, bodies: list[tuple[Any, Any]]) -> None:
        import fcl

        self.fcl, self.objects = fcl, []
        for vertices, faces in bodies:
            model = fcl.BVHModel()
            model.beginModel(len(vertices), len(faces))
            model.addSubModel(np.float64(vertices), faces)
            model.endModel()
            self.objects.append(fcl.CollisionObject(model))
        self.pairs = [[a, b] for a in range(LINKS) for b in range(a + 1, LINKS + 1) if [a, b] not in JOINED]

    def answers(self, query: Any, pose: Any) -> Any:
        for body, matrix in zip(self.objects[:LINKS], pose, strict=False):
            body.setTransform(self.fcl.Transform(matrix[:3, :3], matrix[:3, 3]))
        return (query(self.objects[a], self.objects[b]) for a, b in self.pairs)

    def colliding(self, pose: Any) -> list[list[int]]:
        return [
            pair for pair, hit in zip(self.pairs, self.answers(self.fcl.collide, pose), strict=True) if hit
        ]

    def any(self, pose: Any) -> bool:
        return any(self.answers(self.fcl.collide, pose))

    def distance(self, pose: Any) -> float:
        return 0.0 if self.any(pose) else float(min(self.answers(self.fcl.distance, pose)))
