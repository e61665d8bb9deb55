#include "engine/device/device.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/text.h"

namespace kerneldb::engine {

void RequireThreadCount(std::optional<int64_t> threads) {
  constexpr int kMostThreads = 4096;
  if (threads > kMostThreads) throw UsageError("--threads is at most {}", kMostThreads);
  if (threads && *threads < 1) throw UsageError("--threads is at least 1");
}

std::unique_ptr<Device> OpenDevice(const std::string& name, std::optional<int> threads,
                                   Probes& probes) {
  if (name == "cpu") return OpenCpu(threads);
  if (DeviceKind(name) == "cuda") return OpenCuda(name, probes);
  throw UsageError("there is no device '{}'; use cpu, cuda or cuda:N", name);
}

std::optional<std::string> WhyUnavailable(const std::string& name, Probes& probes) {
  try {
    OpenDevice(name, {}, probes);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

std::string UsualDevice(Probes& probes) { return WhyUnavailable("cuda", probes) ? "cpu" : "cuda"; }

std::string DeviceKind(const std::string& name) { return Split(name, ':')[0]; }

EnvironmentSpec DescribeSystem(const Hardware& hardware, double memory_bytes) {
  utsname system = {};
  uname(&system);
  std::string name = FieldOf(ReadSetting("/etc/os-release"), "PRETTY_NAME");
  std::erase(name, '"');
  return {.hardware = hardware,
          .memory_bytes = std::max<int64_t>(1, std::llround(memory_bytes / 0x1p30)) << 30,
          .operating_system = name.empty() ? system.sysname : name,
          .kernel = fmt::format("{} {}", system.sysname, system.release)};
}

Claims CoreClaims(Use use) {
  Claims claims;
  for (const int cpu : AllowedCpus()) claims[fmt::format("cpu-{}", cpu)] = use;
  return claims;
}

namespace {

constexpr std::pair<const char*, double Ceilings::*> kCeilingNames[] = {
    {"bytes_per_second", &Ceilings::bytes_per_second},
    {"flops_per_second", &Ceilings::flops_per_second},
    {"tf32_flops_per_second", &Ceilings::tf32_flops_per_second},
    {"fp16_flops_per_second", &Ceilings::fp16_flops_per_second}};

Path CeilingsFile(const Device& device) {
  const Digest environment = RecordDigest(Kind::kEnvironment, CanonicalSpec(device.Describe()));
  return CacheFolder() /
         ("ceilings-2-" + environment.Short());  // The number is the probes' version.
}

}  // namespace

double Ceilings::PeakFor(const Precision& precision) const {
  const double of_tensor_cores = precision.dtype != DType::kFp32 ? fp16_flops_per_second
                                 : precision.tf32                ? tf32_flops_per_second
                                                                 : tf32_flops_per_second / 3;
  return std::max(flops_per_second, std::round(of_tensor_cores));
}

void Ceilings::RaiseTo(const Ceilings& other) {
  for (const auto& [name, speed] : kCeilingNames) {
    this->*speed = std::max(this->*speed, std::round(other.*speed));
  }
}

Ceilings ParseCeilings(std::string_view lines) {
  Ceilings ceilings;
  for (const auto& [name, speed] : kCeilingNames) {
    ceilings.*speed = ParseNumber(FieldOf(lines, name)).value_or(0);
  }
  return ceilings;
}

Ceilings KeptCeilings(const Device& device) {
  const Ceilings ceilings = ParseCeilings(ReadSetting(CeilingsFile(device)));
  if (ceilings.bytes_per_second > 0 && ceilings.flops_per_second > 0) return ceilings;
  return MeasureAndKeepCeilings(device);
}

Ceilings MeasureAndKeepCeilings(const Device& device) {
  Ceilings ceilings;
  ceilings.RaiseTo(device.MeasureCeilings());
  std::string lines;
  for (const auto& [name, speed] : kCeilingNames) {
    lines += fmt::format("{}={:.0f}\n", name, ceilings.*speed);
  }
  const Path file = CeilingsFile(device);
  try {
    create_directories(file.parent_path());
    ReplaceFile(file, lines);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // Without a home to keep them in, each run measures anew.
  }
  return ceilings;
}

}  // namespace kerneldb::engine
