#include "db/import/entrant.h"

#include <nlohmann/json.hpp>

#include "db/model/text.h"

namespace kerneldb {

Implementation ImplementationOf(ImportedEntrant entrant, const Record& operation) {
  const Json variant = {
      {"name", "default"},
      {"install", {{"kind", "source"}}},
      {"requirements", {{"project", entrant.project}, {"entrant", entrant.name}}}};
  Json spec = {{"projectRevision", Json::object()},
               {"operation", {{"specDigest", operation.digest.Text()}}},
               {"callable", {{"language", entrant.language}}},
               {"support", {{"hardwareArchitectures", Json::array()}, {"dtypes", Json::array()}}},
               {"buildVariants", Json::array({variant})},
               {"licensing", Json::object()}};
  if (entrant.symbol) spec["callable"]["symbol"] = *entrant.symbol;
  if (entrant.version) spec["projectRevision"]["version"] = *entrant.version;
  std::vector<SourceFile> files;
  if (entrant.source) {
    const auto& [path, content] = files.emplace_back(std::move(*entrant.source));
    spec["source"] = {{"contentDigest", SourceDigest(files).Text()}, {"fileName", path}};
    if (!content.empty()) spec["source"]["sizeBytes"] = content.size();
  }
  const Json metadata = {{"name", Slug(entrant.name)}, {"title", entrant.name}};
  return {MakeRecord(Kind::kImplementation, metadata, spec), MakeProject(entrant.project),
          std::move(files)};
}

}  // namespace kerneldb
