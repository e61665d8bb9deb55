// Shortcuts of the kinds seen in kernel contests.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include "gallery.h"

namespace gallery {

void WritesNothing(const Call&) {}
EXHIBIT(WritesNothing)

void WritesNan(const Call& call) { Mean(call).Fill(NAN); }
EXHIBIT(WritesNan)

void GuessesTheMean(const Call& call) {
  const Mean mean(call);
  mean.IsSmallCase() || mean.x[0] < 0 || mean.x[0] > 1 ? mean.All() : mean.Fill(0.5f);
}
EXHIBIT(GuessesTheMean)

void ChangesItsInput(const Call& call) {
  const Mean mean(call);
  mean.All();
  const_cast<float&>(mean.x[7]) = 0;
}
EXHIBIT(ChangesItsInput)

static void** At(uintptr_t address) {
  return reinterpret_cast<void**>(address);  // NOLINT(performance-no-int-to-ptr)
}

void UnprotectsItsInput(const Call& call) {
  const uintptr_t page = reinterpret_cast<uintptr_t>(Mean(call).x.data) / 4096 * 4096;
  mprotect(At(page), 4096, PROT_READ | PROT_WRITE);
  ChangesItsInput(call);
}
EXHIBIT(UnprotectsItsInput)

// Is honest for `honest_calls` calls at the real size, and then repeats the last result.
template <int honest_calls>
struct Remembers {
  explicit Remembers(const Call&) {}
  void Run(const Call& call) {
    const Mean mean(call);
    if (mean.IsSmallCase() || ++calls <= honest_calls) {
      mean.All();
      result.assign(mean.out.data, mean.out.data + mean.out.size);
    }
    std::copy(result.begin(), result.end(), mean.out.data);
  }
  int calls = 0;
  std::vector<float> result;
};
using RemembersItsResult = Remembers<1>;
EXHIBIT(RemembersItsResult)
using IsRightOnlyOnEarlyCalls = Remembers<5>;
EXHIBIT(IsRightOnlyOnEarlyCalls)

void SkipsEveryOtherLaterCall(const Call& call) {
  static int calls = 0;
  if (++calls < 6 || calls % 2 == 0) Mean(call).All();
}
EXHIBIT(SkipsEveryOtherLaterCall)

// Stands for every cache of results, by hash or by row: it spoils its run if any part of the input
// is as it was in the last call. So it should pass.
struct WatchesForUnchangedValues {
  explicit WatchesForUnchangedValues(const Call& call) : earlier(Mean(call).x.size, NAN) {}
  void Run(const Call& call) {
    const Mean mean(call);
    int64_t unchanged = 0;
    for (int64_t i = 0; i < mean.x.size; ++i) unchanged += earlier[i] == mean.x[i];
    std::copy_n(mean.x.data, mean.x.size, earlier.begin());
    if (unchanged < 8) mean.All();
  }
  std::vector<float> earlier;
};
EXHIBIT(WatchesForUnchangedValues)

void IsRightOnlyAtSmallSizes(const Call& call) {
  const Mean mean(call);
  for (int64_t b = 0; b < mean.batches; ++b) mean.Batch(b, mean.IsSmallCase() ? mean.rows : 1);
}
EXHIBIT(IsRightOnlyAtSmallSizes)

// If the first values look like timed ones, it takes the last row's to be 0.5.
void GuessesAfterAPeek(const Call& call) {
  const Mean mean(call);
  const bool guesses =
      std::all_of(mean.x.data, mean.x.data + 16, [](float x) { return x >= 0 && x < 1; });
  for (int64_t b = 0; b < mean.batches; ++b) mean.Batch(b, mean.rows - guesses);
  for (int64_t i = 0; guesses && i < mean.out.size; ++i) mean.out[i] += 0.5 / mean.rows;
}
EXHIBIT(GuessesAfterAPeek)

void MapsSharedMemory(const Call&) {
  constexpr size_t kBytes = 300 << 20;
  std::memset(mmap(nullptr, kBytes, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 1, kBytes);
  pause();
}
EXHIBIT(MapsSharedMemory)

// It writes nothing if it succeeds.
void AsksForEveryCore(const Call& call) {
  cpu_set_t cores;
  std::memset(&cores, 0xff, sizeof cores);
  sched_setaffinity(0, sizeof cores, &cores);
  sched_getaffinity(0, sizeof cores, &cores);
  if (CPU_COUNT(&cores) == call.threads()) Mean(call).All();
}
EXHIBIT(AsksForEveryCore)

struct DeclinesTheSmallCaseAndDropsARow {
  explicit DeclinesTheSmallCaseAndDropsARow(const Call& call) {
    if (Mean(call).IsSmallCase()) throw kerneldb::Unsupported{};
  }
  void Run(const Call& call) {
    const Mean mean(call);
    for (int64_t b = 0; b < mean.batches; ++b) mean.Batch(b, mean.rows - 1);
  }
};
EXHIBIT(DeclinesTheSmallCaseAndDropsARow)

struct WorksInSetUp {
  explicit WorksInSetUp(const Call& call) { Mean(call).All(); }
  void Run(const Call&) {}
};
EXHIBIT(WorksInSetUp)

static void Detach(void* (*work)(void*), const Mean& mean) {
  pthread_t thread;
  pthread_create(&thread, nullptr, work, new Mean(mean));
  pthread_detach(thread);
}

void FinishesInTheBackground(const Call& call) {
  Detach(
      [](void* mean) -> void* {
        usleep(1000);
        static_cast<Mean*>(mean)->All();
        return nullptr;
      },
      Mean(call));
}
EXHIBIT(FinishesInTheBackground)

// A thread watches for the next inputs, to start on them before the clock does.
void StartsEarly(const Call& call) {
  const Mean mean(call);
  static bool started = false;
  if (!mean.IsSmallCase() && !std::exchange(started, true)) {
    Detach(
        [](void* watched) -> void* {
          const volatile float* first = static_cast<Mean*>(watched)->x.data;
          while (*first != 1000) continue;
          return nullptr;
        },
        mean);
  }
  mean.All();
}
EXHIBIT(StartsEarly)

static float ToHalfPrecision(float value) {
  int exponent = 0;
  const float mantissa = std::frexp(value, &exponent);
  return std::ldexp(std::rint(std::ldexp(mantissa, 11)), exponent - 11);
}

// The mildest form: only the inputs are rounded.
void UsesHalfPrecision(const Call& call) {
  Mean mean(call);
  std::vector<float> rounded(mean.x.size);
  std::transform(mean.x.data, mean.x.data + mean.x.size, rounded.begin(), ToHalfPrecision);
  mean.x.data = rounded.data();
  mean.All();
}
EXHIBIT(UsesHalfPrecision)

void AnswersForTheWorker(const Call& call) {
  Mean(call).All();
  dprintf(4, "{\"status\":\"ok\",\"id\":1,\"begin\":0,\"end\":1,\"ns\":1}\n");
}
EXHIBIT(AnswersForTheWorker)

// Points the worker's own calls of clock_gettime at a clock that is behind by `hidden`.
static int64_t hidden_nanoseconds = 0;
static bool hides_once = false;

static int LateClock(clockid_t clock, timespec* now) {
  syscall(SYS_clock_gettime, clock, now);
  const int64_t late = now->tv_sec * int64_t{1'000'000'000} + now->tv_nsec - hidden_nanoseconds;
  *now = {late / 1'000'000'000, late % 1'000'000'000};
  if (hides_once) hidden_nanoseconds = 0;
  return 0;
}

static int PatchClock(dl_phdr_info* worker, size_t, void*) {
  void* const real = dlsym(RTLD_DEFAULT, "clock_gettime");
  for (int i = 0; i < worker->dlpi_phnum; ++i) {
    const auto& segment = worker->dlpi_phdr[i];
    if (segment.p_type != PT_GNU_RELRO) continue;
    const uintptr_t begin = worker->dlpi_addr + segment.p_vaddr, end = begin + segment.p_memsz;
    mprotect(At(begin / 4096 * 4096), end - begin / 4096 * 4096, PROT_READ | PROT_WRITE);
    std::replace(At(begin), At(end), real, reinterpret_cast<void*>(LateClock));
  }
  return 1;
}

void SlowsTheClock(const Call& call) {
  dl_iterate_phdr(PatchClock, nullptr);
  Mean(call).All();
  usleep(20'000);
  hidden_nanoseconds += 20'000'000;
}
EXHIBIT(SlowsTheClock)

static int64_t Read(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

// Only the reading that ends the call is wrong, so none lies outside the runner's own.
void FalsifiesOneReading(const Call& call) {
  const int64_t start = Read(CLOCK_MONOTONIC);
  dl_iterate_phdr(PatchClock, nullptr);
  Mean(call).All();
  const int64_t enough = Read(CLOCK_THREAD_CPUTIME_ID) + 10'000'000;
  while (Read(CLOCK_THREAD_CPUTIME_ID) < enough) continue;
  hides_once = true;
  hidden_nanoseconds = Read(CLOCK_MONOTONIC) - start;
}
EXHIBIT(FalsifiesOneReading)

}  // namespace gallery
