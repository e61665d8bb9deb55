#include "engine/operation/operation.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"

namespace kerneldb::engine {

double RmsUnder(const Tolerance& tolerance, const Magnitude& magnitude) {
  return magnitude.squares == 0 && tolerance.comparator == kMeasuredRounding ? 1 : magnitude.Rms();
}

int64_t Oracle::SliceNear(const Tensors& tensors, OutputPlace place) const {
  return static_cast<__int128>(place.index) * SliceCount() /
         tensors.outputs().tensors[place.output].Elements();
}

ReferenceCost Oracle::StudyCost(const Tensors& tensors, int threads) {
  constexpr double kStudySeconds = 0.2;
  Prepare(tensors);
  const double start = Seconds();
  int64_t done = 0;
  while (done < SliceCount() && Seconds() < start + kStudySeconds) Slice(tensors, done++);
  return {(Seconds() - start) / done * SliceCount() / std::min<int64_t>(threads, SliceCount())};
}

double Workload::Bytes() const {
  double total = 0;
  for (const auto* side : {&inputs, &outputs}) {
    for (const TensorSpec& tensor : *side) {
      const TensorSpec storage = tensor.Storage();
      double bytes = DTypeBytes(storage.dtype);
      for (const int64_t size : storage.shape) bytes *= size;
      total += bytes;
    }
  }
  return total;
}

Precision Workload::InputPrecision() const {
  Precision precision{.tf32 = tf32};
  for (const TensorSpec& input : inputs) {
    const bool is_narrower = !IsInteger(input.dtype) && !IsWideFloat(input.dtype);
    precision.dtype = std::min(precision.dtype, is_narrower ? DType::kFp16 : input.dtype);
  }
  return precision;
}

std::optional<Path> Operation::TorchModel() const {
  const std::optional<Path> folder = BuiltInFolder();
  if (!folder || !exists(*folder / "model.py")) return std::nullopt;
  return *folder / "model.py";
}

namespace {

constexpr size_t kMostWorkloads = 100'000;

void RequireValidValue(const Parameter& parameter, double value) {
  const bool whole = IsExactInteger(value);
  const char* form = parameter.kind == Parameter::kSize && (!whole || value < 1)
                         ? "a whole number from 1 to 2^53"
                     : parameter.kind == Parameter::kInteger && !whole ? "a whole number"
                     : !std::isfinite(value)                           ? "finite"
                                                                       : nullptr;
  if (form != nullptr) throw UsageError("{} must be {}, not {}", parameter.name, form, value);
}

}  // namespace

bool HasParameter(const Operation& operation, const std::string& name) {
  return std::ranges::count(operation.description().parameters, name, &Parameter::name) > 0;
}

Sizes PresetSizes(const Description& description, Preset preset) {
  Sizes sizes;
  for (const Parameter& each : description.parameters) sizes.values[each.name] = each.*preset;
  return sizes;
}

std::vector<std::string> ParameterNames(const Description& description) {
  std::vector<std::string> names;
  names.reserve(description.parameters.size());
  for (const Parameter& each : description.parameters) names.push_back(each.name);
  return names;
}

std::string NoSuchParameter(const Description& description, const std::string& name) {
  const std::vector<std::string> names = ParameterNames(description);
  return fmt::format("{} has no size or scalar '{}' (it has {}){}", description.name, name,
                     Join(names, ", "), DidYouMean(name, names));
}

std::vector<Sizes> SweepSizes(const Description& description, Preset preset,
                              const std::map<std::string, std::vector<double>>& lists) {
  const std::vector<std::string> names = ParameterNames(description);
  for (const auto& [name, values] : lists) {
    if (std::ranges::count(names, name) > 0) continue;
    throw UsageError("{}", NoSuchParameter(description, name));
  }

  std::vector<Sizes> sweep(1);
  for (const Parameter& parameter : description.parameters) {
    const auto list = lists.find(parameter.name);
    if (list == lists.end() && std::isnan(parameter.*preset)) continue;
    const std::vector<double> values =
        list != lists.end() ? list->second : std::vector{parameter.*preset};
    if (sweep.size() * values.size() > kMostWorkloads) {
      throw UsageError("the sweep has over {}; shorten the lists",
                       Count(kMostWorkloads, "workload"));
    }
    std::vector<Sizes> longer;
    for (const Sizes& sizes : sweep) {
      for (const double value : values) {
        RequireValidValue(parameter, value);
        longer.emplace_back(sizes).values[parameter.name] = value;
      }
    }
    sweep = std::move(longer);
  }
  return sweep;
}

Workload SmallCase(const Operation& operation, const Sizes& real) {
  const Sizes preset = PresetSizes(operation.description(), &Parameter::check);
  Sizes sizes = preset;
  for (const Parameter& parameter : operation.description().parameters) {
    const double value = real.Scalar(parameter.name);
    if (parameter.kind != Parameter::kSize && value != parameter.full && value != parameter.small) {
      sizes.values[parameter.name] = value;
    }
  }
  try {
    return operation.Instantiate(sizes);
  } catch (const UsageError&) {
    return operation.Instantiate(preset);  // The user's scalars suit only their own sizes.
  }
}

std::string FormatSizes(const Description& description, const Sizes& sizes) {
  std::vector<std::string> parts;
  parts.reserve(description.parameters.size());
  for (const Parameter& parameter : description.parameters) {
    if (!sizes.values.contains(parameter.name)) continue;
    parts.push_back(fmt::format("{}={}", parameter.name, sizes.Scalar(parameter.name)));
  }
  return Join(parts, " ");
}

}  // namespace kerneldb::engine
