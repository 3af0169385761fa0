// Stands in for the CUDA back end in a build without nvcc.
#ifndef WITH_CUDA
#include "kernels/device/device.h"

static const char NO_CUDA[] = "this facetd was built without CUDA";

bool device_list_gpus(GpuList *list, Error *error) {
    (void)error;
    *list = (GpuList){.why_none = NO_CUDA};
    return true;
}

Device *device_open_gpu(const DeviceInfo *gpu, const DeviceOptions *options, Error *error) {
    (void)gpu, (void)options;
    error_set(error, ERROR_UNSUPPORTED, "%s", NO_CUDA);
    return NULL;
}
#endif
