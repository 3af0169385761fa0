"""Arrays to and from a socket as npz, with no copy on the way.

numpy.savez and numpy.load would each copy every array and compute its CRC, which takes several times as long
as the transfer. So a request is a list of pieces that point into the user's arrays, with a CRC of 0, which
the daemon reads as "not computed". A reply is read member by member, straight into the arrays of the result.
"""

import functools
import io
import struct
from collections.abc import Mapping
from http.client import HTTPResponse, IncompleteRead
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .memory import Pool

Piece = bytes | memoryview

LOCAL_MAGIC = b"PK\3\4"
# Version, flags, method, time, date, CRC, both sizes, and the lengths of the name and the extra field.
FACTS = struct.Struct("<5H3I2H")
CENTRAL_REST = struct.Struct("<3H2I")
END = struct.Struct("<4s4H2IH")
NPY_PREFIX = struct.Struct("<8sH")
ALIGNMENT = 64
# A small array is copied beside its headers, since a piece of its own would cost a system call.
SMALLEST_PIECE = 32 << 10


def bytes_of(array: NDArray[Any]) -> memoryview:
    """The bytes in C order: the array's own, if it is contiguous."""
    return array.ravel().view(np.uint8).data


def write(arrays: Mapping[str, NDArray[Any]]) -> list[Piece]:
    pieces: list[Piece] = []
    small = directory = b""
    offset = 0
    for key, array in arrays.items():
        if offset + array.nbytes > 2**32 - 2**20:
            raise ValueError(f"with {key}, the request has over 4 GiB of arrays; upload some of them first")
        name = f"{key}.npy".encode()
        text = repr({"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}).encode()
        start = offset + len(LOCAL_MAGIC) + FACTS.size + len(name)
        text += b" " * (-(start + NPY_PREFIX.size + len(text) + 1) % ALIGNMENT) + b"\n"
        size = NPY_PREFIX.size + len(text) + array.nbytes
        facts = FACTS.pack(20, 0x800, 0, 0, 0x21, 0, size, size, len(name), 0)
        directory += b"PK\1\2\x14\0" + facts + CENTRAL_REST.pack(0, 0, 0, 0, offset) + name
        small += LOCAL_MAGIC + facts + name + NPY_PREFIX.pack(b"\x93NUMPY\1\0", len(text)) + text
        if array.nbytes < SMALLEST_PIECE:
            small += array.tobytes()
        else:
            pieces += [small, bytes_of(array)]
            small = b""
        offset = start + size
    end = END.pack(b"PK\5\6", 0, 0, len(arrays), len(arrays), len(directory), offset, 0)
    return [*pieces, small + directory + end]


def _read_exactly(reply: HTTPResponse, size: int) -> bytes:
    data = reply.read(size)
    if len(data) < size:
        raise IncompleteRead(data, size - len(data))
    return data


@functools.lru_cache(maxsize=256)
def _layout(header: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    shape, _, dtype = np.lib.format.read_array_header_1_0(io.BytesIO(header))
    if dtype.hasobject:
        raise ValueError("the reply has an array of Python objects")
    return shape, dtype


def read_npy(reply: HTTPResponse, pool: Pool) -> NDArray[Any]:
    prefix = _read_exactly(reply, NPY_PREFIX.size)
    array = pool.empty(*_layout(prefix[-2:] + _read_exactly(reply, NPY_PREFIX.unpack(prefix)[1])))
    room = bytes_of(array)
    while room:
        count = reply.readinto(room)
        if count == 0:
            raise IncompleteRead(b"", len(room))
        room = room[count:]
    return array


def read(reply: HTTPResponse, pool: Pool) -> dict[str, Any]:
    """The members of an npz that the daemon wrote, with scalars as Python's own."""
    columns = {}
    while _read_exactly(reply, len(LOCAL_MAGIC)) == LOCAL_MAGIC:
        *_, name_size, extra_size = FACTS.unpack(_read_exactly(reply, FACTS.size))
        name = _read_exactly(reply, name_size + extra_size)[:name_size].decode().removesuffix(".npy")
        array = read_npy(reply, pool)
        columns[name] = array if array.ndim else array.item()
    reply.read()
    return columns
