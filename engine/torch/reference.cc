#include "engine/torch/reference.h"

#include <nlohmann/json.hpp>

#include "engine/failure.h"
#include "engine/implementation/diagnosis.h"
#include "engine/system/limits.h"

namespace kerneldb::engine {
namespace {

constexpr double kReferenceSeconds = 1800;

}  // namespace

std::shared_ptr<Reference> Reference::Shared(const TorchOptions& options) {
  const std::string threads = std::to_string(options.threads.value_or(CurrentLimits().cores));
  const Command command = {Python(options).Arguments("reference", Json::object()),
                           {{"OMP_NUM_THREADS", threads}}};
  static std::map<std::pair<std::vector<std::string>, std::string>, std::weak_ptr<Reference>> all;
  std::weak_ptr<Reference>& known = all[{command.arguments, threads}];
  std::shared_ptr<Reference> reference = known.lock();
  if (!reference) known = reference = std::make_shared<Reference>(command);
  return reference;
}

Json Reference::Ask(Json request) {
  try {
    if (!process_) {
      process_.emplace(command_, WorkerLimits(kReferenceSeconds, 0.9 * CurrentLimits().free_bytes));
      process_->Load();
    }
    return process_->Exchange(std::move(request));
  } catch (const Failure& failure) {
    const std::string log = process_ ? process_->Log() : "";
    process_.reset();
    throw Failure{Status::kInvalidReference, failure.message, log};
  }
}

const std::byte* Reference::AskInto(const TensorBlock& block, Json request, Json& reply) {
  if (!scratch_ || scratch_->bytes().size() < block.arena.bytes().size()) {
    scratch_.emplace(block.arena.bytes().size(), Arena::kWritable);
  }
  request["into"] = DescribeBlock(block);
  request["into"]["path"] = scratch_->Path();
  reply = Ask(std::move(request));
  return scratch_->bytes().data();
}

}  // namespace kerneldb::engine
