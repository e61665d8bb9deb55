#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "db/kernelbench/catalog.h"
#include "db/kernelbench/problem.h"
#include "db/model/canonical_json.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/migrations.h"
#include "db/store/internal/run_rows.h"
#include "db/store/records.h"
#include "db/store/results.h"
#include "db/store/writer.h"

namespace kerneldb::store {
namespace {

using std::chrono::days;

class Store : public testing::Test {
 protected:
  Store() {
    const kernelbench::ProblemFile& problem = kernelbench::FindPinned("level1/48")->problem;
    const Record operation = OperationRecord(problem);
    records_ = {.operations = {operation},
                .workloads = {WorkloadRecord(problem, operation, "fp32")},
                .implementations = {ReferenceImplementation(problem, operation,
                                                            kernelbench::ModeNamed("torch"))},
                .protocols = {kernelbench::TimingProtocol()},
                .environments = {Environment("550"), Environment("560")}};
  }

  static Record Environment(const char* driver) {
    return MakeRecord(Kind::kEnvironment, {{"name", "e"}},
                      {{"hardware", {{"product", "GPU"}}}, {"software", {{"driver", driver}}}});
  }

  kerneldb::Run Timed(days age, size_t environment = 0) const {
    return {{.implementation = records_.implementations[0].record.digest,
             .workload = records_.workloads[0].digest,
             .protocol = records_.protocols[0].digest,
             .environment = records_.environments[environment].digest,
             .timing = Timing{.primary_statistic = "mean", .mean = 1000},
             .observed_at = Now() - age}};
  }

  std::string Add(const kerneldb::Run& run) {
    Batch batch = records_;
    batch.runs = {run};
    Import import{"import"};
    Writer writer(database_, import);
    const Digest digest = writer.Add(batch).front().digest;
    writer.Commit();
    return digest.Text();
  }

  Result Find(const std::string& digest) const { return FindRun(database_, digest); }

  Database database_ = Database::Temporary();
  Batch records_;
};

TEST_F(Store, RebuildsEveryPartOfASpec) {
  const ArtifactReference here{Digest::Of("a").Urn(), Digest::Of("a")};
  const ArtifactReference there{"https://example.invalid/b", Digest::Of("b")};
  kerneldb::Run whole = Timed(days(1));
  whole.spec.timing = {"median", 1, 2, 3, 4, 5, 6, 7, 5'000'000'000, {{9, 10}}, here};
  whole.spec.correctness = {"close", 1e-7, 0.25, 1};
  whole.spec.measurements = {{"z", "ns", "std", 0.1, 3}, {"a", "bytes", "max", 1e22}};
  whole.spec.source_native = {"s", "b", "id \"1\"", {{{"b", 2}, {"a_1", -0.5}}}};
  whole.spec.evidence = {there, here, "repository", "commit"};
  whole.spec.observed_at_text = "2026-08-01T12:00:00Z";
  kerneldb::Run hollow = Timed(days(2));
  hollow.spec.timing = {"mean"};
  hollow.spec.measurements.emplace();
  hollow.spec.source_native = {"s", {}, {}, std::map<std::string, double>()};
  hollow.spec.evidence.emplace();

  for (const kerneldb::Run& run : {whole, hollow}) {
    const std::string spec = CanonicalSpec(run.spec);
    EXPECT_EQ(spec, CanonicalJson(Json::parse(spec)));
    EXPECT_EQ(CanonicalSpec(LoadRun(database_, *Digest::Parse(Add(run))).spec), spec);
  }
}

TEST_F(Store, ALaterRunOfTheSeriesInAnotherGroupSupersedes) {
  const std::string old = Add(Timed(days(300)));
  EXPECT_EQ(SelectResults(database_, Listing::kStale, {}).size(), 1);
  const std::string later = Add(Timed(days(1), 1));
  EXPECT_TRUE(Find(old).stale && Find(old).superseded && Find(old).rank == 1);
  EXPECT_FALSE(Find(later).superseded);
  EXPECT_TRUE(SelectResults(database_, Listing::kStale, {}).empty());
}

TEST_F(Store, ATrialNeitherStandsNorRefreshes) {
  const std::string old = Add(Timed(days(300)));
  kerneldb::Run trial = Timed(days(1));
  trial.trial = true;
  EXPECT_FALSE(Find(Add(trial)).standing);
  EXPECT_TRUE(Find(old).stale && Find(old).rank == 1);
}

TEST_F(Store, AnUncommittedWriterChangesNothing) {
  Batch batch = records_;
  batch.runs = {Timed(days(1)), Timed(days(2))};
  batch.runs[1].spec.protocol = Digest::Of("not stored");
  Import import{"import"};
  EXPECT_THROW(Writer(database_, import).Add(batch), Error);
  EXPECT_FALSE(import.id);
  EXPECT_TRUE(SelectResults(database_, Listing::kAll, {}).empty());
}

TEST_F(Store, ALargeImportKnowsItsOwnRunsAndLeavesEveryIndex) {
  const auto schema = [&] {
    return database_.connection().All<std::string>(
        "SELECT sql FROM sqlite_master UNION ALL "
        "SELECT tbl || idx || stat FROM sqlite_stat1 ORDER BY 1");
  };
  const std::vector<std::string> before = schema();
  Batch batch = records_;
  batch.runs.assign(DeferredIndexes::kLeastAdded + 10, Timed(days(1)));
  for (int64_t ns = 1; kerneldb::Run & run : batch.runs) run.spec.timing->mean = ns++;
  batch.runs.push_back(batch.runs.front());
  const Digest last = RunDigest(batch.runs.end()[-2].spec);
  Import import{"import"};
  {
    Writer abandoned(database_, import);
    EXPECT_FALSE(abandoned.Add(batch).back().added);
    EXPECT_NE(schema(), before);
  }
  EXPECT_EQ(schema(), before);

  Writer writer(database_, import);
  writer.Add(batch);
  writer.Add({.statements = {
                  {.run = last, .topic = Topic::kRetraction, .type = "retracted", .note = "n"}}});
  writer.Commit();
  EXPECT_EQ(schema(), before);
  EXPECT_TRUE(Find(last.Short()).retracted);
}

TEST(Connection, WaitsForTheJournalsRemovalAndGuardsItsSchema) {
  constexpr int64_t kExtra = 3;
  Connection db("", true);
  EXPECT_EQ(db.One<int64_t>("PRAGMA synchronous"), kExtra);
  db.ExecuteScript("CREATE TABLE a (x); PRAGMA writable_schema = ON");
  EXPECT_THROW(db.Execute("DELETE FROM sqlite_master"), Error);
}

TEST(Migrations, ApplyInOrderAndAllOrNone) {
  const Migration migrations[] = {{"1", "CREATE TABLE a (x); INSERT INTO a VALUES (7)"},
                                  {"2", "ALTER TABLE a ADD y DEFAULT 1"},
                                  {"3", "DELETE FROM a; not SQL"}};
  Connection db("", true);
  Migrate(db, std::span(migrations).first(1));
  EXPECT_THROW(Migrate(db, migrations), Error);
  EXPECT_EQ(SchemaVersion(db), 1);
  Migrate(db, std::span(migrations).first(2));
  EXPECT_EQ(db.One<int64_t>("SELECT x + y FROM a"), 8);
  EXPECT_THROW(Migrate(db, std::span(migrations).first(1)), Error);
}

}  // namespace
}  // namespace kerneldb::store
