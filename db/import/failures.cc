#include "db/import/failures.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace kerneldb {
namespace {

// These are phrases of CUDA, HIP, PyTorch, Modal and the harnesses. Single words would also be
// found in the source that a compiler's message quotes.

constexpr std::string_view kOfMemory[] = {"out of memory",
                                          "outofmemoryerror",
                                          "cudaerrormemoryallocation",
                                          "std::bad_alloc",
                                          "cublas_status_alloc_failed",
                                          "cannot allocate memory",
                                          "can't allocate memory",
                                          "out of resource"};

constexpr std::string_view kOfTime[] = {"timed out", "timeouterror", "timeoutexpired",
                                        "hit its timeout", "(timeout)"};

constexpr std::string_view kOfMachine[] = {"gpu not attached",
                                           "cuda is not available",
                                           "no cuda gpus are available",
                                           "no hip gpus are available",
                                           "no cuda-capable device is detected",
                                           "is/are busy or unavailable",
                                           "cudaerrornodevice",
                                           "cudaerrordevicesunavailable",
                                           "cuda driver version is insufficient",
                                           "found no nvidia driver",
                                           "uncorrectable ecc error",
                                           "no space left on device",
                                           "disk quota exceeded",
                                           "fallen off the bus",
                                           "future was none"};

const std::string_view* FindPhrase(std::string_view message,
                                   std::span<const std::string_view> phrases) {
  const std::string lower = Lower(message);
  const auto found =
      std::ranges::find_if(phrases, [&](auto phrase) { return lower.find(phrase) != lower.npos; });
  return found == phrases.end() ? nullptr : &*found;
}

}  // namespace

Status StatusOfError(std::string_view message, Status otherwise) {
  const bool is_stray_access = Lower(message).find("out of memory bounds") != message.npos;
  if ((FindPhrase(message, kOfMemory) != nullptr && !is_stray_access) || Fold(message) == "oom" ||
      Fold(message) == "cudaoom") {
    return Status::kResourceExceeded;
  }
  const bool is_late = FindPhrase(message, kOfTime) != nullptr || Fold(message) == "timeout";
  return is_late ? Status::kTimeout : otherwise;
}

std::optional<std::string> MachineFaultIn(std::string_view message) {
  for (const std::string& line : Split(message, '\n')) {
    const std::string_view* phrase = FindPhrase(line, kOfMachine);
    if (phrase == nullptr) continue;
    const size_t start = Lower(line).find(*phrase);
    if (Lower(line).find("warning") > start) return line.substr(start, phrase->size());
  }
  return std::nullopt;
}

bool SkipIfMachineFailed(std::string_view message, std::string_view entry, ImportSink& sink) {
  const std::optional<std::string> fault = MachineFaultIn(message);
  if (!fault) return false;
  sink.Skip(1, "the harness's machine failed, which is no kernel's fault");
  sink.WarnOnce(fmt::format("was not measured, because the machine failed: \"{}\"", *fault), entry);
  return true;
}

}  // namespace kerneldb
