#include "engine/measure/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <mutex>
#include <numeric>

#include "base/machine.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

// Bounds the memory of expected values that wait to be compared.
constexpr size_t kMostPendingValues = 1 << 18;
constexpr int64_t kFewestValuesForRms = 32;

// The tolerance, worked out for one output.
struct Bound {
  Bound(const Tolerance& tolerance, const Magnitude& magnitude, const TensorSpec& output)
      : rms(RmsUnder(tolerance, magnitude)),
        floor(tolerance.absolute + tolerance.of_rms * rms),
        relative(tolerance.relative),
        is_exact(IsInteger(output.dtype)),
        whole_steps(output.dtype == DType::kBool ? 0 : std::floor(tolerance.absolute)) {
    if (tolerance.comparator != kMeasuredRounding) return;
    floor += output.own_rounding.of_rms * rms;
    relative += output.own_rounding.relative;
    least = output.own_rounding.absolute;
  }

  double rms, floor, relative;
  double least = 0;  // Of the relative term.
  bool is_exact;
  double whole_steps;  // An integer may be off only by as many as the absolute term has.
};

void KeepIfNotable(const Comparison::Mismatch& mismatch, Comparison& into) {
  if (!into.first || mismatch.place < into.first->place) into.first = mismatch;
  if (!into.worst || mismatch.excess > into.worst->excess) into.worst = mismatch;
}

[[gnu::always_inline]] inline void CompareValue(OutputPlace place, std::optional<int64_t> slice,
                                                double expected, double scale, double actual,
                                                const Bound& bound, Comparison& into) {
  const double error = std::abs(actual - expected);
  if (error > into.maximum_absolute_error && std::isfinite(error)) {
    into.maximum_absolute_error = error;
  }
  if (error > into.maximum_relative_error * scale && std::isfinite(error / scale)) {
    into.maximum_relative_error = error / scale;
  }
  const bool is_exact = bound.is_exact || std::isinf(expected);
  const double allowed = std::isinf(expected) ? 0
                         : is_exact           ? bound.whole_steps
                                    : bound.floor + std::max(bound.relative * scale, bound.least);
  if (error <= allowed || actual == expected) return;  // Both are false for NaN.
  ++into.wrong;
  into.has_wrong_special |= !std::isfinite(error);
  const double excess =
      is_exact || std::isnan(error) ? INFINITY : (error - allowed) / (scale + bound.rms);
  KeepIfNotable({place, expected, actual, allowed, excess, slice}, into);
}

// These two types have no infinity.
double Saturated(double value, DType dtype) {
  if (dtype != DType::kFp8E4M3 && dtype != DType::kFp4) return value;
  const double largest = dtype == DType::kFp4 ? 6 : 448;
  return std::clamp(value, -largest, largest);
}

// Two integers that are the same double may still differ.
void CompareLastBits(OutputPlace place, double expected, int32_t last_bits,
                     const HostTensor& output, Comparison& into) {
  if (output.LastBits(place.index) == last_bits || output.Get(place.index) != expected) return;
  ++into.wrong;
  KeepIfNotable({place, expected, expected, 0, INFINITY}, into);
}

Failure UnusableValue(const HostTensor& output, int64_t index) {
  return {Status::kInvalidReference,
          "the reference gives NaN, or a scale that is not finite, for " + output.Locate(index)};
}

// Runs `task` in parallel on runs of a tensor's elements, each given by its first and its end.
void ForRuns(const HostTensor& tensor, const std::function<void(int64_t, int64_t)>& task) {
  constexpr int64_t kRunElements = 1 << 17;
  ParallelForPieces(tensor.Elements(), kRunElements, task);
}

using ValueBlock = std::array<double, 1024>;

std::span<const double> ReadBlock(const HostTensor& tensor, int64_t first, int64_t end,
                                  ValueBlock& block) {
  const std::span values(block.data(), std::min(std::ssize(block), end - first));
  tensor.Read(first, values);
  return values;
}

Magnitude MagnitudeOf(const HostTensor& tensor) {
  Magnitude total;
  std::mutex mutex;
  ForRuns(tensor, [&](int64_t at, int64_t end) {
    Magnitude part;
    for (ValueBlock block; at < end;) {
      for (const double value : ReadBlock(tensor, at, end, block)) {
        if (std::isnan(value)) throw UnusableValue(tensor, at);
        part.Add(value);
        ++at;
      }
    }
    const std::lock_guard lock(mutex);
    total.Add(part);
  });
  return total;
}

// Gathers slices, and compares them in batches, so that the rms rests on many values.
class SliceComparer {
 public:
  SliceComparer(const TensorBlock& outputs, const Tolerance& tolerance, const Effort& effort)
      : arena_(outputs.arena),
        outputs_(outputs.tensors),
        tolerance_(tolerance),
        kept_(effort.kept) {
    result_.magnitudes.resize(outputs_.size());
    result_.wrong_by_output.resize(outputs_.size());
    for (const HostTensor& output : outputs_) {
      sizes_.push_back(output.Elements());
      if (effort.whole_within > 0) covered_.emplace_back(sizes_.back());
      if (kept_ != nullptr) kept_->emplace_back(sizes_.back(), NAN);
    }
  }

  int64_t values() const { return result_.compared; }

  void Add(int64_t slice, Expected expected) {
    for (Expected::Value& each : expected.values) {
      RequireUsable(each);
      each.value = Saturated(each.value, outputs_[each.output].dtype);
      result_.magnitudes[each.output].Add(each.value);
      result_.has_scales |= each.scale.has_value();
      if (!covered_.empty()) covered_[each.output][each.index] = true;
      if (kept_ != nullptr) (*kept_)[each.output][each.index] = each.value;
    }
    ++result_.slices;
    result_.compared += expected.values.size();
    pending_values_ += expected.values.size();
    pending_.emplace_back(slice, std::move(expected));
    if (pending_values_ >= kMostPendingValues) ComparePending();
  }

  Comparison Finish(int64_t slice_count) {
    ComparePending();
    result_.is_whole = result_.slices == slice_count;
    if (result_.is_whole) RequireCover();
    if (result_.compared == 0) {
      throw Failure{Status::kInvalidReference, "the reference gives no values"};
    }
    return result_;
  }

 private:
  void RequireUsable(const Expected::Value& each) const {
    if (each.output < 0 || each.output >= std::ssize(outputs_) || each.index < 0 ||
        each.index >= sizes_[each.output]) {
      throw Failure{Status::kInvalidReference,
                    fmt::format("the reference gives element {} of output {}, which does not exist",
                                each.index, each.output)};
    }
    if (std::isnan(each.value) || !std::isfinite(each.scale.value_or(0))) {
      throw UnusableValue(outputs_[each.output], each.index);
    }
    if (const HostTensor& output = outputs_[each.output]; !CanHold(output.dtype, each.value)) {
      throw Failure{Status::kInvalidReference,
                    fmt::format("the reference gives {} for {}, which no {} can hold", each.value,
                                output.Locate(each.index), DTypeName(output.dtype))};
    }
  }

  void RequireCover() const {
    for (size_t i = 0; i < covered_.size(); ++i) {
      const auto gap = std::find(covered_[i].begin(), covered_[i].end(), false);
      if (gap == covered_[i].end()) continue;
      throw Failure{Status::kInvalidReference, "no slice of the reference gives " +
                                                   outputs_[i].Locate(gap - covered_[i].begin())};
    }
  }

  void ComparePending() {
    const bool is_plain = tolerance_.comparator == kPlainComparator;
    std::vector<Bound> bounds;
    bounds.reserve(outputs_.size());
    for (size_t i = 0; i < outputs_.size(); ++i) {
      bounds.emplace_back(tolerance_, result_.magnitudes[i], outputs_[i]);
    }
    for (const auto& [slice, expected] : pending_) {
      for (const auto& [index, value, scale, output, last_bits] : expected.values) {
        const int64_t earlier_wrong = result_.wrong;
        if (last_bits >= 0 && OutgrowsDouble(outputs_[output].dtype)) {
          CompareLastBits({output, index}, value, last_bits, outputs_[output], result_);
        }
        CompareValue({output, index}, slice, value,
                     std::abs(is_plain ? value : scale.value_or(value)),
                     outputs_[output].Get(index), bounds[output], result_);
        result_.wrong_by_output[output] += result_.wrong - earlier_wrong;
      }
    }
    pending_.clear();
    pending_values_ = 0;
    arena_.Release();
  }

  const Arena& arena_;
  std::span<const HostTensor> outputs_;
  const Tolerance& tolerance_;
  std::vector<std::vector<double>>* kept_;
  std::vector<int64_t> sizes_;
  std::vector<std::vector<bool>> covered_;
  std::vector<std::pair<int64_t, Expected>> pending_;
  size_t pending_values_ = 0;
  Comparison result_;
};

// Gives each slice for one of the turns from 0 to their count.
using SliceOrder = std::function<int64_t(int64_t turn)>;

// Steps of a stride that is prime to the count visit each slice once, with no list to shuffle.
SliceOrder RandomOrder(int64_t slices, bool edges_first, std::mt19937_64& random) {
  const int64_t edges = edges_first && slices > 2 ? 2 : 0;
  const int64_t count = slices - edges;
  const int64_t origin = random() % count;
  int64_t stride = 1 + random() % count;
  while (std::gcd(stride, count) != 1) ++stride;
  return [=](int64_t turn) -> int64_t {
    if (turn < edges) return turn * (slices - 1);
    return edges / 2 + (origin + static_cast<__int128>(turn - edges) * stride) % count;
  };
}

SliceOrder OutwardOrder(int64_t slices, int64_t centre) {
  return [=](int64_t turn) {
    return (slices + centre + (turn % 2 == 0 ? -turn : turn + 1) / 2) % slices;
  };
}

Comparison AsComparison(const Agreement& agreement, std::span<const HostTensor> outputs) {
  return {.compared = CountElements(outputs),
          .is_whole = true,
          .maximum_absolute_error = agreement.maximum_absolute_error,
          .maximum_relative_error = agreement.maximum_relative_error,
          .magnitudes = agreement.magnitudes};
}

bool HasPlace(const Expected& slice, OutputPlace place) {
  return std::ranges::any_of(slice.values, [&](const Expected::Value& each) {
    return OutputPlace{each.output, each.index} == place;
  });
}

}  // namespace

std::string Comparison::Explain(std::span<const HostTensor> outputs) const {
  const DType dtype = outputs[first->place.output].dtype;
  const int digits = dtype == DType::kFp64 || IsInteger(dtype) ? 17 : 7;
  const std::string verdict =
      std::isnan(first->actual)
          ? fmt::format("NaN or was not written, expected {:.7g}", first->expected)
      : first->actual == first->expected
          ? fmt::format("wrong in its last bits, expected about {:.17g}", first->expected)
          : fmt::format("{:.{}g}, expected {:.{}g} ± {:.2g}", first->actual, digits,
                        first->expected, digits, first->allowed);
  return fmt::format("{} is {}; {} wrong of {}",
                     outputs[first->place.output].Locate(first->place.index), verdict,
                     Count(wrong, "value"), Count(compared, "compared", "compared"));
}

double Comparison::WorstMatchedRatio(std::span<const HostTensor> outputs) const {
  // What was not compared is taken to be as often wrong as what was.
  const double share = is_whole ? 1 : 1.0 * compared / CountElements(outputs);
  double least = 1;
  for (size_t i = 0; i < wrong_by_output.size(); ++i) {
    least = std::min(least, 1 - wrong_by_output[i] / (share * outputs[i].Elements()));
  }
  return least;
}

Comparison CompareTensors(std::span<const HostTensor> expected, std::span<const HostTensor> outputs,
                          const Tolerance& tolerance) {
  Comparison total{.is_whole = true};
  std::mutex mutex;
  for (int output = 0; output < std::ssize(outputs); ++output) {
    const Bound bound(tolerance, total.magnitudes.emplace_back(MagnitudeOf(expected[output])),
                      outputs[output]);
    const int64_t earlier_wrong = total.wrong;
    total.compared += outputs[output].Elements();
    ForRuns(outputs[output], [&](int64_t at, int64_t end) {
      Comparison part;
      for (ValueBlock right, given; at < end; at += std::ssize(right)) {
        const size_t count = ReadBlock(expected[output], at, end, right).size();
        ReadBlock(outputs[output], at, end, given);
        for (size_t i = 0; i < count; ++i) {
          CompareValue({output, at + static_cast<int64_t>(i)}, {}, right[i], std::abs(right[i]),
                       given[i], bound, part);
        }
        for (int64_t i = at;
             OutgrowsDouble(outputs[output].dtype) && i < at + static_cast<int64_t>(count); ++i) {
          CompareLastBits({output, i}, right[i - at], expected[output].LastBits(i), outputs[output],
                          part);
        }
      }
      const std::lock_guard lock(mutex);
      total.wrong += part.wrong;
      total.has_wrong_special |= part.has_wrong_special;
      total.maximum_absolute_error =
          std::max(total.maximum_absolute_error, part.maximum_absolute_error);
      total.maximum_relative_error =
          std::max(total.maximum_relative_error, part.maximum_relative_error);
      for (const auto& mismatch : {part.first, part.worst}) {
        if (mismatch) KeepIfNotable(*mismatch, total);
      }
    });
    total.wrong_by_output.push_back(total.wrong - earlier_wrong);
  }
  return total;
}

Comparison CompareOutputs(std::span<const HostTensor> expected, const Tensors& tensors,
                          const Tolerance& tolerance) {
  tensors.outputs().BringTo(Side::kHost);
  Comparison comparison = CompareTensors(expected, tensors.outputs().tensors, tolerance);
  tensors.outputs().arena.Release();
  return comparison;
}

// Slices are computed in parallel rounds. Rounds grow, so that cheap slices do not pay for starting
// threads.
Comparison CompareSome(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance,
                       const Effort& effort, std::mt19937_64& random) {
  if (const std::optional<Agreement> agreement = oracle.AgreeOnDevice(tensors, tolerance)) {
    return AsComparison(*agreement, tensors.outputs().tensors);
  }
  oracle.Prepare(tensors);
  if (!oracle.Whole().empty()) return CompareOutputs(oracle.Whole(), tensors, tolerance);
  tensors.outputs().BringTo(Side::kHost);
  const int64_t count = oracle.SliceCount();
  std::optional<OutputPlace> sought = effort.suspect;
  const SliceOrder slice_at = sought ? OutwardOrder(count, oracle.SliceNear(tensors, *sought))
                                     : RandomOrder(count, effort.edges, random);
  const int64_t fewest_values = tolerance.of_rms > 0 ? kFewestValuesForRms : 1;
  SliceComparer comparer(tensors.outputs(), tolerance, effort);
  const double start = Seconds();
  int64_t round = std::max(2, ParallelWidth());
  for (int64_t done = 0; done < count;) {
    std::vector<Expected> slices(std::min(round, count - done));
    ParallelFor(slices.size(), [&](int64_t i) {
      slices[i] = oracle.Slice(tensors, slice_at(done + i));
      tensors.inputs().arena.Release();
    });
    for (Expected& slice : slices) {
      if (sought && HasPlace(slice, *sought)) sought.reset();
      comparer.Add(slice_at(done++), std::move(slice));
    }

    const double elapsed = Seconds() - start, each = elapsed / done;
    const double affordable =
        each * count <= effort.whole_within ? count : (effort.seconds - elapsed) / each;
    const double wanted = std::max<double>(affordable, effort.fewest_slices - done);
    if (wanted < 1 && !sought && comparer.values() >= fewest_values) break;
    const double fitting = static_cast<double>(kMostPendingValues) / (comparer.values() + 1) * done;
    round = std::max<double>(ParallelWidth(), std::min({4.0 * round, wanted, fitting}));
  }
  return comparer.Finish(count);
}

Comparison CompareAll(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance) {
  std::mt19937_64 random;  // NOLINT(cert-msc51-cpp): the order does not matter.
  return CompareSome(oracle, tensors, tolerance, {.whole_within = INFINITY}, random);
}

}  // namespace kerneldb::engine
