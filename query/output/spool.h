// Holds output until its query has ended, so that a stalled reader (`| less`) blocks no writer.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace kerneldb::query {

// Lines, kept in memory up to a few megabytes and in a temporary file beyond.
class Spool {
 public:
  void Add(std::string_view line);
  void Replay(const std::function<void(std::string_view)>& take);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void Spill();

  std::string memory_;  // Each line after its length.
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace kerneldb::query
