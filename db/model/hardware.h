// Names a GPU the same way whether it was imported or detected.
#pragma once

#include <string>
#include <string_view>

#include "db/model/json.h"

namespace kerneldb {

struct Hardware {
  std::string vendor;
  std::string product;
  std::string form_factor;  // May be empty.
  std::string architecture;
};

// From the name that its driver gives: "NVIDIA H100 PCIe".
Hardware IdentifyGpu(std::string_view name);

// An environment's spec.hardware.
Json ToJson(const Hardware& hardware);

}  // namespace kerneldb
