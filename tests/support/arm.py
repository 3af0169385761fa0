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


def fcl_object(vertices: Any, faces: Any) -> Any:
    import fcl

    model = fcl.BVHModel()
    model.beginModel(len(vertices), len(faces))
    model.addSubModel(np.float64(vertices), faces)
    model.endModel()
    return fcl.CollisionObject(model)


class Fcl:
    """Compares the pairs that are not JOINED, with FCL's trees of oriented boxes."""

    def __init__(self, bodies: list[tuple[Any, Any]]) -> None:
        import fcl

        self.fcl, self.objects = fcl, [fcl_object(*body) for body in bodies]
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


class ManagedFcl:
    """FCL as a motion planner uses it: each obstacle is an object in a dynamic tree of boxes."""

    def __init__(self, bodies: list[tuple[Any, Any]]) -> None:
        import fcl

        self.fcl, self.links = fcl, [fcl_object(*body) for body in bodies[:LINKS]]
        pieces = trimesh.Trimesh(*bodies[-1]).split(only_watertight=False, repair=False)
        self.cell = self.manager([fcl_object(piece.vertices, piece.faces) for piece in pieces])
        self.arm = self.manager(self.links)
        self.beyond = [self.manager(self.links[link + 2 :]) for link in range(LINKS - 2)]

    def manager(self, objects: list[Any]) -> Any:
        manager = self.fcl.DynamicAABBTreeCollisionManager()
        manager.registerObjects(objects)
        manager.setup()
        return manager

    def transforms(self, poses: Any) -> list[list[Any]]:
        return [[self.fcl.Transform(m[:3, :3], m[:3, 3]) for m in pose[:LINKS]] for pose in poses]

    def any(self, transforms: list[Any]) -> bool:
        for link, transform in zip(self.links, transforms, strict=True):
            link.setTransform(transform)
        data = self.fcl.CollisionData()
        for manager, other in [(self.arm, self.cell), *zip(self.beyond, self.links, strict=False)]:
            manager.update()
            manager.collide(other, data, self.fcl.defaultCollisionCallback)
            if data.result.is_collision:
                return True
        return False

    def distance(self, transforms: list[Any], pair: list[int]) -> float:
        """Of the pair that is known to be nearest, since python-fcl passes no bound from pair to pair."""
        if self.any(transforms):
            return 0.0
        if pair[1] < LINKS:
            return float(self.fcl.distance(self.links[pair[0]], self.links[pair[1]]))
        data = self.fcl.DistanceData()
        self.cell.distance(self.links[pair[0]], data, self.fcl.defaultDistanceCallback)
        return float(data.result.min_distance)
