#include "engine/measure/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/containers.h"
#include "base/time.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

constexpr double kUnitRoundoff = 0x1p-24;
// Honest rewrites differ from PyTorch's own error by a factor of ten or so, and wrong ones by many
// hundreds. The multiple shrinks as the allowance nears the error of half precision.
constexpr double kAmpleMultiple = 64;
constexpr double kLeastMultiple = 4;
constexpr double kModestAllowance = 1e-3;

// Whether its arithmetic may be done in that type.
bool WorksIn(const Workload& workload, DType dtype) {
  if (workload.has_own_types) return dtype == DType::kFp64 && HasType(workload.outputs, dtype);
  if (dtype == DType::kFp64) return false;
  return HasType(workload.inputs, dtype) || HasType(workload.outputs, dtype);
}

// No problem says how long its sums are. They may run over all but one axis of an input.
double LongestSum(const Workload& workload) {
  double longest = 1;
  for (const TensorSpec& input : workload.inputs) {
    int64_t shortest_axis = input.Elements();
    for (const int64_t size : input.shape) {
      shortest_axis = size > 1 ? std::min(size, shortest_axis) : shortest_axis;
    }
    longest = std::max({longest, FanIn(workload, input), 1.0 * input.Elements() / shortest_axis});
  }
  return longest;
}

// Flips the last bit of about half of the floating-point inputs, so that doing it twice undoes it.
// A value whose low byte is otherwise empty stays, since it may be exact: a zero, or a mask's 1.
// So does an input that is narrower than the arithmetic, whose last bit says nothing of that.
void Nudge(const Workload& workload, const TensorBlock& inputs, uint64_t seed) {
  const int least_bits = !workload.has_own_types ? 16 : WorksIn(workload, DType::kFp64) ? 64 : 32;
  static_assert(std::endian::native == std::endian::little);
  inputs.EditOn(Side::kHost);
  for (const HostTensor& input : inputs.tensors) {
    if (IsInteger(input.dtype) || DTypeBits(input.dtype) < least_bits) continue;
    const size_t step = DTypeBytes(input.dtype);
    inputs.arena.ForPieces(input.bytes(), [&](std::span<std::byte> piece) {
      std::mt19937_64 random(seed + (piece.data() - inputs.arena.bytes().data()));
      uint64_t bits = 0;
      for (size_t i = 0; i < piece.size() / step; ++i, bits >>= 1) {
        if (i % 64 == 0) bits = random();
        std::byte& low = piece[i * step];
        if (low > std::byte{1}) low ^= static_cast<std::byte>(bits & 1);
      }
    });
  }
}

// Returns the values of the slices from `first` on, until there are enough to judge by. There are
// none if the reference refuses the inputs, as it may when a nudge has spoilt a symmetry.
std::vector<Expected::Value> ValuesFrom(Oracle& oracle, const Tensors& tensors, int64_t first) try {
  constexpr size_t kEnoughValues = 64;
  oracle.Prepare(tensors);
  std::vector<Expected::Value> values;
  for (int64_t i = 0; i < oracle.SliceCount() && values.size() < kEnoughValues; ++i) {
    Append(values, oracle.Slice(tensors, (first + i) % oracle.SliceCount()).values);
  }
  return values;
} catch (const Failure&) {
  return {};
}

// Returns how far the reference moves when its inputs are rounded otherwise, as a share of
// |expected| + rms. A few large moves are jumps, as across a threshold, and say nothing of the
// elements around them.
double Sensitivity(const Workload& workload, const Tensors& tensors, const Comparison& comparison,
                   double least, uint64_t seed) {
  constexpr int kMostNudges = 8;
  constexpr double kMostSeconds = 2;
  const Comparison::Mismatch& worst = comparison.worst.value();
  Oracle& oracle = *workload.oracle;
  const double jump = std::max(0.02, 10 * least), deadline = Seconds() + kMostSeconds;
  const int64_t slice = worst.slice.value_or(oracle.SliceNear(tensors, worst.place));
  const std::vector<Expected::Value> before = ValuesFrom(oracle, tensors, slice);

  std::vector<double> moves;
  double of_worst = 0;
  for (int round = 0; round < kMostNudges && (round == 0 || Seconds() < deadline); ++round) {
    Nudge(workload, tensors.inputs(), seed + round);
    const std::vector<Expected::Value> after = ValuesFrom(oracle, tensors, slice);
    Nudge(workload, tensors.inputs(), seed + round);
    for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      const auto& [index, value, scale, output, last_bits] = before[i];
      const double rms = RmsUnder({.comparator = kMeasuredRounding}, comparison.magnitudes[output]);
      const double move =
          std::abs(after[i].value - value) / (std::abs(scale.value_or(value)) + rms);
      if (!std::isfinite(move) || IsInteger(workload.outputs[output].dtype)) continue;
      moves.push_back(move);
      if (OutputPlace{output, index} == worst.place) of_worst = std::max(of_worst, move);
    }
  }
  const auto is_jump = [&](double move) { return move > jump; };
  if (10 * std::ranges::count_if(moves, is_jump) < std::ssize(moves)) std::erase_if(moves, is_jump);
  moves.push_back(of_worst);
  return std::ranges::max(moves) / 2;  // A last bit is twice what rounding loses.
}

}  // namespace

// The errors of a sum grow with the root of its length. Where large and small terms mix, as in an
// uneven probe, they all lean one way, and grow with the length itself.
double LeastAllowance(const Workload& workload, Pattern pattern) {
  constexpr double kFp64Share = 1e-7;  // Some fifty times its roundoff over that of fp32.
  if (workload.tf32 || WorksIn(workload, DType::kBf16)) return kBf16Allowance;
  if (WorksIn(workload, DType::kFp16)) return kFp16Allowance;
  const double length = LongestSum(workload);
  const double share = WorksIn(workload, DType::kFp64) ? kFp64Share : 1;
  const double usual = std::clamp(4 * kUnitRoundoff * std::sqrt(length), 2e-5, 1e-4);
  if (pattern != Pattern::kUneven) return share * usual;
  return share * std::clamp(kUnitRoundoff * length / 2, 10 * usual, kBf16Allowance);
}

Tolerance ToleranceWith(const Workload& workload, Pattern pattern, double allowance) {
  if (!workload.measures_rounding && !IsDerived(pattern)) return workload.tolerance;
  // Values too small for their type are lost, and in fp16 a sparse sum's terms can be.
  const double underflow = !HasType(workload.outputs, DType::kFp16)
                               ? std::numeric_limits<float>::min()
                           : pattern == Pattern::kSparse ? 0x1p-14
                                                         : 0x1p-23;
  const Tolerance stated = workload.measures_rounding ? Tolerance{0, 0, 0} : workload.tolerance;
  return {stated.absolute + underflow, stated.relative + allowance, stated.of_rms + allowance,
          kMeasuredRounding};
}

double MeasureAllowance(const Workload& workload, const Tensors& tensors,
                        const Comparison& comparison, double least, uint64_t seed) {
  constexpr double kBeyondAnyReference = 1000;  // Times the least allowance.
  const auto allowance_for = [&](double error) {
    return std::max(
        {least, std::min(kAmpleMultiple * error, kModestAllowance), kLeastMultiple * error});
  };
  const double needed = least + comparison.worst.value().excess;
  const double allowance = allowance_for(Sensitivity(workload, tensors, comparison, least, seed));
  if (needed <= allowance || needed > kBeyondAnyReference * least) return allowance;
  return std::max(allowance, allowance_for(workload.oracle->OwnError(tensors)));
}

bool HoldsForOtherInputs(double allowance, double least) {
  return allowance <= std::max(kModestAllowance, 3 * least);
}

}  // namespace kerneldb::engine
