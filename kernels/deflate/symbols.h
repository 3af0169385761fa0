// The alphabets of deflate (RFC 1951). Literals and lengths come first, then the distances.
#pragma once

#include "kernels/maths/maths.h"

enum {
    END_OF_BLOCK = 256,
    FIRST_LENGTH = 257,
    LONGEST_LENGTH = 285,
    FIRST_DISTANCE = 286,
    DISTANCE_SYMBOLS = 30,
    SYMBOL_COUNT = FIRST_DISTANCE + DISTANCE_SYMBOLS,
    SHORTEST_MATCH = 3,
    LONGEST_MATCH = 258,
};

typedef struct HuffmanCode {
    ALIGNED(4) uint16_t bits; // reversed, as deflate packs them
    uint16_t length;
} HuffmanCode;

// How many extra bits follow a value's symbol, where each doubling of the value has 2^`precision` symbols.
PORTABLE uint32_t extra_bit_count(uint32_t value, uint32_t precision) {
    return max_u32(bit_width_u32(value), precision + 1) - precision - 1;
}

enum { LENGTH_PRECISION = 2, DISTANCE_PRECISION = 1 };

// The same for a symbol.
PORTABLE uint32_t extra_bits_after(uint32_t symbol) {
    return symbol >= FIRST_DISTANCE ? max_u32((symbol - FIRST_DISTANCE) >> DISTANCE_PRECISION, 1) - 1
           : symbol >= FIRST_LENGTH && symbol != LONGEST_LENGTH
               ? max_u32((symbol - FIRST_LENGTH) >> LENGTH_PRECISION, 1) - 1
               : 0;
}
