// A KernelBench problem: the facts in its module's text, and the records that follow from them.
//
// The importers and the runner both make a problem's records here. That is why a kernel measured on
// this machine and a timing published for an H100 have the same operation, and why the digests of
// published runs equal KernelIndex's. Every name and word in these records is hashed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "db/model/digest.h"
#include "db/model/record.h"

namespace kerneldb::kernelbench {

// KernelBench has changed its problems under the same names, so this commit stands for it.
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

// What is known of a problem's Python file.
struct Module {
  Digest digest;
  int64_t size_bytes = 0;
  std::vector<Input> inputs;
  std::map<std::string, double> scalars;
};

struct ProblemFile {
  std::string level;                     // "level1"
  std::string file;                      // "48_Mean_reduction_over_a_dimension.py"
  std::shared_ptr<const Module> module;  // Null where the sizes are unknown.
  bool pinned = false;                   // The module has the pinned commit's bytes.

  std::string Title() const;                  // "Mean reduction over a dimension"
  std::optional<std::string> Number() const;  // "level1/48"
};

// How a problem's own module was run: eagerly, or through torch.compile.
struct Mode {
  std::string name;       // "torch"
  std::string entrant;    // "PyTorch eager"
  std::string interface;  // "torch_eager"
  std::string file_name;  // "baseline_time_torch.json"
};

// Takes "torch", "torch-compile-inductor" or "torch-compile-SUFFIX". Throws a UsageError otherwise.
Mode ModeNamed(std::string_view name);
// Returns the mode that the name of a baseline's file shows, if it shows one.
std::optional<Mode> ModeOfFile(std::string_view file_name);

// The name that KernelBench gives a generated kernel: level_1_problem_19_sample_0_kernel.py.
struct SampleName {
  int64_t level = 0;
  int64_t problem = 0;
  int64_t sample = 0;

  static std::optional<SampleName> Parse(std::string_view file_name);
  std::string Text() const;
};

// Returns 2 for the name "level2".
std::optional<int64_t> LevelOfFolder(std::string_view name);
// Returns where --problems may have the modules of "level2", the likeliest place first. It may name
// KernelBench's checkout, its folder of levels, or the level's own folder. Every level has a
// problem 19, so a folder that is named for another level is left out.
std::vector<Path> LevelFolders(const Path& root, const std::string& level);

Record OperationRecord(const ProblemFile& problem);

// `dtype` is the precision to which the module's floating-point inputs were cast.
Record WorkloadRecord(const ProblemFile& problem, const Record& operation, std::string_view dtype);

// Returns the problem's own module as an entrant of the project PyTorch.
Implementation ReferenceImplementation(const ProblemFile& problem, const Record& operation,
                                       const Mode& mode);

// Returns the protocol of KernelBench's own timing scripts.
const Record& TimingProtocol();

}  // namespace kerneldb::kernelbench
