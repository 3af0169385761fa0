"""Writes the still life in the README's picture, as PLY: python3 model.py FILE."""

import itertools
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

Vector = tuple[float, float, float]
Color = tuple[int, int, int]
Rings = list[list[Vector]]


def add(a: Vector, b: Vector, scale: float = 1) -> Vector:
    return (a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2])


def cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def unit(v: Vector) -> Vector:
    return add((0, 0, 0), v, 1 / math.hypot(*v))


def turn(steps: int) -> Iterator[float]:
    return (math.tau * step / steps for step in range(steps))


@dataclass
class Model:
    vertices: list[tuple[Vector, Color]] = field(default_factory=list)
    faces: list[list[int]] = field(default_factory=list)

    def skin(self, rings: Rings, color: Color, place: Vector) -> None:
        """Joins each ring to the next with quads, standing the lowest point on `place`."""
        first, size = len(self.vertices), len(rings[0])
        offset = add(place, (0, -min(point[1] for ring in rings for point in ring), 0))
        self.vertices += [(add(point, offset), color) for ring in rings for point in ring]
        for ring, step in itertools.product(range(len(rings) - 1), range(size)):
            here, beside = first + ring * size + step, first + ring * size + (step + 1) % size
            self.faces.append([here, here + size, beside + size, beside])

    def ply(self) -> str:
        lines = ["ply", "format ascii 1.0", f"element vertex {len(self.vertices)}"]
        lines += [f"property float {axis}" for axis in "xyz"]
        lines += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        lines += [f"element face {len(self.faces)}", "property list uchar int vertex_indices", "end_header"]
        lines += [" ".join(f"{round(x, 5):g}" for x in (*point, *color)) for point, color in self.vertices]
        lines += [" ".join(map(str, (len(face), *face))) for face in self.faces]
        return "\n".join(lines) + "\n"


def lathe(
    profile: list[tuple[float, float]],
    steps: int,
    swell: Callable[[float, float, float], float] = lambda radius, height, angle: radius,
) -> Rings:
    """Turns (radius, height) pairs around the y axis; `swell` may vary the radius on the way."""
    return [
        [(swell(r, y, a) * math.cos(a), y, swell(r, y, a) * math.sin(a)) for a in turn(steps)]
        for r, y in profile
    ]


def arc(radius: float, start: float, height: float) -> list[tuple[float, float]]:
    angles = [math.pi * step / 32 for step in range(33)]
    return [(start + radius * math.sin(a), height - radius * math.cos(a)) for a in angles]


def plinth() -> Rings:
    return lathe([(0, 0), *arc(0.1, 3.3, 0.1), (0, 0.2)], 192)


def ball(radius: float) -> Rings:
    return lathe(arc(radius, 0, radius), 64)


def vase() -> Rings:
    heights = [2.2 * step / 90 for step in range(91)]
    wall = [(0.42 + 0.2 * math.sin(2.6 * y + 0.1) - 0.02 * y, y) for y in heights]
    inside = [(radius - 0.05, y) for radius, y in reversed(wall[30:])]
    return lathe(
        [(0, 0), *wall, *inside, (0, 0.7)], 192, lambda r, y, a: r * (1 + 0.06 * math.cos(12 * a + 7 * y))
    )


def gear(radius: float, teeth: int) -> Rings:
    def toothed(r: float, _height: float, angle: float) -> float:
        return r + 0.08 * max(-1.0, min(1.0, 2 * math.cos(teeth * angle))) if r == radius else r

    hub, web, rim = 0.16, 0.3, radius - 0.2
    top = [(rim, 0.22), (rim, 0.12), (web, 0.12), (web, 0.32), (hub, 0.32)]
    return lathe([(hub, 0), (radius, 0), (radius, 0.22), *top, (hub, 0)], 12 * teeth, toothed)


def crystal(radius: float, height: float) -> Rings:
    return lathe([(0, 0), (0.8 * radius, 0), (radius, height), (0, height + radius)], 6)


def knot() -> Rings:
    def centre(t: float) -> Vector:
        x, y = math.sin(t) + 2 * math.sin(2 * t), math.cos(t) - 2 * math.cos(2 * t)
        z = -1.2 * math.sin(3 * t)
        return (0.4 * (0.94 * x + 0.34 * z), -0.4 * y, 0.4 * (0.94 * z - 0.34 * x))

    rings = []
    for t in turn(360):
        along = unit(add(centre(t + 1e-4), centre(t - 1e-4), -1))
        side = unit(cross(along, (0.34, 0, 0.94)))
        over = cross(side, along)
        rings.append(
            [add(add(centre(t), side, 0.27 * math.cos(a)), over, 0.27 * math.sin(a)) for a in turn(40)]
        )
    return [*rings, rings[0]]


def still_life() -> Model:
    model = Model()
    model.skin(plinth(), (226, 223, 217), (0, -0.2, 0))
    model.skin(knot(), (232, 96, 66), (-0.3, 0, -0.4))
    model.skin(vase(), (58, 122, 188), (1.75, 0, -1.55))
    model.skin(gear(0.85, 16), (232, 182, 76), (1.7, 0, 1.15))
    for radius, height, x, z in ((0.34, 1.15, -2.0, 1.15), (0.26, 0.62, -1.6, 1.6), (0.2, 0.36, -2.15, 1.72)):
        model.skin(crystal(radius, height), (52, 174, 156), (x, 0, z))
    model.skin(ball(0.38), (244, 244, 246), (0, 0, 2.0))
    model.skin(ball(0.22), (52, 58, 70), (0.65, 0, 2.45))
    return model


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).write_text(still_life().ply())
