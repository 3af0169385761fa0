#include "kernels/deflate/huffman.h"

#include <string.h>

enum { LONGEST_CODE = 15, MOST_LEAVES = FIRST_DISTANCE };

void put_bits(BitWriter *writer, uint32_t bits, uint32_t count) {
    for (uint32_t rest = bits << writer->bit_count % 8, at = writer->bit_count / 8; rest; rest >>= 8) {
        writer->bytes[at++] |= (uint8_t)rest;
    }
    writer->bit_count += count;
}

typedef struct Leaf {
    uint32_t count, symbol;
} Leaf;

// By count, and equal counts in the order given. The GPU waits for this, and qsort takes several times as
// long.
static void sort_leaves(Leaf *leaves, uint32_t count) {
    for (uint32_t shift = 0; shift < 32; shift += 8) {
        uint16_t starts[1 + 256] = {0};
        for (uint32_t leaf = 0; leaf < count; leaf++) {
            starts[1 + (leaves[leaf].count >> shift & 0xFF)]++;
        }
        for (uint32_t digit = 0; digit < 256; digit++) {
            starts[digit + 1] += starts[digit];
        }
        Leaf sorted[MOST_LEAVES];
        for (uint32_t leaf = 0; leaf < count; leaf++) {
            sorted[starts[leaves[leaf].count >> shift & 0xFF]++] = leaves[leaf];
        }
        memcpy(leaves, sorted, count * sizeof *leaves);
    }
}

// Huffman's tree over two or more sorted leaves, none counted as less than `least`. Merged nodes come out in
// order too, so the lightest node is at the head of one of two queues. Returns the longest code.
static uint32_t measure_tree(const Leaf *leaves, uint32_t count, uint64_t least, HuffmanCode *codes) {
    uint64_t weights[2 * MOST_LEAVES] = {0};
    uint16_t parents[2 * MOST_LEAVES] = {0}, depths[2 * MOST_LEAVES] = {0};
    for (uint32_t leaf = 0; leaf < count; leaf++) {
        weights[leaf] = max_u64(leaves[leaf].count, least);
    }
    const uint32_t root = 2 * count - 2;
    for (uint32_t node = count, leaf = 0, merged = count; node <= root; node++) {
        for (int child = 0; child < 2; child++) {
            const bool take_leaf = leaf < count && (merged == node || weights[leaf] <= weights[merged]);
            const uint32_t lightest = take_leaf ? leaf++ : merged++;
            weights[node] += weights[lightest];
            parents[lightest] = node;
        }
    }
    uint32_t longest = 0;
    for (uint32_t node = root; node-- > 0;) {
        depths[node] = depths[parents[node]] + 1;
        longest = max_u32(longest, depths[node]);
    }
    for (uint32_t leaf = 0; leaf < count; leaf++) {
        codes[leaves[leaf].symbol].length = depths[leaf];
    }
    return longest;
}

// Deflate's canonical codes: by length, and then by symbol.
static void assign_bits(HuffmanCode *codes, uint32_t symbol_count) {
    uint32_t used[LONGEST_CODE + 1] = {0}, next[LONGEST_CODE + 1] = {0};
    for (uint32_t symbol = 0; symbol < symbol_count; symbol++) {
        used[codes[symbol].length]++;
    }
    for (uint32_t length = 1; length < LONGEST_CODE; length++) {
        next[length + 1] = (next[length] + used[length]) << 1;
    }
    for (HuffmanCode *code = codes; code < codes + symbol_count; code++) {
        const uint32_t forward = next[code->length]++;
        for (uint32_t bit = 0; bit < code->length; bit++) {
            code->bits = code->bits << 1 | (forward >> bit & 1);
        }
    }
}

static void make_codes(const uint32_t *counts, uint32_t symbol_count, uint32_t limit, HuffmanCode *codes) {
    Leaf leaves[MOST_LEAVES];
    uint32_t count = 0;
    uint64_t total = 0;
    for (uint32_t symbol = 0; symbol < symbol_count; symbol++) {
        codes[symbol] = (HuffmanCode){0};
        total += counts[symbol];
        // Decoders want a complete code, which takes two symbols.
        if (counts[symbol] > 0 || count + (symbol_count - symbol) <= 2) {
            leaves[count++] = (Leaf){counts[symbol], symbol};
        }
    }
    sort_leaves(leaves, count);
    // Counting the rarest symbols as more common flattens the tree, at next to no cost.
    for (uint64_t least = (total >> limit) + 1; measure_tree(leaves, count, least, codes) > limit;) {
        least *= 2;
    }
    assign_bits(codes, symbol_count);
}

uint64_t huffman_choose_codes(const uint32_t counts[SYMBOL_COUNT], HuffmanCode codes[SYMBOL_COUNT]) {
    make_codes(counts, FIRST_DISTANCE, LONGEST_CODE, codes);
    make_codes(counts + FIRST_DISTANCE, DISTANCE_SYMBOLS, LONGEST_CODE, codes + FIRST_DISTANCE);
    uint64_t bits = 0;
    for (uint32_t symbol = 0; symbol < SYMBOL_COUNT; symbol++) {
        bits += (uint64_t)counts[symbol] * (codes[symbol].length + extra_bits_after(symbol));
    }
    return bits;
}

// ---- The header lists the code lengths in an alphabet of its own: a length, or one of three kinds of run.

enum { REPEAT_LAST = 16, FEW_ZEROS, MANY_ZEROS, HEADER_SYMBOLS, LONGEST_HEADER_CODE = 7, DYNAMIC_BLOCK = 2 };

typedef struct HeaderItem {
    uint8_t symbol, covered, extra, extra_count;
} HeaderItem;

static HeaderItem next_item(const HuffmanCode codes[SYMBOL_COUNT], uint32_t at) {
    const uint32_t length = codes[at].length;
    uint32_t run = 1;
    while (at + run < SYMBOL_COUNT && codes[at + run].length == length && run < (length ? 6 : 138)) {
        run++;
    }
    if (run >= 3 && length == 0) {
        return run >= 11 ? (HeaderItem){MANY_ZEROS, run, run - 11, 7}
                         : (HeaderItem){FEW_ZEROS, run, run - 3, 3};
    }
    if (run >= 3 && at > 0 && codes[at - 1].length == length) {
        return (HeaderItem){REPEAT_LAST, run, run - 3, 2};
    }
    return (HeaderItem){.symbol = length, .covered = 1};
}

void huffman_write_header(const HuffmanCode codes[SYMBOL_COUNT], bool last_block, BitWriter *writer) {
    static const uint8_t ORDER[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    HeaderItem items[SYMBOL_COUNT];
    uint32_t item_count = 0, counts[HEADER_SYMBOLS] = {0};
    for (uint32_t at = 0; at < SYMBOL_COUNT; at += items[item_count++].covered) {
        items[item_count] = next_item(codes, at);
        counts[items[item_count].symbol]++;
    }
    HuffmanCode header_codes[HEADER_SYMBOLS];
    make_codes(counts, HEADER_SYMBOLS, LONGEST_HEADER_CODE, header_codes);

    put_bits(writer, last_block, 1);
    put_bits(writer, DYNAMIC_BLOCK, 2);
    put_bits(writer, FIRST_DISTANCE - FIRST_LENGTH, 5); // all three alphabets are given in full
    put_bits(writer, DISTANCE_SYMBOLS - 1, 5);
    put_bits(writer, HEADER_SYMBOLS - 4, 4);
    for (uint32_t place = 0; place < HEADER_SYMBOLS; place++) {
        put_bits(writer, header_codes[ORDER[place]].length, 3);
    }
    for (const HeaderItem *item = items; item < items + item_count; item++) {
        put_bits(writer, header_codes[item->symbol].bits, header_codes[item->symbol].length);
        put_bits(writer, item->extra, item->extra_count);
    }
}
