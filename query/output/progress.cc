#include "query/output/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "query/output/terminal.h"

namespace kerneldb::query {

Progress::~Progress() { ShowStatus(""); }

void Progress::Show(double fraction, std::string_view activity) {
  constexpr int kCells = 24;
  if (Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(50);

  fraction = std::clamp(fraction, 0.0, 1.0);
  std::string bar;
  for (int cell = 1; cell <= kCells; ++cell) bar += cell <= fraction * kCells ? "█" : "░";
  ShowStatus(fmt::format("{} {:3.0f}%  {}", bar, 100 * fraction, activity));
}

}  // namespace kerneldb::query
