// The implementation record of an entrant that another harness measured.
#pragma once

#include <optional>
#include <string>

#include "db/model/record.h"

namespace kerneldb {

struct ImportedEntrant {
  std::string name;
  std::string project;
  std::string language;
  std::optional<std::string> symbol;
  std::optional<std::string> version;
  std::optional<SourceFile> source;
};

Implementation ImplementationOf(ImportedEntrant entrant, const Record& operation);

}  // namespace kerneldb
