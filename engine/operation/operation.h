// An operation as the runner sees it, whether it is defined in C++ or in PyTorch.
//
// An Operation has parameters. Given their values it makes a Workload, which has the tensors'
// shapes and an Oracle that draws inputs and says what is right for them. An oracle answers in
// slices, each a few elements, so that a kernel can be spot-checked at sizes where the whole
// reference would take hours.
#pragma once

#include <kerneldb/problem.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "db/model/record.h"
#include "db/trace/files.h"
#include "engine/tensor/tensors.h"

namespace kerneldb::engine {

// The user's problem does not load, or does not run.
class ProblemError : public Error {
 public:
  using Error::Error;
};

// Which of an operation's two kinds of input values.
enum class Draw { kCheck, kTimed };

// The values that the elements of one input may take, each regardless of the others.
struct Domain {
  double low, high;
  double rest;  // The timed value that is nearest to zero. Probes scale the others about it.
};

// One element of the outputs.
struct OutputPlace {
  int output;
  int64_t index;

  auto operator<=>(const OutputPlace&) const = default;
};

// What the reference itself shows about how little a call can cost.
struct ReferenceCost {
  double seconds;           // For all of the outputs.
  double needed_share = 1;  // Of the inputs that the workload's Cost counts, those that matter.
};

// Returns the rms that the tolerance uses. Under kMeasuredRounding, outputs that are all zero are
// taken to be what is left of terms of about 1.
double RmsUnder(const Tolerance& tolerance, const Magnitude& magnitude);

// The error, as a share of |expected| + rms, that arithmetic in these types is allowed. TF32 gets
// the first.
inline constexpr double kBf16Allowance = 1e-2;
inline constexpr double kFp16Allowance = 6e-3;

inline bool HasType(std::span<const TensorSpec> tensors, DType dtype) {
  return std::ranges::count(tensors, dtype, &TensorSpec::dtype) > 0;
}

// What is known of outputs of which every element is within the tolerance.
struct Agreement {
  std::vector<Magnitude> magnitudes;  // Of each output's expected values.
  double maximum_absolute_error;
  double maximum_relative_error;
};

// Gives a workload's inputs, and the outputs that are right for them.
class Oracle {
 public:
  virtual ~Oracle() = default;

  // The first fills the inputs that change with every call, and the second the constant ones.
  virtual void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) = 0;
  virtual void FillConstants(const Tensors& /*tensors*/, Draw /*draw*/, uint64_t /*seed*/) {}
  // Returns one for each input, but none for an input that must stay as it is drawn: an index, a
  // mask, a symmetric matrix. It may overwrite the inputs.
  virtual std::vector<std::optional<Domain>> Domains(const Tensors& /*tensors*/) { return {}; }

  // A reference that runs on the tensors' GPU compares the outputs there. It returns nothing unless
  // they pass; what is wrong with them is then found on the host.
  virtual std::optional<Agreement> AgreeOnDevice(const Tensors& /*tensors*/,
                                                 const Tolerance& /*tolerance*/) {
    return std::nullopt;
  }

  // This is called once after a call that is to be compared, before any of its slices.
  virtual void Prepare(const Tensors& tensors) { tensors.inputs().BringTo(Side::kHost); }
  virtual int64_t SliceCount() const = 0;
  // Answers for the latest inputs. Several threads call this at once.
  virtual Expected Slice(const Tensors& tensors, int64_t slice) const = 0;

  // Returns the slice that has this element, or a guess at it.
  virtual int64_t SliceNear(const Tensors& tensors, OutputPlace place) const;
  // If Prepare works out all of the outputs, returns them. They are quicker to compare than slices.
  virtual std::span<const HostTensor> Whole() const { return {}; }

  // Returns how far its own answer for the latest inputs is from the exact one, as the largest
  // error / (|exact| + rms). That is 0 for a reference in float64.
  virtual double OwnError(const Tensors& /*tensors*/) { return 0; }
  // This may take many calls' time, and is asked only about a kernel that seems too quick.
  virtual ReferenceCost StudyCost(const Tensors& tensors, int threads);

  // Frees any memory that it took for its answers. A sweep holds the oracles of all its workloads,
  // so this is called when the jobs of one are done.
  virtual void Release() {}
};

// How a definition's outputs may miss its tolerance, and still pass.
struct Leniency {
  double matched_ratio = 1;         // The share of each output's elements that must be within it.
  std::optional<double> error_cap;  // No element may be further off than this.
};

struct Workload {
  Sizes sizes;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  Tolerance tolerance;
  Cost cost;
  std::shared_ptr<Oracle> oracle;

  // The problem states no tolerance, so outputs are judged by what rounding does to them. The
  // tolerances here then serve only the workload's record, whose digest keeps series together.
  bool measures_rounding = false;
  // KernelBench's tolerance, both absolute and relative. There is none where zeros would pass it.
  std::optional<double> plain_tolerance = 1e-4;
  std::optional<Leniency> leniency;
  // The problem chose its tensors' types, so a narrow input is exact, and no sign of the precision
  // that its arithmetic may use. The outputs' types show that.
  bool has_own_types = false;
  std::map<std::string, Digest> stored_inputs;  // Those that are read from files, and their bytes'.
  bool tf32 = false;
  bool is_stored_case = false;  // Its inputs are always the same, so it is checked once, in full.
  std::string arguments;  // Tells a Python worker how forward takes the inputs. Else: in order.
  std::string line;       // "line 3", if another line of its file has the same sizes.
  std::string remark;     // For the user, about how it is checked.

  // Counts all its tensors. It is a double, because sizes that cannot fit may not fit in 64 bits
  // either.
  double Bytes() const;
  bool HasConstants() const { return std::ranges::any_of(inputs, &TensorSpec::is_constant); }
  bool UpdatesInPlace() const { return std::ranges::any_of(outputs, &TensorSpec::is_in_place); }
  // Returns the precision that its arithmetic may use: that of its narrowest floating-point input.
  Precision InputPrecision() const;
};

class Operation {
 public:
  virtual ~Operation() = default;

  virtual const Description& description() const = 0;
  // Throws a UsageError if the sizes make no workload.
  virtual Workload Instantiate(const Sizes& sizes) const = 0;
  virtual Record MakeRecord() const = 0;

  // These three are for an operation that takes more than sizes from a line of `--shapes`.
  virtual std::optional<Path> OwnShapes() const { return std::nullopt; }  // The default file.
  // Takes out the line's values that are no parameters, or returns false if it is another's line.
  virtual bool Adopt(trace::WorkloadLine& /*line*/) const { return true; }
  virtual Workload InstantiateLine(const Sizes& sizes, const trace::WorkloadLine& /*line*/) const {
    return Instantiate(sizes);
  }

  // Returns the files that define it, to be stored with its runs. A built-in operation has none.
  virtual std::vector<SourceFile> Sources() const = 0;
  // Returns where its built-in implementations and starters lie, if it has any.
  virtual std::optional<Path> BuiltInFolder() const = 0;
  // Returns the file that defines it as a PyTorch Model, if there is one.
  virtual std::optional<Path> TorchModel() const;
  // Returns whether it can be checked at the `check` sizes first.
  virtual bool HasSmallCase() const { return true; }
};

using Operations = std::vector<std::shared_ptr<const Operation>>;

// One of &Parameter::full, small and check.
using Preset = double Parameter::*;

bool HasParameter(const Operation& operation, const std::string& name);

Sizes PresetSizes(const Description& description, Preset preset);

std::vector<std::string> ParameterNames(const Description& description);
// Says that the operation has no parameter of this name, and which ones it has.
std::string NoSuchParameter(const Description& description, const std::string& name);

// Returns every combination of the listed values, the last parameter varying fastest. Throws a
// UsageError for a name or a value that the operation does not take. A parameter whose preset is
// NaN has no value unless it is listed.
std::vector<Sizes> SweepSizes(const Description& description, Preset preset,
                              const std::map<std::string, std::vector<double>>& lists);

// Returns the tiny, awkward workload that is checked in full before `real` is run.
Workload SmallCase(const Operation& operation, const Sizes& real);

// Returns "rows=3 columns=67".
std::string FormatSizes(const Description& description, const Sizes& sizes);

}  // namespace kerneldb::engine
