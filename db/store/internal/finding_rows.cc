#include "db/store/internal/finding_rows.h"

#include "base/json.h"
#include "db/model/codec.h"

namespace kerneldb::store {

namespace {

void InsertProfile(Connection& db, RowId id, const Profile& profile) {
  db.Execute("INSERT INTO profiles VALUES (?, ?, ?, ?, ?, ?)", id, profile.profiler, profile.bound,
             profile.memory_share, profile.arithmetic_share, Encode(profile.remarks));
  for (int64_t position = 0; const auto& [function, file, line, share] : profile.hot_spots) {
    db.Execute("INSERT INTO hot_spots VALUES (?, ?, ?, ?, ?, ?)", id, position++, function, file,
               line, share);
  }
  for (int64_t position = 0; const auto& [name, value, unit] : profile.counters) {
    db.Execute("INSERT INTO counters VALUES (?, ?, ?, ?, ?)", id, position++, name, value, unit);
  }
}

std::optional<Profile> ReadProfile(Connection& db, RowId id) {
  Query row = db.Select(
      "SELECT profiler, bound, memory_share, arithmetic_share, remarks FROM profiles WHERE run = ?",
      id);
  if (!row.Next()) return std::nullopt;
  Profile profile;
  row.Read(profile.profiler, profile.bound, profile.memory_share, profile.arithmetic_share);
  profile.remarks = Decode<std::vector<std::string>>(
      ParseJsonLine(row.Get<std::string>(), "a profile's remarks"), "a profile's remarks");
  for (Query query = db.Select(
           "SELECT function, file, line, share FROM hot_spots WHERE run = ? ORDER BY position", id);
       query.Next();) {
    auto& [function, file, line, share] = profile.hot_spots.emplace_back();
    query.Read(function, file, line, share);
  }
  for (Query query =
           db.Select("SELECT name, value, unit FROM counters WHERE run = ? ORDER BY position", id);
       query.Next();) {
    auto& [name, value, unit] = profile.counters.emplace_back();
    query.Read(name, value, unit);
  }
  return profile;
}

}  // namespace

void InsertFindings(Connection& db, RowId id, const Run& run) {
  if (run.parent) db.Execute("INSERT INTO parents VALUES (?, ?)", id, *run.parent);
  if (!run.findings) return;
  const Findings& findings = *run.findings;
  db.Execute("INSERT INTO findings VALUES (?, ?, ?)", id, findings.stage, findings.custom_share);
  for (int64_t position = 0; const auto& [file, line, message] : findings.diagnostics) {
    db.Execute("INSERT INTO diagnostics VALUES (?, ?, ?, ?, ?)", id, position++, file, line,
               message);
  }
  if (const auto& first = findings.mismatch) {
    db.Execute("INSERT INTO mismatches VALUES (?, ?, ?, ?, ?, ?, ?)", id, first->output,
               Encode(first->index), first->actual, first->expected, first->wrong, first->compared);
  }
  for (const auto& [name, calls] : findings.operators) {
    db.Execute("INSERT INTO operator_calls VALUES (?, ?, ?)", id, name, calls);
  }
  if (findings.profile) InsertProfile(db, id, *findings.profile);
}

void ReadFindings(Connection& db, RowId id, Run& run) {
  run.parent = db.One<Digest>("SELECT parent FROM parents WHERE run = ?", id);
  Query row = db.Select("SELECT stage, custom_share FROM findings WHERE run = ?", id);
  if (!row.Next()) return;
  Findings& findings = run.findings.emplace();
  row.Read(findings.stage, findings.custom_share);
  findings.profile = ReadProfile(db, id);

  for (Query query = db.Select(
           "SELECT file, line, message FROM diagnostics WHERE run = ? ORDER BY position", id);
       query.Next();) {
    auto& [file, line, message] = findings.diagnostics.emplace_back();
    query.Read(file, line, message);
  }
  if (Query query = db.Select(
          "SELECT output, actual, expected, wrong, compared, element FROM mismatches WHERE run = ?",
          id);
      query.Next()) {
    WrongElement& first = findings.mismatch.emplace();
    query.Read(first.output, first.actual, first.expected, first.wrong, first.compared);
    first.index = Decode<std::vector<int64_t>>(
        ParseJsonLine(query.Get<std::string>(), "a mismatch's element"), "a mismatch's element");
  }
  for (Query query = db.Select("SELECT operator, calls FROM operator_calls WHERE run = ?", id);
       query.Next();) {
    const auto name = query.Get<std::string>();
    query.Read(findings.operators[name]);
  }
}

}  // namespace kerneldb::store
