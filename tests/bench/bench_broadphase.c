// From boxes on the device to sorted pairs on the device.
#include <stdio.h>
#include <stdlib.h>

#include "kernels/broadphase/broadphase.h"
#include "tests/bench/support/box_sets.h"
#include "tests/bench/support/harness.h"
#include "tests/peers/bullet_peer.h"

enum { MILLION = 1000000, SPOT_CHECKS = 32 };

typedef struct Trial {
    const BoxWorkload *workload;
    uint32_t count;
    double target; // in milliseconds
    bool wide, with_bullet;
    Box *boxes;
    BoxSet set;
    PairList found;
} Trial;

static bool find_pairs(Bench *bench, void *context) {
    Trial *trial = context;
    return broadphase_find_pairs(bench->stream, &trial->set, &DEFAULT_LIMITS, &trial->found, &bench->error);
}

static bool make_boxes(Bench *bench, Trial *trial) {
    const uint32_t count = trial->set.count = trial->count;
    trial->boxes = pool_alloc(&bench->pool, count, sizeof(Box), &bench->error);
    DBox *wide = pool_alloc(&bench->pool, trial->wide ? count : 0, sizeof(DBox), &bench->error);
    if (!trial->boxes || !wide) {
        return false;
    }
    for (uint32_t row = 0; row < count; row++) {
        const Box box = trial->boxes[row] = trial->workload->box(row, count);
        if (trial->wide) {
            wide[row] = box_widen(box);
        }
    }
    if (trial->wide) {
        SCRATCH_NEW(bench->stream, trial->set.wide, count);
        UPLOAD(bench->stream, trial->set.wide, wide, count);
    } else {
        SCRATCH_NEW(bench->stream, trial->set.narrow, count);
        UPLOAD(bench->stream, trial->set.narrow, trial->boxes, count);
    }
    return true;
}

// The list starts with the pairs of the first rows, which a brute force can afford.
static bool check_first_rows(Bench *bench, const Trial *trial, const Pair *pairs) {
    uint32_t at = 0;
    for (int32_t first = 0; first < SPOT_CHECKS; first++) {
        for (int32_t second = first + 1; second < (int32_t)trial->count; second++) {
            const bool listed =
                at < trial->found.count && pairs[at].first == first && pairs[at].second == second;
            if (listed != box_overlaps(trial->boxes[first], trial->boxes[second])) {
                return FAIL(&bench->error, ERROR_INTERNAL, "wrong about the pair %d, %d", first, second);
            }
            at += listed;
        }
    }
    return true;
}

typedef struct Race {
    const Trial *trial;
    const Pair *ours;
} Race;

static double run_bullet(Bench *bench, void *context) {
    const Race *race = context;
    size_t count;
    double seconds;
    Pair *theirs = bullet_find_pairs(race->trial->boxes, race->trial->count, &count, &seconds);
    const bool same = theirs && count == race->trial->found.count &&
                      memcmp(theirs, race->ours, count * sizeof *theirs) == 0;
    free(theirs);
    return same || FAIL(&bench->error, ERROR_INTERNAL, "Bullet finds other pairs") ? seconds : -1;
}

static bool race_bullet(Bench *bench, const Trial *trial, const Pair *pairs, BenchRow *row) {
    row->peer = "Bullet";
    row->peer_value = bench_time_peer(bench, run_bullet, &(Race){trial, pairs}) * 1e3;
    return row->peer_value >= 0;
}

static bool run_trial(Bench *bench, Trial trial) {
    trial.count /= bench->quick ? 100 : 1;
    char work[96], note[96];
    snprintf(work, sizeof work, "Broadphase, %s, %u float%d boxes", trial.workload->name, trial.count,
             trial.wide ? 64 : 32);
    if (!bench_wants(bench, work)) {
        return true;
    }
    if (!make_boxes(bench, &trial) || !find_pairs(bench, &trial)) {
        return false;
    }
    snprintf(note, sizeof note, "%u pairs, sorted; %.0f MB held with them", trial.found.count,
             (double)device_memory_used(bench->device) / 1e6);
    Pair *pairs = pool_alloc(&bench->pool, trial.found.count, sizeof *pairs, &bench->error);
    if (!pairs) {
        return false;
    }
    DOWNLOAD(bench->stream, pairs, trial.found.pairs, trial.found.count);
    BenchRow row = {.work = work, .unit = "ms", .target = trial.target, .note = note};
    row.value = bench_time(bench, find_pairs, &trial) * 1e3;
    if (row.value < 0 || !check_first_rows(bench, &trial, pairs) ||
        (bench->peers && trial.with_bullet && !race_bullet(bench, &trial, pairs, &row))) {
        return false;
    }
    bench_report(bench, row);
    pool_clear(&bench->pool);
    return stream_finish(bench->stream, &bench->error);
}

static bool run(Bench *bench) {
    const BoxWorkload *uniform = &BOX_WORKLOADS[0], *mixed = &BOX_WORKLOADS[1];
    const Trial trials[] = {
        {.workload = uniform, .count = MILLION, .target = 1.2, .with_bullet = true},
        {.workload = mixed, .count = MILLION, .target = 3, .with_bullet = true},
        {.workload = uniform, .count = MILLION, .wide = true},
        {.workload = uniform, .count = MILLION / 10},
        {.workload = mixed, .count = MILLION / 10},
        {.workload = uniform, .count = MILLION * 10},
        {.workload = mixed, .count = MILLION * 10},
    };
    bool ok = true;
    for (size_t at = 0; ok && at < COUNT_OF(trials); at++) {
        ok = run_trial(bench, trials[at]);
    }
    for (size_t at = 2; ok && at < COUNT_OF(BOX_WORKLOADS); at++) {
        const double target = BOX_WORKLOADS[at].box == outlying_box ? 1.6 : 0;
        ok = run_trial(bench, (Trial){.workload = &BOX_WORKLOADS[at], .count = MILLION, .target = target});
    }
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
