// Every crossing of every ray. They are counted, written as they are found, and then put in order by two
// radix sorts, which cost no more a row when one ray has a million.
#pragma once

#include "kernels/rays/casting.h"

typedef struct Crossing {
    Hit hit;
    uint32_t ray; // in the slice
} Crossing;

DEVICE_POINTER(DeviceCrossings, Crossing);

typedef struct Listing {
    Casting casting;
    DeviceU64 starts; // by ray
    DeviceCrossings crossings;
    DeviceU64 keys;
    DeviceU32 rows; // of `crossings`, in the order reached so far
} Listing;

typedef struct Lister {
    const Listing *args;
    uint32_t ray, row;
} Lister;

PORTABLE bool list_crossing(void *context, const Hit *hit, float *t_max) {
    (void)t_max;
    Lister *lister = (Lister *)context;
    const Listing *args = lister->args;
    const Crossing crossing = {*hit, lister->ray};
    args->crossings.at[lister->row] = crossing;
    args->keys.at[lister->row] = (uint64_t)hit->instance << 32 | hit->triangle;
    args->rows.at[lister->row] = lister->row;
    return ++lister->row < args->starts.at[lister->ray + 1];
}

PORTABLE void crossings_list(const Listing *args, uint32_t ray) {
    const RayBatch *batch = &args->casting.batch;
    Lister lister = {args, ray, (uint32_t)args->starts.at[ray]};
    if (lister.row < args->starts.at[ray + 1]) {
        ray_traverse(&batch->top_level, &batch->meter, batch_ray(batch, ray).ray, list_crossing, &lister);
    }
}

PORTABLE void crossings_key(const Listing *args, uint32_t place) {
    const Crossing *crossing = &args->crossings.at[args->rows.at[place]];
    args->keys.at[place] = (uint64_t)crossing->ray << 32 | key_of_f32(crossing->hit.t);
}

PORTABLE void crossings_store(const Listing *args, uint32_t place) {
    const Casting *casting = &args->casting;
    const Crossing crossing = args->crossings.at[args->rows.at[place]];
    hit_store(&casting->hits, place, &crossing.hit, batch_ray(&casting->batch, crossing.ray).lead);
    if (casting->hits.ray.at) {
        casting->hits.ray.at[place] = casting->batch.source.first + crossing.ray;
    }
}
