#include "query/running/job_loop.h"

#include <fmt/core.h>

#include <csignal>

#include "db/model/text.h"
#include "engine/system/interrupt.h"
#include "query/output/terminal.h"

namespace kerneldb::query {
namespace {

constexpr size_t kShownLogLines = 25;

// A compiler's first lines explain the rest. A kernel's last are those before it failed.
void NoteLog(const engine::Evaluation& evaluation) {
  if (Trim(evaluation.log).empty()) return;
  const std::vector<std::string> lines = Split(Trim(evaluation.log), '\n');
  const size_t shown = std::min(lines.size(), kShownLogLines);
  const size_t first = evaluation.status == Status::kCompileError ? 0 : lines.size() - shown;
  for (size_t i = first; i < first + shown; ++i) Note("  | " + Shorten(lines[i], 300));
  if (shown < lines.size()) {
    Note(fmt::format("  | ({} not shown)", Count(lines.size() - shown, "line")));
  }
}

}  // namespace

JobLoop::JobLoop()
    : runner_([this](const std::string& activity) {
        progress_.Show(fraction_, title_ + ": " + activity);
      }) {}

void JobLoop::ForEach(std::span<const engine::Job> jobs,
                      const std::function<void(const engine::Job&)>& step) {
  engine::CatchInterrupts();
  try {
    for (size_t done = 0; done < jobs.size(); ++done) {
      engine::ThrowIfInterrupted();
      fraction_ = static_cast<double>(done) / jobs.size();
      title_ = fmt::format("{}/{} {}", done + 1, jobs.size(), jobs[done].Title());
      step(jobs[done]);
    }
  } catch (const engine::Interrupted& interrupt) {
    signal_ = interrupt.signal;
  }
}

engine::Evaluation JobLoop::Told(const engine::Job& job, engine::Evaluation evaluation) {
  if (evaluation.status != Status::kPassed) {
    any_failed_ = true;
    Note(fmt::format("{}: {}: {}", job.Title(), StatusName(evaluation.status), evaluation.message));
    NoteLog(evaluation);
  } else if (const auto& reason = evaluation.unsupported) {
    Note(fmt::format("{}: unsupported at this size{}{}", job.Title(), reason->empty() ? "" : ": ",
                     *reason));
  } else if (evaluation.warning) {
    Warn(job.Title() + ": " + *evaluation.warning);
  }
  return evaluation;
}

Exit JobLoop::Finish() const {
  if (signal_) {
    ShowStatus("");
    Flush();
    std::signal(*signal_, SIG_DFL);
    std::raise(*signal_);
  }
  return any_failed_ ? Exit::kFailed : Exit::kDone;
}

}  // namespace kerneldb::query
