"""Carries a request to the daemon and its answer back, and repeats it when that is safe.

A 429 or a 503 says that nothing was done, so any request is sent again after its Retry-After. When a
connection breaks, the request may have been carried out. It is then sent again only if doing it twice does
no harm, which rules out deletions and the steps of worlds and canvases.
"""

import json
import random
import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from . import npz
from .connections import Connections, File, Reply
from .errors import Error, unreachable
from .memory import Pool
from .parameters import Message

MOST_BREAKS = 3
PAUSE = 0.1


@dataclass
class Answer:
    fields: dict[str, Any]
    content: bytes | None
    media_type: str
    headers: Mapping[str, str]
    files: list[File]


class Repeat(Exception):
    """The request failed, but may be sent again after `seconds`."""

    def __init__(self, error: Error, seconds: float, broke: bool = False) -> None:
        self.error = error
        self.seconds = seconds
        self.broke = broke


def _problem(reply: Reply) -> tuple[str, str]:
    """The code and the detail."""
    body = reply.read()
    try:
        document = json.loads(body)
        return document["code"], document["detail"]
    except (ValueError, KeyError, TypeError):  # a proxy's own page
        return "http_error", body.decode(errors="replace")[:200].strip() or reply.reason


class Transport:
    def __init__(
        self,
        address: str,
        token: str | None,
        timeout: float | None,
        patience: float,
        tls: ssl.SSLContext | None,
    ) -> None:
        self.address = address
        self.connections = Connections(address, timeout, tls)
        self.headers = {"Host": self.connections.host}
        if token:
            self.headers["Authorization"] = f"Bearer {token.strip()}"
        self.patience = patience
        self.pool = Pool()
        self.has_answered = False

    def close(self) -> None:
        self.connections.close()
        self.pool.close()

    def _read(self, reply: Reply, files: list[File]) -> Answer:
        headers = reply.headers
        media_type = headers.get("content-type", "").partition(";")[0]
        content = None
        if media_type == "application/x-npz":
            fields = npz.read(reply, self.pool)
        elif media_type == "application/x-npy":
            fields = {"array": npz.read_npy(reply, self.pool)}
            reply.read()
        elif media_type == "application/json":
            fields = json.loads(reply.read())
        else:
            fields, content = json.loads(headers.get("facetd-result", "{}")), reply.read()
        return Answer(fields, content, media_type, headers, files)

    def attempt(self, method: str, path: str, message: Message, repeatable: bool) -> Answer:
        """One try. It raises Error, or Repeat."""
        connections, connection, is_reusable = self.connections, None, False
        target = connections.prefix + path + ("?" + message.query if message.query else "")
        try:
            connection = connections.take()
            connection.send(method, target, self.headers | message.headers, message.body)
            reply = connection.receive(message.watching)
            self.has_answered = True
            files = connection.take_files()
            outcome = self._read(reply, files) if reply.status < 300 else _problem(reply)
            is_reusable = not reply.ends_connection
        except OSError as cause:
            sent = connection is not None
            detail = f"no answer from facetd at {self.address}: {str(cause) or type(cause).__name__}"
            # A daemon that has answered before may be restarting. One that never has is a wrong address.
            if isinstance(cause, TimeoutError) or not (repeatable if sent else self.has_answered):
                raise unreachable(detail) from cause
            raise Repeat(unreachable(detail), PAUSE, broke=sent) from cause
        finally:
            if connection and is_reusable:
                connections.give_back(connection)
            elif connection:
                connection.close()
        if isinstance(outcome, Answer):
            return outcome
        # An exception in a local would be a cycle, and keep the caller's arrays until a garbage collection.
        if reply.status in (429, 503):
            wait = reply.headers.get("retry-after", "")
            raise Repeat(Error(reply.status, *outcome), int(wait) if wait.isdigit() else 1)
        raise Error(reply.status, *outcome)

    def persist(self, attempt: Callable[[], Answer]) -> Answer:
        deadline, breaks = time.monotonic() + self.patience, 0
        while True:
            try:
                return attempt()
            except Repeat as repeat:
                breaks += repeat.broke
                if breaks == MOST_BREAKS or time.monotonic() + repeat.seconds > deadline:
                    raise Error(*repeat.error.args) from repeat.__cause__
                time.sleep(repeat.seconds * random.SystemRandom().uniform(1, 1.25))

    def send(self, method: str, path: str, message: Message, repeatable: bool = True) -> Answer:
        return self.persist(lambda: self.attempt(method, path, message, repeatable))
