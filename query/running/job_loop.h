// Takes the runner through a list of jobs, and keeps the user informed.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "engine/job.h"
#include "engine/runner.h"
#include "query/cli/command.h"
#include "query/output/progress.h"

namespace kerneldb::query {

class JobLoop {
 public:
  JobLoop();

  // Ctrl-C ends the loop, and not the program.
  void ForEach(std::span<const engine::Job> jobs,
               const std::function<void(const engine::Job&)>& step);

  // These also report a failure, a refusal or noise on standard error.
  engine::Evaluation Check(const engine::Job& job) { return Told(job, runner_.Check(job)); }
  engine::Evaluation Measure(const engine::Job& job) { return Told(job, runner_.Measure(job)); }

  const engine::Runner& runner() const { return runner_; }
  bool interrupted() const { return signal_.has_value(); }
  // After an interrupt, this ends the program with that signal, as shells and schedulers expect.
  Exit Finish() const;

 private:
  engine::Evaluation Told(const engine::Job& job, engine::Evaluation evaluation);

  Progress progress_;
  double fraction_ = 0;
  std::string title_;
  engine::Runner runner_;
  bool any_failed_ = false;
  std::optional<int> signal_;
};

}  // namespace kerneldb::query
