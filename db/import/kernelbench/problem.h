// A KernelBench problem: the facts in its module's text, and the records that follow from them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/record.h"

namespace kerneldb::kernelbench {

inline constexpr std::string_view kPinnedCommit = "423217d9fda91e0c2d67e4a43bf62f96f6d104f1";

struct Dimension {
  int64_t size = 0;
  std::string axis;  // Empty unless the module gives the size as a bare constant.
};

struct Input {
  std::string name;
  std::string dtype;
  std::vector<Dimension> shape;
};

struct Module {
  Digest digest;
  int64_t size_bytes = 0;
  std::vector<Input> inputs;
  std::map<std::string, double> scalars;
};

struct Problem {
  std::string level;                     // "level1"
  std::string file;                      // "48_Mean_reduction_over_a_dimension.py"
  std::shared_ptr<const Module> module;  // Null where the sizes are unknown.
  bool pinned = false;                   // The module has the pinned commit's bytes.

  std::string Title() const;                  // "Mean reduction over a dimension"
  std::optional<std::string> Number() const;  // "level1/48"
};

// How the reference module was run: eagerly, or through torch.compile.
struct Mode {
  std::string name;       // "torch"
  std::string entrant;    // "PyTorch eager"
  std::string interface;  // "torch_eager"
  std::string file_name;  // "baseline_time_torch.json"
};

Record OperationRecord(const Problem& problem);
// `dtype` is the precision to which the module's floating-point inputs were cast.
Record WorkloadRecord(const Problem& problem, const Record& operation, std::string_view dtype);
Implementation ReferenceImplementation(const Problem& problem, const Record& operation,
                                       const Mode& mode);

}  // namespace kerneldb::kernelbench
