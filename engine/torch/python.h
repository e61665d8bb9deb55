// The user's Python, which runs engine/python/. kerneldb links none, and needs none until asked.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/model/json.h"
#include "engine/operation/precision.h"

namespace kerneldb::engine {

struct TorchOptions {
  std::optional<std::string> python;  // Else $KERNELDB_PYTHON, else the PATH's.
  std::optional<std::string> device;
  std::optional<int> threads;
  Precision precision;
};

class Python {
 public:
  // Throws an Error that says what is missing.
  explicit Python(const TorchOptions& options);

  // Of Python, PyTorch, and CUDA and Triton where it has them.
  const std::map<std::string, std::string>& versions() const { return versions_; }
  // "cpu" or "cuda:N": the one asked for, else a GPU, if this PyTorch can use it.
  const std::string& device() const { return device_; }

  // `role` is "worker" or "reference". `settings` adds to the device and the precision.
  std::vector<std::string> Arguments(const std::string& role, Json settings) const;

 private:
  std::string program_;
  std::map<std::string, std::string> versions_;
  std::string device_ = "cpu";
  Precision precision_;
};

}  // namespace kerneldb::engine
