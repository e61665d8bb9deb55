#include "engine/operation/catalog.h"

#include <algorithm>

#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/failure.h"
#include "engine/implementation/compiler.h"
#include "engine/operation/native_operation.h"
#include "engine/system/folders.h"

namespace kerneldb::engine {

Operations BuiltInOperations() {
  Operations operations;
  const Path kernels = LibraryFolder() / "kernels";
  std::error_code missing;
  for (const auto& folder : std::filesystem::directory_iterator(kernels, missing)) {
    const Path library = folder.path() / "problem.so";
    if (exists(library)) operations.push_back(LoadNativeOperation(library, library, {}));
  }
  if (operations.empty()) {
    throw Error("{}: the built-in operations are missing; build or install all of kerneldb again",
                kernels.string());
  }
  std::ranges::sort(operations, {},
                    [](const auto& each) { return each->description().kernelbench; });
  return operations;
}

std::shared_ptr<const Operation> FindOperation(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& operation : BuiltInOperations()) {
    const Description& about = operation->description();
    if (Fold(name) == Fold(about.name) || name == about.kernelbench) return operation;
    names.push_back(about.name);
  }
  const std::string suggestion = DidYouMean(name, names);
  throw UsageError("there is no built-in operation '{}'{}", name,
                   !suggestion.empty() ? suggestion
                                       : "; choose from " + Join(names, ", ") +
                                             ", or give your own with --problem FILE");
}

std::shared_ptr<const Operation> LoadOperation(const Path& file) {
  if (file.extension() == ".so") {
    return LoadNativeOperation(file, file, {{file.filename(), ReadBytes(file)}});
  }
  const Compiler compiler = Compiler::For(file, {});
  std::vector<SourceFile> sources = compiler.Sources(file);
  const TemporaryFolder folder;
  const Path library = folder.path() / "problem.so";
  try {
    compiler.Compile(file, library);
  } catch (const Failure& failure) {
    throw Error("{}: the problem does not compile:\n{}", file.string(), Trim(failure.log));
  }
  return LoadNativeOperation(file, library, std::move(sources));
}

}  // namespace kerneldb::engine
