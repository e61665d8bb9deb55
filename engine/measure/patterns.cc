#include "engine/measure/patterns.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/tensor/memory.h"

namespace kerneldb::engine {
namespace {

constexpr uint64_t kPatternBits = 7;
constexpr int kKeyShift = 32;
constexpr uint64_t kSeedsForKey = 1 << 16;     // Oracles add an input's position to a seed.
constexpr int64_t kElementsPerOutlier = 1024;  // At the least.

// Zeros stay, since they may be a triangle or a padding that a kernel counts on. So do signs that
// are negative, so that a row which has no other keeps that.
double OutlierFor(double value, const Domain& domain, bool prefers_low, std::mt19937_64& random) {
  const double rest = domain.rest;
  if (value == 0) return 0;
  const bool is_low = domain.high == rest || (domain.low < rest && (prefers_low || value < rest));
  const double end = is_low ? domain.low : domain.high;
  return rest + (end - rest) * std::uniform_real_distribution(0.6, 0.99)(random);
}

// Returns the length of its last axis that is longer than 1.
int64_t RowLength(const HostTensor& input) {
  int64_t length = 1;
  for (const int64_t size : input.shape) length = size > 1 ? size : length;
  return length;
}

void SortAndDropRepeats(std::vector<int64_t>& indices) {
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
}

// One in eight goes to the end of a row, and one to the very end, because those are most often left
// out.
void PlantOutliers(TensorMemory& memory, const HostTensor& input, const Domain& domain,
                   int64_t count, std::mt19937_64& random) {
  const int64_t elements = input.Elements(), length = RowLength(input);
  std::vector<int64_t> indices = {elements - 1};
  for (int64_t i = 1; i <= count; ++i) {
    const int64_t index = random() % elements;
    indices.push_back(i % 8 == 0 ? index / length * length + length - 1 : index);
  }
  SortAndDropRepeats(indices);
  std::vector<double> values = memory.Gather(input, indices);
  bool prefers_low = random() % 2 == 0;
  for (double& value : values) {
    value = OutlierFor(value, domain, prefers_low, random);
    prefers_low = !prefers_low;
  }
  memory.Scatter(input, indices, values);
}

// A few evade a kernel that peeks, and many are more easily found in a sample of the outputs.
int64_t OutlierCount(const HostTensor& input, std::mt19937_64& random) {
  const double most = 1 + 1.0 * input.Elements() / kElementsPerOutlier;
  return 1 + std::pow(most, std::uniform_real_distribution()(random));
}

Unevenness UnevennessFor(const HostTensor& input, const Domain& domain, uint64_t seed) {
  constexpr int64_t kWidest = 1 << 16;
  const int64_t elements = input.Elements(), length = RowLength(input);
  const int64_t width = std::min(length, kWidest);
  const auto first_axis = std::ranges::find_if(input.shape, [](int64_t size) { return size > 1; });
  return {.low = domain.low,
          .rest = domain.rest,
          .row_length = length,
          .width = width,
          .rows = {(elements + width - 1) / width, seed},
          .columns = {width, ~seed},
          .has_negative_lines = domain.low < domain.rest && length < elements,
          .last_slab = first_axis == input.shape.end() ? 0 : elements - elements / *first_axis};
}

// With mostly zeros there would be ties for an integer output, such as an argmax, to fall over.
bool CanBeSparse(const Workload& workload, const TensorSpec& input, const Domain& domain) {
  constexpr double kLongSum = 256;
  return domain.rest == 0 && FanIn(workload, input) >= kLongSum &&
         std::ranges::none_of(workload.outputs, IsInteger, &TensorSpec::dtype);
}

// Inputs of one size keep the same elements, so that their products are not all zero.
void KeepFewTerms(TensorMemory& memory, const HostTensor& input, double fan_in, uint64_t seed) {
  constexpr int kMostTerms = 8;
  const int64_t elements = input.Elements();
  std::mt19937_64 random(seed);
  std::vector<int64_t> kept(1 + std::llround(elements / fan_in) * (1 + random() % kMostTerms));
  for (int64_t& index : kept) index = random() % elements;
  kept.back() = elements - 1;
  SortAndDropRepeats(kept);
  const std::vector<double> values = memory.Gather(input, kept);
  memory.Fill({input.offset, input.Bytes()}, std::byte{});
  memory.Scatter(input, kept, values);
}

}  // namespace

uint64_t SeedFor(Pattern pattern, uint64_t random_bits) {
  return (random_bits >> 16 & ~kPatternBits) | static_cast<uint64_t>(pattern);
}

Pattern PatternOf(uint64_t seed) {
  const auto pattern = static_cast<Pattern>(seed & kPatternBits);
  return pattern <= Pattern::kSparse ? pattern : Pattern::kTimed;
}

// A key is odd if it stands for the `check` distributions.
uint64_t NewConstantsKey(Draw draw) {
  return (std::random_device()() & 0xfffe) | (draw == Draw::kCheck ? 1 : 0);
}

uint64_t ConstantsKeyOf(uint64_t seed) { return seed >> kKeyShift; }

uint64_t WithConstants(uint64_t seed, uint64_t key) {
  return key << kKeyShift | (seed & ((uint64_t{1} << kKeyShift) - 1));
}

std::optional<uint64_t> ConstantsKeyIn(const Tensors& tensors) {
  if (!tensors.constants_seed) return std::nullopt;
  return *tensors.constants_seed / kSeedsForKey;
}

void DrawConstants(const Workload& workload, const Tensors& tensors, uint64_t key) {
  const uint64_t seed = key * kSeedsForKey;
  if (!workload.HasConstants() || tensors.constants_seed == seed) return;
  tensors.constants_seed.reset();
  workload.oracle->FillConstants(tensors, key % 2 == 1 ? Draw::kCheck : Draw::kTimed, seed);
  tensors.constants_seed = seed;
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
  DrawConstants(workload, tensors, ConstantsKeyOf(seed));
  std::vector<std::optional<Domain>> domains;
  if (IsDerived(pattern)) domains = workload.oracle->Domains(tensors);
  workload.oracle->FillInputs(tensors, pattern == Pattern::kCheck ? Draw::kCheck : Draw::kTimed,
                              seed);
  if (domains.empty()) return;

  TensorMemory& memory = tensors.inputs().Edit();
  std::mt19937_64 random(seed);
  for (size_t i = 0; i < domains.size(); ++i) {
    if (!domains[i]) continue;
    const HostTensor input = tensors.inputs().tensors[i].Storage();
    const Domain& domain = *domains[i];
    if (pattern == Pattern::kOutliers) {
      PlantOutliers(memory, input, domain, OutlierCount(input, random), random);
    } else if (pattern == Pattern::kUneven) {
      memory.MakeUneven(input, UnevennessFor(input, domain, random()));
      PlantOutliers(memory, input, domain, input.Elements() / kElementsPerOutlier, random);
    } else if (CanBeSparse(workload, input, domain)) {
      KeepFewTerms(memory, input, FanIn(workload, input), seed);
    }
  }
}

double FanIn(const Workload& workload, const TensorSpec& input) {
  double outputs = 0;
  for (const TensorSpec& output : workload.outputs) outputs += output.Elements();
  return input.Elements() / outputs;
}

}  // namespace kerneldb::engine
