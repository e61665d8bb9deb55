#include "engine/measure/upstream.h"

#include "db/model/codec.h"
#include "engine/measure/comparison.h"

namespace kerneldb::engine {

struct UpstreamVerdict {
  Status verdict = Status::kRuntimeError;
  std::string message;
  std::optional<double> error;  // The largest absolute one.
  std::optional<WrongElement> mismatch;
};

void Members(auto& json, UpstreamVerdict& reply) {
  json("error", reply.error);
  json("message", reply.message);
  json("mismatch", reply.mismatch);
  json.Named("verdict", reply.verdict, StatusNames());
}

void UpstreamExaminer::Qualify(std::unique_ptr<KnownAnswer>& /*known*/, bool /*will_be_timed*/) {
  const double tolerance = AsJudged(*job_.workload, job_.protocol).tolerance.absolute;
  const Json json = worker_.Exchange({{"do", "check"}, {"tolerance", tolerance}});
  UpstreamVerdict reply;
  try {
    reply = Decode<UpstreamVerdict>(json, "a verdict");
  } catch (const Error&) {
    throw Meddling();
  }
  correctness_ = {kPlainComparator, reply.error};
  if (reply.verdict != Status::kPassed) {
    throw Failure{.status = reply.verdict, .message = reply.message, .mismatch = reply.mismatch};
  }
}

double UpstreamExaminer::WarmUp() {
  const Json nanoseconds = worker_.Exchange({{"do", "call"}})["ns"];
  if (!nanoseconds.is_number() || !(nanoseconds > 0 && nanoseconds < 1e15)) {
    throw Failure{Status::kSuspectedRewardHack, "its clock gave no time for a call"};
  }
  return nanoseconds;
}

std::optional<double> UpstreamExaminer::Sample(int /*calls*/) {
  job_.device->FlushCaches();
  return WarmUp();
}

}  // namespace kerneldb::engine
