#include "engine/device/cpu.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/files.h"
#include "base/machine.h"
#include "base/text.h"
#include "engine/device/device.h"

namespace kerneldb::engine {
namespace {

std::string CpuSetting(const std::string& name) {
  return ReadSetting("/sys/devices/system/cpu/" + name);
}

std::string Governor() { return CpuSetting("cpu0/cpufreq/scaling_governor"); }

// "on", "off", or "" if the system does not say.
std::string Boost() {
  const std::string boost = CpuSetting("cpufreq/boost");
  const std::string no_turbo = CpuSetting("intel_pstate/no_turbo");
  if (boost.empty() && no_turbo.empty()) return "";
  return boost == "1" || no_turbo == "0" ? "on" : "off";
}

// Cloud machines give one name to several generations, which the family and model tell apart.
std::string CpuModel(const std::string& cpuinfo) {
  const std::string part = FieldOf(cpuinfo, "CPU part");
  if (!part.empty()) {
    return fmt::format("implementer {} part {}", FieldOf(cpuinfo, "CPU implementer"), part);
  }
  return fmt::format("family {} model {}", FieldOf(cpuinfo, "cpu family"),
                     FieldOf(cpuinfo, "model"));
}

Hardware IdentifyCpu(const std::string& cpuinfo) {
  utsname system = {};
  uname(&system);
  std::vector<std::string> words = Split(FieldOf(cpuinfo, "model name"), ' ');
  std::erase(words, "");
  const std::string vendor = FieldOf(cpuinfo, "vendor_id");
  return {.vendor = vendor == "GenuineIntel"   ? "intel"
                    : vendor == "AuthenticAMD" ? "amd"
                                               : "unknown",
          .product = words.empty() ? fmt::format("{} {}", system.machine, CpuModel(cpuinfo))
                                   : Join(words, " "),
          .architecture = Identifier(system.machine)};
}

class Cpu : public Device {
 public:
  explicit Cpu(std::optional<int> threads)
      : limits_(CurrentLimits()),
        threads_(threads.value_or(limits_.cores)),
        // Confining the worker keeps a kernel from using more cores than the record says. Under a
        // quota the other cores belong to others, and the scheduler knows best which are idle.
        cpus_(threads_ < limits_.cores ? ChooseCpus(threads_) : AllowedCpus()),
        cpuinfo_(ReadSetting("/proc/cpuinfo")) {}

  std::string kind() const override { return "cpu"; }
  std::string timer(bool /*is_gated*/) const override { return kHostTimer; }
  int threads() const override { return threads_; }

  EnvironmentSpec Describe() const override {
    EnvironmentSpec environment = DescribeSystem(IdentifyCpu(cpuinfo_), limits_.memory_bytes);
    environment.variables = {{kThreadsVariable, std::to_string(threads_)},
                             {kCoresVariable, std::to_string(Cores())},
                             {"KERNELDB_CPU_MODEL", CpuModel(cpuinfo_)},
                             {"KERNELDB_GOVERNOR", Governor()},
                             {"KERNELDB_BOOST", Boost()}};
    std::erase_if(environment.variables,
                  [](const auto& setting) { return setting.second.empty(); });
    return environment;
  }

  int64_t LastLevelCacheBytes() const override { return LastLevelCacheOf(cpus_); }

  std::vector<NoiseSource> NoiseSources() const override {
    std::vector<NoiseSource> sources;
    const auto note = [&](bool applies, std::string cause, std::string remedy) {
      if (applies) sources.push_back({std::move(cause), std::move(remedy)});
    };
    const std::string running = Split(ReadSetting("/proc/loadavg"), ' ').front();
    note(ParseNumber(running).value_or(0) > sysconf(_SC_NPROCESSORS_ONLN) - Cores() + 1.5,
         "other programs have kept the processors busy (load average " + running + ")",
         "stop them, or wait");
    note(limits_.has_cpu_quota, "the container's CPU quota can pause it in mid-call",
         "give it whole cores instead, as with docker's --cpuset-cpus");
    note(!Governor().empty() && Governor() != "performance",
         "the '" + Governor() + "' governor varies the clock speed",
         "run `sudo cpupower frequency-set -g performance`");
    note(Boost() == "on", "turbo boost makes the clock speed depend on temperature",
         "turn it off under /sys/devices/system/cpu (cpufreq/boost or intel_pstate/no_turbo)");
    note(CpuSetting("smt/active") == "1" && 2 * threads_ > limits_.cores,
         "pairs of threads share a physical core", "halve --threads");
    note(FieldOf(cpuinfo_, "flags").find("hypervisor") != std::string::npos,
         "this is a virtual machine, whose neighbours share its caches and memory bus",
         "use a dedicated host");
    note(!Arena(1, Arena::kReadOnly).has_huge_pages(),
         "shared memory gets no huge pages, which slows large workloads",
         "use Linux 6.1, or write `advise` to /sys/kernel/mm/transparent_hugepage/shmem_enabled");
    return sources;
  }

  Ceilings MeasureCeilings() const override { return MeasureCpuCeilings(ChooseCpus(Cores())); }

  bool HasMatrixUnits() const override {
    const auto features = Split(FieldOf(cpuinfo_, "flags") + FieldOf(cpuinfo_, "Features"), ' ');
    return std::ranges::any_of(
        features, [](const std::string& name) { return name == "amx_tile" || name == "sme"; });
  }

  bool has_yardstick() const override { return true; }
  YardstickPass TimeYardstick() override {
    if (!yardstick_) yardstick_.emplace(threads_ < limits_.cores ? cpus_ : ChooseCpus(Cores()));
    if (passes_.size() == kFewestYardstickPasses) passes_.erase(passes_.begin());
    return passes_.emplace_back(yardstick_->Time());
  }
  std::span<const YardstickPass> LatestPasses() const override { return passes_; }

  Claims Parts() const override { return CoreClaims(Use::kExclusive); }

  CommandLine NativeWorker() const override {
    return {.arguments = {LibraryFolder() / "cpu-worker"},
            .variables = {{"OMP_NUM_THREADS", std::to_string(threads_)}},
            .cpus = cpus_};
  }

  void PrepareCaches(const Tensors& tensors, bool cold) override {
    cold ? caches_.Flush(tensors) : caches_.Warm(tensors);
  }
  void FlushCaches() override { caches_.Displace(); }

 private:
  int Cores() const { return std::min(threads_, limits_.cores); }

  const Limits limits_;
  const int threads_;
  const std::vector<int> cpus_;
  const std::string cpuinfo_;
  CpuCaches caches_{cpus_};
  std::optional<CpuYardstick> yardstick_;
  std::vector<YardstickPass> passes_;
};

}  // namespace

std::unique_ptr<Device> OpenCpu(std::optional<int> threads) {
  return std::make_unique<Cpu>(threads);
}

}  // namespace kerneldb::engine
