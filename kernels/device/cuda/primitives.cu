#include "kernels/device/cuda/primitives.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/transform_iterator.h>

#include "kernels/device/backend.h"

namespace {

template <typename Key>
cudaError_t sort(const SortTask &task, void *space, size_t &bytes, cudaStream_t stream) {
    const Key *keys = static_cast<const Key *>(task.keys);
    Key *sorted = static_cast<Key *>(task.sorted_keys);
    const int bits = static_cast<int>(task.bits);
    if (!task.values) {
        return cub::DeviceRadixSort::SortKeys(space, bytes, keys, sorted, task.count, 0, bits, stream);
    }
    return cub::DeviceRadixSort::SortPairs(space, bytes, keys, sorted, task.values, task.sorted_values,
                                           task.count, 0, bits, stream);
}

struct Widen {
    __host__ __device__ uint64_t operator()(uint32_t count) const {
        return count;
    }
};

} // namespace

cudaError_t cuda_primitive(const SortTask &task, void *space, size_t &bytes, cudaStream_t stream) {
    return task.wide ? sort<uint64_t>(task, space, bytes, stream)
                     : sort<uint32_t>(task, space, bytes, stream);
}

cudaError_t cuda_primitive(const ScanTask &task, void *space, size_t &bytes, cudaStream_t stream) {
    if (task.wide) {
        return cub::DeviceScan::InclusiveSum(space, bytes,
                                             thrust::make_transform_iterator(task.counts, Widen{}),
                                             static_cast<uint64_t *>(task.offsets) + 1, task.count, stream);
    }
    return cub::DeviceScan::InclusiveSum(space, bytes, task.counts, static_cast<uint32_t *>(task.offsets) + 1,
                                         task.count, stream);
}
