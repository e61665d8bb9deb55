#include "query/answers/best.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "db/bundle/bundle.h"
#include "db/store/records.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"

namespace kerneldb::query {
namespace {

// Returns, for each winner, the folder that has its source. Winners of one revision share one.
std::vector<std::optional<std::string>> WriteSources(const store::Database& database,
                                                     std::span<const Winner> winners,
                                                     const Path& root) {
  std::vector<std::optional<std::string>> folders;
  std::set<Path> written;
  for (const Winner& winner : winners) {
    const Digest digest = Digest::Parse(winner.run.implementation_digest).value();
    const Implementation implementation = store::LoadImplementation(database, digest);
    const Path folder = root / Slug(winner.run.operation) /
                        fmt::format("{}-{}", Slug(winner.run.implementation).substr(0, 80),
                                    digest.Hex().substr(0, 8));
    folders.push_back(implementation.files.empty() ? std::nullopt : std::optional(folder.string()));
    if (folders.back() && written.insert(folder).second) {
      bundle::WriteSource(implementation, folder);
    }
  }
  if (const int64_t lacking = std::ranges::count(folders, std::optional<std::string>());
      lacking > 0) {
    Warn(fmt::format(
        "this database lacks the source of {}; source_url may say where it is published",
        Count(lacking, "winner")));
  }
  Note(fmt::format("Wrote the source of {} to {}.", Count(std::ssize(written), "kernel"),
                   root.string()));
  return folders;
}

Cell DefinesCell(const store::Defines& defines) {
  Json object = Json::object();
  for (const auto& [name, text] : defines) object[name] = text;
  return defines.empty() ? Cell() : Cell::Of(object);
}

// An address is of no use cut short, so each has a line of its own, under the last run that has it.
void PrintWinners(Format format, std::span<const Winner> winners,
                  std::span<const std::optional<std::string>> folders) {
  const Winner* current = nullptr;
  std::vector<ShownColumn> shown = {
      {{"match"},
       [&](const store::Result&) {
         return Cell(std::string(current->MatchName()),
                     current->match == Winner::kExact ? Style::kPlain : Style::kCaution);
       }},
      shown::Operation(),
      shown::Workload(),
      shown::Implementation(Fit::kName),
      shown::Machine(),
      shown::Protocol(),
      shown::Time(),
      shown::RunId(),
      shown::Observed(),
      {{"", Fit::kDrop}, [](const store::Result& run) {
         return Cell(run.standing ? "" : "Replaced since.", Style::kDim);
       }}};
  ResultTable table(format, std::move(shown), {},
                    {"match", "source_url", "defines", "source_folder"});
  const auto place = [&](size_t i) { return folders[i] ? folders[i] : winners[i].source_url; };
  for (size_t i = 0; i < winners.size(); ++i) {
    current = &winners[i];
    table.Add(current->run, {},
              {std::string(current->MatchName()), current->source_url,
               DefinesCell(current->defines), folders[i]});
    const bool is_last = i + 1 == winners.size() || place(i + 1) != place(i);
    if (place(i) && is_last) table.table().AddNote("  source: " + *place(i), Style::kDim);
  }
  table.Print("No run that passed matches.");
}

Exit ShowBest(const Invocation& invocation) {
  Filter filter = ReadFilter(invocation);
  filter.sources.clear();  // Here --source names a folder.
  const bool emits = invocation.Choice("emit", {"header"}).has_value();
  if (emits && invocation.format() != Format::kTable) throw UsageError("--emit excludes --format");
  const store::Database database = invocation.OpenDatabase();
  const std::vector<Winner> winners =
      FindBest(database, filter, emits ? Contest::kRunsWithDefines : Contest::kAllRuns);
  if (emits && winners.empty()) {
    throw Error(
        "no run that passed and matches has a macro; sweep some with `kerneldb run --define`");
  }
  const std::string header = emits ? BestHeader(winners) : "";
  std::vector<std::optional<std::string>> folders(winners.size());
  if (const auto root = invocation.Text("source")) folders = WriteSources(database, winners, *root);
  if (emits) {
    Print(header);
    return Exit::kDone;
  }
  for (const std::span<const Winner> part : PartsForTables<Winner>(invocation.format(), winners)) {
    const size_t first = part.data() - winners.data();
    if (first > 0) Print("\n");
    PrintWinners(invocation.format(), part, std::span(folders).subspan(first, part.size()));
  }
  return Exit::kDone;
}

const Registration kBest({
    .name = "best",
    .purpose = Purpose::kAsk,
    .summary = "Show the fastest run ever of each workload and machine, and its source",
    .details =
        "A run counts even if its entrant has since got worse or broken, unless it is retracted\n"
        "or a trial. For sizes of --set that nobody measured, the nearest on both sides are\n"
        "given, and the column `match` says `below` or `above` instead of `exact`.",
    .example = "kerneldb best --op mamba2 --set batch_size=100",
    .flags = Flags{{"source", "DIR", "Write the winners' source files under DIR"},
                   {"emit", "header",
                    "Print each shape's winning --defines as a table for C and C++"}} +
             FilterFlags({"source", "status"}),
    .run = ShowBest,
});

}  // namespace
}  // namespace kerneldb::query
