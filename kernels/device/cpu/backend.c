// The host's cores as a device. Operations run at once, so there is never anything to wait for.
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/device/cpu/sort.h"
#include "kernels/memory/heap.h"

enum { ALIGNMENT = 64 };

typedef struct Cpu {
    Team *team;
    Heap *heap;
    bool avx2;
} Cpu;

static Cpu *cpu_of(const Stream *stream) {
    return stream->device->state;
}

static void close_cpu(Device *device) {
    Cpu *cpu = device->state;
    team_destroy(cpu->team);
    heap_destroy(cpu->heap);
    free(cpu);
}

static void trim(Device *device) {
    heap_trim(((Cpu *)device->state)->heap);
}

static void do_nothing(Stream *stream) {
    (void)stream;
}

#ifdef __SANITIZE_ADDRESS__
// Exact blocks full of rubbish, so that tests notice an overrun or a read of what nothing wrote.
static void *allocate(Stream *stream, size_t bytes) {
    (void)stream;
    void *memory;
    return posix_memalign(&memory, ALIGNMENT, bytes) == 0 ? memset(memory, 0xA5, bytes) : NULL;
}

static void release(Device *device, Stream *stream, void *memory, size_t bytes) {
    (void)device, (void)stream, (void)bytes;
    free(memory);
}
#else
// The byte before the aligned memory tells how far back its block starts.
static void *allocate(Stream *stream, size_t bytes) {
    Error shortage;
    uint8_t *block = heap_resize(cpu_of(stream)->heap, NULL, 0, bytes + ALIGNMENT, &shortage);
    if (!block) {
        return NULL;
    }
    const uint8_t padding = (uint8_t)(ALIGNMENT - (uintptr_t)block % ALIGNMENT);
    block[padding - 1] = padding;
    return block + padding;
}

static void release(Device *device, Stream *stream, void *memory, size_t bytes) {
    (void)stream;
    uint8_t *aligned = memory;
    heap_free(((Cpu *)device->state)->heap, aligned - aligned[-1], bytes + ALIGNMENT);
}
#endif

static void copy(Stream *stream, void *target, const void *source, size_t bytes) {
    (void)stream;
    memcpy(target, source, bytes);
}

static void fill(Stream *stream, void *target, uint8_t byte, size_t bytes) {
    (void)stream;
    memset(target, byte, bytes);
}

static void run(Stream *stream, const Kernel *kernel, uint32_t count, const void *args) {
    const Cpu *cpu = cpu_of(stream);
    team_run(cpu->team, cpu->avx2 ? kernel->avx2_loop : kernel->loop, args, count);
}

static void sort(Stream *stream, const SortTask *task) {
    cpu_sort(stream, cpu_of(stream)->team, task);
}

// One core keeps up with memory here.
static void scan(Stream *stream, const ScanTask *task) {
    (void)stream;
    const ScanTask own = *task;
    uint64_t total = 0;
    for (size_t index = 0; index < own.count; index++) {
        total += own.counts[index];
        if (own.wide) {
            ((uint64_t *)own.offsets)[index + 1] = total;
        } else {
            ((uint32_t *)own.offsets)[index + 1] = (uint32_t)total;
        }
    }
}

static const Backend CPU_BACKEND = {
    .close = close_cpu,
    .trim = trim,
    .open_native = do_nothing,
    .close_native = do_nothing,
    .allocate = allocate,
    .release = release,
    .upload = copy,
    .download = copy,
    .copy = copy,
    .fill = fill,
    .run = run,
    .sort = sort,
    .scan = scan,
    .wait = do_nothing,
};

static bool has_avx2(void) {
#ifdef WITH_AVX2
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

DeviceInfo device_describe_cpu(unsigned threads) {
    if (threads == 0) {
        cpu_set_t allowed;
        const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
        threads = (unsigned)(known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN));
    }
    DeviceInfo info = {
        .kind = DEVICE_CPU,
        .processors = threads,
        .memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
    };
    snprintf(info.name, sizeof info.name, "CPU, %u thread%s", threads, threads == 1 ? "" : "s");
    return info;
}

Device *device_open_cpu(const DeviceOptions *options, Error *error) {
    const DeviceInfo info = device_describe_cpu(options->threads);
    DeviceOptions settled = *options;
    if (settled.memory_limit == 0) {
        settled.memory_limit = info.memory / 3; // requests and results need the same memory
    }
    Device *device = device_create(&CPU_BACKEND, &info, &settled, error);
    if (!device) {
        return NULL;
    }
    Cpu *cpu = device->state = calloc(1, sizeof *cpu);
    if (!cpu) {
        error_set(error, ERROR_BUSY, "out of host memory");
    } else {
        cpu->avx2 = !options->baseline && has_avx2();
        cpu->heap = heap_create(settled.memory_limit * 2, error); // the arenas keep the budget
        cpu->team = cpu->heap ? team_create(info.processors, error) : NULL;
    }
    if (!cpu || !cpu->team) {
        device_close(device);
        return NULL;
    }
    return device;
}
