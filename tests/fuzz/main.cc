// libFuzzer's entry points. The environment's FUZZ_TARGET names the target.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "tests/fuzz/json_mutator.h"
#include "tests/fuzz/targets.h"

namespace kerneldb::fuzz {
namespace {

const Target& ChosenTarget() {
  const char* variable = std::getenv("FUZZ_TARGET");
  const std::string_view name = variable != nullptr ? variable : "";
  const Target* target = std::ranges::find(kTargets, name, &Target::name);
  if (target == std::end(kTargets)) throw Error("no target '{}' in tests/fuzz/targets.h", name);
  return *target;
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ChosenTarget().run({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  char* text = reinterpret_cast<char*>(data);
  const auto run = ChosenTarget().run;
  std::optional<std::string> changed;
  if ((run == FuzzImport || run == FuzzPublishedTraces) && seed % 4 != 0) {
    std::vector<std::string> files = Split({text, size}, '\f');
    std::string& file = files[seed / 4 % files.size()];
    if (const auto tree = MutateJson(file, seed)) {
      file = *tree;
      changed = Join(files, "\f");
    }
  }
  if (!changed || changed->size() > most) return LLVMFuzzerMutate(data, size, most);
  return changed->copy(text, most);
}

}  // namespace kerneldb::fuzz
