#include "db/import/importer.h"

#include <algorithm>

#include "base/containers.h"
#include "base/error.h"
#include "base/files.h"
#include "base/git.h"
#include "base/text.h"
#include "db/trace/files.h"

namespace kerneldb {

std::optional<std::string> ImportFile::Folder() const {
  constexpr size_t kLongest = 100;
  if (!modified) return std::nullopt;
  std::string folder = path.parent_path().filename();
  if (folder.empty() || folder == "." || folder == "..") {
    folder = AbsoluteFolderOf(path).filename();
  }
  if (folder.empty()) return std::nullopt;
  return Shorten(ValidUtf8(folder), kLongest);
}

std::optional<std::string> ImportFile::Stem() const {
  if (!Folder()) return std::nullopt;
  return ValidUtf8(UncompressedName(path).stem().string());
}

std::string ImportFile::Host() const {
  if (auto host = options.Text("host")) return *host;
  const std::optional<std::string> folder = Folder();
  std::string host = folder.value_or("unknown");
  sink.Assume(
      {"host", host, folder ? "the folder's name" : "since it lies in no folder", "--host"});
  return host;
}

Time ImportFile::ObservedAt() const {
  if (auto date = options.Date("observed-at")) return *date;
  if (!modified) {
    sink.Assume({"date", FormatDate(Now()), "today", "--observed-at"});
    return Now();
  }
  // Most files lie in no checkout, and need not start git. The answer holds for a whole folder,
  // except for its symbolic links, which may lead anywhere.
  struct Checkouts : Memo<std::string, bool, 1'000> {};
  const auto look = [&] { return IsInCheckout(path); };
  const bool may_be_committed =
      is_symlink(path) ? look() : state.Get<Checkouts>().Get(path.parent_path(), look);
  const std::optional<Time> committed = may_be_committed ? LastCommitTime(path) : std::nullopt;
  const Time time = committed.value_or(*modified);
  const char* origin = committed ? "last git commit" : "modification time";
  RefuseFuture(time, path.string() + ": its " + origin);
  sink.Assume({"date", FormatDate(time), fmt::format("the file's {}", origin), "--observed-at"});
  return std::max(time, Time{});
}

std::optional<Time> ImportFile::StatedDate(std::optional<Time> date, std::string_view text,
                                           std::string_view place) const {
  // Many harnesses write the local time without its zone.
  constexpr std::chrono::hours kEasternmostZone(14);
  if (options.Has("observed-at")) return date;
  if (!date) {
    throw Error(
        "{}: {}, \"{}\", is not a date such as 2026-03-05T08:38:15+01:00; give it with "
        "--observed-at",
        Name(), place, Shorten(text, 100));
  }
  if (*date > Now() + kEasternmostZone) RefuseFuture(*date, fmt::format("{}: {}", Name(), place));
  return date;
}

bool ImportFile::IsNew(const Record& record) const {
  struct HandedOver : Memo<Digest, bool> {};
  auto& handed_over = state.Get<HandedOver>();
  return handed_over.Find(record.digest) == nullptr && handed_over.Remember(record.digest, true);
}

std::optional<std::string> FloatTypeNamed(std::string_view name) {
  std::string word = Lower(Trim(name));
  if (word.starts_with("torch.")) word.erase(0, word.find('.') + 1);
  word = trace::RecordedType(word);
  const bool is_known = word == "fp16" || word == "bf16" || word == "fp32" || word == "fp64";
  return is_known ? std::optional(word) : std::nullopt;
}

void ChangeNotes(Batch& batch, const std::string& file, const std::function<void(Run&)>& change) {
  for (Run& run : batch.runs) {
    const std::string signed_notes = run.signatures.empty() ? "" : CanonicalNotes(run);
    change(run);
    if (run.signatures.empty() || CanonicalNotes(run) == signed_notes) continue;
    throw Error(
        "{}: run {}: this run is signed, and the signature covers what --host, --campaign, --label "
        "and --trial would change; import it without them",
        file, RunDigest(run.spec).Short());
  }
}

void RefuseFuture(Time time, const std::string& origin) {
  if (!IsInFuture(time)) return;
  throw Error("{}, {}, is in the future; give the true date with --observed-at", origin,
              FormatTime(time));
}

Implementation ImplementationOf(ImportedEntrant entrant, const Record& operation) {
  ImplementationSpec spec{.operation = operation.digest,
                          .language = entrant.language,
                          .symbol = entrant.symbol,
                          .version = entrant.version,
                          .build_variants = {{.requirements = {{"project", entrant.project},
                                                               {"entrant", entrant.name}}}}};
  std::vector<SourceFile> files;
  if (entrant.source) {
    files.push_back(std::move(*entrant.source));
    spec.source = ImplementationSpec::SourceReference::To(files);
  }
  return {MakeRecord({Slug(entrant.name), entrant.name}, spec), MakeProject(entrant.project),
          std::move(files)};
}

}  // namespace kerneldb
