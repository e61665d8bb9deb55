// The records of a microbenchmark harness's results, which name their cases but do not describe
// them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/import/importer.h"
#include "db/import/microbenchmark/unique_map.h"
#include "db/model/hardware.h"

namespace kerneldb::microbenchmark {

// What was measured.
struct Subject {
  std::string operation;
  UniqueMap<int64_t> axes;

  // Returns false, and adds nothing, if `value` is not an integer that a record can hold.
  bool AddAxis(std::string_view name, std::string_view value);
};

// How it was measured.
struct Protocol {
  std::string timer;
  std::string family;
  std::string statistic;
  std::optional<int64_t> iterations;  // Where the benchmark fixes them.
};

struct Case {
  std::string name;  // As the file has it.
  Subject subject;
  Protocol protocol;
  std::optional<Hardware> hardware;
  std::optional<int64_t> threads;
  std::map<std::string, std::string> labels;

  std::optional<std::string> error;
  std::optional<double> nanoseconds;  // The protocol's statistic.
  Timing timing;
  std::vector<Measurement> measurements;
  std::vector<double> samples;  // In nanoseconds, if the file has each.
};

// Whether `nanoseconds` can be a measured time.
bool IsTime(double nanoseconds);
// Whole nanoseconds, if it is a time.
std::optional<int64_t> WholeTime(std::optional<double> nanoseconds);
// Nothing unless it is at least 1, and a record can hold it.
std::optional<int64_t> WholeCount(std::optional<double> count);
// Widened to whole nanoseconds.
std::array<int64_t, 2> WholeInterval(double low, double high);

// What a file says of all its cases.
struct Context {
  Source harness;
  std::string repository;  // The harness's.
  std::string language;
  std::optional<std::string> executable;
  std::optional<std::string> host;
  std::optional<Time> date;
  std::map<std::string, std::string> labels;
};

void ImportCases(std::vector<Case> cases, const Context& context, const ImportFile& file);

}  // namespace kerneldb::microbenchmark
