#include "db/import/manifest/pinned.h"

#include <set>

#include "db/import/kernelbench/catalog.h"
#include "db/import/kernelbench/harness.h"
#include "db/import/kernelbench/mode.h"
#include "db/model/facts.h"
#include "db/model/text.h"

namespace kerneldb::manifest {
namespace {

// A baseline's external id is host/mode/level/file.
std::vector<std::string> BaselineIdParts(const RunSpec& spec) {
  const auto& native = spec.source_native;
  if (!native || native->source != kernelbench::BaselineSource().slug) return {};
  const std::vector<std::string> parts = Split(native->external_id.value_or(""), '/');
  const bool fits =
      parts.size() == 4 && (parts[1] == "torch" || parts[1].starts_with("torch-compile-"));
  return fits ? parts : std::vector<std::string>();
}

std::set<Digest> Lacking(const std::vector<const Run*>& runs, const Batch& records) {
  std::set<Digest> lacking;
  for (const Run* run : runs) {
    lacking.insert({run->spec.workload, run->spec.implementation, run->spec.protocol});
  }
  for (const Record& workload : records.workloads) {
    lacking.insert(ReadWorkload(workload).operation);
    lacking.erase(workload.digest);
  }
  for (const Implementation& implementation : records.implementations) {
    lacking.insert(ReadImplementation(implementation.record).operation);
    lacking.erase(implementation.record.digest);
  }
  for (const Record& operation : records.operations) lacking.erase(operation.digest);
  for (const Record& protocol : records.protocols) lacking.erase(protocol.digest);
  return lacking;
}

void AddFromProblem(const kernelbench::Problem& problem, const std::set<std::string>& modes,
                    std::set<Digest>& lacking, Batch& records) {
  const size_t before = lacking.size();
  const Record operation = OperationRecord(problem);
  lacking.erase(operation.digest);
  for (const char* dtype : {"fp32", "fp16", "bf16", "fp64"}) {
    Record workload = WorkloadRecord(problem, operation, dtype);
    if (lacking.erase(workload.digest) > 0) records.workloads.push_back(std::move(workload));
  }
  for (const std::string& mode : modes) {
    Implementation reference =
        ReferenceImplementation(problem, operation, kernelbench::ModeNamed(mode));
    if (lacking.erase(reference.record.digest) > 0) {
      records.implementations.push_back(std::move(reference));
    }
  }
  if (lacking.size() < before) records.operations.push_back(operation);
}

}  // namespace

std::optional<Provenance> KernelBenchProvenance(const RunSpec& spec) {
  const std::vector<std::string> parts = BaselineIdParts(spec);
  if (parts.empty()) return std::nullopt;
  return Provenance{kernelbench::BaselineSource(), parts[0]};
}

void AddPinnedRecords(const std::vector<const Run*>& runs, Batch& records) {
  constexpr size_t kMostModes = 16;
  std::set<Digest> lacking = Lacking(runs, records);
  if (lacking.erase(kernelbench::TimingProtocol().digest) > 0) {
    records.protocols.push_back(kernelbench::TimingProtocol());
  }
  std::set<std::string> modes = {"torch", "torch-compile-inductor"};
  std::set<const kernelbench::PinnedProblem*> named;
  for (const Run* run : runs) {
    const std::vector<std::string> parts = BaselineIdParts(run->spec);
    if (parts.empty()) continue;
    if (modes.size() < kMostModes) modes.insert(parts[1]);
    if (const auto* pinned = kernelbench::FindPinned(parts[2], parts[3])) named.insert(pinned);
  }
  // A digest does not say which problem it is of, so those that the runs name are tried first.
  for (const kernelbench::PinnedProblem* pinned : named) {
    if (!lacking.empty()) AddFromProblem(pinned->problem, modes, lacking, records);
  }
  for (const kernelbench::PinnedProblem& pinned : kernelbench::PinnedProblems()) {
    if (!lacking.empty()) AddFromProblem(pinned.problem, modes, lacking, records);
  }
}

}  // namespace kerneldb::manifest
