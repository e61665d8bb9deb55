// Writes to the user. Results go to standard output and all else to standard error, so that a
// command's output can be piped to a program whatever it has to say on the side.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace kerneldb::query {

// Thrown when the reader of standard output has gone.
class ClosedPipe : public std::exception {};

// Writes to standard output as it is, so stored text must have been escaped. Both throw if the
// output cannot be written.
void Print(std::string_view text);
void Flush();
// For a pipe, and before any Print. Writes as much as it takes at once, and removes that from
// `text`. Returns whether there was some, and all of it was taken. Throws if its reader has gone,
// even with nothing to write.
bool PrintWithoutWaiting(std::string& text);
bool IsOutputPiped();
// Calls `report`, which prints what has been committed. If it cannot be written, that is only a
// warning, since an error's status would tell a script that nothing was stored.
void ReportFinishedWork(const std::function<void()>& report);

// These write to standard error, after "", "warning: " and "error: ". They take any text, escape
// its control characters, and end it with a newline.
void Note(std::string_view message);
void Warn(std::string_view message);
void Complain(std::string_view message);

// Replaces the unfinished last line of standard error, if that is a terminal. "" removes it.
void ShowStatus(std::string_view line);

// Returns the width of standard output, or nothing if that is no terminal.
std::optional<size_t> TerminalWidth();

enum class Style { kPlain, kBold, kDim, kGood, kCaution, kBad };

// Colours text for standard output, if that is a terminal and NO_COLOR is not set.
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
