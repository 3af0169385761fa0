// The CRC-32 of zip archives.
#pragma once

#include "kernels/base/bytes.h"

// Continues `crc`, which is 0 at the start. One thread takes about as long over a large array as a socket
// does, so a long run is shared among several.
uint32_t crc32_continue(uint32_t crc, Bytes bytes);
