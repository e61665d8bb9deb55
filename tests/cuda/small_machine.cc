// Linked into the emulated worker, whose own kernels fill every multiprocessor that there is.
#include "tests/cuda/emulator/emulator.h"

namespace kerneldb::emulator {
namespace {

[[gnu::constructor]] void ChooseSmallMachine() {
  Reset({.multiprocessors = 1, .memory_bytes = 64 << 20});
}

}  // namespace
}  // namespace kerneldb::emulator
