#include "query/cli/importing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/escape.h"
#include "base/text.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

// The folder that holds all the files, with its slash. A lone file keeps its whole name.
std::string CommonFolder(const ImportSummary& summary) {
  std::vector<std::string> names = summary.skipped_files;
  for (const FileAccount& file : summary.files) names.push_back(file.name);
  if (names.size() < 2) return "";
  const auto [first, last] = std::ranges::minmax(names);
  const std::string shared(first.begin(), std::ranges::mismatch(first, last).in1);
  return shared.substr(0, shared.rfind('/') + 1);
}

class SummaryPrinter {
 public:
  explicit SummaryPrinter(const ImportSummary& summary)
      : summary_(summary), folder_(CommonFolder(summary)) {}

  void PrintWarnings() const {
    for (const FileAccount& file : summary_.files) {
      for (const std::string& warning : file.warnings) Warn(Short(file.name) + ": " + warning);
    }
    for (const std::string& warning : summary_.warnings) Warn(warning);
  }

  // One line for each way in which something was assumed.
  void PrintAssumptions() const {
    struct Uses {
      std::vector<std::string> files;
      std::set<std::string> values;
    };
    std::map<std::array<std::string, 3>, Uses> ways;
    for (const FileAccount& file : summary_.files) {
      for (const auto& [noun, value, origin, flag] : file.assumptions) {
        Uses& uses = ways[{flag, noun, origin}];
        if (uses.files.empty() || uses.files.back() != file.name) uses.files.push_back(file.name);
        uses.values.insert(value);
      }
    }
    for (const auto& [way, uses] : ways) {
      const auto& [flag, noun, origin] = way;
      Note(fmt::format("assumed{}: {} {}, {} ({})", ForWhich(uses.files), noun,
                       Alternatives({uses.values.begin(), uses.values.end()}), origin, flag));
    }
  }

  void PrintSkipped() const {
    std::vector<std::string> lines;
    lines.reserve(summary_.skipped_by_reason.size());
    for (const auto& [reason, entries] : summary_.skipped_by_reason) {
      lines.push_back(fmt::format("skipped {}: {}", Count(entries, "entry", "entries"), reason));
    }
    NoteSkipped(lines, 8);
    lines.clear();
    for (const std::string& file : summary_.skipped_files) {
      lines.push_back(fmt::format("skipped {}: of no known format", Short(file)));
    }
    NoteSkipped(lines, 10);
  }

  void PrintCounts(Format format) const {
    std::vector<Column> columns = {
        {"file", Fit::kShrink}, {"added"}, {"already_present"}, {"failed_at_source"}, {"skipped"}};
    if (format != Format::kTable) columns.push_back({"import_id"});
    Table table(format, columns);
    const std::span files(summary_.files);
    if (format != Format::kTable) {
      for (const FileAccount& f : files) {
        table.Add({f.name, f.added, f.present, f.failed, f.skipped, summary_.import_id});
      }
      return table.Print();
    }
    const auto add = [&](const std::string& name, const FileAccount& f) {
      table.Add({name, f.added, f.present, f.failed, f.skipped});
    };
    if (summary_.attached_to && files.size() == 1) return PrintAttachment();
    if (!folder_.empty()) Print(Styled("In " + Printable(folder_), Style::kDim) + '\n');
    const size_t shown = Shown(files.size(), 20);
    for (const FileAccount& file : files.first(shown)) add(Fitted(Short(file.name)), file);
    const std::span rest = files.subspan(shown);
    if (!rest.empty()) add(Count(std::ssize(rest), "more file"), Total(rest));
    table.Print();
    PrintTotal(Total(files));
    if (summary_.attached_to) PrintAttachment();
  }

 private:
  static FileAccount Total(std::span<const FileAccount> files) {
    FileAccount total;
    for (const FileAccount& file : files) total.AddCounts(file);
    return total;
  }

  // On a terminal, a long path loses its start: its end says more.
  static std::string Fitted(std::string path) {
    constexpr size_t kCountsWidth = 51;
    const std::optional<size_t> width = TerminalWidth();
    bool was_cut = false;
    for (; width && path.size() + kCountsWidth + 2 > *width; was_cut = true) {
      if (std::ranges::count(path, '/') < 2) break;
      path.erase(0, path.find('/') + 1);
    }
    return was_cut ? "…/" + path : path;
  }

  void PrintTotal(const FileAccount& total) const {
    Print(fmt::format(
        "{} {}{}{}.\n", summary_.dry_run ? "Dry run: would add" : "Added",
        Count(total.added, "run"),
        summary_.import_id ? fmt::format(" as import {}", *summary_.import_id) : "",
        total.present > 0 ? "; " + Count(total.present, "was", "were") + " already present" : ""));
  }

  void PrintAttachment() const {
    Print(fmt::format("{} the profile to run {}; `kerneldb show` gives it.\n",
                      summary_.dry_run ? "Dry run: would attach" : "Attached",
                      *summary_.attached_to));
  }

  std::string Short(const std::string& name) const { return name.substr(folder_.size()); }

  std::string ForWhich(const std::vector<std::string>& files) const {
    if (files.size() == summary_.files.size()) return "";
    return " for " + (files.size() == 1 ? Short(files.front()) : Count(std::ssize(files), "file"));
  }

  std::string Alternatives(std::vector<std::string> values) const {
    const size_t all = values.size();
    values.resize(Shown(all, 4));
    if (values.size() < all) values.push_back(fmt::format("{} others", all - values.size()));
    return Join(values, " or ");
  }

  // How many of `lines` to show, leaving room within `most` to sum up the others.
  size_t Shown(size_t lines, size_t most) const {
    return summary_.dry_run || lines <= most ? lines : most - 1;
  }

  void NoteSkipped(const std::vector<std::string>& lines, size_t most) const {
    const size_t shown = Shown(lines.size(), most);
    for (size_t i = 0; i < shown; ++i) Note(lines[i]);
    if (shown == lines.size()) return;
    Note(
        fmt::format("skipped {} more of the kind; --dry-run lists them all", lines.size() - shown));
  }

  const ImportSummary& summary_;
  std::string folder_;
};

}  // namespace

Exit TakeIn(const Invocation& invocation, const Flags& flags,
            ImportSummary (*take)(const ImportRequest&, const ImportProgress&)) {
  ImportRequest request{{invocation.operands().begin(), invocation.operands().end()},
                        invocation.DatabasePath()};
  for (const Flag& flag : flags) {
    for (std::string& value : invocation.Values(flag.name)) {
      request.options.Add(std::string(flag.name), std::move(value));
    }
  }
  Progress progress;
  const ImportSummary summary = take(request, std::bind_front(&Progress::Show, &progress));
  ReportFinishedWork([&] {
    const SummaryPrinter printer(summary);
    printer.PrintAssumptions();
    printer.PrintSkipped();
    printer.PrintWarnings();
    printer.PrintCounts(invocation.format());
  });
  return Exit::kDone;
}

}  // namespace kerneldb::query
