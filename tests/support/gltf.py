"""Makes glTF files, and takes GLB files apart."""

import json
import struct
from typing import Any

import numpy as np

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
CORNERS = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])


class Document(dict[str, Any]):
    """It starts as a square of side 1, in one node. `primitive` and `node` are its own."""

    def __init__(self) -> None:
        super().__init__(asset={"version": "2.0"}, accessors=[], bufferViews=[], scenes=[{"nodes": [0]}])
        self.binary = b""
        self.primitive: dict[str, Any] = {
            "attributes": {"POSITION": self.accessor(CORNERS)},
            "indices": self.accessor(np.uint8([0, 1, 2, 0, 2, 3])),
        }
        self.node: dict[str, Any] = {"mesh": 0}
        self.update(meshes=[{"primitives": [self.primitive]}], nodes=[self.node])

    def add(self, name: str, item: Any) -> int:
        self.setdefault(name, []).append(item)
        return len(self[name]) - 1

    def view(self, data: bytes, **more: Any) -> int:
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **more}
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", view)

    def accessor(self, rows: Any, **more: Any) -> int:
        rows = (rows if isinstance(rows, np.ndarray) else np.float32(rows)).reshape(len(rows), -1)
        shape = {
            "componentType": COMPONENTS[rows.dtype.name],
            "count": len(rows),
            "type": TYPES[rows.shape[1]],
        }
        return self.add("accessors", {"bufferView": self.view(rows.tobytes()), **shape, **more})

    def attribute(self, name: str, rows: Any, **more: Any) -> None:
        self.primitive["attributes"][name] = self.accessor(rows, **more)

    def texture(self, file: bytes, **more: Any) -> dict[str, Any]:
        """It is called a PNG whatever it is, as in some real files."""
        image = self.add("images", {"bufferView": self.view(file), "mimeType": "image/png"})
        return {"index": self.add("textures", {"source": image, **more})}

    def animate(self, node: int, path: str, times: Any, values: Any, interpolation: str = "LINEAR") -> None:
        sampler = {
            "input": self.accessor(times),
            "output": self.accessor(values),
            "interpolation": interpolation,
        }
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        self.add("animations", {"name": path, "samplers": [sampler], "channels": [channel]})

    def glb(self, spare: int = 0) -> bytes:
        """The JSON chunk is `spare` bytes past a multiple of four."""
        text = json.dumps({**self, "buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4 + spare)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.binary), b"BIN") + self.binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def opened(glb: bytes) -> tuple[dict[str, Any], list[bytes]]:
    """The JSON, and the bytes of each buffer view."""
    (size,) = struct.unpack_from("<I", glb, 12)
    document, binary = json.loads(glb[20 : 20 + size]), glb[28 + size :]
    return document, [
        binary[view.get("byteOffset", 0) :][: view["byteLength"]] for view in document["bufferViews"]
    ]
