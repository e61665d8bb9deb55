// What follows from a record: the names, labels and keys by which runs are linked, filtered and
// shown. The store keeps these as columns, and `verify` works them out again to check the columns.
// So what a function here returns for a record must not change, or older files would fail `verify`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/model/specs.h"

namespace kerneldb {

// So many digits of a digest or a commit name a revision.
inline constexpr size_t kRevisionDigits = 12;

std::string NameOf(const Record& record);
// Returns the title, or the name if the record has none.
std::string TitleOf(const Record& record);

bool IsFloatingPoint(std::string_view dtype);

struct OperationFacts {
  std::string title;
  std::string family;
  std::optional<std::string> problem;  // KernelBench's number for it: "level3/49".
  std::optional<int64_t> level;
  std::optional<Digest> reference;  // The digest of the source that defines it.
};

OperationFacts ReadOperation(const Record& operation);

struct WorkloadFacts {
  struct NamedValue {
    std::string name;
    double value = 0;
    bool is_scalar = false;
    std::optional<std::string> spelling;  // The problem's own, where the record has it.
  };

  Digest operation;
  Digest correctness;  // The digest of its policy, as the comparison key takes it.
  std::string comparator;
  std::vector<NamedValue> parameters;  // The axes in the label's order, then the scalars.
  std::map<std::string, WorkloadSpec::Tensor> tensors;
  std::optional<std::string> dtype;
  std::string label;  // "dim1 = 4096 · batch_size = 128 · fp32"
};

WorkloadFacts ReadWorkload(const Record& workload);

struct ImplementationFacts {
  Digest operation;
  std::string entrant;
  // Its version, else the start of its source's digest, else the start of its commit.
  std::optional<std::string> revision;
  std::optional<std::string> git_commit;
  std::optional<Digest> source;
  std::optional<std::string> flags;  // The compiler's.
};

ImplementationFacts ReadImplementation(const Record& implementation);

// Returns where its source is published: the first address that its metadata gives, or else its
// repository.
std::optional<std::string> SourceUrlOf(const Record& implementation);

struct EnvironmentFacts {
  std::string hardware;
  std::optional<int64_t> threads;
  std::optional<std::string> host;
};

EnvironmentFacts ReadEnvironment(const Record& environment);

}  // namespace kerneldb
