#include "db/import/manifest/collector.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "db/import/json_file.h"
#include "db/import/manifest/pinned.h"
#include "db/import/manifest/projects.h"

namespace kerneldb::manifest {
namespace {

bool IsLoneManifest(const Json& json) {
  return json.is_object() && json.contains("kind") &&
         (TextMember(json, "apiVersion").value_or("").starts_with("kernelindex") ||
          ParseKind(TextMember(json, "kind").value_or("")));
}

bool IsRunEntry(const Json& json) { return json.contains("run") && IsLoneManifest(json["run"]); }

bool IsBundle(const Json& json) {
  if (json.contains("bundleVersion")) return true;
  size_t lists = 0;
  for (const char* key : {"projects", "operations", "workloads", "implementations", "runs"}) {
    if (!json.contains(key) || !json[key].is_array()) continue;
    ++lists;
    const Json& entries = json[key];
    if (!entries.empty() && (IsLoneManifest(entries[0]) || IsRunEntry(entries[0]) ||
                             entries[0].contains("projectSlug"))) {
      return true;
    }
  }
  return lists == 5;
}

bool IsOfServing(std::string_view kind) {
  return kind.starts_with("Serving") || kind == "ModelRevision";
}

template <class T>
void MoveAll(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(std::exchange(from, {}), std::back_inserter(to));
}

}  // namespace

bool IsManifestDocument(const Json& document) {
  const Json& first = document.is_array() && !document.empty() ? document.front() : document;
  return IsLoneManifest(first) || IsRunEntry(first) || IsBundle(first);
}

void Collector::Add(Json& document, const std::string& file_name) {
  const Place root(file_name);
  if (document.contains("bundleVersion")) {
    sink_.BeginFile(file_name);
    BundleReader reader(options_, [&](Batch batch) { sink_.Add(std::move(batch)); });
    reader.ReadBundle(document, root);
    return reader.Finish();
  }

  HeldFile& file = files_.emplace_back(file_name);
  BundleReader reader(options_, [&](Batch batch) { file.batches.push_back(std::move(batch)); });
  const auto read = [&](Json& json, const Place& place) {
    const std::string kind = TextMember(json, "kind").value_or("");
    if (IsOfServing(kind)) return file.skipped_kinds.push_back(kind);
    if (IsBundle(json)) return reader.ReadBundle(json, place);
    if (json.contains("run") || !json.is_object()) return reader.ReadRunEntry(json, place);
    reader.ReadManifest(json, place);
  };
  if (!document.is_array()) read(document, root);
  for (size_t i = 0; document.is_array() && i < document.size(); ++i) read(document[i], {root, i});
  reader.Finish();
}

void Collector::Finish() {
  if (files_.empty()) return;
  // The records that runs share go first, all together.
  Batch shared;
  std::vector<const Run*> runs;
  for (HeldFile& file : files_) {
    for (Batch& batch : file.batches) {
      for (const Kind kind : {Kind::kProject, Kind::kOperation, Kind::kWorkload, Kind::kProtocol,
                              Kind::kEnvironment}) {
        MoveAll(batch.RecordsOf(kind), shared.RecordsOf(kind));
      }
      MoveAll(batch.implementations, shared.implementations);
      for (const Run& run : batch.runs) runs.push_back(&run);
    }
  }
  AddPinnedRecords(runs, shared);

  for (HeldFile& file : files_) {
    sink_.BeginFile(file.name);
    if (&file == &files_.front()) {
      GiveProjects(shared, options_, sink_);
      sink_.Add(std::exchange(shared, {}));
    }
    for (Batch& batch : file.batches) sink_.Add(std::move(batch));
    for (const std::string& kind : file.skipped_kinds) {
      sink_.Skip(1, kind + " is about serving a model, and kerneldb keeps kernels' records");
    }
  }
}

}  // namespace kerneldb::manifest
