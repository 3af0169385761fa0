"""Connections to one daemon, kept open between requests. A thread has one to itself while it uses it.

They speak HTTP/1.1 themselves, since http.client takes longer over a call than a GPU takes over most jobs.
"""

import array
import contextlib
import io
import os
import re
import select
import socket
import ssl
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

Piece = bytes | memoryview

LONGEST_LINE = 64 << 10
# A body up to this size is sent with its headers, or is read in one piece.
SMALL_BODY = 64 << 10
STATUS_LINE = re.compile(rb"HTTP/1\.\d (\d{3}) ?(.*)")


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


class Incoming(io.RawIOBase):
    """A socket's bytes. File descriptors that come with them are added to `files`."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.is_unix = sock.family == socket.AF_UNIX
        self.files: list[File] = []

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.is_unix:
            return self.sock.recv_into(buffer)
        count, extras, _, _ = self.sock.recvmsg_into([buffer], socket.CMSG_SPACE(8), socket.MSG_CMSG_CLOEXEC)
        for level, kind, data in extras:
            if (level, kind) == (socket.SOL_SOCKET, socket.SCM_RIGHTS):
                self.files += map(File, array.array("i", data))
        return count


class Reply:
    """Its headers have been read, and their names are in lower case. `left` bytes of its body have not."""

    def __init__(self, reader: io.BufferedIOBase) -> None:
        self.status = 100
        while self.status < 200:
            line = reader.readline(LONGEST_LINE)
            if not (start := STATUS_LINE.match(line)):
                raise ConnectionError(f"not HTTP: {line[:40]!r}" if line else "the connection was closed")
            self.status, self.reason = int(start[1]), start[2].decode("latin-1").strip()
            self.headers = _read_headers(reader)
        self.ends_connection = self.headers.get("connection") == "close" or line.startswith(b"HTTP/1.0")
        length = "0" if self.status in (204, 304) else self.headers.get("content-length", "")
        if length.isdecimal():
            self.reader, self.left = reader, int(length)
            return
        is_chunked = self.headers.get("transfer-encoding") == "chunked"
        self.ends_connection |= not is_chunked
        body = _read_chunks(reader) if is_chunked else reader.read()
        self.reader, self.left = io.BytesIO(body), len(body)

    def _took(self, count: int, wanted: int) -> None:
        self.left -= count
        if count < wanted:
            raise ConnectionError("the reply was cut short")

    def read(self, size: int | None = None) -> bytes:
        """Exactly that much, or all the rest."""
        size = self.left if size is None else size
        data = self.reader.read(min(size, self.left))
        self._took(len(data), size)
        return data

    def fill(self, room: memoryview) -> None:
        self._took(self.reader.readinto(room[: self.left]), len(room))


def _read_headers(reader: io.BufferedIOBase) -> dict[str, str]:
    headers = {}
    while (line := reader.readline(LONGEST_LINE)) != b"\r\n":
        if not line:
            raise ConnectionError("the reply was cut short")
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    return headers


def _read_chunks(reader: io.BufferedIOBase) -> bytes:
    chunks: list[bytes] = []
    while line := re.match(rb"[0-9a-fA-F]+", reader.readline(LONGEST_LINE)):
        if not (size := int(line[0], 16)):
            _read_headers(reader)
            return b"".join(chunks)
        chunks.append(reader.read(size))
        reader.readline(LONGEST_LINE)
    raise ConnectionError("the reply was cut short")


class Connection:
    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.incoming = Incoming(sock)
        self.reader = io.BufferedReader(self.incoming)

    def send(self, method: str, target: str, headers: Mapping[str, str], body: Sequence[Piece]) -> None:
        lines = [f"{method} {target} HTTP/1.1", *[f"{name}: {value}" for name, value in headers.items()]]
        if not "".join(lines).isprintable():
            raise ValueError("the path or the token has a control character")
        size = sum(map(len, body))
        pieces: list[Piece] = ["\r\n".join([*lines, f"Content-Length: {size}\r\n\r\n"]).encode(), *body]
        # A daemon that refuses a large body answers and hangs up without reading it.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            for piece in [b"".join(pieces)] if size <= SMALL_BODY else pieces:
                self.sock.sendall(piece)

    def receive(self, watching: float) -> Reply:
        """It first watches for the reply for that many seconds, without sleeping."""
        if watching:
            watch, until = select.poll(), time.monotonic() + watching
            watch.register(self.sock, select.POLLIN)
            while not watch.poll(0) and time.monotonic() < until:
                pass
        return Reply(self.reader)

    def take_files(self) -> list[File]:
        files, self.incoming.files = self.incoming.files, []
        return files

    def close(self) -> None:
        """This cancels the job that it waits for."""
        self.sock.close()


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
        self.host = "localhost" if self.path else self.url.netloc.encode("idna").decode()
        self.timeout = timeout
        self.tls = (tls or ssl.create_default_context()) if self.url.scheme == "https" else None
        self.idle: list[Connection] = []
        self.process = os.getpid()
        self.closed = False

    def _connect(self) -> socket.socket:
        if self.path:
            with socket.socket(socket.AF_UNIX) as sock:
                sock.settimeout(self.timeout)
                sock.connect(self.path)
                return sock.dup()
        port = self.url.port or (443 if self.tls else 80)
        sock = socket.create_connection((self.url.hostname, port), self.timeout)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.tls.wrap_socket(sock, server_hostname=self.url.hostname) if self.tls else sock

    def take(self) -> Connection:
        """The caller closes it, or gives it back once it has read a whole reply."""
        if self.closed:
            raise ValueError("the client is closed")
        if self.process != os.getpid():  # a forked child must not talk on its parent's sockets
            self._close_idle()
            self.process = os.getpid()
        while True:
            try:
                connection = self.idle.pop()
            except IndexError:
                return Connection(self._connect())
            if not has_ended(connection.sock.fileno()):
                return connection
            connection.close()

    def give_back(self, connection: Connection) -> None:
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
