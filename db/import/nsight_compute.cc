// The output of `ncu --csv`, which db/nsight reads: as runs of its own, or as a stored run's
// profile.

#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "db/import/cases.h"
#include "db/import/failures.h"
#include "db/import/formats.h"
#include "db/nsight/page.h"

namespace kerneldb {
namespace {

// Launches of one kernel, with one grid and block, on one device. They are the samples of one run.
using LikeLaunches = std::vector<nsight::Launch>;

std::vector<LikeLaunches> GroupLaunches(std::vector<nsight::Launch> launches) {
  std::vector<LikeLaunches> groups;
  std::map<std::array<std::string, 3>, size_t> places;
  for (nsight::Launch& launch : launches) {
    const auto [place, is_new] =
        places.try_emplace({launch.kernel, launch.geometry, launch.device}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(std::move(launch));
  }
  return groups;
}

// The file has no sizes, and a grid is the kernel's own choice, so it tells entrants apart.
Case CaseOf(const LikeLaunches& launches, const std::string& entrant, const ImportFile& file) {
  const nsight::Launch& first = launches.front();
  Case c{
      .name = first.geometry.empty() ? "launch" : first.geometry,
      .subject = {file.options.Text("op").value()},
      // Its times are taken under replay, by default with caches flushed and clocks fixed.
      .protocol = {"profiler_replay", "nsight_compute", "median"},
      .entrant = ImportedEntrant{entrant, file.options.Text("project").value_or(entrant), "cuda"},
      .device = ParseInteger(first.device).value_or(0),
      .labels = {{"kernel", first.kernel}}};
  if (const auto dtype = file.options.Text("dtype")) c.subject.SetPrecision(*dtype);
  if (first.gpu) c.hardware = IdentifyGpu(*first.gpu);
  if (!first.geometry.empty()) c.labels["launch"] = first.geometry;
  c.profile = nsight::ProfileOf(launches);
  std::vector<double> times;
  for (const nsight::Launch& launch : launches) {
    if (launch.nanoseconds) times.push_back(*launch.nanoseconds);
  }
  if (times.size() < launches.size()) {
    file.sink.WarnOnce(
        "has launches without a duration, which cannot be ranked; profile it with "
        "--section SpeedOfLight",
        entrant);
  }
  if (!times.empty()) {
    c.SetSamples(std::move(times));
    return c;
  }
  // A profile lies outside the run's digest, so only this tells two runs without a time apart.
  std::string figures;
  for (const auto& [name, value, unit] : c.profile->counters) {
    figures += fmt::format("{}={} ", name, value);
  }
  c.name += ", metrics " + Digest::Of(figures).Short();
  return c;
}

std::vector<Case> CasesOf(const std::vector<LikeLaunches>& groups, const ImportFile& file) {
  constexpr size_t kLongestKernelName = 64;
  std::map<std::string, std::set<std::string>> geometries;  // By kernel.
  for (const LikeLaunches& group : groups) geometries[group[0].kernel].insert(group[0].geometry);
  const std::optional<std::string> given = file.options.Text("impl");
  if (geometries.size() > 1) {
    file.sink.Warn(fmt::format(
        "its {} are ranked against each other; if they are parts of one call, keep them as that "
        "call's profile with --attach RUN",
        Count(geometries.size(), "kernel")));
  }
  std::vector<Case> cases;
  for (const LikeLaunches& group : groups) {
    const nsight::Launch& first = group.front();
    std::string entrant = ShortenApart(first.kernel, kLongestKernelName);
    if (given) entrant = geometries.size() == 1 ? *given : fmt::format("{}/{}", *given, entrant);
    if (geometries[first.kernel].size() > 1) entrant += fmt::format(" [{}]", first.geometry);
    AddCase(cases, CaseOf(group, ShortenApart(entrant, kLongestName), file), file);
  }
  return cases;
}

}  // namespace

bool IsNsightCompute(const ImportFile& file) {
  const std::string_view start = file.content.Start();
  return nsight::StartOfPage(start) != start.npos || start.starts_with("==PROF==") ||
         start.starts_with("==ERROR==");
}

void ImportNsightCompute(const ImportFile& file) {
  if (file.options.Has("op") && file.options.Has("attach")) {
    throw UsageError("{}: give --op or --attach, not both", file.Name());
  }
  const std::string text = file.content.text().ReadDocument();
  std::vector<nsight::Launch> launches = nsight::ReadLaunches(text, file.Name());
  const std::string errors = nsight::ErrorsIn(text);
  if (launches.empty()) {
    throw Error("{}: Nsight Compute measured no kernel{}", file.Name(),
                errors.empty() ? ", or was run without --csv" : ": " + Shorten(errors, 300));
  }
  if (!errors.empty()) file.sink.Warn("the profiled program failed: " + Shorten(errors, 300));
  if (const auto run = file.options.Text("attach")) {
    return file.sink.Attach(*run, nsight::ProfileOf(launches));
  }
  if (SkipIfMachineFailed(errors, "the program", file.sink)) return;
  std::vector<Case> cases = CasesOf(GroupLaunches(std::move(launches)), file);
  // A fault often shows only at a later launch than the one that made it.
  for (Case& c : cases) {
    if (!errors.empty()) c.Fail(StatusOfError(errors), errors);
  }
  ImportCases(std::move(cases),
              {.harness = {"nsight-compute", "Nsight Compute"}, .has_rounded_figures = true}, file);
}

}  // namespace kerneldb
