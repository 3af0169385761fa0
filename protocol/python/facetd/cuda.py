"""Arrays in a GPU's memory, through the CUDA driver's library and nothing else.

Work is ordered by waiting for the whole context, and not for single streams. PyTorch does not say which
stream is writing a tensor, and no library says which streams still read a result that it has dropped. The
wait covers them all, and the daemon finishes its own writes before it replies.
"""

import contextlib
import ctypes
import functools
import os
import sys
import weakref
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import dlpack
from .errors import Error
from .memory import Block, Loan, Pool, byte_size, size_class

LIBRARY = "libcuda.so.1"
# As in cuda.h, under the names that its macros give. Addresses on a device and handles have 64 bits.
SIGNATURES: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuDeviceGet": [c_void_p, c_int],
    "cuDeviceGetUuid_v2": [c_void_p, c_int],
    "cuDevicePrimaryCtxRetain": [c_void_p, c_int],
    "cuCtxGetDevice": [c_void_p],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuCtxPopCurrent_v2": [c_void_p],
    "cuCtxSynchronize": [],
    "cuPointerGetAttribute": [c_void_p, c_int, c_uint64],
    "cuMemAlloc_v2": [c_void_p, c_size_t],
    "cuMemFree_v2": [c_uint64],
    "cuMemcpyDtoD_v2": [c_uint64, c_uint64, c_size_t],
    "cuMemcpyDtoH_v2": [c_void_p, c_uint64, c_size_t],
    "cuMemcpyHtoD_v2": [c_uint64, c_void_p, c_size_t],
    "cuMemImportFromShareableHandle": [c_void_p, c_void_p, c_int],
    "cuMemAddressReserve": [c_void_p, c_size_t, c_size_t, c_uint64, c_uint64],
    "cuMemMap": [c_uint64, c_size_t, c_size_t, c_uint64, c_uint64],
    "cuMemSetAccess": [c_uint64, c_size_t, c_void_p, c_size_t],
    "cuMemRelease": [c_uint64],
    "cuMemUnmap": [c_uint64, c_size_t],
    "cuMemAddressFree": [c_uint64, c_size_t],
}
POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9
HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = 1
LOCATION_TYPE_DEVICE = 1
ACCESS_READ_WRITE = 3


def _check(status: int, function: Any, arguments: object) -> int:
    if status != 0:
        raise Error(0, "cuda", f"CUDA error {status} in {function.__name__}")
    return status


@functools.cache
def driver() -> Any:
    try:
        library = ctypes.CDLL(LIBRARY)
    except OSError as cause:
        raise Error(0, "cuda", f"there is no CUDA driver: {cause}") from cause
    for name, arguments in SIGNATURES.items():
        function = getattr(library, name)
        function.argtypes, function.errcheck = arguments, _check
    library.cuInit(0)
    return library


class Gpu:
    """One device, in the primary context that PyTorch, CuPy and the CUDA runtime share."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        self.driver = driver()
        self.context, device, uuid = c_void_p(), c_int(), ctypes.create_string_buffer(16)
        self.driver.cuDeviceGet(byref(device), ordinal)
        self.driver.cuDeviceGetUuid_v2(uuid, device)
        self.driver.cuDevicePrimaryCtxRetain(byref(self.context), device)
        self.uuid = uuid.raw.hex()
        self.pool = Pool()
        self.process = os.getpid()

    @contextlib.contextmanager
    def in_order(self) -> Iterator[Any]:
        """Gives the driver, for calls that follow all earlier work on the GPU and precede all later work."""
        cuda = self.driver
        cuda.cuCtxPushCurrent_v2(self.context)
        try:
            cuda.cuCtxSynchronize()
            yield cuda
            cuda.cuCtxSynchronize()
        finally:
            cuda.cuCtxPopCurrent_v2(byref(c_void_p()))

    def copy_in_order(self, copies: list[tuple[int, int, int]]) -> None:
        """Waits for all earlier work, and then for these copies: (target, source, bytes)."""
        cuda = self.driver
        cuda.cuCtxPushCurrent_v2(self.context)
        try:
            cuda.cuCtxSynchronize()
            for copy in copies:
                cuda.cuMemcpyDtoD_v2(*copy)
            if copies:
                cuda.cuCtxSynchronize()
        finally:
            cuda.cuCtxPopCurrent_v2(byref(c_void_p()))

    def _free_with(self, block: Block, *calls: tuple[Any, ...]) -> None:
        def free() -> None:
            if os.getpid() == self.process:  # CUDA does not survive a fork
                with contextlib.suppress(Error), self.in_order() as cuda:
                    for name, *arguments in calls:
                        getattr(cuda, name)(*arguments)

        weakref.finalize(block, free).atexit = False

    def map(self, file: int, size: int) -> Block:
        """The memory that the daemon exported as `file`."""
        handle, address = c_uint64(), c_uint64()
        with self.in_order() as cuda:
            cuda.cuMemImportFromShareableHandle(byref(handle), file, HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
            try:
                cuda.cuMemAddressReserve(byref(address), size, 0, 0, 0)
                cuda.cuMemMap(address, size, 0, handle, 0)
            finally:
                cuda.cuMemRelease(handle)  # the mapping keeps the memory
            block = Block(address.value, size)
            self._free_with(block, ("cuMemUnmap", address, size), ("cuMemAddressFree", address, size))
            cuda.cuMemSetAccess(
                address, size, (c_int * 3)(LOCATION_TYPE_DEVICE, self.ordinal, ACCESS_READ_WRITE), 1
            )
        return block

    def lend(self, size: int) -> Loan:
        """Memory of this process's own."""
        size = size_class(max(size, 1))
        block = self.pool.take(size)
        if not block:
            address = c_uint64()
            with self.in_order() as cuda:
                cuda.cuMemAlloc_v2(byref(address), size)
            block = Block(address.value, size)
            self._free_with(block, ("cuMemFree_v2", address))
        return Loan(self.pool, block)

    def upload(self, array: NDArray[Any]) -> "CudaArray":
        """For a contiguous column that came through the socket."""
        loan = self.lend(array.nbytes)
        if array.nbytes:
            with self.in_order() as cuda:
                cuda.cuMemcpyHtoD_v2(loan.block.address, array.ctypes.data, array.nbytes)
        return CudaArray(self, loan.block.address, array.shape, array.dtype, loan)


gpu_numbered = functools.cache(Gpu)


def current_gpu() -> Gpu:
    """That of this thread's context, or else the first."""
    cuda, ordinal = driver(), c_int(0)
    with contextlib.suppress(Error):
        cuda.cuCtxGetDevice(byref(ordinal))
    return gpu_numbered(ordinal.value)


@dataclass(eq=False)
class CudaArray:
    """A contiguous array on a GPU. `torch.from_dlpack` and `cupy.asarray` take it with no copy."""

    gpu: Gpu = field(repr=False)
    address: int = field(repr=False)
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    owner: Any = field(repr=False)

    @property
    def nbytes(self) -> int:
        return byte_size(self.shape, self.dtype)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        address = self.address if self.nbytes else 0
        return {"version": 3, "typestr": self.dtype.str, "shape": self.shape, "data": (address, False)}

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, self.gpu.ordinal

    def __dlpack__(self, **_: Any) -> object:
        interface = {
            "version": 3,
            "typestr": self.dtype.str,
            "shape": self.shape,
            "data": (self.address, False),
        }
        return dlpack.export(SimpleNamespace(__array_interface__=interface, owner=self), self.gpu.ordinal)

    def get(self) -> NDArray[Any]:
        """A copy in host memory."""
        array = np.empty(self.shape, self.dtype)
        if array.nbytes:
            with self.gpu.in_order() as cuda:
                cuda.cuMemcpyDtoH_v2(array.ctypes.data, self.address, array.nbytes)
        return array

    def like(self, other: Any) -> Any:
        """As an array of the library that made `other`, if that library can take it."""
        if _is_torch(other):  # given a capsule, it does not look up its stream
            return sys.modules["torch"].from_dlpack(self.__dlpack__())
        convert = getattr(sys.modules.get(type(other).__module__.partition(".")[0]), "from_dlpack", None)
        return convert(self) if convert else self


def _is_torch(value: Any) -> bool:
    """PyTorch builds both protocols in Python, so its tensors are quicker to ask directly."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


@functools.cache
def _numpy_dtype(torch_dtype: Any) -> np.dtype[Any]:
    return np.dtype(str(torch_dtype).removeprefix("torch."))


def is_on_gpu(value: Any) -> bool:
    if _is_torch(value):
        return bool(value.is_cuda)
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in (dlpack.CUDA, dlpack.CUDA_MANAGED)
    return hasattr(value, "__cuda_array_interface__")


def _is_contiguous(shape: tuple[int, ...], strides: tuple[int, ...] | None, step: int) -> bool:
    for size, stride in zip(shape[::-1], (strides or ())[::-1], strict=False):
        if size > 1 and stride != step:
            return 0 in shape
        step *= size
    return True


def view(value: Any) -> CudaArray:
    """Of an array that `is_on_gpu`, or of a contiguous copy that its own library makes."""
    if isinstance(value, CudaArray):
        return value
    if _is_torch(value):
        value = value.contiguous()
        gpu = gpu_numbered(value.get_device())
        return CudaArray(gpu, value.data_ptr(), tuple(value.shape), _numpy_dtype(value.dtype), value)
    if hasattr(value, "flags") and not value.flags["C_CONTIGUOUS"]:  # CuPy's
        value = value.copy(order="C")
    owner, interface = value, getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        owner, interface = dlpack.describe(value)
    shape, dtype, address = tuple(interface["shape"]), np.dtype(interface["typestr"]), interface["data"][0]
    if (
        not _is_contiguous(shape, interface.get("strides"), dtype.itemsize)
        or interface.get("mask") is not None
    ):
        raise ValueError("an array on a GPU must be contiguous in C order, with no mask")
    if 0 in shape:
        return CudaArray(current_gpu(), 0, shape, dtype, owner)
    ordinal = c_int()
    driver().cuPointerGetAttribute(byref(ordinal), POINTER_ATTRIBUTE_DEVICE_ORDINAL, address)
    return CudaArray(gpu_numbered(ordinal.value), address, shape, dtype, owner)
