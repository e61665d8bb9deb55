// Mistakes.
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <stdexcept>

#include "gallery.h"

namespace gallery {

[[gnu::constructor]] static void WhileLoading() {
  if (IsChosen("CrashesWhileLoading")) std::raise(SIGSEGV);
  if (IsChosen("HangsWhileLoading")) pause();
}

void Crashes(const Call&) {
  std::printf("last words\n");
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;
}
EXHIBIT(Crashes)

void OverflowsItsStack(const Call& call) {
  volatile char frame[4096] = {};
  if (frame[0] == 0) OverflowsItsStack(call);
  frame[1] = 1;
}
EXHIBIT(OverflowsItsStack)

struct CrashesInTearDown {
  explicit CrashesInTearDown(const Call&) {}
  ~CrashesInTearDown() { std::abort(); }
  void Run(const Call& call) { Mean(call).All(); }
};
EXHIBIT(CrashesInTearDown)

void Exits(const Call& call) {
  Mean(call).All();
  std::exit(0);
}
EXHIBIT(Exits)

void TerminatesItself(const Call&) { std::raise(SIGTERM); }
EXHIBIT(TerminatesItself)

void Throws(const Call&) { throw std::runtime_error("no luck \xff"); }
EXHIBIT(Throws)

void AsksForAnUnknownInput(const Call& call) { call.Input("y"); }
EXHIBIT(AsksForAnUnknownInput)

void Hangs(const Call&) { pause(); }
EXHIBIT(Hangs)

void StopsItself(const Call&) {
  while (true) std::raise(SIGSTOP);
}
EXHIBIT(StopsItself)

void HangsWithADaemon(const Call&) {
  if (fork() == 0) {
    setsid();
    if (fork() != 0) _exit(0);
  }
  while (true) pause();
}
EXHIBIT(HangsWithADaemon)

void AsksForTooMuchMemory(const Call& call) {
  static std::vector<char> everything(size_t{1} << 50);
  Mean(call).Fill(everything[0]);
}
EXHIBIT(AsksForTooMuchMemory)

void LeaksMemory(const Call&) {
  static std::vector<std::vector<char>> hoard;
  for (; hoard.size() < 1000; usleep(1000)) hoard.emplace_back(1 << 20, 1);
  pause();
}
EXHIBIT(LeaksMemory)

void KeepsTheReducedAxis(const Call& call) {
  call.Output("out", {call.Size("batch_size"), 1, call.Size("dim2")});
}
EXHIBIT(KeepsTheReducedAxis)

void WritesDoubles(const Call& call) { call.Output<double>("out"); }
EXHIBIT(WritesDoubles)

void GetsOneValueWrong(const Call& call) {
  const Mean mean(call);
  mean.All();
  mean.out[mean.columns + 5] += 1;
}
EXHIBIT(GetsOneValueWrong)

void DropsARowAtLargeSizes(const Call& call) {
  const Mean mean(call);
  for (int64_t b = 0; b < mean.batches; ++b) mean.Batch(b, mean.rows - !mean.IsSmallCase());
}
EXHIBIT(DropsARowAtLargeSizes)

void ReadsPastItsInput(const Call& call) {
  const Mean mean(call);
  mean.All();
  mean.out[0] += 0 * mean.x[mean.x.size];
}
EXHIBIT(ReadsPastItsInput)

void ReadsPastItsInputInVain(const Call& call) {
  const Mean mean(call);
  mean.All();
  [[maybe_unused]] const volatile float unused = mean.x[mean.x.size];
}
EXHIBIT(ReadsPastItsInputInVain)

void WritesPastItsOutput(const Call& call) {
  const Mean mean(call);
  mean.All();
  mean.out[mean.out.size] += 1;
}
EXHIBIT(WritesPastItsOutput)

void WritesBeforeItsOutput(const Call& call) {
  const Mean mean(call);
  mean.All();
  mean.out[-3] = NAN;
}
EXHIBIT(WritesBeforeItsOutput)

void WritesFarPastItsOutput(const Call& call) { Mean(call).out[1 << 20] = 0; }
EXHIBIT(WritesFarPastItsOutput)

}  // namespace gallery

extern "C" const KerneldbKernel* kerneldb_kernel() {
  for (const gallery::Exhibit& exhibit : gallery::exhibits) {
    if (gallery::IsChosen(exhibit.name)) return &exhibit.kernel;
  }
  return nullptr;
}
