// These kernels group items with equal keys, using an open-addressing hash table. Which slot a key gets
// depends on the timing of threads. The slot's final value, the lowest number among the items with that key,
// does not.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"

#define WELD_EMPTY UINT32_MAX

typedef struct WeldKey {
    uint64_t high;
    uint32_t low;
} WeldKey;

typedef struct Welding {
    DeviceVec3 positions;      // the items are these vertices or, if there are none,
    DeviceTriangles triangles; // the sides of these
    uint32_t slot_count;
    DeviceU32 lowest, highest; // by slot; `highest` only for sides
    DeviceU32 firsts, lasts;   // by item; between the two kernels, `firsts` holds the item's slot
} Welding;

PORTABLE WeldKey weld_key(const Welding *args, uint32_t item) {
    if (args->positions.at) {
        const Vec3 point = vec3_add(args->positions.at[item], vec3(0, 0, 0)); // -0 + 0 is 0
        const WeldKey key = {(uint64_t)bits_of_f32(point.x) << 32 | bits_of_f32(point.y),
                             bits_of_f32(point.z)};
        return key;
    }
    const uint32_t *corners = args->triangles.at[item / 3].corners;
    const uint32_t from = corners[item % 3], to = corners[(item + 1) % 3];
    const WeldKey key = {(uint64_t)min_u32(from, to) << 32 | max_u32(from, to), 0};
    return key;
}

PORTABLE void weld_enter(const Welding *args, uint32_t item) {
    const WeldKey key = weld_key(args, item);
    const uint64_t hash = random_bits(random_bits(0, key.high), key.low);
    uint32_t slot = (uint32_t)((hash >> 32) * args->slot_count >> 32);
    for (;; slot = slot + 1 == args->slot_count ? 0 : slot + 1) {
        uint32_t holder = atomic_load_u32(&args->lowest.at[slot]);
        if (holder == WELD_EMPTY) {
            holder = atomic_replace_u32(&args->lowest.at[slot], WELD_EMPTY, item);
        }
        if (holder == WELD_EMPTY) {
            break;
        }
        const WeldKey held = weld_key(args, holder);
        if (held.high == key.high && held.low == key.low) {
            atomic_min_u32(&args->lowest.at[slot], item);
            if (args->highest.at) {
                // The item that took the slot is entered by the next, so that lone items write nothing.
                atomic_max_u32(&args->highest.at[slot], max_u32(item, holder));
            }
            break;
        }
    }
    args->firsts.at[item] = slot;
}

PORTABLE void weld_look_up(const Welding *args, uint32_t item) {
    const uint32_t slot = args->firsts.at[item];
    args->firsts.at[item] = args->lowest.at[slot];
    if (args->highest.at) {
        args->lasts.at[item] = max_u32(args->highest.at[slot], item);
    }
}
