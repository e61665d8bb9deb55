// What kerneldb reads out of the shared records, to link, filter and show them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/model/record.h"

namespace kerneldb {

std::string NameOf(const Record& record);   // metadata.name
std::string TitleOf(const Record& record);  // metadata.title, else metadata.name

std::string ProjectName(const Record& project);

bool IsFloatingPoint(std::string_view dtype);

struct OperationFacts {
  std::string title;
  std::string family;
  std::optional<std::string> problem;  // "level3/49", from the metadata's label `problem`.
  std::optional<int64_t> level;
  std::optional<Digest> reference;  // Of its source.
};
OperationFacts ReadOperation(const Record& operation);

struct WorkloadFacts {
  struct Parameter {
    std::string name;
    double value = 0;
    bool is_scalar = false;
  };
  struct Tensor {
    std::string name;
    std::string dtype;
    std::vector<int64_t> shape;
  };

  Digest operation;
  Digest correctness;  // Of the policy, as the comparison key takes it.
  std::string comparator;
  std::vector<Parameter> parameters;  // The axes in the label's order, then the scalars.
  std::vector<Tensor> tensors;
  std::optional<std::string> dtype;
  std::string label;  // "dim1 = 4096 · batch_size = 128 · fp32"
};
WorkloadFacts ReadWorkload(const Record& workload);

struct ImplementationFacts {
  Digest operation;
  std::string entrant;
  std::optional<std::string> revision;
  std::optional<std::string> git_commit;
  std::optional<Digest> source;
  std::optional<std::string> flags;  // The compiler's.
};
ImplementationFacts ReadImplementation(const Record& implementation);

struct EnvironmentFacts {
  std::string hardware;  // The product and its form factor.
  std::optional<int64_t> threads;
  std::optional<std::string> host;
};
EnvironmentFacts ReadEnvironment(const Record& environment);

}  // namespace kerneldb
