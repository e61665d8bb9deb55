// The results of GPU MODE's contests, in either of two spellings. The evaluator logs them as
//
//   benchmark.0.spec: k: 7168; m: 1024; seed: 8135
//   benchmark.0.mean: 18500.0
//
// in nanoseconds, and the client prints them as
//
//   k: 7168; m: 1024; seed: 8135
//    ⏱ 18.5 ± 0.02 µs
//    ⚡ 18.1 µs 🐌 19.9 µs
//
// People paste many of those under text of their own, so any other line is passed over.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/json.h"
#include "base/statistics.h"
#include "base/text.h"
#include "db/import/failures.h"
#include "db/import/figures.h"
#include "db/import/formats.h"

namespace kerneldb {
namespace {

constexpr std::string_view kMeanMark = "⏱", kBestMark = "⚡", kWorstMark = "🐌",
                           kFailureMark = "❌";
constexpr std::string_view kFailedTesting = " failed testing:";

// One shape of one submission, in either spelling.
struct ShapeResult {
  std::string spec;
  std::map<std::string, double> figures;  // runs, mean, std, err, best and worst
  std::optional<std::string> error;
  std::optional<Status> status;  // Of a failure whose message would not show it.
  bool is_ranked = false;
  std::map<std::string, std::string> machine;  // gpu, torch and so on
};

// Returns the names and values of "k: 7168; has_bias: False", or nothing if it is no spec.
std::vector<std::pair<std::string, std::string>> PartsOfSpec(std::string_view spec) {
  std::vector<std::pair<std::string, std::string>> parts;
  for (const std::string& part : Split(spec, ';')) {
    const size_t colon = part.find(':');
    const std::string name(Trim(part.substr(0, colon)));
    if (colon == part.npos || Identifier(name) != Lower(name)) return {};
    parts.emplace_back(name, Trim(part.substr(colon + 1)));
  }
  return parts;
}

// The evaluator reports a shape as failed when its check finds a difference.
Status StatusOfCheck(const std::string& message) {
  const std::string lower = Lower(message);
  const auto has = [&](const char* words) { return lower.find(words) != lower.npos; };
  if (has("size mismatch") || has("shape mismatch")) return Status::kIncorrectShape;
  const bool is_crash =
      !has("mismatch") && (has("traceback") || has("error:") || has("cuda error"));
  return StatusOfError(message, is_crash ? Status::kRuntimeError : Status::kIncorrectNumerical);
}

// Makes the cases. A shape that comes again starts the next submission, which is another entrant.
class Submissions {
 public:
  Submissions(const HarnessReport& context, const ImportFile& file)
      : file_(file), entrant_(EntrantOfFile(context, file)) {}

  void StartNext() {
    if (!shapes_.empty()) ++number_;
    shapes_.clear();
  }

  void Add(const ShapeResult& result) {
    Case c = CaseOf(result);
    const std::string shape = fmt::format("{} {}", c.protocol.family, c.name);
    if (shapes_.contains(shape)) StartNext();
    shapes_.insert(shape);
    c.entrant = entrant_;
    if (number_ > 1) c.entrant->name += fmt::format("/{}", number_);
    c.entry = shape;
    if (c.message && SkipIfMachineFailed(*c.message, c.name, file_.sink)) return;
    AddCase(cases_, std::move(c), file_);
  }

  std::vector<Case> Finish() {
    if (!cases_.empty() && cases_.back().entrant->name != entrant_.name) {
      file_.sink.Warn(fmt::format("it has several submissions, which are the entrants {} to {}",
                                  entrant_.name, cases_.back().entrant->name));
    }
    return std::move(cases_);
  }

 private:
  // Ranked runs draw new inputs for every call, and plain ones do not.
  Case CaseOf(const ShapeResult& result) const {
    Case c{.name = result.spec.empty() ? "the submission" : result.spec,
           .subject = {file_.options.Text("op").value()},
           .protocol = {"harness_reported",
                        result.is_ranked ? "gpu_mode_ranked" : "gpu_mode_benchmark", "mean"},
           .labels = result.machine};
    auto parts = PartsOfSpec(result.spec);
    std::ranges::sort(parts);
    for (const auto& [name, value] : parts) {
      if (!c.subject.AddAxis(name, value)) c.subject.variant += fmt::format("/{}={}", name, value);
    }
    if (const auto dtype = file_.options.Text("dtype")) c.subject.SetPrecision(*dtype);
    if (const auto gpu = c.labels.extract("gpu")) c.hardware = IdentifyGpu(gpu.mapped());
    if (result.error) c.Fail(result.status.value_or(StatusOfCheck(*result.error)), *result.error);

    const auto figure = [&](const char* name) {
      return result.figures.contains(name) ? std::optional(result.figures.at(name)) : std::nullopt;
    };
    c.value = figure("mean");
    c.timing = {.samples = WholeCount(figure("runs")),
                .mean = WholeTime(c.value),
                .minimum = WholeTime(figure("best")),
                .maximum = WholeTime(figure("worst"))};
    if (c.value && figure("err")) {
      c.timing.confidence95 = IntervalAbout(*c.value, kErrorsIn95 * *figure("err"));
    }
    if (figure("std")) c.measurements.push_back({"latency", "ns", "std", *figure("std")});
    return c;
  }

  const ImportFile& file_;
  const ImportedEntrant entrant_;
  std::set<std::string> shapes_;  // Of the latest submission.
  int number_ = 1;
  std::vector<Case> cases_;
};

bool StartsLogSection(std::string_view line) {
  return line.starts_with("benchmark-count: ") || line.starts_with("test-count: ");
}

// The log has sections of tests or of benchmarks. Each starts with its count, and ends with
// `check`.
class EvaluatorLog {
 public:
  EvaluatorLog(Submissions& submissions, const ImportFile& file)
      : submissions_(submissions), file_(file) {
    const std::optional<std::string> mode =
        file.options.Choice("mode", {"benchmark", "ranked", "leaderboard"});
    is_ranked_ = mode && mode != "benchmark";
    if (!mode) {
      file.sink.Assume(
          {"mode", "benchmark", "since the log does not say if it was ranked", "--mode"});
    }
  }

  void Read(const std::vector<std::string>& lines) {
    for (size_t i = 0; i < lines.size(); ++i) {
      // A line that lacks its end may have lost the last digits of its figure.
      const bool may_be_cut = i + 1 == lines.size() && lines[i].find(".mean:") != std::string::npos;
      if (!may_be_cut) ReadLine(Trim(lines[i]), i + 1);
    }
    EndSection(std::nullopt);
  }

 private:
  void ReadLine(std::string_view line, size_t number) {
    const size_t colon = std::min(line.find(':'), line.size());
    const std::vector<std::string> key = Split(line.substr(0, colon), '.');
    const std::string value(Trim(line.substr(std::min(colon + 1, line.size()))));
    if (StartsLogSection(line)) {
      EndSection(std::nullopt);
      if (!is_of_tests_ || line.starts_with("test")) submissions_.StartNext();
      is_of_tests_ = line.starts_with("test");
      count_ = ParseInteger(value).value_or(0);
    } else if (key[0] == "check" && key.size() == 1) {
      EndSection(value);
    } else if (key.size() == 3 && (key[0] == "benchmark" || key[0] == "test") &&
               ParseInteger(key[1])) {
      ReadMember(blocks_[*ParseInteger(key[1])], key[2], value, number);
    } else if (latest_error_ != nullptr && latest_error_->size() < kLongestNote) {
      latest_error_->append("\n").append(line);
    }
  }

  void ReadMember(ShapeResult& block, const std::string& name, const std::string& value,
                  size_t number) {
    constexpr std::string_view kFigures[] = {"runs", "mean", "std", "err", "best", "worst"};
    latest_error_ = name == "error" ? &block.error.emplace(value) : nullptr;
    if (name == "spec") block.spec = value;
    if (name == "status" && value == "fail" && !block.error) {
      block.error = "the evaluator failed it";
    }
    if (name == "status" || name == "report") finished_.insert(&block);
    if (std::ranges::count(kFigures, name) == 0) return;
    const std::optional<double> figure = ParseNumber(value);
    if (!figure) throw NoNumber(fmt::format("{}: line {}", file_.Name(), number), name, value);
    block.figures[name] = *figure;
  }

  void EndSection(const std::optional<std::string>& check) {
    if (!count_ && blocks_.empty()) return;
    bool has_failure = false;
    for (auto& [index, block] : blocks_) {
      if (block.figures.empty() && !block.error && !finished_.contains(&block)) {
        block.error = "the evaluator's log ends at this shape, as when a kernel crashes or hangs";
        block.status = Status::kRuntimeError;
      }
      has_failure |= block.error.has_value();
      block.is_ranked = is_ranked_;
      block.error || !block.figures.empty()
          ? submissions_.Add(block)
          : file_.sink.Skip(1, "tests that passed, which are not timed");
    }
    const int64_t lacking = count_.value_or(0) - std::ssize(blocks_);
    if (lacking > 0) file_.sink.Skip(lacking, "shapes that the evaluator did not reach");
    if (!check || lacking > 0) {
      file_.sink.Warn(fmt::format("the log was cut short, with {} of its {}", blocks_.size(),
                                  Count(std::max<int64_t>(count_.value_or(0), 0), "shape")));
    }
    // In a ranked run, a shape is logged only after it has run.
    if (!has_failure && (check == "fail" || (!check && (blocks_.empty() || lacking > 0)))) {
      submissions_.Add({.error = check ? "the evaluator failed it"
                                       : "the evaluator's log ends early, as when a kernel crashes",
                        .status = Status::kRuntimeError,
                        .is_ranked = is_ranked_});
    }
    blocks_.clear();
    finished_.clear();
    count_.reset();
    latest_error_ = nullptr;
  }

  Submissions& submissions_;
  const ImportFile& file_;
  bool is_ranked_ = false;
  bool is_of_tests_ = false;
  std::optional<int64_t> count_;  // Of the section that has not ended.
  std::map<int64_t, ShapeResult> blocks_;
  std::set<const ShapeResult*> finished_;
  std::string* latest_error_ = nullptr;  // A message may have several lines.
};

// Without the marks of a quotation, or of the string that the client may wrap the whole in.
std::string_view Unquoted(std::string_view line) {
  line = Trim(line);
  return Trim(line.substr(std::min(line.find_first_not_of("\"> "), line.size())));
}

class ClientReport {
 public:
  ClientReport(Submissions& submissions, const ImportFile& file)
      : submissions_(submissions), file_(file) {}

  void Read(const std::vector<std::string>& lines) {
    for (const std::string& text : lines) {
      ++number_;
      const std::string_view line = Unquoted(text);
      if (line.empty()) continue;
      ReadLine(line);
      previous_ = line;
    }
    EndReport();
  }

 private:
  void ReadLine(std::string_view line) {
    if (line.starts_with(kMeanMark)) return ReadMean(line.substr(kMeanMark.size()));
    if (line.starts_with(kBestMark) && result_ && previous_.starts_with(kMeanMark)) {
      const size_t worst = std::min(line.find(kWorstMark), line.size());
      ReadTime(line.substr(kBestMark.size(), worst - kBestMark.size()), "best");
      if (worst < line.size()) ReadTime(line.substr(worst + kWorstMark.size()), "worst");
      return;
    }
    if (line.starts_with(kFailureMark)) return ReadFailure(Trim(line.substr(kFailureMark.size())));
    const std::string folded = Fold(line);
    const bool is_heading = line.starts_with('#') || line.starts_with("**") || line.ends_with(':');
    if (is_heading && (folded.starts_with("rankedbenchmark") || folded.starts_with("benchmarks"))) {
      EndResult();
      is_ranked_ = folded.starts_with("ranked");
    } else if (line.starts_with("* ") && line.find(": `") != line.npos) {
      const bool is_of_next_report =
          line.starts_with("* GPU") && std::exchange(has_named_gpu_, true);
      is_of_next_report ? EndReport() : EndResult();
      machine_[Identifier(line.substr(2, line.find(':') - 2))] = Split(line, '`')[1];
    } else if (line.starts_with("```") || line.starts_with('#') || line.starts_with("✅")) {
      EndResult();
    } else if (result_ && result_->error && result_->error->size() < kLongestNote) {
      result_->error->append(result_->error->empty() ? "" : "\n").append(line);
    }
  }

  void ReadMean(std::string_view text) {
    // The spec was taken for the last line of a failure's message, if there was one before it.
    if (result_ && result_->error && result_->error->ends_with(previous_)) {
      result_->error->resize(result_->error->size() - previous_.size());
    }
    EndResult();
    if (PartsOfSpec(previous_).empty()) {
      return file_.sink.Skip(1, "a time without a shape above it");
    }
    result_ = {.spec = std::string(previous_), .is_ranked = is_ranked_, .machine = machine_};
    ReadTime(text, "mean");
  }

  // Takes "18.5 ± 0.02 µs" or "18.5 µs". An emoji's selector may come before it.
  void ReadTime(std::string_view text, const char* name) {
    std::vector<std::string> words = Split(text.substr(0, text.find_last_not_of("\" ") + 1), ' ');
    std::erase_if(words, [](const std::string& word) { return word.empty() || word == "\uFE0F"; });
    const bool has_error = words.size() >= 4 && words[1] == "±";
    const auto unit = words.size() >= 2 ? UnitNamed(words[has_error ? 3 : 1]) : std::nullopt;
    if (!unit || unit->name != "ns" || !ParseNumber(words[0]) ||
        (has_error && !ParseNumber(words[2]))) {
      throw Error("{}: line {}: '{}' is no time such as 18.5 ± 0.02 µs", file_.Name(), number_,
                  Shorten(Trim(text), 60));
    }
    result_->figures[name] = *ParseNumber(words[0]) * unit->scale;
    if (has_error) result_->figures["err"] = *ParseNumber(words[2]) * unit->scale;
  }

  // It is a shape's, or the whole submission's: "Compilation failed", "Running tests failed".
  void ReadFailure(std::string_view text) {
    EndResult();
    const std::string_view spec = text.substr(0, text.find(kFailedTesting));
    if (!PartsOfSpec(spec).empty()) {
      result_ = {
          .spec = std::string(spec), .error = "", .is_ranked = is_ranked_, .machine = machine_};
      result_->error =
          Trim(text.substr(std::min(spec.size() + kFailedTesting.size(), text.size())));
      unexplained_.reset();
    } else if (text.starts_with("Compilation failed") || text.starts_with("Running ") ||
               text.find("ing failed") != text.npos) {
      EndReport();
      has_named_gpu_ = false;
      unexplained_ = {.error = std::string(text),
                      .is_ranked = text.find("leaderboard") != text.npos};
      unexplained_->status = StatusOfError(
          text, text.starts_with("Compilation") ? Status::kCompileError : Status::kRuntimeError);
    }
  }

  void EndResult() {
    if (!result_) return;
    if (result_->error) result_->error = Trim(*result_->error);
    if (result_->error == "") result_->error = "it failed testing";
    submissions_.Add(*std::exchange(result_, std::nullopt));
  }

  // The verdict comes first in a report, and the machine after it. A crash names no shape.
  void EndReport() {
    EndResult();
    if (!unexplained_) return;
    unexplained_->machine = machine_;
    submissions_.Add(*std::exchange(unexplained_, std::nullopt));
    submissions_.StartNext();
  }

  Submissions& submissions_;
  const ImportFile& file_;
  size_t number_ = 0;
  std::string_view previous_;
  bool is_ranked_ = false;
  std::map<std::string, std::string> machine_;
  bool has_named_gpu_ = false;              // Since the latest verdict of failure.
  std::optional<ShapeResult> result_;       // More lines of it may follow.
  std::optional<ShapeResult> unexplained_;  // A failure of the submission that no shape has yet.
};

// The client's --output may be one string of JSON, with its line ends escaped. A progress bar ends
// its line with a carriage return alone.
std::vector<std::string> LinesOfReport(std::string_view text) {
  const Json string = Trim(text).starts_with('"') ? TryParseJson(text) : Json();
  std::string lines(string.is_string() ? string.get_ref<const std::string&>() : text);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i] == '\r' && lines[i + 1] != '\n') lines[i] = '\n';
  }
  return Split(lines, '\n');
}

bool IsEvaluatorLog(const std::vector<std::string>& lines) {
  return std::ranges::any_of(lines,
                             [](const std::string& line) { return StartsLogSection(Trim(line)); });
}

}  // namespace

bool IsGpuMode(const ImportFile& file) {
  const std::string_view start = file.content.Start();
  const auto has = [&](std::string_view text) { return start.find(text) != start.npos; };
  if (!has("-count: ") && !has(kMeanMark) && !has(kFailureMark) && !has("\\u23f1")) return false;
  const std::vector<std::string> lines = LinesOfReport(start);
  const auto is_result = [](const std::string& line, const std::string& next) {
    return Unquoted(next).starts_with(kMeanMark) && !PartsOfSpec(Unquoted(line)).empty();
  };
  return IsEvaluatorLog(lines) || std::ranges::adjacent_find(lines, is_result) != lines.end() ||
         std::ranges::any_of(lines, [](const std::string& line) {
           return Unquoted(line).starts_with("* GPU: `") ||
                  (Unquoted(line).starts_with(kFailureMark) &&
                   line.find(kFailedTesting) != line.npos);
         });
}

void ImportGpuMode(const ImportFile& file) {
  const HarnessReport context{.harness = {"gpu-mode", "GPU MODE"},
                              .repository = "https://github.com/gpu-mode/reference-kernels",
                              .language = "python",
                              .has_rounded_figures = true};
  const std::vector<std::string> lines = LinesOfReport(file.content.text().ReadDocument());
  Submissions submissions(context, file);
  if (IsEvaluatorLog(lines)) {
    EvaluatorLog(submissions, file).Read(lines);
  } else {
    ClientReport(submissions, file).Read(lines);
  }
  ImportCases(submissions.Finish(), context, file);
}

}  // namespace kerneldb
