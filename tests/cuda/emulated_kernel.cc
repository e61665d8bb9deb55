#include "emulated_kernel.h"

#include <dlfcn.h>

#include "tests/cuda/emulator/emulator.h"

namespace kerneldb::emulator {
namespace {

const KerneldbKernel* LoadKernel(const engine::Operation& operation, const std::string& stem) {
  const engine::Path file = engine::Path(KERNELDB_EMULATED_KERNELS) /
                            operation.BuiltInFolder()->filename() / (stem + ".so");
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<decltype(&kerneldb_kernel)>(dlsym(library, "kerneldb_kernel"))();
}

}  // namespace

EmulatedKernel::EmulatedKernel(const engine::Operation& operation, const std::string& stem,
                               const engine::Workload& workload)
    : kernel_(LoadKernel(operation, stem)),
      inputs_(Describe(workload.inputs)),
      outputs_(Describe(workload.outputs)) {
  for (const auto& [name, value] : workload.sizes.values) {
    parameters_.push_back({name.c_str(), value});
  }
  call_ = {inputs_.data(),
           outputs_.data(),
           parameters_.data(),
           static_cast<int32_t>(inputs_.size()),
           static_cast<int32_t>(outputs_.size()),
           static_cast<int32_t>(parameters_.size())};
  // Nothing orders this stream with the default one, so work that strays there is left undone.
  cudaStream_t stream = nullptr;
  gpu::Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  call_.stream = stream;
  if (kernel_->set_up != nullptr) Require(kernel_->set_up(&call_));
}

EmulatedKernel::~EmulatedKernel() {
  if (kernel_->tear_down != nullptr) kernel_->tear_down(&call_);
  cudaStreamDestroy(static_cast<cudaStream_t>(call_.stream));
}

void EmulatedKernel::RunOn(const engine::Tensors& tensors) {
  const auto stream = static_cast<cudaStream_t>(call_.stream);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const engine::HostTensor& host = tensors.inputs().tensors[i];
    gpu::Check(cudaMemcpyAsync(inputs_[i].tensor.data, host.data, host.Bytes(),
                               cudaMemcpyHostToDevice, stream));
  }
  Run();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const engine::HostTensor& host = tensors.outputs().tensors[i];
    gpu::Check(cudaMemcpyAsync(host.data, outputs_[i].tensor.data, host.Bytes(),
                               cudaMemcpyDeviceToHost, stream));
  }
}

void EmulatedKernel::Run() {
  Require(kernel_->run(&call_));
  gpu::Check(cudaGetLastError());
  if (cudaStreamSynchronize(static_cast<cudaStream_t>(call_.stream)) != cudaSuccess) {
    throw std::runtime_error(FaultMessage());
  }
}

std::vector<KerneldbTensor> EmulatedKernel::Describe(const std::vector<engine::TensorSpec>& specs) {
  std::vector<KerneldbTensor> tensors;
  tensors.reserve(specs.size());
  for (const engine::TensorSpec& spec : specs) {
    tensors.push_back({spec.name.c_str(),
                       {.data = memory_.emplace_back(spec.Bytes()).data(),
                        .device = {kDLCUDA, 0},
                        .ndim = static_cast<int>(spec.shape.size()),
                        .dtype = {kDLFloat, 32, 1},
                        .shape = shapes_.emplace_back(spec.shape).data()}});
  }
  return tensors;
}

void EmulatedKernel::Require(int32_t status) const {
  if (status != KERNELDB_OK) throw std::runtime_error(call_.message);
}

}  // namespace kerneldb::emulator
