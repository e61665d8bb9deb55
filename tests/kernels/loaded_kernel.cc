#include "loaded_kernel.h"

#include <dlfcn.h>

#include <stdexcept>

#include "base/files.h"

namespace kerneldb {

LoadedKernel::LoadedKernel(const Path& library, const engine::Workload& workload,
                           const Place& place)
    : inputs_(Describe(workload.inputs, place.device)),
      outputs_(Describe(workload.outputs, place.device)) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  kernel_ = reinterpret_cast<decltype(&kerneldb_kernel)>(dlsym(handle, "kerneldb_kernel"))();

  for (const auto& [name, value] : workload.sizes.values) {
    parameters_.push_back({name.c_str(), value});
  }
  call_ = {.inputs = inputs_.data(),
           .outputs = outputs_.data(),
           .parameters = parameters_.data(),
           .input_count = static_cast<int32_t>(inputs_.size()),
           .output_count = static_cast<int32_t>(outputs_.size()),
           .parameter_count = static_cast<int32_t>(parameters_.size()),
           .threads = place.threads,
           .stream = place.stream};
  if (kernel_->set_up != nullptr) Require(kernel_->set_up(&call_));
}

LoadedKernel::~LoadedKernel() {
  if (kernel_->tear_down != nullptr) kernel_->tear_down(&call_);
}

void LoadedKernel::Run() { Require(kernel_->run(&call_)); }

std::vector<KerneldbTensor> LoadedKernel::Describe(const std::vector<engine::TensorSpec>& specs,
                                                   DLDevice device) {
  std::vector<KerneldbTensor> tensors;
  tensors.reserve(specs.size());
  for (const engine::TensorSpec& spec : specs) {
    tensors.push_back({spec.name.c_str(),
                       {.device = device,
                        .ndim = static_cast<int>(spec.shape.size()),
                        .dtype = {kDLFloat, 32, 1},
                        .shape = shapes_.emplace_back(spec.shape).data(),
                        .strides = shapes_.emplace_back(engine::DenseStrides(spec.shape)).data()}});
  }
  return tensors;
}

void LoadedKernel::Require(int32_t status) const {
  if (status != KERNELDB_OK) throw std::runtime_error(call_.message);
}

}  // namespace kerneldb
