#include "engine/torch/modules.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <set>

#include "db/import/kernelbench/mode.h"
#include "db/import/kernelbench/module_reader.h"
#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/implementation/sources.h"

namespace kerneldb::engine {
namespace {

// Loading or a first call may run a compiler.
constexpr double kModuleTimeoutSeconds = 600;

class PythonCandidate : public Candidate {
 public:
  PythonCandidate(const Operation& operation, const TorchOptions& options, Path file,
                  Identity identity, Json settings)
      : file_(std::move(file)), identity_(std::move(identity)) {
    const Python python(options);
    device_kind_ = Split(python.device(), ':')[0];
    if (options.device && !options.device->starts_with(device_kind_)) {
      throw Error("PyTorch {} was built without CUDA; use --device cpu, or another --python",
                  python.versions().at("torch"));
    }
    identity_.language = "python";
    identity_.tools = python.versions();
    if (const auto model = operation.TorchModel()) settings["problem"] = absolute(*model).string();
    settings["tf32"] = options.precision.tf32;
    arguments_ = python.Arguments("worker", std::move(settings));
  }

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return device_kind_; }

  Built Build(const Device& device) override {
    RequireUnchanged(file_, identity_);
    Built built{.worker = device.NativeWorker(),
                .timeout_seconds = kModuleTimeoutSeconds,
                .keeps_outputs = device_kind_ == "cpu",
                .scratch = std::make_shared<TemporaryFolder>()};
    built.worker.arguments = arguments_;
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

bool IsInPythonName(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// The files in and below `folder` that an import statement may name. "from a import b" may mean
// a.py, a/__init__.py or a/b.py.
void FollowImports(const Path& file, const Path& folder, std::set<Path>& found) {
  if (!is_regular_file(file) || !found.insert(file).second) return;
  for (std::string line : Split(ReadBytes(file, kernelbench::kMostModuleBytes), '\n')) {
    std::ranges::replace_if(line, [](char c) { return !IsInPythonName(c) && c != '.'; }, ' ');
    std::vector<std::string> words = Split(line, ' ');
    std::erase(words, "");
    if (words.size() < 2 || (words[0] != "import" && words[0] != "from")) continue;
    const std::string package = words[0] == "from" ? words[1] + '.' : "";
    const Path start = package.starts_with('.') ? file.parent_path() : folder;
    for (const std::string& word : words) {
      Path path = start;
      for (const std::string& part : Split(package + word, '.')) {
        if (part.empty()) continue;
        path /= part;
        FollowImports(path / "__init__.py", folder, found);
        FollowImports(path.string() + ".py", folder, found);
      }
    }
  }
}

std::vector<SourceFile> ModuleSources(const Path& file) {
  ReadBytes(file, kernelbench::kMostModuleBytes);  // A missing file is a mistake, and no run.
  std::set<Path> found;
  FollowImports(absolute(file), absolute(file).parent_path(), found);
  return ReadSources(file, std::vector(found.begin(), found.end()));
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

std::shared_ptr<Candidate> TorchCandidate(const Operation& operation, const std::string& mode,
                                          const TorchOptions& options) {
  const std::optional<Path> model = operation.TorchModel();
  if (!model) {
    throw UsageError("{} has no Model for {} to run; give your own with --module FILE",
                     operation.description().name, mode);
  }
  const kernelbench::Mode names = kernelbench::ModeNamed(mode);
  const Identity identity{.entrant = names.entrant,
                          .project = "PyTorch",
                          .interface = names.interface,
                          .files = ReadSources(*model, {})};
  return std::make_shared<PythonCandidate>(operation, options, *model, identity,
                                           Json{{"compile", mode == "torch-compile"}});
}

std::shared_ptr<Candidate> ModuleCandidate(const Operation& operation, const Path& file,
                                           const KernelOptions& naming, const TorchOptions& options,
                                           std::optional<int64_t> sample) {
  Identity identity{.interface = std::string(kModuleInterface), .files = ModuleSources(file)};
  const Origin origin = sample ? Origin() : FindOrigin(file, identity.files);
  identity.entrant = naming.name.value_or(file.stem());
  identity.project = naming.project.value_or(origin.project);
  identity.commit = origin.commit;
  identity.sample = sample;
  return std::make_shared<PythonCandidate>(operation, options, file, std::move(identity),
                                           Json{{"module", absolute(file).string()}});
}

std::string ModuleStarter(const Path& model) {
  constexpr std::string_view kName = "Model";
  std::string text = kernelbench::ModuleText(ReadBytes(model, kernelbench::kMostModuleBytes));
  if (text.find("class Model") == std::string::npos) {
    throw Error("{}: it has no `class Model` to start from", model.string());
  }
  for (size_t at = 0; (at = text.find(kName, at)) != std::string::npos; at += kName.size()) {
    const bool is_whole =
        (at == 0 || !IsInPythonName(text[at - 1])) && !IsInPythonName(text[at + kName.size()]);
    if (is_whole) text.insert(at + kName.size(), "New");
  }
  return "# The operation's own module, to be made faster. Its weights change before every call,\n"
         "# so whatever depends on their values belongs in forward.\n" +
         text;
}

}  // namespace kerneldb::engine
