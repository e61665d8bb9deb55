#include "engine/operation/starter.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/text_file.h"
#include "db/kernelbench/module_reader.h"
#include "db/kernelbench/python.h"
#include "db/model/canonical_json.h"
#include "engine/build/compiler.h"
#include "engine/operation/definition.h"
#include "engine/operation/native.h"
#include "engine/operation/operation.h"

namespace kerneldb::engine {
namespace {

constexpr const char* kReferenceStarter =
    R"(// A kernel for {name}. It is correct, and slow: it calls the problem's own reference. Replace
// that with your own code, and drop the last two includes.
#include <kerneldb/call.h>
#include <kerneldb/reference.h>

#include "{problem}"

void Kernel(const kerneldb::Call& call) {{
  // The shapes are those of --size full.
{tensors}
  kerneldb::RunReference(call);
}}

KERNELDB_KERNEL(Kernel)
)";

constexpr const char* kReferenceModuleStarter =
    R"(# A module for {name}. It is correct, and slow: it calls the problem's own reference. Replace that
# with your own code, and drop the last import.
from pathlib import Path

import torch
from kerneldb_torch.starting import reference


class ModelNew(torch.nn.Module):
    def __init__(self{sizes}):
        super().__init__()

    def forward(self, {inputs}):
        # The shapes are those of --size full.
{tensors}        return reference(Path(__file__).parent / {problem}, {inputs})
)";

constexpr const char* kDefinitionKernelStarter =
    R"(// A kernel for {name}, with its tensors and scalars. It declines every workload until you have
// written it. `kerneldb new {file} reference.py` gives what it is to compute.
#include <kerneldb/call.h>

class Kernel {{
 public:
  explicit Kernel(const kerneldb::Call& /*call*/) {{
    throw kerneldb::Unsupported{{"it has not been written yet"}};
  }}

  void Run(const kerneldb::Call& call) {{
{tensors}  }}
}};

KERNELDB_KERNEL(Kernel)
)";

constexpr const char* kNativeProblemStarter =
    R"(// An operation of your own. For now, out[r, c] = x[r, c] × weight[c].
#include <kerneldb/problem.h>

class OwnProblem : public kerneldb::Problem {{
 public:
  // Each size has a value for --size full, for --size small, and for a tiny, awkward check.
  kerneldb::Description Describe() const override {{
    return {{.name = {name},
            .parameters = {{{{.name = "rows", .full = 4096, .small = 256, .check = 5}},
                           {{.name = "columns", .full = 4096, .small = 1024, .check = 131}}}}}};
  }}

  // An input may also have an .element type, .strides and a .fill of its own, and be .constant.
  std::vector<kerneldb::InputSpec> InputSpecs(const kerneldb::Sizes& sizes) const override {{
    return {{{{.name = "x", .shape = {{sizes["rows"], sizes["columns"]}}}},
            {{.name = "weight", .shape = {{sizes["columns"]}}}}}};
  }}

  std::vector<kerneldb::OutputSpec> OutputSpecs(const kerneldb::Sizes& sizes) const override {{
    return {{{{.name = "out", .shape = {{sizes["rows"], sizes["columns"]}}}}}};
  }}

  // The least that any kernel must move and compute, for the roofline.
  kerneldb::Cost LeastCost(const kerneldb::Sizes& sizes) const override {{
    const double elements = sizes.Scalar("rows") * sizes.Scalar("columns");
    return {{.bytes = 4 * (2 * elements + sizes["columns"]), .flops = elements}};
  }}

  // The reference works out one slice of the outputs at a time, in double. Here a slice is a row.
  int64_t SliceCount(const kerneldb::Sizes& sizes) const override {{ return sizes["rows"]; }}

  void Reference(const kerneldb::Sizes& sizes, const kerneldb::Inputs& inputs, int64_t row,
                 kerneldb::Expected& expected) const override {{
    const int64_t columns = sizes["columns"];
    const float* x = inputs["x"] + row * columns;
    const float* weight = inputs["weight"];
    for (int64_t c = 0; c < columns; ++c) {{
      expected.Set(row * columns + c, static_cast<double>(x[c]) * weight[c]);
    }}
  }}
}};

KERNELDB_PROBLEM(OwnProblem)
)";

constexpr const char* kPythonProblemStarter =
    R"(# An operation of your own, in KernelBench's form. --set can change the numbers below the Model.
import torch


class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = torch.nn.Linear(width, width)

    def forward(self, x):
        return torch.relu(self.linear(x))


batch_size = 256
width = 1024


def get_inputs():
    return [torch.randn(batch_size, width)]


def get_init_inputs():
    return [width]
)";

// Returns the template argument by which a kernel asks for a tensor of that type, if it needs one.
std::string TypeArgument(std::string_view dtype) {
  static const std::map<std::string_view, const char*> kTypes = {
      {"fp32", ""},
      {"fp64", "<double>"},
      {"bool", "<bool>"},
      {"fp16", "<kerneldb::Fp16>"},
      {"bf16", "<kerneldb::Bf16>"},
      {"fp8_e4m3", "<kerneldb::Fp8E4M3>"},
      {"fp8_e5m2", "<kerneldb::Fp8E5M2>"},
      {"fp4_e2m1", "<kerneldb::Fp4x2>"},
      {"int4", "<kerneldb::Int4x2>"},
      {"uint4", "<kerneldb::Uint4x2>"}};
  return kTypes.contains(dtype) ? kTypes.at(dtype) : fmt::format("<{}_t>", dtype);
}

// These are the languages' keywords, GCC's macros, and the names that a starter itself needs.
constexpr std::string_view kTakenInCpp =
    "alignas alignof and and_eq asm auto bitand bitor bool break call case catch char char8_t "
    "char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval "
    "constexpr constinit continue decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int linux long mutable "
    "namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
    "register reinterpret_cast requires return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename "
    "typeof union unix unsigned using virtual void volatile wchar_t while xor xor_eq";
constexpr std::string_view kTakenInPython =
    "False None Path True and as assert async await break class continue def del elif else except "
    "finally for from global if import in is lambda nonlocal not or pass raise reference return "
    "self super try while with yield";

// Gives each tensor a variable of its own, as near to its name as may be.
class Variables {
 public:
  explicit Variables(std::string_view taken) : taken_(Split(taken, ' ')) {}

  bool IsFree(const std::string& name) const { return std::ranges::count(taken_, name) == 0; }

  std::string Take(std::string name) {
    while (!IsFree(name)) name += '_';
    return taken_.emplace_back(std::move(name));
  }

 private:
  std::vector<std::string> taken_;
};

std::string Declaration(Variables& variables, const std::string& name, const char* getter,
                        std::string_view dtype) {
  return fmt::format("const auto {} = call.{}{}({});", variables.Take(Identifier(name)), getter,
                     TypeArgument(dtype), CanonicalString(name));
}

std::string LayoutOf(const TensorSpec& tensor) {
  return FormatShape(tensor.shape) +
         (tensor.strides.empty() ? "" : ", strides " + FormatShape(tensor.strides)) +
         (tensor.is_constant ? ", constant" : "") +
         (tensor.is_in_place ? ", updated in place" : "");
}

std::string Declarations(const Workload& workload) {
  Variables variables(kTakenInCpp);
  std::string lines;
  for (const auto& [side, getter] :
       {std::pair(&workload.inputs, "Input"), {&workload.outputs, "Output"}}) {
    for (const TensorSpec& tensor : *side) {
      if (tensor.is_in_place && side == &workload.inputs) continue;
      lines += fmt::format("  // {}  // {}\n",
                           Declaration(variables, tensor.name, getter, DTypeName(tensor.dtype)),
                           LayoutOf(tensor));
    }
  }
  return lines;
}

std::string PathFrom(const Path& kernel, const Path& problem) {
  return relative(absolute(problem), absolute(kernel).parent_path());
}

// The operation's own module, with its Model renamed ModelNew.
std::string ModuleStarter(const Path& model) {
  constexpr std::string_view kName = "Model";
  std::string text = kernelbench::ModuleText(ReadFile(model, kernelbench::kMostModuleBytes));
  if (text.find("class Model") == std::string::npos) {
    throw Error("{}: it has no `class Model` to start from", model.string());
  }
  for (size_t at = 0; (at = text.find(kName, at)) != std::string::npos; at += kName.size()) {
    const bool is_whole = (at == 0 || !python::IsWordCharacter(text[at - 1])) &&
                          !python::IsWordCharacter(text[at + kName.size()]);
    if (is_whole) text.insert(at + kName.size(), "New");
  }
  return "# The operation's own module, to be made faster. Its weights change before every call,\n"
         "# so whatever depends on their values belongs in forward.\n" +
         text;
}

// It includes the problem's source, and calls the reference.
std::string ReferenceStarter(const Operation& operation, const Path& problem, const Path& kernel) {
  const Description& about = operation.description();
  const Workload full = operation.Instantiate(PresetSizes(about, &Parameter::full));
  return fmt::format(kReferenceStarter, fmt::arg("name", Slug(about.name)),
                     fmt::arg("problem", PathFrom(kernel, problem)),
                     fmt::arg("tensors", Declarations(full)));
}

std::string PythonName(const std::string& name) {
  return Identifier(name) == Lower(name) ? name : Identifier(name);
}

std::string ReferenceModuleStarter(const Operation& operation, const Path& problem,
                                   const Path& module) {
  const Description& about = operation.description();
  const Workload full = operation.Instantiate(PresetSizes(about, &Parameter::full));
  Variables variables(kTakenInPython);
  std::string sizes, tensors;
  for (const Parameter& each : about.parameters) {
    if (PythonName(each.name) == each.name && variables.IsFree(each.name)) {
      sizes += ", " + each.name;
    }
  }
  std::vector<std::string> inputs;
  for (const TensorSpec& input : full.inputs) {
    inputs.push_back(variables.Take(PythonName(input.name)));
    tensors += fmt::format("        # {}: {} {}\n", inputs.back(), DTypeName(input.dtype),
                           LayoutOf(input));
  }
  for (const TensorSpec& output : full.outputs) {
    tensors += fmt::format("        # It returns {} {}\n", DTypeName(output.dtype),
                           FormatShape(output.shape));
  }
  return fmt::format(kReferenceModuleStarter, fmt::arg("name", Slug(about.name)),
                     fmt::arg("sizes", sizes), fmt::arg("inputs", Join(inputs, ", ")),
                     fmt::arg("tensors", tensors),
                     fmt::arg("problem", CanonicalString(PathFrom(module, problem))));
}

// No code of the definition's is run.
std::string DefinitionStarter(const Path& file, const Path& kernel) {
  const trace::Definition definition = trace::ParseDefinition(ReadTextFile(file), file.string());
  if (kernel.extension() == ".py") {
    return fmt::format("# The reference of {}, to be made faster.\n{}\n", Slug(definition.name),
                       Trim(definition.reference));
  }
  if (!IsSourceFile(kernel) || kernel.extension() == ".c") {
    throw UsageError("a starter for a definition is a .py, .cc or .cu file");
  }
  Variables variables(kTakenInCpp);
  std::string tensors;
  for (const auto& [side, getter] :
       {std::pair(&definition.inputs, "Input"), {&definition.outputs, "Output"}}) {
    for (const auto& [name, shape, dtype] : *side) {
      std::vector<std::string> sizes;
      sizes.reserve(shape.size());
      for (const auto& size : shape) {
        sizes.push_back(size.index() == 0 ? std::to_string(std::get<0>(size))
                                          : Printable(std::get<1>(size)));
      }
      tensors += shape.empty() && side == &definition.inputs
                     ? fmt::format("    {}\n", Declaration(variables, name, "Scalar", "fp32"))
                     : fmt::format("    {}  // [{}]\n", Declaration(variables, name, getter, dtype),
                                   Join(sizes, ", "));
    }
  }
  return fmt::format(kDefinitionKernelStarter, fmt::arg("name", Slug(definition.name)),
                     fmt::arg("file", Printable(file.filename().string())),
                     fmt::arg("tensors", tensors));
}

}  // namespace

std::string ProblemStarter(const Path& problem) {
  if (problem.extension() == ".py") return kPythonProblemStarter;
  if (!IsSourceFile(problem) || problem.extension() == ".c" || problem.extension() == ".cu") {
    throw UsageError("a starter problem is a .cc or a .py file; not {}", problem.string());
  }
  return fmt::format(kNativeProblemStarter,
                     fmt::arg("name", CanonicalString(Slug(problem.stem().string()))));
}

std::string Starter(const Path& operation, const Path& kernel) {
  std::string extension = kernel.extension();
  if (extension == ".cpp" || extension == ".cxx") extension = ".cc";
  if (IsDefinition(operation)) return DefinitionStarter(operation, kernel);
  if (operation.extension() == ".py") {
    if (extension == ".py") return ModuleStarter(operation);
    throw UsageError("the starter for a Python problem is a module; name the file {}.py",
                     kernel.stem().string());
  }
  if (operation.has_extension()) {
    Probes probes;
    const std::shared_ptr<const Operation> own = LoadOperation(operation, probes);
    if ((extension == ".cc" || extension == ".py") && operation.extension() != ".so") {
      return (extension == ".py" ? ReferenceModuleStarter : ReferenceStarter)(*own, operation,
                                                                              kernel);
    }
    throw UsageError(
        "a starter for your own operation is a .cc or a .py file, and needs the problem's source");
  }
  const std::shared_ptr<const Operation> built_in = FindOperation(operation);
  const Path folder = built_in->BuiltInFolder().value();
  if (const auto model = built_in->TorchModel(); model && extension == ".py") {
    return ModuleStarter(*model);
  }
  if (auto text = TryReadFile(folder / ("starter" + extension))) return std::move(*text);
  if (extension == ".cc") return ReferenceStarter(*built_in, folder / "problem.cc", kernel);
  throw UsageError("{}: {} has no starter in that language; name the file {}.cc", kernel.string(),
                   built_in->description().name, kernel.stem().string());
}

}  // namespace kerneldb::engine
