#include "db/store/internal/record_rows.h"

#include <fmt/format.h>

#include "base/error.h"
#include "db/model/facts.h"

namespace kerneldb::store {

std::string_view TableOf(Kind kind) {
  switch (kind) {
    case Kind::kOperation:
      return "operations";
    case Kind::kWorkload:
    case Kind::kWorkloadSuite:
      return "workloads";
    case Kind::kImplementation:
      return "implementations";
    case Kind::kProtocol:
      return "protocols";
    case Kind::kEnvironment:
      return "environments";
    default:
      throw Error("a {} is not looked up by its digest", KindName(kind));
  }
}

void RecordTables::Add(const Batch& batch) {
  for (const Record& record : batch.projects) AddProject(record);
  for (const Record& record : batch.operations) AddOperation(record);
  for (const Record& record : batch.workloads) AddWorkload(record);
  for (const Implementation& revision : batch.implementations) AddImplementation(revision);
  for (const Record& record : batch.protocols) AddProtocol(record);
  for (const Record& record : batch.environments) AddEnvironment(record);
  for (const std::string& content : batch.artifacts) AddArtifact(content);
}

std::optional<RowId> RecordTables::Find(Kind kind, const Digest& digest) {
  Memo<Digest, RowId>& known = records_[kind];
  if (const RowId* id = known.Find(digest)) return *id;
  const auto id =
      db_.One<RowId>(fmt::format("SELECT id FROM {} WHERE digest = ?", TableOf(kind)), digest);
  if (id) known.Remember(digest, *id);
  return id;
}

RowId RecordTables::Require(Kind kind, const Digest& digest) {
  if (const auto id = Find(kind, digest)) return *id;
  throw Error("the {} {} is referred to, but is neither stored nor in this import; import it too",
              KindName(kind), digest.Text());
}

// A problem's number is no part of its digest, and may be told only later, as by `run --level`.
void RecordTables::AddOperation(const Record& record) {
  const std::optional<RowId> id = Find(Kind::kOperation, record.digest);
  if (id && !db_.Select("SELECT 1 FROM operations WHERE id = ? AND problem IS NULL", *id).Next()) {
    return;
  }
  const OperationFacts facts = ReadOperation(record);
  if (id) {
    if (!facts.problem) return;
    db_.Execute(
        "UPDATE operations SET title = ?, problem = ?, level = ?, metadata = ? WHERE id = ?",
        facts.title, facts.problem, facts.level, record.metadata, *id);
    return;
  }
  db_.Execute(
      "INSERT INTO operations (digest, title, family, problem, level, metadata, spec) "
      "VALUES (?, ?, ?, ?, ?, ?, ?)",
      record.digest, facts.title, facts.family, facts.problem, facts.level, record.metadata,
      record.spec);
}

void RecordTables::AddWorkload(const Record& record) {
  if (Find(Kind::kWorkload, record.digest)) return;
  const WorkloadFacts facts = ReadWorkload(record);
  const RowId id = db_.Insert(
      "INSERT INTO workloads (digest, operation, is_suite, label, dtype, correctness_digest, "
      "metadata, spec) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      record.digest, Require(Kind::kOperation, facts.operation),
      record.kind == Kind::kWorkloadSuite, facts.label, facts.dtype, facts.correctness,
      record.metadata, record.spec);
  for (const auto& [name, value, is_scalar, spelling] : facts.parameters) {
    db_.Execute("INSERT INTO workload_axes VALUES (?, ?, ?, ?)", id, name, is_scalar, value);
  }
  for (const auto& [name, tensor] : facts.tensors) {
    db_.Execute("INSERT INTO workload_tensors VALUES (?, ?, ?, ?)", id, name, tensor.dtype,
                fmt::format("[{}]", fmt::join(tensor.shape, ",")));
  }
}

void RecordTables::AddImplementation(const Implementation& implementation) {
  const Record& record = implementation.record;
  std::optional<RowId> id = Find(Kind::kImplementation, record.digest);
  if (!id) {
    const ImplementationFacts facts = ReadImplementation(record);
    id = db_.Insert(
        "INSERT INTO implementations (digest, entrant, operation, revision, git_commit, "
        "source_digest, metadata, spec) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        record.digest, AddEntrant(facts.entrant, implementation.project),
        Require(Kind::kOperation, facts.operation), facts.revision, facts.git_commit, facts.source,
        record.metadata, record.spec);
  }
  // The source may arrive later than the record did.
  for (size_t position = 0; const SourceFile& file : implementation.files) {
    db_.Execute("INSERT OR IGNORE INTO implementation_files VALUES (?, ?, ?, ?)", id, position++,
                file.path, AddArtifact(file.content));
  }
}

void RecordTables::AddProtocol(const Record& record) {
  if (Find(Kind::kProtocol, record.digest)) return;
  db_.Execute("INSERT INTO protocols (digest, name, metadata, spec) VALUES (?, ?, ?, ?)",
              record.digest, NameOf(record), record.metadata, record.spec);
}

void RecordTables::AddEnvironment(const Record& record) {
  if (Find(Kind::kEnvironment, record.digest)) return;
  const EnvironmentFacts facts = ReadEnvironment(record);
  db_.Execute(
      "INSERT INTO environments (digest, hardware, threads, host, metadata, spec) "
      "VALUES (?, ?, ?, ?, ?, ?)",
      record.digest, facts.hardware, facts.threads, facts.host, record.metadata, record.spec);
}

RowId RecordTables::AddProject(const Record& project) {
  const std::string slug = NameOf(project);
  if (const auto id = db_.One<RowId>("SELECT id FROM projects WHERE slug = ?", slug)) return *id;
  return db_.Insert("INSERT INTO projects (slug, name, metadata, spec) VALUES (?, ?, ?, ?)", slug,
                    SpecOf<ProjectSpec>(project).name, project.metadata, project.spec);
}

RowId RecordTables::AddEntrant(const std::string& name, const Record& project) {
  const RowId project_id = AddProject(project);
  const auto id =
      db_.One<RowId>("SELECT id FROM entrants WHERE name = ? AND project = ?", name, project_id);
  return id ? *id
            : db_.Insert("INSERT INTO entrants (name, project) VALUES (?, ?)", name, project_id);
}

RowId RecordTables::AddArtifact(std::string_view content) {
  const Digest digest = Digest::Of(content);
  const auto id = db_.One<RowId>("SELECT id FROM artifacts WHERE digest = ?", digest);
  return id ? *id
            : db_.Insert("INSERT INTO artifacts (digest, content) VALUES (?, ?)", digest,
                         Blob{content});
}

RecordTables::ImplementationRow RecordTables::FindImplementation(const Digest& digest) {
  return implementations_.Get(digest, [&]() -> ImplementationRow {
    const RowId id = Require(Kind::kImplementation, digest);
    return {id, db_.One<RowId>("SELECT entrant FROM implementations WHERE id = ?", id).value()};
  });
}

RecordTables::Row RecordTables::Group(const RunSpec& spec, const std::optional<Metric>& metric) {
  const auto metric_id = metric ? std::optional(MetricId(*metric)) : std::nullopt;
  Row row;
  row.id = groups_.Get(GroupKey{spec.workload, spec.protocol, spec.environment, metric_id}, [&] {
    const RowId workload = Require(Kind::kWorkload, spec.workload);
    const RowId protocol = Require(Kind::kProtocol, spec.protocol);
    const RowId environment = Require(Kind::kEnvironment, spec.environment);
    const auto id = db_.One<RowId>(
        "SELECT id FROM comparison_groups "
        "WHERE workload = ? AND protocol = ? AND environment = ? AND metric IS ?",
        workload, protocol, environment, metric_id);
    row.is_new = !id;
    return id ? *id
              : db_.Insert(
                    "INSERT INTO comparison_groups (key, workload, protocol, environment, metric) "
                    "VALUES (?, ?, ?, ?, ?)",
                    KeyOf(spec, workload), workload, protocol, environment, metric_id);
  });
  return row;
}

Digest RecordTables::KeyOf(const RunSpec& spec, RowId workload) {
  const auto& [operation, correctness] = key_parts_.Get(workload, [&] {
    Query query = db_.Select(
        "SELECT o.digest, w.correctness_digest FROM workloads AS w "
        "JOIN operations AS o ON o.id = w.operation WHERE w.id = ?",
        workload);
    query.Next();
    return std::array{query.Get<Digest>(), query.Get<Digest>()};
  });
  return ComparisonKey(spec, operation, correctness);
}

RowId RecordTables::MetricId(const Metric& metric) {
  return metrics_.Get(metric, [&] {
    const auto& [name, statistic, unit] = metric;
    const auto id =
        db_.One<RowId>("SELECT id FROM metrics WHERE name = ? AND statistic = ? AND unit = ?", name,
                       statistic, unit);
    return id ? *id
              : db_.Insert("INSERT INTO metrics (name, statistic, unit) VALUES (?, ?, ?)", name,
                           statistic, unit);
  });
}

RowId RecordTables::TextId(const std::string& text) {
  return texts_.Get(text, [&] {
    const auto id = db_.One<RowId>("SELECT id FROM texts WHERE text = ?", text);
    return id ? *id : db_.Insert("INSERT INTO texts (text) VALUES (?)", text);
  });
}

namespace {

// As the table `external_ids` has it: cut after its second slash, or else with an empty head.
std::pair<std::string, std::string> HeadAndTail(const std::string& external_id) {
  const size_t second = external_id.find('/', external_id.find('/') + 1);
  const size_t cut = second == std::string::npos ? 0 : second + 1;
  return {external_id.substr(0, cut), external_id.substr(cut)};
}

}  // namespace

RecordTables::Row RecordTables::ExternalId(const std::string& text) {
  Row row;
  row.id = external_ids_.Get(text, [&] {
    const auto [head_text, tail_text] = HeadAndTail(text);
    const RowId head = TextId(head_text);
    const RowId tail = TextId(tail_text);
    const auto id =
        db_.One<RowId>("SELECT id FROM external_ids WHERE head = ? AND tail = ?", head, tail);
    row.is_new = !id;
    return id ? *id : db_.Insert("INSERT INTO external_ids (head, tail) VALUES (?, ?)", head, tail);
  });
  return row;
}

std::optional<RowId> FindExternalId(Connection& db, const std::string& text) {
  const auto [head, tail] = HeadAndTail(text);
  return db.One<RowId>(
      "SELECT id FROM external_ids WHERE head = (SELECT id FROM texts WHERE text = ?) "
      "AND tail = (SELECT id FROM texts WHERE text = ?)",
      head, tail);
}

namespace {

Query SelectEntrant(Connection& db, const Digest& implementation) {
  Query query = db.Select(
      "SELECT p.id, e.name, p.slug FROM implementations AS i "
      "JOIN entrants AS e ON e.id = i.entrant JOIN projects AS p ON p.id = e.project "
      "WHERE i.digest = ?",
      implementation);
  if (!query.Next()) {
    throw Error("{}: no {} {}", db.path(), KindName(Kind::kImplementation), implementation.Text());
  }
  return query;
}

}  // namespace

Record ReadRecord(Connection& db, Kind kind, const Digest& digest) {
  Query query = db.Select(fmt::format("SELECT metadata, spec, {} FROM {} WHERE digest = ?",
                                      kind == Kind::kWorkload ? "is_suite" : "0", TableOf(kind)),
                          digest);
  if (!query.Next()) throw Error("{}: no {} {}", db.path(), KindName(kind), digest.Text());
  Record record{.kind = kind, .digest = digest};
  query.Read(record.metadata, record.spec);
  if (query.Get<bool>()) record.kind = Kind::kWorkloadSuite;
  return record;
}

Record ReadProject(Connection& db, RowId id) {
  Query query = db.Select("SELECT metadata, spec FROM projects WHERE id = ?", id);
  if (!query.Next()) throw Error("{}: a project is missing; the file is damaged", db.path());
  Record record{Kind::kProject};
  query.Read(record.metadata, record.spec);
  record.digest = RecordDigest(record.kind, record.spec);
  return record;
}

Record ReadProjectOf(Connection& db, const Digest& implementation) {
  return ReadProject(db, SelectEntrant(db, implementation).Get<RowId>());
}

Entrant ReadEntrantOf(Connection& db, const Digest& implementation) {
  RowId project = 0;
  Entrant entrant;
  SelectEntrant(db, implementation).Read(project, entrant.name, entrant.project);
  return entrant;
}

std::vector<SourceFile> ReadFilesOf(Connection& db, const Digest& implementation) {
  std::vector<SourceFile> files;
  Query query = db.Select(
      "SELECT f.path, a.content FROM implementations AS i "
      "JOIN implementation_files AS f ON f.implementation = i.id "
      "JOIN artifacts AS a ON a.id = f.artifact WHERE i.digest = ? ORDER BY f.position",
      implementation);
  while (query.Next()) {
    SourceFile& file = files.emplace_back();
    query.Read(file.path, file.content);
  }
  return files;
}

}  // namespace kerneldb::store
