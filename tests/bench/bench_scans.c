// Reads a CT of 16-bit samples on one core. Nearly all the time goes to transposing and scaling, which every
// format of scan shares.
#include <stdio.h>

#include "protocol/volumes/volume.h"
#include "tests/bench/support/harness.h"

enum { HEADER_SIZE = 352, NIFTI_UINT16 = 512 };

static bool read_once(Bench *bench, void *file) {
    Pool pool = {0};
    VolumeFile volume;
    const bool ok =
        volume_read(*(Bytes *)file, (VolumeChoice){0}, &DEFAULT_LIMITS, &pool, &volume, &bench->error);
    pool_clear(&pool);
    return ok;
}

static bool run(Bench *bench) {
    if (!bench_wants(bench, "Read a CT")) {
        return true;
    }
    const int16_t side = bench->quick ? 64 : 512, slices = bench->quick ? 16 : 200;
    const size_t count = (size_t)side * side * slices;
    uint8_t *nifti = pool_zeroed(&bench->pool, HEADER_SIZE + 2 * count, 1, &bench->error);
    if (!nifti) {
        return false;
    }
    memcpy(nifti, &(int32_t){348}, 4);
    memcpy(nifti + 40, (int16_t[]){3, side, side, slices}, 8);
    memcpy(nifti + 70, &(int16_t){NIFTI_UINT16}, 2);
    memcpy(nifti + 108, (float[]){HEADER_SIZE, 1, -1024}, 12); // where the samples start, scale and intercept
    memcpy(nifti + 344, "n+1", 4);
    for (size_t index = 0; index < count; index++) {
        ((uint16_t *)(nifti + HEADER_SIZE))[index] = index % 4093;
    }
    Bytes file = bytes_of(nifti, HEADER_SIZE + 2 * count);
    const double seconds = bench_time(bench, read_once, &file);
    char work[100];
    snprintf(work, sizeof work, "Read a CT of %d x %d x %d as NIfTI, with an intercept", side, side, slices);
    if (seconds >= 0) {
        bench_report(bench, (BenchRow){work, seconds * 1e3, .unit = "ms"});
    }
    return seconds >= 0;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
