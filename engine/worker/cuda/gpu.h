// What the CUDA worker does with a GPU: it finds and measures one for the runner, which links no
// CUDA library itself, and it times kernels on one.
#pragma once

#include <library_types.h>

#include <functional>
#include <memory>

#include "engine/worker/native/backend.h"

namespace kerneldb::worker {

// Makes `device` this thread's GPU, which the functions below then use. Throws the reason and the
// remedy if that cannot be done.
void SelectGpu(int device);

// These print "name=value" lines for the runner to read.
void PrintDescription(int device);
void PrintCeilings();

// Returns the shortest of several timings of work on the default stream.
double ShortestSeconds(const std::function<void()>& work);

bool HasCublas();
// Returns the operations a second of a large product: of CUDA_R_32F as TF32, or of CUDA_R_16F. That
// is 0 without cuBLAS.
double TensorCoreFlops(cudaDataType type);

std::unique_ptr<Backend> MakeCudaBackend(int device);

}  // namespace kerneldb::worker
