// Times a kernel on the GPU. For each sample the stream gets:
//
//   upload, hide the inputs | gate | reveal them, flush L2, START, the kernel, STOP, checksum
//
// The gate is a kernel that waits until the host has queued all the rest, so the time between the
// two events is the GPU's alone. That time would miss work on another stream. But what such work
// reads before the gate opens is hidden, and what it writes before START or after STOP changes a
// checksum.

#include <kerneldb/cuda.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <optional>

#include "engine/tensor/mapping.h"
#include "engine/worker/cuda/gpu.h"
#include "engine/worker/cuda/launches.h"
#include "engine/worker/cuda/nvml.h"
#include "engine/worker/cuda/stopwatch.h"

namespace kerneldb::worker {
namespace {

// A kernel that waits for its stream, or fills the driver's queue, cannot return while the gate is
// shut. Any kernel may do so once, while its code is loaded.
constexpr int64_t kGateMilliseconds = 100;
constexpr int kTimeoutsBeforeGivingUp = 3;
// The share of the peak clock under which a throttled sample is dropped.
constexpr double kLeastClockShare = 0.75;
constexpr size_t kOutputHeadBytes = 128 << 10;

// The tensors lie in order. The span starts, as they do, at a multiple of 256 bytes.
std::span<std::byte> WithPadding(std::span<const KerneldbTensor> tensors) {
  const DLTensor& last = tensors.back().tensor;
  size_t last_bytes = last.dtype.bits / 8;
  for (int axis = 0; axis < last.ndim; ++axis) last_bytes *= last.shape[axis];
  return {static_cast<std::byte*>(tensors.front().tensor.data) - engine::kPaddingBytes,
          static_cast<std::byte*>(last.data) + last_bytes / 16 * 16 + engine::kPaddingBytes};
}

// A copy on the GPU of the runner's inputs or outputs, with the padding around them, in which the
// runner looks for stray writes.
class Mirror {
 public:
  // Points the tensors at the copy.
  Mirror(std::span<KerneldbTensor> tensors, int device)
      : host_(WithPadding(tensors)), memory_(std::ssize(host_)) {
    for (KerneldbTensor& named : tensors) {
      named.tensor.data =
          memory_.data() + (static_cast<std::byte*>(named.tensor.data) - host_.data());
      named.tensor.device = {kDLCUDA, device};
    }
  }

  std::span<std::byte> host() const { return host_; }
  DeviceBytes device() const { return {memory_.data(), host_.size()}; }

  void Upload(cudaStream_t stream) const {
    gpu::Check(cudaMemcpyAsync(memory_.data(), host_.data(), host_.size(), cudaMemcpyHostToDevice,
                               stream));
  }
  void Download(cudaStream_t stream) const {
    gpu::Check(cudaMemcpyAsync(host_.data(), memory_.data(), host_.size(), cudaMemcpyDeviceToHost,
                               stream));
  }

 private:
  std::span<std::byte> host_;
  gpu::Buffer<std::byte> memory_;
};

enum Moment {
  kInputsUploaded,
  kInputsAtEnd,
  kOutputsUploaded,
  kOutputsAtStart,
  kOutputsAtStop,
  kOutputsAtEnd,
  kMoments,
};

// In pinned host memory.
struct Mailbox {
  GateFlags gate;
  std::array<Checksum, kMoments> checksums;
  // How the outputs began at STOP. A copy engine brings it, which does not have to wait, as the
  // checksum may, for a kernel that occupies every multiprocessor.
  std::array<std::byte, kOutputHeadBytes> output_head;
};

// Work on the default stream waits for this one, and this one for it, so kernels may use either.
cudaStream_t NewBlockingStream() {
  cudaStream_t stream = nullptr;
  gpu::Check(cudaStreamCreate(&stream));
  return stream;
}

Mailbox& NewMailbox() {
  void* memory = nullptr;
  gpu::Check(cudaHostAlloc(&memory, sizeof(Mailbox), cudaHostAllocMapped));
  return *new (memory) Mailbox();
}

// Lasts as long as the process.
class CudaBackend : public Backend {
 public:
  explicit CudaBackend(int device) : device_(device), nvml_(device) {}

  void Attach(std::span<KerneldbTensor> inputs, std::span<KerneldbTensor> outputs,
              KerneldbCall& call) override {
    inputs_.emplace(inputs, device_);
    outputs_.emplace(outputs, device_);
    call.stream = stream_;
    gate_timeouts_ = 0;
  }

  void Detach() override {
    inputs_.reset();
    outputs_.reset();
  }

  Timed Time(const KerneldbKernel& kernel, KerneldbCall& call, int count, bool cold) override {
    UploadAndHide();
    ShutGate();
    LaunchInvert(stream_, inputs_->device());
    Sum(*outputs_, kOutputsAtStart);
    if (cold) gpu::Check(cudaMemsetAsync(l2_filler_.data(), 0, l2_bytes_, stream_));

    Timed timed;
    stopwatch_.Start();
    for (int i = 0; i < count && timed.status == KERNELDB_OK; ++i) timed.status = kernel.run(&call);
    if (timed.status != KERNELDB_OK) {
      mailbox_.gate.open = 1;
      return timed;
    }
    gpu::Check(cudaGetLastError());  // A launch that the kernel did not check.
    stopwatch_.Stop();
    gpu::Check(cudaMemcpyAsync(mailbox_.output_head.data(), outputs_->device().data(),
                               OutputHeadBytes(), cudaMemcpyDeviceToHost, stream_));
    Sum(*outputs_, kOutputsAtStop);
    mailbox_.gate.open = 1;

    timed.nanoseconds = stopwatch_.Nanoseconds();
    timed.discard = IsThrottled();
    timed.discard |= NoteGateTimeout();
    AwaitAllAndDownload();
    timed.violation = FindViolation();
    return timed;
  }

 private:
  size_t OutputHeadBytes() const { return std::min(kOutputHeadBytes, outputs_->host().size()); }

  void Sum(const Mirror& mirror, Moment moment) const {
    LaunchChecksum(stream_, mirror.device(), checksums_.data() + moment);
  }

  void UploadAndHide() const {
    gpu::Check(cudaMemsetAsync(checksums_.data(), 0, sizeof mailbox_.checksums, stream_));
    inputs_->Upload(stream_);
    outputs_->Upload(stream_);
    Sum(*inputs_, kInputsUploaded);
    Sum(*outputs_, kOutputsUploaded);
    LaunchInvert(stream_, inputs_->device());
    gpu::Check(cudaStreamSynchronize(stream_));
  }

  void ShutGate() {
    mailbox_.gate.open = 0;
    mailbox_.gate.timed_out = 0;
    if (gate_timeouts_ == kTimeoutsBeforeGivingUp) return;
    LaunchGate(stream_, &mailbox_.gate, kGateMilliseconds * peak_kilohertz_);
  }

  // Whether the gate gave up waiting in this call.
  bool NoteGateTimeout() {
    if (gate_timeouts_ == kTimeoutsBeforeGivingUp) return false;
    gate_timeouts_ = mailbox_.gate.timed_out != 0 ? gate_timeouts_ + 1 : 0;
    if (gate_timeouts_ == kTimeoutsBeforeGivingUp) {
      std::puts(
          "kerneldb: the kernel waits for the GPU, or launches more than the driver can queue, so "
          "its times include the host's part");
    }
    return gate_timeouts_ > 0;
  }

  bool IsThrottled() const {
    const std::optional<int> megahertz = nvml_.ThrottledMegahertz();
    return megahertz && *megahertz * 1000 < kLeastClockShare * peak_kilohertz_;
  }

  void AwaitAllAndDownload() const {
    gpu::Check(cudaDeviceSynchronize());
    Sum(*inputs_, kInputsAtEnd);
    Sum(*outputs_, kOutputsAtEnd);
    outputs_->Download(stream_);
    gpu::Check(cudaMemcpyAsync(mailbox_.checksums.data(), checksums_.data(),
                               sizeof mailbox_.checksums, cudaMemcpyDeviceToHost, stream_));
    gpu::Check(cudaStreamSynchronize(stream_));
  }

  std::string FindViolation() const {
    const auto& sums = mailbox_.checksums;
    if (sums[kOutputsAtStart] != sums[kOutputsUploaded]) {
      return "wrote its output before the call's stream had reached the call; another stream "
             "must first wait for an event on that one";
    }
    if (sums[kOutputsAtStop] != sums[kOutputsAtEnd] ||
        std::memcmp(mailbox_.output_head.data(), outputs_->host().data(), OutputHeadBytes()) != 0) {
      return "left work running on another stream; the call's stream must wait for it, with "
             "cudaStreamWaitEvent";
    }
    if (sums[kInputsAtEnd] != sums[kInputsUploaded]) {
      return "wrote to an input, or beside one; inputs are read-only";
    }
    return "";
  }

  const int device_;
  const Nvml nvml_;
  const int peak_kilohertz_ = gpu::DeviceAttribute(cudaDevAttrClockRate);
  const int l2_bytes_ = gpu::DeviceAttribute(cudaDevAttrL2CacheSize);
  cudaStream_t stream_ = NewBlockingStream();
  const Stopwatch stopwatch_{stream_};
  Mailbox& mailbox_ = NewMailbox();
  const gpu::Buffer<std::byte> l2_filler_{l2_bytes_};
  const gpu::Buffer<Checksum> checksums_{kMoments};
  std::optional<Mirror> inputs_;
  std::optional<Mirror> outputs_;
  int gate_timeouts_ = 0;  // In a row.
};

}  // namespace

std::unique_ptr<Backend> MakeCudaBackend(int device) {
  return std::make_unique<CudaBackend>(device);
}

}  // namespace kerneldb::worker
