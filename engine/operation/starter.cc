#include "engine/operation/starter.h"

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/operation/sizes.h"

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

}  // namespace

std::string Starter(const Operation& operation, const Path& problem, const Path& kernel) {
  const Description& about = operation.description();
  std::string extension = kernel.extension();
  if (extension == ".cpp" || extension == ".cxx") extension = ".cc";
  if (const std::optional<Path> folder = operation.BuiltInFolder()) {
    if (auto text = TryReadFile(*folder / ("starter" + extension))) return std::move(*text);
    throw UsageError("{}: {} has no starter in that language; name the file {}.cc", kernel.string(),
                     about.name, kernel.stem().string());
  }
  if (extension != ".cc" || problem.extension() == ".so") {
    throw UsageError(
        "a starter for your own operation is a .cc file, and needs the problem's source");
  }
  const Workload full = operation.Instantiate(PresetSizes(about, &Parameter::full));
  return fmt::format(
      kReferenceStarter, fmt::arg("name", Slug(about.name)),
      fmt::arg("problem", relative(absolute(problem), absolute(kernel).parent_path()).string()),
      fmt::arg("tensors",
               Declarations(full.inputs, "Input") + Declarations(full.outputs, "Output")));
}

}  // namespace kerneldb::engine
