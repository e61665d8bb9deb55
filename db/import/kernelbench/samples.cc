#include "db/import/kernelbench/samples.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "db/import/json_file.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb::kernelbench {
namespace {

bool IsSampleRecord(const Json& record) {
  return Member(record, "correctness") != nullptr && Member(record, "compiled") != nullptr;
}

// The first of these keys that says anything. Some versions write an exception as an object.
std::optional<std::string> Complaint(const Json& metadata,
                                     std::initializer_list<const char*> keys) {
  constexpr size_t kLongestMessage = 2000;
  for (const char* key : keys) {
    const Json& value = MemberOrNull(metadata, key);
    if (value.is_null() || value == false) continue;
    return Shorten(value.is_string() ? value.get<std::string>() : value.dump(), kLongestMessage);
  }
  return std::nullopt;
}

Status FailureOf(const Sample& sample, const Json& metadata) {
  if (Complaint(metadata, {"cuda_error"})) return Status::kRuntimeError;
  if (!sample.compiled) return Status::kCompileError;
  if (Complaint(metadata, {"runtime_error"})) return Status::kRuntimeError;
  const std::string issue = Lower(Complaint(metadata, {"correctness_issue"}).value_or(""));
  return issue.find("shape mismatch") != std::string::npos ? Status::kIncorrectShape
                                                           : Status::kIncorrectNumerical;
}

// The harness lists one, as text, for each trial that failed.
std::optional<double> LargestDifference(const Json& metadata) {
  std::optional<double> largest;
  for (const Json& item : MemberOrNull(metadata, "max_difference")) {
    const auto difference = ParseNumber(item.is_string() ? item.get<std::string>() : item.dump());
    if (!difference || !std::isfinite(*difference) || *difference < 0) return std::nullopt;
    largest = std::max(largest, difference);
  }
  return largest;
}

void ReadTime(const Json& record, Sample& sample) {
  constexpr double kUntimed = -1;
  const std::optional<double> runtime = NumberMember(record, "runtime");
  TimingStats stats = TimingStats::Read(MemberOrNull(record, "runtime_stats"));
  const bool has_runtime = !MemberOrNull(record, "runtime").is_null();
  if (runtime == kUntimed || (!has_runtime && !stats.mean)) return;
  if (Member(MemberOrNull(record, "runtime_stats"), "mean") == nullptr) stats.mean = runtime;
  sample.stats = stats;
  sample.message = stats.Fault();
  if (sample.message) sample.status = Status::kIncompleteEvidence;
}

Sample ReadSample(int64_t problem, int64_t id, const Json& record) {
  const Json& metadata = MemberOrNull(record, "metadata");
  const std::string timed_on =
      TextMember(MemberOrNull(record, "runtime_stats"), "hardware").value_or("");
  Sample sample{problem, id, std::string(Trim(TextMember(metadata, "hardware").value_or(timed_on))),
                IsTrue(record, "compiled")};
  if (IsTrue(record, "correctness")) {
    ReadTime(record, sample);
    return sample;
  }
  sample.status = FailureOf(sample, metadata);
  sample.largest_difference = LargestDifference(metadata);
  sample.message =
      Complaint(metadata, {"cuda_error", "compilation_error", "runtime_error", "correctness_issue",
                           "other_error", "error_message", "error"});
  return sample;
}

int64_t SampleId(const Json& record, int64_t position, const std::string& place) {
  const Json& given = MemberOrNull(record, "sample_id");
  if (given.is_null()) return position;
  const double id = NumberMember(record, "sample_id").value_or(-1);
  if (id >= 0 && id < 0x1p53 && id == std::trunc(id)) return static_cast<int64_t>(id);
  throw Error("{}: sample_id is {}; it must be a whole number, at least 0", place,
              Shorten(given.dump(), 40));
}

}  // namespace

bool HasSamples(const Json& problem) {
  return problem.is_array() ? std::ranges::any_of(problem, IsSampleRecord)
                            : IsSampleRecord(problem);
}

std::vector<Sample> ReadSamples(const Json& document, const ImportFile& file) {
  std::map<std::pair<int64_t, int64_t>, Sample> found;
  for (const auto& [key, value] : document.items()) {
    const int64_t problem = ParseInteger(Trim(key)).value_or(-1);
    if (problem < 0 || !HasSamples(value)) {
      file.sink.Skip(1, "not a numbered problem's evaluation");
      continue;
    }
    const std::string place = fmt::format("{}: problem {}", file.Name(), problem);
    for (int64_t position = 0;
         const Json& record : value.is_array() ? value : Json::array({value})) {
      const int64_t id = SampleId(record, position++, place);
      if (!IsSampleRecord(record)) {
        file.sink.Skip(1, "a sample without a verdict");
      } else if (!found.insert_or_assign({problem, id}, ReadSample(problem, id, record)).second) {
        file.sink.Skip(1, "a sample that the file evaluates again further on");
      }
    }
  }
  std::vector<Sample> samples;
  samples.reserve(found.size());
  for (auto& [key, sample] : found) samples.push_back(std::move(sample));
  return samples;
}

}  // namespace kerneldb::kernelbench
