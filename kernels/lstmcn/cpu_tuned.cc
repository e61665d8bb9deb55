// A step is too short to share between threads, so they form a pipeline over the layers instead.
// A task takes one layer through a chunk of steps, and needs only the chunk before it and the one
// below it; tasks start along the anti-diagonals, so these are nearly always done.
//
// A task projects its whole chunk of inputs in one product. That leaves the recurrent weights,
// which every step reads in full: it goes through them in the opposite direction to the step
// before, and so starts on the part that is still in L2, and prefetches the rest. The weights are
// packed so that a group of four vectors holds the four gates of the same cells, which are then
// updated straight from L1.
#include <kerneldb/call.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lstmcn/cpu_tuned.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {
namespace {

// One vector of cells in each row. In three loops, as one would be a chain too long for the
// processor to overlap with the next row's.
void UpdateCells(float* gates, int64_t rows, float* c, float* h, int64_t stride) {
  for (int64_t row = 0; row < rows; ++row) {
    float* gate = gates + row * 4 * kLanes;
    StoreVec(Sigmoid(LoadVec(gate)) * Tanh(LoadVec(gate + 2 * kLanes)), gate);
  }
  for (int64_t row = 0; row < rows; ++row) {
    const float* gate = gates + row * 4 * kLanes;
    float* cell = c + row * stride;
    StoreVec(hn::MulAdd(Sigmoid(LoadVec(gate + kLanes)), LoadVec(cell), LoadVec(gate)), cell);
  }
  for (int64_t row = 0; row < rows; ++row) {
    const Vec output_gate = Sigmoid(LoadVec(gates + (row * 4 + 3) * kLanes));
    StoreVec(output_gate * Tanh(LoadVec(c + row * stride)), h + row * stride);
  }
}

}  // namespace
}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerneldb::cpu {
namespace {

HWY_EXPORT(UpdateCells);

class TunedLstm {
 public:
  explicit TunedLstm(const Call& call)
      : batch_(call.Size("batch_size")),
        length_(call.Size("sequence_length")),
        input_(call.Size("input_size")),
        hidden_(call.Size("hidden_size")),
        layers_(call.Size("num_layers")),
        lanes_(Lanes()),
        groups_(CeilDiv(hidden_, lanes_)),
        stride_(PaddedStride(hidden_)),
        slices_(std::clamp(CeilDiv(call.threads(), layers_), CeilDiv(batch_, kSliceRows), batch_)),
        slice_rows_(CeilDiv(batch_, slices_)),
        chunk_steps_(std::min(length_, ChunkRows(hidden_) / slice_rows_)),
        chunks_(CeilDiv(length_, chunk_steps_)),
        input_weights_(layers_, std::max(input_, hidden_) * groups_ * 4 * lanes_),
        recurrent_weights_(layers_, hidden_ * groups_ * 4 * lanes_),
        biases_(layers_, groups_ * 4 * lanes_),
        cells_(slices_ * layers_, slice_rows_ * stride_),
        outputs_(slices_ * layers_ * 2, (chunk_steps_ + 1) * slice_rows_ * stride_),
        inputs_(call.threads(), chunk_steps_ * slice_rows_ * PaddedStride(input_)),
        gates_(call.threads(), chunk_steps_ * slice_rows_ * groups_ * 4 * lanes_),
        done_(slices_ * layers_) {
    for (int64_t diagonal = 0; diagonal < chunks_ + layers_ - 1; ++diagonal) {
      for (int64_t slice = 0; slice < slices_; ++slice) {
        for (int64_t layer = std::max<int64_t>(0, diagonal - chunks_ + 1);
             layer < std::min(layers_, diagonal + 1); ++layer) {
          tasks_.push_back({slice, layer, diagonal - layer});
        }
      }
    }
  }

  void Run(const Call& call) {
    tensors_ = {call.Input("x").data, call.Input("h0").data, call.Input("c0").data,
                call.Output("out").data};
    ParallelFor(call.threads(), layers_, [&](int64_t layer, int) { PackLayer(call, layer); });
    for (auto& chunks : done_) chunks = 0;
    ParallelFor(call.threads(), tasks_.size(), [&](int64_t index, int thread) {
      const Task& task = tasks_[index];
      const int64_t stage = Stage(task);
      Await(stage, task.chunk);
      if (task.layer > 0) Await(stage - 1, task.chunk + 1);
      // The layer above must have read the buffer that this chunk reuses.
      if (task.layer < layers_ - 1) Await(stage + 1, task.chunk - 1);
      RunTask(task, thread);
      ++done_[stage];
      done_[stage].notify_all();
    });
  }

 private:
  static constexpr int64_t kSliceRows = 40;

  // A slice is a part of the batch: there are several if it is large, or the layers are too few
  // to occupy the threads.
  struct Task {
    int64_t slice, layer, chunk;
  };

  struct Tensors {
    const float *x, *h0, *c0;
    float* out;
  };

  // A chunk's gates take about half of L2.
  static int64_t ChunkRows(int64_t hidden) {
    return std::clamp<int64_t>(L2Floats() / 2 / (4 * hidden), kSliceRows, 256);
  }

  int64_t Stage(const Task& task) const { return task.slice * layers_ + task.layer; }

  // The hidden state before a chunk, and after each of its steps.
  float* Outputs(int64_t stage, int64_t chunk) const { return outputs_[stage * 2 + chunk % 2]; }

  void Await(int64_t stage, int64_t chunks) const {
    for (int done = done_[stage]; done < chunks; done = done_[stage]) done_[stage].wait(done);
  }

  void PackLayer(const Call& call, int64_t layer) const {
    const auto input = [&](const std::string& name) {
      return call.Input("lstm." + name + "_l" + std::to_string(layer)).data;
    };
    const float *weight_ih = input("weight_ih"), *weight_hh = input("weight_hh");
    const float *bias_ih = input("bias_ih"), *bias_hh = input("bias_hh");
    const int64_t depth = layer == 0 ? input_ : hidden_;
    for (int64_t vector = 0; vector < 4 * groups_; ++vector) {
      const int64_t cell = vector / 4 * lanes_, count = std::min(lanes_, hidden_ - cell);
      const int64_t row = vector % 4 * hidden_ + cell, column = vector * lanes_;
      PackWeight(weight_ih + row * depth, count, depth, input_weights_[layer], column);
      PackWeight(weight_hh + row * hidden_, count, hidden_, recurrent_weights_[layer], column);
      std::transform(bias_ih + row, bias_ih + row + count, bias_hh + row, biases_[layer] + column,
                     std::plus());
    }
  }

  void RunTask(const Task& task, int thread) const {
    const Range rows = Share(batch_, slices_, task.slice);
    const int64_t steps = std::min(chunk_steps_, length_ - task.chunk * chunk_steps_);
    const int64_t stage = Stage(task), step_size = rows.size * stride_;
    const int64_t state = (task.layer * batch_ + rows.begin) * hidden_;
    float* h = Outputs(stage, task.chunk);
    float* c = cells_[stage];

    if (task.chunk == 0) {
      CopyRows(rows.size, hidden_, tensors_.h0 + state, hidden_, h, stride_);
      CopyRows(rows.size, hidden_, tensors_.c0 + state, hidden_, c, stride_);
    } else {
      std::copy_n(Outputs(stage, task.chunk - 1) + chunk_steps_ * step_size, step_size, h);
    }
    ProjectInputs(task, rows, steps, thread);
    for (int64_t step = 0; step < steps; ++step) {
      float* gates = gates_[thread] + step * rows.size * 4 * lanes_;
      Step(task.layer, rows.size, step % 2 == 1, gates, h + step * step_size, c);
    }
    if (task.chunk == chunks_ - 1) {
      CopyRows(rows.size, hidden_, c, stride_, tensors_.out + state, hidden_);
    }
  }

  // Leaves the gates as [group, step, row, 4 vectors].
  void ProjectInputs(const Task& task, Range rows, int64_t steps, int thread) const {
    const int64_t depth = task.layer == 0 ? input_ : hidden_, stride = PaddedStride(depth);
    const float* inputs = inputs_[thread];
    if (task.layer > 0) {
      inputs = Outputs(Stage(task) - 1, task.chunk) + rows.size * stride;
    } else {
      for (int64_t row = 0; row < rows.size; ++row) {
        const int64_t token = (rows.begin + row) * length_ + task.chunk * chunk_steps_;
        CopyRows(steps, input_, tensors_.x + token * input_, input_, inputs_[thread] + row * stride,
                 rows.size * stride);
      }
    }
    const int64_t columns = 4 * lanes_;
    for (int64_t group = 0; group < groups_; ++group) {
      const float* weights = input_weights_[task.layer] + group * depth * columns;
      Multiply({.rows = steps * rows.size,
                .columns = columns,
                .depth = depth,
                .a = inputs,
                .a_stride = stride,
                .b = weights,
                .start = biases_[task.layer] + group * columns,
                .c = gates_[thread] + group * GroupGates(),
                .c_stride = columns,
                .ahead = weights + depth * columns,
                .ahead_size = depth * columns});
    }
  }

  // The new hidden state goes right after `h`.
  void Step(int64_t layer, int64_t rows, bool backward, float* gates, float* h, float* c) const {
    const auto update_cells = HWY_DYNAMIC_DISPATCH(UpdateCells);
    const int64_t columns = 4 * lanes_, group_size = hidden_ * columns;
    for (int64_t i = 0; i < groups_; ++i) {
      const int64_t group = backward ? groups_ - 1 - i : i;
      const int64_t next = std::clamp<int64_t>(group + (backward ? -1 : 1), 0, groups_ - 1);
      float* sums = gates + group * GroupGates();
      Multiply({.rows = rows,
                .columns = columns,
                .depth = hidden_,
                .a = h,
                .a_stride = stride_,
                .b = recurrent_weights_[layer] + group * group_size,
                .start = sums,
                .start_stride = columns,
                .c = sums,
                .c_stride = columns,
                .ahead = recurrent_weights_[layer] + next * group_size,
                .ahead_size = group_size});
      update_cells(sums, rows, c + group * lanes_, h + rows * stride_ + group * lanes_, stride_);
    }
  }

  int64_t GroupGates() const { return chunk_steps_ * slice_rows_ * 4 * lanes_; }

  int64_t batch_, length_, input_, hidden_, layers_;
  int64_t lanes_, groups_, stride_;
  int64_t slices_, slice_rows_, chunk_steps_, chunks_;
  Buffers input_weights_, recurrent_weights_, biases_;
  Buffers cells_, outputs_;
  Buffers inputs_, gates_;
  std::vector<Task> tasks_;
  std::vector<std::atomic<int>> done_;  // Chunks finished, for each stage.
  Tensors tensors_{};
};

}  // namespace
}  // namespace kerneldb::cpu

KERNELDB_KERNEL(kerneldb::cpu::TunedLstm)
#endif
