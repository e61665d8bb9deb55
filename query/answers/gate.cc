#include "query/answers/gate.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "base/text.h"
#include "db/model/run.h"
#include "db/store/writer.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

using store::Earlier;
using store::Observation;
using store::Series;
using store::Trials;

struct GateSides {
  std::string candidate;  // In words: "commit=5d1c", "import 3 (kerneldb run mamba2)".
  std::string baseline;
  std::vector<Change> changes;
  std::vector<store::Result> baselines;  // Those that `run --against` timed, one for each series.
  int64_t backdated = 0;                 // Series whose whole past is dated after the candidate.
};

std::string LabelsText(const std::map<std::string, std::string>& labels) {
  std::vector<std::string> pairs;
  pairs.reserve(labels.size());
  for (const auto& [name, value] : labels) pairs.push_back(fmt::format("{}={}", name, value));
  return Join(pairs, " ");
}

// Returns "mine", "a and b", or "a, b and 3 more".
std::string SomeNames(const std::set<std::string>& names) {
  const std::vector<std::string> all(names.begin(), names.end());
  if (all.size() <= 2) return Join(all, " and ");
  return fmt::format("{}, {} and {} more", all[0], all[1], all.size() - 2);
}

// Returns "cpu-tuned and mine at 5d1c03ab".
std::string BaselineNames(std::span<const store::Result> baselines) {
  std::set<std::string> names;
  for (const store::Result& run : baselines) {
    names.insert(run.implementation +
                 (run.git_commit ? " at " + run.git_commit->substr(0, 8) : ""));
  }
  return SomeNames(names);
}

// The part of a filter that chooses series rather than runs.
Filter SeriesFilter(const Filter& filter) {
  return {.operations = filter.operations,
          .implementations = filter.implementations,
          .hardware = filter.hardware,
          .hosts = filter.hosts,
          .sources = filter.sources,
          .projects = filter.projects,
          .dtypes = filter.dtypes,
          .protocols = filter.protocols,
          .sizes = filter.sizes,
          .threads = filter.threads};
}

void RemoveRuns(store::Observations& from, const store::Observations& runs) {
  std::erase_if(from, [&](const Observation& run) {
    return std::ranges::count(runs, run.run_row, &Observation::run_row) > 0;
  });
}

bool IsOnlyABaseline(const Series& series) {
  return series.newest.seat && series.newest.seat->is_baseline;
}

store::Observations PastOf(const store::Database& database, const Series& candidate,
                           GateSides& sides) {
  const Observation& newest = candidate.runs.back();
  const auto select = [&](Earlier earlier) {
    store::Observations past = store::SelectPast(database, candidate.key, newest, earlier,
                                                 kLongestPast + std::ssize(candidate.runs) - 1);
    // A repeat of the run that already stands tells nothing new.
    if (!past.empty() && past.back().run_row == newest.run_row) return store::Observations{newest};
    RemoveRuns(past, candidate.runs);
    return past;
  };
  // A repeat bears the date of its first import, but follows all that has been stored since.
  if (newest.repeated) return select(Earlier::kAny);
  store::Observations past = select(Earlier::kObserved);
  if (!past.empty()) return past;
  // Dates taken from files' modification times come in any order after a checkout or a copy.
  past = select(Earlier::kStored);
  sides.backdated += past.empty() ? 0 : 1;
  return past;
}

// A series is expected if it was on a candidate's machine in an import that last measured one of
// the candidates. So a benchmark that is removed is missing once, not for ever.
void AddMissing(const store::Database& database, const std::vector<Series>& candidates,
                const std::set<int64_t>& imports, Filter filter, GateSides& sides) {
  std::set<store::SeriesKey> seen;
  std::set<store::Machine> machines;
  for (const Series& candidate : candidates) {
    seen.insert(candidate.key);
    machines.insert(candidate.key.machine);
  }
  for (const int64_t import : imports) {
    filter.import_id = import;
    for (Series& expected : store::SelectSeries(database, filter, Trials::kLeaveOut)) {
      if (IsOnlyABaseline(expected)) continue;
      if (!machines.contains(expected.key.machine) || !seen.insert(expected.key).second) continue;
      sides.changes.push_back({std::move(expected.newest), std::move(expected.runs)});
    }
  }
}

void SetAgainstPast(const store::Database& database, const std::vector<Series>& candidates,
                    const Filter& filter, int64_t latest_import, GateSides& sides) {
  std::set<int64_t> imports;
  for (const Series& candidate : candidates) {
    if (const auto baseline = BaselineOf(database, candidate.newest)) {
      sides.changes.push_back(ChangeAgainst(baseline, candidate.newest));
      sides.baselines.push_back(*baseline);
      continue;
    }
    const store::Observations past = PastOf(database, candidate, sides);
    sides.changes.push_back({candidate.newest, past, candidate.runs});
    if (past.empty()) continue;
    const int64_t own = candidate.runs.back().repeated ? latest_import : candidate.newest.import_id;
    if (const auto import = store::LastImportWith(database, past.back().run_row, own)) {
      imports.insert(*import);
    }
  }
  AddMissing(database, candidates, imports, SeriesFilter(filter), sides);
  if (sides.baselines.empty()) return;
  const bool is_for_all = sides.baselines.size() == candidates.size();
  sides.baseline = fmt::format("{}, timed in the same sitting{}", BaselineNames(sides.baselines),
                               is_for_all ? "" : ", else " + sides.baseline);
}

void SetAgainstSeries(const std::vector<Series>& candidates, const std::vector<Series>& baseline,
                      GateSides& sides) {
  std::map<store::SeriesKey, store::Observations> unmatched;
  for (const Series& series : baseline) unmatched[series.key] = series.runs;
  for (const Series& candidate : candidates) {
    Change& change = sides.changes.emplace_back(Change{candidate.newest, {}, candidate.runs});
    if (const auto match = unmatched.extract(candidate.key)) change.runs_before = match.mapped();
    // A run that bears both labels is no baseline for itself, if there is another.
    store::Observations others = change.runs_before;
    RemoveRuns(others, candidate.runs);
    if (!others.empty()) change.runs_before = others;
  }
  for (const Series& series : baseline) {
    if (unmatched.contains(series.key)) sides.changes.push_back({series.newest, series.runs});
  }
}

GateSides FindGateSides(const store::Database& database, const GateRequest& request) {
  GateSides sides{LabelsText(request.candidate),
                  request.against.empty() ? "each series' past" : LabelsText(request.against)};
  const std::optional<store::Import> latest = store::LatestImport(database);
  if (!latest) return {"this database", sides.baseline};

  Filter filter = request.filter;
  for (const auto& [name, value] : request.candidate) filter.labels[name] = value;
  filter.limit = kLongestPast;
  if (request.candidate.empty()) {
    filter.import_id = latest->id;
    filter.limit = 1;  // An import of many days' results brings a past with it.
    sides.candidate = fmt::format("import {} (kerneldb {})", *latest->id,
                                  Shorten(Trim(latest->command + ' ' + latest->description), 80));
  }
  std::vector<Series> candidates = store::SelectSeries(database, filter, Trials::kInclude);
  std::erase_if(candidates, IsOnlyABaseline);
  if (request.against.empty()) {
    SetAgainstPast(database, candidates, request.filter, *latest->id, sides);
  } else {
    filter = SeriesFilter(request.filter);
    filter.labels = request.against;
    filter.limit = kLongestPast;
    SetAgainstSeries(candidates, store::SelectSeries(database, filter, Trials::kInclude), sides);
  }
  return sides;
}

std::string WhyNothingToJudge(const GateSides& sides) {
  const auto all = [&](auto predicate) { return std::ranges::all_of(sides.changes, predicate); };
  if (all([](const Change& change) { return change.runs_after.empty(); })) {
    return fmt::format("No run matches {}.", sides.candidate);
  }
  if (sides.baselines.empty() && all([](const Change& change) {
        return change.runs_after.empty() || change.runs_before.empty();
      })) {
    return "No series has an earlier run to be set against. Runs are of one series if they share "
           "entrant, workload, protocol, hardware, threads and --host.";
  }
  return "No series has a new time or rate to set against an earlier one.";
}

// Only the runner's revisions are digests of the source. An import's may be a library's version.
std::optional<std::string> UnchangedSourceRemark(std::span<const Change> changes) {
  std::set<std::string> entrants;
  for (const Change& change : changes) {
    if (change.runs_before.empty() || change.runs_after.empty()) continue;
    if (change.subject.source == kOwnSource &&
        change.runs_before.back().revision == change.runs_after.back().revision) {
      entrants.insert(change.subject.implementation);
    }
  }
  if (entrants.empty()) return std::nullopt;
  return fmt::format(
      "The source of {} did not change, so any difference is from the machine, the compiler, its "
      "flags, or a library or system header.",
      SomeNames(entrants));
}

std::optional<std::string> FailedBaselineRemark(std::vector<store::Result> baselines) {
  std::erase_if(baselines, [](const store::Result& run) { return run.passed(); });
  if (baselines.empty()) return std::nullopt;
  return fmt::format("No time was compared with {}, which failed as a baseline ({}, in run {}).",
                     BaselineNames(baselines), baselines.front().status, baselines.front().run_id);
}

// Such a failure is no regression, and would otherwise go unmentioned.
std::optional<std::string> NewFailureRemark(std::span<const Change> changes) {
  std::set<std::string> entrants;
  for (const Change& change : changes) {
    if (change.verdict != Verdict::kNew || change.subject.passed()) continue;
    entrants.insert(fmt::format("{} ({})", change.subject.implementation, change.subject.status));
  }
  if (entrants.empty()) return std::nullopt;
  return fmt::format("{} failed, but had no baseline to regress from.", SomeNames(entrants));
}

// Whether the entrant has run on this machine under an operation of the same name, but never under
// this one. An operation is its problem's file, so that file has been edited.
bool HasPastUnderOtherProblem(const store::Database& database, const store::Result& run) {
  const std::vector<store::Result> alike = store::SelectResults(
      database, store::Listing::kAll,
      {.operations = {run.operation}, .implementations = {run.implementation}, .limit = 200});
  bool found = false;
  for (const store::Result& other : alike) {
    if (other.entrant_row != run.entrant_row || other.import_id == run.import_id || other.trial ||
        other.operation != run.operation || MachineOf(other) != MachineOf(run)) {
      continue;
    }
    if (other.operation_digest == run.operation_digest) return false;
    found = true;
  }
  return found;
}

std::optional<std::string> EditedProblemRemark(const store::Database& database,
                                               std::span<const Change> changes) {
  std::set<std::string> asked, edited;
  for (const Change& change : changes) {
    const store::Result& run = change.subject;
    if (!change.runs_before.empty() || !run.seat || !asked.insert(run.operation).second) continue;
    if (HasPastUnderOtherProblem(database, run)) edited.insert(run.operation);
  }
  if (edited.empty()) return std::nullopt;
  return fmt::format(
      "The problem file of {} was edited, which makes it a new operation with no past. "
      "`run --against git:REV` needs none.",
      SomeNames(edited));
}

// The answer, but for its changes.
GateAnswer Rule(const GateSides& sides, double threshold, bool strict) {
  int64_t regressions = 0;
  int64_t missing = 0;
  int64_t repeats = 0;
  int64_t judged = 0;
  int64_t inconclusive = 0;
  for (const Change& change : sides.changes) {
    regressions += change.verdict <= Verdict::kRegressed ? 1 : 0;
    missing += change.verdict == Verdict::kMissing ? 1 : 0;
    repeats += change.IsRepeat() ? 1 : 0;
    const bool held = change.verdict == Verdict::kUnchanged && change.ratio && !change.IsRepeat();
    judged += held || change.verdict == Verdict::kImproved ? 1 : 0;
    inconclusive += change.verdict == Verdict::kInconclusive ? 1 : 0;
  }
  const bool has_candidates = missing < std::ssize(sides.changes);
  GateAnswer ruling{GateAnswer::kPassed, "No regression"};
  if (regressions > 0) {
    ruling = {GateAnswer::kFailed, Count(regressions, "regression")};
  } else if (strict && missing > 0 && has_candidates) {
    ruling = {GateAnswer::kFailed, Count(missing, "series is", "series are") + " missing"};
  } else if (inconclusive > 0) {
    ruling.headline +=
        " found, but " + Count(inconclusive, "series is", "series are") + " inconclusive";
  } else if (judged == 0) {
    ruling = {GateAnswer::kNothingToJudge, "Nothing to judge", {WhyNothingToJudge(sides)}};
  }
  if (has_candidates) {
    ruling.remarks.push_back(
        fmt::format("Candidate: {}. Baseline: {}. Threshold: {:g}%. Verdicts: {}.", sides.candidate,
                    sides.baseline, 100 * threshold, CountVerdicts(sides.changes)));
  }
  Append(ruling.remarks, InconclusiveRemarks(sides.changes, threshold));
  if (repeats > 0) {
    ruling.remarks.push_back(
        fmt::format("{} figure for figure what was already on record, and so no new measurement.",
                    Count(repeats, "entry was", "entries were")));
  }
  if (sides.backdated > 0) {
    ruling.remarks.push_back(fmt::format(
        "{} judged against runs stored earlier but dated later; `import --observed-at` sets dates.",
        Count(sides.backdated, "series was", "series were")));
  }
  return ruling;
}

}  // namespace

GateAnswer Gate(const store::Database& database, const GateRequest& request) {
  GateSides sides = FindGateSides(database, request);
  JudgeStored(database, sides.changes, request.threshold);
  std::ranges::stable_sort(sides.changes, {}, &Change::verdict);
  GateAnswer answer = Rule(sides, request.threshold, request.strict);
  for (const auto& remark :
       {FailedBaselineRemark(sides.baselines), NewFailureRemark(sides.changes),
        UnchangedSourceRemark(sides.changes), EditedProblemRemark(database, sides.changes)}) {
    if (remark) answer.remarks.push_back(*remark);
  }
  answer.changes = std::move(sides.changes);
  return answer;
}

}  // namespace kerneldb::query
