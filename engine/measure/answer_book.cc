#include "engine/measure/answer_book.h"

#include <algorithm>
#include <cmath>

namespace kerneldb::engine {

std::vector<HostTensor> AnswerBook::Answer::AsTensors(std::span<const TensorSpec> specs) const {
  std::vector<HostTensor> tensors;
  for (const TensorSpec& spec : specs) {
    double* values = const_cast<double*>(outputs[tensors.size()].data());
    tensors.push_back(
        {{spec.name, spec.shape, DType::kFp64}, reinterpret_cast<std::byte*>(values)});
  }
  return tensors;
}

std::optional<uint64_t> AnswerBook::UnseenSeed(Pattern pattern,
                                               const std::set<uint64_t>& seen) const {
  for (const auto& [seed, answer] : answers_) {
    if (PatternOf(seed) == pattern && !seen.contains(seed)) return seed;
  }
  return std::nullopt;
}

const AnswerBook::Answer* AnswerBook::Find(uint64_t seed) const {
  const auto found = answers_.find(seed);
  return found == answers_.end() ? nullptr : &found->second;
}

// A double cannot hold every integer of 64 bits.
bool AnswerBook::HasRoomFor(std::span<const TensorSpec> outputs) const {
  constexpr double kMostBytes = 200e6;
  if (HasType(outputs, DType::kInt64) || HasType(outputs, DType::kUint64)) return false;
  return 8.0 * CountElements(outputs) * (answers_.size() + 1) <= kMostBytes;
}

void AnswerBook::Keep(uint64_t seed, Answer answer) {
  for (const std::vector<double>& values : answer.outputs) {
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return;
  }
  answers_.emplace(seed, std::move(answer));
}

}  // namespace kerneldb::engine
