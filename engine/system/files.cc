#include "engine/system/files.h"

#include <fcntl.h>

#include <array>
#include <cstring>

#include "db/model/error.h"
#include "engine/system/descriptor.h"

namespace kerneldb::engine {

std::optional<std::string> TryReadFile(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return std::nullopt;
  std::string content;
  std::array<char, 16384> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) return std::nullopt;
    content.append(block.data(), count);
  }
  return content;
}

void WriteWholeFile(const Path& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  do {
    const ssize_t count = file.get() < 0 ? -1 : write(file.get(), content.data(), content.size());
    if (count < 0) throw Error("{}: cannot write it: {}", path.string(), std::strerror(errno));
    content.remove_prefix(count);
  } while (!content.empty());
}

void RequireUnchanged(const Path& path, std::string_view content) {
  if (TryReadFile(path) == content) return;
  throw Error("{} changed while kerneldb was using it; run the command again", path.string());
}

}  // namespace kerneldb::engine
