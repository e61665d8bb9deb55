#include "db/import/kernelbench/family.h"

#include <vector>

#include "db/model/text.h"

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

}  // namespace kerneldb::kernelbench
