#include "db/store/internal/row_checks.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/json.h"
#include "db/model/canonical_json.h"
#include "db/model/facts.h"
#include "db/model/ranking.h"
#include "db/store/internal/record_rows.h"
#include "db/store/internal/run_rows.h"

namespace kerneldb::store {
namespace {

class Inspection {
 public:
  static Faults Of(Connection& db, const std::function<void(Inspection&)>& inspect) {
    Inspection inspection(db);
    try {
      inspect(inspection);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      inspection.faults_.push_back(fmt::format("it cannot be read ({})", error.what()));
    }
    return std::move(inspection.faults_);
  }

  void Expect(bool holds, std::string_view otherwise) {
    if (!holds) faults_.emplace_back(otherwise);
  }

  void ExpectDigest(const Digest& stored, const Digest& computed) {
    if (stored == computed) return;
    faults_.push_back(
        fmt::format("its content was changed, and now hashes to {}", computed.Short()));
  }

  // Each column of the one row of `sql` says whether the thing that `names` has there is right.
  template <class... Args>
  void ExpectColumns(std::initializer_list<std::string_view> names, std::string_view sql,
                     const Args&... args) {
    Query query = db_.Select(sql, args...);
    if (!query.Next()) throw Error("a row that it refers to is missing");
    for (const std::string_view name : names) {
      if (!query.Get<bool>()) faults_.push_back(fmt::format("its {} was changed", name));
    }
  }

 private:
  explicit Inspection(Connection& db) : db_(db) {}

  Connection& db_;
  Faults faults_;
};

bool IsCanonicalJson(const std::string& text) {
  const Json json = TryParseShallowJson(text);
  return json.is_object() && CanonicalJson(json) == text;
}

void InspectWorkload(Connection& db, const Record& record, Inspection& check) {
  const WorkloadFacts facts = ReadWorkload(record);
  const auto id = db.One<RowId>("SELECT id FROM workloads WHERE digest = ?", record.digest);
  check.ExpectColumns(
      {"operation", "label", "dtype", "correctness policy", "list of axes", "list of tensors"},
      "SELECT o.digest = ?, label = ?, dtype IS ?, correctness_digest = ?, "
      "  (SELECT count(*) FROM workload_axes WHERE workload = w.id) = ?, "
      "  (SELECT count(*) FROM workload_tensors WHERE workload = w.id) = ? "
      "FROM workloads AS w JOIN operations AS o ON o.id = w.operation WHERE w.id = ?",
      facts.operation, facts.label, facts.dtype, facts.correctness, facts.parameters.size(),
      facts.tensors.size(), id);
  for (const auto& [name, value, is_scalar, spelling] : facts.parameters) {
    check.ExpectColumns({"axis " + name},
                        "SELECT count(*) FROM workload_axes "
                        "WHERE workload = ? AND name = ? AND is_scalar = ? AND value = ?",
                        id, name, is_scalar, value);
  }
  for (const auto& [name, tensor] : facts.tensors) {
    check.ExpectColumns({"tensor " + name},
                        "SELECT count(*) FROM workload_tensors "
                        "WHERE workload = ? AND name = ? AND dtype = ? AND shape = ?",
                        id, name, tensor.dtype, fmt::format("[{}]", fmt::join(tensor.shape, ",")));
  }
}

void InspectImplementation(Connection& db, const Record& record, Inspection& check) {
  const ImplementationFacts facts = ReadImplementation(record);
  check.ExpectColumns({"entrant", "operation", "revision", "git commit", "source digest"},
                      "SELECT e.name = ?, o.digest = ?, revision IS ?, git_commit IS ?, "
                      "  source_digest IS ? FROM implementations AS i "
                      "JOIN entrants AS e ON e.id = i.entrant "
                      "JOIN operations AS o ON o.id = i.operation WHERE i.digest = ?",
                      facts.entrant, facts.operation, facts.revision, facts.git_commit,
                      facts.source, record.digest);
  const std::vector<SourceFile> files = ReadFilesOf(db, record.digest);
  check.Expect(files.empty() || SourceDigest(files) == facts.source, "its source was changed");
}

void InspectRecord(Connection& db, Kind kind, const Digest& digest, Inspection& check) {
  const Record record = ReadRecord(db, kind, digest);
  check.ExpectDigest(digest, RecordDigest(record.kind, record.spec));
  // Any other spelling would give the record another digest everywhere else.
  if (!IsCanonicalJson(record.spec) || !IsCanonicalJson(record.metadata)) {
    throw Error("it is not canonical JSON");
  }
  if (kind == Kind::kWorkload) {
    InspectWorkload(db, record, check);
  } else if (kind == Kind::kImplementation) {
    InspectImplementation(db, record, check);
  } else if (kind == Kind::kOperation) {
    const OperationFacts facts = ReadOperation(record);
    check.ExpectColumns(
        {"title", "family", "problem", "level"},
        "SELECT title = ?, family = ?, problem IS ?, level IS ? FROM operations WHERE digest = ?",
        facts.title, facts.family, facts.problem, facts.level, digest);
  } else if (kind == Kind::kEnvironment) {
    const EnvironmentFacts facts = ReadEnvironment(record);
    check.ExpectColumns(
        {"hardware", "thread count", "host"},
        "SELECT hardware = ?, threads IS ?, host IS ? FROM environments WHERE digest = ?",
        facts.hardware, facts.threads, facts.host, digest);
  } else {
    check.ExpectColumns({"name"}, "SELECT name = ? FROM protocols WHERE digest = ?", NameOf(record),
                        digest);
  }
}

void InspectRun(Connection& db, RowId id, const Run& run, Inspection& check) {
  const RunSpec& spec = run.spec;
  const Digest digest = db.One<Digest>("SELECT digest FROM runs WHERE id = ?", id).value();
  check.ExpectDigest(digest, RunDigest(spec));
  check.Expect(!spec.observed_at_text || ParseTime(*spec.observed_at_text) == spec.observed_at,
               "its date was changed");
  const Primary primary = PrimaryOf(spec);
  const Metric metric = primary.metric.value_or(Metric{});
  // The last three find what the views would show, but the spec, and so the digest, leaves out.
  check.ExpectColumns(
      {"host, campaign, source, a label or another note", "value", "entrant", "metric", "timing",
       "list of measurements or artifacts", "external id"},
      "SELECT r.seal = ?1, r.value IS ?2, r.entrant = i.entrant, "
      "  ifnull(m.name, '') = ?3 AND ifnull(m.statistic, '') = ?4 AND ifnull(m.unit, '') = ?5, "
      "  ?6 OR coalesce(samples, median_ns, mean_ns, p05_ns, p95_ns, minimum_ns, maximum_ns, "
      "    mad_ns, ci_low_ns) IS NULL, "
      "  (?7 OR NOT EXISTS (SELECT 1 FROM measurements WHERE run = r.id)) AND NOT EXISTS ("
      "    SELECT 1 FROM run_artifacts WHERE run = r.id "
      "    AND NOT CASE role WHEN 'samples' THEN ?6 ELSE ?8 END), "
      "  ?9 OR external_id IS NULL "
      "FROM runs AS r JOIN implementations AS i ON i.id = r.implementation "
      "JOIN comparison_groups AS g ON g.id = r.comparison_group "
      "LEFT JOIN metrics AS m ON m.id = g.metric WHERE r.id = ?10",
      SealOf(run, digest), primary.value, metric.name, metric.statistic, metric.unit,
      spec.timing.has_value(), spec.measurements.has_value(), spec.evidence.has_value(),
      spec.source_native.has_value(), id);
}

}  // namespace

Faults ProjectFaults(Connection& db, RowId id) {
  return Inspection::Of(db, [&](Inspection& check) {
    const Record project = ReadProject(db, id);
    check.ExpectColumns({"slug", "name"}, "SELECT slug = ?, name = ? FROM projects WHERE id = ?",
                        NameOf(project), SpecOf<ProjectSpec>(project).name, id);
  });
}

Faults RecordFaults(Connection& db, Kind kind, const Digest& digest) {
  return Inspection::Of(db, [&](Inspection& check) { InspectRecord(db, kind, digest, check); });
}

Faults ArtifactFaults(Connection& db, RowId id) {
  return Inspection::Of(db, [&](Inspection& check) {
    Query query = db.Select("SELECT digest, content FROM artifacts WHERE id = ?", id);
    query.Next();
    const auto digest = query.Get<Digest>();
    check.ExpectDigest(digest, Digest::Of(query.Get<std::string>()));
  });
}

Faults GroupFaults(Connection& db, RowId id) {
  return Inspection::Of(db, [&](Inspection& check) {
    Query query = db.Select(
        "SELECT g.key, o.digest, w.correctness_digest, w.digest, p.digest, e.digest, m.name, "
        "  m.unit, m.statistic FROM comparison_groups AS g "
        "JOIN workloads AS w ON w.id = g.workload JOIN operations AS o ON o.id = w.operation "
        "JOIN protocols AS p ON p.id = g.protocol JOIN environments AS e ON e.id = g.environment "
        "LEFT JOIN metrics AS m ON m.id = g.metric WHERE g.id = ?",
        id);
    if (!query.Next()) throw Error("a record that it refers to is missing");
    Digest key;
    Digest operation;
    Digest correctness;
    RunSpec member;
    Measurement measured;
    query.Read(key, operation, correctness, member.workload, member.protocol, member.environment,
               measured.metric, measured.unit, measured.statistic);
    if (!measured.metric.empty()) member.measurements = {{measured}};
    check.ExpectDigest(key, ComparisonKey(member, operation, correctness));
  });
}

Faults StatementFaults(Connection& db, RowId id) {
  return Inspection::Of(db, [&](Inspection& check) {
    const Statement statement = ReadStatement(db, id);
    check.ExpectDigest(db.One<Digest>("SELECT digest FROM statements WHERE id = ?", id).value(),
                       StatementDigest(statement));
    const std::optional<std::string> fault = StatementFault(statement);
    check.Expect(!fault, fault.value_or(""));
  });
}

Faults RunFaults(Connection& db, RowId id, Run& run) {
  return Inspection::Of(db, [&](Inspection& check) {
    run = {};
    run = ReadRun(db, id);
    InspectRun(db, id, run, check);
  });
}

bool IsAsSigned(Connection& db, RowId run, const PublicKey& key) {
  Run read;
  if (!RunFaults(db, run, read).empty()) return false;
  const RunSpec& spec = read.spec;
  for (const auto& [kind, digest] : {std::pair(Kind::kWorkload, spec.workload),
                                     {Kind::kImplementation, spec.implementation},
                                     {Kind::kProtocol, spec.protocol},
                                     {Kind::kEnvironment, spec.environment}}) {
    if (!RecordFaults(db, kind, digest).empty()) return false;
  }
  return std::ranges::any_of(read.signatures, [&](const Signature& signature) {
    return signature.key.bytes == key.bytes && SignatureHolds(db, run, read, signature);
  });
}

}  // namespace kerneldb::store
