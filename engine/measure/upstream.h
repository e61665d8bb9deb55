// `--rules kernelbench`: the verdict and the timing of KernelBench's own evaluator.
//
// To agree with it on dishonest modules too, the Model and the module share one process and one set
// of inputs, as they do there. So the worker judges, and is believed. Python's upstream.py has the
// steps. None of kerneldb's own guards apply, which is why such runs have a protocol of their own.
#pragma once

#include "engine/measure/examiner.h"
#include "engine/measure/job.h"
#include "engine/worker/client.h"

namespace kerneldb::engine {

class UpstreamExaminer : public Examiner {
 public:
  // The worker has been set up, without tensors. Qualify fills in `correctness`.
  UpstreamExaminer(const Job& job, Worker& worker, std::optional<Correctness>& correctness)
      : job_(job), worker_(worker), correctness_(correctness) {}

  void Qualify(std::unique_ptr<KnownAnswer>& known, bool will_be_timed) override;
  double WarmUp() override;
  std::optional<double> Sample(int calls) override;

 private:
  const Job& job_;
  Worker& worker_;
  std::optional<Correctness>& correctness_;
};

}  // namespace kerneldb::engine
