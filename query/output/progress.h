// A progress bar on standard error, shown only on a terminal and only for long work.
#pragma once

#include <chrono>
#include <string_view>

namespace kerneldb::query {

class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  ~Progress();

  // `fraction` of the work is done, and `activity` is going on.
  void Show(double fraction, std::string_view activity);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(200);
};

}  // namespace kerneldb::query
