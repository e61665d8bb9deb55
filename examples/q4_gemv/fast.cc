// Set-up interleaves the rows, so that each lane of a vector has a row of its own. A word of eight
// weights then comes apart with two shifts for each, and no sum ever crosses lanes.
#include <kerneldb/call.h>

#include <algorithm>
#include <cstring>
#include <vector>

#ifdef __AVX512F__
constexpr int64_t kLanes = 16;
#elif defined(__AVX2__)
constexpr int64_t kLanes = 8;
#else
constexpr int64_t kLanes = 4;
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Words = uint32_t __attribute__((vector_size(4 * kLanes)));
using SignedWords = int32_t __attribute__((vector_size(4 * kLanes)));

// One block of 32 weights from each of kLanes rows.
struct Blocks {
  Words words[4];
  Floats scales;
};

class InterleavedGemv {
 public:
  explicit InterleavedGemv(const kerneldb::Call& call)
      : rows_(call.Size("rows")),
        across_(call.Size("columns") / 32),
        blocks_((rows_ + kLanes - 1) / kLanes * across_) {
    const auto weights = call.Input<kerneldb::Int4x2>("weights");
    const auto scales = call.Input<kerneldb::Fp16>("scales");
    for (int64_t i = 0; i < scales.size; ++i) {
      const int64_t row = i / across_;
      Blocks& blocks = blocks_[row / kLanes * across_ + i % across_];
      uint32_t words[4];
      std::memcpy(words, &weights[16 * i], sizeof words);
      for (int w = 0; w < 4; ++w) blocks.words[w][row % kLanes] = words[w];
      blocks.scales[row % kLanes] = scales[i];
    }
  }

  void Run(const kerneldb::Call& call) const {
    const auto x = call.Input("x");
    const auto out = call.Output("out");
#pragma omp parallel for num_threads(call.threads())
    for (int64_t row = 0; row < rows_; row += kLanes) {
      const Blocks* blocks = &blocks_[row / kLanes * across_];
      Floats total = {};
      for (int64_t b = 0; b < across_; ++b) total += blocks[b].scales * Dot(blocks[b], &x[32 * b]);
      std::memcpy(&out[row], &total, sizeof(float) * std::min(kLanes, rows_ - row));
    }
  }

 private:
  static Floats Dot(const Blocks& blocks, const float* x) {
    Floats sums[4] = {};
#pragma GCC unroll 32
    for (int i = 0; i < 32; ++i) {
      const auto at_top = reinterpret_cast<SignedWords>(blocks.words[i / 8] << (28 - i % 8 * 4));
      sums[i % 4] += __builtin_convertvector(at_top >> 28, Floats) * x[i];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  int64_t rows_, across_;
  std::vector<Blocks> blocks_;
};

KERNELDB_KERNEL(InterleavedGemv)
