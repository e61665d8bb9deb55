#include "engine/rerun/remembered.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <tuple>

#include "engine/system/descriptor.h"
#include "engine/system/folders.h"

namespace kerneldb::engine {
namespace {

Path RememberedList() { return StateFolder() / "sources"; }

std::string RememberedLine(std::span<const SourceFile> files, const std::string& flags) {
  return fmt::format("{} {}\n", SourceDigest(files).Text(), Digest::Of(flags).Text());
}

}  // namespace

bool IsRemembered(std::span<const SourceFile> files, const std::string& flags) {
  const std::string lines = TryReadFile(RememberedList()).value_or("");
  return lines.find(RememberedLine(files, flags)) != std::string::npos;
}

void RememberSource(std::span<const SourceFile> files, const std::string& flags) {
  if (IsRemembered(files, flags)) return;
  const std::string line = RememberedLine(files, flags);
  const Path list = RememberedList();
  // Failing to write only means that the user is asked for --trust-source later.
  std::error_code ignored;
  create_directories(list.parent_path(), ignored);
  const Descriptor file(open(list.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  std::ignore = write(file.get(), line.data(), line.size());
}

}  // namespace kerneldb::engine
