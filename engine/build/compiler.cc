#include "engine/build/compiler.h"

#include <algorithm>
#include <csignal>

#include "base/containers.h"
#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/build/diagnostics.h"
#include "engine/build/machine_faults.h"
#include "engine/build/sources.h"
#include "engine/worker/disturbance.h"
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
    if (ErrorIn(line) || line.starts_with("collect2:")) return line;
  }
  return "the compiler failed";
}

bool HasSourceExtension(const Path& file) {
  constexpr std::array kExtensions = {".c", ".cc", ".cpp", ".cxx", ".cu"};
  return std::ranges::count(kExtensions, file.extension()) > 0;
}

}  // namespace

bool IsSourceFile(const Path& word) {
  return !word.string().starts_with('-') && HasSourceExtension(word);
}

Compiler Compiler::For(const Path& source, const std::vector<std::string>& flags) {
  const std::string extension = source.extension();
  if (extension == ".cu") return Nvcc(flags);
  const bool is_c = extension == ".c";
  if (!HasSourceExtension(source)) {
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
  Append(compiler.flags_, compiler.own_flags_ = flags);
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
  Append(compiler.flags_, compiler.own_flags_ = flags);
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
  const char* remedy =
      language_ == "cuda" ? "put the CUDA toolkit's nvcc on the PATH, or name it in $CUDACXX"
                          : "install a compiler, such as Debian's g++, or name one in $CXX and $CC";
  throw MachineError("{}; {}", error.what(), remedy);
}

// Libraries among the flags must follow the file that needs them.
std::vector<std::string> Compiler::CommandFor(const Path& source) const {
  std::vector<std::string> command = program_;
  // Naming the compiler's own folder would move it ahead of libstdc++'s, and break #include_next.
  if (IncludeFolder() != "/usr/include") Append(command, {"-isystem", IncludeFolder()});
  command.push_back(source.string().starts_with('-') ? "." / source : source);
  // Lines, for crashes and profiles. They change no instruction, and so are no part of the record.
  // With DWARF 5, addr2line 2.40 takes a header's lines for the main file's.
  Append(command, SplitWords(language_ == "cuda" ? "-Xcompiler=-gdwarf-4,-g1" : "-gdwarf-4 -g1"));
  std::ranges::remove_copy_if(flags_, back_inserter(command), [](const std::string& flag) {
    return flag.starts_with(kSourceFlag);
  });
  return command;
}

// The map changes nothing, but keeps the cache from giving a build that names another folder.
std::vector<std::string> Compiler::DebuggingFlags(const Path& source, bool sanitizes) const {
  if (language_ == "cuda") return {"-g"};
  const std::string folder = absolute(source).parent_path();
  std::vector<std::string> flags = {"-g", fmt::format("-fdebug-prefix-map={0}={0}", folder)};
  if (!sanitizes) return flags;
  Append(flags,
         {"-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-fno-omit-frame-pointer"});
  return flags;
}

std::map<std::string, std::string> Compiler::SanitizerVariables(Probes& probes) const {
  std::vector<std::string> command = program_;
  command.emplace_back("-print-file-name=libasan.so");
  const std::string runtime(Trim(probes.Ask(command).output));
  if (!runtime.starts_with('/') || Version(probes).find("clang") != std::string::npos) {
    throw MachineError(
        "--sanitize needs GCC and its libasan, and {} has none; name another in $CXX",
        JoinWords(program_));
  }
  const std::string options = fmt::format("exitcode={}:print_stacktrace=1", kSanitizerStatus);
  // Without C++'s library beside it, the runtime finds no function to throw exceptions with.
  return {{"LD_PRELOAD", runtime + ":libstdc++.so.6"},
          {"ASAN_OPTIONS", options + ":detect_leaks=0:print_legend=0:allocator_may_return_null=1"},
          {"UBSAN_OPTIONS", options},
          {kSanitizesVariable, "1"}};
}

std::vector<std::pair<Path, Compiler>> Compiler::FurtherSources(const Path& main) const {
  std::vector<std::pair<Path, Compiler>> sources;
  for (const std::string& flag : flags_) {
    if (!flag.starts_with(kSourceFlag)) continue;
    const Path source = main.parent_path() / flag.substr(kSourceFlag.size());
    const Compiler compiler = language_ == "cuda" ? *this : For(source, own_flags_);
    if (compiler.language_ != language_ && compiler.language_ != "c") {
      throw UsageError("name {} first: the first file's compiler links them all", source.string());
    }
    sources.emplace_back(source, compiler);
  }
  return sources;
}

std::vector<SourceFile> Compiler::Sources(const Path& source) const {
  std::vector<Path> files = PrerequisitesOf(source);
  for (const auto& [further, compiler] : FurtherSources(source)) {
    files.push_back(further);
    // In a copy of an old revision it may be missing, which is then a compile error.
    if (exists(further)) Append(files, compiler.PrerequisitesOf(further));
  }
  return ReadSources(source, files);
}

std::vector<Path> Compiler::PrerequisitesOf(const Path& source) const {
  ReadFile(source);  // A missing file is the user's mistake, and no run.
  const TemporaryFolder folder;
  const Path rule = folder.path() / "rule";
  std::vector<std::string> command = CommandFor(source);
  Append(command, {"-MM", "-MT", "kernel", "-MF", rule});
  if (language_ != "cuda") command.emplace_back("-MG");
  RunToEnd({command}, kCompileSeconds);  // If it fails, Compile will say why.
  std::vector<Path> files = Prerequisites(TryReadFile(rule).value_or(""));
  if (language_ == "cuda") DropToolkitHeaders(files);
  return files;
}

// Each step lists the files that it read in a rule of its own, beside the library.
Completion Compiler::Run(const Path& source, const Path& library) const {
  Completion all{{ProcessState::kExited}};
  const auto run = [&](std::vector<std::string> command, const std::string& output) {
    Append(command, {"-MD", "-MT", "kernel", "-MF", output + ".d", "-o", output});
    const Completion done =
        RunToEnd({command, {{"TMPDIR", library.parent_path()}}}, kCompileSeconds);
    if (done.state.kind == ProcessState::kSignalled && done.state.number == SIGTERM) {
      throw Interrupted{SIGTERM};
    }
    all = {done.state, all.output + done.output};
  };
  std::vector<std::string> objects;
  for (const auto& [further, compiler] : FurtherSources(source)) {
    std::vector<std::string> command = compiler.CommandFor(further);
    command.emplace_back("-c");
    run(command, objects.emplace_back(fmt::format("{}.{}.o", library.string(), objects.size())));
    if (!all.state.Succeeded()) return all;
  }
  std::vector<std::string> command = CommandFor(source);
  command.insert(command.begin() + program_.size(), objects.begin(), objects.end());
  Append(command, link_flags_);
  run(command, library);
  return all;
}

std::vector<Path> Compiler::FilesRead(const Path& library) {
  std::vector<Path> files = Prerequisites(TryReadFile(library.string() + ".d").value_or(""));
  for (int i = 0; const auto rule = TryReadFile(fmt::format("{}.{}.o.d", library.string(), i));
       ++i) {
    Append(files, Prerequisites(*rule));
  }
  return files;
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
