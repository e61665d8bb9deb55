// Times one sample on a GPU. The native worker and the PyTorch worker both take these steps:
//
//   Hold      hide the inputs | GATE | reveal them
//   Start     flush L2, START
//             ... the worker queues the kernel ...
//   Stop      STOP; in about half of the samples, time how long the other streams go on
//   Release   sum the outputs; open the gate, and wait for the whole GPU
//   Finish    sum them again
//
// The gate is a kernel that waits until the host has queued all the rest, so the time between START
// and STOP is the GPU's alone. That time would miss work on another stream. But what such work
// reads before the gate opens is hidden, what it writes before START or after STOP changes a
// checksum, and a sample in which it is seen to outlast STOP is not used. The last two tests take
// turns, because the wait for the other streams would hide their writes. The checksum sees work of
// a microsecond, and the wait sees work that is so large that it keeps the checksum from running.
//
// A sample that is not gated is taken as KernelBench takes one. The GPU is idle, a fill of 256 MiB
// flushes L2, and the host's launches count for as long as they outlast that. Work on other streams
// cannot be exposed then, so it is timed: every stream waits for START, and STOP for them all.
#pragma once

#include <kerneldb/cuda.h>

#include <array>
#include <random>

#include "engine/worker/cuda/device_block.h"
#include "engine/worker/cuda/launches.h"
#include "engine/worker/cuda/nvml.h"
#include "engine/worker/cuda/stopwatch.h"
#include "engine/worker/native/backend.h"

namespace kerneldb::worker {

class Timer {
 public:
  // The GPU must be the thread's current one. All work goes to `stream`.
  Timer(int device, cudaStream_t stream, const Block& inputs, const Block& outputs);
  Timer(const Timer&) = delete;
  ~Timer();

  std::byte* inputs() const { return inputs_.bytes().data(); }
  std::byte* outputs() const { return outputs_.bytes().data(); }

  // If a sample is abandoned half-way, its gate soon opens by itself.
  void Hold(bool gated);
  void Start(bool cold);
  void Stop();
  void Release();
  Timed Finish();

  // These stand around a call in place of those five, and launch nothing.
  void BeginPlainCall(bool is_profiled) const;
  void EndPlainCall() const;

 private:
  enum Moment {
    kInputsAtFirst,
    kInputsAtEnd,
    kOutputsAtFirst,
    kOutputsAtStart,
    kOutputsAtStop,
    kOutputsAtEnd,
    kMoments,
  };
  struct Readings {
    std::array<Checksum, kMoments> sums;
    ClockReading before, after;
  };

  void Sum(const DeviceBlock& block, Moment moment) const;
  void SuspendPersistence();
  bool IsThrottled(const Readings& readings);
  const char* FindViolation(const Readings& readings) const;

  cudaStream_t stream_;
  const DeviceBlock inputs_, outputs_;
  const Nvml nvml_;
  const Stopwatch stopwatch_{stream_};
  const int peak_kilohertz_ = gpu::DeviceAttribute(cudaDevAttrClockRate);
  const size_t l2_bytes_ = gpu::DeviceAttribute(cudaDevAttrL2CacheSize);
  const bool has_persisting_l2_ = gpu::DeviceAttribute(cudaDevAttrMaxPersistingL2CacheSize) > 0;
  const size_t fill_bytes_;
  const gpu::Buffer<std::byte> filler_;
  const gpu::Buffer<Readings> readings_{1};
  GateFlags* gate_ = nullptr;
  cudaStreamAttrValue kernels_window_ = {};
  bool is_gated_ = true;
  bool awaits_other_streams_ = true;
  std::minstd_rand random_{std::random_device()()};
  double highest_kilohertz_ = 0;
};

}  // namespace kerneldb::worker
