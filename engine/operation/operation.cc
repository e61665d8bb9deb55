#include "engine/operation/operation.h"

namespace kerneldb::engine {

double Workload::Bytes() const {
  double total = 0;
  for (const auto* side : {&inputs, &outputs}) {
    for (const TensorSpec& tensor : *side) {
      double bytes = DTypeBytes(tensor.dtype);
      for (const int64_t size : tensor.shape) bytes *= size;
      total += bytes;
    }
  }
  return total;
}

std::optional<Path> Operation::TorchModel() const {
  const std::optional<Path> folder = BuiltInFolder();
  return folder ? std::optional(*folder / "model.py") : std::nullopt;
}

}  // namespace kerneldb::engine
