#include "engine/measure/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/machine.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

using Values = std::vector<Expected::Value>;

// Bounds the memory of expected values that wait to be compared.
constexpr size_t kMostPendingValues = 1 << 18;
constexpr size_t kFewestValuesForRms = 32;

void RequireUsable(const Expected::Value& each, std::span<const HostTensor> outputs,
                   std::span<const int64_t> sizes) {
  if (each.output < 0 || each.output >= std::ssize(outputs) || each.index < 0 ||
      each.index >= sizes[each.output]) {
    throw Failure{Status::kInvalidReference,
                  fmt::format("the reference gives element {} of output {}, which does not exist",
                              each.index, each.output)};
  }
  if (std::isnan(each.value) || !std::isfinite(each.scale.value_or(0))) {
    throw Failure{Status::kInvalidReference,
                  "the reference gives NaN, or a scale that is not finite, for " +
                      outputs[each.output].Locate(each.index)};
  }
}

std::vector<double> RootMeanSquares(std::span<const Expected::Value> expected,
                                    std::span<const HostTensor> outputs) {
  std::vector<int64_t> sizes;
  sizes.reserve(outputs.size());
  for (const HostTensor& output : outputs) sizes.push_back(output.Elements());
  std::vector<double> squares(outputs.size()), counts(outputs.size());
  for (const Expected::Value& each : expected) {
    RequireUsable(each, outputs, sizes);
    if (std::isinf(each.value)) continue;
    squares[each.output] += each.value * each.value;
    ++counts[each.output];
  }
  for (size_t i = 0; i < squares.size(); ++i) {
    squares[i] = std::sqrt(squares[i] / std::max(counts[i], 1.0));
  }
  return squares;
}

// Computes slice_at(0), slice_at(1), ... in parallel rounds, and hands the values to `take`. Rounds
// grow, so that cheap slices do not pay for starting threads.
void ComputeSlices(Oracle& oracle, const Tensors& tensors,
                   const std::function<int64_t(int64_t)>& slice_at, double seconds,
                   size_t fewest_values, const std::function<void(const Values&)>& take) {
  oracle.Prepare(tensors);
  const double start = Seconds();
  Values pending;
  size_t values = 0;
  int64_t round = std::max(2, ParallelWidth());
  for (int64_t done = 0; done < oracle.SliceCount();) {
    std::vector<Expected> slices(std::min(round, oracle.SliceCount() - done));
    ParallelFor(slices.size(), [&](int64_t i) {
      slices[i] = oracle.Slice(tensors, slice_at(done + i));
      tensors.inputs().arena.Release();
    });
    done += slices.size();
    for (const Expected& slice : slices) {
      pending.insert(pending.end(), slice.values.begin(), slice.values.end());
      values += slice.values.size();
    }
    if (pending.size() >= kMostPendingValues) take(std::exchange(pending, {}));

    const double elapsed = Seconds() - start;
    const double affordable = (seconds - elapsed) / elapsed * done;
    if (affordable < 1 && values >= fewest_values) break;
    const double fitting = static_cast<double>(kMostPendingValues) / (values + 1) * done;
    round = std::max<int64_t>(ParallelWidth(), std::min({4.0 * round, affordable, fitting}));
  }
  take(pending);
}

}  // namespace

void Comparison::Add(std::span<const Expected::Value> expected, std::span<const HostTensor> outputs,
                     const Tolerance& tolerance) {
  const std::vector<double> rms = RootMeanSquares(expected, outputs);
  const bool is_plain = tolerance.comparator == kPlainComparator;
  compared += expected.size();
  for (const Expected::Value& each : expected) {
    const double actual = outputs[each.output].Get(each.index);
    if (actual == each.value) continue;  // The only way for an infinity or an integer to pass.
    const double error = std::abs(actual - each.value);
    const double scale = std::abs(is_plain ? each.value : each.scale.value_or(each.value));
    const bool exact = std::isinf(each.value) || IsInteger(outputs[each.output].dtype);
    const double allowed = exact ? 0
                                 : tolerance.absolute + tolerance.of_rms * rms[each.output] +
                                       tolerance.relative * scale;
    if (std::isfinite(error)) maximum_absolute_error = std::max(maximum_absolute_error, error);
    if (std::isfinite(error / scale)) {
      maximum_relative_error = std::max(maximum_relative_error, error / scale);
    }
    if (error <= allowed) continue;  // False for NaN.
    ++wrong;
    if (!first || std::pair(each.output, each.index) < std::pair(first->output, first->index)) {
      first = {each.output, each.index, each.value, actual, allowed};
    }
  }
}

std::string Comparison::Explain(std::span<const HostTensor> outputs) const {
  const std::string verdict =
      std::isnan(first->actual)
          ? fmt::format("NaN or was not written, expected {:.7g}", first->expected)
          : fmt::format("{:.7g}, expected {:.7g} ± {:.2g}", first->actual, first->expected,
                        first->allowed);
  return fmt::format("{} is {}; {} wrong of {} compared",
                     outputs[first->output].Locate(first->index), verdict, Count(wrong, "value"),
                     compared);
}

Comparison CompareAll(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance) {
  const std::vector<HostTensor>& outputs = tensors.outputs().tensors;
  std::vector<std::vector<bool>> covered;
  covered.reserve(outputs.size());
  for (const HostTensor& output : outputs) covered.emplace_back(output.Elements());

  Comparison comparison;
  ComputeSlices(oracle, tensors, std::identity(), INFINITY, 0, [&](const Values& values) {
    comparison.Add(values, outputs, tolerance);
    for (const Expected::Value& each : values) covered[each.output][each.index] = true;
  });
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto gap = std::find(covered[i].begin(), covered[i].end(), false);
    if (gap == covered[i].end()) continue;
    throw Failure{Status::kInvalidReference,
                  "no slice of the reference gives " + outputs[i].Locate(gap - covered[i].begin())};
  }
  return comparison;
}

Comparison CompareSome(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance,
                       const Effort& effort, std::mt19937_64& random) {
  // Steps of a stride that is prime to the count visit each slice once, with no list to shuffle.
  const int64_t edges = effort.edges && oracle.SliceCount() > 2 ? 2 : 0;
  const int64_t count = oracle.SliceCount() - edges;
  const int64_t origin = random() % count;
  int64_t stride = 1 + random() % count;
  while (std::gcd(stride, count) != 1) ++stride;
  const auto slice_at = [&](int64_t turn) -> int64_t {
    if (turn < edges) return turn * (oracle.SliceCount() - 1);
    return edges / 2 + (origin + static_cast<__int128>(turn - edges) * stride) % count;
  };

  Comparison comparison;
  ComputeSlices(oracle, tensors, slice_at, effort.seconds,
                tolerance.of_rms > 0 ? kFewestValuesForRms : 1, [&](const Values& values) {
                  comparison.Add(values, tensors.outputs().tensors, tolerance);
                  tensors.outputs().arena.Release();
                });
  if (comparison.compared == 0) {
    throw Failure{Status::kInvalidReference, "the reference gives no values"};
  }
  return comparison;
}

}  // namespace kerneldb::engine
