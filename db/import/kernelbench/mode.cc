#include "db/import/kernelbench/mode.h"

#include <algorithm>

#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb::kernelbench {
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
