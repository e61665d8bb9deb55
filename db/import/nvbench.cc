// nvbench's JSON:
//   {meta, devices, benchmarks: [{name, states: [{name, device, axis_values, summaries}]}]}
// Where this has a list of things with a `name` or `tag`, the layout of 2021 has an object keyed by
// them.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/statistics.h"
#include "base/text.h"
#include "db/import/cases.h"
#include "db/import/failures.h"
#include "db/import/formats.h"

namespace kerneldb {
namespace {

constexpr std::pair<std::string_view, std::string_view> kTagsOf2021[] = {
    {"Number of Samples (Cold)", "nv/cold/sample_size"},
    {"Average CPU Time (Cold)", "nv/cold/time/cpu/mean"},
    {"CPU Relative Standard Deviation (Cold)", "nv/cold/time/cpu/stdev/relative"},
    {"Average GPU Time (Cold)", "nv/cold/time/gpu/mean"},
    {"GPU Relative Standard Deviation (Cold)", "nv/cold/time/gpu/stdev/relative"},
    {"Element Throughput", "nv/cold/bw/item_rate"},
    {"Average Global Memory Throughput", "nv/cold/bw/global/bytes_per_second"},
    {"Percent Peak Global Memory Throughput", "nv/cold/bw/global/utilization"},
    {"Number of Samples (Batch)", "nv/batch/sample_size"},
    {"Average GPU Time (Batch)", "nv/batch/time/gpu/mean"},
};

constexpr std::pair<std::string_view, std::string_view> kUnitsOfHints[] = {
    {"duration", "s"},   {"percentage", "fraction"},        {"sample_size", "count"},
    {"bytes", "bytes"},  {"byte_rate", "bytes_per_second"}, {"item_rate", "items_per_second"},
    {"frequency", "hz"},
};

// The ways in which nvbench times a state, the preferred first.
struct NvbenchTimer {
  std::string_view kind;
  std::string_view device;
  std::string_view timer;
};
constexpr NvbenchTimer kClocks[] = {{"cold", "gpu", "cuda_events"},
                                    {"cpu_only", "cpu", "wall_clock"},
                                    {"batch", "gpu", "cuda_events"}};
constexpr const NvbenchTimer& kCpuOnlyClock = kClocks[1];

std::string Translate(std::span<const std::pair<std::string_view, std::string_view>> table,
                      std::string_view text, std::string_view otherwise) {
  const auto found =
      std::ranges::find_if(table, [&](const auto& row) { return Lower(row.first) == Lower(text); });
  return std::string(found != table.end() ? found->second : otherwise);
}

// In either layout.
std::map<std::string, const Json*> Named(const Json& things, std::string_view name_key) {
  if (!things.is_structured()) return {};
  UniqueMap<const Json*> named;
  for (const auto& [key, thing] : things.items()) {
    const std::string name = things.is_object() ? key : TextMember(thing, name_key).value_or(key);
    named.Add(name, &thing, "{} ({})");
  }
  return named.values();
}

// The axes are in the order of their names, since an object's keys have none.
NamedWorkload SubjectOfState(const std::string& benchmark, const Json& state) {
  NamedWorkload subject{benchmark};
  for (const auto& [name, axis] : Named(MemberOrNull(state, "axis_values"), "name")) {
    const std::string type = Lower(TextMember(*axis, "type").value_or(""));
    const std::optional<double> number = NumberMember(*axis, "value");
    std::string value =
        TextMember(*axis, "value").value_or(CompactJson(MemberOrNull(*axis, "value")));
    if (value.ends_with(".0") && type == "int64") value.resize(value.size() - 2);
    if (type == "int64" && subject.AddAxis(name, value)) continue;
    if (type == "float64" && number) value = fmt::format("{:.12g}", *number);
    subject.variant += fmt::format("/{}={}", name, value);
  }
  return subject;
}

std::optional<double> ValueOfSummary(const Json& summary) {
  const Json* holder = &MemberOrNull(summary, "value");
  for (const auto& [name, item] : Named(MemberOrNull(summary, "data"), "name")) {
    if (Fold(name) == "value") holder = item;
  }
  // Its JSON library writes null for a number that is not finite.
  const Json* value = Member(*holder, "value");
  return value != nullptr && value->is_null() ? NAN : NumberMember(*holder, "value");
}

// By tag.
std::map<std::string, Measurement> SummariesOf(const Json& state) {
  std::map<std::string, Measurement> summaries;
  for (const auto& [name, summary] : Named(MemberOrNull(state, "summaries"), "tag")) {
    const std::optional<double> value = ValueOfSummary(*summary);
    if (!value) continue;
    const std::string hint =
        TextMember(*summary, "hint")
            .value_or(TextMember(MemberOrNull(*summary, "hint"), "value").value_or(""));
    const std::string tag = Translate(kTagsOf2021, name, name);
    summaries[tag] = {tag, Translate(kUnitsOfHints, hint, "counter"), "reported", *value};
  }
  return summaries;
}

std::string TimeTag(const NvbenchTimer& clock, std::string_view statistic) {
  return fmt::format("nv/{}/time/{}/{}", clock.kind, clock.device, statistic);
}

// Returns null if the state has no time.
const NvbenchTimer* ClockOf(const std::map<std::string, Measurement>& summaries) {
  const auto* found = std::ranges::find_if(kClocks, [&](const NvbenchTimer& clock) {
    return summaries.contains(TimeTag(clock, "mean"));
  });
  return found != std::end(kClocks) ? found : nullptr;
}

// A state that failed has no time, but must share a protocol with the result that it unranks.
const NvbenchTimer& UsualClock(const Json& benchmark) {
  for (const auto& [name, state] : Named(MemberOrNull(benchmark, "states"), "name")) {
    if (const NvbenchTimer* clock = ClockOf(SummariesOf(*state))) return *clock;
  }
  const Json* devices = Member(benchmark, "devices");
  return devices != nullptr && devices->empty() ? kCpuOnlyClock : kClocks[0];
}

void ReadSummaries(std::map<std::string, Measurement> summaries, const NvbenchTimer& clock,
                   Case& c) {
  const auto figure = [&](const std::string& tag, double scale) -> std::optional<double> {
    if (!summaries.contains(tag)) return std::nullopt;
    return summaries[tag].value * scale;
  };
  const auto time = [&](const char* statistic) { return figure(TimeTag(clock, statistic), 1e9); };

  c.protocol = {std::string(clock.timer), fmt::format("nvbench_{}", clock.kind), "mean"};
  c.value = time("mean");
  c.timing = {.median = WholeTime(time("median")),
              .mean = WholeTime(c.value),
              .minimum = WholeTime(time("min")),
              .maximum = WholeTime(time("max"))};
  const double samples = figure(fmt::format("nv/{}/sample_size", clock.kind), 1).value_or(0);
  c.timing.samples = WholeCount(samples);
  const double noise = figure(TimeTag(clock, "stdev/relative"), 1).value_or(-1);
  if (c.value && samples > 1) {
    c.timing.confidence95 =
        IntervalAbout(*c.value, kErrorsIn95 * noise * *c.value / std::sqrt(samples));
  }
  summaries.erase(TimeTag(clock, "mean"));
  for (auto& [tag, summary] : summaries) c.measurements.push_back(std::move(summary));
}

// Nothing for a device without a name.
std::optional<Hardware> DeviceOf(const Json& state, const Json& devices, const std::string& place) {
  const double id = NumberMember(state, "device").value_or(-1);
  if (id < 0) return std::nullopt;
  for (const Json& device : devices) {
    if (NumberMember(device, "id") != id) continue;
    const std::string name = TextMember(device, "name").value_or("");
    if (Trim(name).empty()) return std::nullopt;
    Hardware hardware = IdentifyGpu(name);
    if (hardware.vendor == "amd") return hardware;  // A port of nvbench to HIP.
    hardware.vendor = "nvidia";
    const double version = NumberMember(device, "sm_version").value_or(0);
    if (hardware.architecture == "unknown" && version >= 100 && version < 10'000) {
      hardware.architecture = fmt::format("sm_{}", static_cast<int>(version) / 10);
    }
    return hardware;
  }
  throw Error("{}: it ran on device {}, which `devices` does not list", place, id);
}

// nvbench reports an exception as a reason for skipping the state. Returns whether it is a run.
bool IsRunOrFailure(const Json& state, Case& c, ImportSink& sink) {
  if (!IsTrue(state, "is_skipped")) return true;
  const std::string reason = TextMember(state, "skip_reason").value_or("no reason given");
  if (!reason.starts_with("Unexpected error")) {
    sink.Skip(1, "not run by nvbench: " + Shorten(reason.substr(0, reason.find('\n')), 100));
    return false;
  }
  c.Fail(StatusOfError(reason), reason);
  return !SkipIfMachineFailed(reason, c.name, sink);
}

void ReadStates(const Json& benchmark, const Json& devices, std::vector<Case>& cases,
                const ImportFile& file) {
  std::string name = TextMember(benchmark, "name").value_or("");
  if (name.empty()) name = "unnamed";
  const NvbenchTimer& usual_clock = UsualClock(benchmark);
  const size_t position = cases.size();
  for (const auto& [state_name, state] : Named(MemberOrNull(benchmark, "states"), "name")) {
    Case c{fmt::format("{}/{}", name, state_name), SubjectOfState(name, *state)};
    if (!IsRunOrFailure(*state, c, file.sink)) continue;
    // An axis that lists one value twice gives two states that are alike in all of this.
    c.entry = fmt::format("{} {}", position, CompactJson(MemberOrNull(*state, "axis_values")));
    auto summaries = SummariesOf(*state);
    const NvbenchTimer& clock = ClockOf(summaries) != nullptr ? *ClockOf(summaries) : usual_clock;
    // For a state that runs on the processor alone, nvbench writes any number as its device.
    if (&clock != &kCpuOnlyClock) {
      c.hardware = DeviceOf(*state, devices, fmt::format("{}: {}", file.Name(), c.name));
      c.device = WholeCount(NumberMember(*state, "device")).value_or(0);
    }
    ReadSummaries(std::move(summaries), clock, c);
    AddCase(cases, std::move(c), file);
  }
}

}  // namespace

bool IsNvbench(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  const Json& benchmarks = MemberOrNull(document, "benchmarks");
  return Member(document, "devices") != nullptr && benchmarks.is_array() &&
         std::ranges::any_of(benchmarks,
                             [](const Json& b) { return Member(b, "states") != nullptr; });
}

void ImportNvbench(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  std::vector<Case> cases;
  for (const Json& benchmark : MemberOrNull(document, "benchmarks")) {
    ReadStates(benchmark, MemberOrNull(document, "devices"), cases, file);
  }
  HarnessReport context{{"nvbench", "nvbench"}, "https://github.com/NVIDIA/nvbench", "cuda"};
  const Json& argv = MemberOrNull(MemberOrNull(document, "meta"), "argv");
  if (argv.is_array() && !argv.empty() && argv[0].is_string()) {
    context.executable = argv[0].get<std::string>();
  }
  NameBenchmarks(cases, context, file);
  ImportCases(std::move(cases), context, file);
}

}  // namespace kerneldb
