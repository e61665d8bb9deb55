#include "kernels/cpu/reduce.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/reduce.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {
namespace {

// Eight were best on Zen 3. On Zen 5, which has the wider vectors, four read up to 8% faster.
constexpr int kStreams = kLanes == 16 ? 4 : 8;
// The most additions into one fp32 sum.
constexpr int64_t kRun = 256;

// partial[c] += Σ_s x[s × apart + c]
template <int kCount>
void AddStreams(const float* x, int64_t apart, int64_t columns, float* partial) {
  const auto add_singly = [&](int64_t first, int64_t end) {
    for (int64_t c = first; c < end; ++c) {
      float sum = 0;
#pragma GCC unroll 8
      for (int s = 0; s < kCount; ++s) sum += x[s * apart + c];
      partial[c] += sum;
    }
  };
  // Loads that straddle two cache lines cost a sixth of the bandwidth, so a long row's vectors
  // start on a boundary.
  const int64_t to_boundary = -reinterpret_cast<uintptr_t>(x) / sizeof(float) % kLanes;
  int64_t c = columns >= 32 * kLanes ? to_boundary : 0;
  add_singly(0, c);
  for (; c + kLanes <= columns; c += kLanes) {
    Vec sum = LoadVec(x + c);
#pragma GCC unroll 8
    for (int s = 1; s < kCount; ++s) sum += LoadVec(x + s * apart + c);
    StoreVec(sum + LoadVec(partial + c), partial + c);
  }
  add_singly(c, columns);
}

// totals[c] += Σ_r x[r, c]. `partial` is scratch space for one row.
void AddRows(const float* x, int64_t rows, int64_t columns, int64_t stride, float* partial,
             double* totals) {
  // Streams that lie a whole number of vectors apart all reach a boundary together.
  const int64_t most = rows / kStreams;
  const int64_t each = stride % kLanes == 0 || most < 4 * kLanes ? most : most / kLanes * kLanes;
  for (int64_t first = 0; first == 0 || first < each; first += kRun) {
    std::fill_n(partial, columns, 0.f);
    for (int64_t r = first; r < std::min(each, first + kRun); ++r) {
      AddStreams<kStreams>(x + r * stride, each * stride, columns, partial);
    }
    if (first + kRun >= each) {
      for (int64_t r = each * kStreams; r < rows; ++r) {
        AddStreams<1>(x + r * stride, 0, columns, partial);
      }
    }
#pragma omp simd
    for (int64_t c = 0; c < columns; ++c) totals[c] += partial[c];
  }
}

// The sums of kCount rows that lie `apart` rows from one another.
template <int kCount, bool kWeighted>
void SumStreams(const float* x, int64_t apart, int64_t columns, const float* factors, double scale,
                float* out) {
  double totals[kCount] = {};
  int64_t c = 0;
  while (c + kLanes <= columns) {
    Vec sums[kCount];
#pragma GCC unroll 8
    for (Vec& sum : sums) sum = Splat(0);
    for (const int64_t end = std::min(columns, c + kRun * kLanes); c + kLanes <= end; c += kLanes) {
      const Vec factor = kWeighted ? LoadVec(factors + c) : Splat(1);
#pragma GCC unroll 8
      for (int s = 0; s < kCount; ++s) {
        sums[s] = hn::MulAdd(LoadVec(x + s * apart * columns + c), factor, sums[s]);
      }
    }
#pragma GCC unroll 8
    for (int s = 0; s < kCount; ++s) totals[s] += hn::GetLane(hn::SumOfLanes(Tag(), sums[s]));
  }
  for (int s = 0; s < kCount; ++s) {
    const float* row = x + s * apart * columns;
    for (int64_t i = c; i < columns; ++i) totals[s] += kWeighted ? row[i] * factors[i] : row[i];
    out[s * apart] = scale * totals[s];
  }
}

void SumRows(int64_t rows, int64_t columns, const float* x, const float* factors, double scale,
             float* out) {
  const auto several = factors ? SumStreams<kStreams, true> : SumStreams<kStreams, false>;
  const auto one = factors ? SumStreams<1, true> : SumStreams<1, false>;
  const int64_t each = rows / kStreams;
  for (int64_t r = 0; r < each; ++r) {
    several(x + r * columns, each, columns, factors, scale, out + r);
  }
  for (int64_t r = each * kStreams; r < rows; ++r) {
    one(x + r * columns, 0, columns, factors, scale, out + r);
  }
}

}  // namespace
}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerneldb::cpu {
namespace {

HWY_EXPORT(AddRows);
HWY_EXPORT(SumRows);

constexpr int64_t kStripColumns = 8192;
// Narrow rows are read this many at a time, as one row of whole vectors.
constexpr int64_t kFold = 32;
constexpr int64_t kNarrow = 64;

// Enough tasks that no thread waits long for the last, each large enough to be worth handing out.
int64_t TaskCount(int threads, int64_t floats) {
  return std::clamp<int64_t>(floats / 65536, 1, 32 * int64_t{threads});
}

// Returns how many of the rows it added.
int64_t AddNarrowRows(const float* x, int64_t rows, int64_t columns, float* partial,
                      double* totals) {
  const int64_t width = kFold * columns;
  double folded[kFold * kNarrow];
  std::fill_n(folded, width, 0.0);
  HWY_DYNAMIC_DISPATCH(AddRows)(x, rows / kFold, width, width, partial, folded);
  for (int64_t i = 0; i < width; i += columns) {
    for (int64_t c = 0; c < columns; ++c) totals[c] += folded[i + c];
  }
  return rows / kFold * kFold;
}

}  // namespace

void RowSums(int threads, int64_t rows, int64_t columns, const float* x, const float* factors,
             double scale, float* out) {
  const auto sum_rows = HWY_DYNAMIC_DISPATCH(SumRows);
  const int64_t tasks = std::min(rows, TaskCount(threads, rows * columns));
  ParallelFor(threads, tasks, [&](int64_t task, int) {
    const Range part = Share(rows, tasks, task);
    sum_rows(part.size, columns, x + part.begin * columns, factors, scale, out + part.begin);
  });
}

ColumnSums::ColumnSums(int threads, int64_t matrices, int64_t rows, int64_t columns)
    : threads_(threads),
      matrices_(matrices),
      rows_(rows),
      columns_(columns),
      strips_(CeilDiv(columns, kStripColumns)),
      slabs_(
          std::clamp<int64_t>(TaskCount(threads, matrices * rows * columns) / (matrices * strips_),
                              1, CeilDiv(rows, 64))),
      partial_(threads, kStripColumns),
      totals_(threads, std::vector<double>(slabs_ > 1 ? matrices * columns : kStripColumns)) {}

void ColumnSums::Run(const float* x, double scale, float* out) {
  if (columns_ == 1 && slabs_ == 1) {
    return RowSums(threads_, matrices_, rows_, x, nullptr, scale, out);
  }
  const int64_t blocks = matrices_ * strips_ * slabs_;
  const int64_t tasks = std::min(blocks, 4 * TaskCount(threads_, matrices_ * rows_ * columns_));
  ParallelFor(threads_, tasks, [&](int64_t task, int thread) {
    const Range part = Share(blocks, tasks, task);
    for (int64_t i = part.begin; i < part.end(); ++i) SumBlock(x, scale, out, i, thread);
  });
  if (slabs_ == 1) return;

  for (int64_t i = 0; i < matrices_ * columns_; ++i) {
    double total = 0;
    for (std::vector<double>& share : totals_) total += std::exchange(share[i], 0);
    out[i] = scale * total;
  }
}

void ColumnSums::SumBlock(const float* x, double scale, float* out, int64_t block, int thread) {
  const int64_t matrix = block / slabs_ / strips_;
  const Range strip = Share(columns_, strips_, block / slabs_ % strips_);
  const Range slab = Share(rows_, slabs_, block % slabs_);
  const int64_t first_output = matrix * columns_ + strip.begin;
  double* totals = totals_[thread].data() + (slabs_ > 1 ? first_output : 0);
  x += (matrix * rows_ + slab.begin) * columns_ + strip.begin;

  const bool fold = columns_ < kNarrow && slab.size >= 4 * kFold;
  const int64_t done = fold ? AddNarrowRows(x, slab.size, columns_, partial_[thread], totals) : 0;
  const auto add_rows = HWY_DYNAMIC_DISPATCH(AddRows);
  add_rows(x + done * columns_, slab.size - done, strip.size, columns_, partial_[thread], totals);
  if (slabs_ > 1) return;

  for (int64_t c = 0; c < strip.size; ++c) {
    out[first_output + c] = scale * std::exchange(totals[c], 0);
  }
}

}  // namespace kerneldb::cpu
#endif
