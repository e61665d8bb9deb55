// What `import` and `merge` share: each takes its operands in, and gives an account of them.
#pragma once

#include "db/import/import.h"
#include "query/cli/command.h"

namespace kerneldb::query {

// Calls ImportFiles or MergeDatabases with the command's operands and flags. What was assumed or
// skipped, and any warnings, go to standard error, and the counts to standard output.
Exit TakeIn(const Invocation& invocation, const Flags& flags,
            ImportSummary (*take)(const ImportRequest&, const ImportProgress&));

}  // namespace kerneldb::query
