#include "query/output/spool.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "db/model/error.h"

namespace kerneldb::query {
namespace {

[[noreturn]] void FailToSpool() {
  throw Error("cannot hold the output in a temporary file: {}; set TMPDIR to a folder with room",
              std::strerror(errno));
}

std::FILE* OpenNamelessFile() {
  std::error_code ignored;
  std::string name = std::filesystem::temp_directory_path(ignored) / "kerneldb-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) FailToSpool();
  unlink(name.c_str());
  return fdopen(descriptor, "w+");
}

}  // namespace

void Spool::Add(std::string_view line) {
  constexpr size_t kMostInMemory = 8 << 20;
  const size_t size = line.size();
  memory_.append(reinterpret_cast<const char*>(&size), sizeof size).append(line);
  if (memory_.size() > kMostInMemory) Spill();
}

void Spool::Spill() {
  if (!file_) file_.reset(OpenNamelessFile());
  if (!file_ || std::fwrite(memory_.data(), memory_.size(), 1, file_.get()) != 1 ||
      std::fflush(file_.get()) != 0) {
    FailToSpool();
  }
  memory_.clear();
}

void Spool::Replay(const std::function<void(std::string_view)>& take) {
  size_t size = 0;
  if (file_) {
    std::rewind(file_.get());
    for (std::string line; std::fread(&size, sizeof size, 1, file_.get()) == 1; take(line)) {
      line.resize(size);
      if (std::fread(line.data(), 1, size, file_.get()) != size) FailToSpool();
    }
  }
  for (std::string_view rest = memory_; !rest.empty(); rest.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, rest.data(), sizeof size);
    take(rest.substr(sizeof size, size));
  }
}

}  // namespace kerneldb::query
