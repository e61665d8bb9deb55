// All that is said about one run, as text under headings, for a terminal or a web page.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "db/model/full_run.h"
#include "db/store/database.h"
#include "db/store/result.h"
#include "db/store/statements.h"

namespace kerneldb::query {

struct PageSection {
  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<std::string> sentences;  // After the facts.
};

struct RunPage {
  store::Result result;
  FullRun records;
  std::string measurement;  // "5.94 ms · mean of 100 · ..."
  std::string standing;     // "Rank 2 in its comparison group · observed 2026-03-05"
  std::string rank_reason;
  std::vector<store::Result> group;      // The ranked runs of its comparison group.
  std::vector<store::Result> elsewhere;  // The same operation and sizes on other hardware.
  std::vector<store::Remark> remarks;    // Its attestations, flags and retractions.
  std::vector<store::Signer> signers;
  std::vector<PageSection> sections;  // These two among them.
};

RunPage DescribeRun(const store::Database& database, const store::Result& result);

}  // namespace kerneldb::query
