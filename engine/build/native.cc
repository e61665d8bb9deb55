// Makes shared libraries ready to run, and compiles sources into them.

#include <algorithm>

#include "base/containers.h"
#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/text.h"
#include "engine/build/cache.h"
#include "engine/build/compiler.h"
#include "engine/build/machine_faults.h"
#include "engine/build/runnable.h"
#include "engine/build/sources.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

constexpr size_t kMostVariants = 10'000;

CommandLine WorkerFor(const Device& device, const Path& library) {
  CommandLine command = device.NativeWorker();
  command.arguments.push_back(absolute(library));
  return command;
}

class LibraryRunnable : public Runnable {
 public:
  LibraryRunnable(Path library, std::string device_kind, Identity identity)
      : library_(std::move(library)),
        device_kind_(std::move(device_kind)),
        identity_(std::move(identity)) {}

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return device_kind_; }
  Built Build(const Device& device) override {
    RequireSameSources(library_, identity_.files);
    RequireRunnableFolder(weakly_canonical(absolute(library_)).parent_path());
    return {WorkerFor(device, library_)};
  }

 private:
  Path library_;
  std::string device_kind_;
  Identity identity_;
};

class SourceRunnable : public Runnable {
 public:
  SourceRunnable(Path source, Compiler compiler, Identity identity,
                 std::map<std::string, std::string> variables)
      : source_(std::move(source)),
        compiler_(std::move(compiler)),
        identity_(std::move(identity)),
        variables_(std::move(variables)) {}

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return compiler_.device(); }

  Built Build(const Device& device) override {
    if (!is_compiled_) Compile(device);
    if (failure_) throw Failure(*failure_);
    Built built{WorkerFor(device, Library()), warnings_};
    built.worker.variables.insert(variables_.begin(), variables_.end());
    return built;
  }

 private:
  Path Library() const { return folder_->path() / source_.filename().replace_extension(".so"); }

  void Compile(const Device& device) {
    folder_.emplace();
    const std::string target =
        identity_.tools.at("compiler") + ' ' + device.Describe().hardware.architecture;
    try {
      warnings_ = CompileOnce(compiler_, source_, identity_.files, target, Library());
    } catch (const Failure& failure) {
      failure_ = failure;
    }
    RequireSameSources(source_, identity_.files);
    is_compiled_ = true;
  }

  Path source_;
  Compiler compiler_;
  Identity identity_;
  std::map<std::string, std::string> variables_;  // For its worker.
  std::optional<TemporaryFolder> folder_;
  bool is_compiled_ = false;
  std::optional<Failure> failure_;
  std::string warnings_;
};

std::shared_ptr<Runnable> BuiltInImplementation(const Path& library) {
  const std::vector<std::string> words = Split(library.stem().string(), '_');
  const bool is_cuda = words[0] == "cuda";
  Identity identity{
      .entrant = Join(words, "-"),
      .project = "kerneldb",
      .language = is_cuda ? "cuda" : "cpp",
      .files = BuiltInSources(Path(library).replace_extension(is_cuda ? ".cu" : ".cc"))};
  for (const std::string& line :
       Split(ReadSetting(Path(library).replace_extension(".build")), '\n')) {
    const std::string name = Split(line, '=')[0];
    if (!name.empty()) {
      (name == "flags" ? identity.flags : identity.tools[name]) = FieldOf(line, name);
    }
  }
  return std::make_shared<LibraryRunnable>(library, words[0], std::move(identity));
}

// Each is a list such as {"TILE=64", "FAST"}.
std::vector<std::vector<std::string>> MacroCombinations(const KernelOptions& options) {
  std::vector<std::vector<std::string>> combinations(1);
  for (const auto& [macro, values] : options.defines) {
    if (combinations.size() * values.size() > kMostVariants) {
      throw UsageError("--define makes over {}; shorten the lists",
                       Count(kMostVariants, "variant"));
    }
    std::vector<std::vector<std::string>> longer;
    for (const std::vector<std::string>& start : combinations) {
      if (values.empty()) longer.emplace_back(start).push_back(macro);
      for (const std::string& value : values) {
        longer.emplace_back(start).push_back(fmt::format("{}={}", macro, value));
      }
    }
    combinations = std::move(longer);
  }
  return combinations;
}

std::shared_ptr<Runnable> UserLibrary(const Path& file, const KernelOptions& options) {
  if (!options.flags.empty() || !options.defines.empty()) {
    throw UsageError("{} is already compiled, so --cflags and --define cannot apply to it",
                     file.string());
  }
  Identity identity = UserIdentity(file, options.naming, ReadSources(file, {}));
  identity.language = "binary";
  identity.is_binary = true;
  // nvcc puts device code in a section of this name. Others may need --device.
  const bool is_cuda = identity.files[0].content.find(".nv_fatbin") != std::string::npos;
  return std::make_shared<LibraryRunnable>(file, is_cuda ? "cuda" : "cpu", std::move(identity));
}

}  // namespace

Runnables BuiltInImplementations(const Path& folder) {
  Runnables implementations;
  for (const Path& file : ListFolder(folder)) {
    if (file.extension() != ".so" || file.stem().string().find('_') == std::string::npos) continue;
    implementations.push_back(BuiltInImplementation(file));
  }
  std::ranges::sort(implementations, {}, [](const auto& each) { return each->identity().entrant; });
  return implementations;
}

Runnables KernelImplementations(const Path& file, const KernelOptions& options, Probes& probes) {
  if (file.extension() == ".so") return {UserLibrary(file, options)};
  Runnables implementations;
  for (const std::vector<std::string>& macros : MacroCombinations(options)) {
    std::vector<std::string> flags = options.flags;
    for (const std::string& macro : macros) flags.push_back("-D" + macro);
    if (options.is_debugged) {
      Append(flags, Compiler::For(file, {}).DebuggingFlags(file, options.sanitizes));
    }
    const Compiler compiler = Compiler::For(file, flags);
    const std::string version = compiler.Version(probes);
    Identity identity = UserIdentity(file, options.naming, compiler.Sources(file));
    if (!macros.empty()) identity.entrant += "[" + Join(macros, ",") + "]";
    identity.language = compiler.language();
    identity.flags = JoinWords(compiler.flags());
    identity.tools["compiler"] = version;
    std::map<std::string, std::string> variables;
    if (options.sanitizes && compiler.device() == "cpu") {
      variables = compiler.SanitizerVariables(probes);
    }
    implementations.push_back(
        std::make_shared<SourceRunnable>(file, compiler, std::move(identity), variables));
  }
  return implementations;
}

}  // namespace kerneldb::engine
