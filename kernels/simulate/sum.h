#pragma once

#include "kernels/device/stream.h"

// The sum of the terms, in an order that depends only on their count. It lies in scratch memory.
DeviceF64 sum_in_order(Stream *stream, DeviceF64 terms, uint32_t count);
