#include "kernels/collide/collide.h"

#include <inttypes.h>

#include "kernels/collide/list.h"

enum {
    MOST_INSTANCES_PAIRED_DIRECTLY = 256,
    MOST_ROUNDS_PER_SLICE = 64,
    // Steps that do not count against max_work, since they grow only with the input.
    FREE_STEPS_PER_TRIANGLE = 64,
    FREE_STEPS_PER_PAIR = 1024,
    CANDIDATES_PER_STEP = NODE_WIDTH,
};

static Box instance_bounds(const Geometry *geometry, const Instance *instance) {
    const Mesh *mesh = geometry->meshes[instance->mesh];
    if (!geometry->by_parts) {
        return mesh->triangle_count ? mesh->bounds : (Box){0};
    }
    const Part part = mesh->parts[instance->part];
    Box bounds = box_empty();
    for (size_t at = 0; at < 3 * (size_t)part.triangle_count; at++) {
        bounds = box_with_point(
            bounds, mesh->positions[mesh->triangles[part.first_triangle + at / 3].corners[at % 3]]);
    }
    return bounds;
}

bool contact_search_prepare(ContactSearch *search, const Geometry *geometry, ContactQuery query, Pool *pool,
                            Error *error) {
    query.pose_count = query.poses ? query.pose_count : 1;
    *search = (ContactSearch){.query = query, .instance_count = geometry->instance_count};
    search->boxes = pool_alloc(pool, geometry->instance_count, sizeof(DBox), error);
    search->colliders = pool_alloc(pool, geometry->instance_count, sizeof(Collider), error);
    if (!search->boxes || !search->colliders) {
        return false;
    }
    for (uint32_t at = 0; at < geometry->instance_count; at++) {
        const Instance *instance = &geometry->instances[at];
        const Mesh *mesh = geometry->meshes[instance->mesh];
        Collider *collider = &search->colliders[at];
        *collider =
            (Collider){instance->transform, mesh->origin, .bounds = instance_bounds(geometry, instance)};
        if (collider_magnitude(collider) > LARGEST_COORDINATE) {
            return FAIL(error, ERROR_INVALID, "instance %u reaches %g from the origin; the most is %g", at,
                        collider_magnitude(collider), LARGEST_COORDINATE);
        }
        search->boxes[at] = collider_settle(collider);
        search->triangle_count +=
            geometry->by_parts ? mesh->parts[instance->part].triangle_count : mesh->triangle_count;
    }
    return true;
}

size_t contact_search_estimate(const ContactSearch *search) {
    // The stacks and the run are left out: they are a share of a slice, which every device has room for.
    return pair_search_estimate(search->instance_count) +
           search->instance_count * sizeof(Collider) * (search->query.poses ? 2 : 1);
}

void contact_search_start(ContactSearch *search, Stream *stream, Arena *arena, const TopLevel *top_level,
                          const Anchors *anchors, const Limits *limits) {
    const ContactQuery *query = &search->query;
    const uint32_t count = search->instance_count;
    search->limits = limits;
    search->arena = arena;
    search->sweep = (Sweep){.bodies.top_level = *top_level,
                            .mode = query->mode,
                            .clearance = query->clearance,
                            .wants_points = query->wants_points};
    search->filter.ignored_count = query->ignored_count;
    UPLOAD_NEW(stream, arena, search->unposed, search->colliders, count);
    UPLOAD_NEW(stream, arena, search->filter.groups, query->groups, count);
    UPLOAD_NEW(stream, arena, search->filter.masks, query->masks, count);
    UPLOAD_NEW(stream, arena, search->filter.ignored, query->ignored, query->ignored_count);
    if (anchors) {
        UPLOAD_NEW(stream, arena, search->containing.ranges, anchors->ranges, count);
        UPLOAD_NEW(stream, arena, search->containing.anchors, anchors->points, anchors->point_count);
    }
    search->lasting = arena_mark(arena);
}

// ---- Bodies and their pairs.

// Whether pairs come from the broadphase, which takes one pose at a time.
static bool uses_broadphase(const ContactSearch *search) {
    return search->instance_count > MOST_INSTANCES_PAIRED_DIRECTLY ||
           (!search->query.poses && search->query.mode != CONTACT_DISTANCE);
}

static bool pose_run(ContactSearch *search, Stream *stream, Error *error) {
    const uint32_t each = search->instance_count, count = search->pose_count * each;
    ARENA_NEW(stream, search->arena, search->sweep.bodies.colliders, count);
    ARENA_NEW(stream, search->arena, search->sweep.bodies.boxes, count);
    BodyPosing posing = {.bodies = search->sweep.bodies, .unposed = search->unposed};
    LEND(stream, posing.matrices, search->query.poses + (size_t)search->first_pose * each * 16,
         (size_t)count * 16);
    SCRATCH_NEW(stream, posing.unfit, 1);
    DEVICE_FILL(stream, posing.unfit, 0xFF, 1);
    launch_pose_bodies(stream, count, &posing);
    const uint32_t unfit = stream_read_u32(stream, posing.unfit, 0);
    return stream_ok(stream, error) &&
           (unfit == UINT32_MAX || FAIL(error, ERROR_INVALID,
                                        "transforms, pose %u, row %u: a matrix must end in the row 0, 0, 0, "
                                        "1, scale by between %g and "
                                        "%g without flattening space, and keep the mesh within %g of zero",
                                        search->first_pose + unfit / each, unfit % each, 1 / MOST_SCALE,
                                        MOST_SCALE, LARGEST_COORDINATE));
}

static bool start_pairing(ContactSearch *search, Stream *stream, Error *error) {
    const BoxSet boxes = {.count = search->instance_count,
                          .wide = search->sweep.bodies.boxes,
                          .margin = search->reach / 2,
                          .groups = search->filter.groups,
                          .masks = search->filter.masks};
    search->stage = CONTACT_PAIRING;
    return !uses_broadphase(search) || pair_search_start(&search->candidates, stream, search->arena, &boxes,
                                                         search->limits, false, error);
}

static bool start_run(ContactSearch *search, Stream *stream, Error *error) {
    const uint32_t each = search->instance_count;
    const uint32_t most =
        uses_broadphase(search) ? 1 : stream_slice(stream) / (1 + each * max_u32(4, each / 4));
    arena_release(stream, search->arena, search->lasting);
    search->first_pose += search->pose_count;
    search->pose_count = min_u32(max_u32(most, 1), search->query.pose_count - search->first_pose);
    search->steps = 0;
    search->descent = (Descent){0};
    search->reach = search->query.mode == CONTACT_DISTANCE && !uses_broadphase(search)
                        ? INFINITY
                        : search->query.clearance;
    if (!search->query.poses) {
        search->sweep.bodies.colliders = search->unposed;
        UPLOAD_NEW(stream, search->arena, search->sweep.bodies.boxes, search->boxes, each);
    }
    return (!search->query.poses || pose_run(search, stream, error)) && start_pairing(search, stream, error);
}

static void choose_pairs(ContactSearch *search, Stream *stream, const Kernel *kernel, uint32_t count) {
    PairChoosing choosing = {
        .bodies = search->sweep.bodies, .filter = search->filter, .reach = search->reach};
    DeviceU32 offsets;
    SCRATCH_NEW(stream, choosing.counts, count);
    SCRATCH_NEW(stream, offsets, (size_t)count + 1);
    stream_run(stream, kernel, count, &choosing);
    stream_scan_u32(stream, choosing.counts, offsets, count);
    search->pair_count = stream_read_u32(stream, offsets, count);
    choosing.offsets = offsets;
    ARENA_NEW(stream, search->arena, choosing.chosen, search->pair_count);
    stream_run(stream, kernel, count, &choosing);
    search->sweep.bodies.pairs = choosing.chosen;
}

static void take_pairs(ContactSearch *search, Stream *stream) {
    if (!uses_broadphase(search)) {
        choose_pairs(search, stream, &kernel_pair_with_later_bodies,
                     search->pose_count * search->instance_count);
        return;
    }
    const PairList candidates = pair_search_take(&search->candidates, stream, search->arena);
    search->sweep.bodies.pairs = candidates.pairs;
    search->pair_count = candidates.count;
    if (search->filter.ignored_count > 0) {
        choose_pairs(search, stream, &kernel_drop_ignored_pairs, candidates.count);
    }
}

// ---- Comparing the pairs.

static ContactListing listing_of(const ContactSearch *search) {
    return (ContactListing){.sweep = search->sweep,
                            .witnesses = search->descent.witnesses,
                            .witness_leaves = search->descent.witness_leaves,
                            .inner = search->containing.inner,
                            .first_pose = search->first_pose};
}

static uint64_t free_steps(const ContactSearch *search) {
    return search->triangle_count * search->pose_count * FREE_STEPS_PER_TRIANGLE +
           (uint64_t)search->pair_count * FREE_STEPS_PER_PAIR;
}

static WorkMeter search_meter(const ContactSearch *search, Stream *stream) {
    return stream_work_meter(stream, search->limits->max_work / CANDIDATES_PER_STEP + free_steps(search));
}

static bool seeks_witnesses(const ContactSearch *search) {
    return search->query.mode == CONTACT_PAIRS && search->query.wants_points;
}

static void start_descent(ContactSearch *search, Stream *stream) {
    search->descent = (Descent){.bodies = search->sweep.bodies, .clearance = search->query.clearance};
    search->rounds = descent_start(&search->descent, stream, search->arena, search->pair_count,
                                   search->triangle_count * search->pose_count);
    search->stage = CONTACT_DESCENDING;
}

// The descent finds verdicts as well as witnesses. Most pairs of a batch are apart, which a sweep shows
// sooner.
static void start_comparing(ContactSearch *search, Stream *stream) {
    Sweep *sweep = &search->sweep;
    Arena *arena = search->arena;
    const uint32_t owners = sweep->mode == CONTACT_PAIRS ? search->pair_count : search->pose_count;
    ARENA_NEW(stream, arena, sweep->contacts, owners);
    DEVICE_FILL(stream, sweep->contacts, 0xFF, owners);
    if (sweep->mode == CONTACT_DISTANCE) {
        ARENA_NEW(stream, arena, sweep->least, owners);
        ARENA_NEW(stream, arena, sweep->nearest, owners);
        ARENA_NEW(stream, arena, sweep->newest, owners);
        launch_start_distances(stream, owners, sweep);
    }
    if (seeks_witnesses(search) && !search->query.poses) {
        start_descent(search, stream);
        return;
    }
    search->rounds =
        sweep_start(sweep, stream, arena, search->pair_count, search->triangle_count * search->pose_count);
    search->stage = CONTACT_SWEEPING;
}

static bool run_rounds(ContactSearch *search, Stream *stream, Error *error) {
    const uint64_t enough = search->steps + stream_slice(stream);
    const bool sweeping = search->stage == CONTACT_SWEEPING;
    search->sweep.meter = search_meter(search, stream);
    for (int round = 0; round < MOST_ROUNDS_PER_SLICE && search->steps < enough && !search->rounds.done;
         round++) {
        search->steps += sweeping ? sweep_round(&search->sweep, &search->rounds, stream, search->pose_count)
                                  : descent_round(&search->descent, &search->rounds, stream);
    }
    if (search->steps > search->sweep.meter.limit) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "the instances are degenerate: so many of their triangles lie together that the search "
                    "looked at more than %" PRIu64 " candidates (max-work)",
                    search->limits->max_work);
    }
    return sweeping ? stream_check_work(stream, error) : stream_ok(stream, error);
}

// Adds the pairs in which one body is inside the other, where that could still change the answer.
static bool find_containment(ContactSearch *search, Stream *stream, Error *error) {
    if (!search->containing.anchors.at) {
        return true;
    }
    search->containing.sweep = search->sweep;
    ARENA_NEW(stream, search->arena, search->containing.inner, search->pair_count);
    launch_find_contained(stream, search->pair_count, &search->containing);
    return stream_check_work(stream, error);
}

// For a distance among many instances, the broadphase's reach grows until it takes in the nearest pair.
static bool widen_reach(ContactSearch *search, Stream *stream) {
    if (search->query.mode != CONTACT_DISTANCE || !uses_broadphase(search)) {
        return false;
    }
    const double least = sqrt(f64_of_bits(stream_read_u64(stream, search->sweep.least, 0)));
    if (least <= search->reach || search->reach > 4 * LARGEST_COORDINATE) {
        return false;
    }
    DBox box;
    DOWNLOAD(stream, &box, search->sweep.bodies.boxes, 1);
    const double first_try = dvec3_largest(dvec3_sub(box.max, box.min)) / 64;
    search->reach = least < INFINITY ? least * (1 + 0x1p-20) : max_f64(4 * search->reach, first_try);
    return true;
}

// ---- The answer.

static void list_poses(ContactSearch *search, Stream *stream, ContactListing *listing) {
    Contacts *contacts = &listing->contacts;
    contacts->count = search->pose_count;
    if (search->query.mode == CONTACT_ANY) {
        ARENA_NEW(stream, search->arena, contacts->hits, contacts->count);
        launch_list_hits(stream, contacts->count, listing);
        return;
    }
    ARENA_NEW(stream, search->arena, contacts->distances, contacts->count);
    ARENA_NEW(stream, search->arena, contacts->instances, contacts->count);
    ARENA_NEW(stream, search->arena, contacts->points, 2 * (size_t)contacts->count);
    launch_list_distances(stream, contacts->count, listing);
}

static void list_pairs(ContactSearch *search, Stream *stream, ContactListing *listing) {
    Contacts *contacts = &listing->contacts;
    SCRATCH_NEW(stream, listing->found, search->pair_count);
    SCRATCH_NEW(stream, listing->offsets, (size_t)search->pair_count + 1);
    launch_mark_contacts(stream, search->pair_count, listing);
    stream_scan_u32(stream, listing->found, listing->offsets, search->pair_count);
    contacts->count = stream_read_u32(stream, listing->offsets, search->pair_count);
    ARENA_NEW(stream, search->arena, contacts->bodies, contacts->count);
    ARENA_NEW(stream, search->arena, contacts->instances, contacts->count);
    ARENA_NEW(stream, search->arena, contacts->poses, contacts->count);
    ARENA_NEW(stream, search->arena, contacts->triangles, listing->witnesses.at ? contacts->count : 0);
    ARENA_NEW(stream, search->arena, contacts->points, listing->witnesses.at ? contacts->count : 0);
    launch_list_contacts(stream, search->pair_count, listing);
}

static void finish_run(ContactSearch *search) {
    search->stage = CONTACT_PLACING;
    search->is_ready = true;
    search->is_done = search->first_pose + search->pose_count == search->query.pose_count;
}

static void list_run(ContactSearch *search, Stream *stream) {
    ContactListing listing = listing_of(search);
    (search->query.mode == CONTACT_PAIRS ? list_pairs : list_poses)(search, stream, &listing);
    search->contacts = listing.contacts;
    if (!search->query.wants_depths) {
        finish_run(search);
        return;
    }
    Bodies colliding = search->sweep.bodies;
    colliding.pairs = listing.contacts.bodies;
    search->overlap = overlap_search_start(stream, search->arena, &colliding, listing.contacts.count,
                                           search->query.precision);
    search->contacts.depths = search->overlap.depths;
    search->stage = CONTACT_MEASURING;
}

// Moves on from a traversal that has ended.
static bool end_rounds(ContactSearch *search, Stream *stream, Error *error) {
    const bool swept = search->stage == CONTACT_SWEEPING, is_first = swept || !search->query.poses;
    if (is_first && !swept) {
        const ContactListing listing = listing_of(search);
        launch_accept_witnesses(stream, search->pair_count, &listing);
    }
    if (is_first && !find_containment(search, stream, error)) {
        return false;
    }
    if (widen_reach(search, stream)) {
        return start_pairing(search, stream, error);
    }
    if (swept && seeks_witnesses(search)) {
        start_descent(search, stream);
        const ContactListing listing = listing_of(search);
        launch_rule_out_witnesses(stream, search->pair_count, &listing);
    } else {
        list_run(search, stream);
    }
    return stream_ok(stream, error);
}

bool contact_search_advance(ContactSearch *search, Stream *stream, Error *error) {
    search->is_ready = false;
    if (search->stage == CONTACT_PLACING && !start_run(search, stream, error)) {
        return false;
    }
    if (search->stage == CONTACT_PAIRING) {
        if (uses_broadphase(search) && !pair_search_advance(&search->candidates, stream, error)) {
            return false;
        }
        if (uses_broadphase(search) && !search->candidates.done) {
            return true;
        }
        take_pairs(search, stream);
        start_comparing(search, stream);
    }
    if (search->stage != CONTACT_MEASURING) {
        return run_rounds(search, stream, error) &&
               (!search->rounds.done || end_rounds(search, stream, error));
    }
    if (!overlap_search_advance(&search->overlap, stream, search->limits, error)) {
        return false;
    }
    if (search->overlap.is_done) {
        finish_run(search);
    }
    return true;
}

double contact_search_progress(const ContactSearch *search) {
    const uint32_t started = search->stage == CONTACT_PAIRING      ? 0
                             : search->stage == CONTACT_SWEEPING   ? search->sweep.first_fresh
                             : search->stage == CONTACT_DESCENDING ? search->descent.first_fresh
                                                                   : search->pair_count;
    const double poses = search->first_pose + search->pose_count * (started / (search->pair_count + 1.0));
    return search->is_done ? 1 : poses / search->query.pose_count;
}
