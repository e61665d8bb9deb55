// What the catalog knows about the manifest of a baseline's run, when it arrives alone.

#include <set>

#include "base/text.h"
#include "db/kernelbench/catalog.h"
#include "db/model/facts.h"

namespace kerneldb::kernelbench {
namespace {

// A baseline's external id is host/mode/level/file.
std::vector<std::string> BaselineIdParts(const RunSpec& spec) {
  const auto& native = spec.source_native;
  if (!native || native->source != BaselineSource().slug) return {};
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

void AddFromProblem(const ProblemFile& problem, const std::set<std::string>& modes,
                    std::set<Digest>& lacking, Batch& records) {
  const size_t before = lacking.size();
  const Record operation = OperationRecord(problem);
  lacking.erase(operation.digest);
  for (const char* dtype : {"fp32", "fp16", "bf16", "fp64"}) {
    Record workload = WorkloadRecord(problem, operation, dtype);
    if (lacking.erase(workload.digest) > 0) records.workloads.push_back(std::move(workload));
  }
  for (const std::string& mode : modes) {
    Implementation reference = ReferenceImplementation(problem, operation, ModeNamed(mode));
    if (lacking.erase(reference.record.digest) > 0) {
      records.implementations.push_back(std::move(reference));
    }
  }
  if (lacking.size() < before) records.operations.push_back(operation);
}

}  // namespace

Source BaselineSource() { return {"kernelbench", "KernelBench baseline timings", "MIT"}; }

std::optional<Provenance> BaselineProvenance(const RunSpec& spec) {
  const std::vector<std::string> parts = BaselineIdParts(spec);
  if (parts.empty()) return std::nullopt;
  return Provenance{BaselineSource(), parts[0]};
}

void AddPinnedRecords(const std::vector<const Run*>& runs, Batch& records) {
  constexpr size_t kMostModes = 16;
  std::set<Digest> lacking = Lacking(runs, records);
  if (lacking.erase(TimingProtocol().digest) > 0) {
    records.protocols.push_back(TimingProtocol());
  }
  std::set<std::string> modes = {"torch", "torch-compile-inductor"};
  std::set<const PinnedProblem*> named;
  for (const Run* run : runs) {
    const std::vector<std::string> parts = BaselineIdParts(run->spec);
    if (parts.empty()) continue;
    if (modes.size() < kMostModes) modes.insert(parts[1]);
    if (const auto* pinned = FindPinned(parts[2], parts[3])) named.insert(pinned);
  }
  // A digest does not say which problem it is of, so those that the runs name are tried first.
  for (const PinnedProblem* pinned : named) {
    if (!lacking.empty()) AddFromProblem(pinned->problem, modes, lacking, records);
  }
  for (const PinnedProblem& pinned : PinnedProblems()) {
    if (!lacking.empty()) AddFromProblem(pinned.problem, modes, lacking, records);
  }
}

}  // namespace kerneldb::kernelbench
