// Google Benchmark's JSON: {context, benchmarks: [row]}. A row is one repetition of a benchmark, or
// an aggregate of them.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/json.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "db/import/formats.h"
#include "db/import/microbenchmark.h"

namespace kerneldb {
namespace {

// Takes the library's own parts off the end of a name. It writes them in a fixed order.
class NameEnding {
 public:
  explicit NameEnding(std::vector<std::string>& parts) : parts_(parts) {}

  bool TakeWord(std::string_view word) { return TakeIf(parts_.back() == word); }
  bool TakePrefixed(std::string_view prefix) { return TakeIf(parts_.back().starts_with(prefix)); }

  // Only if it agrees with `reported`, where the row has such a figure.
  std::optional<int64_t> TakeCount(std::string_view prefix, double reported) {
    if (!parts_.back().starts_with(prefix)) return std::nullopt;
    const auto count = WholeCount(ParseInteger(parts_.back().substr(prefix.size())));
    return TakeIf(count && (reported == 0 || reported == count)) ? count : std::nullopt;
  }

 private:
  bool TakeIf(bool matches) {
    if (!matches || parts_.size() == 1) return false;
    parts_.pop_back();
    return true;
  }

  std::vector<std::string>& parts_;
};

NamedWorkload SubjectOf(const std::vector<std::string>& parts) {
  NamedWorkload subject{parts.front()};
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string& part = parts[i];
    const size_t colon = part.rfind(':');
    const bool is_named = colon != std::string::npos && colon > 0;
    // Numbered as state.range() numbers them.
    const std::string axis =
        is_named ? part.substr(0, colon) : fmt::format("arg{}", subject.axes.values().size());
    if (!subject.AddAxis(axis, is_named ? part.substr(colon + 1) : part)) {
      subject.operation += '/' + part;
    }
  }
  if (subject.operation.empty()) subject.operation = "unnamed";
  return subject;
}

// Takes apart a name such as "Fixture/Gemm/m:64/128/min_time:0.5/real_time/threads:2". `row` is one
// of its rows, which tells the library's own `threads:2` from an argument that is named so.
Case CaseNamed(const std::string& name, const Json& row) {
  Case c{.name = name, .protocol = {"wall_clock", "google_benchmark", "median"}};
  std::vector<std::string> parts = Split(name, '/');
  NameEnding settings(parts);
  c.threads = settings.TakeCount("threads:", NumberMember(row, "threads").value_or(0)).value_or(1);
  for (const char* timer : {"manual_time", "real_time"}) {
    if (settings.TakeWord(timer)) c.protocol.timer = timer;
  }
  if (settings.TakeWord("process_time")) c.protocol.family += "_process_time";
  settings.TakeCount("repeats:", NumberMember(row, "repetitions").value_or(0));
  c.protocol.iterations = settings.TakeCount("iterations:", 0);
  settings.TakePrefixed("min_warmup_time:");
  settings.TakePrefixed("min_time:");
  c.subject = SubjectOf(parts);
  return c;
}

}  // namespace

std::optional<Time> ParseGoogleDate(std::string text) {
  if (text.size() == 19 && text[4] == '/' && text[7] == '/') {  // 2015/03/17-18:40:25
    text[4] = text[7] = '-';
    text[10] = ' ';
  } else if (text.size() == 17 && text[2] == '/' && text[5] == '/') {  // Windows: 03/17/18 18:40:25
    text = fmt::format("20{}-{}-{}{}", text.substr(6, 2), text.substr(0, 2), text.substr(3, 2),
                       text.substr(8));
  }
  return ParseTime(text);
}

namespace {

using Rows = std::vector<const Json*>;
using NameCounts = std::map<std::string, int64_t>;

struct BenchmarkRows {
  Rows repetitions;
  std::multimap<std::string, const Json*> aggregates;  // By statistic.
};

// A counter may have either name, but a fit has no time.
bool IsComplexityFit(const Json& row) {
  return (Member(row, "big_o") != nullptr || Member(row, "rms") != nullptr) &&
         Member(row, "real_time") == nullptr;
}

// Old files mark aggregates only by the name's ending, which a benchmark of its own may have too.
std::string AggregateOf(const Json& row, const std::string& name, const NameCounts& names) {
  const size_t last = name.rfind('_');
  const std::string ending = last == std::string::npos ? "" : name.substr(last + 1);
  if (const auto type = TextMember(row, "run_type")) {
    return Lower(*type) == "aggregate" ? TextMember(row, "aggregate_name").value_or(ending) : "";
  }
  if (ending != "mean" && ending != "median" && ending != "stddev" && ending != "cv") return "";
  const auto base = names.find(name.substr(0, last));
  const bool was_repeated =
      (base != names.end() && base->second > 1) || names.contains(name.substr(0, last) + "_stddev");
  return was_repeated ? ending : "";
}

std::map<std::string, BenchmarkRows> GroupRows(const Json& rows, const ImportFile& file) {
  NameCounts names;
  for (const Json& row : rows) ++names[TextMember(row, "name").value_or("")];
  std::map<std::string, BenchmarkRows> benchmarks;
  for (const Json& row : rows) {
    std::string name = TextMember(row, "name").value_or("");
    if (name.empty()) {
      file.sink.Skip(1, "a row without a name");
    } else if (IsComplexityFit(row)) {
      file.sink.Skip(1, "complexity fits, which are not runs");
    } else if (IsTrue(row, "skipped")) {
      file.sink.Skip(1, "skipped by the benchmark itself");
    } else if (const std::string statistic = AggregateOf(row, name, names); !statistic.empty()) {
      if (name.ends_with('_' + statistic)) name.resize(name.size() - statistic.size() - 1);
      benchmarks[name].aggregates.emplace(statistic, &row);
    } else {
      benchmarks[name].repetitions.push_back(&row);
    }
  }
  return benchmarks;
}

std::optional<double> TimeOf(const Json& row, std::string_view key, const ImportFile& file) {
  const std::string unit = TextMember(row, "time_unit").value_or("ns");
  const std::optional<double> scale = NanosecondsPer(Lower(Trim(unit)));
  if (!scale) {
    throw Error("{}: {}: time_unit is \"{}\"; it must be ns, us, ms or s", file.Name(),
                TextMember(row, "name").value_or(""), unit);
  }
  const std::optional<double> time = NumberMember(row, key);
  return time ? std::optional(*time * *scale) : std::nullopt;
}

std::optional<std::array<int64_t, 2>> MedianInterval(std::vector<double> values) {
  constexpr size_t kFewestForInterval = 6;
  if (values.size() < kFewestForInterval) return std::nullopt;
  std::ranges::sort(values);
  const size_t outside = SamplesOutsideInterval(values.size());
  return WholeInterval(values[outside], values[values.size() - 1 - outside]);
}

// The processor time, and every number that is not the library's own bookkeeping.
std::vector<Measurement> CountersOf(const Rows& rows, const std::string& statistic,
                                    const ImportFile& file) {
  constexpr std::string_view kNoCounters[] = {"family_index", "per_family_instance_index",
                                              "repetitions",  "repetition_index",
                                              "threads",      "iterations",
                                              "real_time",    "name",
                                              "run_name",     "label"};
  std::map<std::string, std::vector<double>> counters;
  for (const Json* row : rows) {
    for (const auto& [key, unused] : row->items()) {
      if (std::ranges::count(kNoCounters, Lower(key)) > 0) continue;
      const auto value =
          Lower(key) == "cpu_time" ? TimeOf(*row, key, file) : NumberMember(*row, key);
      if (value && std::isfinite(*value)) counters[key].push_back(*value);
    }
  }
  std::vector<Measurement> measurements;
  for (const auto& [key, values] : counters) {
    const std::string metric = Identifier(key);
    const bool is_rate = metric == "bytes_per_second" || metric == "items_per_second";
    const std::string unit = metric == "cpu_time" ? "ns" : is_rate ? metric : "counter";
    measurements.push_back({metric, unit, statistic, Median(values)});
  }
  std::ranges::stable_sort(measurements, {}, &Measurement::metric);
  return measurements;
}

void ReadRepetitions(const Rows& rows, const ImportFile& file, Case& c) {
  for (const Json* row : rows) {
    if (IsTrue(*row, "error_occurred")) {
      c.error = TextMember(*row, "error_message").value_or("the benchmark reported an error");
      return;
    }
  }
  for (const Json* row : rows) {
    c.nanoseconds = TimeOf(*row, "real_time", file);
    if (!WholeTime(c.nanoseconds)) return;
    c.samples.push_back(*c.nanoseconds);
  }
  c.nanoseconds = Median(c.samples);
  c.timing = {.samples = std::ssize(rows), .median = WholeTime(c.nanoseconds)};
  c.measurements = CountersOf(rows, "median", file);
  if (rows.size() == 1) return;
  const double sum = std::accumulate(c.samples.begin(), c.samples.end(), 0.0);
  c.timing.mean = WholeTime(sum / static_cast<double>(rows.size()));
  c.timing.minimum = WholeTime(std::ranges::min(c.samples));
  c.timing.maximum = WholeTime(std::ranges::max(c.samples));
  c.timing.confidence95 = MedianInterval(c.samples);
}

// Returns how many of the aggregates it used.
int64_t ReadAggregates(const BenchmarkRows& rows, const ImportFile& file, Case& c) {
  int64_t used = 0;
  const auto time_of = [&](const char* statistic) -> std::optional<double> {
    const auto row = rows.aggregates.find(statistic);
    if (row == rows.aggregates.end()) return std::nullopt;
    ++used;
    return TimeOf(*row->second, "real_time", file);
  };
  const std::optional<double> median = time_of("median");
  const std::optional<double> mean = time_of("mean");
  c.protocol.statistic = rows.aggregates.contains("median") ? "median" : "mean";
  c.nanoseconds = c.protocol.statistic == "median" ? median : mean;
  c.timing = {.median = WholeTime(median), .mean = WholeTime(mean)};
  const Json& row = *rows.aggregates.find(c.protocol.statistic)->second;
  c.timing.samples = WholeCount(NumberMember(row, "repetitions"));
  c.measurements = CountersOf({&row}, c.protocol.statistic, file);
  if (const auto deviation = time_of("stddev")) {
    c.measurements.push_back({"latency", "ns", "std", *deviation});
  }
  return used;
}

std::vector<Case> ReadBenchmarks(const Json& all_rows, const ImportFile& file) {
  std::vector<Case> cases;
  for (const auto& [name, rows] : GroupRows(all_rows, file)) {
    int64_t unused = std::ssize(rows.aggregates);
    const bool has_repetitions = !rows.repetitions.empty();
    if (has_repetitions || rows.aggregates.contains("median") || rows.aggregates.contains("mean")) {
      const Json& row = has_repetitions ? *rows.repetitions[0] : *rows.aggregates.begin()->second;
      Case& c = cases.emplace_back(CaseNamed(name, row));
      if (const auto label = TextMember(row, "label")) c.labels["label"] = *label;
      if (has_repetitions) {
        ReadRepetitions(rows.repetitions, file, c);
      } else {
        unused -= ReadAggregates(rows, file, c);
      }
    }
    if (unused > 0) file.sink.Skip(unused, "aggregates of repetitions, which are not runs");
  }
  return cases;
}

std::optional<Time> DateOf(const Json& context, const ImportFile& file) {
  // Old versions write the local time without its zone.
  constexpr std::chrono::hours kEasternmostZone(14);
  const std::string text(Trim(TextMember(context, "date").value_or("")));
  const std::optional<Time> date = ParseGoogleDate(text);
  if (text.empty() || file.options.Date("observed-at")) return date;
  if (!date) {
    throw Error(
        "{}: context.date, \"{}\", is not a date such as 2026-03-05T08:38:15+01:00; give it "
        "with --observed-at",
        file.Name(), text);
  }
  if (*date > Now() + kEasternmostZone) RefuseFuture(*date, file.Name() + ": context.date");
  return date;
}

HarnessReport ReadGoogleContext(const Json& given, const ImportFile& file) {
  constexpr std::string_view kNoLabels[] = {
      "date", "host_name", "executable", "aslr_enabled", "library_build_type", "library_version"};
  // Not inside the braces: on an exception there, GCC 12 destroys the inner aggregate twice.
  const std::optional<Time> date = DateOf(given, file);
  HarnessReport context{
      {"google-benchmark", "Google Benchmark"}, "https://github.com/google/benchmark", "cpp",
      TextMember(given, "executable"),          TextMember(given, "host_name"),        date};
  if (!given.is_object()) return context;
  for (const auto& [key, value] : given.items()) {
    if (value.is_string() && std::ranges::count(kNoLabels, Lower(key)) == 0) {
      context.labels[key] = value;
    }
  }
  return context;
}

}  // namespace

bool IsGoogleBenchmark(Content& content) {
  const Json& document = content.AsJson();
  const Json& rows = MemberOrNull(document, "benchmarks");
  if (!rows.is_array()) return false;
  return Member(MemberOrNull(document, "context"), "num_cpus") != nullptr ||
         std::ranges::any_of(rows, [](const Json& row) {
           return Member(row, "real_time") != nullptr || Member(row, "error_occurred") != nullptr;
         });
}

void ImportGoogleBenchmark(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  const HarnessReport context = ReadGoogleContext(MemberOrNull(document, "context"), file);
  ImportCases(ReadBenchmarks(MemberOrNull(document, "benchmarks"), file), context, file);
}

}  // namespace kerneldb
