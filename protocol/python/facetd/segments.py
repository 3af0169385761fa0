"""Memory that is shared with a daemon on this machine. docs/internals/segments.md gives the protocol.

A Place is host memory or one GPU's, with a pool of segments there. An Exchange is one try at a job: it puts
the large inputs in segments, offers idle ones for the columns, and finds the columns that the reply names.
Whatever cannot go in a segment goes through the socket, so a full budget costs only speed.
"""

import ctypes
import mmap
import os
import threading
import warnings
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import memory
from .connections import has_ended
from .cuda import CudaArray, Gpu
from .errors import Error
from .memory import LARGE, Block, Loan, Pool, loan_of
from .parameters import Message, Parameters
from .transport import Answer, Repeat, Transport

# Past this many, the oldest results that the user holds stop being segments, and become plain memory.
MOST_HELD_RESULTS = 16
# A tensor up to this size goes in the request, since it may stand for a plain vector or matrix.
SMALL_TENSOR = 1024
# Most jobs on tensors end within this many seconds, and a thread that has slept is slow to start again.
WATCHING = 0.003
SMALLEST_COPY_SHARE = 4 << 20
DTYPES = {np.dtype(code): np.dtype(code).name for code in "?bBhHiIqQfd"}

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def _map_host(file: int, size: int) -> Block:
    """Python's own mmap would keep a file descriptor open for every result."""
    address = _libc.mmap(
        None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | mmap.MAP_POPULATE, file, 0
    )
    if address == -1:
        raise MemoryError(f"cannot map a segment of {size} bytes: {os.strerror(ctypes.get_errno())}")
    block = Block(address, size)
    weakref.finalize(block, _libc.munmap, address, size).atexit = False
    return block


def _copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Several threads copy about three times as fast as one."""
    count = max(1, min(source.nbytes // SMALLEST_COPY_SHARE, 4, len(source)))
    first, *others = zip(np.array_split(target, count), np.array_split(source, count), strict=True)
    threads = [threading.Thread(target=np.copyto, args=pair) for pair in others]
    for thread in threads:
        thread.start()
    np.copyto(*first)
    for thread in threads:
        thread.join()


def _end_lease(block: Block) -> None:
    block.segment, block.reusable, block.keeps = "", False, None


def _is_alive(block: Block) -> bool:
    """A daemon that has restarted no longer has it."""
    lease = block.keeps
    if lease and has_ended(lease.descriptor):
        _end_lease(block)
    return bool(block.segment)


_leased: weakref.WeakSet[Block] = weakref.WeakSet()


def _end_all_leases() -> None:
    for block in list(_leased):
        _end_lease(block)


os.register_at_fork(after_in_child=_end_all_leases)


class Place(Pool):
    def __init__(self, transport: Transport, gpu: Gpu | None) -> None:
        super().__init__()
        self.transport = transport
        self.gpu = gpu
        self.name = gpu.uuid if gpu else "host"
        self.blocks: weakref.WeakSet[Block] = weakref.WeakSet()
        self.results: list[weakref.ref[Loan]] = []
        self.closed = not transport.connections.path

    def adopt(self, answer: Answer) -> Block:
        """The new segment that came with an answer."""
        if len(answer.files) != 2:
            raise Error(
                0, "no_descriptors", "a segment came without its files; is the limit on open files used up?"
            )
        id, size = answer.headers["facetd-segment"].split()
        file, lease = answer.files
        block = (self.gpu.map if self.gpu else _map_host)(file.descriptor, int(size))
        block.segment, block.keeps = id, lease
        with memory.lock:
            self.blocks.add(block)
            _leased.add(block)
        return block

    def _make(self, size: int) -> Block | None:
        try:
            message = Message(f"size={size}&memory=%22{self.name}%22")
            return self.adopt(self.transport.attempt("POST", "/v1/segments", message, repeatable=True))
        except Repeat:
            return None
        except Error as error:
            # An older daemon, a proxy, or a GPU that the daemon does not use or cannot share.
            if error.status in (400, 404) or error.code in ("cuda", "no_descriptors"):
                self.closed = True
            if error.code in ("cuda", "unsupported_format"):
                warnings.warn(f"tensors will pass through host memory: {error}", stacklevel=2)
            return None

    def lend(self, size: int) -> Loan | None:
        while not self.closed and (block := self.take(size)):
            if _is_alive(block):
                return Loan(self, block)
        block = None if self.closed else self._make(size)
        if not block and self.idle and not self.closed:
            self.idle = []
            block = self._make(size)
        return Loan(self, block) if block else None

    def holding(self, array: CudaArray) -> Block | None:
        """The segment that an array already lies in. Its library keeps the loan, out of sight."""
        with memory.lock:
            blocks = list(self.blocks)
        for block in blocks:
            if 0 <= array.address - block.address <= block.size - array.nbytes and _is_alive(block):
                return block
        return None

    def take_one_of_each_size(self) -> list[Block]:
        with memory.lock:
            blocks = list({block.size: block for block in self.idle}.values())
            self.remove(blocks)
        return [block for block in blocks if _is_alive(block)]

    def note_result(self, loan: Loan) -> None:
        with memory.lock:
            held = [*filter(None, (each() for each in self.results)), loan]
            for old in held[:-MOST_HELD_RESULTS]:
                _end_lease(old.block)
            self.results = [weakref.ref(each) for each in held[-MOST_HELD_RESULTS:]]

    def close(self) -> None:
        super().close()
        for block in list(self.blocks):
            _end_lease(block)


class Places:
    def __init__(self, transport: Transport) -> None:
        self.host = Place(transport, None)
        self.gpus: dict[Gpu, Place] = {}

    def on(self, gpu: Gpu) -> Place:
        if gpu not in self.gpus:
            place = Place(self.host.transport, gpu)
            place.lend(1)  # to learn that sharing works before a result depends on it
            self.gpus.setdefault(gpu, place)
        return self.gpus[gpu]

    def close(self) -> None:
        for place in (self.host, *self.gpus.values()):
            place.close()


def _name(block: Block, offset: int, array: NDArray[Any] | CudaArray) -> str:
    return f"segment:{block.segment}:{offset}:{DTYPES[array.dtype]}:{'x'.join(map(str, array.shape))}"


class Exchange:
    """`gpu` is where the columns are wanted, or None. Dropping an exchange gives its segments back."""

    def __init__(self, places: Places, gpu: Gpu | None) -> None:
        self.places = places
        self.place = places.on(gpu) if gpu and not places.on(gpu).closed else places.host
        self.loans: list[Loan] = []
        self.copies: list[tuple[int, int, int]] = []
        self.offered: dict[str, Block] = {}

    def put(self, array: NDArray[Any] | CudaArray) -> NDArray[Any] | str:
        """The array's name in a segment, or else its values for the request."""
        if isinstance(array, CudaArray):
            suits = array.gpu is self.place.gpu and array.dtype in DTYPES and array.nbytes > SMALL_TENSOR
            if suits and (block := self.place.holding(array)):
                return _name(block, array.address - block.address, array)
            loan = self.place.lend(array.nbytes) if suits else None
            if not loan:
                return self.put(array.get())
            self.copies.append((loan.block.address, array.address, array.nbytes))
        elif array.dtype not in DTYPES or array.nbytes < LARGE:
            return array
        elif (
            (own := loan_of(array))
            and own.pool is self.places.host
            and array.flags.c_contiguous
            and _is_alive(own.block)
        ):
            return _name(own.block, array.ctypes.data - own.block.address, array)
        elif loan := self.places.host.lend(array.nbytes):
            _copy(loan.array(0, array.shape, array.dtype), array)
        else:
            return array
        self.loans.append(loan)
        return _name(loan.block, 0, array)

    def offer(self) -> dict[str, str]:
        """After the last `put`. Gives the request's headers."""
        if self.place.closed:
            return {}
        self.offered = {block.segment: block for block in self.place.take_one_of_each_size()}
        if self.place.gpu:  # this also waits for kernels that still read an earlier result in these blocks
            self.place.gpu.copy_in_order(self.copies)
        return {"Facetd-Segments": ", ".join([self.place.name, *self.offered])}

    def abandon(self) -> None:
        """With no answer, the daemon may still be using these segments, so they must not be used again."""
        for block in (*self.offered.values(), *(loan.block for loan in self.loans)):
            _end_lease(block)

    def receive(self, answer: Answer) -> None:
        """Puts arrays in place of their names."""
        if "facetd-segment" in answer.headers:
            block = self.place.adopt(answer)
            self.offered[block.segment] = block
        loans = {id: Loan(self.place, block) for id, block in self.offered.items()}
        used = None
        for column, text in answer.fields.items():
            parts = text.split(":") if isinstance(text, str) else ()
            if len(parts) == 5 and parts[0] == "segment" and parts[1] in loans:
                used, offset = loans[parts[1]], int(parts[2])
                shape, dtype = tuple(map(int, parts[4].split("x"))), np.dtype(parts[3])
                if self.place.gpu:
                    answer.fields[column] = CudaArray(
                        self.place.gpu, used.block.address + offset, shape, dtype, used
                    )
                else:
                    answer.fields[column] = used.array(offset, shape, dtype)
        if used:
            self.place.note_result(used)


def run_job(places: Places, path: str, parameters: Parameters, gpu: Gpu | None, repeatable: bool) -> Answer:
    """One try, through segments if they serve."""
    transport, exchange = places.host.transport, Exchange(places, gpu)
    message = parameters.message(exchange.put)
    message.headers |= exchange.offer()
    message.watching = WATCHING if exchange.place.gpu else 0
    try:
        answer = transport.attempt("POST", path, message, repeatable)
    except BaseException as error:
        exchange.abandon()
        # The job did not run. Through the socket it may, since arrays then pass through the device in slices.
        uses_segments = "Facetd-Segments" in message.headers
        if (
            uses_segments
            and isinstance(error, Error)
            and (error.code == "memory_limit" or " segment " in error.detail)
        ):
            return transport.attempt("POST", path, parameters.message(), repeatable)
        raise
    exchange.receive(answer)
    return answer
