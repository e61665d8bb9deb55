#include "engine/coordinator.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/machine.h"
#include "base/text.h"

namespace kerneldb::engine {

bool Coordinator::Claim(const std::string& name) const {
  return !divides_work || create_directory(folder.value() / Digest::Of(name).Hex());
}

bool Coordinator::Reserve(const std::string& name, const std::string& owner) const {
  if (!folder) return true;
  const Path link = *folder / Digest::Of(name).Hex(), target = Digest::Of(owner).Hex();
  std::error_code exists;
  create_symlink(target, link, exists);
  return read_symlink(link) == target;
}

std::optional<int64_t> Coordinator::ImportId() const {
  return folder ? ParseInteger(ReadSetting(*folder / "import")) : std::nullopt;
}

void Coordinator::Write(store::Import& import, const std::function<void()>& write) const {
  if (!folder) return write();
  const Descriptor lock(open(folder->c_str(), O_RDONLY | O_CLOEXEC));
  flock(lock.get(), LOCK_EX);
  const std::optional<int64_t> known = import.id = ImportId();
  write();
  if (!known && import.id) ReplaceFile(*folder / "import", std::to_string(*import.id));
}

}  // namespace kerneldb::engine
