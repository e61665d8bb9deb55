// An NVIDIA GPU. All that is known of it comes from the CUDA worker, so that the program itself
// needs no CUDA library.
#include "engine/device/cuda.h"

#include <map>

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/system/folders.h"
#include "engine/system/process.h"
#include "engine/system/settings.h"

namespace kerneldb::engine {
namespace {

constexpr double kProbeSeconds = 120;
constexpr int kBusyPercent = 10;

Command CudaWorker(int64_t index, const char* task) {
  return {.arguments = {LibraryFolder() / "cuda-worker", std::to_string(index), task}};
}

// The worker's "name=value" lines.
std::string Probe(int64_t index, const char* task) {
  const Command command = CudaWorker(index, task);
  if (!std::filesystem::exists(command.arguments[0])) {
    throw Error(
        "this kerneldb was built without CUDA; install the CUDA toolkit, 12 or later, and "
        "build it again in a new folder");
  }
  const Completion done = RunToEnd(command, kProbeSeconds);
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

  Environment Describe() const override {
    Environment environment = DescribeSystem();
    environment.hardware = IdentifyGpu(Fact("name"));
    environment.hardware.architecture = Fact("architecture");
    environment.memory_gibibytes = WholeGibibytes(Number("memory_bytes"));
    environment.driver = Fact("driver");
    environment.power_limit_watts = ParseNumber(Fact("power_limit_watts"));
    environment.settings = {{"KERNELDB_MULTIPROCESSORS", Fact("multiprocessors")},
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

  Ceilings MeasureCeilings() const override { return ParseCeilings(Probe(index_, "ceilings")); }

  Command NativeWorker() const override { return CudaWorker(index_, "serve"); }

  // Only the worker can reach the GPU's cache.
  void PrepareCaches(const Tensors& /*tensors*/, bool /*cold*/) override {}

 private:
  std::string Fact(std::string_view name) const { return FieldOf(facts_, name); }
  double Number(std::string_view name) const { return ParseNumber(Fact(name)).value_or(0); }

  const int64_t index_;
  const std::string facts_;
};

}  // namespace

std::unique_ptr<Device> OpenCuda(const std::string& name) {
  const std::optional<int64_t> index = name == "cuda" ? 0 : ParseInteger(name.substr(5));
  if (!index || *index < 0 || *index > 9999) {
    throw UsageError("there is no device '{}'; GPUs are cuda:0, cuda:1 and so on", name);
  }
  // Starting the driver can take seconds.
  static std::map<int64_t, std::string> known;
  if (!known.contains(*index)) known.emplace(*index, Probe(*index, "describe"));
  return std::make_unique<Gpu>(*index, known[*index]);
}

}  // namespace kerneldb::engine
