#include "db/import/manifest/collector.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "db/import/json_file.h"
#include "db/import/manifest/bundle.h"
#include "db/import/manifest/pinned.h"
#include "db/model/error.h"
#include "db/model/facts.h"
#include "db/model/text.h"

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

// A lone implementation does not name its project, so that is the best guess that there is.
std::pair<Record, const char*> GuessProject(const Record& implementation,
                                            const std::vector<Record>& projects) {
  const Json spec = Json::parse(implementation.spec);
  const auto named = spec.value(Json::json_pointer("/buildVariants/0/requirements/project"), "");
  if (!named.empty()) return {MakeProject(named), nullptr};
  const std::string repository = spec["projectRevision"].value("repository", "");
  for (const Record& project : projects) {
    if (!repository.empty() && Json::parse(project.spec).value("repository", "") == repository)
      return {project, nullptr};
  }
  if (projects.size() == 1) return {projects.front(), "the only one in this import"};
  const std::string name =
      Split(repository.substr(0, repository.find_last_not_of('/') + 1), '/').back();
  if (!name.empty()) return {MakeProject(name), "its repository's name"};
  return {MakeProject("unknown"), "since the manifest names none"};
}

void GiveProjects(Batch& batch, const ImportOptions& options, ImportSink& sink) {
  for (Implementation& implementation : batch.implementations) {
    if (!implementation.project.spec.empty()) continue;
    const auto [project, reason] =
        options.project ? std::pair<Record, const char*>(MakeProject(*options.project), nullptr)
                        : GuessProject(implementation.record, batch.projects);
    if (reason != nullptr) sink.Assume({"project", ProjectName(project), reason, "--project"});
    implementation.project = project;
  }
}

}  // namespace

bool IsManifestDocument(const Json& document) {
  const Json& first = document.is_array() && !document.empty() ? document.front() : document;
  return IsLoneManifest(first) || IsRunEntry(first) || IsBundle(first);
}

bool IsBundleLines(std::string_view head) {
  return Trim(head.substr(0, head.find('\n'))) == kFirstBundleLine;
}

void ImportBundleLines(InputStream& input, const ImportFile& file) {
  file.sink.BeginFile(file.Name());
  BundleReader reader(file.options, [&](Batch batch) { file.sink.Add(std::move(batch)); });
  bool has_ended = false;
  while (const std::optional<std::string_view> line = input.NextLine()) {
    if (Trim(*line).empty()) continue;
    has_ended = Trim(*line) == kLastBundleLine;
    if (has_ended) continue;
    const std::string place = fmt::format("{}: line {}", file.Name(), input.line_number());
    Json part = ParseJsonLine(*line, place);
    reader.ReadBundle(part, Place(place));
  }
  if (!has_ended) {
    throw Error("{}: the last line, {}, is missing, so the file is truncated; copy it again",
                file.Name(), kLastBundleLine);
  }
  reader.Finish();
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
