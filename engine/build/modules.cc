// Makes PyTorch modules ready to run.

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/text_file.h"
#include "db/kernelbench/problem.h"
#include "db/trace/files.h"
#include "engine/build/cache.h"
#include "engine/build/runnable.h"
#include "engine/build/sources.h"

namespace kerneldb::engine {
namespace {

// Loading or a first call may run a compiler.
constexpr double kModuleTimeoutSeconds = 600;
constexpr const char* kTorchArchitectures = "TORCH_CUDA_ARCH_LIST";

class PythonRunnable : public Runnable {
 public:
  PythonRunnable(const std::optional<Path>& model, const TorchSetup& setup, Path file,
                 Identity identity, Json settings, std::vector<SourceFile> packed = {})
      : file_(std::move(file)),
        packed_(std::move(packed)),
        identity_(std::move(identity)),
        python_(setup),
        device_kind_(DeviceKind(python_.device())),
        role_(setup.follows_upstream ? "upstream" : "worker"),
        settings_(std::move(settings)) {
    if (setup.device && !setup.device->starts_with(device_kind_)) {
      throw MachineError("PyTorch {} was built without CUDA; use --device cpu, or another --python",
                         python_.versions().at("torch"));
    }
    identity_.language = "python";
    identity_.tools = python_.versions();
    if (model) settings_["problem"] = absolute(*model).string();
    settings_["tf32"] = setup.precision.tf32;
  }

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return device_kind_; }

  Built Build(const Device& device) override {
    RequireSameSources(file_, identity_.files);
    const auto scratch = std::make_shared<TemporaryFolder>();
    Json settings = settings_;
    if (!packed_.empty()) settings["module"] = Unpack(scratch->path() / "solution");
    settings["variables"] = Variables(device, scratch->path());
    Built built{.worker = python_.Command(role_, std::move(settings)),
                .timeout_seconds = kModuleTimeoutSeconds,
                .keeps_outputs = device_kind_ == "cpu",
                .scratch = scratch};
    const CommandLine native = device.NativeWorker();
    built.worker.cpus = native.cpus;
    built.worker.variables = native.variables;
    built.worker.variables.erase(kLibraryPath);  // This PyTorch finds its own.
    return built;
  }

 private:
  // Returns where the first of the files now lies.
  std::string Unpack(const Path& folder) const {
    for (const auto& [path, content] : packed_) {
      std::error_code error;  // Writing reports it.
      create_directories((folder / path).parent_path(), error);
      ReplaceFile(folder / path, content);
    }
    return folder / packed_.front().path;
  }

  // These are set in the worker alone, after PyTorch has been imported.
  std::map<std::string, std::string> Variables(const Device& device, const Path& scratch) const {
    // Generated modules reuse extension names, and one killed in mid-build leaves its lock behind.
    std::map<std::string, std::string> variables = {{"TORCH_EXTENSIONS_DIR", scratch},
                                                    {"KERNELDB_BUILDS", BuildCacheFolder()}};
    // A module writes these caches itself, so it shares them only with its own revision.
    if (identity_.main) {
      const std::string key =
          SourceDigest(identity_.files).Hex() + CompactJson(Json(identity_.tools));
      Path own = BuildCacheFolder() / Digest::Of(key).Hex();
      std::error_code ignored;
      create_directories(own.parent_path(), ignored);
      last_write_time(own, std::filesystem::file_time_type::clock::now(), ignored);
      if (access(own.parent_path().c_str(), W_OK) != 0) own = scratch;
      variables["TRITON_CACHE_DIR"] = own / "triton";
      variables["TORCHINDUCTOR_CACHE_DIR"] = own / "inductor";
    }
    // This is what PyTorch would choose, but it would have to ask the GPU.
    const std::string architecture = device.Describe().hardware.architecture;  // "sm_90"
    if (architecture.starts_with("sm_") && !EnvironmentVariable(kTorchArchitectures)) {
      const int64_t number = LeadingInteger(architecture.substr(3)).value_or(0);
      variables[kTorchArchitectures] = fmt::format("{}.{}+PTX", number / 10, number % 10);
    }
    return variables;
  }

  Path file_;
  std::vector<SourceFile> packed_;  // The sources within a solution.
  Identity identity_;
  Python python_;
  std::string device_kind_;
  std::string role_;
  Json settings_;
};

// Its record has the one file, so its sources are stored as they came.
std::shared_ptr<Runnable> SolutionImplementation(const std::optional<Path>& model, const Path& file,
                                                 Naming naming, const TorchSetup& setup) {
  const trace::Solution solution = trace::ParseSolution(ReadTextFile(file), file.string());
  if (!model || model->extension() != ".json") {
    throw UsageError("{} is a solution; give its definition, {}, with --problem FILE.json",
                     file.string(), solution.definition);
  }
  const std::string definition = trace::ParseDefinition(ReadTextFile(*model), model->string()).name;
  if (solution.definition != definition) {
    throw UsageError("{} is a solution of {}, not of {}", file.string(), solution.definition,
                     definition);
  }
  if (!naming.entrant) naming.entrant = solution.name;
  if (!naming.project) naming.project = solution.author;
  Identity identity = UserIdentity(file, naming, ReadSources(file, {}));
  identity.interface = "solution_json";
  Json settings = {{"solution",
                    {{"symbol", solution.symbol},
                     {"takes_outputs", solution.takes_outputs},
                     {"binding", OrNull(solution.binding)},
                     {"flags", solution.flags}}}};
  for (const SourceFile& each : solution.sources) settings["files"].push_back(each.path);
  return std::make_shared<PythonRunnable>(model, setup, file, std::move(identity),
                                          std::move(settings), solution.sources);
}

}  // namespace

std::optional<std::string> TorchModeNamed(std::string_view name) {
  for (const char* flag : kTorchModes) {
    const kernelbench::Mode mode = kernelbench::ModeNamed(flag);
    for (const std::string& known : {std::string(flag), mode.name, mode.entrant}) {
      if (Fold(name) == Fold(known)) return flag;
    }
  }
  return std::nullopt;
}

std::shared_ptr<Runnable> TorchImplementation(const Path& model, const std::string& mode,
                                              const TorchSetup& setup) {
  const kernelbench::Mode names = kernelbench::ModeNamed(mode);
  const Identity identity{.entrant = names.entrant,
                          .project = "PyTorch",
                          .interface = names.interface,
                          .files = ReadSources(model, {})};
  return std::make_shared<PythonRunnable>(model, setup, model, identity,
                                          Json{{"compile", mode == "torch-compile"}});
}

std::shared_ptr<Runnable> ModuleImplementation(const std::optional<Path>& model, const Path& file,
                                               const Naming& naming, const TorchSetup& setup) {
  if (file.extension() == ".json") return SolutionImplementation(model, file, naming, setup);
  Identity identity = UserIdentity(file, naming, ModuleSources(file));
  identity.interface =
      model && model->extension() == ".json" ? "python_run" : "kernelbench_model_new";
  Json settings = {{"module", absolute(file).string()}};
  for (const SourceFile& each : identity.files) settings["files"].push_back(each.path);
  return std::make_shared<PythonRunnable>(model, setup, file, std::move(identity),
                                          std::move(settings));
}

}  // namespace kerneldb::engine
