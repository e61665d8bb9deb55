// Bundles: many runs, with all that they refer to, as one JSON file that can be sent to someone.
//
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
//
// As JSON Lines it may be of any size. Each line between the first and the last is then a bundle
// that may refer to earlier lines, and the last line shows that the file was not cut short.
//
// The reader believes nothing that it can check: every digest and signature is computed afresh.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/containers.h"
#include "base/text_file.h"
#include "db/bundle/schema.h"
#include "db/model/batch.h"
#include "db/store/records.h"

namespace kerneldb::bundle {

inline constexpr std::string_view kFirstBundleLine = R"({"bundleVersion":1})";
inline constexpr std::string_view kLastBundleLine = R"({"end":true})";

enum class BundleForm {
  kDocument,
  kLines,
  kPlain,  // Nothing but what KernelIndex's submission document has.
};

// Hands the bundle to `write` a piece at a time, with one entry on each line. `progress` is told
// what fraction of the runs is done.
void WriteBundle(const store::Database& database, const store::Selection& selection,
                 BundleForm form, const std::function<void(std::string_view)>& write,
                 const std::function<void(double)>& progress);

// Writes an implementation's source into `folder`, and returns the files' paths, the main one
// first. The paths may be a stranger's, so nothing is written outside the folder, through a link,
// or over a file that has other content.
std::vector<Path> WriteSource(const Implementation& implementation, const Path& folder);

// Returns whether this is a manifest, a {run, protocol, environment}, a bundle, or a list of such.
bool IsManifestDocument(const Json& document);
// Returns whether a file that starts with `head` is a bundle in JSON Lines.
bool IsBundleLines(std::string_view head);

// Adds to the run the signatures of a DSSE envelope. Throws an Error unless they all hold, and are
// of this run and its notes.
void ReadRunEnvelope(Json& envelope, const Place& place, Run& run);

// Turns bundles and their parts into batches of bounded size, of which none refers to a later one.
// A fault is an Error that names its place in the file.
class BundleReader {
 public:
  explicit BundleReader(std::function<void(Batch)> take) : take_(std::move(take)) {}

  // Reads one of the things that IsManifestDocument lists, and takes the JSON apart. A lone
  // implementation names no project, and is given none.
  void Read(Json& part, const Place& place);
  // Reads all of a bundle in JSON Lines. `name` is for messages.
  void ReadLines(TextStream& lines, const std::string& name);
  // Hands over the last batch.
  void Finish();

 private:
  // Each run brings its protocol and environment, which need checking only once.
  struct CheckedRecord {
    Digest digest;
    std::optional<std::string> host;  // The one that an environment names.
  };

  void ReadBundle(Json& bundle, const Place& place);
  void ReadSource(Json& entry, const Place& place);
  void ReadProject(Json& manifest, const Place& place);
  void ReadImplementationEntry(Json& entry, const Place& place);
  void ReadArtifact(Json& entry, const Place& place);
  // `texts` has those of the entry's members that are not parsed yet.
  void ReadRunEntry(Json& entry, const Place& place, std::span<const RawMember> texts = {});
  const CheckedRecord& ReadOnce(Json& manifest, std::string_view unparsed, Kind kind,
                                const Place& place);
  void ReadManifest(Json& manifest, const Place& place);
  void AddRun(Run run, const Place& place);
  void CountEntry();

  std::function<void(Batch)> take_;
  Batch batch_;
  size_t entries_ = 0;  // Read since the last batch was handed over.
  std::map<std::string, Source> sources_;
  std::map<std::string, Record> projects_;
  std::map<Kind, Memo<std::string, CheckedRecord, 2'000>> checked_;  // By their text.
};

}  // namespace kerneldb::bundle
