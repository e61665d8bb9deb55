#include "db/import/kernelbench/harness.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "db/import/json_file.h"
#include "db/model/hardware.h"
#include "db/model/memo.h"
#include "db/model/text.h"

namespace kerneldb::kernelbench {
namespace {

int64_t WholeNanoseconds(double milliseconds) { return RoundNanoseconds(milliseconds * 1e6); }

std::array<std::pair<std::string, std::optional<double>>, 4> NamedTimes(const TimingStats& stats) {
  return {{{"mean", stats.mean},
           {"std", stats.deviation},
           {"min", stats.minimum},
           {"max", stats.maximum}}};
}

Record MakeHostEnvironment(const std::string& host, std::string_view gpu) {
  constexpr std::string_view kMaker = "NVIDIA ";
  const std::optional<std::string> published = PublishedHostTitle(host);
  Json spec = {{"hardware", ToJson(IdentifyGpu(gpu))}, {"software", Json::object()}};
  if (!published) spec["settings"]["environmentVariables"][kHostVariable] = host;
  const std::string title = fmt::format("KernelBench host · {} ({})",
                                        gpu.substr(gpu.starts_with(kMaker) ? kMaker.size() : 0),
                                        published.value_or(host));
  return MakeRecord(
      Kind::kEnvironment,
      {{"name", Slug("kernelbench-" + host)}, {"title", Shorten(title, kLongestName)}}, spec);
}

}  // namespace

// Its wording is KernelIndex's, and is part of the published digests.
const Record& TimingProtocol() {
  static const Record kProtocol = MakeRecord(
      Kind::kProtocol,
      {{"name", "kernelbench-timing-v1"}, {"title", "KernelBench baseline timing"}},
      {{"harness",
        {{"name", "KernelBench timing scripts"},
         {"repository", "https://github.com/ScalingIntelligence/KernelBench"}}},
       {"measurement", {{"timer", "cuda_events"}, {"primaryStatistic", "mean"}}},
       {"comparability",
        {{"family", "kernelbench_baseline_timing"},
         {"notes",
          "Mean of 100 timed forward passes (CUDA events, warm-up excluded) of the reference "
          "module on fixed inputs; the 95% interval is the mean's, from the reported standard "
          "deviation. The upstream JSON records no torch or CUDA version. Comparable only within "
          "one problem and one timing host."}}}});
  return kProtocol;
}

Source BaselineSource() { return {"kernelbench", "KernelBench baseline timings", "MIT"}; }

std::optional<std::string> PublishedHostTitle(std::string_view host) {
  if (host == "H100_Modal") return "Modal";
  if (host == "H100_PCIe_LambdaLabs") return "Lambda Labs";
  return std::nullopt;
}

const Record& HostEnvironment(const std::string& host, std::string_view gpu) {
  static Memo<std::string, Record, 1'000> known;
  return known.Get(host + '\0' + std::string(gpu), [&] { return MakeHostEnvironment(host, gpu); });
}

TimingStats TimingStats::Read(const Json& entry) {
  return {NumberMember(entry, "mean"), NumberMember(entry, "std"), NumberMember(entry, "min"),
          NumberMember(entry, "max"), NumberMember(entry, "num_trials")};
}

std::optional<std::string> TimingStats::Fault() const {
  constexpr double kLongestMs = 1e9;  // Its nanoseconds are still exact in JSON.
  if (!mean) return "it has no number for mean";
  for (const auto& [name, time] : NamedTimes(*this)) {
    if (time && (std::isnan(*time) || *time < 0 || *time > kLongestMs)) {
      return fmt::format("{} is {}", name, *time);
    }
  }
  if (*mean == 0) return "mean is 0";
  if (minimum && maximum && *minimum > *maximum) {
    return fmt::format("min {} is above max {}", *minimum, *maximum);
  }
  if (trials && (std::isnan(*trials) || *trials < 1 || *trials >= 0x1p53)) {
    return fmt::format("num_trials is {}", *trials);
  }
  return std::nullopt;
}

void TimingStats::AddTo(RunSpec& spec) const {
  std::map<std::string, double> metrics;
  for (const auto& [name, time] : NamedTimes(*this)) {
    if (time && std::isfinite(*time)) metrics[name + "_ms"] = *time;
  }
  if (!metrics.empty()) spec.source_native.value().metrics = std::move(metrics);
  if (Fault()) return;

  Timing timing{.primary_statistic = "mean", .mean = WholeNanoseconds(*mean)};
  if (trials) timing.samples = static_cast<int64_t>(*trials);
  if (minimum) timing.minimum = WholeNanoseconds(*minimum);
  if (maximum) timing.maximum = WholeNanoseconds(*maximum);
  if (deviation && trials) {
    const double half_width = 1.96 * *deviation / std::sqrt(*trials);
    const double low = std::min(std::max(*mean - half_width, minimum.value_or(0)), *mean);
    timing.confidence95 = {WholeNanoseconds(low), WholeNanoseconds(*mean + half_width)};
  }
  spec.timing = timing;
  if (deviation) {
    spec.measurements = {
        Measurement{"latency", "ns", "std", static_cast<double>(WholeNanoseconds(*deviation))}};
  }
}

}  // namespace kerneldb::kernelbench
