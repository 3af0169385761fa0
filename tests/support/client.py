"""A small client of facetd, on one connection that it keeps open."""

import http.client
import io
import json as json_module
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import urlencode

import numpy as np


def npy(array: Any) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npz(**arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def to_json(value: Any) -> str:
    return json_module.dumps(value, default=lambda array: array.tolist())


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    def __repr__(self) -> str:
        return f"Reply({self.status}, {self.body[:400]!r})"

    def ok(self) -> "Reply":
        assert 200 <= self.status < 300, self
        return self

    def json(self) -> Any:
        return json_module.loads(self.ok().body)

    def npz(self) -> dict[str, Any]:
        return dict(np.load(io.BytesIO(self.ok().body)))

    def image(self) -> Any:
        """The PNG's pixels, or its first frame's."""
        from PIL import Image

        return np.asarray(Image.open(io.BytesIO(self.ok().body)))

    def problem(self, status: int, *words: str) -> Any:
        """The problem document, which must have this status and these words in its detail."""
        assert self.status == status, self
        document = json_module.loads(self.body)
        assert all(word in document["detail"] for word in words), (words, document)
        return document

    def timing(self) -> dict[str, float]:
        """Server-Timing, in milliseconds."""
        parts = (part.strip().split(";dur=") for part in self.headers["Server-Timing"].split(","))
        return {name: float(value) for name, value in parts}


Checker = Callable[[str, str, Reply], None]


class Client:
    """For one thread. Keyword arguments besides `json` and `headers` go in the query string."""

    def __init__(self, port: int, check: Checker | None = None, headers: Mapping[str, str] | None = None):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.check = check
        self.headers = dict(headers or {})
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)

    def another(self) -> "Client":
        return Client(self.port, self.check, self.headers)

    def close(self) -> None:
        self.connection.close()

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
        **query: Any,
    ) -> None:
        """Sends a request and leaves its reply for `receive`."""
        texts = {name: value if isinstance(value, str) else to_json(value) for name, value in query.items()}
        target = path + ("&" if "?" in path else "?") + urlencode(texts) if texts else path
        if json is not None:
            body = to_json(json).encode()
        self.sent = method, target
        self.connection.request(method, target, body, {**self.headers, **(headers or {})})

    def receive(self) -> Reply:
        response = self.connection.getresponse()
        reply = Reply(response.status, response.headers, response.read())
        if self.check:
            self.check(*self.sent, reply)
        return reply

    def request(self, method: str, path: str, body: Any = None, **rest: Any) -> Reply:
        try:
            self.send(method, path, body, **rest)
            return self.receive()
        except BaseException:
            self.close()
            raise

    def get(self, path: str, **rest: Any) -> Reply:
        return self.request("GET", path, **rest)

    def post(self, path: str, body: Any = None, **rest: Any) -> Reply:
        return self.request("POST", path, body, **rest)

    def put(self, path: str, body: Any = None, **rest: Any) -> Reply:
        return self.request("PUT", path, body, **rest)

    def delete(self, path: str, **rest: Any) -> Reply:
        return self.request("DELETE", path, **rest)

    def upload(self, file: bytes) -> str:
        """Stores a mesh file, and gives its id."""
        return str(self.post("/v1/meshes", file).json()["id"])

    def upload_mesh(self, vertices: Any, faces: Any) -> str:
        return self.upload(npz(vertices=vertices, faces=faces))
