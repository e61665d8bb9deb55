// A linear layer with the accuracy of fp32, on tensor cores.
//
// TF32 keeps 11 of a float's 24 bits. But a float is the sum of two TF32 numbers to within 2^-22,
// its high and its low part, and low × low is smaller than that. So three TF32 products give one of
// fp32. They are laid side by side along the depth, which makes them a single call of cuBLAS:
//
//   [x.low  x.high  x.high] · [w.high  w.low  w.high]ᵀ
//
// Tensor cores round their running sum towards zero. With the small terms first, only the last
// third of the additions lose anything to that.
#pragma once

#include "blas.cuh"

namespace kerneldb::gpu {
namespace split_linear {

inline constexpr int kParts = 3;

__device__ inline float HighPart(float value) {
  return __uint_as_float((__float_as_uint(value) + 0x1000) & 0xffffe000);
}

__device__ inline float4 HighPart(float4 v) {
  return {HighPart(v.x), HighPart(v.y), HighPart(v.z), HighPart(v.w)};
}

// Writes each row of `width` floats three times: its low parts as the copy `low_part`, and its high
// parts as the other two. A thread takes four floats.
static __global__ void __launch_bounds__(kBlockThreads)
    Split(const float* __restrict__ from, int64_t count, int64_t width, int low_part,
          float* __restrict__ to) {
  const int64_t first = 4 * ThreadInGrid();
  if (first >= count) return;
  float4 low = Vector(from[first]);
  const float4 high = HighPart(low);
  AddScaled(low, -1, high);
  float* place = to + first + first / width * (kParts - 1) * width;
#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    Vector(place[part * width]) = part == low_part ? low : high;
  }
}

}  // namespace split_linear

class SplitLinear {
 public:
  // For products of `rows` × `inputs`, with up to `most_outputs` outputs.
  SplitLinear(int64_t rows, int64_t inputs, int64_t most_outputs)
      : rows_(rows),
        inputs_(inputs),
        splits_(inputs % 4 == 0 && HasQuickTf32()),
        blas_(splits_ ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
        x_(splits_ ? split_linear::kParts * rows * inputs : 0),
        weight_(splits_ ? split_linear::kParts * most_outputs * inputs : 0) {}

  // out[rows, outputs] = x[rows, inputs] · weight[outputs, inputs]ᵀ + keep × out
  void Run(cudaStream_t stream, int64_t outputs, const float* x, const float* weight, float* out,
           float keep = 0) const {
    if (!splits_) return blas_.Linear(stream, rows_, inputs_, outputs, x, weight, out, keep);
    Split(stream, x, rows_, /*low_part=*/0, x_.data());
    Split(stream, weight, outputs, /*low_part=*/1, weight_.data());
    blas_.Linear(stream, rows_, split_linear::kParts * inputs_, outputs, x_.data(), weight_.data(),
                 out, keep);
  }

 private:
  // On the A100, H100 and B200, TF32 is seven times as quick as fp32 or more. On the others it is
  // at most twice as quick, so three products would be a loss.
  static bool HasQuickTf32() {
    const int major = DeviceAttribute(cudaDevAttrComputeCapabilityMajor);
    return major == 9 || major == 10 ||
           (major == 8 && DeviceAttribute(cudaDevAttrComputeCapabilityMinor) == 0);
  }

  void Split(cudaStream_t stream, const float* from, int64_t rows, int low_part, float* to) const {
    Launch(stream, {CeilDiv(rows * inputs_ / 4, kBlockThreads)}, split_linear::Split, from,
           rows * inputs_, inputs_, low_part, to);
  }

  int64_t rows_;
  int64_t inputs_;
  bool splits_;
  Blas blas_;
  Buffer<> x_;
  Buffer<> weight_;
};

}  // namespace kerneldb::gpu
