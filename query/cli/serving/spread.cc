#include "query/cli/serving/spread.h"

#include <poll.h>

#include <csignal>
#include <list>

#include "db/model/codec.h"
#include "query/cli/serving/lane.h"

namespace kerneldb::query {

// A lane's one line.
struct LaneOutcome {
  std::optional<std::string> response;
  std::string error;
  bool is_usage_error = false;
};

void Members(auto& json, LaneOutcome& outcome) {
  json("response", outcome.response);
  json("error", outcome.error);
  json("usage", outcome.is_usage_error);
}

namespace {

// Several cannot share a progress bar, and need not all give the same warning.
class LaneReporter : public RunReporter {
 public:
  LaneReporter(const Invocation& invocation, const engine::Coordinator& coordinator)
      : RunReporter(invocation), coordinator_(coordinator) {}

  void Planning(const std::string& /*activity*/) override {}
  void Working(double /*fraction*/, const std::string& /*activity*/) override {}
  void Warn(const std::string& warning) override {
    if (coordinator_.Claim("warning " + warning)) RunReporter::Warn(warning);
  }

 private:
  const engine::Coordinator& coordinator_;
};

LaneOutcome ExecuteShare(const Invocation& invocation, const engine::Request& request,
                         const engine::Destination& destination) try {
  return {engine::ToJson(
      engine::Execute(request, destination, LaneReporter(invocation, destination.coordinator)))};
} catch (const Interrupted& interrupt) {
  return {engine::ToJson(engine::Response{.interrupted_by = interrupt.signal})};
} catch (const std::exception& error) {
  return {.error = ValidUtf8(error.what()),
          .is_usage_error = dynamic_cast<const UsageError*>(&error) != nullptr};
}

// A signal that was sent to this process alone is passed on, and each lane ends as `run` would.
std::optional<std::string> AwaitOutcome(Lane& lane, const std::list<Lane>& all) {
  constexpr int kTick = 200;  // Milliseconds.
  for (pollfd answer = {lane.answers().descriptor(), POLLIN}; poll(&answer, 1, kTick) <= 0;) {
    try {
      ThrowIfInterrupted();
    } catch (const Interrupted&) {
      for (const Lane& each : all) each.Signal(SIGTERM);
    }
  }
  return lane.answers().Await();
}

}  // namespace

engine::Response ExecuteEverywhere(const Invocation& invocation, engine::Request request,
                                   engine::Destination destination, RunReporter&& reporter) {
  const engine::DivisionRequest wanted = ReadDivision(invocation);
  if (!wanted.MayBeSeveral()) return engine::Execute(request, destination, std::move(reporter));
  engine::Validate(request);
  if (request.output) throw UsageError("--output holds one result; choose one device");
  if (!request.under.empty()) throw UsageError("--under has one terminal; choose one device");

  const engine::Division division = engine::DivideMachine(wanted);
  const TemporaryFolder folder;
  destination.coordinator = {folder.path(), /*divides_work=*/true};
  CatchInterrupts();
  std::list<Lane> lanes;
  for (const engine::TimingPlace& place : division.places) {
    request.device = place.device;
    lanes.emplace_back(place.cpus, [&](int socket) {
      SendLine(socket, Encode(ExecuteShare(invocation, request, destination)));
    });
  }

  std::vector<std::optional<std::string>> lines;
  for (Lane& lane : lanes) lines.push_back(AwaitOutcome(lane, lanes));
  std::vector<std::string> responses;
  for (const std::optional<std::string>& line : lines) {
    if (!line) throw Error("the work on one device ended early; add --resume to go on from there");
    const auto outcome = Decode<LaneOutcome>(ParseJsonLine(*line, "an outcome"), "an outcome");
    if (outcome.is_usage_error) throw UsageError("{}", outcome.error);
    if (!outcome.response) throw Error("{}", outcome.error);
    responses.push_back(*outcome.response);
  }
  engine::Response response = engine::JoinResponses(responses, destination);
  try {
    ThrowIfInterrupted();
  } catch (const Interrupted& interrupt) {
    response.interrupted_by = interrupt.signal;
  }
  return response;
}

}  // namespace kerneldb::query
