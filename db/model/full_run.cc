#include "db/model/full_run.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "db/model/facts.h"
#include "db/model/text.h"

namespace kerneldb {

std::string MetadataOf(const Run& run, const RunNames& names) {
  if (run.metadata) return *run.metadata;
  const std::vector<std::string> title = {names.operation, names.entrant,
                                          run.provenance.host.value_or(names.hardware)};
  return fmt::format(R"({{"name":{},"title":{}}})",
                     CanonicalString(Slug(names.environment + '-' + names.implementation)),
                     CanonicalString(Shorten(Join(title, " · "), kLongestName)));
}

Json RunManifest(const FullRun& full) {
  const Record& implementation = full.implementation.record;
  const RunNames names{TitleOf(full.operation), TitleOf(implementation), NameOf(implementation),
                       NameOf(full.environment), ReadEnvironment(full.environment).hardware};
  const Record run{Kind::kRun, MetadataOf(full.run, names), CanonicalSpec(full.run.spec)};
  return {{"run", Manifest(run)},
          {"protocol", Manifest(full.protocol)},
          {"environment", Manifest(full.environment)}};
}

}  // namespace kerneldb
