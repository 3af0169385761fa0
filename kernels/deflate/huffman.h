// This is the part of a deflate block that the host computes: the Huffman codes for its symbols, and the
// header that declares them.
#pragma once

#include "kernels/deflate/symbols.h"

// Appends bits, lowest first. The bytes from the current one on must be zeros.
typedef struct BitWriter {
    uint8_t *bytes;
    size_t bit_count;
} BitWriter;

void put_bits(BitWriter *writer, uint32_t bits, uint32_t count);

// Each of the 19 and 316 code lengths takes at most 3 and 7 bits.
enum { LONGEST_BLOCK_HEADER = 320 };

// Gives a code to each symbol with a count. Returns the bits that they take in all, with their extra bits.
uint64_t huffman_choose_codes(const uint32_t counts[SYMBOL_COUNT], HuffmanCode codes[SYMBOL_COUNT]);

void huffman_write_header(const HuffmanCode codes[SYMBOL_COUNT], bool last_block, BitWriter *writer);
