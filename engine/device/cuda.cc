// An NVIDIA GPU. What is known of it comes from the CUDA worker, and its memory is reached through
// a library that is loaded only when it is needed. So the program itself needs no CUDA library.

#include <dlfcn.h>

#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/device/device.h"

namespace kerneldb::engine {
namespace {

constexpr double kCeilingsSeconds = 120;
constexpr int kBusyPercent = 10;
constexpr double kContextBytes = 1e9;

constexpr int kLoaderFailure = 127;

// The folders of NVIDIA's libraries that came with PyTorch, as a search path, or "".
std::string LibrariesOfPython(Probes& probes) try {
  const Completion& done = probes.Ask({EnvironmentVariable("KERNELDB_PYTHON").value_or("python3"),
                                       "-B", LibraryFolder() / "python/main.py", "libraries"});
  return done.state.Succeeded() ? std::string(Trim(done.output)) : "";
} catch (const Error&) {
  return "";
}

// The worker's "name=value" lines.
std::string AnswerOf(int64_t index, const Completion& done) {
  if (done.state.Succeeded()) return done.output;
  const std::string_view reason = Trim(done.output);
  throw MachineError(
      "cannot use cuda:{}: {}", index,
      reason.empty() ? "the driver hangs or crashes; see what nvidia-smi says" : reason);
}

class Gpu : public Device {
 public:
  Gpu(int64_t index, Probes& probes) : index_(index) {
    const Completion* done = &Probe(probes);
    const bool lacks_runtime =
        done->state.kind == ProcessState::kExited && done->state.number == kLoaderFailure;
    if (lacks_runtime || FieldOf(done->output, "has_cublas") == "0") {
      if (std::string path = LibrariesOfPython(probes); !path.empty()) {
        if (const auto given = EnvironmentVariable(kLibraryPath)) path = *given + ':' + path;
        variables_[kLibraryPath] = path;
        done = &Probe(probes);
      }
    }
    facts_ = AnswerOf(index, *done);
  }

  std::string kind() const override { return "cuda"; }
  std::string timer(bool is_gated) const override {
    return is_gated ? kEventsTimer : kEventsWithLaunchesTimer;
  }
  int threads() const override { return 1; }

  EnvironmentSpec Describe() const override {
    EnvironmentSpec environment = DescribeSystem(IdentifyGpu(Fact("name")), Number("memory_bytes"));
    environment.hardware.architecture = Fact("architecture");
    if (!Fact("driver").empty()) environment.driver = Fact("driver");
    environment.power_limit_watts = ParseNumber(Fact("power_limit_watts"));
    environment.variables = {{"KERNELDB_MULTIPROCESSORS", Fact("multiprocessors")},
                             {"KERNELDB_CORE_MHZ", Fact("core_megahertz")},
                             {"KERNELDB_MEMORY_MHZ", Fact("memory_megahertz")}};
    return environment;
  }

  int64_t LastLevelCacheBytes() const override { return Number("l2_bytes"); }
  std::optional<int64_t> OwnFreeBytes() const override { return Number("free_bytes"); }

  // Holding the tensors takes a context of our own, beside the worker's.
  DeviceAllocator Allocator() override {
    if (AdmitsOneProcess()) return {};
    const Path file = LibraryFolder() / "cuda_library.so";
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw Error("cannot load {}", dlerror());
    const auto allocate = reinterpret_cast<DeviceMemory* (*)(int device, int64_t bytes)>(
        dlsym(library, "KerneldbAllocate"));
    return [allocate, index = index_](int64_t bytes) {
      try {
        return std::unique_ptr<DeviceMemory>(allocate(index, bytes));
      } catch (const std::exception& error) {
        throw Error("cannot allocate {} on cuda:{}: {}; see what nvidia-smi says is using it",
                    FormatQuantity(bytes, "bytes"), index, error.what());
      }
    };
  }

  std::vector<NoiseSource> NoiseSources() const override {
    std::vector<NoiseSource> sources;
    if (Number("busy_percent") > kBusyPercent) {
      sources.push_back(
          {"another program was using the GPU " + Fact("busy_percent") + "% of the time",
           "stop it, or choose another GPU with --device cuda:N"});
    }
    sources.push_back({"the GPU's clock varies with its load and heat, unless it is locked",
                       "lock it with `sudo nvidia-smi --lock-gpu-clocks=MHZ`"});
    return sources;
  }

  Ceilings MeasureCeilings() const override {
    return ParseCeilings(AnswerOf(index_, RunToEnd(Worker("ceilings"), kCeilingsSeconds)));
  }

  // Runs on different GPUs may share the host's cores, but would disturb a timing of those.
  Claims Parts() const override {
    Claims claims = CoreClaims(Use::kShared);
    claims["gpu-" + Fact("uuid")] = Use::kExclusive;
    return claims;
  }

  bool AdmitsOneProcess() const override { return Number("admits_one_process") != 0; }

  // Each worker has a context, and may need twice the tensors' size for its results and its work.
  size_t MostWorkers(double workload_bytes) const override {
    if (AdmitsOneProcess()) return 1;
    const double spare_bytes = Number("free_bytes") - workload_bytes - kContextBytes;
    return std::max(1.0, spare_bytes / (2 * workload_bytes + kContextBytes));
  }

  CommandLine NativeWorker() const override { return Worker("serve"); }

  // Only the worker can reach the GPU's cache.
  void PrepareCaches(const Tensors& /*tensors*/, bool /*cold*/) override {}

 private:
  CommandLine Worker(const char* task) const {
    return {{LibraryFolder() / "cuda-worker", std::to_string(index_), task}, variables_};
  }

  // The first program to use CUDA has a set-user-ID helper load the driver's kernel module.
  const Completion& Probe(Probes& probes) const {
    CommandLine command = Worker("describe");
    command.is_trusted = true;
    return probes.AskCommand(command);
  }

  std::string Fact(std::string_view name) const { return FieldOf(facts_, name); }
  double Number(std::string_view name) const { return ParseNumber(Fact(name)).value_or(0); }

  const int64_t index_;
  std::map<std::string, std::string> variables_;
  std::string facts_;
};

}  // namespace

std::unique_ptr<Device> OpenCuda(const std::string& name, Probes& probes) {
  const std::optional<int64_t> index = name == "cuda" ? 0 : ParseInteger(name.substr(5));
  if (!index || *index < 0 || *index > 9999) {
    throw UsageError("there is no device '{}'; GPUs are cuda:0, cuda:1 and so on", name);
  }
  if (!exists(LibraryFolder() / "cuda-worker")) {
    throw MachineError(
        "this kerneldb was built without CUDA; install the CUDA toolkit, 12 or later, and "
        "build it again in a new folder");
  }
  return std::make_unique<Gpu>(*index, probes);
}

}  // namespace kerneldb::engine
