// A run with every record that it refers to.
#pragma once

#include "db/model/json.h"
#include "db/model/record.h"
#include "db/model/run.h"

namespace kerneldb {

struct FullRun {
  Run run;
  Record operation;  // The workload's.
  Record workload;
  Implementation implementation;
  Record protocol;
  Record environment;
};

// What names a run that has no metadata of its own.
struct RunNames {
  std::string operation;
  std::string entrant;
  std::string implementation;  // Its metadata.name, as is the environment's.
  std::string environment;
  std::string hardware;
};
std::string MetadataOf(const Run& run, const RunNames& names);

// {run, protocol, environment}, as KernelIndex publishes it.
Json RunManifest(const FullRun& full);

}  // namespace kerneldb
