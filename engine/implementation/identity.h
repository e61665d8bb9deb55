// What an implementation's record is made from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/model/record.h"
#include "engine/system/files.h"

namespace kerneldb::engine {

struct Identity {
  std::string entrant;
  std::string project;
  std::string language;
  std::string interface = "kerneldb_v1";
  std::optional<std::string> commit;
  std::vector<SourceFile> files;  // The main file first.
  bool is_binary = false;         // The one file identifies it, but is not stored.
  std::string flags;
  std::map<std::string, std::string> tools;  // The compiler's and libraries' versions.
  std::optional<int64_t> sample;             // Of a campaign.
};

// What the user calls an implementation.
struct Naming {
  std::optional<std::string> entrant;  // Else its file's stem.
  std::optional<std::string> project;  // Else that of its Origin.
  std::optional<int64_t> sample;       // A campaign's, which has no Origin and so needs a project.
};

// All but what depends on the language.
Identity UserIdentity(const Path& main, const Naming& naming, std::vector<SourceFile> files);

// Throws an Error unless the files around `main` are still what the record will say.
void RequireUnchanged(const Path& main, const Identity& identity);

}  // namespace kerneldb::engine
