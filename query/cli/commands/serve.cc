#include "query/cli/command.h"
#include "query/cli/running.h"
#include "query/cli/serving/requests.h"
#include "query/cli/serving/server.h"

namespace kerneldb::query {
namespace {

Exit ServeCommand(const Invocation& invocation) try {
  Serve(invocation);
  return Exit::kDone;
} catch (const Interrupted& interrupt) {
  return FinishRunning({.interrupted_by = interrupt.signal});
}

const Registration kServe({
    .name = "serve",
    .purpose = Purpose::kRecord,
    .summary = "Evaluate candidates for a program, as JSON Lines on standard input and output",
    .details =
        "A request has an id, and the flags of `run` as members, or `source` and `language` in\n"
        "place of a file. Flags given here are the defaults of every request. Replies come in\n"
        "any order, and the server ends when its input does.",
    .example = "kerneldb serve mean-reduction --size small --against cpu-tuned",
    .operands = {"[OP...]", 0, Operands::kAny},
    .flags = ServeFlags(),
    .run = ServeCommand,
});

}  // namespace
}  // namespace kerneldb::query
