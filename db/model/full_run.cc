#include "db/model/full_run.h"

#include <nlohmann/json.hpp>

#include "db/model/facts.h"
#include "db/model/text.h"

namespace kerneldb {
namespace {

std::string DerivedMetadata(const FullRun& full) {
  const Record& implementation = full.implementation.record;
  const std::vector<std::string> title = {
      TitleOf(full.operation), TitleOf(implementation),
      full.run.provenance.host.value_or(ReadEnvironment(full.environment).hardware)};
  return CanonicalJson({{"name", Slug(NameOf(full.environment) + '-' + NameOf(implementation))},
                        {"title", Shorten(Join(title, " · "), kLongestName)}});
}

}  // namespace

Json RunManifest(const FullRun& full) {
  const Record run{Kind::kRun, full.run.metadata ? *full.run.metadata : DerivedMetadata(full),
                   CanonicalSpec(full.run.spec)};
  return {{"run", Manifest(run)},
          {"protocol", Manifest(full.protocol)},
          {"environment", Manifest(full.environment)}};
}

}  // namespace kerneldb
