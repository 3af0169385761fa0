"""What a route answers: columns, a record or a file, under one type."""

import base64
import json
import os
import re
import reprlib
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .errors import Error
from .files import on_host

# Gives a mesh as a file of some format, or as a picture.
Exporter = Callable[["Result", str], bytes]

MESH_FORMATS = ("stl", "ply", "obj", "glb")
PICTURE_FORMATS = ("png", "jpeg", "webp")
SYNONYMS = {"jpg": "jpeg", "apng": "png"}


class Result(Mapping[str, Any]):
    """Columns are arrays, and scalars are Python's own. Read them as `result.t` or `result["t"]`.

    If the answer is a file, such as a picture, `content` holds its bytes and `media_type` tells its kind.
    """

    def __init__(
        self,
        fields: dict[str, Any],
        content: bytes | None = None,
        media_type: str = "",
        headers: Mapping[str, str] | None = None,
        export: Exporter | None = None,
    ) -> None:
        self._fields = fields
        self._export = export
        self.content = content
        self.media_type = media_type
        self.headers = headers or {}

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._fields:
            return self._fields[name]
        hint = (
            f'it is {self.media_type}; ask for format="npz"' if self.content else f"it has {', '.join(self)}"
        )
        raise AttributeError(f"the result has no {name}: {hint}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self._fields, self.content, self.media_type, self.headers)

    def __repr__(self) -> str:
        parts = [f"{len(self.content)} bytes of {self.media_type}"] if self.content else []
        for name, value in self.items():
            shown = f"{value.dtype}{list(value.shape)}" if hasattr(value, "shape") else reprlib.repr(value)
            parts.append(f"{name}={shown}")
        return f"Result({', '.join(parts)})"

    @property
    def timing(self) -> dict[str, float]:
        """The milliseconds that the daemon spent on each part of the job."""
        parts = re.findall(r"(\w+);dur=([\d.]+)", self.headers.get("server-timing", ""))
        return {name: float(value) for name, value in parts}

    def _is_mesh(self) -> bool:
        return "vertices" in self and ("faces" in self or "id" in self)

    def _as(self, format: str) -> bytes:
        if self.content is not None:
            kind = re.split(r"[/+-]", self.media_type.replace("gltf-binary", "glb"))
            if format and format not in kind:
                raise ValueError(f'the result is {self.media_type}; for this file, ask for format="{format}"')
            return self.content
        if format == "json":
            return json.dumps(self._fields, default=lambda array: array.tolist()).encode()
        if format == "png" and "color" in self:
            return _png(on_host(self["color"]))
        if self._is_mesh() and self._export and format in (*MESH_FORMATS, *PICTURE_FORMATS):
            return self._export(self, format)
        raise ValueError(
            "columns are saved as .npz or .json, and a mesh also as .stl, .ply, .obj, .glb or a picture"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file of the kind that its suffix names. A mesh is converted or drawn by the daemon."""
        format = Path(path).suffix.lower().lstrip(".")
        if format == "npz" and self.content is None:
            with open(path, "wb") as file:
                np.savez(file, **{name: on_host(value) for name, value in self.items()})
        elif format == "npy" and len(self) == 1:
            with open(path, "wb") as file:
                np.save(file, on_host(*self.values()))
        else:
            Path(path).write_bytes(self._as(SYNONYMS.get(format, format)))

    # Notebooks call these, and show the first that is not None.

    def _repr_png_(self) -> bytes | None:
        try:
            return self._as("png")
        except (ValueError, Error):
            return None

    def _repr_html_(self) -> str | None:
        if self.content is None or self.media_type not in ("image/jpeg", "image/webp", "image/svg+xml"):
            return None
        return f'<img src="data:{self.media_type};base64,{base64.b64encode(self.content).decode()}">'


def _png(color: Any) -> bytes:
    """Of RGBA pixels. Several views are stacked."""
    rows = color.reshape(-1, color.shape[-2] * 4)
    chunks = (
        b"IHDR" + struct.pack(">2I5B", color.shape[-2], len(rows), 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes()),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
