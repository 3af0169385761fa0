"""Large blocks of memory that are used again once nobody refers to them.

The first touch of a fresh page costs more than reading it from a socket, and sharing it costs more still. So
a large result lies in a Block, through a Loan that its arrays refer to. When the last of those arrays goes,
the Loan goes, and gives the block back to its pool. A result therefore never changes while any part of it is
held.
"""

import math
import os
import threading
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGE = 128 << 10
ALLOWED_WASTE = 2 << 20  # a GPU's smallest segment
MOST_IDLE_BYTES = 1 << 30
MOST_IDLE_BLOCKS = 32

# The garbage collector may give a block back at any point, also in a thread that has this.
lock = threading.RLock()
forks = 0


def _after_fork() -> None:
    global forks
    forks += 1
    lock.release()


def _in_child() -> None:
    global forks, lock
    forks += 1
    lock = threading.RLock()


os.register_at_fork(before=lambda: lock.acquire(), after_in_parent=_after_fork, after_in_child=_in_child)


def size_class(size: int) -> int:
    """Rounds up by at most an eighth, so that results of about one size fit the same block."""
    step = 1 << max(size.bit_length() - 4, 0)
    return -(-size // step) * step


def byte_size(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    return math.prod(shape) * dtype.itemsize


@dataclass(eq=False)
class Block:
    """It frees its memory when it is dropped."""

    address: int
    size: int
    keeps: Any = None
    reusable: bool = True
    segment: str = ""  # its id, while the daemon has it too


class Pool:
    """Idle blocks, the most recently used last."""

    def __init__(self) -> None:
        self.idle: list[Block] = []
        self.closed = False

    def remove(self, blocks: list[Block]) -> None:
        self.idle = [block for block in self.idle if block not in blocks]

    def take(self, size: int) -> Block | None:
        with lock:
            fitting = [block for block in self.idle[::-1] if size <= block.size <= 2 * size + ALLOWED_WASTE]
            best = sorted(fitting, key=lambda block: block.size)[:1]
            self.remove(best)
            return best[0] if best else None

    def give_back(self, block: Block) -> None:
        if self.closed or not block.reusable:
            return
        with lock:
            idle = [*self.idle, block][-MOST_IDLE_BLOCKS:]
            while sum(older.size for older in idle[:-1]) > MOST_IDLE_BYTES:
                del idle[0]
            self.idle = idle

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """As numpy.empty, in a pool of private memory."""
        size = byte_size(shape, dtype)
        if size < LARGE:
            return np.empty(shape, dtype)
        block = self.take(size)
        if not block:
            memory = np.empty(size_class(size), np.uint8)
            block = Block(memory.ctypes.data, memory.size, memory)
        return Loan(self, block).array(0, shape, dtype)

    def close(self) -> None:
        self.closed = True
        self.idle = []


class Loan:
    def __init__(self, pool: Pool, block: Block) -> None:
        self.pool = pool
        self.block = block
        self.forks = forks

    def array(self, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """In a block of host memory."""
        interface = {
            "version": 3,
            "typestr": dtype.str,
            "shape": shape,
            "data": (self.block.address + offset, False),
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, loan=self))

    def __del__(self) -> None:
        if self.forks == forks:  # or else the other process may still hold its arrays
            self.pool.give_back(self.block)


def loan_of(array: Any) -> Loan | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return getattr(array, "loan", None) if isinstance(array, SimpleNamespace) else None
