#include "engine/worker/script.h"

#include "base/containers.h"
#include "base/json.h"
#include "base/text.h"

namespace kerneldb::engine {

// A request's "id" is the number of its workload.
void Script::Add(const Sizes& sizes, const std::string& arguments, const Tensors& tensors,
                 int threads, int calls) {
  const Side side = tensors.inputs().twin() != nullptr ? Side::kDevice : Side::kHost;
  tensors.inputs().BringTo(side);
  tensors.outputs().EditOn(side);
  const auto add = [&](Json request) {
    requests_.emplace_back(std::move(request))["id"] = workloads_.size();
  };
  add(SetUpRequest(sizes, arguments, tensors, threads, side));
  while (calls-- > 0) add({{"do", "plain_call"}, {"profiled", calls == 0}});
  add({{"do", "tear_down"}});
  workloads_.push_back(&tensors);
}

CommandLine Script::Under(const std::vector<std::string>& tool, CommandLine worker) const {
  std::string lines;
  for (const Json& request : requests_) lines += CompactJson(request) + '\n';
  ReplaceFile(folder_.path() / "requests", lines);
  worker.variables[kScriptVariable] = folder_.path();
  if (std::exchange(worker.servers, nullptr)) {
    worker.arguments.back() = "alone";  // In place of "serve".
    worker.arguments.push_back(std::exchange(worker.order, ""));
  }
  worker.arguments.insert(worker.arguments.begin(), tool.begin(), tool.end());
  return worker;
}

std::optional<std::string> Script::OutcomeOf(size_t workload) const {
  std::optional<std::string> refusal;
  for (const std::string& line :
       Split(TryReadFile(folder_.path() / "replies").value_or(""), '\n')) {
    Json reply = TryParseJson(line);
    if (!reply.is_object() || reply["id"] != workload) continue;
    if (reply["do"] == "tear_down") return refusal;
    RequireGoodReply(reply, reply, workloads_[workload]);  // It repeats the request's "do".
    if (reply["status"] == "unsupported") refusal = reply["message"];
  }
  throw Failure{Status::kRuntimeError, "did not come to the end of its calls"};
}

}  // namespace kerneldb::engine
