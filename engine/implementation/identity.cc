#include "engine/implementation/identity.h"

#include "engine/implementation/origin.h"

namespace kerneldb::engine {

Identity UserIdentity(const Path& main, const Naming& naming, std::vector<SourceFile> files) {
  const Origin origin = naming.sample ? Origin() : FindOrigin(main, files);
  return {.entrant = naming.entrant.value_or(main.stem()),
          .project = naming.project.value_or(origin.project),
          .commit = origin.commit,
          .files = std::move(files),
          .sample = naming.sample};
}

void RequireUnchanged(const Path& main, const Identity& identity) {
  for (const SourceFile& file : identity.files) {
    RequireUnchanged(main.parent_path() / file.path, file.content);
  }
}

}  // namespace kerneldb::engine
