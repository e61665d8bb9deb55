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
#include "base/text.h"
#include "db/import/formats.h"
#include "db/import/microbenchmark.h"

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
    std::string value = TextMember(*axis, "value").value_or(MemberOrNull(*axis, "value").dump());
    if (value.ends_with(".0") && type == "int64") value.resize(value.size() - 2);
    if (type == "int64" && subject.AddAxis(name, value)) continue;
    if (type == "float64" && number) value = fmt::format("{:.12g}", *number);
    subject.operation += fmt::format("/{}={}", name, value);
  }
  return subject;
}

std::optional<double> ValueOfSummary(const Json& summary) {
  for (const auto& [name, item] : Named(MemberOrNull(summary, "data"), "name")) {
    if (Fold(name) == "value") return NumberMember(*item, "value");
  }
  return NumberMember(MemberOrNull(summary, "value"), "value");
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
    summaries[tag] = {Identifier(tag), Translate(kUnitsOfHints, hint, "counter"), "reported",
                      *value};
  }
  return summaries;
}

void ReadSummaries(const Json& state, Case& c) {
  auto summaries = SummariesOf(state);
  const auto time_tag = [](const NvbenchTimer& clock, std::string_view statistic) {
    return fmt::format("nv/{}/time/{}/{}", clock.kind, clock.device, statistic);
  };
  const auto* found = std::ranges::find_if(kClocks, [&](const NvbenchTimer& clock) {
    return summaries.contains(time_tag(clock, "mean"));
  });
  const NvbenchTimer& clock = found != std::end(kClocks) ? *found : kClocks[0];
  const auto figure = [&](const std::string& tag, double scale) -> std::optional<double> {
    if (!summaries.contains(tag)) return std::nullopt;
    return summaries[tag].value * scale;
  };
  const auto time = [&](const char* statistic) { return figure(time_tag(clock, statistic), 1e9); };

  c.protocol = {std::string(clock.timer), fmt::format("nvbench_{}", clock.kind), "mean"};
  c.nanoseconds = time("mean");
  c.timing = {.median = WholeTime(time("median")),
              .mean = WholeTime(c.nanoseconds),
              .minimum = WholeTime(time("min")),
              .maximum = WholeTime(time("max"))};
  const double samples = figure(fmt::format("nv/{}/sample_size", clock.kind), 1).value_or(0);
  c.timing.samples = WholeCount(samples);
  const double noise = figure(time_tag(clock, "stdev/relative"), 1).value_or(-1);
  if (c.timing.mean && samples > 1 && noise >= 0) {
    const double mean = *c.nanoseconds;
    const double half_width = 1.96 * noise * mean / std::sqrt(samples);
    if (IsTime(mean + half_width)) {
      c.timing.confidence95 = WholeInterval(mean - half_width, mean + half_width);
    }
  }
  summaries.erase(time_tag(clock, "mean"));
  for (auto& [tag, summary] : summaries) c.measurements.push_back(std::move(summary));
}

// Nothing for a state that runs on the processor alone, or on a device without a name.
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

}  // namespace

bool IsNvbench(Content& content) {
  const Json& document = content.AsJson();
  const Json& benchmarks = MemberOrNull(document, "benchmarks");
  return Member(document, "devices") != nullptr && benchmarks.is_array() &&
         std::ranges::any_of(benchmarks,
                             [](const Json& b) { return Member(b, "states") != nullptr; });
}

void ImportNvbench(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  std::vector<Case> cases;
  for (const Json& benchmark : MemberOrNull(document, "benchmarks")) {
    std::string name = TextMember(benchmark, "name").value_or("");
    if (name.empty()) name = "unnamed";
    for (const auto& [state_name, state] : Named(MemberOrNull(benchmark, "states"), "name")) {
      if (IsTrue(*state, "is_skipped")) {
        const std::string reason = TextMember(*state, "skip_reason").value_or("no reason given");
        file.sink.Skip(1,
                       "not run by nvbench: " + Shorten(reason.substr(0, reason.find('\n')), 100));
        continue;
      }
      Case& c = cases.emplace_back(
          Case{fmt::format("{}/{}", name, state_name), SubjectOfState(name, *state)});
      c.hardware = DeviceOf(*state, MemberOrNull(document, "devices"),
                            fmt::format("{}: {}", file.Name(), c.name));
      ReadSummaries(*state, c);
    }
  }
  HarnessReport context{{"nvbench", "nvbench"}, "https://github.com/NVIDIA/nvbench", "cuda"};
  const Json& argv = MemberOrNull(MemberOrNull(document, "meta"), "argv");
  if (argv.is_array() && !argv.empty() && argv[0].is_string()) {
    context.executable = argv[0].get<std::string>();
  }
  ImportCases(std::move(cases), context, file);
}

}  // namespace kerneldb
