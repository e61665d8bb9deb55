#include "db/kernelbench/problem.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "db/model/facts.h"

namespace kerneldb::kernelbench {
namespace {

enum class WordTest { kContains, kIs, kStartsWith };

struct FamilyRule {
  std::string_view family;
  WordTest test;
  std::vector<std::string_view> texts;
};

const std::vector<FamilyRule>& FamilyRules() {
  using enum WordTest;
  static const std::vector<FamilyRule> kRules = {
      {"attention", kContains, {"attention"}},
      {"layernorm", kContains, {"layernorm"}},
      {"rmsnorm", kContains, {"rmsnorm"}},
      {"groupnorm", kContains, {"groupnorm"}},
      {"batchnorm", kContains, {"batchnorm"}},
      {"instancenorm", kContains, {"instancenorm"}},
      {"normalization", kContains, {"norm"}},
      {"gemm", kContains, {"matmul", "matrix", "gemm", "linear"}},
      {"gemm", kIs, {"bmm", "mm"}},
      {"conv", kContains, {"conv"}},
      {"softmax", kContains, {"softmax"}},
      {"pooling", kContains, {"pool"}},
      {"cross-entropy", kContains, {"crossentropy"}},
      {"kl-divergence", kStartsWith, {"kl"}},
      {"cosine-similarity-loss", kContains, {"cosine"}},
      {"loss", kContains, {"loss", "mse", "hinge", "huber", "triplet", "smoothl1"}},
      {"scan", kContains, {"cumsum", "cumprod", "scan", "exclusive"}},
      {"reduction",
       kIs,
       {"sum", "mean", "max", "min", "argmax", "argmin", "product", "reduction", "reduce"}},
      {"activation",
       kContains,
       {"elu", "sigmoid", "tanh", "swish", "silu", "softplus", "softsign", "mish", "swiglu",
        "geglu"}},
  };
  return kRules;
}

bool Meets(std::string_view word, WordTest test, std::string_view text) {
  if (test == WordTest::kContains) return word.find(text) != std::string_view::npos;
  return test == WordTest::kIs ? word == text : word.starts_with(text);
}

}  // namespace

std::string_view FamilyOf(std::string_view level, std::span<const std::string> words) {
  if (level == "level3" || level == "level4") return "model";
  for (const std::string& word : words) {
    const std::string lower = Lower(word);
    for (const auto& [family, test, texts] : FamilyRules()) {
      for (const std::string_view text : texts) {
        if (Meets(lower, test, text)) return family;
      }
    }
  }
  return "other";
}

namespace {

std::string StemOf(const ProblemFile& problem) {
  const bool has_suffix = Lower(problem.file).ends_with(".py");
  return problem.file.substr(0, problem.file.size() - (has_suffix ? 3 : 0));
}

// The file name's words: "48", "Mean", "reduction".
std::vector<std::string> WordsOf(const ProblemFile& problem) {
  std::vector<std::string> words = Split(StemOf(problem), '_');
  std::erase(words, "");
  return words;
}

std::vector<std::string> TitleWords(const ProblemFile& problem) {
  std::vector<std::string> words = WordsOf(problem);
  if (words.size() > 1 && problem.Number()) words.erase(words.begin());
  return words;
}

// "l3-49-mamba2returnfinalstate"
std::string SlugOf(const ProblemFile& problem) {
  const std::string level =
      problem.level.starts_with("level") ? 'l' + problem.level.substr(5) : problem.level;
  return Slug(level + '-' + StemOf(problem));
}

}  // namespace

std::string ProblemFile::Title() const {
  const std::string title = Join(TitleWords(*this), " ");
  return Shorten(title.empty() ? file : title, kLongestName);
}

std::optional<std::string> ProblemFile::Number() const {
  const std::vector<std::string> words = WordsOf(*this);
  const auto number = words.empty() || level.empty() ? std::nullopt : ParseInteger(words.front());
  if (!number) return std::nullopt;
  return Shorten(fmt::format("{}/{}", level, *number), kLongestName);
}

std::optional<SampleName> SampleName::Parse(std::string_view file_name) {
  const std::vector<std::string> words = Split(file_name, '_');
  if (words.size() != 7 || words[0] != "level" || words[2] != "problem" || words[4] != "sample" ||
      words[6] != "kernel.py") {
    return std::nullopt;
  }
  const auto level = ParseInteger(words[1]), problem = ParseInteger(words[3]),
             sample = ParseInteger(words[5]);
  if (!level || !problem || !sample || *sample < 0) return std::nullopt;
  return SampleName{*level, *problem, *sample};
}

std::string SampleName::Text() const {
  return fmt::format("level_{}_problem_{}_sample_{}_kernel.py", level, problem, sample);
}

std::optional<int64_t> LevelOfFolder(std::string_view name) {
  constexpr std::string_view kPrefix = "level";
  return name.starts_with(kPrefix) ? ParseInteger(name.substr(kPrefix.size())) : std::nullopt;
}

std::vector<Path> LevelFolders(const Path& root, const std::string& level) {
  std::vector<Path> folders = {root / level, root / "KernelBench" / level};
  std::error_code ignored;
  const auto own = LevelOfFolder(Fold(canonical(root, ignored).filename().string()));
  const auto wanted = LevelOfFolder(level);
  if (!own || !wanted || own == wanted) folders.push_back(root);
  return folders;
}

Record OperationRecord(const ProblemFile& problem) {
  OperationSpec spec{.family = std::string(FamilyOf(problem.level, TitleWords(problem))),
                     .axes = {{"out", {}}},
                     .outputs = {{"out", {"out"}, "float"}}};
  if (problem.module) {
    for (const Input& input : problem.module->inputs) {
      auto& shape =
          spec.inputs.emplace_back(OperationSpec::Argument{input.name, {}, input.dtype}).shape;
      for (const auto& [size, axis] : input.shape) {
        shape.emplace_back(size);
        if (axis.empty()) continue;
        shape.back() = axis;
        spec.axes[axis] = {};
      }
    }
    spec.reference_language = "python";
    spec.reference = ArtifactReference::To(problem.module->digest);
    if (problem.pinned) {
      spec.reference->uri = fmt::format(
          "https://github.com/ScalingIntelligence/KernelBench/blob/{}/KernelBench/{}/{}",
          kPinnedCommit, problem.level, problem.file);
    }
  } else {
    spec.axes["unknown"] = {};
    spec.inputs = {{"unknown", {"unknown"}, "unknown"}};
    spec.expression = Shorten(problem.level + '/' + problem.file, kLongestExpression);
  }
  Metadata metadata{Slug("kernelbench-" + SlugOf(problem)), problem.Title()};
  if (const auto number = problem.Number()) metadata.labels["problem"] = *number;
  return MakeRecord(metadata, spec);
}

Record WorkloadRecord(const ProblemFile& problem, const Record& operation, std::string_view dtype) {
  const std::string precision(dtype);
  Metadata metadata{Slug(SlugOf(problem) + '-' + precision)};
  WorkloadSpec spec{operation.digest};
  const bool is_cast = precision != "fp32";
  bool shows_precision = false;
  if (problem.module) {
    for (const Input& input : problem.module->inputs) {
      WorkloadSpec::Tensor tensor{.dtype = is_cast && IsFloatingPoint(input.dtype) ? precision
                                                                                   : input.dtype};
      for (const auto& [size, axis] : input.shape) {
        tensor.shape.push_back(size);
        if (!axis.empty()) spec.axes[axis] = size;
      }
      shows_precision |= input.dtype == "fp32";
      spec.tensors[input.name] = std::move(tensor);
    }
    for (const auto& [name, value] : problem.module->scalars) {
      spec.scalars[name] = WorkloadSpec::Scalar::Of(value);
    }
  } else {
    metadata.labels = {{"sizes", "unknown"}, {"dtype", precision}};
  }
  if (is_cast && !shows_precision) spec.scalars["precision"] = {precision, 0};
  return MakeRecord(metadata, spec);
}

Implementation ReferenceImplementation(const ProblemFile& problem, const Record& operation,
                                       const Mode& mode) {
  static const Record kPyTorch = MakeProject("PyTorch");
  ImplementationSpec spec{.operation = operation.digest,
                          .language = "python",
                          .interface = mode.interface,
                          .symbol = "Model.forward"};
  if (const auto& module = problem.module) {
    spec.source = {module->digest, Shorten(problem.file, kLongestName), module->size_bytes};
  }
  if (problem.pinned) spec.declared_license = spec.concluded_license = "MIT";
  return {MakeRecord({Slug(mode.name + '-' + SlugOf(problem)), mode.entrant}, spec), kPyTorch};
}

// Its wording is KernelIndex's, and is part of the published digests.
const Record& TimingProtocol() {
  static const Record kProtocol = MakeRecord(
      {"kernelbench-timing-v1", "KernelBench baseline timing"},
      ProtocolSpec{
          .harness = "KernelBench timing scripts",
          .harness_repository = "https://github.com/ScalingIntelligence/KernelBench",
          .timer = "cuda_events",
          .primary_statistic = "mean",
          .family = "kernelbench_baseline_timing",
          .notes =
              "Mean of 100 timed forward passes (CUDA events, warm-up excluded) of the reference "
              "module on fixed inputs; the 95% interval is the mean's, from the reported standard "
              "deviation. The upstream JSON records no torch or CUDA version. Comparable only "
              "within "
              "one problem and one timing host."});
  return kProtocol;
}

namespace {

Mode EagerMode() { return {"torch", "PyTorch eager", "torch_eager", "baseline_time_torch.json"}; }

// `rest` is what follows "compile" in a mode's or a file's name.
Mode CompileMode(std::string_view rest) {
  constexpr size_t kLongestSuffix = 60;
  std::string suffix = Shorten(rest.substr(rest.empty() ? 0 : 1), kLongestSuffix);
  if (suffix.empty() || Identifier(suffix) == "inductor_default") suffix = "inductor";
  return {"torch-compile-" + suffix, "torch.compile (" + suffix + ")",
          Identifier("torch_compile_" + suffix),
          "baseline_time_torch_compile_" + (suffix == "inductor" ? "inductor_default" : suffix) +
              ".json"};
}

}  // namespace

Mode ModeNamed(std::string_view name) {
  constexpr std::string_view kCompile = "torch-compile";
  const std::string mode = Lower(name);
  if (mode == "torch" || mode == "eager" || mode == "torch-eager") return EagerMode();
  if (mode == kCompile || mode.starts_with(std::string(kCompile) + '-')) {
    return CompileMode(mode.substr(kCompile.size()));
  }
  throw UsageError("no mode '{}'; give torch, torch-compile-inductor or torch-compile-SUFFIX",
                   name);
}

std::optional<Mode> ModeOfFile(std::string_view file_name) {
  constexpr std::string_view kCompile = "baseline_time_torch_compile";
  std::string stem = Lower(ValidUtf8(file_name));
  // Also without the " (1)" or " copy" of a second download.
  stem.resize(std::min({stem.find(".json"), stem.find(' '), stem.find('('), stem.size()}));
  if (stem == "baseline_time_torch") return EagerMode();
  if (stem.starts_with(kCompile)) return CompileMode(stem.substr(kCompile.size()));
  return std::nullopt;
}

}  // namespace kerneldb::kernelbench
