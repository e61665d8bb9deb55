// The shared records that the runner's runs refer to. Their digests decide what is ranked together
// and last for ever, so nothing that varies from run to run may go into one.
#pragma once

#include <optional>
#include <string>

#include "db/model/record.h"
#include "engine/device/device.h"
#include "engine/implementation/identity.h"
#include "engine/operation/operation.h"
#include "engine/timing/sampler.h"

namespace kerneldb::engine {

inline constexpr const char* kTf32Scalar = "tf32";

Record KernelBenchOperationRecord(const std::string& number);
// Identified by the digest of its sources.
Record UserOperationRecord(const Operation& operation, const std::string& language);

Record WorkloadRecord(const Description& description, const Record& operation,
                      const Workload& workload);
kerneldb::Implementation ImplementationRecord(const Identity& identity, const Record& operation);
Record ProtocolRecord(const Protocol& protocol, const Device& device);
Record EnvironmentRecord(const Device& device, const std::optional<std::string>& host);

}  // namespace kerneldb::engine
