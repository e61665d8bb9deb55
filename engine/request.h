// What the user asked to have run.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/implementation/native.h"
#include "engine/operation/sizes.h"
#include "engine/timing/sampler.h"
#include "engine/torch/python.h"

namespace kerneldb::engine {

struct Request {
  // A level of KernelBench problems, perhaps with a campaign's modules.
  struct Problems {
    Path folder;
    int64_t level = 0;
    std::optional<Path> modules;
    std::string campaign;
  };

  std::vector<std::string> operations;  // With no problem either: all that are built in.
  std::optional<Path> problem;
  std::optional<Problems> problems;
  Preset preset = &Parameter::full;
  std::map<std::string, std::vector<double>> sweeps;
  std::optional<Path> stored_case;
  Precision precision;

  std::vector<std::string> implementations;  // With no kernels either: all for the device.
  std::vector<Path> kernels;
  std::vector<Path> modules;
  KernelOptions kernel_options;
  std::optional<std::string> python;

  std::optional<std::string> device;
  std::optional<int> threads;
  Protocol protocol;
  std::optional<double> timeout_seconds;
  std::optional<int64_t> memory_bytes;  // A kernel's own, beside the tensors.

  // Planning runs Python problems, which takes a while. It tells what it is doing, and what the
  // user should know.
  std::function<void(const std::string&)> show = [](const std::string&) {};
  std::function<void(const std::string&)> warn = [](const std::string&) {};

  TorchOptions Torch() const { return {python, device, threads, precision}; }
};

}  // namespace kerneldb::engine
