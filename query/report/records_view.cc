#include <algorithm>

#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"
#include "query/answers/wording.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {

View RecordsView(const Site& site) {
  constexpr size_t kMostRows = 2000;
  std::vector<const RecordRun*> broken = PointersTo(site.records());
  std::erase_if(broken, [](const RecordRun* record) { return !record->previous; });
  SortBy(broken, [](const RecordRun* record) { return -record->run.observed.time_since_epoch(); });
  Views rows;
  for (const RecordRun* record : std::span(broken).first(std::min(broken.size(), kMostRows))) {
    const store::Result& run = record->run;
    const bool beat_itself = record->previous->entrant_row == run.entrant_row;
    rows.push_back({{"observed", FormatDate(run.observed)},
                    {"operation", run.operation},
                    {"path", Site::OperationPath(run)},
                    {"where", site.OperationOf(run).PlaceOf(run, /*with_machine=*/true)},
                    {"href", site.RunPath(run.run_id)},
                    {"name", site.NameOf(run)},
                    {"result", ResultText(run)},
                    {"previous_href", site.RunPath(record->previous->run_id)},
                    {"previous", beat_itself ? "itself" : site.NameOf(*record->previous)},
                    {"gain", GainText(record->Speedup())},
                    {"stood", FormatDays(record->DaysStood(site.today()))},
                    {"stands", !record->beaten_at}});
  }
  return {{"page_title", "Records"},
          {"count", broken.empty() ? "" : Count(std::ssize(broken), "run has", "runs have")},
          {"shown", rows.size() < broken.size() ? Count(std::ssize(rows), "is", "are") : ""},
          {"rows", std::move(rows)}};
}

}  // namespace kerneldb::query::report
