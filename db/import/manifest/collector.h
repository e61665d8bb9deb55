// Imports manifests and bundles. Those of one import may refer to one another in any order, so all
// but kerneldb's own bundles, which need nothing else, are held until every file has been read.
#pragma once

#include <string>
#include <vector>

#include "db/import/importer.h"
#include "db/import/manifest/bundle.h"
#include "db/model/json.h"

namespace kerneldb::manifest {

// A manifest, a {run, protocol, environment}, a bundle, or a list of such.
bool IsManifestDocument(const Json& document);

class Collector {
 public:
  Collector(const ImportOptions& options, ImportSink& sink) : options_(options), sink_(sink) {}

  // Takes the JSON apart.
  void Add(Json& document, const std::string& file_name);
  void Finish();

 private:
  struct HeldFile {
    std::string name;
    std::vector<Batch> batches;
    std::vector<std::string> skipped_kinds;
  };

  const ImportOptions& options_;
  ImportSink& sink_;
  std::vector<HeldFile> files_;
};

}  // namespace kerneldb::manifest
