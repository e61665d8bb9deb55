// An operation as the runner sees it, wherever its definition comes from.
#pragma once

#include <kerneldb/problem.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/model/record.h"
#include "engine/system/files.h"
#include "engine/tensor/tensors.h"

namespace kerneldb::engine {

// Which of an operation's two kinds of input values.
enum class Draw { kCheck, kTimed };

// Gives a workload's inputs, and the outputs that are right for them.
class Oracle {
 public:
  virtual ~Oracle() = default;

  virtual void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) = 0;
  // Once after a call that is to be compared, before any of its slices.
  virtual void Prepare(const Tensors& /*tensors*/) {}
  virtual int64_t SliceCount() const = 0;
  // For the latest inputs. Several threads call this at once.
  virtual Expected Slice(const Tensors& tensors, int64_t slice) const = 0;
};

struct Workload {
  Sizes sizes;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  Tolerance tolerance;
  Cost cost;
  std::shared_ptr<Oracle> oracle;

  // KernelBench's, absolute and relative. None where zeros would pass it.
  std::optional<double> plain_tolerance = 1e-4;
  bool tf32 = false;
  bool is_stored_case = false;  // Its inputs are always the same, so it is checked once, in full.
  std::string arguments;  // Tells a Python worker how forward takes the inputs. Else: in order.
  std::string remark;     // For the user, about how it is checked.

  // Of all its tensors. A double, because sizes that cannot fit may not fit in 64 bits either.
  double Bytes() const;
};

class Operation {
 public:
  virtual ~Operation() = default;

  virtual const Description& description() const = 0;
  // Throws a UsageError if the sizes make no workload.
  virtual Workload Instantiate(const Sizes& sizes) const = 0;
  virtual Record MakeRecord() const = 0;

  // The files that define it, to be stored with its runs. None if it is built in.
  virtual std::vector<SourceFile> Sources() const = 0;
  // Where its built-in implementations and starters lie, if it has any.
  virtual std::optional<Path> BuiltInFolder() const = 0;
  // The file that defines it as a PyTorch Model, if there is one.
  virtual std::optional<Path> TorchModel() const;
  // Whether it can be checked at the `check` sizes first.
  virtual bool HasSmallCase() const { return true; }
};

using Operations = std::vector<std::shared_ptr<const Operation>>;

}  // namespace kerneldb::engine
