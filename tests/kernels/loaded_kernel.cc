#include "loaded_kernel.h"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <memory>

namespace kerneldb {
namespace {

using Block = std::unique_ptr<void, decltype(&std::free)>;

// Points `views` at fresh copies of the tensors.
std::vector<Block> CopyToHeap(const engine::TensorBlock& from, std::vector<KerneldbTensor>& views) {
  std::vector<Block> blocks;
  for (size_t i = 0; i < views.size(); ++i) {
    const engine::HostTensor& tensor = from.tensors[i];
    void*& data = views[i].tensor.data;
    if (posix_memalign(&data, 256, tensor.Bytes()) != 0) throw std::bad_alloc();
    blocks.emplace_back(std::memcpy(data, tensor.data, tensor.Bytes()), &std::free);
  }
  return blocks;
}

}  // namespace

LoadedKernel::LoadedKernel(const engine::Path& library, const engine::Workload& workload,
                           int threads)
    : inputs_(Shapes(workload.inputs)), outputs_(Shapes(workload.outputs)) {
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
           .threads = threads};
  if (kernel_->set_up != nullptr && kernel_->set_up(&call_) != KERNELDB_OK) {
    throw std::runtime_error(call_.message);
  }
}

LoadedKernel::~LoadedKernel() {
  if (kernel_->tear_down != nullptr) kernel_->tear_down(&call_);
}

void LoadedKernel::RunOn(const engine::Tensors& tensors) {
  tensors.PoisonOutputs();
  const std::vector<Block> inputs = CopyToHeap(tensors.inputs(), inputs_);
  const std::vector<Block> outputs = CopyToHeap(tensors.outputs(), outputs_);
  if (kernel_->run(&call_) != KERNELDB_OK) throw std::runtime_error(call_.message);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const engine::HostTensor& tensor = tensors.outputs().tensors[i];
    std::memcpy(tensor.data, outputs[i].get(), tensor.Bytes());
  }
}

std::vector<KerneldbTensor> LoadedKernel::Shapes(const std::vector<engine::TensorSpec>& specs) {
  std::vector<KerneldbTensor> views(specs.size());
  for (size_t i = 0; i < specs.size(); ++i) {
    Shape& shape = shapes_.emplace_back(specs[i].shape);
    views[i] = {
        specs[i].name.c_str(),
        {nullptr, {kDLCPU, 0}, static_cast<int>(shape.size()), {kDLFloat, 32, 1}, shape.data()}};
  }
  return views;
}

}  // namespace kerneldb
