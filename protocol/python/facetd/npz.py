"""Arrays to and from a socket as npz, with no copy on the way.

numpy.savez and numpy.load would each copy every array and compute its CRC, which takes several times as long
as the transfer. So a request is a list of pieces that point into the user's arrays, with a CRC of 0, which
the daemon reads as "not computed". A reply is read member by member, straight into the arrays of the result.
"""

import functools
import io
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .connections import SMALL_BODY, Piece, Reply
from .memory import Pool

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


@functools.lru_cache(maxsize=256)
def _layout(header: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    shape, _, dtype = np.lib.format.read_array_header_1_0(io.BytesIO(header))
    if dtype.hasobject:
        raise ValueError("the reply has an array of Python objects")
    return shape, dtype


def read_npy(reply: Reply, pool: Pool) -> NDArray[Any]:
    prefix = reply.read(NPY_PREFIX.size)
    array = pool.empty(*_layout(prefix[-2:] + reply.read(NPY_PREFIX.unpack(prefix)[1])))
    reply.fill(bytes_of(array))
    return array


def _read_small(body: bytes) -> dict[str, Any]:
    columns, at = {}, 0
    while body.startswith(LOCAL_MAGIC, at):
        name_size, extra_size = FACTS.unpack_from(body, at + len(LOCAL_MAGIC))[-2:]
        name = at + len(LOCAL_MAGIC) + FACTS.size
        header = name + name_size + extra_size + NPY_PREFIX.size
        values = header + NPY_PREFIX.unpack_from(body, header - NPY_PREFIX.size)[1]
        shape, dtype = _layout(body[header - 2 : values])
        array = np.ndarray(shape, dtype, body, values)
        columns[body[name : name + name_size].decode().removesuffix(".npy")] = (
            array.copy() if shape else array.item()
        )
        at = values + array.nbytes
    return columns


def read(reply: Reply, pool: Pool) -> dict[str, Any]:
    """The members of an npz that the daemon wrote, with scalars as Python's own."""
    if reply.left <= SMALL_BODY:
        return _read_small(reply.read())
    columns = {}
    while reply.read(len(LOCAL_MAGIC)) == LOCAL_MAGIC:
        *_, name_size, extra_size = FACTS.unpack(reply.read(FACTS.size))
        name = reply.read(name_size + extra_size)[:name_size].decode().removesuffix(".npy")
        array = read_npy(reply, pool)
        columns[name] = array if array.ndim else array.item()
    reply.read()
    return columns
