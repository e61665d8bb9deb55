// Takes one job through its checks, and then keeps its worker ready for its turns.
//
// The implementation is built and loaded into a worker. It is checked in full on a small, awkward
// case, and then at the real size. Only then is it warmed up and timed, with further checks and
// probes, so a time is never reported for a kernel that is known to be wrong.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/measure/examination.h"
#include "engine/measure/job.h"
#include "engine/worker/client.h"

namespace kerneldb::engine {

// The tensors of the workload in hand. All its jobs use the same ones, because first touching
// gigabytes takes longer than timing them, and so that none is luckier with its pages than another.
class SharedTensors {
 public:
  // Frees those of any other workload or device.
  void MoveOnTo(const Job& job);
  // Allocates them, the first time.
  const Tensors& Get();
  bool is_allocated() const { return tensors_.has_value(); }
  // There is a book only once this has been called, since it is of no use to a lone entrant.
  void ShareAnswers() { book_.emplace(); }
  AnswerBook* book() { return book_ ? &*book_ : nullptr; }
  // That of the constant inputs on which all the workload's jobs are timed.
  uint64_t constants_key() const { return constants_key_; }
  // It is null until some job has needed one.
  std::unique_ptr<KnownAnswer>& known_answer() { return known_answer_; }

 private:
  std::shared_ptr<const Workload> workload_;
  std::shared_ptr<Device> device_;
  std::optional<Tensors> tensors_;
  std::unique_ptr<KnownAnswer> known_answer_;
  std::optional<AnswerBook> book_;
  uint64_t constants_key_ = 0;
};

// Makes an evaluation, which has its whole log, that of a failure at this stage. Throws an Error
// instead if the machine, and not the implementation, is at fault.
void NoteFailure(const Job& job, const Failure& failure, const char* stage, Evaluation& evaluation);

// Is told what is being done, at least once for every call of a kernel.
using OnActivity = std::function<void(const Job& job, const std::string& activity)>;

class Participant : public Subject {
 public:
  Participant(const Job& job, SharedTensors& tensors, const OnActivity& on_activity);

  // Builds it and starts its worker, but does not wait for that: importing PyTorch takes seconds,
  // which can be spent on other participants.
  void Start();
  // After Start, loads and checks it. Returns whether it is fit to be timed; if not, its evaluation
  // says why. Only Error and Interrupted are thrown.
  bool Qualify(bool will_be_timed = true);
  // Does all that a timing does but sample.
  void CheckOnly();

  // From now on it has a worker only during its own turns. It throws a Failure as they do.
  void KeepNoWorker();

  // These two are for one that is fit to be timed. Only on a GPU can anything fail to be gated.
  bool is_gated() const { return evaluation_.is_gated; }
  void ForgoGate();

  double Now() override;
  // Its worker ends with its last turn. If it goes on to a further heat, this starts another.
  void BeginTurn() override;
  void EndTurn(bool is_last) override;
  double WarmUp() override { return examiner_->WarmUp(); }
  std::optional<double> Sample(int calls) override { return examiner_->Sample(calls); }
  int CallsSoFar() const override { return examiner_->CallsSoFar(); }
  bool CanRepeatCalls() const override { return !workload_.UpdatesInPlace(); }
  void Fail(const Failure& failure) override;

  const Job& job() const { return job_; }
  bool has_failed() const { return evaluation_.status != Status::kPassed; }
  // Whether the shared outputs were written by a call of its own at the real size.
  bool has_output() const { return has_output_; }
  // Returns the memory that its worker does not share with us.
  int64_t PrivateBytes() const { return worker_ ? worker_->PrivateBytes() : 0; }
  std::span<const double> waiting_shares() const { return waiting_shares_; }  // Examiner's.
  // Returns its verdict and its log so far.
  Evaluation Evaluate() const;

 private:
  void StartWorker();
  void Load();
  std::optional<std::string> SetUp(const Workload& workload, const Tensors& tensors);
  void CheckSmallCase();
  void CheckForOverreads(const Workload& small, const std::string& place);
  void CheckOtherConstants();
  void Remark(const std::string& text);
  void NoteGating();
  void SetUpRealSize();
  void CheckRealSize(bool will_be_timed);
  void Trace();
  void TearDown();
  void EndWorker();

  const Job& job_;
  const Workload& workload_;
  Judge judge_;  // Of the real size.
  SharedTensors& tensors_;
  const OnActivity& on_activity_;
  Evaluation evaluation_;
  Runnable::Built built_;
  std::optional<Worker> worker_;
  std::unique_ptr<Examiner> examiner_;
  const char* stage_ = kCompileStage;
  bool has_had_other_constants_ = false;  // In the worker that it has now.
  bool is_traced_ = false;
  bool keeps_worker_ = true;
  bool has_output_ = false;
  std::vector<double> waiting_shares_;
};

}  // namespace kerneldb::engine
