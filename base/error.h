// The errors that reach the user.
//
// Code below the command line never prints. It throws one of these, and the program shows the
// message as it is. So a message must stand alone: it names the file and the place, says what is
// wrong, and ends with the remedy if there is one. Any other exception is a fault of kerneldb's.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace kerneldb {

// The work could not be done. The program exits with status 1.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// What was asked for makes no sense, whatever the files hold. The program exits with status 2, and
// points to the command's help.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The machine lacks what the work needs: a program, a device, or room. It is an Error like any
// other, except to a caller that must decide whether to mend its request or to try elsewhere.
class MachineError : public Error {
 public:
  using Error::Error;
};

}  // namespace kerneldb
