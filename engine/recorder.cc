#include "engine/recorder.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "db/model/batch.h"
#include "db/store/results.h"

namespace kerneldb::engine {

store::Database Destination::Open(store::Access access, store::Upgrade upgrade) const {
  store::Database opened(database, access, upgrade);
  if (today) opened.SetToday(*today);
  return opened;
}

Recorder::Recorder(const Destination& destination, store::Import import, OnDiversion on_diversion)
    : destination_(destination),
      on_diversion_(std::move(on_diversion)),
      main_{destination.Open(store::Access::kCreate), std::move(import)} {}

void Recorder::OpenFile::Write(const Batch& batch) {
  store::Writer writer(database, import);
  const std::vector<store::Outcome> outcomes = writer.Add(batch);
  writer.Commit();
  for (const store::Outcome& outcome : outcomes) runs.push_back(outcome.digest);
}

void Recorder::Add(Batch batch) {
  if (destination_.key) batch.Sign(*destination_.key);
  if (side_) return side_->Write(batch);
  try {
    main_.Write(batch);
  } catch (const Error& error) {
    Divert(batch, error.what());
  }
}

void Recorder::Divert(const Batch& batch, const std::string& cause) {
  const std::string name =
      fmt::format("{}-unsaved-{}-{}.sqlite", destination_.database.stem().string(),
                  Now().time_since_epoch().count(), getpid());
  std::error_code ignored;
  for (const auto& folder : {destination_.database.parent_path(), StateFolder(),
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
    return on_diversion_(cause, folder / name);
  }
  throw Error("{}; nor could a side file be written", cause);
}

std::vector<store::Result> Recorder::Results() const {
  std::vector<store::Result> results;
  for (const OpenFile* each : {&main_, side_ ? &*side_ : nullptr}) {
    if (each == nullptr) continue;
    for (const Digest& run : each->runs) {
      results.push_back(store::FindRun(each->database, run.Text()));
    }
  }
  return results;
}

}  // namespace kerneldb::engine
