// KernelIndex's exported catalog: JSON Lines of {table, row}, each row after those that it refers
// to.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "base/containers.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "db/bundle/manifest.h"
#include "db/import/formats.h"
#include "db/model/facts.h"
#include "db/model/ranking.h"

namespace kerneldb {
namespace {

template <class T>
using ByText = std::map<std::string, T, std::less<>>;

// One line. A member is named by its key and its parent's: ("row", "id").
class CatalogLine {
 public:
  void Read(std::string_view text, std::string place) {
    text_ = text;
    place_ = std::move(place);
    if (OutlineJson(text, 3, members_)) return;
    ParseJsonLine(text, place_);
    Refuse("expected an object with `table` and `row`");
  }

  [[noreturn]] void Refuse(std::string_view cause) const { throw Error("{}: {}", place_, cause); }

  std::optional<std::string_view> Find(std::string_view parent, std::string_view key) const {
    std::optional<std::string_view> found;
    for (const RawMember& member : members_) {
      if (member.key != key || member.parent != parent) continue;
      if (found) Refuse(fmt::format("duplicate key \"{}\"; keep one of the two", key));
      found = member.value;
    }
    return found == "null" ? std::nullopt : found;
  }

  std::string_view Raw(std::string_view parent, std::string_view key) const {
    if (const auto found = Find(parent, key)) return *found;
    Refuse(fmt::format("{}{}{} is missing", parent, parent.empty() ? "" : ".", key));
  }

  Json Parse(std::string_view parent, std::string_view key) const {
    const std::string_view raw = Raw(parent, key);
    try {
      return ParseJsonLine(raw, place_);
    } catch (const Error&) {
      ParseJsonLine(text_, place_);  // For the column in the whole line.
      throw;
    }
  }

  std::string Text(std::string_view parent, std::string_view key) const {
    const Json value = Parse(parent, key);
    if (!value.is_string()) Refuse(fmt::format("{} must be text", key));
    return value;
  }

  Record ReadRecord(std::string_view parent, std::string_view key, Kind kind) const {
    Json json = Parse(parent, key);
    const bundle::Place line(place_);
    const std::string path = fmt::format("{}{}.{}", parent == "row" ? "" : "row.", parent, key);
    return bundle::ReadRecord(json, {line, path}, kind);
  }

  Run ReadRun() const {
    Json json = Parse("manifest", "run");
    const bundle::Place line(place_);
    Run run = bundle::ReadRun(json, {line, "row.manifest.run"});
    bundle::RefuseFutureRun(run.spec, line);
    return run;
  }

  // The row's own word for a digest, if it has one, must be ours.
  void Check(std::string_view key, const Digest& computed) const {
    const auto given = Find("row", key);
    if (!given || *given == '"' + computed.Text() + '"') return;
    Refuse(
        fmt::format("{} is {}, but its manifest gives {}; the line was changed, so copy the "
                    "catalog again",
                    key, Shorten(*given, 80), computed.Text()));
  }

 private:
  std::string_view text_;
  std::string place_;
  std::vector<RawMember> members_;
};

class CatalogReader {
 public:
  CatalogReader(const CatalogLine& line, const ImportFile& file) : line_(line), file_(file) {}

  void TakeLine() {
    const std::string_view table = line_.Raw("", "table");
    line_.Raw("", "row");
    if (table == R"("benchmark_runs")") return TakeRun();
    if (table == R"("implementations")") return TakeImplementation();
    if (table == R"("workloads")") return TakeWorkload();
    if (table == R"("operations")") return TakeOperation();
    if (table == R"("projects")") return TakeProject();
    if (table == R"("sources")") return TakeSource();
    if (!table.starts_with('"')) line_.Refuse("table must be text");
    ++other_tables_[Shorten(table.substr(1, table.size() - 2), 60)];
  }

  void Flush() { file_.sink.Add(std::exchange(batch_, {})); }

  void SkipOtherTables() const {
    for (const auto& [table, rows] : other_tables_) {
      file_.sink.Skip(
          rows, table == "serving_runs"         ? "serving_runs, which measure models, not kernels"
                : table.starts_with("serving_") ? "the other serving_* tables"
                                                : "tables that add nothing to the runs' manifests");
    }
  }

 private:
  // What a comparison key takes from a workload.
  struct WorkloadKeys {
    Digest operation;
    Digest correctness;
  };

  template <class T>
  const T& Referred(const ByText<T>& rows, std::string_view key) const {
    const std::string_view id = line_.Raw("row", key);
    if (const auto found = rows.find(id); found != rows.end()) return found->second;
    line_.Refuse(fmt::format("{} {} is on no earlier line; import the whole catalog, in its order",
                             key, Shorten(id, 80)));
  }

  Record RowRecord(Kind kind) const { return line_.ReadRecord("row", "manifest", kind); }

  void TakeSource() {
    Source source;
    source.slug = line_.Text("row", "slug");
    source.title = line_.Find("row", "name") ? line_.Text("row", "name") : source.slug;
    if (line_.Find("policy", "license")) source.license = line_.Text("policy", "license");
    sources_[std::string(line_.Raw("row", "id"))] = std::move(source);
  }

  void TakeProject() { projects_[std::string(line_.Raw("row", "id"))] = RowRecord(Kind::kProject); }

  void TakeOperation() {
    line_.Check("semanticDigest",
                batch_.operations.emplace_back(RowRecord(Kind::kOperation)).digest);
  }

  void TakeWorkload() {
    const Record& workload = batch_.workloads.emplace_back(RowRecord(Kind::kWorkload));
    line_.Check("workloadDigest", workload.digest);
    const WorkloadFacts facts = ReadWorkload(workload);
    workloads_[workload.digest] = {facts.operation, facts.correctness};
  }

  void TakeImplementation() {
    batch_.implementations.push_back(
        {RowRecord(Kind::kImplementation), Referred(projects_, "projectId")});
    line_.Check("implementationDigest", batch_.implementations.back().record.digest);
  }

  // Each run carries its protocol and environment, of which there are few.
  void TakeOnce(std::string_view key, Kind kind, const Digest& named) {
    const Digest& taken = taken_[kind].Get(std::string(line_.Raw("manifest", key)), [&] {
      return batch_.RecordsOf(kind).emplace_back(line_.ReadRecord("manifest", key, kind)).digest;
    });
    if (taken == named) return;
    line_.Refuse(fmt::format("the run's {}Digest is {}, but the {} beside it gives {}", key,
                             named.Text(), key, taken.Text()));
  }

  void TakeRun() {
    if (line_.Find("row", "retractedAt")) return file_.sink.Skip(1, "retracted at the source");
    Run& run = batch_.runs.emplace_back(line_.ReadRun());
    TakeOnce("protocol", Kind::kProtocol, run.spec.protocol);
    TakeOnce("environment", Kind::kEnvironment, run.spec.environment);
    line_.Check("runDigest", run.known_digest.emplace(RunDigest(run.spec)));
    if (const auto workload = workloads_.find(run.spec.workload); workload != workloads_.end()) {
      const auto& [operation, correctness] = workload->second;
      line_.Check("comparisonKey", ComparisonKey(run.spec, operation, correctness));
    }
    run.provenance.source = Referred(sources_, "sourceId");
  }

  const CatalogLine& line_;
  const ImportFile& file_;
  Batch batch_;
  ByText<Source> sources_;  // By id, as are the projects.
  ByText<Record> projects_;
  std::map<Digest, WorkloadKeys> workloads_;
  std::map<Kind, Memo<std::string, Digest, 2'000>> taken_;  // By their text.
  ByText<int64_t> other_tables_;
};

}  // namespace

// The first line may be cut short or damaged, so the keys before any fault are all that is asked of
// it.
bool IsCatalog(const ImportFile& file) {
  const std::string_view line = file.content.FirstLine();
  if (!line.starts_with('{') || line.find("\"row\"") == std::string_view::npos) return false;
  // The fault may hide a key that comes after it.
  return std::ranges::count(LeadingKeys(line), "table") > 0 ||
         (line.starts_with("{\"row\"") && line.find("\"table\"") != line.npos &&
          TryParseJson(line).is_discarded());
}

// The sink gets a batch every so many lines, so that memory does not grow with the runs.
void ImportCatalog(const ImportFile& file) {
  TextStream& input = file.content.text();
  constexpr size_t kBatchBytes = size_t{2} << 20;
  const std::string name = file.Name();
  CatalogLine line;
  CatalogReader reader(line, file);
  size_t bytes = 0;
  while (const std::optional<std::string_view> text = input.NextLine()) {
    if (Trim(*text).empty()) continue;
    line.Read(*text, fmt::format("{}: line {}", name, input.line_number()));
    reader.TakeLine();
    bytes += text->size();
    if (bytes < kBatchBytes) continue;
    reader.Flush();
    bytes = 0;
  }
  reader.Flush();
  reader.SkipOtherTables();
}

}  // namespace kerneldb
