// A queue of lines, in memory up to a few megabytes and in a temporary file beyond that. Output
// waits here, so that a reader that stalls, such as `less`, never keeps a query open.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace kerneldb::query {

class Spool {
 public:
  void Add(std::string_view line);
  // Removes the oldest line. What it returns lasts until the next call.
  std::optional<std::string_view> Take();

  size_t bytes_added() const { return bytes_added_; }

 private:
  void Spill();
  void Refill();

  // In each of the three, oldest first, a line follows its length.
  std::string front_;
  Descriptor file_;
  std::string back_;

  size_t taken_ = 0;            // Of `front_`.
  std::deque<size_t> spilled_;  // The lengths of the file's unread parts.
  off_t read_ = 0;
  size_t bytes_added_ = 0;
};

}  // namespace kerneldb::query
