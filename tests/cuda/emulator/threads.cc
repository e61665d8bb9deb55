#include "threads.h"

#include <boost/context/detail/fcontext.hpp>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <span>
#include <utility>

#include "emulator.h"
#include "state.h"

namespace kerneldb::emulator {
namespace {

// Bare contexts, because a thread that faults is dropped without being unwound.
namespace context = boost::context::detail;

const Launch* running;
context::fcontext_t scheduler;

size_t Volume(dim3 size) { return size_t{size.x} * size.y * size.z; }

uint3 Unflatten(size_t index, dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

std::vector<size_t> Turns(size_t count, std::mt19937& random) {
  std::vector<size_t> turns(count);
  std::iota(turns.begin(), turns.end(), 0);
  if (CurrentSettings().order == Order::kBackward) std::reverse(turns.begin(), turns.end());
  if (CurrentSettings().order == Order::kShuffled) std::shuffle(turns.begin(), turns.end(), random);
  return turns;
}

// Kept from one launch to the next, because touching new pages is slow.
char* Stacks(size_t count) {
  static std::optional<Pages> pages;
  static size_t capacity = 0;
  if (count > capacity) pages.emplace((capacity = count) * kStackBytes);
  return pages->data();
}

void Yield() { scheduler = context::jump_fcontext(scheduler, nullptr).fctx; }

void ThreadMain(context::transfer_t from) {
  scheduler = from.fctx;
  running->body();
  AbandonThread();
}

void Arrive(Barrier& barrier) {
  device.thread->waits_at = &barrier;
  device.thread->waits_in_generation = barrier.generation;
  if (++barrier.waiting == barrier.expected) {
    barrier.waiting = 0;
    ++barrier.generation;
    barrier.ordered_before = ++device.time;
  }
  Yield();
}

void RequireWholeWarp(unsigned mask) {
  if (mask != ~0U || device.thread->warp->barrier.expected != kLanes) {
    Fault(cudaErrorLaunchFailure, "warp-level operations are emulated for whole warps only");
  }
}

bool CanRun(const Thread& thread) {
  return !thread.done && !thread.polled_in_vain && device.sticky_error == cudaSuccess &&
         (thread.waits_at == nullptr || thread.waits_at->generation != thread.waits_in_generation);
}

// Runs one warp as far as it can go, so that warps drift as far apart as CUDA allows.
bool RunWarp(std::span<Thread> warp, const std::vector<size_t>& lanes) {
  for (bool progress = false;; progress = true) {
    bool ran = false;
    for (const size_t lane : lanes) {
      if (lane >= warp.size() || !CanRun(warp[lane])) continue;
      device.thread = &warp[lane];
      warp[lane].context = context::jump_fcontext(warp[lane].context, nullptr).fctx;
      device.thread = nullptr;
      ran = true;
    }
    if (!ran) return progress;
  }
}

// The blocks that are on the device at one time. Their shared memory is reused.
class Residents {
 public:
  Residents(const Launch& launch, size_t count)
      : launch_(launch),
        block_threads_(Volume(launch.block)),
        stacks_(Stacks(count * block_threads_)),
        blocks_(count),
        threads_(count * block_threads_) {
    for (size_t slot = 0; slot < count; ++slot) {
      shared_.push_back(
          std::make_unique<Allocation>(Allocation::Kind::kShared, launch.shared_bytes));
      for (size_t rank = 0; rank < block_threads_; rank += kLanes) {
        warps_.emplace_back(&threads_[slot * block_threads_ + rank],
                            std::min<size_t>(kLanes, block_threads_ - rank));
      }
    }
  }

  void Admit(size_t slot, size_t block_number, size_t turn) {
    Block& block = blocks_[slot];
    block = {Unflatten(block_number, launch_.grid), shared_[slot].get(), {block_threads_}};
    block.shared->Recycle();
    for (size_t rank = 0; rank < block_threads_; rank += kLanes) {
      const size_t lanes = std::min<size_t>(kLanes, block_threads_ - rank);
      block.warps.push_back({{lanes}, {lanes}});
    }
    for (size_t rank = 0; rank < block_threads_; ++rank) {
      const size_t place = slot * block_threads_ + rank;
      char* stack = stacks_ + place * kStackBytes;
      threads_[place] = {static_cast<uint32_t>(turn * kMaxBlockThreads + rank),
                         Unflatten(rank, launch_.block),
                         &block,
                         &block.warps[rank / kLanes],
                         stack,
                         context::make_fcontext(stack + kStackBytes, kStackBytes, ThreadMain)};
    }
  }

  void RunToEnd(std::mt19937& random) {
    // A poll is tried again once all have had a turn, for as long as that leads to anything.
    constexpr int kMostVainTurns = 100;
    for (int vain_turns = 0; vain_turns < kMostVainTurns; ++vain_turns) {
      const uint64_t published = device.published;
      RunUntilStuck(random);
      bool has_polled = false;
      for (Thread& thread : threads_) has_polled |= std::exchange(thread.polled_in_vain, false);
      if (!has_polled) break;
      if (device.published != published) vain_turns = 0;
    }
    // Where blocks are left out, those that poll are abandoned, and their fellows wait in vain.
    if (CurrentSettings().coverage == Coverage::kCorners && launch_.cooperative) return;
    if (!std::all_of(threads_.begin(), threads_.end(), [](auto& thread) { return thread.done; })) {
      Fault(cudaErrorLaunchFailure, "deadlock: some threads never get past a barrier or a poll");
    }
  }

 private:
  void RunUntilStuck(std::mt19937& random) {
    for (bool progress = true; progress;) {
      progress = false;
      const std::vector<size_t> lanes = Turns(kLanes, random);
      for (const size_t warp : Turns(warps_.size(), random)) {
        progress |= RunWarp(warps_[warp], lanes);
      }
    }
  }
  const Launch& launch_;
  size_t block_threads_;
  char* stacks_;
  std::vector<std::unique_ptr<Allocation>> shared_;
  std::vector<Block> blocks_;
  std::vector<Thread> threads_;
  std::vector<std::span<Thread>> warps_;
};

}  // namespace

void Run(const Launch& launch) {
  running = &launch;
  const size_t count = Volume(launch.grid);
  device.grid = {.expected = count * Volume(launch.block), .ordered_before = ++device.time};
  std::mt19937 random(count);
  const std::vector<size_t> blocks = CurrentSettings().coverage == Coverage::kCorners && count > 2
                                         ? std::vector<size_t>{0, count - 1}
                                         : Turns(count, random);
  const size_t at_once = launch.cooperative ? blocks.size() : 1;
  Residents residents(launch, at_once);
  for (size_t turn = 0; turn < blocks.size() && device.sticky_error == cudaSuccess; ++turn) {
    residents.Admit(turn % at_once, blocks[turn], turn);
    if ((turn + 1) % at_once == 0) residents.RunToEnd(random);
  }
}

void AbandonThread() {
  device.thread->done = true;
  Yield();
  std::abort();
}

void EnterKernel() { device.thread->in_kernel = true; }
uint3 ThreadIndex() { return device.thread->index; }
uint3 BlockIndex() { return device.thread->block->index; }
dim3 BlockSize() { return running->block; }
dim3 GridSize() { return running->grid; }
void* SharedMemory() { return device.thread->block->shared->data(); }
int Lane() { return static_cast<int>(device.thread->id % kLanes); }

void SyncWarp(unsigned mask) {
  RequireWholeWarp(mask);
  Arrive(device.thread->warp->barrier);
}

void SyncBlock(int line) {
  Barrier& barrier = device.thread->block->barrier;
  if (barrier.waiting > 0 && barrier.line != line) {
    Fault(cudaErrorLaunchFailure, "threads of a block wait at different barriers");
  }
  barrier.line = line;
  Arrive(barrier);
}

void SyncGrid() {
  if (!running->cooperative) {
    Fault(cudaErrorLaunchFailure, "a grid-wide barrier outside a cooperative launch");
  }
  if (CurrentSettings().coverage == Coverage::kCorners) AbandonThread();
  Arrive(device.grid);
}

uint64_t Shuffle(unsigned mask, uint64_t value, int lane) {
  RequireWholeWarp(mask);
  Warp& warp = *device.thread->warp;
  auto& values = warp.values[warp.shuffle.generation % 2];
  values[Lane()] = value;
  Arrive(warp.shuffle);
  return static_cast<uint32_t>(lane) < kLanes ? values[lane] : value;
}

void AwaitOthers() {
  if (!running->cooperative) Fault(cudaErrorLaunchFailure, "a poll outside a cooperative launch");
  if (CurrentSettings().coverage == Coverage::kCorners) AbandonThread();
  device.thread->polled_in_vain = true;
  Yield();
}

int64_t Cycles() {
  constexpr int kMicroseconds = 50;
  device.timer_nanoseconds += kMicroseconds * int64_t{1000};
  device.accesses += kMicroseconds / kAccessMicroseconds;
  return device.cycles += kMicroseconds * int64_t{CoreMegahertz()};
}

int64_t GlobalTimer() { return device.timer_nanoseconds; }

}  // namespace kerneldb::emulator
