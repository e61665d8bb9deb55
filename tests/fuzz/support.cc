#include "tests/fuzz/support.h"

#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include "db/bundle/manifest.h"

namespace kerneldb::fuzz {

void Require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(fmt::format("this does not hold: {}", property));
}

void RequireImportable(const Record& record) {
  Json exported = Manifest(record);
  Require(bundle::ReadRecord(exported, bundle::Place("its export")).digest == record.digest,
          "an exported record keeps its digest");
}

// In memory, so that a crash leaves nothing behind.
std::filesystem::path FileOf(std::string_view bytes) {
  static const int kFile = memfd_create("input", MFD_CLOEXEC);
  Require(
      ftruncate(kFile, 0) == 0 && pwrite(kFile, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the input can be written");
  return fmt::format("/proc/self/fd/{}", kFile);
}

}  // namespace kerneldb::fuzz
