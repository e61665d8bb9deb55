#include "engine/device/device.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cmath>

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/device/cpu.h"
#include "engine/device/cuda.h"
#include "engine/system/settings.h"

namespace kerneldb::engine {

std::unique_ptr<Device> OpenDevice(const std::string& name, std::optional<int> threads) {
  if (name == "cpu") return OpenCpu(threads);
  if (DeviceKind(name) == "cuda") return OpenCuda(name);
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

std::string DeviceKind(const std::string& name) { return Split(name, ':')[0]; }

std::string UsualDevice() { return WhyUnavailable("cuda") ? "cpu" : "cuda"; }

Environment DescribeSystem() {
  utsname system = {};
  uname(&system);
  std::string name = FieldOf(ReadSetting("/etc/os-release"), "PRETTY_NAME");
  std::erase(name, '"');
  return {.operating_system = name.empty() ? system.sysname : name,
          .kernel = fmt::format("{} {}", system.sysname, system.release)};
}

int64_t WholeGibibytes(double bytes) { return std::max<int64_t>(1, std::llround(bytes / 0x1p30)); }

Ceilings ParseCeilings(std::string_view lines) {
  const auto read = [&](const char* name) { return ParseNumber(FieldOf(lines, name)).value_or(0); };
  return {read("bytes_per_second"), read("flops_per_second")};
}

}  // namespace kerneldb::engine
