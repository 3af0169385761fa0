#include "tests/bench/support/harness.h"

#include <errno.h>
#include <getopt.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "kernels/base/clock.h"

enum { MOST_RUNS = 21, FEWEST_RUNS = 3, MOST_OPERATIONS = 128 };
static const double ENOUGH_SECONDS = 0.3;

typedef struct Profile {
    bool recording;
    double last;
    size_t count;
    struct {
        const char *name;
        unsigned calls;
        double seconds;
    } operations[MOST_OPERATIONS];
} Profile;

static void record(void *context, Stream *stream, const char *name) {
    Profile *profile = context;
    Error ignored;
    if (!profile->recording || !stream_wait(stream, &ignored)) {
        return;
    }
    size_t at = 0;
    while (at < profile->count && strcmp(profile->operations[at].name, name) != 0) {
        at++;
    }
    if (at < MOST_OPERATIONS) {
        profile->count += at == profile->count;
        profile->operations[at].name = name;
        profile->operations[at].calls++;
        profile->operations[at].seconds += clock_now() - profile->last;
    }
    profile->last = clock_now();
}

typedef struct Work {
    bool (*run)(Bench *, void *);
    void *context;
} Work;

static double time_once(Bench *bench, void *context) {
    const Work *work = context;
    const ScratchMark mark = stream_mark(bench->stream);
    const double start = clock_now();
    const bool ok = work->run(bench, work->context) && stream_wait(bench->stream, &bench->error);
    const double seconds = clock_now() - start;
    stream_release(bench->stream, mark);
    return ok ? seconds : -1;
}

static void profile_once(Bench *bench, Work *work) {
    Profile *profile = bench->times;
    *profile = (Profile){.recording = true, .last = clock_now()};
    time_once(bench, work);
    profile->recording = false;
    for (size_t at = 0; at < profile->count; at++) {
        fprintf(stderr, "    %-32s %5u x %10.3f ms\n", profile->operations[at].name,
                profile->operations[at].calls, profile->operations[at].seconds * 1e3);
    }
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_time_peer(Bench *bench, double (*once)(Bench *, void *), void *context) {
    const double warm_up = once(bench, context);
    if (warm_up < 0 || bench->quick) {
        return warm_up;
    }
    double runs[MOST_RUNS], total = 0;
    size_t count = 0;
    for (; count < FEWEST_RUNS || (count < MOST_RUNS && total < ENOUGH_SECONDS); count++) {
        runs[count] = once(bench, context);
        if (runs[count] < 0) {
            return -1;
        }
        total += runs[count];
    }
    qsort(runs, count, sizeof *runs, ascending);
    return runs[count / 2];
}

double bench_time(Bench *bench, bool (*work)(Bench *, void *), void *context) {
    Work ours = {work, context};
    const double seconds = bench_time_peer(bench, time_once, &ours);
    if (seconds >= 0 && bench->profile && !bench->quick) {
        profile_once(bench, &ours);
    }
    return seconds;
}

bool bench_wants(const Bench *bench, const char *workload) {
    return !bench->only || strstr(workload, bench->only);
}

void bench_report(const Bench *bench, BenchRow row) {
    json_t *line =
        json_pack("{ss so* ss so* ss* so* ss* ss}", "work", row.work, "value", json_real(row.value), "unit",
                  row.unit, "target", row.target ? json_real(row.target) : NULL, "peer", row.peer,
                  "peer_value", row.peer ? json_real(row.peer_value) : NULL, "note", row.note, "device",
                  device_info(bench->device)->name);
    json_dumpf(line, stdout, JSON_REAL_PRECISION(5));
    json_decref(line);
    putchar('\n');
    fflush(stdout);
}

bool bench_read_file(Bench *bench, const char *path, Bytes *bytes) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        return FAIL(&bench->error, ERROR_NOT_FOUND, "%s: %s", path, strerror(errno));
    }
    struct stat facts = {0};
    fstat(fileno(file), &facts);
    uint8_t *data = pool_alloc(&bench->pool, (size_t)facts.st_size, 1, &bench->error);
    *bytes = bytes_of(data, data ? fread(data, 1, (size_t)facts.st_size, file) : 0);
    fclose(file);
    return data != NULL;
}

static bool read_options(Bench *bench, int argc, char **argv) {
    static const struct option OPTIONS[] = {
        {"mesh", required_argument, NULL, 'm'},
        {"data", required_argument, NULL, 'd'},
        {"only", required_argument, NULL, 'o'},
        {"quick", no_argument, NULL, 'q'},
        {"no-peers", no_argument, NULL, 'n'},
        {"profile", no_argument, NULL, 'p'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;) {
        if (option == '?') {
            return FAIL(&bench->error, ERROR_INVALID, "see tests/bench/support/harness.h for the options");
        }
        bench->mesh_path = option == 'm' ? optarg : bench->mesh_path;
        bench->data_dir = option == 'd' ? optarg : bench->data_dir;
        bench->only = option == 'o' ? optarg : bench->only;
        bench->quick |= option == 'q';
        bench->peers &= option != 'n';
        bench->profile |= option == 'p';
    }
    return true;
}

int bench_main(int argc, char **argv, bool (*run)(Bench *)) {
    Profile profile = {0};
    Bench bench = {.peers = true, .times = &profile};
    const DeviceOptions options = {.observer = record, .observer_context = &profile};
    GpuList list;
    if (read_options(&bench, argc, argv) && device_list_gpus(&list, &bench.error)) {
        bench.device = list.count ? device_open_gpu(device_fastest(&list), &options, &bench.error)
                                  : device_open_cpu(&options, &bench.error);
    }
    // As a request's memory is in the daemon.
    Heap *heap = bench.device ? heap_create(PTRDIFF_MAX, &bench.error) : NULL;
    if (heap) {
        heap_set_region(heap, device_pin(bench.device, PINNED_BYTES, NULL), PINNED_BYTES);
        bench.pool = (Pool){.heap = heap, .passing = true};
    }
    bench.stream = heap ? stream_open(bench.device, &bench.error) : NULL;
    const bool ok = bench.stream && run(&bench);
    if (!ok) {
        fprintf(stderr, "%s: %s\n", argv[0], bench.error.detail);
    }
    pool_clear(&bench.pool);
    heap_destroy(heap);
    stream_close(bench.stream);
    device_close(bench.device);
    return ok ? 0 : 1;
}
