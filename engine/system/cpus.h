// Which processors a thread runs on.
#pragma once

#include <span>
#include <vector>

namespace kerneldb::engine {

// The affinity mask.
std::vector<int> AllowedCpus();
// `count` of those, from the current one on, and on separate physical cores as far as possible.
std::vector<int> ChooseCpus(int count);

// Sets the mask of the calling thread. Safe between fork and exec.
void ConfineTo(std::span<const int> cpus);

}  // namespace kerneldb::engine
