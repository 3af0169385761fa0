"""A call's keyword arguments, as the query string and the body of a request."""

import json
import math
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import numpy as np

from . import npz

LONGEST_QUERY = 2000  # well within what proxies allow
LONGEST_JSON_LIST = 64


@dataclass
class Message:
    query: str = ""
    body: list[npz.Piece] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and np.ndim(value) > 0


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
        self.plain = self._split(given, "" if body else None)

    def _split(self, given: Mapping[str, Any], prefix: str | None) -> dict[str, Any]:
        """Within a list there are no dotted names, and `prefix` is None."""
        plain = {}
        for name, value in given.items():
            if value is None:
                continue
            value = _as_numbers(self.store(name, value))
            if prefix is not None and isinstance(value, Mapping):
                plain[name] = self._split(value, f"{prefix}{name}.")
            elif prefix is not None and is_array(value):
                self.arrays[prefix + name] = value
            else:
                plain[name] = self._as_json(value)
        return plain

    def _as_json(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return self._split(value, None)
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            return [self._as_json(item) for item in value]
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    def query(self) -> str:
        return "&".join(f"{quote(name)}={quote(_json(value), safe='')}" for name, value in self.plain.items())

    def message(self) -> Message:
        """For a route that takes a body."""
        if not self.arrays:
            return Message(body=[_json(self.plain).encode()], headers={"Content-Type": "application/json"})
        body = npz.write({name: _numeric(name, value) for name, value in self.arrays.items()})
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


def _numeric(name: str, value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype.kind not in "biufUS":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array
