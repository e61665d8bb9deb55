#include "engine/system/folders.h"

#include <cstdlib>
#include <cstring>

#include "db/model/error.h"
#include "engine/system/settings.h"

namespace kerneldb::engine {
namespace {

Path Prefix() {
  const Path program = std::filesystem::read_symlink("/proc/self/exe");
  for (Path up = program.parent_path(); up.has_relative_path(); up = up.parent_path()) {
    if (is_directory(up / "lib/kerneldb")) return up;
  }
  throw Error("there is no lib/kerneldb beside {}; keep bin/, lib/ and include/ together",
              program.parent_path().string());
}

Path UserFolder(const char* variable, const char* under_home) {
  const Path named = EnvironmentVariable(variable).value_or("");
  if (named.is_absolute()) return named / "kerneldb";
  return Path(EnvironmentVariable("HOME").value_or("/nonexistent")) / under_home / "kerneldb";
}

}  // namespace

Path LibraryFolder() { return Prefix() / "lib/kerneldb"; }
Path IncludeFolder() { return Prefix() / "include"; }
Path CacheFolder() { return UserFolder("XDG_CACHE_HOME", ".cache"); }
Path StateFolder() { return UserFolder("XDG_STATE_HOME", ".local/state"); }

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "kerneldb-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Error("{}: cannot make this folder: {}; set TMPDIR", name, std::strerror(errno));
  }
  path_ = std::filesystem::absolute(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace kerneldb::engine
