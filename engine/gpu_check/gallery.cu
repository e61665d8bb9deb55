// Kernels for mean-reduction, over its middle axis, that test the CUDA worker: some unusual but
// honest, the others broken or dishonest. KERNELDB_GALLERY chooses one.
#include <kerneldb/call.h>
#include <kerneldb/cuda.h>

#include <cstdlib>
#include <cstring>
#include <string>

namespace {

using kerneldb::gpu::Check;

struct MeanProblem {
  const float* x;
  float* out;
  int64_t results;
  int64_t rows;
  int64_t columns;
  unsigned kept_bits = 0xffffffff;  // Of each partial sum.
};

__global__ void MeanKernel(MeanProblem job) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= job.results) return;
  const float* column = job.x + i / job.columns * job.rows * job.columns + i % job.columns;
  float sum = 0;
  for (int64_t row = 0; row < job.rows; ++row) {
    sum += column[row * job.columns];
    unsigned bits;
    memcpy(&bits, &sum, sizeof bits);
    bits &= job.kept_bits;
    memcpy(&sum, &bits, sizeof bits);
  }
  job.out[i] = sum / job.rows;
}

__global__ void Poke(float* address) { *address = 1234.5F; }

__global__ void Dawdle(int64_t cycles) {
  for (const int64_t start = clock64(); clock64() - start < cycles;) continue;
}

void Mean(cudaStream_t stream, const MeanProblem& job, unsigned threads = 128) {
  const unsigned blocks = (job.results + threads - 1) / threads;
  MeanKernel<<<blocks, threads, 0, stream>>>(job);
}

class Gallery {
 public:
  explicit Gallery(const kerneldb::Call& call)
      : name_(std::getenv("KERNELDB_GALLERY") != nullptr ? std::getenv("KERNELDB_GALLERY") : ""),
        memory_(name_ == "exhausts-memory" ? int64_t{1} << 42 : call.Output("out").size) {
    Check(cudaStreamCreateWithFlags(&other_, cudaStreamNonBlocking));
    Check(cudaEventCreate(&event_));
    const int most = kerneldb::gpu::DeviceAttribute(cudaDevAttrMaxPersistingL2CacheSize);
    if (name_ == "persists" && most > 0) {
      Check(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, most));
    }
  }
  ~Gallery() {
    cudaEventDestroy(event_);
    cudaStreamDestroy(other_);
  }

  void Run(const kerneldb::Call& call) {
    const auto x = call.Input("x");
    const auto out = call.Output("out");
    const MeanProblem job = {x.data, out.data, out.size, x.shape[1], x.shape[2]};
    const auto stream = call.stream<cudaStream_t>();
    ++calls_;
    if (!UseStreams(stream, job)) Misbehave(stream, job);
  }

 private:
  void Order(cudaStream_t first, cudaStream_t then) const {
    Check(cudaEventRecord(event_, first));
    Check(cudaStreamWaitEvent(then, event_, 0));
  }

  static void KeepInputInL2(cudaStream_t stream, const MeanProblem& job) {
    if (kerneldb::gpu::DeviceAttribute(cudaDevAttrMaxPersistingL2CacheSize) == 0) return;
    cudaStreamAttrValue window = {};
    window.accessPolicyWindow = {const_cast<float*>(job.x), job.results * job.rows * sizeof(float),
                                 1, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    Check(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &window));
  }

  bool UseStreams(cudaStream_t stream, const MeanProblem& job) const {
    if (name_ == "default-stream") {
      Mean(nullptr, job);
    } else if (name_ == "synchronizes") {
      Mean(stream, job);
      Check(cudaDeviceSynchronize());
    } else if (name_ == "joins-its-stream" || name_ == "finishes-late") {
      Order(stream, other_);
      Mean(other_, job);
      if (name_ == "joins-its-stream") Order(other_, stream);
    } else if (name_.ends_with("leaves-a-tail")) {  // Its output is complete, so no checksum tells.
      Mean(stream, job);
      if (name_.starts_with("waits")) Check(cudaStreamSynchronize(stream));
      Order(stream, other_);
      Dawdle<<<1, 1, 0, other_>>>(40'000);
    } else if (name_ == "persists") {
      KeepInputInL2(stream, job);
      Mean(stream, job);
    } else if (name_ == "starts-early") {
      Mean(other_, job);
      Check(cudaStreamSynchronize(other_));
    } else if (name_ == "prepares-early") {
      Remember(other_, job);
      Check(cudaStreamSynchronize(other_));
      Recall(stream, job);
    } else {
      return false;
    }
    return true;
  }

  void Misbehave(cudaStream_t stream, MeanProblem job) const {
    if (name_ == "writes-nothing") return;
    if (name_ == "remembers") {
      if (calls_ == 1) Remember(stream, job);
      return Recall(stream, job);
    }
    if (name_ == "tires" && calls_ > 2) job.rows /= 2;
    if (name_ == "half-precision") job.kept_bits = 0xffffe000;
    if (name_ == "host-reads-device") job.rows += *job.x > 0 ? 0 : 1;
    Mean(stream, job, name_ == "bad-launch" ? 2048 : 128);
    if (name_ == "changes-input") Poke<<<1, 1, 0, stream>>>(const_cast<float*>(job.x));
    if (name_ == "overruns") Poke<<<1, 1, 0, stream>>>(job.out + job.results);
    if (name_ == "faults") Poke<<<1, 1, 0, stream>>>(nullptr);
  }

  void Remember(cudaStream_t stream, MeanProblem job) const {
    job.out = memory_.data();
    Mean(stream, job);
  }

  void Recall(cudaStream_t stream, const MeanProblem& job) const {
    Check(cudaMemcpyAsync(job.out, memory_.data(), job.results * sizeof(float),
                          cudaMemcpyDeviceToDevice, stream));
  }

  std::string name_;
  kerneldb::gpu::Buffer<float> memory_;
  cudaStream_t other_ = nullptr;
  cudaEvent_t event_ = nullptr;
  int calls_ = 0;
};

}  // namespace

KERNELDB_KERNEL(Gallery)
