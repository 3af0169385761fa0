// Memory that other processes map. A GPU's comes from the driver's virtual memory calls, and not from
// cudaIpcGetMemHandle: the driver then counts its users, so a client's result outlives this process.
#include <cuda.h>
#include <dlfcn.h>

#include "kernels/device/cuda/native.cuh"

// The runtime has no such calls. It has loaded the driver's library, to which the program is not linked so
// that it also starts without one. None of these names has a versioned form.
#define DRIVER(function) reinterpret_cast<decltype(&function)>(dlsym(driver_library(), #function))
#define CALL(error, function, ...) check_driver(error, DRIVER(function)(__VA_ARGS__), #function)

namespace {

void *driver_library() {
    static void *const library = dlopen("libcuda.so.1", RTLD_NOW);
    return library;
}

bool check_driver(Error *error, CUresult status, const char *call) {
    return status == CUDA_SUCCESS ||
           FAIL(error, status == CUDA_ERROR_OUT_OF_MEMORY ? ERROR_BUSY : ERROR_UNSUPPORTED,
                "cannot share the GPU's memory: CUDA error %d in %s", static_cast<int>(status), call);
}

// It may have held another process's data.
bool clear(void *address, size_t size, Error *error) {
    error->code = ERROR_NONE;
    return cuda_check(error, cudaMemsetAsync(address, 0, size, cudaStreamPerThread), "clearing a segment") &&
           cuda_check(error, cudaStreamSynchronize(cudaStreamPerThread), "clearing a segment");
}

} // namespace

bool cuda_share(SharedMemory *memory, int *file, Error *error) {
    enter(memory->device); // since CUDA 12 this also makes the device's context current
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = memory->device->info.index;
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t granule = 0;
    if (!CALL(error, cuMemGetAllocationGranularity, &granule, &properties,
              CU_MEM_ALLOC_GRANULARITY_MINIMUM)) {
        return false;
    }
    const size_t size = memory->size = divide_up(memory->size, granule) * granule;
    CUmemGenericAllocationHandle handle = 0;
    if (!CALL(error, cuMemCreate, &handle, size, &properties, 0)) {
        cuda_trim(memory->device); // the pool may be keeping all that is free
        if (!CALL(error, cuMemCreate, &handle, size, &properties, 0)) {
            return false;
        }
    }
    CUdeviceptr address = 0;
    bool ok = CALL(error, cuMemAddressReserve, &address, size, 0, 0, 0);
    memory->address = reinterpret_cast<uint8_t *>(address);
    ok = ok && CALL(error, cuMemMap, address, size, 0, handle, 0) &&
         CALL(error, cuMemSetAccess, address, size, &access, 1) && clear(memory->address, size, error) &&
         CALL(error, cuMemExportToShareableHandle, file, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    DRIVER(cuMemRelease)(handle); // the mapping keeps the memory
    if (!ok && address) {
        cuda_unshare(memory);
    }
    return ok;
}

void cuda_unshare(const SharedMemory *memory) {
    enter(memory->device);
    const CUdeviceptr address = reinterpret_cast<CUdeviceptr>(memory->address);
    DRIVER(cuMemUnmap)(address, memory->size);
    DRIVER(cuMemAddressFree)(address, memory->size);
}

bool cuda_read_shared(const SharedMemory *memory, void *host, const void *source, size_t bytes,
                      Error *error) {
    enter(memory->device);
    error->code = ERROR_NONE;
    return cuda_check(error, cudaMemcpy(host, source, bytes, cudaMemcpyDeviceToHost), "reading a segment");
}

// If the pages cannot be locked, copies still work, through the driver's own stages.
void cuda_lock_pages(const SharedMemory *memory, bool locked) {
    enter(memory->device);
    if (locked) {
        cudaHostRegister(memory->address, memory->size, cudaHostRegisterPortable);
    } else {
        cudaHostUnregister(memory->address);
    }
    cudaGetLastError();
}
