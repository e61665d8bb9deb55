// Which runs a question is about. It is plain data: the command line fills it in, and the store
// turns it into SQL. A run must meet every part that is given.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "db/model/digest.h"

namespace kerneldb {

struct Filter {
  // These hold text as the user typed it, and a run must match one in each list that has any. Case
  // and punctuation are ignored, and a part of a name matches unless some name matches whole. Text
  // that matches no name is an Error, which suggests the nearest, so that a typing mistake cannot
  // pass for an empty answer.
  std::vector<std::string> operations;  // Also "level1/48", or "level1".
  std::vector<std::string> implementations;
  std::vector<std::string> hardware;
  std::vector<std::string> hosts;
  std::vector<std::string> sources;
  std::vector<std::string> campaigns;
  std::vector<std::string> statuses;
  std::vector<std::string> evidence;

  std::map<std::string, std::string> labels;
  std::optional<Time> since;
  std::optional<int64_t> limit;

  std::optional<Digest> run;
  // These three are numbers of rows, and mean something only within one file.
  std::optional<int64_t> import_id;
  std::optional<int64_t> group_row;
  // Selects the runs of this group's operation, sizes and dtype that are on other hardware.
  std::optional<int64_t> elsewhere_than;
};

}  // namespace kerneldb
