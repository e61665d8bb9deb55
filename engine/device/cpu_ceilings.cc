// Measures how fast the processors can read memory and multiply-add.

#include <algorithm>
#include <barrier>
#include <cmath>

#include "base/machine.h"
#include "base/process.h"
#include "base/time.h"
#include "engine/device/cpu.h"

namespace kerneldb::engine {
namespace {

constexpr int kFmaChains = 12;  // Enough to cover the latency of two pipes, in 16 registers.
constexpr int kFmaSteps = 2'000'000;

// The two loops, for one vector width. Each returns a value that needs all of its work.
struct CeilingLoops {
  int lanes;
  float (*read)(const std::byte* data, size_t bytes, int streams);
  float (*multiply_add)(float seed);
};

// One stream leaves the memory system idle between misses; how many fill it depends on the chip.
template <class Vector>
[[gnu::always_inline]] inline float ReadLoop(const std::byte* data, size_t bytes, int streams) {
  const size_t length = bytes / streams / sizeof(Vector);
  const Vector* vectors = reinterpret_cast<const Vector*>(data);
  Vector even = {}, odd = {};
  for (size_t i = 0; i + 1 < length; i += 2) {
    Vector first = vectors[i], second = vectors[i + 1];
    for (int stream = 1; stream < streams; ++stream) {
      first += vectors[stream * length + i];
      second += vectors[stream * length + i + 1];
    }
    even += first;
    odd += second;
  }
  return even[0] + odd[1];
}

template <class Vector>
[[gnu::always_inline]] inline float MultiplyAddLoop(float seed) {
  Vector chains[kFmaChains], factor = {};
  for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane) {
    factor[lane] = seed / (lane + 1);
  }
  for (int i = 0; i < kFmaChains; ++i) chains[i] = factor * static_cast<float>(i);
  for (int step = 0; step < kFmaSteps; ++step) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = chain * factor + factor;
  }
  for (const Vector& chain : chains) factor += chain;
  return factor[0] + factor[1];
}

#define KERNELDB_CEILING_LOOPS(lanes, attribute)                                                   \
  [] {                                                                                             \
    using Vector = float __attribute__((vector_size(4 * (lanes))));                                \
    struct Loops {                                                                                 \
      [[attribute]] static float Read(const std::byte* data, size_t bytes, int streams) {          \
        return ReadLoop<Vector>(data, bytes, streams);                                             \
      }                                                                                            \
      [[attribute]] static float MultiplyAdd(float seed) { return MultiplyAddLoop<Vector>(seed); } \
    };                                                                                             \
    return CeilingLoops{lanes, Loops::Read, Loops::MultiplyAdd};                                   \
  }()

CeilingLoops WidestLoops() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return KERNELDB_CEILING_LOOPS(16, gnu::target("avx512f"));
  if (__builtin_cpu_supports("fma")) return KERNELDB_CEILING_LOOPS(8, gnu::target("fma"));
#endif
  return KERNELDB_CEILING_LOOPS(4, gnu::noinline);
}

// The pass that ended soonest is the one in which the threads best ran side by side. Its length is
// taken in processor time, so that a busy machine does not lower ceilings that are then kept.
double BestPassSeconds(std::span<const int> cpus, int passes, const std::function<float(int)>& work,
                       std::span<std::byte> evicted = {}) {
  double best_wall = INFINITY, best = 0;
  for (int pass = 0; pass < passes; ++pass) {
    ThrowIfInterrupted();
    const size_t share = evicted.size() / cpus.size();
    OnEachCpu(cpus, [&](int i) { EvictLines(evicted.subspan(i * share, share)); });
    std::vector<double> seconds(cpus.size());
    std::barrier ready(std::ssize(cpus));
    const double start = Seconds();
    OnEachCpu(cpus, [&](int i) {
      ready.arrive_and_wait();
      const double before = Seconds(CLOCK_THREAD_CPUTIME_ID);
      [[maybe_unused]] const volatile float result = work(i);
      seconds[i] = Seconds(CLOCK_THREAD_CPUTIME_ID) - before;
    });
    const double wall = Seconds() - start;
    if (wall < best_wall) std::tie(best_wall, best) = std::pair(wall, std::ranges::max(seconds));
  }
  return best;
}

}  // namespace

Ceilings MeasureCpuCeilings(std::span<const int> cpus) {
  const CeilingLoops loops = WidestLoops();
  const Arena memory(std::min(std::max<int64_t>(cpus.size() * (16 << 20), 256 << 20),
                              CurrentLimits().free_bytes / 2),
                     Arena::kReadOnly);
  // An odd number of pages to a stream keeps the streams out of one another's cache sets.
  const size_t share = ((memory.bytes().size() / cpus.size() / (8 * 4096) - 1) | 1) * (8 * 4096);
  Ceilings ceilings;
  for (const int streams : {1, 2, 4, 8}) {
    const double seconds = BestPassSeconds(
        cpus, 4,
        [&](int i) { return loops.read(memory.bytes().data() + i * share, share, streams); },
        memory.bytes());
    ceilings.bytes_per_second = std::max(ceilings.bytes_per_second, share * cpus.size() / seconds);
  }
  ceilings.flops_per_second =
      2.0 * loops.lanes * kFmaChains * kFmaSteps * cpus.size() /
      BestPassSeconds(cpus, 15, [&](int) { return loops.multiply_add(0.5f); });
  return ceilings;
}

}  // namespace kerneldb::engine
