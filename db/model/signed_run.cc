#include "db/model/signed_run.h"

#include <algorithm>

#include "db/model/comparison.h"
#include "db/model/error.h"
#include "db/model/facts.h"

namespace kerneldb {

Payload RunPayload(const Run& run, const Entrant& entrant) {
  return {kRunPayloadType,
          fmt::format(R"({{"entrant":{{"name":{},"project":{}}},"notes":{},"record":{}}})",
                      CanonicalString(entrant.name), CanonicalString(entrant.project),
                      CanonicalNotes(run), CanonicalRecord(Kind::kRun, CanonicalSpec(run.spec)))};
}

void SignRunsAndStatements(Batch& batch, const PrivateKey& key) {
  for (Run& run : batch.runs) {
    const auto found = std::ranges::find_if(batch.implementations, [&](const Implementation& each) {
      return each.record.digest == run.spec.implementation;
    });
    if (found == batch.implementations.end()) throw Error("cannot sign a run without its entrant");
    run.signatures.push_back(
        key.Sign(RunPayload(run, {TitleOf(found->record), NameOf(found->project)})));
  }
  for (Statement& statement : batch.statements) {
    statement.signature = key.Sign(StatementPayload(statement));
  }
}

std::optional<Digest> ExperimentOf(const RunSpec& spec, const Record& implementation,
                                   const Record& environment) {
  const ImplementationFacts facts = ReadImplementation(implementation);
  const auto [metric, value] = PrimaryOf(spec);
  if (spec.status != Status::kPassed || !metric || !value || !facts.source) return std::nullopt;
  return Digest::Of(fmt::format("{} {} {} {} {} {}:{}:{}", facts.source->Hex(),
                                CanonicalString(facts.flags.value_or("")), spec.workload.Hex(),
                                spec.protocol.Hex(),
                                CanonicalString(ReadEnvironment(environment).hardware),
                                metric->name, metric->statistic, metric->unit));
}

}  // namespace kerneldb
