// The files of FlashInfer-Bench and SOL-ExecBench: definitions, their workloads, and solutions.
//
// They are only read here, and none of the code in them is run. Every function throws an Error that
// names the place and the cause if its text is not what it should be.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "db/model/specs.h"

namespace kerneldb::trace {

// An operation. Its lists are in the file's order, which for inputs is that of the arguments.
struct Definition {
  struct Axis {
    std::string name;
    bool is_variable = false;
    std::optional<int64_t> value;  // Of a constant. One that is neither is derived from others,
    std::optional<std::string> expression;  // by this Python.
  };
  struct Argument {
    std::string name;
    std::vector<std::variant<int64_t, std::string>> shape;  // It is empty for a lone number.
    std::string dtype;                                      // As records spell it: "bf16".
  };

  std::string name;
  std::string family;
  std::string reference;  // Python that defines `run`.
  std::vector<Axis> axes;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  bool has_family = false;
  std::vector<std::string> tags;
};

// Returns "bf16" for "bfloat16", and so on.
std::string RecordedType(const std::string& name);

Definition ParseDefinition(std::string_view text, std::string_view place);

// Returns its axes and arguments as a record has them.
OperationSpec SignatureOf(const Definition& definition);

// An element passes within absolute + relative × |expected|. These defaults are FlashInfer's.
struct StatedTolerance {
  double absolute = 1e-2;
  double relative = 1e-2;
  double matched_ratio = 1;         // The share of each output's elements that must pass.
  std::optional<double> error_cap;  // No element may be further off than this.

  auto operator<=>(const StatedTolerance&) const = default;
};

// An input whose values lie in a safetensors file.
struct StoredInput {
  std::string path;
  std::string key;

  auto operator<=>(const StoredInput&) const = default;
};

// One workload. A row of a plain table of sizes is one too, which has only `values`.
struct WorkloadLine {
  std::map<std::string, double> values;  // Its axes and scalars.
  std::map<std::string, StoredInput> stored;
  StatedTolerance tolerance;
  std::optional<std::string> definition;  // FlashInfer's lines name theirs.
  std::string place;                      // For messages: "workload.jsonl, line 3".
};

// Returns nothing for an object that has neither `axes` nor a `workload`.
std::optional<WorkloadLine> ParseWorkloadLine(const Json& line, const std::string& place);

struct Solution {
  std::string name;
  std::string definition;
  std::optional<std::string> author;
  std::vector<SourceFile> sources;     // The entry point's first. None lies outside their folder.
  std::string symbol;                  // The entry point's function.
  bool takes_outputs = true;           // As arguments after the inputs, in place of returning them.
  std::optional<std::string> binding;  // Of C++: "torch" or "tvm-ffi".
  std::map<std::string, std::vector<std::string>> flags;  // cflags, cuda_cflags and ld_flags
};

Solution ParseSolution(std::string_view text, std::string_view place);

// An imported trace keeps what it takes to measure it again under these labels. See
// kArtifactLabelPrefix.
inline constexpr const char* kDefinitionLabel = "stored_definition";
inline constexpr const char* kSolutionLabel = "stored_solution";
inline constexpr const char* kWorkloadLabel = "stored_workload";

}  // namespace kerneldb::trace
