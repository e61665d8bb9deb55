// Answers `kerneldb show` and `kerneldb cite`: all that is said about one run.
//
// It is plain text under headings, with no layout and no escaping, so that the terminal and the
// report show the same page.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "db/model/run.h"
#include "db/store/database.h"
#include "db/store/results.h"
#include "db/store/same_work.h"
#include "db/store/trust.h"
#include "query/answers/verdict.h"

namespace kerneldb::query {

struct PageSection {
  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<std::string> sentences;  // After the facts.
};

// What a reader should know before the figures.
struct Notice {
  enum Weight { kGrave, kCaution, kPlain };

  std::string text;
  Weight weight = kPlain;
};

struct RunPage {
  store::Result result;
  FullRun records;
  std::string measurement;  // "5.94 ms · mean of 100 · ..."
  std::string standing;     // "Rank 2 in its comparison group · observed 2026-03-05"
  std::string rank_reason;
  std::optional<std::string> source_url;
  // These two lie in the RunDescriber.
  std::span<const store::Result> group;  // The ranked runs of its comparison group, best first.
  std::vector<const store::Result*> elsewhere;  // The best at the same sizes on other hardware.
  std::vector<store::Remark> remarks;           // Its attestations, flags and retractions.
  std::vector<store::Signer> signers;
  std::vector<store::Result> ancestors;  // Its parent first, as far as this file has them.
  std::optional<Change> change;  // From the baseline of `run --against`, by the usual threshold.
  std::string log;
  // Everything in words. The remarks and the signers above are repeated here, and are given as data
  // too for those who print JSON.
  std::vector<PageSection> sections;

  std::vector<Notice> Notices() const;
};

// Describes runs of one operation. It reads each comparison group only once, so that a page for
// every run takes no longer for each than a page for one.
class RunDescriber {
 public:
  // A page has at most `most_ancestors`.
  RunDescriber(const store::Database& database, const std::string& operation_digest,
               size_t most_ancestors = SIZE_MAX);

  RunPage Describe(const store::Result& result);

 private:
  const std::vector<store::Result>& RankedIn(int64_t group_row);
  std::vector<const store::Result*> Elsewhere(const store::Result& result);
  PageSection FindLineage(RunPage& page) const;

  const store::Database& database_;
  size_t most_ancestors_;
  store::OtherHardware other_hardware_;
  std::map<int64_t, std::vector<store::Result>> groups_;
};

// How to refer to a run so that a reader finds that very record.
struct Citation {
  std::string permalink;  // BASE/runs/<run_id>.html, else urn:sha256:<hex>
  // Each has the permalink, the digest and the access date. Only `text` still needs escaping.
  std::string text;
  std::string bibtex;
  std::string markdown;
};

// `base_url` is where the report is published.
Citation Cite(const store::Result& run, const std::optional<std::string>& base_url, Time accessed);

// `kerneldb profile` prints this section alone.
PageSection ProfileSection(const Profile& profile);

// Returns the sections of a run's page that set out its records. A RunDescriber uses it.
std::vector<PageSection> RunSections(const store::Database& database, const store::Result& result,
                                     const FullRun& records,
                                     const std::optional<std::string>& source_url);

}  // namespace kerneldb::query
