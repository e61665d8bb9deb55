// Which runs a command is about.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/model/digest.h"
#include "db/model/time.h"

namespace kerneldb::store {

struct Filter {
  // Text as the user typed it, of which a run must match one in each list that has any. Case and
  // punctuation are ignored, and a part of a name matches unless some name matches whole. Text
  // that matches no name is an error, which suggests the nearest.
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
  std::optional<int64_t> import_id;
  std::optional<int64_t> group_row;
  // A group's row: the runs of its operation, sizes and dtype that are on other hardware.
  std::optional<int64_t> elsewhere_than;
};

}  // namespace kerneldb::store
