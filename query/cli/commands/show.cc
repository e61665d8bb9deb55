#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/escape.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "db/model/roofline.h"
#include "db/store/database.h"
#include "db/store/results.h"
#include "query/answers/findings.h"
#include "query/answers/run_page.h"
#include "query/answers/wording.h"
#include "query/cli/command.h"
#include "query/cli/page_printer.h"
#include "query/cli/result_table.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

constexpr std::string_view kElsewhereTitle = "On other hardware: not comparable";

void PrintPage(const RunPage& page, const Citation& citation, const PagePrinter& out) {
  const store::Result& r = page.result;
  out.Title(fmt::format("{} · {} · run {}", r.operation, r.implementation, r.run_id));
  if (!r.workload.empty()) out.Line(r.workload);
  out.Line(MachineOf(r));
  out.Line(fmt::format("{} · {} evidence", r.status, r.evidence),
           r.passed() ? Style::kGood : Style::kBad);
  for (const auto& [text, weight] : page.Notices()) {
    constexpr Style kStyleOfWeight[] = {Style::kBad, Style::kCaution, Style::kPlain};
    out.Line(text, kStyleOfWeight[weight]);
  }
  out.Section({"Primary measurement", {}, {page.measurement, page.standing, page.rank_reason}});
  for (const PageSection& section : page.sections) out.Section(section);

  PageSection elsewhere{std::string(kElsewhereTitle)};
  for (const store::Result* other : page.elsewhere) {
    elsewhere.facts.emplace_back(MachineOf(*other),
                                 fmt::format("{:>8} · {} · run {}", OutcomeOf(*other),
                                             other->implementation, other->run_id));
  }
  if (!elsewhere.facts.empty()) out.Section(elsewhere);
  out.Section({"Cite this record", {}, {citation.text}});
  out.Section({"Report an issue with this run",
               {},
               {fmt::format("kerneldb flag {} --reason REASON --note TEXT", r.run_id)}});
}

Json ResultObject(const store::Result& result) {
  Json object;
  store::ForEachColumn(result, [&](const char* name, const auto& member) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, std::monostate>) {
            object[name] = nullptr;
          } else {
            object[name] = value;
          }
        },
        Cell(member).value);
  });
  return object;
}

// With the column names of the views run_attestations, run_flags and run_retractions.
Json RemarkList(const RunPage& page, Topic topic) {
  Json list = Json::array();
  for (const auto& [said, id, signed_by, resolved] : page.remarks) {
    if (said.topic != topic) continue;
    Json& object = list.emplace_back();
    object["id"] = id;
    object[topic == Topic::kFlag ? "reason" : "type"] = said.type;
    object["note"] = said.note;
    object["author"] = OrNull(said.author);
    object["url"] = OrNull(said.url);
    object["created_at"] = FormatTime(said.created_at);
    object["signed_by"] = OrNull(signed_by);
    if (topic == Topic::kAttestation) object["measured_ns"] = OrNull(said.measured_ns);
    if (topic == Topic::kFlag) object["resolved"] = int{resolved};
  }
  return list;
}

Json SignerList(const RunPage& page) {
  Json list = Json::array();
  for (const auto& [fingerprint, name, revoked, holds] : page.signers) {
    list.push_back({{"fingerprint", fingerprint.Text()},
                    {"name", OrNull(name)},
                    {"trusted", int{name && !revoked}},
                    {"holds", int{holds}}});
  }
  return list;
}

Json PageObject(const RunPage& page, const Citation& citation) {
  Json object = ResultObject(page.result);
  object.update(FindingsObject(page.records.run.findings.value_or(Findings()), page.log));
  object["roofline_fraction"] = OrNull(RooflineFraction(page.records.run.spec));
  const Change change = page.change.value_or(Change());
  object["speedup"] = OrNull(SpeedupOf(change));
  object["ratio"] = OrNull(change.ratio);
  object["ratio_low"] = OrNull(change.ratio_low);
  object["ratio_high"] = OrNull(change.ratio_high);
  object["verdict"] = change.verdict != Verdict::kNone ? Json(VerdictName(change.verdict)) : Json();
  const std::optional<Digest>& parent = page.records.run.parent;
  object["parent"] = parent ? Json(parent->Short()) : Json();
  Json& lineage = object["lineage"] = Json::array();
  for (const store::Result& ancestor : page.ancestors) lineage.push_back(ResultObject(ancestor));
  object["notice"] = page.result.stale ? Json(kStaleNotice) : Json();
  object["rank_reason"] = page.rank_reason;
  object["labels"] = page.records.run.provenance.labels;
  object["manifest"] = RunManifest(page.records);
  object["workload_spec"] = ParseStrictJson(page.records.workload.spec);
  object["implementation_spec"] = ParseStrictJson(page.records.implementation.record.spec);
  object["attestations"] = RemarkList(page, Topic::kAttestation);
  object["flags"] = RemarkList(page, Topic::kFlag);
  object["retractions"] = RemarkList(page, Topic::kRetraction);
  object["signatures"] = SignerList(page);
  object["permalink"] = citation.permalink;
  object["source_url"] = OrNull(page.source_url);
  Json& elsewhere = object["not_comparable"] = Json::array();
  for (const store::Result* other : page.elsewhere) elsewhere.push_back(ResultObject(*other));
  return object;
}

Exit Show(const Invocation& invocation) {
  const store::Database database = invocation.OpenDatabase();
  const store::Result run = store::FindRun(database, invocation.operands().front());
  RunDescriber describer(database, run.operation_digest);
  const RunPage page = describer.Describe(run);
  const Citation citation =
      Cite(page.result, store::GetSetting(database, "base-url"), invocation.Today());
  const Format format = invocation.format();
  if (format == Format::kJson || format == Format::kJsonl) {
    Print(JsonDocument(PageObject(page, citation), format == Format::kJsonl));
  } else if (format == Format::kCsv) {
    ResultTable row(format, {}, {"rank_reason"}, {"source_url"});
    row.Add(page.result, {page.rank_reason}, {page.source_url});
    row.table().Print();
  } else {
    PrintPage(page, citation, PagePrinter(format == Format::kMarkdown));
  }
  return Exit::kDone;
}

const Registration kShow({
    .name = "show",
    .purpose = Purpose::kAsk,
    .summary = "Show everything about one run, and why it has its rank",
    .details = "RUN is a digest, a unique prefix of one, or an external id (its newest run).",
    .example = "kerneldb show H100_Modal/torch/level3/49_Mamba2ReturnFinalState.py",
    .operands = {"RUN", 1, 1},
    .run = Show,
});

}  // namespace
}  // namespace kerneldb::query
