#include <fmt/core.h>

#include <cerrno>

#include "db/model/error.h"
#include "engine/operation/catalog.h"
#include "engine/operation/starter.h"
#include "engine/system/shell_words.h"
#include "engine/torch/module_text.h"
#include "query/cli/invocation.h"
#include "query/output/escape.h"
#include "query/output/output_file.h"
#include "query/output/terminal.h"

namespace kerneldb::query {
namespace {

std::string StarterFor(const engine::Path& name, bool is_problem, const engine::Path& file) {
  const bool is_module = file.extension() == ".py";
  if (name.extension() == ".py") {
    if (is_module) return engine::ModuleStarter(name);
    throw UsageError("the starter for a Python problem is a module; name the file {}.py",
                     file.stem().string());
  }
  const auto operation = is_problem ? engine::LoadOperation(name) : engine::FindOperation(name);
  if (is_module && !is_problem) return engine::ModuleStarter(operation->TorchModel().value());
  return engine::Starter(*operation, is_problem ? name : "", file);
}

Exit NewKernel(const Invocation& invocation) {
  const std::string& name = invocation.operands()[0];
  const std::filesystem::path file = invocation.operands()[1];
  if (exists(file)) throw Error("{} already exists; choose another name", file.string());

  const bool is_problem = std::filesystem::path(name).has_extension();
  const std::string starter = StarterFor(name, is_problem, file);
  OutputFile output(file);
  output.Write(starter);
  output.Commit();

  // As the program was called, so that the line can be pasted.
  std::vector<std::string> words = {program_invocation_name, "run"};
  if (is_problem) words.emplace_back("--problem");
  words.insert(words.end(),
               {is_problem ? name : engine::FindOperation(name)->description().name,
                file.extension() == ".py" ? "--module" : "--kernel", file, "--size", "small"});
  if (const auto db = invocation.Text("db")) words.insert(words.end(), {"--db", *db});
  Note(fmt::format("Wrote {}. Check, time and rank it with:", file.string()));
  Print(Printable(engine::JoinWords(words)) + '\n');
  return Exit::kDone;
}

const Registration kNew({
    .name = "new",
    .purpose = Purpose::kRecord,
    .summary = "Write a correct, plain kernel to start from, and print the command that runs it",
    .details =
        "OP is a built-in operation or a problem file. FILE's extension chooses the language.",
    .example = "kerneldb new mean-reduction mine.cc",
    .operands = {"OP FILE", 2, 2},
    .run = NewKernel,
});

}  // namespace
}  // namespace kerneldb::query
