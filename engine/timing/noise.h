// Says why a timing is imprecise, and what to do about it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/timing/sampler.h"

namespace kerneldb::engine {

struct NoiseSource {
  std::string cause;
  std::string remedy;
};

struct NoiseClues {
  double queued_share = 0;  // Of the samples, those in which threads lacked a processor.
  bool oversubscribed = false;
  std::span<const NoiseSource> standing;  // What the machine suffers from, the likeliest first.
};

// Nothing if the timing is good.
std::optional<std::string> NoiseWarning(const Protocol& protocol, const Samples& samples,
                                        const NoiseClues& clues);

}  // namespace kerneldb::engine
