"""Connections to one daemon, kept open between requests. A thread has one to itself while it uses it."""

import array
import contextlib
import http.client
import os
import select
import socket
import ssl
import weakref
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

Connection = http.client.HTTPConnection


def has_ended(descriptor: int) -> bool:
    """Whether the other end has closed a socket or a pipe on which it had nothing to say."""
    watch = select.poll()
    watch.register(descriptor, select.POLLIN)
    return bool(watch.poll(0))


class File:
    """A file descriptor that is closed when this is dropped."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)


class UnixSocket(socket.socket):
    """Adds the file descriptors that arrive to `files`."""

    files: list[File]

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        count, extras, _, _ = self.recvmsg_into([buffer], socket.CMSG_SPACE(8), socket.MSG_CMSG_CLOEXEC)
        for level, kind, data in extras:
            if (level, kind) == (socket.SOL_SOCKET, socket.SCM_RIGHTS):
                self.files += map(File, array.array("i", data))
        return count


class QuickResponse(http.client.HTTPResponse):
    """The library reads headers with its email parser, which is a third of the cost of a call."""

    def begin(self) -> None:
        self.status = 100
        while self.status < 200:
            version, _, rest = self.fp.readline().decode("latin-1").strip().partition(" ")
            if not version.startswith("HTTP/1.") or not rest[:3].isdigit():
                raise http.client.HTTPException(
                    f"not HTTP: {version!r}" if version else "the connection was closed"
                )
            self.status, self.reason, self.headers = int(rest[:3]), rest[4:], http.client.HTTPMessage()
            fields = {}
            while line := self.fp.readline().decode("latin-1").strip():
                name, _, value = line.partition(":")
                fields[name.lower()] = value.strip()
                self.headers.set_raw(name, value.strip())
        self.chunked, self.chunk_left = fields.get("transfer-encoding") == "chunked", None
        length = "0" if self.status in (204, 304) else fields.get("content-length")
        self.length = int(length) if length and not self.chunked else None
        self.will_close = fields.get("connection") == "close" or (self.length is None and not self.chunked)


class UnixConnection(Connection):
    response_class = QuickResponse

    def __init__(self, path: str, timeout: float | None) -> None:
        super().__init__("localhost", timeout=timeout)
        self.path = path
        self.files: list[File] = []

    def connect(self) -> None:
        self.sock = UnixSocket(socket.AF_UNIX)
        self.sock.files = self.files
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.path)


def take_files(connection: Connection) -> list[File]:
    if not isinstance(connection, UnixConnection):
        return []
    files, connection.files[:] = connection.files[:], []
    return files


class Connections:
    def __init__(self, address: str, timeout: float | None, tls: ssl.SSLContext | None) -> None:
        self.path = address.removeprefix("unix:") if address.startswith("unix:") else None
        self.url = urlsplit(address if "://" in address else f"http://{address}")
        if not self.path and (self.url.scheme not in ("http", "https") or not self.url.hostname):
            raise ValueError(
                f"the address must be http://HOST:PORT, https://HOST:PORT or unix:PATH, not {address!r}"
            )
        # A proxy may serve the daemon under a path.
        self.prefix = "" if self.path else self.url.path.rstrip("/")
        self.timeout = timeout
        self.tls = tls
        self.idle: list[Connection] = []
        self.process = os.getpid()
        self.closed = False

    def _new(self) -> Connection:
        if self.path:
            return UnixConnection(self.path, self.timeout)
        if self.url.scheme == "https":
            return http.client.HTTPSConnection(self.url.netloc, timeout=self.timeout, context=self.tls)
        return Connection(self.url.netloc, timeout=self.timeout)

    def _take(self) -> Connection:
        if self.closed:
            raise ValueError("the client is closed")
        if self.process != os.getpid():  # a forked child must not talk on its parent's sockets
            self._close_idle()
            self.process = os.getpid()
        try:
            connection = self.idle.pop()
        except IndexError:
            return self._new()
        if connection.sock and has_ended(connection.sock.fileno()):
            connection.close()
        return connection

    @contextlib.contextmanager
    def use(self) -> Iterator[Connection]:
        """A connection, which may still have to connect. An exception closes it, and so cancels its job."""
        connection = self._take()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        self.idle.append(connection)
        if self.closed:
            self._close_idle()

    def _close_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self.idle.pop().close()

    def close(self) -> None:
        self.closed = True
        self._close_idle()
