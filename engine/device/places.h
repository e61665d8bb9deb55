// Divides the machine, so that several kernels can be timed at once.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kerneldb::engine {

// Where one kernel at a time is timed.
struct TimingPlace {
  std::optional<std::string> device;  // If there is none, each request chooses.
  std::vector<int> cpus;
};

struct Division {
  std::vector<TimingPlace> places;
  std::vector<int> spare_cpus;  // No place has these, so compilers may use them at any time.
};

struct DivisionRequest {
  std::optional<std::string> devices;  // "cpu", "cuda:1", "cuda:0,cuda:1" or "cuda:all"
  std::optional<int64_t> jobs;         // For the CPU: how many sets of cores,
  std::optional<int> threads;          // and how many cores each has. Else they share all.
  bool wants_spare_cpus = false;       // GPUs then leave half of the cores.

  bool MayBeSeveral() const;
};

// Throws a UsageError if the request makes no sense, and a MachineError if a GPU cannot be used.
Division DivideMachine(const DivisionRequest& request);

}  // namespace kerneldb::engine
