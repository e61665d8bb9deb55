// Manifests and bundles, which db/bundle reads. Those of one import may refer to one another in any
// order, so all but kerneldb's own bundles, which need nothing else, are held until the end.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "db/bundle/bundle.h"
#include "db/import/formats.h"
#include "db/kernelbench/catalog.h"

namespace kerneldb {

namespace {

// With the reason for it, unless the manifest leaves no doubt.
std::pair<Record, const char*> GuessProject(const Record& implementation,
                                            const std::vector<Record>& projects) {
  auto spec = SpecOf<ImplementationSpec>(implementation);
  const std::string named =
      spec.build_variants.empty() ? "" : spec.build_variants.front().requirements["project"];
  if (!named.empty()) return {MakeProject(named), nullptr};

  const std::string repository = spec.repository.value_or("");
  for (const Record& project : projects) {
    if (!repository.empty() && SpecOf<ProjectSpec>(project).repository == repository) {
      return {project, nullptr};
    }
  }
  if (projects.size() == 1) return {projects.front(), "the only one in this import"};
  const std::string name =
      Split(repository.substr(0, repository.find_last_not_of('/') + 1), '/').back();
  if (!name.empty()) return {MakeProject(name), "its repository's name"};
  return {MakeProject("unknown"), "since the manifest names none"};
}

// A lone implementation does not name its project, so that has to be given or guessed.
void GiveProjects(Batch& batch, const Options& options, ImportSink& sink) {
  const std::optional<std::string> given = options.Text("project");
  for (Implementation& implementation : batch.implementations) {
    if (!implementation.project.spec.empty()) continue;
    const auto [project, reason] =
        given ? std::pair<Record, const char*>(MakeProject(*given), nullptr)
              : GuessProject(implementation.record, batch.projects);
    if (reason != nullptr) {
      sink.Assume({"project", SpecOf<ProjectSpec>(project).name, reason, "--project"});
    }
    implementation.project = project;
  }
}

bool IsOfServing(std::string_view kind) {
  return kind.starts_with("Serving") || kind == "ModelRevision";
}

template <class T>
void MoveAll(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(std::exchange(from, {}), std::back_inserter(to));
}

struct HeldFile {
  std::string name;
  std::vector<Batch> batches;
  std::vector<std::string> skipped_kinds;
};

using HeldFiles = std::vector<HeldFile>;

Json& DocumentOf(Content& content) {
  Json& yaml = content.AsYaml(kManifestTelltale);
  return yaml.is_null() ? content.AsJson() : yaml;
}

// Hands each batch to `take`, with the host that --host names.
bundle::BundleReader ReaderFor(const ImportFile& file, std::function<void(Batch)> take) {
  return bundle::BundleReader([&file, take = std::move(take)](Batch batch) {
    if (const auto host = file.options.Text("host")) {
      batch.corrects_notes = true;
      ChangeNotes(batch, file.Name(), [&](Run& run) { run.provenance.host = host; });
    }
    take(std::move(batch));
  });
}

void Hold(Json& document, const ImportFile& file) {
  file.sink.PostponeFile();
  HeldFile& held = file.state.Get<HeldFiles>().emplace_back(file.Name());
  auto reader = ReaderFor(file, [&](Batch batch) { held.batches.push_back(std::move(batch)); });
  const auto read = [&](Json& part, const bundle::Place& place) {
    const std::string kind = TextMember(part, "kind").value_or("");
    IsOfServing(kind) ? held.skipped_kinds.push_back(kind) : reader.Read(part, place);
  };
  const bundle::Place root(held.name);
  if (!document.is_array()) read(document, root);
  for (size_t i = 0; document.is_array() && i < document.size(); ++i) read(document[i], {root, i});
  reader.Finish();
}

}  // namespace

bool IsManifests(const ImportFile& file) {
  Content& content = file.content;
  return bundle::IsBundleLines(content.head()) || bundle::IsManifestDocument(DocumentOf(content));
}

void ImportManifests(const ImportFile& file) {
  const std::string name = file.Name();
  auto reader = ReaderFor(file, [&](Batch batch) { file.sink.Add(std::move(batch)); });
  if (bundle::IsBundleLines(file.content.head())) {
    reader.ReadLines(file.content.text(), name);
  } else if (Json& document = DocumentOf(file.content); document.contains("bundleVersion")) {
    reader.Read(document, bundle::Place(name));
  } else {
    return Hold(document, file);
  }
  reader.Finish();
}

void FinishManifests(const Options& options, ImportSink& sink, ImportState& state) {
  auto& files = state.Get<HeldFiles>();
  if (files.empty()) return;
  // The records that runs share go first, all together.
  Batch shared;
  std::vector<const Run*> runs;
  for (HeldFile& file : files) {
    for (Batch& batch : file.batches) {
      for (const Kind kind : {Kind::kProject, Kind::kOperation, Kind::kWorkload, Kind::kProtocol,
                              Kind::kEnvironment}) {
        MoveAll(batch.RecordsOf(kind), shared.RecordsOf(kind));
      }
      MoveAll(batch.implementations, shared.implementations);
      for (const Run& run : batch.runs) runs.push_back(&run);
    }
  }
  kernelbench::AddPinnedRecords(runs, shared);

  for (HeldFile& file : files) {
    sink.BeginFile(file.name);
    if (&file == &files.front()) {
      GiveProjects(shared, options, sink);
      sink.Add(std::exchange(shared, {}));
    }
    for (Batch& batch : file.batches) sink.Add(std::move(batch));
    for (const std::string& kind : file.skipped_kinds) {
      sink.Skip(1, kind + " is about serving a model, and kerneldb keeps kernels' records");
    }
  }
}

}  // namespace kerneldb
