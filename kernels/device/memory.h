// Pointers to device memory. They have types of their own so that a host pointer, which would work on the
// CPU and fault on a GPU, does not compile as a kernel's argument. Only kernels may follow `at`.
#pragma once

#include "kernels/geometry/mesh.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define DEVICE_POINTER(Name, Element) \
    typedef struct Name {             \
        Element *at;                  \
    } Name
// NOLINTEND(bugprone-macro-parentheses)

DEVICE_POINTER(DeviceU8, uint8_t);
DEVICE_POINTER(DeviceU16, uint16_t);
DEVICE_POINTER(DeviceU32, uint32_t);
DEVICE_POINTER(DeviceI32, int32_t);
DEVICE_POINTER(DeviceU64, uint64_t);
DEVICE_POINTER(DeviceF32, float);
DEVICE_POINTER(DeviceF64, double);
DEVICE_POINTER(DeviceVec2, Vec2);
DEVICE_POINTER(DeviceVec3, Vec3);
DEVICE_POINTER(DeviceDVec3, DVec3);
DEVICE_POINTER(DeviceBoxes, Box);
DEVICE_POINTER(DeviceTriangles, Triangle);
DEVICE_POINTER(DeviceColors, Color);
DEVICE_POINTER(DeviceTangents, Tangent);
