// Makes PyTorch modules ready to run.

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "db/kernelbench/problem.h"
#include "engine/build/runnable.h"
#include "engine/build/sources.h"

namespace kerneldb::engine {
namespace {

// Loading or a first call may run a compiler.
constexpr double kModuleTimeoutSeconds = 600;

class PythonRunnable : public Runnable {
 public:
  PythonRunnable(const std::optional<Path>& model, const TorchSetup& setup, Path file,
                 Identity identity, Json settings)
      : file_(std::move(file)), identity_(std::move(identity)) {
    const Python python(setup);
    device_kind_ = DeviceKind(python.device());
    if (setup.device && !setup.device->starts_with(device_kind_)) {
      throw Error("PyTorch {} was built without CUDA; use --device cpu, or another --python",
                  python.versions().at("torch"));
    }
    identity_.language = "python";
    identity_.tools = python.versions();
    if (model) settings["problem"] = absolute(*model).string();
    settings["tf32"] = setup.precision.tf32;
    arguments_ = python.Arguments("worker", std::move(settings));
  }

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return device_kind_; }

  Built Build(const Device& device) override {
    RequireSameSources(file_, identity_);
    Built built{.worker = device.NativeWorker(),
                .timeout_seconds = kModuleTimeoutSeconds,
                .keeps_outputs = device_kind_ == "cpu",
                .scratch = std::make_shared<TemporaryFolder>()};
    built.worker.arguments = arguments_;
    built.worker.variables.erase(kLibraryPath);  // This PyTorch finds its own.
    // Generated modules reuse extension names, and one killed in mid-build leaves its lock behind.
    built.worker.variables["TORCH_EXTENSIONS_DIR"] = built.scratch->path();
    // A pool of compilers would still be starting up during the timed calls.
    built.worker.variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1";
    return built;
  }

 private:
  Path file_;
  Identity identity_;
  std::string device_kind_;
  std::vector<std::string> arguments_;
};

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
  Identity identity = UserIdentity(file, naming, ModuleSources(file));
  identity.interface = "kernelbench_model_new";
  return std::make_shared<PythonRunnable>(model, setup, file, std::move(identity),
                                          Json{{"module", absolute(file).string()}});
}

}  // namespace kerneldb::engine
