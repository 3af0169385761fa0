"""DLPack capsules for arrays on a GPU, in the unversioned form that every library takes."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

CUDA, CUDA_MANAGED = 2, 13
KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


_pointer_of = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _tensor_in(capsule: object) -> DLTensor:
    return DLTensor.from_address(_pointer_of(capsule, b"dltensor"))


def describe(array: Any) -> tuple[object, dict[str, Any]]:
    """A capsule, which keeps the memory until it is dropped, and the array's __cuda_array_interface__."""
    capsule = array.__dlpack__()
    tensor = _tensor_in(capsule)
    if tensor.code not in KINDS or tensor.lanes != 1:
        raise TypeError(
            f"an array must hold real numbers of a type that NumPy has, not DLPack's {tensor.code}"
        )
    width = tensor.bits // 8
    return capsule, {
        "typestr": f"<{KINDS[tensor.code]}{width}",
        "shape": tensor.shape[: tensor.ndim],
        "strides": [width * stride for stride in tensor.strides[: tensor.ndim]] if tensor.strides else None,
        "data": ((tensor.data or 0) + tensor.byte_offset, False),
    }


def export(holder: Any, ordinal: int) -> object:
    """`holder` has an __array_interface__ whose address is on that GPU.

    NumPy makes the capsule, which never reads the values, and only its device is changed. So the deleter is
    NumPy's C function, which is safe to call from any thread and while Python exits, as one of ctypes is not.
    """
    capsule = np.asarray(holder).__dlpack__()
    tensor = _tensor_in(capsule)
    tensor.device_type, tensor.device_id = CUDA, ordinal
    return capsule
