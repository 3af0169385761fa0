"""Writes the still life in the README's picture, as GLB or, without its materials, as PLY.

Usage: python3 model.py model.glb
"""

import itertools
import json
import math
import struct
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Vector = tuple[float, float, float]
Color = tuple[int, int, int]
Rings = list[list[Vector]]
Json = dict[str, Any]


def add(a: Vector, b: Vector, scale: float = 1) -> Vector:
    return (a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2])


def cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def unit(v: Vector) -> Vector:
    return add((0, 0, 0), v, 1 / math.hypot(*v))


def turn(steps: int) -> Iterator[float]:
    return (math.tau * step / steps for step in range(steps))


def material(color: Color, roughness: float = 0.5, metallic: float = 0, **extensions: Json) -> Json:
    """As glTF has it. An extension is named without its KHR_materials_."""
    linear = [((byte / 255 + 0.055) / 1.055) ** 2.4 for byte in color]
    base = {"baseColorFactor": [*linear, 1], "roughnessFactor": roughness, "metallicFactor": metallic}
    named = {f"KHR_materials_{name}": value for name, value in extensions.items()}
    return {"pbrMetallicRoughness": base, "doubleSided": True, "extensions": named}


@dataclass
class Model:
    vertices: list[tuple[Vector, Color]] = field(default_factory=list)
    faces: list[list[int]] = field(default_factory=list)
    pieces: list[tuple[int, Json]] = field(default_factory=list)  # each one's first face, and its material

    def skin(self, rings: Rings, color: Color, place: Vector, finish: Json | None = None) -> None:
        """Joins each ring to the next with quads, standing the lowest point on `place`."""
        self.pieces.append((len(self.faces), finish or material(color)))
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

    def glb(self) -> bytes:
        points = [point for point, _ in self.vertices]
        corners = [face[corner] for face in self.faces for corner in (0, 1, 2, 0, 2, 3)]
        data = struct.pack(f"<{3 * len(points)}f{len(corners)}I", *itertools.chain(*points), *corners)
        starts = [6 * first for first, _ in self.pieces] + [len(corners)]
        axes = list(zip(*points, strict=True))
        bounds = {"min": [min(axis) for axis in axes], "max": [max(axis) for axis in axes]}
        accessors: list[Json] = [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": len(points), **bounds}
        ]
        accessors += [
            {
                "bufferView": 1,
                "componentType": 5125,
                "type": "SCALAR",
                "byteOffset": 4 * start,
                "count": end - start,
            }
            for start, end in itertools.pairwise(starts)
        ]
        primitives = [
            {"attributes": {"POSITION": 0}, "indices": 1 + n, "material": n} for n in range(len(self.pieces))
        ]
        document = {
            "asset": {"version": "2.0"},
            "extensionsUsed": sorted({name for _, finish in self.pieces for name in finish["extensions"]}),
            "buffers": [{"byteLength": len(data)}],
            "bufferViews": [
                {"buffer": 0, "byteLength": 12 * len(points)},
                {"buffer": 0, "byteOffset": 12 * len(points), "byteLength": 4 * len(corners)},
            ],
            "accessors": accessors,
            "materials": [finish for _, finish in self.pieces],
            "meshes": [{"primitives": primitives}],
            "nodes": [{"mesh": 0}],
            "scenes": [{"nodes": [0]}],
        }
        text = json.dumps(document).encode()
        text += b" " * (-len(text) % 4)
        chunks = (
            struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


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
    glaze = material((24, 78, 160), 0.4, clearcoat={"clearcoatFactor": 1, "clearcoatRoughnessFactor": 0.03})
    solid = {"thicknessFactor": 1, "attenuationDistance": 0.7, "attenuationColor": [0.12, 0.75, 0.6]}
    emerald = material((255, 255, 255), 0, transmission={"transmissionFactor": 1}, volume=solid)
    model = Model()
    model.skin(plinth(), (226, 223, 217), (0, -0.2, 0))
    model.skin(knot(), (232, 96, 66), (-0.3, 0, -0.4), material((248, 178, 146), 0.2, 1))
    model.skin(vase(), (58, 122, 188), (1.75, 0, -1.55), glaze)
    model.skin(gear(0.85, 16), (232, 182, 76), (1.7, 0, 1.15), material((250, 212, 124), 0.32, 1))
    for radius, height, x, z in ((0.34, 1.15, -2.0, 1.15), (0.26, 0.62, -1.6, 1.6), (0.2, 0.36, -2.15, 1.72)):
        model.skin(crystal(radius, height), (52, 174, 156), (x, 0.002, z), emerald)
    model.skin(ball(0.38), (244, 244, 246), (0, 0, 2.0), material((244, 244, 246), 0.02, 1))
    model.skin(ball(0.22), (52, 58, 70), (0.65, 0, 2.45), material((200, 30, 36), 0.12))
    return model


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    path, made = Path(sys.argv[1]), still_life()
    path.write_bytes(made.glb() if path.suffix == ".glb" else made.ply().encode())
