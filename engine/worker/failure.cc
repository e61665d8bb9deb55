#include "engine/worker/failure.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <cstring>

#include "base/json.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/units.h"
#include "db/model/codec.h"

namespace kerneldb::engine {

WorkerLimits WorkerLimits::WithFreeMemory(double timeout_seconds) {
  return {timeout_seconds, static_cast<int64_t>(kShareOfFreeMemory * CurrentLimits().free_bytes)};
}

Failure Meddling() {
  return {Status::kPolicyViolation, "interfered with the worker's channel to the runner"};
}

std::vector<Diagnostic> Tidied(std::vector<Diagnostic> diagnostics) {
  constexpr size_t kMostDiagnostics = 20;
  constexpr size_t kLongestDiagnostic = 1000;
  diagnostics.resize(std::min(diagnostics.size(), kMostDiagnostics));
  for (Diagnostic& each : diagnostics) {
    each.file = Shorten(ValidUtf8(each.file), kLongestDiagnostic);
    each.message = Shorten(ValidUtf8(each.message), kLongestDiagnostic);
  }
  return diagnostics;
}

namespace {

// The first lines of the reports of AddressSanitizer, UBSan and compute-sanitizer.
constexpr std::string_view kAsanMark = "ERROR: AddressSanitizer: ";
constexpr std::string_view kUbsanMark = ": runtime error: ";
constexpr std::string_view kGpuSanitizerMark = "========= ";

std::string GistOfReport(std::string_view log) {
  for (const std::string& line : Split(log, '\n')) {
    if (const size_t at = line.find(kAsanMark); at != line.npos) {
      std::string kind = line.substr(at + kAsanMark.size());
      kind = kind.substr(0, std::min(kind.find(" on "), kind.find(':')));
      return "AddressSanitizer: " +
             (kind == "use-after-poison" ? "an access beside a tensor" : kind);
    }
    if (const size_t at = line.find(kUbsanMark); at != line.npos) {
      return "UBSan: " + line.substr(at + kUbsanMark.size());
    }
    if (line.starts_with(kGpuSanitizerMark) && !line.ends_with("COMPUTE-SANITIZER")) {
      return "compute-sanitizer: " + line.substr(kGpuSanitizerMark.size());
    }
  }
  return "";
}

// PyTorch has no type for 4-bit integers, so a module gives their bytes.
bool IsAsBytes(const Json& given, const HostTensor& output) {
  return IsPacked(output.dtype) && given["dtype"] == "uint8" &&
         given["shape"] == Json(output.Storage().shape);
}

Failure FailureOfStatus(const Json& request, const Json& reply) {
  const Json& status = reply["status"];
  const std::string message = reply["message"];
  if (status == "violation") return {Status::kPolicyViolation, message};
  if (status == "compile_error" && request["do"] == "load") return {Status::kCompileError, message};
  if (status == "out_of_memory") {
    return {Status::kResourceExceeded, "ran out of memory: " + message};
  }
  if (status == "unsupported") {
    return {Status::kRuntimeError, "answered \"unsupported\", which only set-up may: " + message};
  }
  return {Status::kRuntimeError, message.empty() ? "returned an error" : message};
}

Failure FailureOfReply(const Json& request, const Json& reply) try {
  Failure failure = FailureOfStatus(request, reply);
  failure.diagnostics = Tidied(
      Decode<std::vector<Diagnostic>>(reply.value("diagnostics", Json::array()), "diagnostics"));
  return failure;
} catch (const Error&) {
  return Meddling();
}

void RequireOutputTypes(const Json& given, std::span<const HostTensor> outputs) {
  if (!given.is_array()) throw Meddling();
  if (given.size() != outputs.size()) {
    throw Failure{Status::kIncorrectShape,
                  fmt::format("gave {}, but the operation has {}", Count(given.size(), "output"),
                              outputs.size())};
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    Json output = given[i];
    if (!output.is_object() || !output.contains("shape") || !output.contains("dtype")) {
      throw Meddling();
    }
    if (IsAsBytes(output, outputs[i])) continue;
    if (output["shape"] != Json(outputs[i].shape)) {
      throw Failure{Status::kIncorrectShape,
                    fmt::format("{} has shape {}, but should have {}", outputs[i].name,
                                Join(Split(CompactJson(output["shape"]), ','), ", "),
                                FormatShape(outputs[i].shape))};
    }
    if (output["dtype"] != DTypeName(outputs[i].dtype)) {
      throw Failure{Status::kIncorrectDtype,
                    fmt::format("{} has type {}, but should have \"{}\"", outputs[i].name,
                                CompactJson(output["dtype"]), DTypeName(outputs[i].dtype))};
    }
  }
}

}  // namespace

size_t StartOfReport(std::string_view log) {
  const size_t mark =
      std::min({log.find(kAsanMark), log.find(kUbsanMark), log.find(kGpuSanitizerMark)});
  return mark == log.npos ? mark : log.rfind('\n', mark) + 1;
}

void RequireGoodReply(const Json& request, Json& reply, const Tensors* tensors) {
  if (!reply["message"].is_string()) reply["message"] = "";
  if (reply.contains("outputs")) {
    if (tensors == nullptr) throw Meddling();
    RequireOutputTypes(reply["outputs"], tensors->outputs().tensors);
  }
  const Json& status = reply["status"];
  if (status == "ok" || (status == "unsupported" && request["do"] == "set_up")) return;
  throw FailureOfReply(request, reply);
}

Failure FailureOfDeath(const ProcessState& state, const WorkerLimits& limits,
                       std::string_view log) {
  switch (state.kind) {
    case ProcessState::kTimedOut:
      return {Status::kTimeout,
              fmt::format("did not return within {} s (--timeout)", limits.timeout_seconds)};
    case ProcessState::kOutOfMemory:
      return {Status::kResourceExceeded, fmt::format("ran out of memory, of which it had {}",
                                                     FormatQuantity(limits.memory_bytes, "bytes"))};
    case ProcessState::kExited:
      if (state.number == kSanitizerStatus && !GistOfReport(log).empty()) {
        return {Status::kRuntimeError, GistOfReport(log)};
      }
      return {Status::kRuntimeError, fmt::format("exited with status {}", state.number)};
    case ProcessState::kSignalled:
      if (state.number == SIGABRT && log.find("std::bad_alloc") != log.npos) {
        return {Status::kResourceExceeded, "ran out of memory: std::bad_alloc"};
      }
      return {Status::kRuntimeError,
              fmt::format("crashed with signal {} ({})", state.number, strsignal(state.number))};
    case ProcessState::kStopped:
      break;
  }
  return Meddling();
}

Failure FailureOfFault(const Json& fault, const Tensors& tensors) {
  const bool in_inputs = fault.value("fault", Json()) == "inputs";
  const TensorBlock& block = in_inputs ? tensors.inputs() : tensors.outputs();
  const int64_t offset = fault["offset"];
  const std::string place = block.Locate(offset);
  if (offset < 0 || offset >= std::ssize(block.arena.bytes())) {
    return {Status::kRuntimeError, "crashed on an access out of bounds, " + place};
  }
  if (!in_inputs || fault.value("in_call", Json()) != true) {
    return {Status::kPolicyViolation,
            "touched " + place + " outside a call; all work must start and end within one"};
  }
  // A write would have faulted on the aligned tensors, which come first.
  if (block.layout == Layout::kFenced && !block.IsInsideTensor(offset)) {
    return {Status::kPolicyViolation,
            "read out of bounds, " + place + "; a last vector needs a masked or partial load"};
  }
  return {Status::kPolicyViolation, block.IsInsideTensor(offset)
                                        ? "wrote to the input " + place + "; inputs are read-only"
                                        : "wrote out of bounds, " + place};
}

}  // namespace kerneldb::engine
