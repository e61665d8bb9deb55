#include "query/cli/filters.h"

#include "query/cli/invocation.h"

namespace kerneldb::query {

Flags FilterFlags() {
  return {
      {"op", "NAME", "Only this operation, or a KernelBench number such as level1/48", true},
      {"impl", "NAME", "Only this implementation", true},
      {"hardware", "NAME", "Only on this hardware", true},
      {"host", "NAME", "Only from this host", true},
      {"source", "NAME", "Only from this source", true},
      {"campaign", "NAME", "Only of this campaign", true},
      {"status", "STATUS", "Only with this status", true},
      {"evidence", "LEVEL", "Only at this evidence level", true},
      {"label", "NAME=VALUE", "Only with this label", true},
      {"since", "DATE", "Only observed on or after DATE"},
      {"limit", "N", "At most N rows"},
  };
}

store::Filter ReadFilter(const Invocation& invocation) {
  return {.operations = invocation.Values("op"),
          .implementations = invocation.Values("impl"),
          .hardware = invocation.Values("hardware"),
          .hosts = invocation.Values("host"),
          .sources = invocation.Values("source"),
          .campaigns = invocation.Values("campaign"),
          .statuses = invocation.Values("status"),
          .evidence = invocation.Values("evidence"),
          .labels = invocation.Pairs("label"),
          .since = invocation.Date("since"),
          .limit = invocation.Integer("limit", 0)};
}

}  // namespace kerneldb::query
