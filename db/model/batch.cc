#include "db/model/batch.h"

#include <algorithm>

#include "base/error.h"
#include "db/model/facts.h"

namespace kerneldb {

std::vector<Record>& Batch::RecordsOf(Kind kind) {
  if (kind == Kind::kProject) return projects;
  if (kind == Kind::kOperation) return operations;
  if (kind == Kind::kProtocol) return protocols;
  return kind == Kind::kEnvironment ? environments : workloads;
}

ArtifactReference Batch::Keep(std::string content) {
  return ArtifactReference::To(Digest::Of(artifacts.emplace_back(std::move(content))));
}

void Batch::Sign(const PrivateKey& key) {
  for (Run& run : runs) {
    const auto found = std::ranges::find_if(implementations, [&](const Implementation& each) {
      return each.record.digest == run.spec.implementation;
    });
    if (found == implementations.end()) throw Error("cannot sign a run without its entrant");
    run.signatures.push_back(
        key.Sign(RunPayload(run, {TitleOf(found->record), NameOf(found->project)})));
  }
  for (Statement& statement : statements) {
    statement.signature = key.Sign(StatementPayload(statement));
  }
}

}  // namespace kerneldb
