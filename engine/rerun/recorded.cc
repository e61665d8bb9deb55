#include "engine/rerun/recorded.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/import/kernelbench/harness.h"
#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/records.h"

namespace kerneldb::engine {

std::string SpecText(const Record& record, const std::string& pointer) {
  const Json spec = Json::parse(record.spec);
  const Json::json_pointer place(pointer);
  return spec.contains(place) && spec[place].is_string() ? spec[place].get<std::string>() : "";
}

std::string RecordedFlags(const Record& implementation) {
  return SpecText(implementation, "/buildVariants/0/install/command");
}

bool IsFromKernelBench(const FullRun& stored) {
  return stored.protocol.digest == kernelbench::TimingProtocol().digest;
}

Protocol RecordedProtocol(const FullRun& stored) {
  if (!IsFromKernelBench(stored) && SpecText(stored.protocol, "/harness/name") != "kerneldb") {
    throw Error("another harness measured it, by a protocol that kerneldb cannot follow");
  }
  const std::string family = SpecText(stored.protocol, "/comparability/family");
  const auto says = [&](const char* word) { return family.find(word) != std::string::npos; };
  return {says("kernelbench") ? Protocol::kKernelBench : Protocol::kDefault, !says("warm")};
}

Precision RecordedPrecision(const WorkloadFacts& workload) {
  if (workload.tensors.empty()) throw Error("its sizes are unknown");
  if (workload.dtype == "fp64" && workload.comparator == "not_asserted") {
    throw Error("it was cast to fp64, which --dtype does not offer");
  }
  const bool is_half = workload.dtype == "fp16" || workload.dtype == "bf16";
  return {
      is_half ? ParseDType(*workload.dtype).value() : DType::kFp32,
      std::ranges::count(workload.parameters, kTf32Scalar, &WorkloadFacts::Parameter::name) > 0};
}

Sizes RecordedSizes(const Operation& operation, const WorkloadFacts& workload) {
  Sizes sizes = PresetSizes(operation.description(), &Parameter::full);
  for (auto& [name, value] : sizes.values) {
    for (const WorkloadFacts::Parameter& recorded : workload.parameters) {
      if (recorded.name == Identifier(name)) value = recorded.value;
    }
  }
  return sizes;
}

std::optional<Digest> ProblemDigest(const Record& operation) {
  return Digest::Parse(SpecText(operation, "/reference/artifact/digest"));
}

std::string AuthoredPart(const Record& implementation) {
  return SpecText(implementation, "/projectRevision/treeDigest") + RecordedFlags(implementation);
}

}  // namespace kerneldb::engine
