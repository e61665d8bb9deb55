// Writes a database's runs as a static site, which works from file:// and from any web host.
//
// Every page is a template filled with plain values, which the template escapes. No page is built
// from markup, so no stored name or log can become a part of one.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "db/model/filter.h"
#include "db/store/database.h"

namespace kerneldb::query::report {

struct ReportRequest {
  Path folder;
  Filter filter;
  std::string title;
  Time today;
  std::optional<std::string> baseline_host;  // Whose baseline scores campaigns, if several could.
};

struct ReportTotals {
  int64_t pages = 0;
  int64_t bytes = 0;
};

// Is told what fraction of the pages is done, and the path of the next.
using ReportProgress = std::function<void(double fraction, std::string_view page)>;

// Replaces an earlier report in the folder. A file there that no report wrote is never replaced or
// removed: if one is in the way, that is an Error, and the earlier report is left as it was.
ReportTotals WriteReport(const store::Database& database, const ReportRequest& request,
                         const ReportProgress& progress);

}  // namespace kerneldb::query::report
