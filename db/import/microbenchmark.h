// What the readers of Google Benchmark and nvbench share.
//
// Such a harness names its cases but does not describe them. So a reader takes each name apart into
// an operation and its sizes, and hands the Cases here, where they become records.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/import/importer.h"
#include "db/model/specs.h"

namespace kerneldb {

// A map that keeps every value: of those with one name, the later get a number.
template <class T>
class UniqueMap {
 public:
  // `pattern` takes the name and a number from 2 up.
  void Add(const std::string& name, T value, fmt::format_string<const std::string&, int> pattern) {
    for (std::string unique = name; !values_.emplace(unique, value).second;) {
      unique = fmt::format(pattern, name, 2 + numbers_tried_[name]++);
    }
  }

  const std::map<std::string, T>& values() const { return values_; }

 private:
  std::map<std::string, T> values_;
  std::map<std::string, int> numbers_tried_;  // Starting again from 2 would take quadratic time.
};

// What was measured.
struct NamedWorkload {
  std::string operation;
  UniqueMap<int64_t> axes;

  // Returns false, and adds nothing, if `value` is not an integer that a record can hold.
  bool AddAxis(std::string_view name, std::string_view value);
};

// How it was measured.
struct TimingMethod {
  std::string timer;
  std::string family;
  std::string statistic;
  std::optional<int64_t> iterations;  // Where the benchmark fixes them.
};

struct Case {
  std::string name;  // As the file has it.
  NamedWorkload subject;
  TimingMethod protocol;
  std::optional<Hardware> hardware;
  std::optional<int64_t> threads;
  std::map<std::string, std::string> labels;

  std::optional<std::string> error;
  std::optional<double> nanoseconds;  // The protocol's statistic.
  Timing timing;
  std::vector<Measurement> measurements;
  std::vector<double> samples;  // In nanoseconds, if the file has each.
};

// Returns whether `nanoseconds` can be a measured time.
bool IsTime(double nanoseconds);
// Rounds it to whole nanoseconds, if it is a time.
std::optional<int64_t> WholeTime(std::optional<double> nanoseconds);
// Returns nothing unless it is at least 1, and a record can hold it.
std::optional<int64_t> WholeCount(std::optional<double> count);
// Widens an interval to whole nanoseconds.
std::array<int64_t, 2> WholeInterval(double low, double high);

// What a file says of all its cases.
struct HarnessReport {
  Source harness;
  std::string repository;  // The harness's.
  std::string language;
  std::optional<std::string> executable;
  std::optional<std::string> host;
  std::optional<Time> date;
  std::map<std::string, std::string> labels;
};

void ImportCases(std::vector<Case> cases, const HarnessReport& context, const ImportFile& file);

}  // namespace kerneldb
