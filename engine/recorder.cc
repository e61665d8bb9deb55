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

Recorder::Recorder(const Destination& destination, store::Import import,
                   OnDiversion on_diversion) try
    : destination_(destination),
      on_diversion_(std::move(on_diversion)),
      main_{destination.Open(store::Access::kCreate), std::move(import)} {
  main_.import.id = destination.coordinator.ImportId();
} catch (const Error& error) {
  throw MachineError("{}", error.what());
}

void Recorder::OpenFile::Write(const Batch& batch) {
  store::Writer writer(database, import);
  const std::vector<store::Outcome> outcomes = writer.Add(batch);
  writer.Commit();
  for (const store::Outcome& outcome : outcomes) runs.insert(outcome.digest);
}

template <class Answer>
Answer Recorder::Ask(const std::function<Answer()>& question) const try {
  return side_ ? Answer() : question();
} catch (const Error&) {
  return {};  // Writing the run will meet the same fault, and report it.
}

store::MachinePast Recorder::PastFor(const Batch& batch) const {
  return Ask<store::MachinePast>(
      [&] { return store::ReadMachinePast(main_.database, batch, main_.import.id); });
}

std::optional<Time> Recorder::NewestDate() const {
  return Ask<std::optional<Time>>([&] { return store::NewestDate(main_.database); });
}

Time Recorder::DateFor(const Batch& batch) const {
  const auto newest =
      Ask<std::optional<Time>>([&] { return store::NewestOwnDate(main_.database, batch); });
  return std::max(Now(), newest.value_or(Time()) + std::chrono::milliseconds(1));
}

std::optional<Time> Recorder::LatestDateOf(const Batch& batch) const {
  return Ask<std::optional<Time>>(
      [&] { return store::NewestOwnDateUnderProtocol(main_.database, batch); });
}

Digest Recorder::Add(Batch batch) {
  if (destination_.key) batch.Sign(*destination_.key);
  try {
    side_ ? side_->Write(batch)
          : destination_.coordinator.Write(main_.import, [&] { main_.Write(batch); });
  } catch (const Error& error) {
    if (side_) throw;
    Divert(batch, error.what());
  }
  return RunDigest(batch.runs.front().spec);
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

const store::Database& Recorder::FileOf(const Digest& run) const {
  return side_ && side_->runs.contains(run) ? side_->database : main_.database;
}

store::Result Recorder::Find(const Digest& run) const {
  return store::FindRun(FileOf(run), run.Text());
}

}  // namespace kerneldb::engine
