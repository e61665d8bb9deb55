// The target that imports a file, stores what it held, and reads that back.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "db/bundle/manifest.h"
#include "db/import/import.h"
#include "db/import/importer.h"
#include "db/store/records.h"
#include "db/store/verify.h"
#include "db/store/writer.h"
#include "tests/fuzz/support.h"
#include "tests/fuzz/targets.h"

namespace kerneldb::fuzz {
namespace {

struct BatchKeeper : ImportSink {
  void Add(Batch batch) override { batches.push_back(std::move(batch)); }

  std::vector<Batch> batches;
};

// A form feed ends each file but the last, so that a trace can bring its definition and solution.
std::vector<Batch> BatchesOf(std::string_view bytes, const Options& options) {
  BatchKeeper keeper;
  if (bytes.find('\f') == bytes.npos) {
    ReadFiles({.paths = {FileOf(bytes)}, .options = options}, keeper);
    return std::move(keeper.batches);
  }
  constexpr size_t kMostFiles = 4;
  const TemporaryFolder folder;
  ImportRequest request{.options = options};
  for (const std::string& part : Split(bytes, '\f')) {
    if (request.paths.size() == kMostFiles) break;
    ReplaceFile(request.paths.emplace_back(folder.path() / std::to_string(request.paths.size())),
                part);
  }
  ReadFiles(request, keeper);
  return std::move(keeper.batches);
}

// The digests of the runs. The store may refuse only a reference to what is not there, or a
// signature of another entrant: no importer can know of either.
std::optional<std::vector<Digest>> Store(const std::vector<Batch>& batches,
                                         store::Database& database) try {
  store::Import import{"import"};
  store::Writer writer(database, import);
  std::vector<Digest> runs;
  for (const Batch& batch : batches) {
    for (const store::Outcome& outcome : writer.Add(batch)) runs.push_back(outcome.digest);
  }
  writer.Commit();
  return runs;
} catch (const Error& error) {
  for (const char* cause : {"neither stored nor", "signature"}) {
    if (std::string_view(error.what()).find(cause) != std::string_view::npos) return std::nullopt;
  }
  throw;
}

void CheckExport(const store::Database& database, const Digest& digest) {
  const FullRun full = store::LoadFullRun(database, digest);
  for (const Record& record : {full.operation, full.workload, full.implementation.record,
                               full.implementation.project, full.protocol, full.environment}) {
    RequireImportable(record);
  }
  Json exported = RunManifest(full)["run"];
  Require(RunDigest(bundle::ReadRun(exported, bundle::Place("its export")).spec) == digest,
          "an exported run keeps its digest");
}

bool ImportWith(const Options& options, std::string_view bytes) {
  const auto batches = Accepted([&] { return BatchesOf(bytes, options); });
  if (!batches) return false;
  store::Database database = store::Database::Temporary();
  const auto runs = Store(*batches, database);
  if (!runs) return false;
  const auto fail = [](const store::Disagreement& found) {
    Require(false, fmt::format("the database verifies ({}: {})", found.table, found.problem));
  };
  store::Verify(database, fail, [](double) {});
  for (const Digest& run : *runs) CheckExport(database, run);
  return true;
}

}  // namespace

bool FuzzImport(std::string_view bytes) { return ImportWith(Options().Add("level", "1"), bytes); }

bool FuzzImportUnderOp(std::string_view bytes) {
  return ImportWith(Options().Add("op", "op"), bytes);
}

bool FuzzWideTable(std::string_view bytes) {
  return ImportWith(Options().Add("op", "op").Add("unit", "ms"), bytes);
}

bool FuzzLongTable(std::string_view bytes) {
  return ImportWith(Options().Add("op", "op").Add("value", "time (ms)").Add("entrant", "kernel"),
                    bytes);
}

bool FuzzPublishedTraces(std::string_view bytes) {
  return ImportWith(Options().Add("revision", std::string(40, 'a')), bytes);
}

}  // namespace kerneldb::fuzz
