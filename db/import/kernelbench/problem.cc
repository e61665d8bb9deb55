#include "db/import/kernelbench/problem.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "db/import/kernelbench/family.h"
#include "db/model/facts.h"
#include "db/model/text.h"

namespace kerneldb::kernelbench {
namespace {

std::string StemOf(const Problem& problem) {
  const bool has_suffix = Lower(problem.file).ends_with(".py");
  return problem.file.substr(0, problem.file.size() - (has_suffix ? 3 : 0));
}

// The file name's words: "48", "Mean", "reduction".
std::vector<std::string> WordsOf(const Problem& problem) {
  std::vector<std::string> words = Split(StemOf(problem), '_');
  std::erase(words, "");
  return words;
}

std::vector<std::string> TitleWords(const Problem& problem) {
  std::vector<std::string> words = WordsOf(problem);
  if (words.size() > 1 && problem.Number()) words.erase(words.begin());
  return words;
}

// "l3-49-mamba2returnfinalstate"
std::string SlugOf(const Problem& problem) {
  const std::string level =
      problem.level.starts_with("level") ? 'l' + problem.level.substr(5) : problem.level;
  return Slug(level + '-' + StemOf(problem));
}

Json TensorPort(std::string_view name, const Json::array_t& shape, std::string_view dtype) {
  return {{"name", name}, {"tensor", {{"shape", shape}, {"dtype", dtype}}}};
}

}  // namespace

std::string Problem::Title() const {
  const std::string title = Join(TitleWords(*this), " ");
  return Shorten(title.empty() ? file : title, kLongestName);
}

std::optional<std::string> Problem::Number() const {
  const std::vector<std::string> words = WordsOf(*this);
  const auto number = words.empty() || level.empty() ? std::nullopt : ParseInteger(words.front());
  if (!number) return std::nullopt;
  return Shorten(fmt::format("{}/{}", level, *number), kLongestName);
}

Record OperationRecord(const Problem& problem) {
  const Json variable = {{"role", "variable"}, {"type", "integer"}};
  Json spec = {{"family", FamilyOf(problem.level, TitleWords(problem))},
               {"axes", {{"out", variable}}},
               {"outputs", Json::array({TensorPort("out", {"out"}, "float")})},
               {"semantics", {{"mutation", "none"}, {"determinism", "unspecified"}}}};
  if (problem.module) {
    for (const Input& input : problem.module->inputs) {
      Json::array_t shape;
      for (const auto& [size, axis] : input.shape) {
        shape.push_back(axis.empty() ? Json(size) : Json(axis));
        if (!axis.empty()) spec["axes"][axis] = variable;
      }
      spec["inputs"].push_back(TensorPort(input.name, shape, input.dtype));
    }
    const Digest& digest = problem.module->digest;
    const std::string uri =
        problem.pinned
            ? fmt::format(
                  "https://github.com/ScalingIntelligence/KernelBench/blob/{}/KernelBench/{}/{}",
                  kPinnedCommit, problem.level, problem.file)
            : digest.Urn();
    spec["reference"] = {{"language", "python"},
                         {"artifact", {{"uri", uri}, {"digest", digest.Text()}}}};
  } else {
    constexpr size_t kLongestExpression = 2000;
    spec["axes"]["unknown"] = variable;
    spec["inputs"].push_back(TensorPort("unknown", {"unknown"}, "unknown"));
    spec["semantics"]["expression"] =
        Shorten(problem.level + '/' + problem.file, kLongestExpression);
  }
  Json metadata = {{"name", Slug("kernelbench-" + SlugOf(problem))}, {"title", problem.Title()}};
  if (const auto number = problem.Number()) metadata["labels"]["problem"] = *number;
  return MakeRecord(Kind::kOperation, metadata, spec);
}

Record WorkloadRecord(const Problem& problem, const Record& operation, std::string_view dtype) {
  Json metadata = {{"name", Slug(fmt::format("{}-{}", SlugOf(problem), dtype))}};
  Json spec = {{"operationSpecDigest", operation.digest.Text()},
               {"axes", Json::object()},
               {"tensors", Json::object()},
               {"correctness", {{"comparator", "not_asserted"}}}};
  const bool is_cast = dtype != "fp32";
  bool shows_precision = false;
  if (problem.module) {
    for (const Input& input : problem.module->inputs) {
      Json::array_t shape;
      for (const auto& [size, axis] : input.shape) {
        shape.emplace_back(size);
        if (!axis.empty()) spec["axes"][axis] = size;
      }
      shows_precision |= input.dtype == "fp32";
      spec["tensors"][input.name] = {
          {"shape", shape},
          {"dtype", is_cast && IsFloatingPoint(input.dtype) ? dtype : input.dtype}};
    }
    for (const auto& [name, value] : problem.module->scalars) {
      spec["scalars"][name] = {{"dtype", value == std::trunc(value) ? "int32" : "fp32"},
                               {"value", value}};
    }
  } else {
    metadata["labels"] = {{"sizes", "unknown"}, {"dtype", dtype}};
  }
  if (is_cast && !shows_precision) spec["scalars"]["precision"] = {{"dtype", dtype}, {"value", 0}};
  return MakeRecord(Kind::kWorkload, metadata, spec);
}

Implementation ReferenceImplementation(const Problem& problem, const Record& operation,
                                       const Mode& mode) {
  static const Record kPyTorch = MakeProject("PyTorch");
  Json spec;
  spec["projectRevision"] = spec["licensing"] = Json::object();
  spec["operation"]["specDigest"] = operation.digest.Text();
  spec["callable"]["language"] = "python";
  spec["callable"]["symbol"] = "Model.forward";
  spec["callable"]["interface"] = mode.interface;
  spec["support"]["hardwareArchitectures"] = spec["support"]["dtypes"] = Json::array();
  if (problem.module) {
    spec["source"]["contentDigest"] = problem.module->digest.Text();
    spec["source"]["fileName"] = Shorten(problem.file, kLongestName);
    spec["source"]["sizeBytes"] = problem.module->size_bytes;
  }
  if (problem.pinned) spec["licensing"]["declared"] = spec["licensing"]["concluded"] = "MIT";
  Json metadata;
  metadata["name"] = Slug(mode.name + '-' + SlugOf(problem));
  metadata["title"] = mode.entrant;
  return {MakeRecord(Kind::kImplementation, metadata, spec), kPyTorch};
}

}  // namespace kerneldb::kernelbench
