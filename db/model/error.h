// The errors that reach the user. A message names the file, the place, the cause and the remedy.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace kerneldb {

// Ends the program with status 1.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The command line is at fault: status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace kerneldb
