// Sets out a run's records as the sections of its page.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/containers.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "db/model/canonical_json.h"
#include "db/model/coverage.h"
#include "db/model/facts.h"
#include "db/store/records.h"
#include "query/answers/run_page.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

void AddFact(PageSection& section, std::string name, const std::optional<std::string>& value) {
  if (value && !value->empty()) section.facts.emplace_back(std::move(name), *value);
}

// One fact for each value in the spec, under its innermost key.
void AddLeaves(PageSection& section, const std::string& name, const Json& value) {
  if (!value.is_object()) {
    return AddFact(section, name,
                   value.is_string() ? value.get<std::string>() : CanonicalJson(value));
  }
  for (const auto& [key, member] : value.items()) {
    const bool is_vague =
        key == "name" || key == "version" || key == "family" || key == "repository";
    AddLeaves(section,
              key == "name" ? name
              : is_vague    ? fmt::format("{} {}", name, key)
                            : key,
              member);
  }
}

PageSection IdentitySection(const store::Result& r, const Provenance& provenance,
                            const std::optional<std::string>& source_url) {
  PageSection section{"Identity"};
  AddFact(section, "operation", OperationOf(r));
  AddFact(section, "implementation", r.implementation);
  AddFact(section, "project", r.project);
  AddFact(section, "revision", r.revision.value_or("unknown"));
  AddFact(section, "git commit", r.git_commit);
  AddFact(section, "source url", source_url);
  AddFact(section, "workload", r.workload);
  const Source& source = provenance.source;
  AddFact(section, "source",
          source.license ? source.title + " · " + *source.license : source.title);
  AddFact(section, "external id", r.external_id);
  AddFact(section, "host", r.host);
  AddFact(section, "campaign", r.campaign);
  if (r.sample) AddFact(section, "sample", std::to_string(*r.sample));
  for (const auto& [name, value] : provenance.labels) {
    AddFact(section, "label", fmt::format("{}={}", name, value));
  }
  AddFact(section, "import", std::to_string(r.import_id));
  return section;
}

PageSection DigestSection(const store::Result& r) {
  return {"Digests",
          {{"run", r.run_digest},
           {"comparison key", r.comparison_key},
           {"operation", r.operation_digest},
           {"workload", r.workload_digest},
           {"implementation", r.implementation_digest},
           {"protocol", r.protocol_digest},
           {"environment", r.environment_digest}}};
}

void AddCoverage(PageSection& section, const Coverage& coverage) {
  if (coverage.rounding_allowance > 0) {
    AddFact(section, "tolerance",
            fmt::format("{:.2g} × (|expected| + rms)", coverage.rounding_allowance));
  }
  AddFact(section, "calls",
          fmt::format("{}, with {}", coverage.calls, Count(coverage.probes, "probe")));
  std::vector<std::string> parts;
  if (coverage.whole_calls > 0) {
    parts.push_back("every element of " + Count(coverage.whole_calls, "call"));
  }
  if (coverage.screened_calls > 0) {
    parts.push_back(fmt::format("every element of {}, with another kernel's",
                                Count(coverage.screened_calls, "call")));
  }
  if (coverage.sampled_calls > 0) {
    parts.push_back(fmt::format("up to {} of the elements of {}",
                                FormatPercent(coverage.largest_sample),
                                Count(coverage.sampled_calls, "call")));
  }
  AddFact(section, "compared", Join(parts, " · "));
}

PageSection CorrectnessSection(const Run& run, const WorkloadFacts& workload) {
  PageSection section{"Correctness"};
  if (const auto& checked = run.spec.correctness) {
    const auto add = [&](const char* name, const std::optional<double>& figure) {
      if (figure) AddFact(section, name, fmt::format("{:.3g}", *figure));
    };
    AddFact(section, "comparator", checked->comparator);
    add("largest absolute error", checked->maximum_absolute_error);
    add("largest relative error", checked->maximum_relative_error);
    add("matched ratio", checked->matched_ratio);
  }
  if (const auto coverage = Coverage::Of(run.spec)) AddCoverage(section, *coverage);
  const Findings findings = run.findings.value_or(Findings());
  AddFact(section, "stage", findings.stage);
  for (const auto& [file, line, message] : findings.diagnostics) {
    AddFact(section, line ? fmt::format("{}:{}", file, *line) : file, Split(message, '\n')[0]);
  }
  if (run.spec.status != Status::kPassed) {
    section.sentences.push_back(fmt::format("Failed: {}.", StatusName(run.spec.status)));
  } else if (!run.spec.correctness) {
    section.sentences.emplace_back(
        workload.comparator == "not_asserted"
            ? "Marked passed by the source; the correctness policy was not published."
            : "Marked passed by the source.");
  }
  if (run.message) {
    for (std::string& line : Split(Trim(*run.message), '\n')) {
      section.sentences.push_back(std::move(line));
    }
  }
  return section;
}

PageSection WhatRanSection(const Findings& findings) {
  PageSection section{"What ran in one call"};
  if (const auto& share = findings.custom_share) {
    AddFact(section, "own kernels", FormatPercent(*share) + " of the computing time");
  }
  for (const auto& [name, calls] : findings.operators) AddFact(section, name, Count(calls, "call"));
  return section;
}

std::string BoundSentence(const Profile& profile) {
  const std::string memory = FormatPercent(*profile.memory_share) + " of the memory's bandwidth";
  if (!profile.bound) {
    return fmt::format("Memory is not the limit: it reaches {}. The problem counts no arithmetic.",
                       memory);
  }
  std::string reached = memory;
  if (const auto share = profile.arithmetic_share) {
    reached += fmt::format(", and {} of the arithmetic's peak", FormatPercent(*share));
  }
  if (std::max(profile.memory_share, profile.arithmetic_share) >= 0.5) {
    return fmt::format("The limit is {}: it reaches {}.", *profile.bound, reached);
  }
  return fmt::format("It is at neither limit, and nearer to that of {}: it reaches {}.",
                     *profile.bound, reached);
}

PageSection WorkloadSection(const WorkloadFacts& workload) {
  PageSection section{"Workload"};
  for (const auto& parameter : workload.parameters) {
    AddFact(section, parameter.spelling.value_or(parameter.name), CanonicalNumber(parameter.value));
  }
  for (const auto& [name, tensor] : workload.tensors) {
    std::string text = fmt::format("{} [{}]", tensor.dtype, fmt::join(tensor.shape, ", "));
    if (!tensor.strides.empty()) {
      text += fmt::format(", strides [{}]", fmt::join(tensor.strides, ", "));
    }
    if (tensor.generator == kConstantGenerator) text += ", constant from set-up on";
    if (tensor.artifact) text += ", stored values " + tensor.artifact->digest.Short();
    AddFact(section, name, text);
  }
  AddFact(section, "definition comparator", workload.comparator);
  return section;
}

PageSection MeasurementSection(const RunSpec& spec) {
  std::map<std::string, std::string> figures;
  const auto add = [&](const Measurement& m) {
    figures[m.metric + " · " + m.statistic] =
        FormatQuantity(m.value, m.unit) +
        (m.sample_count ? fmt::format(" · n={}", *m.sample_count) : "");
  };
  const Timing timing = spec.timing.value_or(Timing{});
  for (const auto& [statistic, time] : {std::pair("median", timing.median),
                                        {"mean", timing.mean},
                                        {"min", timing.minimum},
                                        {"max", timing.maximum},
                                        {"p05", timing.p05},
                                        {"p95", timing.p95},
                                        {"mad", timing.mad}}) {
    if (time) add({"latency", "ns", statistic, static_cast<double>(*time), timing.samples});
  }
  for (const Measurement& m : spec.measurements.value_or(std::vector<Measurement>())) {
    if (!Coverage::Includes(m)) add(m);
  }

  PageSection section{"Measurements", {figures.begin(), figures.end()}};
  if (spec.source_native && spec.source_native->metrics) {
    std::vector<std::string> reported;
    for (const auto& [name, value] : *spec.source_native->metrics) {
      reported.push_back(Join(Split(name, '_'), " ") + ' ' + CanonicalNumber(value));
    }
    AddFact(section, "as reported", Join(reported, " · "));
  }
  if (section.facts.empty()) section.sentences.emplace_back("None.");
  return section;
}

PageSection SittingSection(const store::Database& database, const store::Result& result) {
  const Seat& seat = *result.seat;
  PageSection section{"Sitting"};
  AddFact(section, "sitting", seat.sitting);
  if (const auto baseline =
          seat.against ? store::ResultOfDigest(database, *seat.against) : std::nullopt) {
    std::string text = fmt::format("{} ({})", baseline->implementation, baseline->run_id);
    if (baseline->retracted) {
      text += " · retracted";
    } else if (const auto ratio = PairedRatioOf(seat, baseline->seat)) {
      text += fmt::format(" · {} its time · 95% interval {} to {}", FormatRatio(ratio->value),
                          FormatRatio(ratio->low), FormatRatio(ratio->high));
    }
    AddFact(section, "against", text);
  }
  if (seat.drift) {
    AddFact(section, "drift",
            FormatPercent(seat.drift->fraction) +
                (seat.drift->is_assumed ? " · assumed, because the machine had too short a past"
                                        : " · learnt from the machine's past"));
  }
  if (seat.is_baseline) {
    section.sentences.emplace_back("It was timed as the baseline of `run --against`.");
  }
  if (result.samples && !result.ci_low) {
    section.sentences.push_back(Count(*result.samples, "sample gives", "samples give") +
                                " no 95% interval.");
  }
  if (seat.warning) section.sentences.push_back("Warning: " + *seat.warning + '.');
  return section;
}

PageSection ProtocolSection(const Record& protocol) {
  PageSection section{"Protocol"};
  const Json spec = ParseStrictJson(protocol.spec);
  for (const char* part :
       {"harness", "measurement", "correctness", "devicePolicy", "comparability"}) {
    if (spec.contains(part)) AddLeaves(section, part, spec[part]);
  }
  return section;
}

PageSection EnvironmentSection(const Record& environment) {
  PageSection section{"Environment"};
  Json spec = ParseStrictJson(environment.spec);
  Json& hardware = spec["hardware"];
  AddFact(
      section, "hardware",
      fmt::format("{} ({})", hardware.value("product", ""), hardware.value("architecture", "")));
  hardware.erase("product");
  hardware.erase("architecture");
  AddLeaves(section, "", spec);
  return section;
}

PageSection ArtifactSection(const store::Database& database, const FullRun& records) {
  PageSection section{"Artifacts"};
  for (const auto& [path, content] : records.implementation.files) {
    AddFact(section, "source", fmt::format("{} · {}", path, Count(std::ssize(content), "byte")));
  }
  const auto add = [&](const char* name, const std::optional<ArtifactReference>& artifact) {
    if (!artifact) return;
    const auto content = store::LoadArtifact(database, artifact->digest);
    AddFact(section, name,
            content ? "stored · " + Count(std::ssize(*content), "byte") : artifact->uri);
  };
  const RunSpec& spec = records.run.spec;
  const Evidence evidence = spec.evidence.value_or(Evidence{});
  add("raw samples",
      spec.timing && spec.timing->raw_samples ? spec.timing->raw_samples : evidence.raw_samples);
  add("log", evidence.logs);
  if (section.facts.empty()) {
    section.sentences.emplace_back("No artifacts published with this run.");
  }
  return section;
}

// The end of what the kernel or its compiler printed.
std::optional<PageSection> LogSection(const store::Database& database, const RunSpec& spec) {
  constexpr size_t kMostLines = 40;
  if (!spec.evidence || !spec.evidence->logs) return std::nullopt;
  const auto log = store::LoadArtifact(database, spec.evidence->logs->digest);
  if (!log || Trim(*log).empty()) return std::nullopt;
  std::vector<std::string> lines = Split(Trim(*log), '\n');
  if (lines.size() <= kMostLines) return PageSection{"Log", {}, lines};
  return PageSection{
      fmt::format("Log, last {} lines", kMostLines), {}, {lines.end() - kMostLines, lines.end()}};
}

}  // namespace

PageSection ProfileSection(const Profile& profile) {
  PageSection section{"Profile"};
  for (const auto& [function, file, line, share] : profile.hot_spots) {
    const std::string place =
        line ? fmt::format("{}:{}", file.value_or(""), *line) : file.value_or("GPU");
    AddFact(section, place,
            fmt::format("{:>4}{}", FormatPercent(share),
                        function == "?" ? "" : " in " + Shorten(function, 70)));
  }
  for (const auto& [name, value, unit] : profile.counters) {
    AddFact(
        section, name,
        std::string(Trim(fmt::format(
            value >= 1000 ? fmt::runtime("{:.0f} {}") : fmt::runtime("{:.3g} {}"), value, unit))));
  }
  if (profile.memory_share) section.sentences.push_back(BoundSentence(profile));
  Append(section.sentences, profile.remarks);
  return section;
}

std::vector<PageSection> RunSections(const store::Database& database, const store::Result& result,
                                     const FullRun& records,
                                     const std::optional<std::string>& source_url) {
  const WorkloadFacts workload = ReadWorkload(records.workload);
  std::vector<PageSection> sections = {IdentitySection(result, records.run.provenance, source_url),
                                       CorrectnessSection(records.run, workload),
                                       WorkloadSection(workload),
                                       MeasurementSection(records.run.spec)};
  if (const auto& findings = records.run.findings;
      findings && (findings->custom_share.value_or(1) < 1 || !findings->operators.empty())) {
    sections.push_back(WhatRanSection(*findings));
  }
  if (records.run.findings && records.run.findings->profile) {
    sections.push_back(ProfileSection(*records.run.findings->profile));
  }
  if (result.seat) sections.push_back(SittingSection(database, result));
  Append(sections, {ProtocolSection(records.protocol), EnvironmentSection(records.environment),
                    ArtifactSection(database, records)});
  if (const auto log = LogSection(database, records.run.spec)) sections.push_back(*log);
  sections.push_back(DigestSection(result));
  return sections;
}

}  // namespace kerneldb::query
