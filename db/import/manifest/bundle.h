// A bundle is KernelIndex's submission document:
//
//   {projects, operations, workloads, implementations: [{projectSlug, manifest}],
//    runs: [{run, protocol, environment}]}
//
// One that has `bundleVersion` is kerneldb's, refers to nothing outside itself, and adds:
//
//   sources:          [{slug, title, license}]
//   implementations:  files: [{path, text | base64}]
//   artifacts:        [{digest, text | base64}]
//   runs:             digest, notes, derivedMetadata, envelopes: [DSSE]
//   statements:       [{statement, envelope: DSSE}]
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "db/import/importer.h"
#include "db/import/manifest/place.h"
#include "db/model/memo.h"
#include "db/model/outline.h"

namespace kerneldb::manifest {

// Turns bundles and their parts into batches, of which none refers to a later one.
class BundleReader {
 public:
  BundleReader(const ImportOptions& options, std::function<void(Batch)> take);

  // These take the JSON apart.
  void ReadBundle(Json& bundle, const Place& place);
  // `texts` has those of the entry's members that are not parsed yet.
  void ReadRunEntry(Json& entry, const Place& place, std::span<const RawMember> texts = {});
  // An implementation gets no project here.
  void ReadManifest(Json& manifest, const Place& place);

  // Hands over a batch, once enough entries are counted. ReadBundle counts its own.
  void CountEntry();
  // Hands over the last batch.
  void Finish();

 private:
  // Each run carries its protocol and environment, which need checking only once.
  struct Carried {
    Digest digest;
    std::optional<std::string> host;  // That an environment names.
  };

  void ReadSource(Json& entry, const Place& place);
  void ReadProject(Json& manifest, const Place& place);
  void ReadImplementationEntry(Json& entry, const Place& place);
  void ReadArtifact(Json& entry, const Place& place);
  const Carried& ReadCarried(Json& manifest, std::string_view unparsed, Kind kind,
                             const Place& place);
  void AddRun(Run run, const Place& place);

  const ImportOptions& options_;
  std::function<void(Batch)> take_;
  Batch batch_;
  size_t entries_ = 0;  // Read since the last batch was handed over.
  std::map<std::string, Source> sources_;
  std::map<std::string, Record> projects_;
  std::map<Kind, Memo<std::string, Carried, 2'000>> carried_;  // By their text.
};

}  // namespace kerneldb::manifest
