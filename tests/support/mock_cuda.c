// A stand-in for the CUDA driver, for tests/api/test_segments.py. It is compiled against cuda.h, so it has
// the real names and types. Its device has the UUID of facetd's CPU device, whose "device memory" is a memfd.
//
// It is strict where a mistake would go unnoticed on a real GPU. The host cannot read a device address, calls
// need a current context, and copies on the device do not happen until the context is waited for.
#if __has_include(<cuda.h>)
#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define REQUIRE(condition)               \
    if (!(condition)) {                  \
        return CUDA_ERROR_INVALID_VALUE; \
    }

enum { MOST_PENDING = 64 };
static const CUdeviceptr DEVICE_BIT = 1ULL << 62;

static struct {
    void *target;
    const void *source;
    size_t bytes;
} pending[MOST_PENDING];
static int pending_count, the_context;
static _Thread_local int depth;
int mock_mappings, mock_handles, mock_downloads, mock_can_import = 1;

static void *on_host(CUdeviceptr address) {
    return (void *)(uintptr_t)(address ^ DEVICE_BIT); // NOLINT(performance-no-int-to-ptr)
}

static CUresult reserve(CUdeviceptr *address, size_t size, int protection) {
    REQUIRE(depth > 0 && size > 0);
    *address = (uintptr_t)mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) | DEVICE_BIT;
    return CUDA_SUCCESS;
}

// Also for a test to play a kernel on a stream of its own.
CUresult mock_queue_copy(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
    REQUIRE(pending_count < MOST_PENDING);
    pending[pending_count++] = (__typeof__(*pending)){on_host(target), on_host(source), bytes};
    return CUDA_SUCCESS;
}

// clang-format off
CUresult cuInit(unsigned flags) { REQUIRE(flags == 0); return 0; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { REQUIRE(ordinal == 0); *device = 0; return 0; }
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { REQUIRE(device == 0); *uuid = (CUuuid){0}; return 0; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { *context = (CUcontext)&the_context; return device; }
CUresult cuCtxGetDevice(CUdevice *device) { REQUIRE(depth > 0); *device = 0; return 0; }
CUresult cuCtxPushCurrent(CUcontext context) { REQUIRE(context == (CUcontext)&the_context); depth++; return 0; }
CUresult cuCtxPopCurrent(CUcontext *context) { REQUIRE(depth-- > 0); *context = (CUcontext)&the_context; return 0; }
CUresult cuMemAlloc(CUdeviceptr *address, size_t size) { return reserve(address, size, PROT_READ | PROT_WRITE); }
CUresult cuMemFree(CUdeviceptr address) { REQUIRE(depth > 0 && address & DEVICE_BIT); return 0; }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) { REQUIRE(depth > 0); return mock_queue_copy(to, from, bytes); }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) { REQUIRE(depth > 0); mock_downloads++; memcpy(to, on_host(from), bytes); return 0; }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) { REQUIRE(depth > 0); memcpy(on_host(to), from, bytes); return 0; }
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { mock_handles--; return close((int)handle); }
CUresult cuMemUnmap(CUdeviceptr address, size_t size) { mock_mappings--; return mprotect(on_host(address), size, PROT_NONE); }
CUresult cuMemAddressFree(CUdeviceptr address, size_t size) { return munmap(on_host(address), size); }
// clang-format on

// Streams need not run in the order in which they were given work, so the newest goes first.
CUresult cuCtxSynchronize(void) {
    REQUIRE(depth > 0);
    while (pending_count > 0) {
        pending_count--;
        memcpy(pending[pending_count].target, pending[pending_count].source, pending[pending_count].bytes);
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL && address & DEVICE_BIT);
    *(int *)data = 0;
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *file,
                                        CUmemAllocationHandleType type) {
    REQUIRE(depth > 0 && mock_can_import && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    *handle = dup((int)(intptr_t)file);
    mock_handles++;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wish,
                             unsigned long long flags) {
    REQUIRE(size % (2 << 20) == 0 && alignment == 0 && wish == 0 && flags == 0);
    return reserve(address, size, PROT_NONE);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    struct stat file;
    REQUIRE(fstat((int)handle, &file) == 0 && size == (size_t)file.st_size && offset == 0 && flags == 0);
    REQUIRE(mmap(on_host(address), size, PROT_NONE, MAP_SHARED | MAP_FIXED, (int)handle, 0) != MAP_FAILED);
    mock_mappings++;
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count) {
    _Static_assert(sizeof *access == 3 * sizeof(int), "the client passes three ints");
    REQUIRE(count == 1 && access->location.type == CU_MEM_LOCATION_TYPE_DEVICE && access->location.id == 0 &&
            access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return mprotect(on_host(address), size, PROT_READ | PROT_WRITE);
}
#endif
