// The reference's answers for some of a workload's untimed calls, which then serve its other
// entrants.
//
// A reference in float64 often takes many times as long as a kernel, and most of a check is spent
// waiting for it. The inputs of such a call are still new to each entrant, and no timed call's are
// ever kept.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "engine/measure/patterns.h"

namespace kerneldb::engine {

class AnswerBook {
 public:
  struct Answer {
    std::vector<std::vector<double>> outputs;  // Dense, and not rounded.
    double seconds = 0;                        // That the reference took over them.

    std::vector<HostTensor> AsTensors(std::span<const TensorSpec> specs) const;
  };

  // Returns the seed of an answer for that pattern, which is not among those `seen`.
  std::optional<uint64_t> UnseenSeed(Pattern pattern, const std::set<uint64_t>& seen) const;
  const Answer* Find(uint64_t seed) const;

  bool HasRoomFor(std::span<const TensorSpec> outputs) const;
  // It is dropped unless it has every element.
  void Keep(uint64_t seed, Answer answer);

 private:
  std::map<uint64_t, Answer> answers_;
};

}  // namespace kerneldb::engine
