#include "query/answers/run_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "db/model/facts.h"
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
  const std::span<const store::Result> tie =
      std::ranges::equal_range(group, run.rank, {}, &store::Result::rank);
  const int64_t ahead = tie.begin() - group.begin();
  const int64_t tied = std::ssize(tie) - 1;
  std::string reason = fmt::format("None of the {} entrants ranks above it.", group.size());
  if (ahead > 0) {
    reason = fmt::format("{} of the {} entrants {} above it; the leader is {}, at {}.", ahead,
                         group.size(), ahead == 1 ? "ranks" : "rank", leader.implementation,
                         FormatQuantity(*leader.value, leader.unit.value_or("")));
  }
  if (tied > 0) {
    const auto is_of_sitting = [&](const store::Result& r) {
      return r.run_row == run.run_row || PairedRatioOf(r.seat, run.seat);
    };
    reason += fmt::format(
        " It ties with {}, because {}.", Count(tied, "other"),
        run.source_native ? "their values are equal"
        : std::ranges::all_of(tie, is_of_sitting)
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

std::optional<Change> ChangeFromBaseline(const store::Database& database,
                                         const store::Result& result) {
  if (!result.seat || !result.seat->against) return std::nullopt;
  Change change = ChangeAgainst(BaselineOf(database, result), result);
  Judge({&change, 1}, kDefaultThreshold);
  return change;
}

}  // namespace

std::vector<Notice> RunPage::Notices() const {
  const int64_t open = std::ranges::count_if(remarks, [](const store::Remark& remark) {
    return remark.statement.topic == Topic::kFlag && !remark.resolved;
  });
  std::vector<Notice> notices;
  if (result.retracted) notices.push_back({"Retracted.", Notice::kGrave});
  if (open > 0) {
    notices.push_back({"Flagged: " + Count(open, "open issue") + '.', Notice::kCaution});
  }
  if (result.stale) notices.push_back({std::string(kStaleNotice), Notice::kCaution});
  if (result.superseded) notices.push_back({"Superseded by a later run on this hardware."});
  return notices;
}

RunDescriber::RunDescriber(const store::Database& database, const std::string& operation_digest,
                           size_t most_ancestors)
    : database_(database),
      most_ancestors_(most_ancestors),
      other_hardware_(database, operation_digest) {}

const std::vector<store::Result>& RunDescriber::RankedIn(int64_t group_row) {
  const auto [place, is_new] = groups_.try_emplace(group_row);
  if (is_new) {
    place->second =
        store::SelectResults(database_, store::Listing::kRanked, {.group_rows = {group_row}});
  }
  return place->second;
}

std::vector<const store::Result*> RunDescriber::Elsewhere(const store::Result& result) {
  constexpr size_t kMost = 20;
  constexpr size_t kMostOfGroup = 3;
  std::vector<const store::Result*> best;
  for (const int64_t group : other_hardware_.GroupsLike(result.workload_row, result.hardware)) {
    if (best.size() == kMost) break;
    const std::span<const store::Result> ranked = RankedIn(group);
    for (const store::Result& run :
         ranked.first(std::min({ranked.size(), kMostOfGroup, kMost - best.size()}))) {
      best.push_back(&run);
    }
  }
  return best;
}

PageSection RunDescriber::FindLineage(RunPage& page) const {
  constexpr size_t kMostShown = 50;
  PageSection section{"Lineage, from its parent back"};
  std::set<Digest> seen = {page.result.digest()};  // Notes from elsewhere could form a loop.
  for (std::optional<Digest> next = page.records.run.parent; next && seen.insert(*next).second;
       next = store::LoadRun(database_, *next).parent) {
    const std::optional<store::Result> ancestor = store::ResultOfDigest(database_, *next);
    if (!ancestor) {
      section.facts.emplace_back(next->Short(), "not in this database");
      break;
    }
    if (page.ancestors.size() == most_ancestors_) {
      section.sentences.emplace_back("Further runs come before those.");
      return section;
    }
    page.ancestors.push_back(*ancestor);
    if (page.ancestors.size() > kMostShown) continue;
    section.facts.emplace_back(
        ancestor->run_id, fmt::format("{} · {}", ancestor->implementation, OutcomeOf(*ancestor)));
  }
  if (page.ancestors.size() > kMostShown) {
    section.sentences.push_back(fmt::format(
        "{} before those.", Count(page.ancestors.size() - kMostShown, "run comes", "runs come")));
  }
  return section;
}

RunPage RunDescriber::Describe(const store::Result& result) {
  RunPage page{result, store::LoadFullRun(database_, result.digest()), MeasurementLine(result),
               StandingLine(result)};
  page.source_url = SourceUrlOf(page.records.implementation.record);
  page.group = RankedIn(result.group_row);
  page.elsewhere = Elsewhere(result);
  page.rank_reason = RankReason(result, page.group);
  page.sections = RunSections(database_, result, page.records, page.source_url);
  if (page.records.run.parent) page.sections.insert(page.sections.begin() + 1, FindLineage(page));
  page.change = ChangeFromBaseline(database_, result);
  if (const auto& evidence = page.records.run.spec.evidence; evidence && evidence->logs) {
    page.log = store::LoadArtifact(database_, evidence->logs->digest).value_or("");
  }
  page.remarks = store::RemarksOn(database_, result.digest());
  page.signers = store::SignersOf(database_, result.digest());
  std::ranges::move(TrustSections(page), std::back_inserter(page.sections));
  return page;
}

}  // namespace kerneldb::query
