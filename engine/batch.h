// A job and its evaluation, as records.
#pragma once

#include <optional>

#include "db/model/batch.h"
#include "engine/job.h"
#include "engine/runner.h"

namespace kerneldb::engine {

// The job's shared records, and one run that refers to them and has no outcome yet.
Batch StartBatch(const Job& job, const Provenance& provenance);

// Gives that run its status, timing, roofline, raw samples and log.
void CompleteBatch(const Job& job, const Evaluation& evaluation, Batch& batch);

std::optional<double> RooflineFraction(const RunSpec& run);

}  // namespace kerneldb::engine
