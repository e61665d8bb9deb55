#include <fmt/core.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/text.h"
#include "engine/operation/native.h"
#include "engine/operation/starter.h"
#include "query/cli/command.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {
namespace {

Exit NewProblem(const Path& file) {
  ReplaceFile(file, engine::ProblemStarter(file));
  const Path kernel =
      file.parent_path() / (file.stem().string() + "_kernel" + file.extension().string());
  Note(fmt::format("Wrote {}. Make it your operation, and then write a first kernel with:",
                   file.string()));
  Print(Printable(JoinWords({program_invocation_name, "new", file, kernel})) + '\n');
  return Exit::kDone;
}

Exit NewKernel(const Invocation& invocation) {
  const std::string& name = invocation.operands()[0];
  const std::filesystem::path file = invocation.operands()[1];
  if (exists(file)) throw Error("{} already exists; choose another name", file.string());
  if (name == "problem") return NewProblem(file);

  const bool is_problem = std::filesystem::path(name).has_extension();
  ReplaceFile(file, engine::Starter(name, file));

  // As the program was called, so that the line can be pasted.
  std::vector<std::string> words = {program_invocation_name, "run"};
  if (is_problem) words.emplace_back("--problem");
  words.insert(words.end(),
               {is_problem ? name : engine::FindOperation(name)->description().name,
                file.extension() == ".py" ? "--module" : "--kernel", file, "--size", "small"});
  if (const auto db = invocation.Text("db")) words.insert(words.end(), {"--db", *db});
  Note(fmt::format("Wrote {}. Check, time and rank it with:", file.string()));
  Print(Printable(JoinWords(words)) + '\n');
  return Exit::kDone;
}

const Registration kNew({
    .name = "new",
    .purpose = Purpose::kRecord,
    .summary = "Write a plain kernel or a problem to start from, and print the next command",
    .details =
        "OP is a built-in operation or a problem file. FILE's extension chooses the language.\n"
        "`new problem FILE` writes a problem instead.",
    .example = "kerneldb new mean-reduction mine.cc",
    .operands = {"OP FILE", 2, 2},
    .run = NewKernel,
});

}  // namespace
}  // namespace kerneldb::query
