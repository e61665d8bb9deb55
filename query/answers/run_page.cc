#include "query/answers/run_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "db/store/records.h"
#include "db/store/results.h"
#include "query/answers/findings.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

std::string WhyUnranked(const store::Result& run, std::span<const store::Result> group) {
  if (run.retracted) return "It is retracted.";
  if (run.trial) return "It is a trial, and trials never stand.";
  if (!run.passed()) return "Only runs that passed are ranked.";
  if (!run.value) return "It has no value to rank by.";
  if (run.standing) return "Its metric is neither a time nor a rate.";
  const auto newer = std::ranges::find(group, run.entrant_row, &store::Result::entrant_row);
  if (newer != group.end()) {
    return fmt::format("The newer run {} of this entrant stands in its place.", newer->run_id);
  }
  return "A newer run of this entrant failed.";
}

// `group` is the ranked runs of its comparison group, best first.
std::string RankReason(const store::Result& run, std::span<const store::Result> group) {
  if (!run.rank) return WhyUnranked(run, group);
  if (group.size() <= 1) {
    return "It is the only ranked entrant on this workload, protocol and environment.";
  }

  const store::Result& leader = group.front();
  const int64_t ahead =
      std::ranges::count_if(group, [&](const auto& r) { return r.rank < run.rank; });
  const int64_t tied = std::ranges::count(group, run.rank, &store::Result::rank) - 1;
  std::string reason = fmt::format("None of the {} entrants ranks above it.", group.size());
  if (ahead > 0) {
    reason = fmt::format("{} of the {} entrants {} above it; the leader is {}, at {}.", ahead,
                         group.size(), ahead == 1 ? "ranks" : "rank", leader.implementation,
                         FormatQuantity(*leader.value, leader.unit.value_or("")));
  }
  if (tied > 0) {
    const int64_t tied_in_sitting = std::ranges::count_if(group, [&](const auto& r) {
      return r.rank == run.rank && PairedRatioOf(r.seat, run.seat);
    });
    reason += fmt::format(
        " It ties with {}, because {}.", Count(tied, "other"),
        run.source_native ? "their values are equal"
        : tied_in_sitting == tied
            ? "their sitting found none of them surely over 1% behind the best"
            : "their 95% intervals, widened to at least ±1%, overlap that of the best of them");
  }
  return reason;
}

std::string EvidenceMeaning(std::string_view level) {
  if (level == "reported") {
    return "Reported: the source's digest or the raw samples are not on record.";
  }
  if (level == "reproducible") {
    return "Reproducible: its source's digest, protocol, environment and raw samples are on "
           "record.";
  }
  if (level == "verified") return "Verified: reproducible, and signed by a trusted key.";
  return "Replicated: verified, and a like run signed by a second trusted key agrees within 5%.";
}

PageSection EvidenceSection(const RunPage& page) {
  PageSection section{"Evidence", {}, {EvidenceMeaning(page.result.evidence)}};
  for (const auto& [fingerprint, name, revoked, holds] : page.signers) {
    const char* standing = !holds    ? "the signature does not hold; run `kerneldb verify`"
                           : !name   ? "not trusted here"
                           : revoked ? "revoked"
                                     : "trusted";
    section.facts.emplace_back("signed by", fmt::format("{}key {} · {}", name ? *name + " · " : "",
                                                        fingerprint.Short(), standing));
  }
  return section;
}

std::pair<std::string, std::string> RemarkFact(const store::Remark& remark) {
  const Statement& said = remark.statement;
  std::vector<std::string> parts = {FormatDate(said.created_at)};
  if (said.topic == Topic::kFlag) {
    parts.push_back(fmt::format("flag {}, {}", remark.id, remark.resolved ? "resolved" : "open"));
  }
  if (said.resolves) parts.push_back("flag " + said.resolves->Short());
  if (said.author) parts.push_back("by " + *said.author);
  if (said.signature) {
    parts.push_back(remark.signed_by ? "signed by " + *remark.signed_by : "signature not trusted");
  }
  if (said.measured_ns) parts.push_back("measured " + FormatDuration(*said.measured_ns));
  if (said.url) parts.push_back(*said.url);
  // Last, and in quotes, so that it cannot pass for one of the parts above.
  if (!said.note.empty()) parts.push_back("“" + said.note + "”");
  return {said.type, Join(parts, " · ")};
}

std::vector<PageSection> TrustSections(const RunPage& page) {
  PageSection attestations{"Replications and notes"};
  PageSection flags{"Reported issues"};
  PageSection retractions{"Retractions"};
  for (const store::Remark& remark : page.remarks) {
    const Topic topic = remark.statement.topic;
    PageSection& section = topic == Topic::kAttestation  ? attestations
                           : topic == Topic::kRetraction ? retractions
                                                         : flags;
    section.facts.push_back(RemarkFact(remark));
  }
  attestations.sentences = {attestations.facts.empty()
                                ? "No attestations yet."
                                : "Attestations never change the evidence level or the rank."};
  std::vector<PageSection> sections = {EvidenceSection(page), attestations};
  if (!flags.facts.empty()) sections.push_back(flags);
  if (!retractions.facts.empty()) sections.push_back(retractions);
  return sections;
}

constexpr int64_t kMostElsewhere = 20;

std::string MeasurementLine(const store::Result& r) {
  if (!r.value) return "No measurement.";
  const std::string unit = r.unit.value_or("");
  std::string line = FormatQuantity(*r.value, unit) + " · " + r.statistic.value_or("");
  if (r.samples) line += fmt::format(" of {}", *r.samples);
  if (r.ci_low && r.ci_high) {
    line += fmt::format(" · 95% interval {} to {}", FormatQuantity(*r.ci_low, unit),
                        FormatQuantity(*r.ci_high, unit));
  }
  return line;
}

std::string StandingLine(const store::Result& r) {
  std::vector<std::string> parts = {r.rank ? fmt::format("Rank {} in its comparison group", *r.rank)
                                           : "Not ranked"};
  if (r.source_native) parts.emplace_back("source-native comparison");
  parts.push_back("observed " + FormatDate(r.observed));
  return Join(parts, " · ");
}

// Returns the first ancestor that the file lacks, if there is one.
std::optional<Digest> FindAncestors(const store::Database& database, RunPage& page) {
  std::set<Digest> seen = {page.result.digest()};  // Notes from elsewhere could form a loop.
  std::optional<Digest> next = page.records.run.parent;
  for (; next && seen.insert(*next).second; next = store::LoadRun(database, *next).parent) {
    const std::optional<store::Result> ancestor = store::ResultOfDigest(database, *next);
    if (!ancestor) return next;
    page.ancestors.push_back(*ancestor);
  }
  return std::nullopt;
}

PageSection LineageSection(std::span<const store::Result> ancestors,
                           const std::optional<Digest>& missing) {
  constexpr size_t kMostShown = 50;
  PageSection section{"Lineage, from its parent back"};
  for (const store::Result& r : ancestors.first(std::min(ancestors.size(), kMostShown))) {
    section.facts.emplace_back(r.run_id, fmt::format("{} · {}", r.implementation, OutcomeOf(r)));
  }
  if (ancestors.size() > kMostShown) {
    section.sentences.push_back(fmt::format(
        "{} before those.", Count(ancestors.size() - kMostShown, "run comes", "runs come")));
  }
  if (missing) section.facts.emplace_back(missing->Short(), "not in this database");
  return section;
}

std::optional<Change> ChangeFromBaseline(const store::Database& database,
                                         const store::Result& result) {
  if (!result.seat || !result.seat->against) return std::nullopt;
  Change change = ChangeAgainst(store::ResultOfDigest(database, *result.seat->against), result);
  Judge({&change, 1}, kDefaultThreshold);
  return change;
}

}  // namespace

RunPage DescribeRun(const store::Database& database, const store::Result& result) {
  RunPage page{result, store::LoadFullRun(database, result.digest()), MeasurementLine(result),
               StandingLine(result)};
  page.group =
      store::SelectResults(database, store::Listing::kRanked, {.group_row = result.group_row});
  page.elsewhere =
      store::SelectResults(database, store::Listing::kRanked,
                           {.limit = kMostElsewhere, .elsewhere_than = result.group_row});
  page.rank_reason = RankReason(result, page.group);
  page.sections = RunSections(database, result, page.records);
  const std::optional<Digest> missing = FindAncestors(database, page);
  if (page.records.run.parent) {
    page.sections.insert(page.sections.begin() + 1, LineageSection(page.ancestors, missing));
  }
  page.change = ChangeFromBaseline(database, result);
  if (const auto& evidence = page.records.run.spec.evidence; evidence && evidence->logs) {
    page.log = store::LoadArtifact(database, evidence->logs->digest).value_or("");
  }
  page.remarks = store::RemarksOn(database, result.digest());
  page.signers = store::SignersOf(database, result.digest());
  std::ranges::move(TrustSections(page), std::back_inserter(page.sections));
  return page;
}

}  // namespace kerneldb::query
