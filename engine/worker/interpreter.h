// The user's Python, which runs the worker in python/.
//
// kerneldb links no Python and needs none until a module is to be run. It uses whichever one the
// user has PyTorch in, since that version of PyTorch is what they want to measure.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fork_server.h"
#include "base/json.h"
#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

struct TorchSetup {
  Probes& probes;
  std::optional<std::string> python;  // Else $KERNELDB_PYTHON, else the PATH's.
  std::optional<std::string> device;
  std::optional<int> threads;
  Precision precision;
  bool has_constant_weights = false;
  bool cudnn_tf32 = false;                // PyTorch's default, which KernelBench keeps.
  bool follows_upstream = false;          // `--rules kernelbench`
  std::shared_ptr<ForkServers> servers;   // Needed only to start a process.
  std::optional<double> problem_seconds;  // How long one step of a problem's own code may take.
};

class Python {
 public:
  // Throws an Error that says what is missing, if no Python with PyTorch is found.
  explicit Python(const TorchSetup& setup);

  // Returns the versions of Python and PyTorch, and of CUDA and Triton where it has them.
  const std::map<std::string, std::string>& versions() const { return versions_; }
  // Returns "cpu" or "cuda:N": the device asked for, else a GPU, if this PyTorch can use it.
  const std::string& device() const { return device_; }

  // Returns the command for a process whose `role` is "worker", "upstream" or "reference". It is
  // forked from one that has imported PyTorch. The precision is added to its `settings`, and so is
  // the device unless they name one.
  CommandLine Command(const std::string& role, Json settings) const;

 private:
  std::string program_;
  std::map<std::string, std::string> versions_;
  std::string device_ = "cpu";
  Precision precision_;
  bool cudnn_tf32_;
  std::shared_ptr<ForkServers> servers_;
};

}  // namespace kerneldb::engine
