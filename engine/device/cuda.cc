// An NVIDIA GPU. All that is known of it comes from the CUDA worker, so that the program itself
// needs no CUDA library.

#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/device/device.h"

namespace kerneldb::engine {
namespace {

constexpr double kCeilingsSeconds = 120;
constexpr int kBusyPercent = 10;
constexpr double kContextBytes = 1e9;

CommandLine CudaWorker(int64_t index, const char* task) {
  return {.arguments = {LibraryFolder() / "cuda-worker", std::to_string(index), task}};
}

// The worker's "name=value" lines.
std::string AnswerOf(int64_t index, const Completion& done) {
  if (done.state.Succeeded()) return done.output;
  const std::string_view reason = Trim(done.output);
  throw Error("cannot use cuda:{}: {}", index,
              reason.empty() ? "the driver hangs or crashes; see what nvidia-smi says" : reason);
}

class Gpu : public Device {
 public:
  Gpu(int64_t index, std::string facts) : index_(index), facts_(std::move(facts)) {}

  std::string kind() const override { return "cuda"; }
  std::string timer() const override { return "cuda_events"; }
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
    return ParseCeilings(
        AnswerOf(index_, RunToEnd(CudaWorker(index_, "ceilings"), kCeilingsSeconds)));
  }

  // Runs on different GPUs may share the host's cores, but would disturb a timing of those.
  Claims Parts() const override {
    Claims claims = CoreClaims(Use::kShared);
    claims["gpu-" + Fact("uuid")] = Use::kExclusive;
    return claims;
  }

  // Each worker has a context and its own copy of the tensors, and may need as much again to work
  // in.
  size_t MostWorkers(double workload_bytes) const override {
    if (Number("admits_one_process") != 0) return 1;
    return std::max(1.0, Number("free_bytes") / (2 * workload_bytes + kContextBytes));
  }

  CommandLine NativeWorker() const override { return CudaWorker(index_, "serve"); }

  // Only the worker can reach the GPU's cache.
  void PrepareCaches(const Tensors& /*tensors*/, bool /*cold*/) override {}

 private:
  std::string Fact(std::string_view name) const { return FieldOf(facts_, name); }
  double Number(std::string_view name) const { return ParseNumber(Fact(name)).value_or(0); }

  const int64_t index_;
  const std::string facts_;
};

}  // namespace

std::unique_ptr<Device> OpenCuda(const std::string& name, Probes& probes) {
  const std::optional<int64_t> index = name == "cuda" ? 0 : ParseInteger(name.substr(5));
  if (!index || *index < 0 || *index > 9999) {
    throw UsageError("there is no device '{}'; GPUs are cuda:0, cuda:1 and so on", name);
  }
  const std::vector<std::string> describe = CudaWorker(*index, "describe").arguments;
  if (!std::filesystem::exists(describe[0])) {
    throw Error(
        "this kerneldb was built without CUDA; install the CUDA toolkit, 12 or later, and "
        "build it again in a new folder");
  }
  return std::make_unique<Gpu>(*index, AnswerOf(*index, probes.Ask(describe)));
}

}  // namespace kerneldb::engine
