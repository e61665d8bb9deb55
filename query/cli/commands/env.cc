#include <fmt/core.h>

#include "base/escape.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/device/device.h"
#include "engine/measure/records.h"
#include "query/cli/command.h"
#include "query/cli/running.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

struct ShownFact {
  std::string column;
  Cell value;
  std::string label;
  std::string text;  // For people.
};

std::vector<ShownFact> ShownFacts(const engine::Device& device, const engine::Ceilings& ceilings) {
  const EnvironmentSpec found = device.Describe();
  const Limits limits = CurrentLimits();
  std::vector<ShownFact> facts;
  const auto text = [&](const char* name, const std::string& value) {
    facts.push_back({name, value.empty() ? Cell() : Cell(value), name, value});
  };
  const auto count = [&](const char* name, int value) {
    facts.push_back({name, value, name, std::to_string(value)});
  };
  const auto bytes = [&](const char* column, const char* label, int64_t value) {
    facts.push_back({column, value, label, FormatQuantity(value, "bytes")});
  };
  text("device", device.kind());
  text("hardware", found.hardware.Name());
  text("architecture", found.hardware.architecture);
  text("system", *found.operating_system + ", " + *found.kernel);
  text("driver", found.driver.value_or(""));
  count("cores", limits.cores);
  count("threads", device.threads());
  facts.push_back({"memory_bytes", found.memory_bytes, "memory",
                   fmt::format("{} GiB", *found.memory_bytes >> 30)});
  bytes("free_bytes", "free host memory", limits.free_bytes);
  bytes("cache_bytes", "last-level cache", device.LastLevelCacheBytes());
  facts.push_back({"gb_per_s", ceilings.bytes_per_second / 1e9, "bandwidth ceiling",
                   fmt::format("{:.1f} GB/s", ceilings.bytes_per_second / 1e9)});
  facts.push_back({"gflop_per_s", ceilings.flops_per_second / 1e9, "fp32 ceiling",
                   fmt::format("{:.0f} GFLOP/s", ceilings.flops_per_second / 1e9)});
  const std::string digest = engine::EnvironmentRecord(device, {}).digest.Text();
  facts.push_back({"environment_digest", digest, "environment", digest});
  return facts;
}

std::vector<ShownFact> TensorCoreFacts(const engine::Ceilings& ceilings) {
  const auto fact = [](const char* column, const char* label, double flops) -> ShownFact {
    if (flops == 0) return {column, Cell(), label, ""};
    return {column, flops / 1e9, label, fmt::format("{:.0f} GFLOP/s", flops / 1e9)};
  };
  return {fact("tf32_gflop_per_s", "TF32 ceiling", ceilings.tf32_flops_per_second),
          fact("fp16_gflop_per_s", "fp16 ceiling", ceilings.fp16_flops_per_second)};
}

void PrintForPeople(const std::vector<ShownFact>& facts,
                    const std::vector<engine::NoiseSource>& noise) {
  for (const ShownFact& fact : facts) {
    if (!fact.text.empty()) Print(fmt::format("{:<19}{}\n", fact.label, Printable(fact.text)));
  }
  Print(noise.empty() ? "\nNothing was found that would make timings noisy.\n"
                      : "\nTimings may be noisy, because:\n");
  for (const auto& [cause, remedy] : noise) Print(fmt::format("- {}; {}\n", cause, remedy));
}

void PrintAsRow(Format format, const std::vector<ShownFact>& facts,
                const std::vector<ShownFact>& later_facts,
                const std::vector<engine::NoiseSource>& noise) {
  std::vector<Column> columns;
  Row row;
  for (const ShownFact& fact : facts) {
    columns.push_back({fact.column});
    row.push_back(fact.value);
  }
  std::vector<std::string> warnings;
  warnings.reserve(noise.size());
  for (const auto& [cause, remedy] : noise) {
    warnings.push_back(fmt::format("{}; {}", cause, remedy));
  }
  columns.push_back({"noise"});
  row.emplace_back(Join(warnings, "\n"));
  // A column keeps its place for good, so the newest come last.
  for (const ShownFact& fact : later_facts) {
    columns.push_back({fact.column});
    row.push_back(fact.value);
  }
  Table table(format, columns);
  table.Add(row);
  table.Print();
}

Exit ShowEnvironment(const Invocation& invocation) {
  const std::optional<std::string> named = invocation.Text("device");
  Probes probes;
  const auto device = engine::OpenDevice(named ? *named : engine::UsualDevice(probes),
                                         ReadThreads(invocation), probes);
  const std::vector<engine::NoiseSource> noise = device->NoiseSources();
  const engine::Ceilings ceilings = invocation.Has("measure")
                                        ? engine::MeasureAndKeepCeilings(*device)
                                        : engine::KeptCeilings(*device);
  std::vector<ShownFact> facts = ShownFacts(*device, ceilings);
  const std::vector<ShownFact> tensor_cores = TensorCoreFacts(ceilings);
  if (invocation.format() == Format::kTable) {
    facts.insert(facts.end() - 1, tensor_cores.begin(), tensor_cores.end());
    PrintForPeople(facts, noise);
  } else {
    PrintAsRow(invocation.format(), facts, tensor_cores, noise);
  }
  return Exit::kDone;
}

const Registration kEnv({
    .name = "env",
    .purpose = Purpose::kAsk,
    .summary = "Show the detected environment, its ceilings, and what will make timings noisy",
    .details =
        "The ceilings are measured once for each environment, and kept in ~/.cache/kerneldb.",
    .example = "kerneldb env --threads 1",
    .flags = DeviceFlags() + Flags{{"measure", "", "Measure the ceilings again"}},
    .run = ShowEnvironment,
});

}  // namespace
}  // namespace kerneldb::query
