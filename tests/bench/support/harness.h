// What kernel benchmarks share. A benchmark prints a line of JSON for each row; run.py makes the table.
//
// Options: --mesh FILE (else it makes its own), --data DIR, --quick (small sizes, to check that it works),
// --no-peers, --profile (time by operation, on stderr), --only TEXT (the workloads whose name has it).
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/device/stream.h"
#include "kernels/memory/pool.h"

BEGIN_C

typedef struct Bench {
    const char *mesh_path, *data_dir, *only; // each may be NULL
    bool quick, peers, profile;
    Pool pool;
    Error error;
    Device *device; // the fastest GPU, or the CPU
    Stream *stream;
    struct Profile *times;
} Bench;

typedef struct BenchRow {
    const char *work;
    double value;
    const char *unit;
    double target;    // on an H100; 0 for none
    const char *peer; // measured in this run, in the same unit; or NULL
    double peer_value;
    const char *note;
} BenchRow;

// The whole of a benchmark's main: opens the device, calls `run`, and reports its error.
int bench_main(int argc, char **argv, bool (*run)(Bench *bench));

// Whether --only lets this workload run.
bool bench_wants(const Bench *bench, const char *workload);

// The median seconds of `work` and the wait for it, after a warm-up. The scratch memory that it takes is
// released between runs. Negative on failure, with bench->error.
double bench_time(Bench *bench, bool (*work)(Bench *bench, void *context), void *context);

// The same for a peer. `once` runs it and returns its seconds, so that it can leave out the adapter's own.
double bench_time_peer(Bench *bench, double (*once)(Bench *bench, void *context), void *context);

void bench_report(const Bench *bench, BenchRow row);

// A file's bytes, in the bench's pool.
bool bench_read_file(Bench *bench, const char *path, Bytes *bytes);

END_C
