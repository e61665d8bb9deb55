#include "db/import/manifest/projects.h"

#include <nlohmann/json.hpp>

#include <utility>

#include "db/model/facts.h"
#include "db/model/text.h"

namespace kerneldb::manifest {
namespace {

// With the reason for it, unless the manifest leaves no doubt.
std::pair<Record, const char*> GuessProject(const Record& implementation,
                                            const std::vector<Record>& projects) {
  const Json spec = Json::parse(implementation.spec);
  const auto named = spec.value(Json::json_pointer("/buildVariants/0/requirements/project"), "");
  if (!named.empty()) return {MakeProject(named), nullptr};
  const std::string repository = spec["projectRevision"].value("repository", "");
  for (const Record& project : projects) {
    if (!repository.empty() && Json::parse(project.spec).value("repository", "") == repository) {
      return {project, nullptr};
    }
  }
  if (projects.size() == 1) return {projects.front(), "the only one in this import"};
  const std::string name =
      Split(repository.substr(0, repository.find_last_not_of('/') + 1), '/').back();
  if (!name.empty()) return {MakeProject(name), "its repository's name"};
  return {MakeProject("unknown"), "since the manifest names none"};
}

}  // namespace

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

}  // namespace kerneldb::manifest
