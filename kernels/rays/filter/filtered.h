// The queries of casting.h, crossings.h and sight.h, for rays that pass through some of what they cross. They
// are kernels of their own, so that plain rays pay nothing for them.
#pragma once

#include "kernels/rays/crossings.h"
#include "kernels/rays/sight.h"

// Stands between a walk and a query's visitor.
typedef struct Sieve {
    const RayBatch *batch;
    uint32_t mask;
    float start, surface_margin; // as a SightLine's
    Vec3 direction;
    void *query;
} Sieve;

PORTABLE Sieve sieve_of(const RayBatch *batch, uint32_t index, void *query) {
    const LedRay led = batch_ray(batch, index);
    const RayFilter *filter = &batch->filter;
    const Sieve sieve = {batch,
                         filter->masks.at ? filter->masks.at[index * filter->row_step] : UINT32_MAX,
                         (float)-led.lead,
                         ON_SURFACE * (top_level_reach(&batch->top_level) + vec3_largest(led.ray.origin)),
                         led.ray.direction,
                         query};
    return sieve;
}

PORTABLE bool filter_admits(const RayFilter *filter, uint32_t mask, uint32_t instance) {
    return (mask & (filter->groups.at ? filter->groups.at[instance] : UINT32_MAX)) != 0;
}

PORTABLE bool sieve_keeps(const Sieve *sieve, const Hit *hit) {
    const RayFilter *filter = &sieve->batch->filter;
    if (!filter_admits(filter, sieve->mask, hit->instance)) {
        return false;
    }
    const Vec3 way = vec3_scale(sieve->direction, hit->t - sieve->start);
    return !filter->from_surface || vec3_largest(way) > LONGEST_GRAZE * sieve->surface_margin ||
           fabsf(vec3_dot(hit_normal(&sieve->batch->top_level, hit), way)) > sieve->surface_margin;
}

#define SIEVED_VISITOR(name, visit)                                         \
    PORTABLE bool name(void *context, const Hit *hit, float *t_max) {       \
        const Sieve *sieve = (const Sieve *)context;                        \
        return !sieve_keeps(sieve, hit) || visit(sieve->query, hit, t_max); \
    }
SIEVED_VISITOR(sieve_closest, keep_closest)
SIEVED_VISITOR(sieve_tally, tally_crossing)
SIEVED_VISITOR(sieve_listed, list_crossing)

PORTABLE void filtered_closest(const Casting *args, uint32_t index) {
    Closest state;
    Sieve sieve = sieve_of(&args->batch, index, &state);
    ray_traverse(&args->batch.top_level, &args->batch.meter, closest_start(args, index, &state),
                 sieve_closest, &sieve);
    closest_finish(args, &state);
}

PORTABLE void filtered_count(const Counting *args, uint32_t index) {
    Tally state;
    Sieve sieve = sieve_of(&args->batch, index, &state);
    ray_traverse(&args->batch.top_level, &args->batch.meter, tally_start(args, index, &state), sieve_tally,
                 &sieve);
    tally_finish(args, &state);
}

PORTABLE void filtered_list(const Listing *args, uint32_t ray) {
    const RayBatch *batch = &args->casting.batch;
    Lister lister = {args, ray, (uint32_t)args->starts.at[ray]};
    Sieve sieve = sieve_of(batch, ray, &lister);
    if (lister.row < args->starts.at[ray + 1]) {
        ray_traverse(&batch->top_level, &batch->meter, batch_ray(batch, ray).ray, sieve_listed, &sieve);
    }
}

typedef struct FilteredSighting {
    Sighting sighting;
    RayFilter filter;  // its masks start at those of the block's first point and first aim
    uint32_t aim_step; // as the filter's row_step
} FilteredSighting;

typedef struct SievedSight {
    SightLine line;
    const RayFilter *filter;
    uint32_t mask;
} SievedSight;

PORTABLE bool sieve_sight(void *context, const Hit *hit, float *t_max) {
    SievedSight *sight = (SievedSight *)context;
    return !filter_admits(sight->filter, sight->mask, hit->instance) ||
           sight_crossing(&sight->line, hit, t_max);
}

PORTABLE void filtered_sight(const FilteredSighting *args, uint32_t index) {
    const Sighting *sighting = &args->sighting;
    const size_t row = sighting->lookouts.at[index % sighting->point_count].row,
                 aim = index / sighting->point_count;
    const uint32_t *masks = args->filter.masks.at;
    SievedSight sight;
    sight.filter = &args->filter;
    sight.mask = masks ? masks[row * args->filter.row_step + aim * args->aim_step] : UINT32_MAX;
    const Ray ray = sight_start(sighting, index, &sight.line);
    sight.line.start = args->filter.from_surface ? sight.line.start : -INFINITY;
    ray_traverse(&sighting->top_level, &sighting->meter, ray, sieve_sight, &sight);
    sight_finish(sighting, &sight.line);
}
