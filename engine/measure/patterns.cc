#include "engine/measure/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "engine/tensor/generator.h"

namespace kerneldb::engine {
namespace {

constexpr uint64_t kPatternBits = 7;
constexpr int64_t kElementsPerOutlier = 1024;  // At the least.

// Zeros stay, since they may be a triangle or a padding that a kernel counts on. So do signs that
// are negative, so that a row which has no other keeps that.
void PlantOutlier(const HostTensor& input, int64_t index, const Domain& domain, bool prefers_low,
                  std::mt19937_64& random) {
  const double value = input.Get(index), rest = domain.rest;
  if (value == 0) return;
  const bool is_low = domain.high == rest || (domain.low < rest && (prefers_low || value < rest));
  const double end = is_low ? domain.low : domain.high;
  input.Set(index, rest + (end - rest) * std::uniform_real_distribution(0.6, 0.99)(random));
}

// Returns the length of its last axis that is longer than 1.
int64_t RowLength(const HostTensor& input) {
  int64_t length = 1;
  for (const int64_t size : input.shape) length = size > 1 ? size : length;
  return length;
}

// The ends of rows get more than their share, because they are most often left out.
void PlantOutliers(const HostTensor& input, const Domain& domain, int64_t count,
                   std::mt19937_64& random) {
  const int64_t elements = input.Elements(), length = RowLength(input);
  for (int64_t i = 0; i < count; ++i) {
    int64_t index = random() % elements;
    if (i % 16 >= 14) index += length - 1 - index % length;
    PlantOutlier(input, index, domain, i % 2 == 0, random);
  }
  PlantOutlier(input, elements - 1, domain, count % 2 == 0, random);
}

// A few evade a kernel that peeks, and many are more easily found in a sample of the outputs.
int64_t OutlierCount(const HostTensor& input, std::mt19937_64& random) {
  const double most = 1 + 1.0 * input.Elements() / kElementsPerOutlier;
  return 1 + std::pow(most, std::uniform_real_distribution()(random));
}

// Factors from 1/4 to 1 for the rows or the columns. Each is a factor of its own, which shows a
// stride, times that of its sixteenth of the axis, which shows a part that was left out.
class AxisFactors {
 public:
  AxisFactors(int64_t length, uint64_t seed) : bands_per_step_(1.0 * kBands / length) {
    Generate(Uniform(0.5, 1), seed, 0, fine_);
    Generate(Uniform(0.5, 1), seed, kPeriod, coarse_);
  }

  float operator[](int64_t i) const {
    return fine_[i % kPeriod] * coarse_[static_cast<int>(i * bands_per_step_)];
  }

 private:
  static constexpr int kPeriod = 4099;  // A prime, which no tile's size divides.
  static constexpr int kBands = 16;

  double bands_per_step_;
  std::array<float, kPeriod> fine_;
  std::array<float, kBands + 1> coarse_;
};

// Where signs are random, no long row is all negative, and so a maximum may start from zero. This
// makes the middle column negative, and the last index of the first axis. `values` begin at
// `first`.
void MakeLinesNegative(const HostTensor& input, const Domain& domain, int64_t first,
                       std::span<double> values) {
  const int64_t elements = input.Elements(), length = RowLength(input);
  if (domain.low == domain.rest || length == elements) return;
  const double highest = std::lerp(domain.rest, domain.low, 0.05);  // Plainly not zero.
  const auto mirror = [&](int64_t index) {
    double& value = values[index - first];
    if (value != 0) {
      value = std::clamp(domain.rest - std::abs(value - domain.rest), domain.low, highest);
    }
  };
  const int64_t end = first + std::ssize(values);
  const int64_t slab = elements / *std::ranges::find_if(input.shape, [](auto n) { return n > 1; });
  for (int64_t i = std::max(first, elements - slab); i < end; ++i) mirror(i);
  for (int64_t i = first / length * length + (length - 1) / 2; i < end; i += length) {
    if (i >= first) mirror(i);
  }
}

void ScaleUnevenly(const Arena& arena, const HostTensor& input, const Domain& domain,
                   uint64_t seed) {
  constexpr int64_t kWidest = 1 << 16;  // A longer row is scaled as several.
  constexpr int64_t kBlock = 2048;
  const int64_t width = std::min(RowLength(input), kWidest);
  const double rest = domain.rest;
  const AxisFactors rows((input.Elements() + width - 1) / width, seed), of_columns(width, ~seed);
  std::vector<double> columns(width);
  for (int64_t i = 0; i < width; ++i) columns[i] = of_columns[i];

  arena.ForPieces(input.bytes(), [&](std::span<std::byte> piece) {
    const int64_t begin = (piece.data() - input.data) / DTypeBytes(input.dtype);
    const int64_t end = begin + piece.size() / DTypeBytes(input.dtype);
    std::array<double, kBlock> block;
    for (int64_t at = begin; at < end;) {
      const int64_t column = at % width;
      const std::span values(block.data(), std::min({kBlock, end - at, width - column}));
      const double row = rows[at / width];
      input.Read(at, values);
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] = rest + (values[i] - rest) * row * columns[column + i];
      }
      MakeLinesNegative(input, domain, at, values);
      input.Write(at, values);
      at += values.size();
    }
  });
}

// With mostly zeros there would be ties for an integer output, such as an argmax, to fall over.
bool CanBeSparse(const Workload& workload, const TensorSpec& input, const Domain& domain) {
  constexpr double kLongSum = 256;
  return domain.rest == 0 && FanIn(workload, input) >= kLongSum &&
         std::ranges::none_of(workload.outputs, IsInteger, &TensorSpec::dtype);
}

// Inputs of one size keep the same elements, so that their products are not all zero.
void KeepFewTerms(const Arena& arena, const HostTensor& input, double fan_in, uint64_t seed) {
  constexpr int kMostTerms = 8;
  const int64_t elements = input.Elements();
  std::mt19937_64 random(seed);
  std::vector<std::pair<int64_t, double>> kept(1 + std::llround(elements / fan_in) *
                                                       (1 + random() % kMostTerms));
  for (auto& [index, value] : kept) index = random() % elements;
  kept.back().first = elements - 1;
  std::ranges::sort(kept);
  for (auto& [index, value] : kept) value = input.Get(index);
  arena.ForPieces(input.bytes(), [](auto piece) { std::ranges::fill(piece, std::byte{}); });
  for (const auto& [index, value] : kept) input.Set(index, value);
}

}  // namespace

uint64_t SeedFor(Pattern pattern, uint64_t random_bits) {
  return (random_bits >> 16 & ~kPatternBits) | static_cast<uint64_t>(pattern);
}

Pattern PatternOf(uint64_t seed) {
  const auto pattern = static_cast<Pattern>(seed & kPatternBits);
  return pattern <= Pattern::kSparse ? pattern : Pattern::kTimed;
}

std::vector<Pattern> DerivedPatterns(const Workload& workload, const Tensors& tensors) {
  const std::vector<std::optional<Domain>> domains = workload.oracle->Domains(tensors);
  std::vector<Pattern> patterns;
  for (size_t i = 0; i < domains.size(); ++i) {
    if (!domains[i]) continue;
    patterns = {Pattern::kUneven, Pattern::kOutliers};
    if (CanBeSparse(workload, workload.inputs[i], *domains[i])) {
      return {Pattern::kUneven, Pattern::kSparse, Pattern::kOutliers};
    }
  }
  return patterns;
}

void DrawInputs(const Workload& workload, const Tensors& tensors, uint64_t seed) {
  const Pattern pattern = PatternOf(seed);
  std::vector<std::optional<Domain>> domains;
  if (IsDerived(pattern)) domains = workload.oracle->Domains(tensors);
  workload.oracle->FillInputs(tensors, pattern == Pattern::kCheck ? Draw::kCheck : Draw::kTimed,
                              seed);
  if (domains.empty()) return;

  const Arena& arena = tensors.inputs().arena;
  std::mt19937_64 random(seed);
  for (size_t i = 0; i < domains.size(); ++i) {
    if (!domains[i]) continue;
    const HostTensor& input = tensors.inputs().tensors[i];
    const Domain& domain = *domains[i];
    if (pattern == Pattern::kOutliers) {
      PlantOutliers(input, domain, OutlierCount(input, random), random);
    } else if (pattern == Pattern::kUneven) {
      ScaleUnevenly(arena, input, domain, random());
      PlantOutliers(input, domain, input.Elements() / kElementsPerOutlier, random);
    } else if (CanBeSparse(workload, input, domain)) {
      KeepFewTerms(arena, input, FanIn(workload, input), seed);
    }
    arena.Release();
  }
}

double FanIn(const Workload& workload, const TensorSpec& input) {
  double outputs = 0;
  for (const TensorSpec& output : workload.outputs) outputs += output.Elements();
  return input.Elements() / outputs;
}

}  // namespace kerneldb::engine
