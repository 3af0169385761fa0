#include "tests/unit/support/fixture.h"

#include <stdlib.h>

int fixture_open(void **state) {
    Fixture *fixture = *state = calloc(1, sizeof *fixture);
    if (!fixture) {
        return -1;
    }
    GpuList list;
    if (device_list_gpus(&list, &fixture->error)) {
        fixture->device = list.count
                              ? device_open_gpu(device_fastest(&list), &(DeviceOptions){0}, &fixture->error)
                              : device_open_cpu(&(DeviceOptions){.threads = 3}, &fixture->error);
    }
    fixture->stream = fixture->device ? stream_open(fixture->device, &fixture->error) : NULL;
    if (!fixture->stream) {
        print_error("%s\n", fixture->error.detail);
    }
    return fixture->stream ? 0 : -1;
}

int fixture_close(void **state) {
    Fixture *fixture = *state;
    pool_clear(&fixture->pool);
    stream_close(fixture->stream);
    const size_t leaked = device_memory_used(fixture->device);
    if (leaked) {
        print_error("%zu bytes of device memory were never freed\n", leaked);
    }
    device_close(fixture->device);
    free(fixture);
    return leaked ? -1 : 0;
}

void fixture_fail(const Error *error, const char *what, const char *file, int line) {
    print_error("%s: error %d, %s\n", what, error->code, error->detail);
    _fail(file, line);
    abort(); // cmocka has jumped out by now
}

void *fixture_alloc(Fixture *fixture, size_t count, size_t size) {
    void *memory = pool_zeroed(&fixture->pool, count, size, &fixture->error);
    ASSERT_OK(fixture, memory);
    return memory;
}
