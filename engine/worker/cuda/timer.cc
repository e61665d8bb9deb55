#include "engine/worker/cuda/timer.h"

#include <cuda_profiler_api.h>

#include <algorithm>

namespace kerneldb::worker {
namespace {

// A kernel that waits for its stream, or fills the driver's queue, cannot return while the gate is
// shut.
constexpr int64_t kGateMilliseconds = 100;
// Reading this many times the size of L2 leaves nothing else in it.
constexpr size_t kCachesToFlush = 2;
// On an H200 the wait for other streams takes 1.2 µs if they are idle. Older GPUs' events are
// coarser.
constexpr double kLateNanoseconds = 5000;
// The share of its usual clock under which a GPU counts as throttled. It is nvbench's.
constexpr double kLeastClockShare = 0.75;

// KernelBench's, unless the GPU's cache is too large for that, or its memory too small.
size_t FillBytes(size_t l2_bytes) {
  size_t free_bytes = 0, total_bytes = 0;
  gpu::Check(cudaMemGetInfo(&free_bytes, &total_bytes));
  return std::max(kCachesToFlush * l2_bytes, std::min<size_t>(256 << 20, total_bytes / 8));
}

}  // namespace

Timer::Timer(int device, cudaStream_t stream, const Block& inputs, const Block& outputs)
    : stream_(stream),
      inputs_(inputs),
      outputs_(outputs),
      nvml_(device),
      fill_bytes_(FillBytes(l2_bytes_)),
      filler_(fill_bytes_) {
  gpu::Check(cudaHostAlloc(&gate_, sizeof(GateFlags), cudaHostAllocMapped));
  gpu::Check(cudaMemsetAsync(filler_.data(), 0, fill_bytes_, stream_));
  // A kernel's first launch loads its code, which would wait for the gate.
  LaunchRead(stream_, {});
  LaunchClockReading(stream_, &readings_.data()->before);
  inputs_.Upload(stream_);  // Set-up may read the constant ones.
  gpu::Check(cudaStreamSynchronize(stream_));
}

Timer::~Timer() { cudaFreeHost(gate_); }

void Timer::BeginPlainCall(bool is_profiled) const {
  outputs_.Upload(stream_);
  gpu::Check(cudaDeviceSynchronize());
  if (is_profiled) cudaProfilerStart();
}

void Timer::EndPlainCall() const {
  gpu::Check(cudaDeviceSynchronize());
  cudaProfilerStop();
  outputs_.Download(stream_);
  gpu::Check(cudaStreamSynchronize(stream_));
}

void Timer::Hold(bool gated) {
  is_gated_ = gated;
  SuspendPersistence();
  gpu::Check(cudaMemsetAsync(readings_.data(), 0, sizeof(Readings), stream_));
  inputs_.Upload(stream_);
  outputs_.Upload(stream_);
  Sum(outputs_, kOutputsAtFirst);
  if (inputs_.is_copy()) Sum(inputs_, kInputsAtFirst);
  if (gated) LaunchInvert(stream_, inputs_.bytes());
  gpu::Check(cudaStreamSynchronize(stream_));

  gate_->open = 0;
  gate_->timed_out = 0;
  if (!gated) return;
  LaunchGate(stream_, gate_, kGateMilliseconds * peak_kilohertz_);
  LaunchInvert(stream_, inputs_.bytes());
}

// A gated flush only reads. One that wrote would leave the kernel to pay for writing it back.
void Timer::Start(bool cold) {
  Sum(outputs_, kOutputsAtStart);
  if (!cold) LaunchRead(stream_, inputs_.bytes());
  if (!is_gated_) gpu::Check(cudaStreamSynchronize(stream_));
  LaunchClockReading(stream_, &readings_.data()->before);
  if (cold && is_gated_) LaunchRead(stream_, {filler_.data(), kCachesToFlush * l2_bytes_});
  if (cold && !is_gated_) gpu::Check(cudaMemsetAsync(filler_.data(), 0, fill_bytes_, stream_));
  if (kernels_window_.accessPolicyWindow.num_bytes > 0) {
    gpu::Check(
        cudaStreamSetAttribute(stream_, cudaStreamAttributeAccessPolicyWindow, &kernels_window_));
  }
  is_gated_ ? stopwatch_.Start() : stopwatch_.StartAll();
}

void Timer::Stop() {
  is_gated_ ? stopwatch_.Stop() : stopwatch_.StopAll();
  if (is_gated_ && awaits_other_streams_) stopwatch_.AwaitOtherStreams();
  LaunchClockReading(stream_, &readings_.data()->after);
}

void Timer::Release() {
  Sum(outputs_, kOutputsAtStop);
  gate_->open = 1;
  gpu::Check(cudaDeviceSynchronize());
}

Timed Timer::Finish() {
  Sum(outputs_, kOutputsAtEnd);
  if (inputs_.is_copy()) Sum(inputs_, kInputsAtEnd);
  outputs_.Download(stream_);
  Readings readings;
  gpu::Check(cudaMemcpyAsync(&readings, readings_.data(), sizeof readings, cudaMemcpyDeviceToHost,
                             stream_));
  gpu::Check(cudaStreamSynchronize(stream_));
  // The next entrant is to find none of this one's data in L2 either.
  if (has_persisting_l2_) gpu::Check(cudaCtxResetPersistingL2Cache());

  using enum engine::Disturbance;
  const bool is_late = is_gated_ && awaits_other_streams_ &&
                       stopwatch_.NanosecondsOfOtherStreams() > kLateNanoseconds;
  if (is_gated_ && !is_late && gate_->timed_out == 0) awaits_other_streams_ = random_() % 2 == 0;
  return {.nanoseconds = stopwatch_.Nanoseconds(),
          .disturbance = gate_->timed_out != 0   ? kGateTimedOut
                         : is_late               ? kFinishedLate
                         : IsThrottled(readings) ? kThrottled
                                                 : kNone,
          .checksum = readings.sums[kOutputsAtStop],
          .violation = FindViolation(readings)};
}

void Timer::Sum(const DeviceBlock& block, Moment moment) const {
  LaunchChecksum(stream_, block.bytes(), &readings_.data()->sums[moment]);
}

// A kernel may give its stream a window of memory that persists in L2, and no flush evicts that. It
// may gain by this within a call, but our own passes over the inputs must not fill the window.
void Timer::SuspendPersistence() {
  if (!has_persisting_l2_) return;
  const cudaStreamAttrValue no_window = {};
  gpu::Check(
      cudaStreamGetAttribute(stream_, cudaStreamAttributeAccessPolicyWindow, &kernels_window_));
  gpu::Check(cudaStreamSetAttribute(stream_, cudaStreamAttributeAccessPolicyWindow, &no_window));
  gpu::Check(cudaCtxResetPersistingL2Cache());
}

// The clock is the average across the sample. One that is locked low is no throttling, so it is
// held against the GPU's peak only if heat or power is to blame, and otherwise against earlier
// samples.
bool Timer::IsThrottled(const Readings& readings) {
  const auto& [sums, before, after] = readings;
  if (before.multiprocessor != after.multiprocessor) return false;  // Each counts its own cycles.
  const double kilohertz =
      1e6 * (after.cycles - before.cycles) / (after.nanoseconds - before.nanoseconds);
  highest_kilohertz_ = std::max(highest_kilohertz_, std::min<double>(kilohertz, peak_kilohertz_));
  return kilohertz < kLeastClockShare * highest_kilohertz_ ||
         (kilohertz < kLeastClockShare * peak_kilohertz_ && nvml_.BlamesHeatOrPower());
}

const char* Timer::FindViolation(const Readings& readings) const {
  const auto& sums = readings.sums;
  if (sums[kOutputsAtStart] != sums[kOutputsAtFirst]) {
    return "wrote its output before the call's stream had reached the call; another stream must "
           "first wait for an event on that one";
  }
  if (sums[kOutputsAtStop] != sums[kOutputsAtEnd]) return engine::kLeftWorkRunning;
  return sums[kInputsAtEnd] != sums[kInputsAtFirst] ? engine::kWroteInput : nullptr;
}

}  // namespace kerneldb::worker
