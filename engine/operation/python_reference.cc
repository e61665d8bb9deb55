#include "engine/operation/python_reference.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/machine.h"
#include "engine/build/sources.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {

void ReferenceProcess::MoveOnTo(const std::string& imports, double timeout_seconds) {
  if (std::exchange(imports_, imports) != imports) process_.reset();
  timeout_seconds_ = timeout_seconds;
}

Json ReferenceProcess::Ask(Json request) {
  try {
    if (process_ && process_->HasDied()) process_.reset();  // Between requests, so not of one.
    if (!process_) {
      process_.emplace(command_, WorkerLimits::WithFreeMemory(kReferenceSeconds));
      process_->Load();
    }
    process_->SetTimeout(timeout_seconds_);
    return process_->Exchange(std::move(request));
  } catch (const Failure& failure) {
    const std::string log = process_ ? process_->Log() : "";
    process_.reset();
    throw Failure{Status::kInvalidReference, failure.message, log};
  }
}

Json ReferenceProcess::Offer(const TensorBlock& block) const {
  block.BringTo(SideOf(block));
  return DescribeBlock(block, SideOf(block));
}

std::byte* ReferenceProcess::AskInto(const TensorBlock& block, Json request, Json& reply) {
  if (!scratch_ || scratch_->bytes().size() < block.arena.bytes().size()) {
    scratch_.emplace(block.arena.bytes().size(), Arena::kWritable);
  }
  request["into"] = DescribeBlock(block, Side::kHost);
  request["into"]["path"] = scratch_->Path();
  reply = Ask(std::move(request));
  return scratch_->bytes().data();
}

PythonProblem::PythonProblem(const Path& file, double seconds)
    : path(file),
      files(file.extension() == ".py" ? ModuleSources(file) : ReadSources(file, {})),
      digest(SourceDigest(files)),
      timeout_seconds(seconds) {}

Json PythonProblem::Request(const char* verb, const Sizes& sizes) const {
  RequireSameSources(path, files);
  const std::string place = absolute(path);
  reference->MoveOnTo(files.size() > 1 ? digest.Hex() + place : "", timeout_seconds);
  return {{"do", verb},
          {"problem", place},
          {"revision", digest.Hex()},
          {"parameters", sizes.values},
          {"stored", Json::object()}};
}

Json PythonProblem::Ask(const Json& request, const std::string& place) const try {
  return reference->Ask(request);
} catch (const Failure& failure) {
  throw Error("{}: the problem does not run: {}", place, failure.message);
}

namespace {

constexpr int64_t kSliceElements = 4096;

int64_t SlicesOf(const TensorSpec& output) {
  return (output.Elements() + kSliceElements - 1) / kSliceElements;
}

// A domain is {timed: [low, high], signed: [low, high], rest}, or null.
std::optional<Domain> ReadDomain(const Json& domain, bool with_signs) {
  if (domain.is_null()) return std::nullopt;
  const Json& range = domain[with_signs ? "signed" : "timed"];
  return Domain{range[0], range[1], domain["rest"]};
}

class PythonOracle : public Oracle {
 public:
  PythonOracle(std::shared_ptr<const PythonProblem> problem, const Workload& workload,
               const Json& facts)
      : problem_(std::move(problem)),
        sizes_(workload.sizes),
        inputs_(facts["inputs"]),
        stored_(facts["stored"]) {
    for (const TensorSpec& output : workload.outputs) slice_count_ += SlicesOf(output);
  }

  void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) override {
    try {
      Fill(tensors.inputs(), draw == Draw::kCheck, seed);
    } catch (const Failure&) {
      if (draw != Draw::kCheck) throw;
      // On a GPU, an input outside the Model's domain can be fatal to the process.
      takes_signs_ = false;
      Fill(tensors.inputs(), false, seed);
    }
  }

  void FillConstants(const Tensors& tensors, Draw /*draw*/, uint64_t seed) override {
    weights_seed_ = seed;
    Fill(tensors.inputs(), /*with_signs=*/false, seed, /*constants=*/true);
  }

  std::vector<std::optional<Domain>> Domains(const Tensors& tensors) override {
    if (!takes_signs_.has_value()) FillInputs(tensors, Draw::kCheck, 0);
    std::vector<std::optional<Domain>> domains;
    for (const Json& input : inputs_) {
      domains.push_back(ReadDomain(input["domain"], takes_signs_ == true));
    }
    return domains;
  }

  std::optional<Agreement> AgreeOnDevice(const Tensors& tensors,
                                         const Tolerance& tolerance) override {
    ReferenceProcess& reference = *problem_->reference;
    if (reference.SideOf(tensors.outputs()) != Side::kDevice) return std::nullopt;
    Json request = Request("agree");
    request.update({{"inputs", reference.Offer(tensors.inputs())},
                    {"outputs", reference.Offer(tensors.outputs())},
                    {"absolute", tolerance.absolute},
                    {"relative", tolerance.relative},
                    {"of_rms", tolerance.of_rms},
                    {"rms_of_zeros", RmsUnder(tolerance, {})}});
    const Json reply = reference.Ask(request);
    if (!reply.contains("magnitudes")) return std::nullopt;
    Agreement agreement = {{}, reply["absolute_error"], reply["relative_error"]};
    for (const Json& each : reply["magnitudes"]) {
      agreement.magnitudes.push_back({each["squares"], each["count"], each["largest"]});
    }
    return agreement;
  }

  void Prepare(const Tensors& tensors) override {
    Json request = Request("expect"), reply;
    request["inputs"] = problem_->reference->Offer(tensors.inputs());
    std::byte* start = problem_->reference->AskInto(tensors.outputs(), request, reply);
    expected_ = tensors.outputs().tensors;
    for (HostTensor& output : expected_) output.data = start + output.offset;
  }

  std::span<const HostTensor> Whole() const override { return expected_; }
  int64_t SliceCount() const override { return slice_count_; }

  int64_t SliceNear(const Tensors& /*tensors*/, OutputPlace place) const override {
    int64_t slice = place.index / kSliceElements;
    for (int output = 0; output < place.output; ++output) slice += SlicesOf(expected_[output]);
    return slice;
  }

  double OwnError(const Tensors& tensors) override try {
    Json request = Request("audit");
    request["inputs"] = problem_->reference->Offer(tensors.inputs());
    return problem_->reference->Ask(request)["error"];
  } catch (const Failure&) {
    return 0;  // In float64 it needs twice the memory.
  }

  ReferenceCost StudyCost(const Tensors& /*tensors*/, int /*threads*/) override {
    const Json reply = problem_->reference->Ask(Request("study"));
    return {.seconds = reply["seconds"], .needed_share = reply["needed_share"]};
  }

  Expected Slice(const Tensors& /*tensors*/, int64_t slice) const override {
    int output = 0;
    for (; slice >= SlicesOf(expected_[output]); ++output) slice -= SlicesOf(expected_[output]);
    const HostTensor& values = expected_[output];

    Expected expected;
    const int64_t end = std::min(values.Elements(), (slice + 1) * kSliceElements);
    for (int64_t i = slice * kSliceElements; i < end; ++i) {
      expected.Set(i, values.Get(i), {}, output);
      if (OutgrowsDouble(values.dtype)) expected.values.back().last_bits = values.LastBits(i);
    }
    return expected;
  }

 private:
  Json Request(const char* verb) const {
    Json request = problem_->Request(verb, sizes_);
    request.update({{"stored", stored_}, {"weights_seed", OrNull(weights_seed_)}});
    return request;
  }

  void Fill(const TensorBlock& inputs, bool with_signs, uint64_t seed, bool constants = false) {
    ReferenceProcess& reference = *problem_->reference;
    Json request = Request("fill"), reply;
    request["signed"] = with_signs;
    request["seed"] = seed;
    request["constants"] = constants;
    if (reference.SideOf(inputs) == Side::kDevice) {
      if (weights_seed_) inputs.BringTo(Side::kDevice);
      request["into"] = DescribeBlock(inputs, Side::kDevice);
      inputs.NoteWrittenOn(Side::kDevice);
      reply = reference.Ask(request);
    } else {
      // The host's inputs are sealed against every other process, so they come by way of scratch.
      CopyIn(reference.AskInto(inputs, request, reply), inputs, constants);
    }
    if (with_signs && !takes_signs_.has_value()) takes_signs_ = reply["signed"] == true;
  }

  static void CopyIn(const std::byte* drawn, const TensorBlock& inputs, bool constants) {
    inputs.EditOn(Side::kHost);
    for (const HostTensor& input : inputs.tensors) {
      if (input.is_constant != constants) continue;
      inputs.arena.ForPieces(input.bytes(), [&](std::span<std::byte> piece) {
        std::copy_n(drawn + input.offset + (piece.data() - input.data), piece.size(), piece.data());
      });
    }
  }

  std::shared_ptr<const PythonProblem> problem_;
  Sizes sizes_;
  Json inputs_;  // As the reference describes them.
  Json stored_;
  std::optional<uint64_t> weights_seed_;
  int64_t slice_count_ = 0;
  std::optional<bool> takes_signs_;   // Unknown until signed inputs have been tried.
  std::vector<HostTensor> expected_;  // In the reference's scratch memory.
};

// Inputs, and then outputs, are held by the reference, by its scratch memory and by the runner.
constexpr int kCopies = 3;

TensorSpec ReadSpec(const Json& tensor, const std::string& place) {
  const std::string name = tensor["name"], type = tensor["dtype"];
  const std::optional<DType> dtype = ParseDType(type);
  if (!dtype) throw Error("{}: {} is a {}, which kerneldb cannot check", place, name, type);
  TensorSpec spec{name, tensor["shape"], *dtype};
  if (spec.Elements() == 0) throw Error("{}: {} has no elements; use larger sizes", place, name);
  return spec;
}

}  // namespace

Json DescribeWorkload(const PythonProblem& problem, const Sizes& sizes, const Json& stored,
                      double tolerance, const std::string& place) {
  const int64_t free_bytes = CurrentLimits().free_bytes;
  Json request = problem.Request("describe", sizes);
  request.update(
      {{"stored", stored}, {"tolerance", tolerance}, {"most_bytes", free_bytes / kCopies}});
  Json facts = problem.Ask(request, place);
  RequireRoom(place, kCopies * facts.value("needed_bytes", 0.0), free_bytes);
  facts["stored"] = stored;
  return facts;
}

Workload PythonWorkload(std::shared_ptr<const PythonProblem> problem, const Sizes& sizes,
                        const Json& facts, bool has_constant_weights, const std::string& place) {
  Workload workload{.sizes = sizes, .cost = {.bytes = facts["least_bytes"]}};
  for (const Json& input : facts["inputs"]) {
    workload.inputs.push_back(ReadSpec(input, place));
    workload.inputs.back().is_constant = has_constant_weights && input["weight"] == true;
  }
  for (const Json& result : facts["results"]) workload.outputs.push_back(ReadSpec(result, place));
  if (workload.inputs.empty() || workload.outputs.empty()) {
    throw Error("{}: its Model must take at least one tensor, and return one", place);
  }
  const double larger_side = std::max(Workload{.inputs = workload.inputs}.Bytes(),
                                      Workload{.outputs = workload.outputs}.Bytes());
  RequireRoom(place, workload.Bytes() + (kCopies - 1) * larger_side, CurrentLimits().free_bytes);
  workload.arguments = facts["arguments"];
  workload.oracle = std::make_shared<PythonOracle>(std::move(problem), workload, facts);
  return workload;
}

}  // namespace kerneldb::engine
