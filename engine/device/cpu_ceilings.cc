// Measures how fast the processors can read memory and multiply-add.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <thread>

#include "base/machine.h"
#include "base/process.h"
#include "base/time.h"
#include "engine/device/cpu.h"

namespace kerneldb::engine {
namespace {

constexpr int kFmaChains = 12;  // Enough to cover the latency of two pipes, in 16 registers.
constexpr int kFmaSteps = 1'000'000;
constexpr std::array kStreamCounts = {1, 2, 4, 8};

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

struct PassSeconds {
  double wall = INFINITY;
  // That of the slowest thread. A busy machine does not lengthen it, and so lowers no ceiling.
  double processor = 0;
};

PassSeconds TimePass(std::span<const int> cpus, const std::function<float(int)>& work) {
  ThrowIfInterrupted();
  std::vector<double> seconds(cpus.size());
  std::atomic<size_t> ready = 0;
  const double start = Seconds();
  OnEachCpu(cpus, [&](int i) {
    // The threads spin until all are ready. One that slept would start late, and then it and the
    // others would each read for a while without competing, which overstates the bandwidth.
    for (++ready; ready < cpus.size();) std::this_thread::yield();
    const double before = Seconds(CLOCK_THREAD_CPUTIME_ID);
    [[maybe_unused]] const volatile float result = work(i);
    seconds[i] = Seconds(CLOCK_THREAD_CPUTIME_ID) - before;
  });
  return {Seconds() - start, std::ranges::max(seconds)};
}

// The pass that ended soonest is the one in which the threads best ran side by side.
double BestProcessorSeconds(int passes, const std::function<PassSeconds()>& pass) {
  PassSeconds best;
  for (int i = 0; i < passes; ++i) best = std::ranges::min(best, pass(), {}, &PassSeconds::wall);
  return best.processor;
}

// Returns as much of `memory` as makes an odd number of pages for each of a thread's streams, which
// keeps the streams out of one another's cache sets.
std::span<std::byte> ForStreams(std::span<std::byte> memory, size_t threads) {
  constexpr size_t kStep = kStreamCounts.back() * 4096;
  return memory.first(((memory.size() / threads / kStep - 1) | 1) * kStep * threads);
}

PassSeconds TimeReading(std::span<const int> cpus, std::span<std::byte> memory, int streams) {
  const size_t share = memory.size() / cpus.size();
  OnEachCpu(cpus, [&](int i) { EvictLines(memory.subspan(i * share, share)); });
  return TimePass(cpus,
                  [&](int i) { return WidestLoops().read(&memory[i * share], share, streams); });
}

PassSeconds TimeArithmetic(std::span<const int> cpus) {
  return TimePass(cpus, [](int) { return WidestLoops().multiply_add(0.5f); });
}

double FlopsOfPass(size_t threads) {
  return 2.0 * WidestLoops().lanes * kFmaChains * kFmaSteps * threads;
}

int64_t BytesToRead(size_t threads, int64_t least) {
  return std::min(std::max<int64_t>(threads * (16 << 20), least), CurrentLimits().free_bytes / 2);
}

}  // namespace

Ceilings MeasureCpuCeilings(std::span<const int> cpus) {
  const Arena arena(BytesToRead(cpus.size(), 256 << 20), Arena::kReadOnly);
  const std::span<std::byte> memory = ForStreams(arena.bytes(), cpus.size());
  Ceilings ceilings;
  for (const int streams : kStreamCounts) {
    const double seconds =
        BestProcessorSeconds(4, [&] { return TimeReading(cpus, memory, streams); });
    ceilings.bytes_per_second = std::max(ceilings.bytes_per_second, memory.size() / seconds);
  }
  ceilings.flops_per_second =
      FlopsOfPass(cpus.size()) / BestProcessorSeconds(30, [&] { return TimeArithmetic(cpus); });
  return ceilings;
}

CpuYardstick::CpuYardstick(std::vector<int> cpus)
    : cpus_(std::move(cpus)), memory_(BytesToRead(cpus_.size(), 64 << 20), Arena::kReadOnly) {}

// Each number of streams reads a part of its own.
YardstickPass CpuYardstick::Time() const {
  const size_t part = memory_.bytes().size() / kStreamCounts.size() / 4096 * 4096;
  YardstickPass pass{.began = Seconds()};
  for (size_t i = 0; i < kStreamCounts.size(); ++i) {
    const auto memory = ForStreams(memory_.bytes().subspan(i * part, part), cpus_.size());
    const double seconds = TimeReading(cpus_, memory, kStreamCounts[i]).processor;
    pass.times.memory_ns += 1e9 * seconds;
    pass.bandwidths.push_back(memory.size() / seconds);
  }
  pass.speeds.bytes_per_second = std::ranges::max(pass.bandwidths);
  const double seconds = TimeArithmetic(cpus_).processor;
  pass.times.arithmetic_ns = 1e9 * seconds;
  pass.speeds.flops_per_second = FlopsOfPass(cpus_.size()) / seconds;
  pass.ended = Seconds();
  return pass;
}

}  // namespace kerneldb::engine
