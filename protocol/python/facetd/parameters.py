"""A call's keyword arguments, as the query string and the body of a request."""

import json
import math
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import numpy as np

from . import cuda, npz
from .connections import Piece
from .files import on_host

LONGEST_QUERY = 2000  # well within what proxies allow
LONGEST_JSON_LIST = 64
PLAIN_TYPES = (str, int, bool)


@dataclass
class Message:
    query: str = ""
    body: list[Piece] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    watching: float = 0  # seconds for which the caller does not sleep while it waits


def is_array(value: Any) -> bool:
    return (hasattr(value, "__array__") and getattr(value, "ndim", 1) > 0) or cuda.is_on_gpu(value)


def _as_numbers(values: Any) -> Any:
    """A long list of numbers as an array; anything else as it is."""
    if (
        isinstance(values, list | tuple)
        and len(values) > LONGEST_JSON_LIST
        and not isinstance(values[0], Mapping)
    ):
        try:
            array = np.asarray(values)
        except ValueError:  # polygons of different sizes
            return values
        return array if array.dtype.kind in "biuf" else values
    return values


class Parameters:
    """`plain` is what goes as JSON, and `arrays` the rest, by their dotted names.

    `store(name, value)` gives the id of a value that stands for something stored, or else the value itself.
    For a request with no `body` of parameters, all of them are plain.
    """

    def __init__(self, given: Mapping[str, Any], store: Callable[[str, Any], Any], body: bool = True) -> None:
        self.store = store
        self.arrays: dict[str, Any] = {}
        self.homes: dict[str, dict[str, Any]] = {}  # the object that each array is a member of
        self.tensor: Any = None  # the first that is on a GPU
        self.gpu: cuda.Gpu | None = None
        self.plain = self._split(given, "" if body else None)

    def _split(self, given: Mapping[str, Any], prefix: str | None) -> dict[str, Any]:
        """Within a list there are no dotted names, and `prefix` is None."""
        plain: dict[str, Any] = {}
        for name, value in given.items():
            if value is None:
                continue
            value = _as_numbers(self.store(name, value))
            if type(value) in PLAIN_TYPES:
                plain[name] = value
            elif prefix is not None and isinstance(value, Mapping):
                plain[name] = self._split(value, f"{prefix}{name}.")
            elif prefix is not None and is_array(value):
                self.homes[prefix + name] = plain
                self.arrays[prefix + name] = self._as_array(prefix + name, value)
            else:
                plain[name] = self._as_json(value)
        return plain

    def _as_array(self, name: str, value: Any) -> Any:
        array = cuda.view(value) if cuda.is_on_gpu(value) else on_host(value)
        if array.dtype.kind not in "biufUS":
            raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
        if isinstance(array, cuda.CudaArray) and not self.gpu:
            self.tensor, self.gpu = value, array.gpu
        return array

    def _as_json(self, value: Any) -> Any:
        if type(value) in PLAIN_TYPES:
            return value
        if isinstance(value, Mapping):
            return self._split(value, None)
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            return [self._as_json(item) for item in value]
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    def query(self) -> str:
        return "&".join(f"{quote(name)}={quote(_json(value), safe='')}" for name, value in self.plain.items())

    def message(self, put: Callable[[Any], Any] = on_host) -> Message:
        """For a route that takes a body. `put` gives an array's values, or a name that stands for them."""
        members = {}
        for name, array in self.arrays.items():
            home, key, placed = self.homes[name], name.rpartition(".")[2], put(array)
            home[key] = placed
            if not isinstance(placed, str):
                members[name] = home.pop(key)
        if not members:
            return Message(body=[_json(self.plain).encode()], headers={"Content-Type": "application/json"})
        body = npz.write(members)
        query = self.query()
        if len(query) <= LONGEST_QUERY:
            return Message(query, body, {"Content-Type": "application/x-npz"})
        boundary = secrets.token_hex(20)
        part = f"--{boundary}\r\nContent-Disposition: form-data; name="
        start = f'{part}"params"\r\n\r\n{_json(self.plain)}\r\n{part}"file"\r\n\r\n'
        return Message(
            body=[start.encode(), *body, f"\r\n--{boundary}--\r\n".encode()],
            headers={"Content-Type": f"multipart/form-data; boundary={boundary}"},
        )


_json = json.JSONEncoder(separators=(",", ":")).encode
