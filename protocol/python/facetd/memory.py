"""Large blocks of memory that are used again once nobody refers to them.

The first touch of a fresh page costs more than reading it from a socket. So a large result lies in a Block,
through a Loan that is the base of its arrays. When the last of those arrays goes, the Loan goes, and gives
the block back to its pool. A result therefore never changes while the user holds any part of it.
"""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGE = 256 << 10
MOST_IDLE_BYTES = 1 << 30
MOST_IDLE_BLOCKS = 32


def size_class(size: int) -> int:
    """Rounds up by at most an eighth, so that results of about one size fit the same block."""
    step = 1 << max(size.bit_length() - 4, 0)
    return -(-size // step) * step


class Block:
    address: int
    size: int


class PrivateBlock(Block):
    def __init__(self, size: int) -> None:
        self.memory = np.empty(size_class(size), np.uint8)
        self.address, self.size = self.memory.ctypes.data, self.memory.size


class Pool:
    """Idle blocks, the most recently used last. A block that is dropped from here frees itself."""

    def __init__(self) -> None:
        self.idle: list[Block] = []
        self.lock = threading.RLock()  # the garbage collector may give a block back at any point
        self.closed = False

    def take(self, size: int) -> Block | None:
        with self.lock:
            fitting = [block for block in self.idle[::-1] if size <= block.size <= 2 * size]
            best = min(fitting, key=lambda block: block.size, default=None)
            self.idle = [block for block in self.idle if block is not best]
            return best

    def give_back(self, block: Block) -> None:
        with self.lock:
            self.idle.append(block)
            while self.idle and (
                self.closed
                or len(self.idle) > MOST_IDLE_BLOCKS
                or sum(older.size for older in self.idle[:-1]) > MOST_IDLE_BYTES
            ):
                del self.idle[0]

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """As numpy.empty."""
        size = byte_size(shape, dtype)
        if size < LARGE:
            return np.empty(shape, dtype)
        return Loan(self, self.take(size) or PrivateBlock(size)).array(0, shape, dtype)

    def close(self) -> None:
        self.closed = True
        self.idle = []


def byte_size(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    return math.prod(shape) * dtype.itemsize


class Loan:
    def __init__(self, pool: Pool, block: Block) -> None:
        self.pool = pool
        self.block = block
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (block.size,),
            "data": (block.address, False),
        }

    def array(self, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        return np.asarray(self)[offset : offset + byte_size(shape, dtype)].view(dtype).reshape(shape)

    def __del__(self) -> None:
        self.pool.give_back(self.block)
