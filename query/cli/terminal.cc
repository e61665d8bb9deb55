#include "query/cli/terminal.h"

#include <fmt/core.h>
#include <poll.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"

namespace kerneldb::query {
namespace {

bool status_is_shown = false;

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool TakesEscapes(int descriptor) {
  const auto ask = [](int which) { return isatty(which) == 1 && Variable("TERM") != "dumb"; };
  static const std::array kAnswers = {false, ask(STDOUT_FILENO), ask(STDERR_FILENO)};
  return kAnswers.at(descriptor);
}

std::optional<size_t> WidthOf(int descriptor) {
  constexpr size_t kUsual = 80;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : kUsual;
}

std::string StyledFor(int descriptor, std::string_view text, Style style) {
  constexpr std::array kCodes = {0, 1, 2, 32, 33, 31};
  if (style == Style::kPlain || text.empty() || !TakesEscapes(descriptor) ||
      !Variable("NO_COLOR").empty()) {
    return std::string(text);
  }
  return fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<size_t>(style)), text);
}

[[noreturn]] void FailToPrint() {
  if (errno == EPIPE) throw ClosedPipe();
  throw Error("cannot write to standard output: {}", std::strerror(errno));
}

void Tell(std::string_view prefix, Style style, std::string_view message) {
  ShowStatus("");
  std::fflush(stdout);
  if (message.ends_with('\n')) message.remove_suffix(1);
  std::string text = StyledFor(STDERR_FILENO, prefix, style);
  for (const std::string& line : Split(message, '\n')) text += Printable(line) + '\n';
  std::fputs(text.c_str(), stderr);
}

}  // namespace

void Print(std::string_view text) {
  ShowStatus("");
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) FailToPrint();
}

void Flush() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) FailToPrint();
}

bool PrintWithoutWaiting(std::string& text) {
  size_t done = 0;
  for (pollfd output{STDOUT_FILENO, POLLOUT, 0}; poll(&output, 1, 0) > 0;) {
    if ((output.revents & (POLLERR | POLLHUP)) != 0) throw ClosedPipe();
    if (done == text.size()) break;
    // A pipe that is ready has room for this much.
    const ssize_t written =
        write(STDOUT_FILENO, &text[done], std::min<size_t>(text.size() - done, PIPE_BUF));
    if (written < 0) FailToPrint();
    done += written;
  }
  text.erase(0, done);
  return done > 0 && text.empty();
}

bool IsOutputPiped() {
  struct stat status{};
  return fstat(STDOUT_FILENO, &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

void ReportFinishedWork(const std::function<void()>& report) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    report();
    return Flush();
  } catch (const Error& error) {
    Warn(fmt::format("the work is done, but its summary is lost: {}", error.what()));
  } catch (const ClosedPipe&) {
    Note("The work is done; standard output was closed before its summary.");
  }
  __fpurge(stdout);
  std::clearerr(stdout);
}

void Note(std::string_view message) { Tell("", Style::kPlain, message); }
void Warn(std::string_view message) { Tell("warning: ", Style::kCaution, message); }
void Complain(std::string_view message) { Tell("error: ", Style::kBad, message); }

void ShowStatus(std::string_view line) {
  if ((line.empty() && !status_is_shown) || !TakesEscapes(STDERR_FILENO)) return;
  const size_t width = WidthOf(STDERR_FILENO).value_or(2) - 1;
  std::fputs(("\r\033[K" + CutToWidth(Printable(line), width)).c_str(), stderr);
  status_is_shown = !line.empty();
}

std::optional<size_t> TerminalWidth() {
  static const std::optional<size_t> kWidth = WidthOf(STDOUT_FILENO);
  return kWidth;
}

std::string Styled(std::string_view text, Style style) {
  return StyledFor(STDOUT_FILENO, text, style);
}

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
