#include "kernels/cpu/vector_width.h"

#include <cstdio>
#include <cstdlib>
#include <string_view>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/vector_width.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

namespace kerneldb::cpu::HWY_NAMESPACE {
namespace {

int64_t TargetLanes() { return kLanes; }

}  // namespace
}  // namespace kerneldb::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace kerneldb::cpu {

HWY_EXPORT(TargetLanes);

int64_t Lanes() { return HWY_DYNAMIC_DISPATCH(TargetLanes)(); }

bool LimitVectorWidth() {
  const char* setting = std::getenv("KERNELDB_VECTOR_BITS");
  if (setting == nullptr) return false;

  // A better target has a lower bit, so this has those of later Highways too, such as AVX3_ZEN4.
  constexpr int64_t kOver256 = HWY_AVX2 - 1;
  constexpr int64_t kOver128 = kOver256 | HWY_AVX2;
  const std::string_view bits = setting;
  if (bits == "256") {
    hwy::DisableTargets(kOver256);
  } else if (bits == "128") {
    hwy::DisableTargets(kOver128);
  } else if (bits == "32") {
    hwy::DisableTargets(~(HWY_SCALAR | HWY_EMU128));
  } else if (bits != "512") {
    std::fputs("KERNELDB_VECTOR_BITS is ignored: set it to 32, 128, 256 or 512\n", stderr);
  }
  std::fprintf(stderr, "Using vectors of %d bits\n", static_cast<int>(32 * Lanes()));
  return true;
}

}  // namespace kerneldb::cpu
#endif
