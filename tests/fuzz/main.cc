// libFuzzer's entry points. The environment's FUZZ_TARGET names the target.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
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
  const bool as_tree = ChosenTarget().run == FuzzImport && seed % 4 != 0;
  const auto changed = as_tree ? MutateJson({text, size}, seed) : std::nullopt;
  if (!changed || changed->size() > most) return LLVMFuzzerMutate(data, size, most);
  return changed->copy(text, most);
}

}  // namespace kerneldb::fuzz
