// Least significant digit first. Each pass counts digits by stripe, sums the counts digit by digit and then
// stripe by stripe, and scatters; that order is what makes it stable.
#include "kernels/device/cpu/sort.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, SHORTEST_STRIPE = 32768 };

typedef struct Pass {
    SortTask move; // from keys and values to the sorted ones
    uint32_t shift, mask;
    uint32_t stripe_length;
    uint32_t (*places)[DIGITS]; // by stripe
} Pass;

static inline uint64_t key_at(const SortTask *move, size_t index) {
    return move->wide ? ((const uint64_t *)move->keys)[index] : ((const uint32_t *)move->keys)[index];
}

static size_t stripe_end(const Pass *pass, uint32_t stripe) {
    return min_u64((uint64_t)(stripe + 1) * pass->stripe_length, pass->move.count);
}

static void count_digits(const void *args, uint32_t begin, uint32_t end) {
    const Pass pass = *(const Pass *)args;
    for (uint32_t stripe = begin; stripe < end; stripe++) {
        uint32_t *counts = memset(pass.places[stripe], 0, sizeof pass.places[stripe]);
        for (size_t index = (size_t)stripe * pass.stripe_length; index < stripe_end(&pass, stripe); index++) {
            counts[(key_at(&pass.move, index) >> pass.shift) & pass.mask]++;
        }
    }
}

static void scatter(const void *args, uint32_t begin, uint32_t end) {
    const Pass pass = *(const Pass *)args;
    for (uint32_t stripe = begin; stripe < end; stripe++) {
        for (size_t index = (size_t)stripe * pass.stripe_length; index < stripe_end(&pass, stripe); index++) {
            const uint64_t key = key_at(&pass.move, index);
            const uint32_t place = pass.places[stripe][(key >> pass.shift) & pass.mask]++;
            if (pass.move.wide) {
                ((uint64_t *)pass.move.sorted_keys)[place] = key;
            } else {
                ((uint32_t *)pass.move.sorted_keys)[place] = (uint32_t)key;
            }
            if (pass.move.values) {
                pass.move.sorted_values[place] = pass.move.values[index];
            }
        }
    }
}

static void counts_to_places(uint32_t (*places)[DIGITS], uint32_t stripes) {
    uint32_t total = 0;
    for (uint32_t digit = 0; digit < DIGITS; digit++) {
        for (uint32_t stripe = 0; stripe < stripes; stripe++) {
            const uint32_t count = places[stripe][digit];
            places[stripe][digit] = total;
            total += count;
        }
    }
}

void cpu_sort(Stream *stream, Team *team, const SortTask *task) {
    const uint32_t stripes =
        (uint32_t)min_u64(divide_up(task->count, SHORTEST_STRIPE), stream->device->info.processors);
    Arena *scratch = stream_scratch(stream);
    Pass pass = {
        .move = *task,
        .stripe_length = (uint32_t)divide_up(task->count, stripes),
        .places = stream_allocate(stream, scratch, stripes, sizeof *pass.places),
    };
    void *spare_keys =
        stream_allocate(stream, scratch, task->count, task->wide ? sizeof(uint64_t) : sizeof(uint32_t));
    uint32_t *spare_values =
        stream_allocate(stream, scratch, task->values ? task->count : 0, sizeof(uint32_t));
    if (stream->error.code) {
        return;
    }
    for (uint64_t left = divide_up(task->bits, DIGIT_BITS); left > 0; left--, pass.shift += DIGIT_BITS) {
        // The passes alternate between the two targets, so that the last one fills the caller's.
        pass.move.sorted_keys = left % 2 ? task->sorted_keys : spare_keys;
        pass.move.sorted_values = left % 2 ? task->sorted_values : spare_values;
        pass.mask = (1U << min_u32(DIGIT_BITS, task->bits - pass.shift)) - 1;
        team_run(team, count_digits, &pass, stripes);
        counts_to_places(pass.places, stripes);
        team_run(team, scatter, &pass, stripes);
        pass.move.keys = pass.move.sorted_keys;
        pass.move.values = task->values ? pass.move.sorted_values : NULL;
    }
}
