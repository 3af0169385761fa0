// CUB's sorts and scans, apart because they compile slowly. As in CUB, a call with no work space only sets
// `bytes` to what it needs.
#pragma once

#include <cuda_runtime.h>

struct SortTask;
struct ScanTask;

cudaError_t cuda_primitive(const SortTask &task, void *space, size_t &bytes, cudaStream_t stream);
cudaError_t cuda_primitive(const ScanTask &task, void *space, size_t &bytes, cudaStream_t stream);
