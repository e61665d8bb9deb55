// From what the user asked for to a list of jobs. Everything that can be refused is refused here,
// before any of them starts.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/job.h"
#include "engine/request.h"

namespace kerneldb::engine {

// Jobs that share a workload are neighbours, and the order is the same every time.
std::vector<Job> Plan(const Request& request);

// The same in two steps, for one operation. The first loads the request's `problem`.
std::shared_ptr<const Operation> LoadProblem(const Request& request,
                                             std::optional<int64_t> level = {});
std::vector<Job> Plan(const Request& request, std::shared_ptr<const Operation> operation);

}  // namespace kerneldb::engine
