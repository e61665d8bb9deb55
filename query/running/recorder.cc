#include "query/running/recorder.h"

#include <unistd.h>

#include "db/model/error.h"
#include "db/model/signed_run.h"
#include "db/store/results.h"
#include "engine/system/folders.h"
#include "engine/system/shell_words.h"
#include "query/cli/invocation.h"
#include "query/output/terminal.h"
#include "query/vouching/key_files.h"

namespace kerneldb::query {

Recorder::Recorder(const Invocation& invocation, store::Import import)
    : key_(SigningKey(invocation)),
      path_(invocation.DatabasePath()),
      main_{invocation.OpenDatabase(store::Access::kCreate), std::move(import)} {}

void Recorder::Destination::Write(const Batch& batch) {
  store::Writer writer(database, import);
  const std::vector<store::Outcome> outcomes = writer.Add(batch);
  writer.Commit();
  for (const store::Outcome& outcome : outcomes) runs.push_back(outcome.digest);
}

void Recorder::Add(Batch batch) {
  if (key_) SignRunsAndStatements(batch, *key_);
  if (side_) return side_->Write(batch);
  try {
    main_.Write(batch);
  } catch (const Error& error) {
    Divert(batch, error.what());
  }
}

void Recorder::Divert(const Batch& batch, const std::string& cause) {
  const std::string name = fmt::format("{}-unsaved-{}-{}.sqlite", path_.stem().string(),
                                       Now().time_since_epoch().count(), getpid());
  std::error_code ignored;
  for (const auto& folder : {path_.parent_path(), engine::StateFolder(),
                             std::filesystem::temp_directory_path(ignored)}) {
    try {
      create_directories(folder, ignored);
      side_.emplace(store::Database(folder / name, store::Access::kCreate),
                    store::Import{main_.import.command, main_.import.description});
      side_->Write(batch);
    } catch (const Error&) {
      side_.reset();
      remove(folder / name, ignored);
      continue;
    }
    Complain(fmt::format(
        "{}\nThis run and any after it are kept in a side file. Take them in with:\n  {}", cause,
        engine::JoinWords({"kerneldb", "merge", folder / name, "--db", path_})));
    return;
  }
  throw Error("{}; nor could a side file be written", cause);
}

std::vector<store::Result> Recorder::Results() const {
  std::vector<store::Result> results;
  for (const Destination* each : {&main_, side_ ? &*side_ : nullptr}) {
    if (each == nullptr) continue;
    for (const Digest& run : each->runs) {
      results.push_back(store::FindRun(each->database, run.Text()));
    }
  }
  return results;
}

}  // namespace kerneldb::query
