// Which runs a question is about. It is plain data: the command line fills it in, and the store
// turns it into SQL. A run must meet every part that is given.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "db/model/digest.h"

namespace kerneldb {

// Most harnesses' files name no commit, so CI imports them with a label of this name.
inline constexpr const char* kCommitLabel = "commit";

// A condition on an axis, a constant or a scalar of a workload: "M=64,128", "act=silu" or "K>=512".
struct SizeCondition {
  enum Relation { kEqual, kUnequal, kBelow, kAtMost, kAbove, kAtLeast, kAny };

  // Throws a UsageError.
  static SizeCondition Parse(std::string_view text);

  std::string name;
  Relation relation = kEqual;
  std::vector<double> numbers;
  std::vector<std::string> words;  // In lower case.
};

// Returns how far a stored value may lie from `size` and still match it. A whole number must be
// exact, but a scalar such as 1e-5 may have been rounded to fp32 on its way.
double SlackOfSize(double size);
bool IsSameSize(double a, double b);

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
  std::vector<std::string> projects;
  std::vector<std::string> dtypes;
  std::vector<std::string> protocols;

  std::vector<SizeCondition> sizes;  // Every one must hold.
  std::optional<int64_t> threads;
  std::optional<std::string> commit;  // The start of the hash.

  std::map<std::string, std::string> labels;
  std::optional<Time> since;
  std::optional<int64_t> limit;

  std::optional<Digest> run;
  // These two are numbers of rows, and mean something only within one file.
  std::optional<int64_t> import_id;
  std::vector<int64_t> group_rows;
};

}  // namespace kerneldb
