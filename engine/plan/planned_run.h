// A job, and how its run is to be noted.
#pragma once

#include <memory>
#include <optional>

#include "engine/plan/rerun.h"

namespace kerneldb::engine {

struct PlannedRun {
  Job job;
  Provenance provenance;
  bool trial = false;
  std::optional<PlannedRerun> rerun;  // If it attests to a stored run.
  std::shared_ptr<const void> files;  // Keeps a temporary copy of its source on the disk.
  std::optional<int64_t> sample;      // In place of its implementation's.
  std::optional<Digest> parent;
};

}  // namespace kerneldb::engine
