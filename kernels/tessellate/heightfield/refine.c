// The rounds of insertion, and when they stop.
#include <inttypes.h>

#include "kernels/tessellate/heightfield/stages.h"

enum {
    FIRST_CAPACITY = 1 << 14, // faces
    // At the peak, which is assembly: the face and its outgrown copies, sort keys, numbering, and the mesh.
    BYTES_PER_FACE = 160,
    SAMPLES_PER_EXPECTED_FACE = 8,
    // Work is counted in faces looked at. stream_slice counts rays.
    WORK_PER_RAY = 32,
    WORK_PER_PATCH = 16,
    ROUNDS_PER_SLICE = 16,
    BURST_FACES = 1 << 15,
    SLICE_PER_BURST_FACE = 16, // keeps it to a sliver of a small device's memory
    BURST_ROUNDS = 128,
    SHARES_OF_BUDGET = 32,
    MOST_UNSPENT = 32, // triangles of a budget
    GROSS_ERROR_IN_TOLERANCES = 256,
};

static const double BAR_DECAY = 0.95; // each round

// What a contest came to.
typedef struct Outcome {
    uint32_t winners, growth, fan_faces, patches;
} Outcome;

static uint64_t sample_count(const HeightfieldSpec *spec) {
    return (uint64_t)spec->x.count * spec->y.count;
}

size_t heightfield_estimate(const HeightfieldSpec *spec) {
    const uint64_t samples = sample_count(spec);
    const uint64_t expected =
        spec->tolerance == 0 || spec->budget ? 2 * samples : samples / SAMPLES_PER_EXPECTED_FACE;
    const uint64_t faces = min_u64(expected, spec->budget ? min_u64(spec->budget, spec->limit) : spec->limit);
    return samples * (sizeof(double) + sizeof(uint8_t)) + faces * BYTES_PER_FACE;
}

// Errors far above the tolerance will all be mended, so their order matters little. Taken strictly worst
// first, those of a field that spans many powers of ten would be worked off along one thin front, in
// thousands of rounds.
static double gross_error(const Heightfield *field) {
    return field->spec.budget || field->tolerance == 0 ? INFINITY
                                                       : GROSS_ERROR_IN_TOLERANCES * field->tolerance;
}

static Scan scan_of(const Heightfield *field) {
    Scan scan = {
        .grid = field->grid,
        .faces = field->faces,
        .face_count = field->face_count,
        .tolerance = field->tolerance,
        .gross_error = gross_error(field),
    };
    if (field->stage == HEIGHTFIELD_SKETCHING) {
        scan.grid.roles.at = NULL;
    }
    return scan;
}

Scan heightfield_plan_scan(const Heightfield *field, Stream *stream, bool kept_only, uint32_t *patch_count) {
    PatchCounting counting = {.grid = field->grid, .faces = field->faces, .kept_only = kept_only};
    Scan scan = scan_of(field);
    SCRATCH_NEW(stream, counting.counts, field->face_count);
    SCRATCH_NEW(stream, scan.first_patches, field->face_count + 1);
    launch_heightfield_count_patches(stream, field->face_count, &counting);
    stream_scan_u32(stream, counting.counts, scan.first_patches, field->face_count);
    *patch_count = stream_read_u32(stream, scan.first_patches, field->face_count);
    return scan;
}

static void make_room(Heightfield *field, Stream *stream, uint32_t face_count) {
    if (face_count > field->face_capacity) {
        const DeviceFaces old = field->faces;
        const uint64_t ample = max_u64(FIRST_CAPACITY, 2 * (uint64_t)face_count);
        field->face_capacity = (uint32_t)min_u64(ample, 2 * sample_count(&field->spec));
        ARENA_NEW(stream, field->arena, field->faces, field->face_capacity);
        DEVICE_COPY(stream, field->faces, old, field->face_count);
    }
}

static void start_with_two_faces(Heightfield *field, Stream *stream) {
    const Grid *grid = &field->grid;
    const uint32_t east = grid->x.count - 1,
                   north = grid_pack(grid, grid_point(0, (int32_t)grid->y.count - 1));
    const Face faces[] = {
        {.corners = {0, east, north | east}, .twins = {NO_EDGE, NO_EDGE, 4}},
        {.corners = {0, north | east, north}, .twins = {2, NO_EDGE, NO_EDGE}},
    };
    make_room(field, stream, COUNT_OF(faces));
    UPLOAD(stream, field->faces, faces, COUNT_OF(faces));
    field->face_count = COUNT_OF(faces);
}

static void enter_stage(Heightfield *field, Stream *stream, HeightfieldStage stage) {
    field->stage = stage;
    uint32_t patches;
    const Scan scan = heightfield_plan_scan(field, stream, false, &patches);
    launch_heightfield_scan(stream, patches, &scan);
}

// ---- One round

static Outcome outcome_of(const uint64_t tallies[TALLIES]) {
    return (Outcome){
        .winners = (uint32_t)(tallies[TALLY_WINNERS_AND_GROWTH] >> 32),
        .growth = (uint32_t)tallies[TALLY_WINNERS_AND_GROWTH],
        .fan_faces = (uint32_t)(tallies[TALLY_FANS_AND_PATCHES] >> 32),
        .patches = (uint32_t)tallies[TALLY_FANS_AND_PATCHES],
    };
}

static Outcome confirm(Stream *stream, const Contest *contest, uint32_t most_hopefuls) {
    uint64_t tallies[TALLIES];
    launch_heightfield_confirm(stream, most_hopefuls, contest);
    DOWNLOAD(stream, tallies, contest->tallies, TALLIES);
    return outcome_of(tallies);
}

static Outcome hold_contest(const Heightfield *field, Stream *stream, uint64_t lowest_bid, Contest *contest) {
    const uint32_t faces = field->face_count;
    // No two hopefuls are neighbours. Each has at least two, but for the four in the grid's corners.
    const uint32_t most_hopefuls = min_u32(faces, faces / 5 * 3 + 8);
    *contest =
        (Contest){.grid = field->grid, .faces = field->faces, .face_count = faces, .lowest_bid = lowest_bid};
    SCRATCH_NEW(stream, contest->tallies, TALLIES + faces);
    SCRATCH_NEW(stream, contest->hopefuls, most_hopefuls);
    SCRATCH_NEW(stream, contest->winners, most_hopefuls);
    contest->claims = DEVICE_OFFSET(contest->tallies, TALLIES);
    DEVICE_FILL(stream, contest->tallies, 0, TALLIES + faces);
    launch_heightfield_claim(stream, faces, contest);
    return confirm(stream, contest, most_hopefuls);
}

// Makes the winners hopefuls again, best first. Returns the complements of their bids.
static DeviceU64 rank_winners(Stream *stream, const Contest *contest, uint32_t count) {
    Ranking ranking = {.faces = contest->faces, .winners = contest->winners};
    DeviceU64 sorted_keys;
    SCRATCH_NEW(stream, ranking.keys, count);
    SCRATCH_NEW(stream, ranking.values, count);
    SCRATCH_NEW(stream, sorted_keys, count);
    launch_heightfield_rank(stream, count, &ranking);
    stream_sort_u64(stream, ranking.keys, ranking.values, sorted_keys, contest->hopefuls, count, 64);
    return sorted_keys;
}

static Outcome confirm_first(Stream *stream, const Contest *contest, uint32_t count) {
    const uint64_t tallies[TALLIES] = {[TALLY_HOPEFULS] = count};
    UPLOAD(stream, contest->tallies, tallies, TALLIES);
    return confirm(stream, contest, count);
}

static void insert(Heightfield *field, Stream *stream, DeviceWinners winners, Outcome outcome) {
    make_room(field, stream, field->face_count + outcome.growth);
    field->face_count += outcome.growth;
    Insertion insertion = {.grid = field->grid, .faces = field->faces, .winners = winners};
    SCRATCH_NEW(stream, insertion.fans, outcome.fan_faces);
    SCRATCH_NEW(stream, insertion.numbers, outcome.fan_faces);
    SCRATCH_NEW(stream, insertion.first_patches, outcome.fan_faces);
    launch_heightfield_plan_fan(stream, outcome.winners, &insertion);
    launch_heightfield_write_fan(stream, outcome.fan_faces, &insertion);
    Scan scan = scan_of(field);
    scan.chosen = insertion.numbers;
    scan.first_patches = insertion.first_patches;
    scan.face_count = outcome.fan_faces;
    launch_heightfield_scan(stream, outcome.patches, &scan);
}

// ---- The stages

static uint64_t triangle_limit(const Heightfield *field) {
    return min_u64(field->spec.limit, MAX_FACES / 2);
}

static bool fail_past_limit(const Heightfield *field, Error *error) {
    return FAIL(error, ERROR_WORK_LIMIT,
                "the mesh would have more triangles than the limit of %" PRIu64 " (max-triangles); %s",
                triangle_limit(field),
                field->stage == HEIGHTFIELD_OUTLINING ? "its outline alone needs them"
                                                      : "raise tolerance, or give max_triangles");
}

static uint32_t perimeter(const Heightfield *field) {
    return 2 * (field->spec.x.count + field->spec.y.count);
}

// Inside a locked border and nothing else, the first vertices would have cavities as long as the border, each
// walked by one thread. So some come before the border, where there is surely room for both.
static bool wants_sketch(const Heightfield *field) {
    const uint64_t room =
        min_u64(triangle_limit(field), field->spec.budget ? field->spec.budget : UINT64_MAX);
    return field->spec.lock_border && !field->grid.has_holes && room / 8 > perimeter(field);
}

static void sketch(Heightfield *field, Stream *stream, Outcome *outcome) {
    Contest contest;
    *outcome = hold_contest(field, stream, 1, &contest);
    insert(field, stream, contest.winners, *outcome);
    if (outcome->winners == 0 || field->face_count > perimeter(field) / 4) {
        enter_stage(field, stream, HEIGHTFIELD_OUTLINING);
    }
}

static bool finish_outline(Heightfield *field, Stream *stream, Error *error) {
    field->triangle_count = heightfield_mesh_size(field, stream).triangles;
    if (field->triangle_count > triangle_limit(field)) {
        return fail_past_limit(field, error);
    }
    if (field->spec.budget && field->triangle_count > field->spec.budget) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "max_triangles: %" PRIu64
                    " is too few; the outline (holes, lock_border, base) alone needs %" PRIu64,
                    field->spec.budget, field->triangle_count);
    }
    field->stage = HEIGHTFIELD_REFINING;
    return true;
}

static bool outline(Heightfield *field, Stream *stream, Outcome *outcome, Error *error) {
    Contest contest;
    *outcome = hold_contest(field, stream, lowest_bid_for(INFINITY), &contest);
    if (outcome->winners == 0) {
        return finish_outline(field, stream, error);
    }
    // A vertex of the outline adds two faces at most, and each kept face has only three.
    if (field->face_count + outcome->growth > min_u64(6 * triangle_limit(field) + 8, MAX_FACES / 2)) {
        return fail_past_limit(field, error);
    }
    insert(field, stream, contest.winners, *outcome);
    return true;
}

// The mesh's triangles that an insertion adds at most, and that those of a round add.
static uint32_t dearest_insertion(const Heightfield *field) {
    return heightfield_underside(field) == UNDERSIDE_NONE ? 2 : 4;
}

static uint64_t cost_of(const Heightfield *field, Outcome outcome) {
    const Underside underside = heightfield_underside(field);
    const uint64_t on_border = 2 * outcome.winners - outcome.growth, inner = outcome.winners - on_border;
    return inner * (underside == UNDERSIDE_MIRROR ? 4 : 2) +
           on_border * (underside == UNDERSIDE_NONE ? 1 : 4);
}

// Whether this is a good place to stop short of the budget. About every other insertion uncovers a worse
// error than it mends, so the very last one could leave max_error twice what it was just before.
static bool is_calm_end(Heightfield *field, uint64_t best_bid) {
    const double grade = f64_of_bits(lowest_bid_for(f64_of_bits(best_bid)));
    const bool calm = grade <= field->calmest;
    field->calmest = field->calmest > 0 ? min_f64(grade, field->calmest) : grade;
    const uint64_t budget = field->spec.budget;
    return calm && budget - field->triangle_count <= min_u64(MOST_UNSPENT, budget / 100);
}

// A budget should go to the worst errors, those yet to be uncovered too. So a round may spend only a share of
// what is left, and the last few insertions are made one at a time.
static Outcome ration(Heightfield *field, Stream *stream, const Contest *contest, Outcome outcome) {
    const uint64_t affordable = (field->spec.budget - field->triangle_count) / dearest_insertion(field);
    const uint64_t share = divide_up(affordable, SHARES_OF_BUDGET);
    if (outcome.winners > share) {
        const DeviceU64 ranked = rank_winners(stream, contest, outcome.winners);
        const bool ends = share == 1 && is_calm_end(field, ~stream_read_u64(stream, ranked, 0)) &&
                          outcome.winners > affordable;
        field->bar = ~stream_read_u64(stream, ranked, min_u64(2 * share + 8, outcome.winners - 1));
        outcome = confirm_first(stream, contest, ends ? 0 : (uint32_t)share);
    }
    field->bar = lowest_bid_for(f64_of_bits(field->bar) * BAR_DECAY);
    return outcome;
}

// No more is known of the end than that the faces grow by a steady factor until near it.
static double guess_progress(const Heightfield *field) {
    return log(field->face_count) / log(4.0 * (double)sample_count(&field->spec));
}

static bool refine(Heightfield *field, Stream *stream, Outcome *outcome, Error *error) {
    Contest contest;
    *outcome = hold_contest(field, stream, max_u64(field->bar, 1), &contest);
    if (outcome->winners == 0 && field->bar) {
        field->bar = 0;
        return true;
    }
    if (field->spec.budget) {
        *outcome = ration(field, stream, &contest, *outcome);
    }
    field->triangle_count += cost_of(field, *outcome);
    if (field->triangle_count > triangle_limit(field)) {
        return fail_past_limit(field, error);
    }
    if (outcome->winners == 0) {
        field->stage = HEIGHTFIELD_REFINED;
        return true;
    }
    insert(field, stream, contest.winners, *outcome);
    return true;
}

static uint32_t burst_faces(const Stream *stream) {
    return min_u32(BURST_FACES, stream_slice(stream) / SLICE_PER_BURST_FACE);
}

// A burst is for meshes and grids whose ordinary rounds would leave most of a GPU idle.
static bool suits_burst(const Heightfield *field, const Stream *stream) {
    return field->stage == HEIGHTFIELD_REFINING && !field->spec.budget &&
           field->face_count < burst_faces(stream) && sample_count(&field->spec) <= stream_slice(stream);
}

// Returns the share of a slice that it took, which is 0 if it could not do the next round.
static double run_burst(Heightfield *field, Stream *stream) {
    const uint32_t faces = (uint32_t)min_u64(burst_faces(stream), sample_count(&field->spec));
    make_room(field, stream, faces);
    Burst burst = {.scan = scan_of(field),
                   .face_capacity = min_u32(2 * faces, field->face_capacity),
                   .most_rounds = BURST_ROUNDS,
                   .most_patches = stream_slice(stream) / 4};
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, burst.scan.chosen, burst.face_capacity);
    SCRATCH_NEW(stream, burst.scan.first_patches, burst.face_capacity);
    SCRATCH_NEW(stream, burst.tallies, BURST_TALLIES + burst.face_capacity);
    burst.claims = DEVICE_OFFSET(burst.tallies, BURST_TALLIES);
    DEVICE_FILL(stream, burst.tallies, 0, BURST_TALLIES + burst.face_capacity);
    launch_heightfield_burst(stream, 1, &burst);
    uint64_t tallies[BURST_TALLIES];
    DOWNLOAD(stream, tallies, burst.tallies, BURST_TALLIES);
    stream_release(stream, mark);
    const Outcome outcome = outcome_of(tallies);
    field->face_count += outcome.growth;
    field->triangle_count += cost_of(field, outcome);
    field->rounds += (uint32_t)tallies[TALLY_ROUNDS];
    return max_f64((double)tallies[TALLY_ROUNDS] / burst.most_rounds,
                   (double)outcome.patches / burst.most_patches);
}

static bool run_round(Heightfield *field, Stream *stream, Outcome *outcome, Error *error) {
    switch (field->stage) {
    case HEIGHTFIELD_SKETCHING:
        sketch(field, stream, outcome);
        return true;
    case HEIGHTFIELD_OUTLINING:
        return outline(field, stream, outcome, error);
    default:
        return refine(field, stream, outcome, error);
    }
}

bool heightfield_advance(Heightfield *field, Stream *stream, Error *error) {
    if (field->stage == HEIGHTFIELD_SAMPLING) {
        if (!heightfield_sample(field, stream, error)) {
            return false;
        }
        if (field->sampled == sample_count(&field->spec)) {
            start_with_two_faces(field, stream);
            enter_stage(field, stream, wants_sketch(field) ? HEIGHTFIELD_SKETCHING : HEIGHTFIELD_OUTLINING);
        }
        return stream_ok(stream, error);
    }
    const uint64_t slice = (uint64_t)stream_slice(stream) * WORK_PER_RAY;
    bool bursts_help = true;
    for (uint64_t work = 0; work < slice && field->stage != HEIGHTFIELD_REFINED; field->rounds++) {
        if (bursts_help && suits_burst(field, stream)) {
            const double share = run_burst(field, stream);
            bursts_help = share > 0;
            work += (uint64_t)(share * (double)slice);
        }
        const ScratchMark mark = stream_mark(stream);
        Outcome outcome;
        const bool ok = run_round(field, stream, &outcome, error);
        stream_release(stream, mark);
        if (!stream_ok(stream, error) || !ok) {
            return false;
        }
        field->progress = guess_progress(field);
        work += slice / ROUNDS_PER_SLICE + field->face_count + (uint64_t)outcome.patches * WORK_PER_PATCH;
    }
    return true;
}
