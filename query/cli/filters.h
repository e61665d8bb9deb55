// The filters, which are the same in every command that asks about runs.
#pragma once

#include "db/store/filter.h"
#include "query/cli/command.h"

namespace kerneldb::query {

Flags FilterFlags();
store::Filter ReadFilter(const Invocation& invocation);

}  // namespace kerneldb::query
