#include "engine/device/device.h"

#include <sys/utsname.h>

#include <cmath>

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/device/cpu.h"
#include "engine/device/cuda.h"
#include "engine/records.h"
#include "engine/system/files.h"

namespace kerneldb::engine {
namespace {

Path CeilingsFile(const Device& device) {
  return CacheFolder() / ("ceilings-" + EnvironmentRecord(device, {}).digest.Short());
}

}  // namespace

std::unique_ptr<Device> OpenDevice(const std::string& name, std::optional<int> threads) {
  if (name == "cpu") return OpenCpu(threads);
  if (name == "cuda" || name.starts_with("cuda:")) return OpenCuda(name);
  throw UsageError("there is no device '{}'; use cpu, cuda or cuda:N", name);
}

std::optional<std::string> WhyUnavailable(const std::string& name) {
  try {
    OpenDevice(name, {});
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

std::string UsualDevice() { return WhyUnavailable("cuda") ? "cpu" : "cuda"; }

Environment DescribeSystem() {
  utsname system = {};
  uname(&system);
  std::string name = FieldOf(ReadSetting("/etc/os-release"), "PRETTY_NAME");
  std::erase(name, '"');
  return {.operating_system = name.empty() ? system.sysname : name,
          .kernel = fmt::format("{} {}", system.sysname, system.release)};
}

Ceilings KeptCeilings(const Device& device) {
  const std::string kept = ReadSetting(CeilingsFile(device));
  const auto read = [&](const char* name) { return ParseInteger(FieldOf(kept, name)).value_or(0); };
  const Ceilings ceilings(read("bytes_per_second"), read("flops_per_second"));
  if (ceilings.bytes_per_second > 0 && ceilings.flops_per_second > 0) return ceilings;
  return MeasureAndKeepCeilings(device);
}

Ceilings MeasureAndKeepCeilings(const Device& device) {
  const Ceilings measured = device.MeasureCeilings();
  const Ceilings ceilings{std::round(measured.bytes_per_second),
                          std::round(measured.flops_per_second)};
  // Written aside and renamed, for jobs that share a home. Without one, each run measures anew.
  const Path file = CeilingsFile(device);
  const Path draft = fmt::format("{}.{}", file.string(), getpid());
  try {
    create_directories(file.parent_path());
    WriteWholeFile(draft, fmt::format("bytes_per_second={:.0f}\nflops_per_second={:.0f}\n",
                                      ceilings.bytes_per_second, ceilings.flops_per_second));
    rename(draft, file);
  } catch (const std::runtime_error&) {
    std::remove(draft.c_str());
  }
  return ceilings;
}

}  // namespace kerneldb::engine
