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

// {run, protocol, environment}, as KernelIndex publishes it.
Json RunManifest(const FullRun& full);

}  // namespace kerneldb
