// What the readers share whose harnesses name their cases but do not describe them: Google
// Benchmark, nvbench, Liger, GPU MODE, Nsight Compute and plain tables.
//
// A reader takes each name apart into an operation and its sizes, and hands the Cases here, where
// they become records. Taking a name apart loses some of it, such as the order of its arguments. So
// this is also where cases that would displace one another are found, and are pooled or kept apart.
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
  // `pattern` takes the name and a number from 2 up. Returns the name that the value got.
  std::string Add(const std::string& name, T value,
                  fmt::format_string<const std::string&, int> pattern = "{}_{}") {
    std::string unique = name;
    while (!values_.emplace(unique, value).second) {
      unique = fmt::format(pattern, name, 2 + numbers_tried_[name]++);
    }
    return unique;
  }

  const std::map<std::string, T>& values() const { return values_; }

 private:
  std::map<std::string, T> values_;
  std::map<std::string, int> numbers_tried_;  // Starting again from 2 would take quadratic time.
};

// What was measured.
struct NamedWorkload {
  std::string operation;
  std::string variant;  // It ends the operation's title: "/T=I8".
  UniqueMap<int64_t> axes;
  UniqueMap<WorkloadSpec::Scalar> scalars;
  std::vector<std::string> spellings;  // Of the axes, in order, if they are to be shown so.
  std::vector<std::string> settings;   // The scalars in words.

  std::string Title() const { return operation + variant; }

  // Returns false, and adds nothing, if `value` is not an integer that a record can hold.
  bool AddAxis(std::string_view name, std::string_view value);
  // A whole number becomes an axis, under its own spelling, and anything else a scalar.
  void AddNumber(std::string_view name, double value);
  void AddWord(std::string_view name, std::string_view value);
  void SetPrecision(const std::string& dtype);  // "bf16"
};

// Returns an operation of which only the title and the axes are known.
Record UnknownOperation(const NamedWorkload& subject);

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
  // Cases that would have one series are repetitions if they agree in this, and are otherwise kept
  // apart. So it has whatever the harness tells them apart by.
  std::string entry;

  // Without these, it has the file's.
  std::optional<ImportedEntrant> entrant;
  std::optional<Hardware> hardware;
  std::optional<Time> date;
  // Which of the machine's devices ran it, where the file has several.
  int64_t device = 0;
  std::optional<int64_t> threads;
  std::map<std::string, std::string> labels;

  Status status = Status::kPassed;
  std::optional<std::string> message;  // Of a failure.
  std::optional<double> value;         // The protocol's statistic,
  std::string metric = "latency";      // of this,
  std::string unit = "ns";             // in this.
  Timing timing;
  // Their metrics are the file's own names, and any may be NaN.
  std::vector<Measurement> measurements;
  std::vector<double> samples;     // In nanoseconds, if the file has each.
  std::optional<Profile> profile;  // With one, it needs no value.

  void Fail(Status failure, std::string_view text);
  // Values it at the median of these repetitions.
  void SetSamples(std::vector<double> values);
};

// Adds a case, or throws an Error if the file has more than memory could be counted on to hold.
Case& AddCase(std::vector<Case>& cases, Case c, const ImportFile& file);

// Returns whether `nanoseconds` can be a measured time.
bool IsTime(double nanoseconds);
// Rounds it to whole nanoseconds, if it is a time.
std::optional<int64_t> WholeTime(std::optional<double> nanoseconds);
// Returns nothing unless it is at least 1, and a record can hold it.
std::optional<int64_t> WholeCount(std::optional<double> count);
// Returns that interval in whole nanoseconds, if it is one of times.
std::optional<std::array<int64_t, 2>> IntervalAbout(double mean, double half_width);

// C++ template names can exceed any limit, and differ only at the end. So this ends a name that it
// cuts with a digest of the whole.
std::string ShortenApart(const std::string& text, size_t characters);

// What a file says of all its cases.
struct HarnessReport {
  Source harness;
  std::optional<std::string> repository;  // The harness's.
  std::string language;
  std::optional<std::string> executable;
  std::optional<std::string> host;
  std::optional<Time> date;
  std::map<std::string, std::string> labels;
  // With rounded figures, two measurements may be equal: see Batch::figures_recur.
  bool has_rounded_figures = false;
};

// Returns --impl, or else assumes the name of the executable, or of the file.
ImportedEntrant EntrantOfFile(const HarnessReport& context, const ImportFile& file);

// For a program of benchmarks. --op takes the place of their name if they have only one, and else
// goes before each. Without it, the import ends with a warning if programs share a name.
void NameBenchmarks(std::vector<Case>& cases, const HarnessReport& context, const ImportFile& file);
void WarnOfSharedNames(const Options& options, ImportSink& sink, ImportState& state);

void ImportCases(std::vector<Case> cases, const HarnessReport& context, const ImportFile& file);

}  // namespace kerneldb
