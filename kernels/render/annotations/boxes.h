// Each instance's box in the picture, and how much of it others hide. Both go by the pixels' centres, as the
// `instance` pass does.
#pragma once

#include "kernels/render/band.h"

// It starts as zeros, and all only grow.
typedef struct InstanceTally {
    uint32_t not_left, not_top, right, bottom; // the first two are complements
    uint32_t seen, hidden;                     // pixels
} InstanceTally;

DEVICE_POINTER(DeviceInstanceTallies, InstanceTally);

typedef struct Tallying {
    Band band;
    DeviceI32 instances; // the band's pass
    DeviceInstanceTallies tallies;
} Tallying;

// Only the two ends of a row's run of equal pixels have anything to add.
PORTABLE void tally_seen(const Tallying *args, uint32_t index) {
    const int32_t *instances = args->instances.at, instance = instances[index];
    if (instance < 0) {
        return;
    }
    const uint32_t width = (uint32_t)args->band.width;
    const uint32_t x = index % width, y = (uint32_t)args->band.top + index / width;
    InstanceTally *tally = &args->tallies.at[instance];
    if (x == 0 || instances[index - 1] != instance) {
        atomic_max_u32(&tally->not_left, ~x);
        atomic_max_u32(&tally->not_top, ~y);
        atomic_add_u32(&tally->seen, 0 - x);
    }
    if (x + 1 == width || instances[index + 1] != instance) {
        atomic_max_u32(&tally->right, x);
        atomic_max_u32(&tally->bottom, y);
        atomic_add_u32(&tally->seen, x + 1);
    }
}

// Neighbouring pixels mostly hide the same instance, so on a GPU their lanes make one addition.
PORTABLE void count_hidden_pixel(InstanceTally *tallies, uint32_t instance) {
#ifdef __CUDA_ARCH__
    const uint32_t lanes = __match_any_sync(__activemask(), instance);
    if (threadIdx.x % 32 == __ffs(lanes) - 1) {
        atomicAdd(&tallies[instance].hidden, count_ones(lanes));
    }
#else
    atomic_add_u32(&tallies[instance].hidden, 1);
#endif
}

typedef struct Piercing {
    const Tallying *args;
    Vec3 direction;
    uint32_t front, counted; // the instance that the pixel shows, and the last that was found behind it
} Piercing;

PORTABLE bool count_if_hidden(void *context, const Hit *hit, float *t_max) {
    (void)t_max;
    Piercing *piercing = (Piercing *)context;
    const Band *band = &piercing->args->band;
    const Sight sight = plain_sight();
    if (hit->instance != piercing->front && hit->instance != piercing->counted &&
        (!(band->looks.traits & sight_traits(&sight)) ||
         hit_is_seen(&band->top_level, &band->looks, &sight, piercing->direction, hit))) {
        piercing->counted = hit->instance;
        count_hidden_pixel(piercing->args->tallies.at, hit->instance);
    }
    return true;
}

PORTABLE void tally_hidden(const Tallying *args, uint32_t index) {
    const Band *band = &args->band;
    Pixel pixel;
    if (!band_pixel(band, index, &pixel) || args->instances.at[band_offset(band, pixel)] < 0) {
        return;
    }
    const ViewRay view = view_ray(&band->view, (float)pixel.x, (float)pixel.y);
    Piercing piercing = {args, view.direction, (uint32_t)args->instances.at[band_offset(band, pixel)],
                         NO_HIT};
    ray_traverse(&band->top_level, &band->meter, ray_between(view.origin, view.direction, 0, INFINITY),
                 count_if_hidden, &piercing);
}

typedef struct BoxFinishing {
    DeviceInstanceTallies tallies;
    DeviceI32 boxes;
    DeviceF32 fractions;
} BoxFinishing;

PORTABLE void finish_boxes(const BoxFinishing *args, uint32_t instance) {
    const InstanceTally tally = args->tallies.at[instance];
    int32_t *box = &args->boxes.at[4 * (size_t)instance];
    box[0] = (int32_t)~tally.not_left;
    box[1] = (int32_t)~tally.not_top;
    box[2] = tally.seen > 0 ? (int32_t)tally.right : -1;
    box[3] = tally.seen > 0 ? (int32_t)tally.bottom : -1;
    args->fractions.at[instance] = (float)tally.seen / (float)max_u32(tally.seen + tally.hidden, 1);
}
