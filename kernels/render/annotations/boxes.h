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
    bool has_volume; // which may hide instances at a pixel that shows none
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

// A walk meets one instance after another, so it keeps only what it has found of the latest.
typedef struct Piercing {
    const Tallying *args;
    Vec3 direction;
    float exit;     // the t at which a section ends
    uint32_t front; // the instance that the pixel shows
    uint32_t latest;
    bool met, encloses_exit;
} Piercing;

// A solid that reaches from one cutting plane to another has no surface between them, but has a cap.
PORTABLE void piercing_leave_instance(Piercing *piercing) {
    if (piercing->met || piercing->encloses_exit) {
        count_hidden_pixel(piercing->args->tallies.at, piercing->latest);
    }
    piercing->met = piercing->encloses_exit = false;
}

PORTABLE bool note_crossing(void *context, const Hit *hit, float *t_max) {
    (void)t_max;
    Piercing *piercing = (Piercing *)context;
    const Band *band = &piercing->args->band;
    if (hit->instance != piercing->latest) {
        piercing_leave_instance(piercing);
        piercing->latest = hit->instance;
    }
    if (hit->instance == piercing->front || piercing->met) {
        return true;
    }
    const Sight sight = plain_sight();
    if (hit->t <= piercing->exit) {
        piercing->met = !(band->looks.traits & TRAITS_THAT_HIDE) ||
                        hit_is_seen(&band->top_level, &band->looks, &sight, piercing->direction, hit);
    } else if (!band->looks.section.part_starts.at) {
        const uint64_t *marks = band_look(band, hit->instance)->shells.marks.at;
        piercing->encloses_exit ^= marks && marks[hit->triangle] != MARK_OPEN;
    }
    return true;
}

PORTABLE void tally_hidden(const Tallying *args, uint32_t index) {
    const Band *band = &args->band;
    Pixel pixel;
    if (!band_pixel(band, index, &pixel) ||
        (args->instances.at[band_offset(band, pixel)] < 0 && !args->has_volume)) {
        return;
    }
    const ViewRay view = view_ray(&band->view, (float)pixel.x, (float)pixel.y);
    Ray ray = ray_between(view.origin, view.direction, 0, INFINITY);
    const KeptSpan span = section_span(&band->looks.section, ray);
    ray.t_min = span.entry;
    const uint32_t front = (uint32_t)args->instances.at[band_offset(band, pixel)];
    Piercing piercing = {args, view.direction, span.exit, front, NO_HIT, false, false};
    ray_traverse(&band->top_level, &band->meter, ray, note_crossing, &piercing);
    piercing_leave_instance(&piercing);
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
