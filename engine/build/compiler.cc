#include "engine/build/compiler.h"

#include <algorithm>
#include <csignal>

#include "base/containers.h"
#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/build/machine_faults.h"
#include "engine/build/sources.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

constexpr double kCompileSeconds = 600;

std::vector<std::string> ProgramFrom(const char* variable, const char* usual) {
  return SplitWords(EnvironmentVariable(variable).value_or(usual));
}

// The prerequisites of a make rule, in which a space is "\ ", # is "\#" and $ is "$$".
std::vector<Path> Prerequisites(std::string_view rule) {
  std::vector<Path> files;
  std::string word;
  for (size_t i = rule.find(':') + 1; i <= rule.size(); ++i) {
    const std::string_view rest = rule.substr(i);
    if (rest.starts_with("\\ ") || rest.starts_with("\\#") || rest.starts_with("$$")) {
      word += rule[++i];
    } else if (!rest.empty() && rest[0] != ' ' && rest[0] != '\n' && !rest.starts_with("\\\n")) {
      word += rest[0];
    } else if (!word.empty()) {
      files.emplace_back(std::exchange(word, ""));
    }
  }
  return files;
}

// nvcc does not count its own headers as the system's. It always includes cuda_runtime.h.
void DropToolkitHeaders(std::vector<Path>& files) {
  const auto runtime = std::ranges::find(files, "cuda_runtime.h", &Path::filename);
  if (runtime == files.end()) return;
  const std::string toolkit = runtime->parent_path() / "";
  std::erase_if(files, [&](const Path& file) { return file.string().starts_with(toolkit); });
}

bool NamesGpus(const std::string& flag) {
  return flag.starts_with("-arch") || flag.starts_with("--gpu-architecture") ||
         flag.starts_with("-gencode") || flag.starts_with("--generate-code");
}

std::string FirstError(const Completion& done) {
  if (done.state.kind == ProcessState::kTimedOut) {
    return fmt::format("the compiler did not finish within {} s", kCompileSeconds);
  }
  for (const std::string& line : Split(done.output, '\n')) {
    for (const char* mark :
         {"error:", "error   :", "fatal   :", "undefined reference", "cannot find"}) {
      if (line.find(mark) != std::string::npos) return line;
    }
  }
  return "the compiler failed";
}

}  // namespace

Compiler Compiler::For(const Path& source, const std::vector<std::string>& flags) {
  const std::string extension = source.extension();
  if (extension == ".cu") return Nvcc(flags);
  const bool is_c = extension == ".c";
  if (!is_c && extension != ".cc" && extension != ".cpp" && extension != ".cxx") {
    throw UsageError("{}: cannot tell what this is; give a .cc, .cpp, .c or .cu file, or a .so",
                     source.string());
  }
  Compiler compiler;
  compiler.language_ = is_c ? "c" : "cpp";
  compiler.device_ = "cpu";
  compiler.program_ = is_c ? ProgramFrom("CC", "cc") : ProgramFrom("CXX", "c++");
  compiler.flags_ = {is_c ? "-std=gnu17" : "-std=gnu++20", "-O3", "-march=native", "-fopenmp",
                     "-fPIC"};
  compiler.link_flags_ = {"-shared", "-Wl,--no-undefined", "-lm"};
  Append(compiler.flags_, flags);
  return compiler;
}

std::vector<std::string> Compiler::OwnFlags(const Path& source, const std::string& recorded) {
  const std::vector<std::string> usual = For(source, {}).flags();
  const std::vector<std::string> all = SplitWords(recorded);
  return {std::ranges::mismatch(all, usual).in1, all.end()};
}

// The kernel shares the worker's CUDA runtime, which can then report a launch that failed.
Compiler Compiler::Nvcc(const std::vector<std::string>& flags) {
  Compiler compiler;
  compiler.language_ = "cuda";
  compiler.device_ = "cuda";
  compiler.program_ = ProgramFrom("CUDACXX", "nvcc");
  compiler.flags_ = {"-std=c++20", "-O3", "--extended-lambda", "-lineinfo", "-Xcompiler=-fPIC"};
  if (std::ranges::none_of(flags, NamesGpus)) compiler.flags_.emplace_back("-arch=native");
  compiler.link_flags_ = {"-shared", "-cudart=shared", "-Xlinker=--no-undefined"};
  Append(compiler.flags_, flags);
  return compiler;
}

std::string Compiler::Version(Probes& probes) const try {
  std::vector<std::string> command = program_;
  command.emplace_back("--version");
  const std::vector<std::string> lines = Split(probes.Ask(command).output, '\n');
  const auto release = std::ranges::find_if(
      lines, [](const std::string& line) { return line.starts_with("Cuda compilation tools"); });
  return release != lines.end() ? *release : lines.front();
} catch (const Error& error) {
  if (language_ != "cuda") throw;
  throw MachineError("{}; put the CUDA toolkit's nvcc on the PATH, or name it in $CUDACXX",
                     error.what());
}

// Libraries among the flags must follow the file that needs them.
std::vector<std::string> Compiler::CommandFor(const Path& source) const {
  std::vector<std::string> command = program_;
  // Naming the compiler's own folder would move it ahead of libstdc++'s, and break #include_next.
  if (IncludeFolder() != "/usr/include") Append(command, {"-isystem", IncludeFolder()});
  command.push_back(source.string().starts_with('-') ? "." / source : source);
  Append(command, flags_);
  return command;
}

std::vector<SourceFile> Compiler::Sources(const Path& source) const {
  ReadFile(source);  // A missing file is the user's mistake, and no run.
  const TemporaryFolder folder;
  const Path rule = folder.path() / "rule";
  std::vector<std::string> command = CommandFor(source);
  Append(command, {"-MM", "-MT", "kernel", "-MF", rule});
  if (language_ != "cuda") command.emplace_back("-MG");
  RunToEnd({command}, kCompileSeconds);  // If it fails, Compile will say why.
  std::vector<Path> files = Prerequisites(TryReadFile(rule).value_or(""));
  if (language_ == "cuda") DropToolkitHeaders(files);
  return ReadSources(source, files);
}

Completion Compiler::Run(const Path& source, const Path& library) const {
  std::vector<std::string> command = CommandFor(source);
  Append(command, link_flags_);
  Append(command, {"-MD", "-MT", "kernel", "-MF", library.string() + ".d", "-o", library});
  Completion done = RunToEnd({command, {{"TMPDIR", library.parent_path()}}}, kCompileSeconds);
  if (done.state.kind == ProcessState::kSignalled && done.state.number == SIGTERM) {
    throw Interrupted{SIGTERM};
  }
  return done;
}

std::vector<Path> Compiler::FilesRead(const Path& library) {
  return Prerequisites(TryReadFile(library.string() + ".d").value_or(""));
}

std::string Compiler::Compile(const Path& source, const Path& library) const {
  const Completion done = Run(source, library);
  if (done.state.Succeeded()) return done.output;
  const Failure failure{Status::kCompileError, FirstError(done), done.output};
  ThrowIfMachineIsAtFault(failure);
  RequireWorkingTools(source.extension());
  throw Failure(failure);
}

// A missing assembler, linker or OpenMP library shows in no other way than as a failed build.
void Compiler::RequireWorkingTools(const std::string& extension) const {
  const TemporaryFolder folder;
  const Path source = folder.path() / ("trivial" + extension);
  ReplaceFile(source, "#include <kerneldb/kernel.h>\nint trivial(void) { return 0; }\n");
  const Completion done = For(source, {}).Run(source, folder.path() / "trivial.so");
  if (done.state.Succeeded()) return;
  throw MachineError("{} cannot compile even a trivial file, so the kernel is not at fault: {}",
                     JoinWords(program_), FirstError(done));
}

}  // namespace kerneldb::engine
