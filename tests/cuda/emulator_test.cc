// The emulator finds what it claims to, whichever way the threads take their turns.
#include "tests/cuda/emulator/emulator.h"

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <string>

#include "planted.h"

namespace kerneldb::emulator {
namespace {

using enum planted::Mistake;

constexpr Order kAllOrders[] = {Order::kForward, Order::kBackward, Order::kShuffled};

// The sum of 1 to 2,048, or else what went wrong.
std::string SumWith(planted::Mistake mistake, Order order) {
  Reset({.order = order});
  std::vector<float> values(planted::kSummedValues);
  std::iota(values.begin(), values.end(), 1);
  try {
    const float sum = planted::Sum(values, mistake);
    return std::isnan(sum) ? "not a number" : std::to_string(sum);
  } catch (const std::runtime_error& error) {
    return FaultMessage().empty() ? error.what() : FaultMessage();
  }
}

TEST(Emulator, RunsACorrectKernel) {
  for (const Order order : kAllOrders) EXPECT_EQ(SumWith(kNone, order), "2098176.000000");
}

TEST(Emulator, FindsEachPlantedMistake) {
  const std::pair<planted::Mistake, std::string> mistakes[] = {
      {kNoBlockBarrier, "race"},
      {kNoBarrierBeforeReuse, "race"},
      {kNoWarpBarrier, "race"},
      {kNoGridBarrier, "race"},
      {kNoWaitForCopy, "not a number"},
      {kBarrierInBranch, "threads of a block wait at different barriers"},
      {kEarlyExit, "deadlock"},
      {kReadPastEnd, "read out of bounds"},
      {kWriteBeforeStart, "write out of bounds"},
      {kSharedPastEnd, "read out of bounds"},
      {kMisalignedVector, "misaligned access"},
      {kMisalignedCopy, "misaligned asynchronous copy"},
      {kHostPointer, "read out of bounds, or of host memory"},
      {kIndexOverflow, "integer overflow"},
      {kTooManyThreads, "CUDA: invalid configuration"},
      {kTooMuchSharedMemory, "CUDA: invalid argument"},
      {kTooManyCooperatingBlocks, "CUDA: too many blocks"}};
  for (const auto& [mistake, finding] : mistakes) {
    for (const Order order : kAllOrders) {
      EXPECT_EQ(SumWith(mistake, order).substr(0, finding.size()), finding)
          << "mistake " << static_cast<int>(mistake) << ", order " << static_cast<int>(order);
    }
  }
}

TEST(Emulator, FaultsAreSticky) {
  SumWith(kReadPastEnd, Order::kForward);
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

TEST(EmulatorDeathTest, TheHostCannotTouchDeviceMemory) {
  Reset();
  int* value = nullptr;
  ASSERT_EQ(cudaMalloc(&value, sizeof *value), cudaSuccess);
  EXPECT_DEATH(*static_cast<volatile int*>(value) = 1, "");
}

}  // namespace
}  // namespace kerneldb::emulator
