// Set-up packs B into panels that are two vectors wide, so that a call reads each from start to
// end. A few rows of A then meet one panel at a time, with all their sums in registers.
#include <kerneldb/call.h>

#include <algorithm>
#include <cstring>
#include <vector>

#ifdef __AVX512F__
constexpr int kLanes = 16, kMostRows = 12;  // 24 of its 32 registers hold sums.
#elif defined(__AVX__)
constexpr int kLanes = 8, kMostRows = 6;
#else
constexpr int kLanes = 4, kMostRows = 6;
#endif
constexpr int64_t kWidth = int64_t{2} * kLanes;

using Vector = float __attribute__((vector_size(4 * kLanes)));

struct PanelRow {
  Vector left, right;
};

class PackedSgemm {
 public:
  explicit PackedSgemm(const kerneldb::Call& call)
      : n_(call.Size("N")), k_(call.Size("K")), panels_((n_ + kWidth - 1) / kWidth * k_) {
    const auto b = call.Input("B");
    for (int64_t column = 0; column < n_; column += kWidth) {
      for (int64_t p = 0; p < k_; ++p) {
        std::memcpy(&panels_[column / kWidth * k_ + p], &b[p * n_ + column],
                    sizeof(float) * std::min(kWidth, n_ - column));
      }
    }
  }

  void Run(const kerneldb::Call& call) const {
    const auto a = call.Input("A");
    const auto c = call.Output("C");
    const int64_t m = c.shape[0], ldc = c.strides[0];
#pragma omp parallel for num_threads(call.threads())
    for (int64_t column = 0; column < n_; column += kWidth) {
      for (int64_t row = 0; row < m; row += kMostRows) {
        AddTile<kMostRows>(m - row, &a[row * k_], column, &c[row * ldc], ldc);
      }
    }
  }

 private:
  // It calls the version of itself for fewer rows, until that has as many as are left.
  template <int kRows>
  void AddTile(int64_t rows, const float* a, int64_t column, float* c, int64_t ldc) const {
    if constexpr (kRows > 1) {
      if (rows < kRows) return AddTile<kRows - 1>(rows, a, column, c, ldc);
    }
    constexpr int kRowsAhead = 32;
    const PanelRow* panel = &panels_[column / kWidth * k_];
    Vector left[kRows] = {}, right[kRows] = {};
    for (int64_t p = 0; p < k_; ++p) {
      __builtin_prefetch(&panel[p + kRowsAhead].left);
      __builtin_prefetch(&panel[p + kRowsAhead].right);
#pragma GCC unroll 12
      for (int i = 0; i < kRows; ++i) {
        left[i] += a[i * k_ + p] * panel[p].left;
        right[i] += a[i * k_ + p] * panel[p].right;
      }
    }
    const int64_t columns = std::min(kWidth, n_ - column);
#pragma GCC unroll 12
    for (int i = 0; i < kRows; ++i) {
      const PanelRow both = {left[i], right[i]};
      float sums[kWidth];
      std::memcpy(sums, &both, sizeof sums);
      for (int64_t j = 0; j < columns; ++j) c[i * ldc + column + j] += sums[j];
    }
  }

  int64_t n_, k_;
  std::vector<PanelRow> panels_;  // The last is filled up with zeros.
};

KERNELDB_KERNEL(PackedSgemm)
