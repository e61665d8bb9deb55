// Google Benchmark's JSON: {context, benchmarks: [row]}. A row is one repetition of a benchmark, or
// an aggregate of them.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "db/import/cases.h"
#include "db/import/failures.h"
#include "db/import/formats.h"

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
      subject.variant += '/' + part;
    }
  }
  if (subject.Title().empty()) subject.operation = "unnamed";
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
  std::set<double> repetition_indices;
};

// A benchmark's name, and then what tells it from others of that name.
using BenchmarkKey = std::tuple<std::string, double, double>;

// The library writes its switches as booleans, and a counter, whatever its name, as a fraction.
bool IsSwitchedOn(const Json& row, std::string_view key) {
  return IsTrue(row, key) && !MemberOrNull(row, key).is_number_float();
}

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

// Before version 1.5.4 a row does not say which benchmark it is of. Another of the same name then
// shows by starting its repetitions, or its aggregates, again.
bool StartsAgain(const BenchmarkRows& earlier, const Json& row, const std::string& statistic) {
  if (!statistic.empty()) return earlier.aggregates.contains(statistic);
  const std::optional<double> index = NumberMember(row, "repetition_index");
  return (index && earlier.repetition_indices.contains(*index)) ||
         (!earlier.repetitions.empty() && !earlier.aggregates.empty());
}

double IndexIn(const Json& row, std::string_view key) {
  const double index = NumberMember(row, key).value_or(-1);
  return index >= 0 ? index : -1;
}

std::map<BenchmarkKey, BenchmarkRows> GroupRows(const Json& rows, const ImportFile& file) {
  NameCounts names, restarts;
  for (const Json& row : rows) ++names[TextMember(row, "name").value_or("")];
  std::map<BenchmarkKey, BenchmarkRows> benchmarks;
  for (const Json& row : rows) {
    std::string name = TextMember(row, "name").value_or("");
    if (name.empty() || IsComplexityFit(row) || IsSwitchedOn(row, "skipped")) {
      file.sink.Skip(1, name.empty()           ? "a row without a name"
                        : IsComplexityFit(row) ? "complexity fits, which are not runs"
                                               : "skipped by the benchmark itself");
      continue;
    }
    const std::string statistic = AggregateOf(row, name, names);
    if (!statistic.empty() && name.ends_with('_' + statistic)) {
      name.resize(name.size() - statistic.size() - 1);
    }
    BenchmarkKey key = {name, IndexIn(row, "family_index"),
                        IndexIn(row, "per_family_instance_index")};
    if (auto& [unused, family, instance] = key; family < 0) {
      instance = restarts[name];
      if (StartsAgain(benchmarks[key], row, statistic)) instance = ++restarts[name];
    }
    BenchmarkRows& own = benchmarks[key];
    if (!statistic.empty()) {
      own.aggregates.emplace(statistic, &row);
      continue;
    }
    own.repetitions.push_back(&row);
    own.repetition_indices.insert(IndexIn(row, "repetition_index"));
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

// A counter may have the name of any of these. It then comes second, or differs in case or type.
bool IsBookkeeping(const Json& row, const Json& value) {
  for (const char* key : {"family_index", "per_family_instance_index", "repetitions",
                          "repetition_index", "threads", "iterations", "real_time"}) {
    // A file that has passed through another tool may have all its keys in another case.
    if (Member(row, key) == &value && (row.contains(key) || !row.contains("real_time"))) {
      return true;
    }
  }
  return value.is_string() && (Member(row, "name") == &value || Member(row, "run_name") == &value ||
                               Member(row, "label") == &value);
}

// The processor time, and every number that is not the library's own bookkeeping.
std::vector<Measurement> CountersOf(const Rows& rows, const std::string& statistic,
                                    const ImportFile& file) {
  std::map<std::string, std::vector<double>> counters;
  for (const Json* row : rows) {
    for (const auto& [key, given] : row->items()) {
      if (IsBookkeeping(*row, given)) continue;
      const bool is_cpu_time = Member(*row, "cpu_time") == &given;
      const auto value = is_cpu_time ? TimeOf(*row, key, file) : NumberMember(*row, key);
      if (value || given.is_null()) {
        counters[is_cpu_time ? "cpu_time" : key].push_back(value.value_or(NAN));
      }
    }
  }
  std::vector<Measurement> measurements;
  for (auto& [key, values] : counters) {
    const std::string metric = Identifier(key);
    const bool is_rate = metric == "bytes_per_second" || metric == "items_per_second";
    const std::string unit = key == "cpu_time" ? "ns" : is_rate ? metric : "counter";
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    measurements.push_back({key, unit, statistic, values.empty() ? NAN : Median(values)});
  }
  std::ranges::stable_sort(measurements, {},
                           [](const auto& each) { return Identifier(each.metric); });
  return measurements;
}

void ReadRepetitions(const Rows& rows, const ImportFile& file, Case& c) {
  for (const Json* row : rows) {
    if (!IsSwitchedOn(*row, "error_occurred")) continue;
    const std::string message =
        TextMember(*row, "error_message").value_or("the benchmark reported an error");
    return c.Fail(StatusOfError(message), message);
  }
  std::vector<double> times;
  for (const Json* row : rows) {
    const std::optional<double> time = TimeOf(*row, "real_time", file);
    if (!time) return;
    times.push_back(*time);
  }
  c.SetSamples(std::move(times));
  c.measurements = CountersOf(rows, "median", file);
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
  c.value = c.protocol.statistic == "median" ? median : mean;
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
  for (const auto& [key, rows] : GroupRows(all_rows, file)) {
    int64_t unused = std::ssize(rows.aggregates);
    const bool has_repetitions = !rows.repetitions.empty();
    if (has_repetitions || rows.aggregates.contains("median") || rows.aggregates.contains("mean")) {
      const Json& row = has_repetitions ? *rows.repetitions[0] : *rows.aggregates.begin()->second;
      Case& c = AddCase(cases, CaseNamed(std::get<std::string>(key), row), file);
      c.entry = std::to_string(cases.size());
      if (const auto label = TextMember(row, "label")) c.labels["label"] = *label;
      if (has_repetitions) {
        ReadRepetitions(rows.repetitions, file, c);
      } else {
        unused -= ReadAggregates(rows, file, c);
      }
      if (c.message && SkipIfMachineFailed(*c.message, c.name, file.sink)) cases.pop_back();
    }
    if (unused > 0) file.sink.Skip(unused, "aggregates of repetitions, which are not runs");
  }
  return cases;
}

// Until version 1.9.0, the times of a benchmark with several threads were divided by their number.
// Only versions from 1.8.4 on give their own.
void SeparateByVersion(std::vector<Case>& cases, const Json& context) {
  const std::string version = TextMember(context, "library_version").value_or("");
  const std::vector<std::string> parts =
      Split(version.substr(version.starts_with('v') ? 1 : 0), '.');
  if (parts.size() < 2 || std::pair(ParseInteger(parts[0]).value_or(0),
                                    ParseInteger(parts[1]).value_or(0)) < std::pair(1L, 9L)) {
    return;
  }
  for (Case& c : cases) {
    if (c.threads > 1) c.protocol.family += "_undivided";
  }
}

std::optional<Time> DateOf(const Json& context, const ImportFile& file) {
  const std::string text(Trim(TextMember(context, "date").value_or("")));
  if (text.empty()) return std::nullopt;
  return file.StatedDate(ParseGoogleDate(text), text, "context.date");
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

bool MayBeGoogleRow(const Json& object) {
  return object.contains("name") && object.contains("real_time") && object.contains("time_unit");
}

bool IsGoogleBenchmark(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  const Json& rows = MemberOrNull(document, "benchmarks");
  if (!rows.is_array()) return false;
  return Member(MemberOrNull(document, "context"), "num_cpus") != nullptr ||
         std::ranges::any_of(rows, [](const Json& row) {
           return Member(row, "real_time") != nullptr || Member(row, "error_occurred") != nullptr;
         });
}

void ImportGoogleBenchmark(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  const Json& given = MemberOrNull(document, "context");
  const HarnessReport context = ReadGoogleContext(given, file);
  if (Lower(TextMember(given, "library_build_type").value_or("")) == "debug") {
    file.sink.Warn("its Google Benchmark library is a debug build, which may lengthen short times");
  }
  std::vector<Case> cases = ReadBenchmarks(MemberOrNull(document, "benchmarks"), file);
  SeparateByVersion(cases, given);
  NameBenchmarks(cases, context, file);
  ImportCases(std::move(cases), context, file);
}

}  // namespace kerneldb
