#include "kernels/collide/collide.h"

#include <inttypes.h>

#include "kernels/broadphase/instances.h"
#include "kernels/collide/list.h"

enum {
    // The stack's size, in pairings. A larger one would put off the first witnesses, which rule out the rest.
    STACK_PER_TRIANGLE = 16,
    STACK_PER_SLICE_ITEM = 2,
    SMALLEST_STACK = 1 << 17,
    // Kept back, so that on a full stack one pairing at a time can still go down both trees.
    STACK_RESERVE = MOST_BRANCHES * 2 * (TREE_DEPTH + 1),

    MOST_ROUNDS_PER_SLICE = 64,
    // Steps that do not count against max_work, since they grow only with the input.
    FREE_STEPS_PER_TRIANGLE = 64,
    FREE_STEPS_PER_PAIR = 1024,
    CANDIDATES_PER_STEP = NODE_WIDTH,
};

// The largest coordinate that placing the mesh could give if no terms cancelled, which bounds the rounding.
static double placement_magnitude(const Transform *transform, const Mesh *mesh) {
    const DVec3 own =
        dvec3_add(magnitudes(mesh->origin), dvec3_max(magnitudes(vec3_widen(mesh->bounds.min)),
                                                      magnitudes(vec3_widen(mesh->bounds.max))));
    double largest = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double offset = fabs(dvec3_axis(transform->offset, axis));
        largest = max_f64(largest, dvec3_dot(magnitudes(transform->rows[axis]), own) + offset);
    }
    return largest;
}

bool contact_search_prepare(ContactSearch *search, const Geometry *geometry, double clearance, Pool *pool,
                            Error *error) {
    *search = (ContactSearch){.instance_count = geometry->instance_count, .descent.clearance = clearance};
    search->boxes = geometry_instance_boxes(geometry, pool, error);
    search->colliders =
        search->boxes ? pool_alloc(pool, geometry->instance_count, sizeof(Collider), error) : NULL;
    if (!search->colliders) {
        return false;
    }
    for (uint32_t at = 0; at < geometry->instance_count; at++) {
        const Instance *instance = &geometry->instances[at];
        const Mesh *mesh = geometry->meshes[instance->mesh];
        const double magnitude = placement_magnitude(&instance->transform, mesh);
        if (magnitude > LARGEST_COORDINATE) {
            return FAIL(error, ERROR_INVALID, "instance %u reaches %g from the origin; the most is %g", at,
                        magnitude, LARGEST_COORDINATE);
        }
        const double slack = 0x1p-45 * magnitude + 2 * SMALLEST_COORDINATE;
        search->colliders[at] = (Collider){instance->transform, mesh->origin, slack};
        search->boxes[at] = box_grown(search->boxes[at], slack);
        search->triangle_count +=
            geometry->by_parts ? mesh->parts[instance->part].triangle_count : mesh->triangle_count;
    }
    return true;
}

size_t contact_search_estimate(const ContactSearch *search) {
    // The stack is left out: it is a share of a slice, which every device has room for.
    return pair_search_estimate(search->instance_count) + search->instance_count * sizeof(Collider);
}

bool contact_search_start(ContactSearch *search, Stream *stream, Arena *arena, const TopLevel *top_level,
                          const Limits *limits, Error *error) {
    Descent *descent = &search->descent;
    descent->top_level = *top_level;
    ARENA_NEW(stream, arena, descent->colliders, search->instance_count);
    ARENA_NEW(stream, arena, descent->boxes, search->instance_count);
    UPLOAD(stream, descent->colliders, search->colliders, search->instance_count);
    UPLOAD(stream, descent->boxes, search->boxes, search->instance_count);
    const BoxSet boxes = {
        .count = search->instance_count, .wide = descent->boxes, .margin = descent->clearance / 2};
    return pair_search_start(&search->candidates, stream, arena, &boxes, limits, false, error);
}

static void start_descent(ContactSearch *search, Stream *stream) {
    Descent *descent = &search->descent;
    Arena *arena = search->candidates.arena;
    const PairList candidates = pair_search_take(&search->candidates, stream, arena);
    descent->pairs = candidates.pairs;
    search->pair_count = candidates.count;
    const uint64_t useful = min_u64(search->triangle_count * STACK_PER_TRIANGLE,
                                    (uint64_t)stream_slice(stream) * STACK_PER_SLICE_ITEM);
    search->stack_capacity = (uint32_t)max_u64(SMALLEST_STACK, useful);
    ARENA_NEW(stream, arena, search->stack, search->stack_capacity);
    ARENA_NEW(stream, arena, descent->popped, search->stack_capacity / MOST_BRANCHES);
    ARENA_NEW(stream, arena, descent->tally, 1);
    ARENA_NEW(stream, arena, descent->witness_leaves, candidates.count);
    ARENA_NEW(stream, arena, descent->witnesses, candidates.count);
    DEVICE_FILL(stream, descent->witnesses, 0xFF, candidates.count);
}

// Opens as many pairings as the stack is sure to have room for: the newest, which are the deepest, and then
// fresh pairs.
static void descend_once(ContactSearch *search, Stream *stream) {
    Descent *descent = &search->descent;
    const uint32_t vacant = search->stack_capacity - search->stack_size;
    const uint32_t most = max_u32(1, (vacant - min_u32(vacant, STACK_RESERVE)) / MOST_BRANCHES);
    descent->popped_count = min_u32(most, search->stack_size);
    const uint32_t fresh = min_u32(most - descent->popped_count, search->pair_count - descent->first_fresh);
    search->stack_size -= descent->popped_count;
    descent->room = DEVICE_OFFSET(search->stack, search->stack_size);
    descent->room_size = search->stack_capacity - search->stack_size;
    DEVICE_COPY(stream, descent->popped, descent->room, descent->popped_count);
    DEVICE_FILL(stream, descent->tally, 0, 1);
    launch_open_pairings(stream, descent->popped_count + fresh, descent);

    DescentTally tally;
    DOWNLOAD(stream, &tally, descent->tally, 1);
    launch_collide_leaves(stream, tally.leaves, descent);
    launch_keep_witness_leaves(stream, tally.leaves, descent);
    descent->first_fresh += fresh;
    search->stack_size += tally.branches;
    search->steps += descent->popped_count + fresh + tally.leaves;
    search->done = search->stack_size == 0 && descent->first_fresh == search->pair_count;
}

bool contact_search_advance(ContactSearch *search, Stream *stream, Error *error) {
    if (!pair_search_advance(&search->candidates, stream, error)) {
        return false;
    }
    if (!search->candidates.done) {
        return true;
    }
    if (search->stack_capacity == 0) {
        start_descent(search, stream);
    }
    const uint64_t enough = search->steps + stream_slice(stream);
    for (int round = 0; round < MOST_ROUNDS_PER_SLICE && search->steps < enough && !search->done; round++) {
        descend_once(search, stream);
    }
    const uint64_t max_work = search->candidates.limits->max_work;
    const uint64_t free_steps =
        search->triangle_count * FREE_STEPS_PER_TRIANGLE + (uint64_t)search->pair_count * FREE_STEPS_PER_PAIR;
    if (search->steps > free_steps && (search->steps - free_steps) * CANDIDATES_PER_STEP > max_work) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "the instances are degenerate: so many of their triangles lie together that the search "
                    "looked at more than %" PRIu64 " candidates (max-work)",
                    max_work);
    }
    return stream_ok(stream, error);
}

double contact_search_progress(const ContactSearch *search) {
    return search->done ? 1 : search->descent.first_fresh / (search->pair_count + 1.0);
}

Contacts contact_search_take(const ContactSearch *search, Stream *stream) {
    ContactListing listing = {.descent = search->descent};
    SCRATCH_NEW(stream, listing.found, search->pair_count);
    SCRATCH_NEW(stream, listing.offsets, (size_t)search->pair_count + 1);
    launch_mark_contacts(stream, search->pair_count, &listing);
    stream_scan_u32(stream, listing.found, listing.offsets, search->pair_count);
    Contacts *contacts = &listing.contacts;
    contacts->count = stream_read_u32(stream, listing.offsets, search->pair_count);
    SCRATCH_NEW(stream, contacts->instances, contacts->count);
    SCRATCH_NEW(stream, contacts->triangles, contacts->count);
    SCRATCH_NEW(stream, contacts->points, contacts->count);
    launch_list_contacts(stream, search->pair_count, &listing);
    return *contacts;
}
