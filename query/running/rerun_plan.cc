#include "query/running/rerun_plan.h"

#include <algorithm>

#include "db/model/error.h"
#include "db/store/reader.h"
#include "db/store/results.h"
#include "engine/records.h"
#include "engine/rerun/recorded.h"
#include "query/cli/filters.h"
#include "query/cli/invocation.h"

namespace kerneldb::query {
namespace {

std::vector<store::Result> ChooseOriginals(const Invocation& invocation,
                                           const store::Database& database) {
  if (invocation.Has("stale")) {
    return store::SelectResults(database, store::Listing::kStale, ReadFilter(invocation));
  }
  store::Filter filter = ReadFilter(invocation);
  std::vector<store::Result> originals;
  for (const std::string& name : invocation.operands()) {
    filter.run = store::FindRun(database, name).digest();
    if (std::ranges::count(originals, *filter.run, &store::Result::digest) > 0) continue;
    std::ranges::move(store::SelectResults(database, store::Listing::kAll, filter),
                      back_inserter(originals));
  }
  return originals;
}

// Whether its entrant's newest run of this operation, anywhere, is of other source or flags.
bool IsReplaced(const store::Database& database, const store::Result& original,
                const Record& implementation) {
  const store::Filter alike{.operations = {original.operation},
                            .implementations = {original.implementation}};
  for (const store::Result& run : store::SelectResults(database, store::Listing::kAll, alike)) {
    if (run.entrant_row != original.entrant_row || run.trial || run.retracted ||
        run.workload_digest != original.workload_digest) {
      continue;
    }
    const Digest newest = Digest::Parse(run.implementation_digest).value();
    return engine::AuthoredPart(store::LoadRecord(database, Kind::kImplementation, newest)) !=
           engine::AuthoredPart(implementation);
  }
  return false;
}

// A campaign stays on one kind of hardware. A host's name is kept where all else about it agrees.
Provenance ProvenanceFor(const Invocation& invocation, const FullRun& stored,
                         const engine::PlannedRerun& planned) {
  const Provenance& old = stored.run.provenance;
  Provenance provenance{.host = invocation.Name("as-host")};
  const Record as_before = engine::EnvironmentRecord(*planned.job.device, old.host);
  if (!provenance.host && as_before.digest == stored.environment.digest) provenance.host = old.host;
  if (planned.on_same_hardware) provenance.campaign = old.campaign;
  return provenance;
}

}  // namespace

std::vector<Rerun> PlanReruns(const Invocation& invocation, const store::Database& database,
                              const engine::Request& base) {
  engine::RerunPlanner planner(base, invocation.Text("problems"), invocation.Has("trust-source"));
  std::vector<Rerun> reruns;
  for (store::Result& original : ChooseOriginals(invocation, database)) {
    Rerun& rerun = reruns.emplace_back(Rerun{std::move(original)});
    const FullRun stored = store::LoadFullRun(database, rerun.original.digest());
    const std::optional<Digest> problem = engine::ProblemDigest(stored.operation);
    try {
      rerun.planned =
          planner.Plan(stored, problem ? store::LoadArtifact(database, *problem) : std::nullopt);
    } catch (const Error& error) {
      rerun.obstacle = error.what();
      continue;
    }
    rerun.provenance = ProvenanceFor(invocation, stored, *rerun.planned);
    rerun.trial = rerun.original.trial ||
                  (!rerun.planned->is_built_in &&
                   IsReplaced(database, rerun.original, stored.implementation.record));
  }
  return reruns;
}

}  // namespace kerneldb::query
