// Writes the kernel that `kerneldb new` starts a user with.

#include "base/error.h"
#include "base/text.h"
#include "db/kernelbench/module_reader.h"
#include "db/model/canonical_json.h"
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

std::string Declarations(const std::vector<TensorSpec>& tensors, const char* getter) {
  std::string lines;
  for (const TensorSpec& tensor : tensors) {
    const std::string type =
        IsInteger(tensor.dtype) ? fmt::format("<{}_t>", DTypeName(tensor.dtype)) : "";
    lines += fmt::format("  // const auto {} = call.{}{}({});  // {}\n", Identifier(tensor.name),
                         getter, type, CanonicalString(tensor.name), FormatShape(tensor.shape));
  }
  return lines;
}

// The operation's own module, with its Model renamed ModelNew.
std::string ModuleStarter(const Path& model) {
  constexpr std::string_view kName = "Model";
  std::string text = kernelbench::ModuleText(ReadFile(model, kernelbench::kMostModuleBytes));
  if (text.find("class Model") == std::string::npos) {
    throw Error("{}: it has no `class Model` to start from", model.string());
  }
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (size_t at = 0; (at = text.find(kName, at)) != std::string::npos; at += kName.size()) {
    const bool is_whole =
        (at == 0 || !is_in_name(text[at - 1])) && !is_in_name(text[at + kName.size()]);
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
  return fmt::format(
      kReferenceStarter, fmt::arg("name", Slug(about.name)),
      fmt::arg("problem", relative(absolute(problem), absolute(kernel).parent_path()).string()),
      fmt::arg("tensors",
               Declarations(full.inputs, "Input") + Declarations(full.outputs, "Output")));
}

}  // namespace

std::string Starter(const Path& operation, const Path& kernel) {
  std::string extension = kernel.extension();
  if (extension == ".cpp" || extension == ".cxx") extension = ".cc";
  if (operation.extension() == ".py") {
    if (extension == ".py") return ModuleStarter(operation);
    throw UsageError("the starter for a Python problem is a module; name the file {}.py",
                     kernel.stem().string());
  }
  if (operation.has_extension()) {
    Probes probes;
    const std::shared_ptr<const Operation> own = LoadOperation(operation, probes);
    if (extension == ".cc" && operation.extension() != ".so") {
      return ReferenceStarter(*own, operation, kernel);
    }
    throw UsageError(
        "a starter for your own operation is a .cc file, and needs the problem's source");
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
