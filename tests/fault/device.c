// Wraps each device as it is opened. The CPU then stands in for a GPU, down to its sticky errors, and either
// can be short of memory: PUT /fault/memory says how. PUT /fault/stop interrupts a job at a chosen point.
#include <stdatomic.h>

#include "kernels/device/backend.h"
#include "server/request/request.h"
#include "tests/fault/list.h"

// The linker's names for the two sides of --wrap.
Device *open_real_cpu(const DeviceOptions *options, Error *error) __asm__("__real_device_open_cpu");
Device *open_faulty_cpu(const DeviceOptions *options, Error *error) __asm__("__wrap_device_open_cpu");
Device *open_real_gpu(const DeviceInfo *gpu, const DeviceOptions *options,
                      Error *error) __asm__("__real_device_open_gpu");
Device *open_faulty_gpu(const DeviceInfo *gpu, const DeviceOptions *options,
                        Error *error) __asm__("__wrap_device_open_gpu");

// A daemon's devices are all of one kind here. Like CUDA's, a sticky error is the whole process's.
static Backend real, faulty;
static atomic_bool poisoned;
static _Atomic int64_t room = INT64_MAX, allocations, refused_allocation, operations, stopped_operation;

static void *allocate(Stream *stream, size_t bytes) {
    if (++allocations == refused_allocation) {
        error_set(&stream->error, ERROR_DEVICE_MEMORY, "an injected lack of memory");
        return NULL;
    }
    return (int64_t)device_memory_used(stream->device) <= room ? real.allocate(stream, bytes) : NULL;
}

static void run_on_cpu(Stream *stream, const Kernel *kernel, uint32_t count, const void *args) {
    if (kernel == &kernel_write_astray) {
        poisoned = true;
    } else {
        real.run(stream, kernel, count, args);
    }
}

static void wait_on_cpu(Stream *stream) {
    real.wait(stream);
    if (poisoned) {
        error_set(&stream->error, ERROR_DEVICE_FAULT, "an injected illegal memory access");
    }
}

// The queue does not know of this stop, so the job's own error shows what its code made of it.
static void count_operation(void *context, Stream *stream, const char *operation) {
    (void)context, (void)operation;
    if (++operations == stopped_operation) {
        stop_ask(stream_stop(stream), &(Error){ERROR_DEADLINE, "an injected stop"});
    }
}

static Device *wrap(Device *device) {
    if (device) {
        faulty = real = *device->backend;
        faulty.allocate = allocate;
        if (device->info.kind == DEVICE_CPU) {
            faulty.run = run_on_cpu;
            faulty.wait = wait_on_cpu;
            device->info.kind = DEVICE_CUDA;
        }
        device->backend = &faulty;
        device->options.observer = count_operation;
    }
    return device;
}

Device *open_faulty_cpu(const DeviceOptions *options, Error *error) {
    return wrap(open_real_cpu(options, error));
}

Device *open_faulty_gpu(const DeviceInfo *gpu, const DeviceOptions *options, Error *error) {
    return wrap(open_real_gpu(gpu, options, error));
}

typedef struct Shortage {
    int64_t room, refuse;
} Shortage;

static const Param SHORTAGE[] = {
    {PARAM(Shortage, room, INTEGER),
     .help = "Bytes that a device really has, as if another process took the rest."},
    {PARAM(Shortage, refuse, INTEGER), .fallback = "0",
     .help = "The one allocation that fails, counting from 1."},
    {0},
};

static bool set_shortage(Request *request, Error *error) {
    const Shortage *shortage = request->params;
    room = shortage->room == ABSENT_INTEGER ? INT64_MAX : shortage->room;
    refused_allocation = shortage->refuse;
    return reply_json(&request->reply, 200,
                      json_pack("{sI}", "allocations", (json_int_t)atomic_exchange(&allocations, 0)), error);
}

typedef struct Stopping {
    int64_t after;
} Stopping;

static const Param STOPPING[] = {
    {PARAM(Stopping, after, INTEGER), .fallback = "0", .help = "The operation that a stop follows, from 1."},
    {0},
};

static bool set_stop(Request *request, Error *error) {
    stopped_operation = ((const Stopping *)request->params)->after;
    return reply_json(&request->reply, 200,
                      json_pack("{sI}", "operations", (json_int_t)atomic_exchange(&operations, 0)), error);
}

static const Route ROUTES[] = {
    {"PUT", "/fault/stop", ROLE_ADMIN, "set_stop", "Stop a job part-way, and count operations afresh",
     .handle = set_stop, ROUTE_PARAMS(STOPPING, Stopping), .statuses = {200}},
    {"PUT", "/fault/memory", ROLE_ADMIN, "set_shortage", "Make memory short, and count allocations afresh",
     .handle = set_shortage, ROUTE_PARAMS(SHORTAGE, Shortage), .statuses = {200}},
    {0},
};

REGISTER_ROUTES(ROUTES);
