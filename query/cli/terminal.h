// Standard output, for results, and standard error, for all else.
#pragma once

#include <chrono>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace kerneldb::query {

// Thrown when the reader of standard output has gone.
class ClosedPipe : public std::exception {};

// Writes to standard output as it is: stored text must have been escaped.
void Print(std::string_view text);
void Flush();

// These take any text, and end it with a newline.
void Note(std::string_view message);
void Warn(std::string_view message);
void Complain(std::string_view message);

// Replaces the unfinished last line of standard error, if that is a terminal. "" removes it.
void ShowStatus(std::string_view line);

// Of standard output, or nothing if that is no terminal.
std::optional<size_t> TerminalWidth();

enum class Style { kPlain, kBold, kDim, kGood, kCaution, kBad };

// For standard output: coloured only on a terminal, and without NO_COLOR.
std::string Styled(std::string_view text, Style style);

// A progress bar on standard error, shown only on a terminal and only for long work.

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
