// `kerneldb serve`: one queue of requests, and a lane for each place where kernels are timed.
//
// This process only reads, queues and writes, so nothing that a request does can end it. A lane
// that dies costs its one request an error, and is started again for the next.
//
// Requests that need a compiler are built ahead, several at a time. If some cores belong to no
// place, a further lane does that on them while the others time. Otherwise a lane does it on its
// own cores, between two timings.
#pragma once

#include "query/cli/command.h"

namespace kerneldb::query {

// Returns once standard input has ended and every request has its reply. Throws Interrupted.
void Serve(const Invocation& invocation);

}  // namespace kerneldb::query
