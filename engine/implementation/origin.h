// Whose a user's source files are.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "db/model/record.h"
#include "engine/system/files.h"

namespace kerneldb::engine {

struct Origin {
  std::string project;                // The git repository's name, else the user's.
  std::optional<std::string> commit;  // Only if it holds the files as they are.
};
Origin FindOrigin(const Path& main, std::span<const SourceFile> files);

}  // namespace kerneldb::engine
