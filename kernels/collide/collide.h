// This finds which instances collide, or how far apart they are, in one pose or in a batch of poses.
//
// Prepare a search on the host and start it on a device. It works on a run of poses at a time: advance it
// until it `is_ready`, read its contacts, and go on advancing until it `is_done`.
#pragma once

#include "kernels/broadphase/broadphase.h"
#include "kernels/collide/contacts.h"
#include "kernels/collide/rounds.h"
#include "kernels/collide/shells.h"
#include "kernels/overlap/overlap.h"

// Its lists are in host memory, and must outlast the search.
typedef struct ContactQuery {
    ContactMode mode;
    double clearance;
    bool wants_points; // witnesses, or the nearest points
    bool wants_depths;
    double precision; // of depths; 0 to choose one for each pair

    const double *poses; // NULL, or for each pose and instance a 4 x 4 matrix, which follows its transform
    uint32_t pose_count;
    const uint32_t *groups, *masks; // by instance, or NULL
    const Pair *ignored;            // in ascending order, each with its smaller number first
    uint32_t ignored_count;
} ContactQuery;

typedef enum ContactStage {
    CONTACT_PLACING,
    CONTACT_PAIRING,
    CONTACT_SWEEPING,
    CONTACT_DESCENDING,
    CONTACT_MEASURING,
} ContactStage;

typedef struct ContactSearch {
    ContactQuery query;
    uint32_t instance_count;
    uint64_t triangle_count; // of all the instances
    Collider *colliders;
    DBox *boxes;

    const Limits *limits;
    Arena *arena;
    ScratchMark lasting; // what the arena holds besides a run's memory
    DeviceColliders unposed;
    PairFilter filter;
    Containing containing; // it has no anchors unless the bodies are solid

    // The run.
    ContactStage stage;
    uint32_t first_pose, pose_count;
    double reach; // pairs whose boxes are further apart are left out
    PairSearch candidates;
    uint32_t pair_count;
    Sweep sweep;
    Descent descent;
    Rounds rounds;
    OverlapSearch overlap;
    uint64_t steps;

    Contacts contacts; // of the run, while it is ready
    bool is_ready, is_done;
} ContactSearch;

// An instance that reaches past LARGEST_COORDINATE is ERROR_INVALID. `pool` must outlast the search's start.
bool contact_search_prepare(ContactSearch *search, const Geometry *geometry, ContactQuery query, Pool *pool,
                            Error *error);

// About the most device memory that a prepared search holds, the top level aside.
size_t contact_search_estimate(const ContactSearch *search);

// `top_level` is of the same geometry. With `anchors`, a body inside another collides. The search keeps its
// memory in `arena`, from which nothing else may be taken until it is done.
void contact_search_start(ContactSearch *search, Stream *stream, Arena *arena, const TopLevel *top_level,
                          const Anchors *anchors, const Limits *limits);

// Does a slice of the work. A pose that cannot be used is ERROR_INVALID, and past max_pairs or max_work it is
// ERROR_WORK_LIMIT.
bool contact_search_advance(ContactSearch *search, Stream *stream, Error *error);

// From 0 to 1.
double contact_search_progress(const ContactSearch *search);
