#include "engine/device/kept_ceilings.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "engine/records.h"
#include "engine/system/folders.h"
#include "engine/system/settings.h"

namespace kerneldb::engine {
namespace {

Path CeilingsFile(const Device& device) {
  return CacheFolder() / ("ceilings-" + EnvironmentRecord(device, {}).digest.Short());
}

}  // namespace

Ceilings KeptCeilings(const Device& device) {
  const Ceilings ceilings = ParseCeilings(ReadSetting(CeilingsFile(device)));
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
