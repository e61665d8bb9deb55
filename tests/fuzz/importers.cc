// The target that imports a file, stores what it held, and reads that back.
#include <nlohmann/json.hpp>

#include "base/error.h"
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

  void BeginFile(const std::string&) override {}
  void PostponeFile() override {}
  void Skip(int64_t, const std::string&) override {}
  void Assume(Assumption) override {}
  void Warn(const std::string&) override {}
  void SkipFile(const std::string&) override {}
  void WarnOfImport(const std::string&) override {}
  void Advance(double, const std::string&) override {}

  std::vector<Batch> batches;
};

std::vector<Batch> BatchesOf(std::string_view bytes) {
  BatchKeeper keeper;
  ReadFiles({.paths = {FileOf(bytes)}, .options = Options().Add("level", "1")}, keeper);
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

}  // namespace

bool FuzzImport(std::string_view bytes) {
  const auto batches = Accepted([&] { return BatchesOf(bytes); });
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

}  // namespace kerneldb::fuzz
