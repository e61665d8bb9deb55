#include "emulated_kernel.h"

#include "base/files.h"
#include "tests/cuda/emulator/emulator.h"

namespace kerneldb::emulator {
namespace {

Path EmulatedLibrary(const engine::Operation& operation, const std::string& stem) {
  return Path(KERNELDB_EMULATED_KERNELS) / operation.BuiltInFolder()->filename() / (stem + ".so");
}

// Nothing orders this stream with the default one, so work that strays there is left undone.
cudaStream_t NewNonBlockingStream() {
  cudaStream_t stream = nullptr;
  gpu::Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

}  // namespace

EmulatedKernel::EmulatedKernel(const engine::Operation& operation, const std::string& stem,
                               const engine::Workload& workload)
    : stream_(NewNonBlockingStream(), &cudaStreamDestroy),
      kernel_(EmulatedLibrary(operation, stem), workload,
              {.device = {kDLCUDA, 0}, .stream = stream_.get()}) {
  for (size_t i = 0; i < workload.inputs.size(); ++i) {
    kernel_.inputs()[i].tensor.data = memory_.emplace_back(workload.inputs[i].Bytes()).data();
  }
  for (size_t i = 0; i < workload.outputs.size(); ++i) {
    kernel_.outputs()[i].tensor.data = memory_.emplace_back(workload.outputs[i].Bytes()).data();
  }
}

void EmulatedKernel::RunOn(const engine::Tensors& tensors) {
  for (size_t i = 0; i < kernel_.inputs().size(); ++i) {
    const engine::HostTensor& host = tensors.inputs().tensors[i];
    gpu::Check(cudaMemcpyAsync(kernel_.inputs()[i].tensor.data, host.data, host.Bytes(),
                               cudaMemcpyHostToDevice, stream_.get()));
  }
  Run();
  for (size_t i = 0; i < kernel_.outputs().size(); ++i) {
    const engine::HostTensor& host = tensors.outputs().tensors[i];
    gpu::Check(cudaMemcpyAsync(host.data, kernel_.outputs()[i].tensor.data, host.Bytes(),
                               cudaMemcpyDeviceToHost, stream_.get()));
  }
}

void EmulatedKernel::Run() {
  kernel_.Run();
  gpu::Check(cudaGetLastError());
  if (cudaStreamSynchronize(stream_.get()) != cudaSuccess) throw std::runtime_error(FaultMessage());
}

}  // namespace kerneldb::emulator
