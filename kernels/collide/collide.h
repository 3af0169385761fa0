// This finds the pairs of instances whose surfaces intersect or come within a clearance. Prepare a search on
// the host, start it on a device, advance it until it is done, and then take its contacts.
#pragma once

#include "kernels/broadphase/broadphase.h"
#include "kernels/collide/witness.h"

typedef struct ContactSearch {
    uint32_t instance_count;
    uint64_t triangle_count; // of all the instances
    Collider *colliders;
    DBox *boxes; // each with its slack

    PairSearch candidates;
    uint32_t pair_count;
    Descent descent;
    DevicePairings stack;
    uint32_t stack_size, stack_capacity;
    uint64_t steps; // pairings opened or tested
    bool done;
} ContactSearch;

// An instance that reaches past LARGEST_COORDINATE is ERROR_INVALID. `pool` must outlast the search's start.
bool contact_search_prepare(ContactSearch *search, const Geometry *geometry, double clearance, Pool *pool,
                            Error *error);

// About the most device memory that a prepared search holds, the top level aside.
size_t contact_search_estimate(const ContactSearch *search);

// `top level` is of the same geometry. The search keeps its memory in `arena`.
bool contact_search_start(ContactSearch *search, Stream *stream, Arena *arena, const TopLevel *top_level,
                          const Limits *limits, Error *error);

// Does a slice of the work. Past max_pairs or max_work it is ERROR_WORK_LIMIT.
bool contact_search_advance(ContactSearch *search, Stream *stream, Error *error);

// From 0 to 1.
double contact_search_progress(const ContactSearch *search);

// Of a search that is done, in scratch memory.
Contacts contact_search_take(const ContactSearch *search, Stream *stream);
