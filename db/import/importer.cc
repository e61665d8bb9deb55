#include "db/import/importer.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/containers.h"
#include "base/error.h"
#include "base/git.h"
#include "base/text.h"

namespace kerneldb {

namespace {

constexpr size_t kHeadBytes = size_t{1} << 16;

bool IsJsonLines(std::string_view head) {
  const size_t end = head.find('\n');
  return end != std::string_view::npos && head.starts_with('{') &&
         Trim(head.substr(0, end)).ends_with('}') && Trim(head.substr(end)).starts_with('{');
}

bool StartsAsJson(std::string_view head) { return head.starts_with('{') || head.starts_with('['); }

}  // namespace

Content::Content(const Path& path, const std::string& name, bool is_named,
                 std::span<const std::string_view> telltales, std::function<void(size_t)> on_read)
    : name_(name),
      extension_(ExtensionOf(path)),
      is_named_(is_named),
      telltales_(telltales),
      text_(path, name, std::move(on_read)),
      head_(Trim(text_.Peek(kHeadBytes))) {}

Content::~Content() = default;

Json& Content::AsJson() {
  if (json_) return *json_;
  json_ = std::make_unique<Json>();
  if (syntax_ != nullptr || !(StartsAsJson(head_) || head_.empty()) || IsJsonLines(head_)) {
    return *json_;
  }
  syntax_ = "JSON";
  try {
    return *json_ = ParseJson(text_.ReadDocument(), name_);
  } catch (const Error&) {
    const auto is_shown = [&](std::string_view text) { return head_.find(text) != head_.npos; };
    const bool seems_results = extension_ == ".json" || std::ranges::any_of(telltales_, is_shown);
    if (is_named_ || (head_.starts_with('{') && seems_results)) throw;
    return *json_;
  }
}

Json& Content::AsYaml(std::string_view telltale) {
  if (yaml_) return *yaml_;
  yaml_ = std::make_unique<Json>();
  const bool has_telltale = head_.find(telltale) != head_.npos;
  const bool is_yaml =
      extension_ == ".yaml" || extension_ == ".yml"
          ? is_named_ || has_telltale
          : is_named_ && has_telltale && !StartsAsJson(head_) && head_.find('\0') == head_.npos;
  if (syntax_ != nullptr || !is_yaml) return *yaml_;
  syntax_ = "YAML";
  return *yaml_ = ParseYaml(text_.ReadDocument(), name_);
}

std::string Content::Describe() const {
  constexpr size_t kShown = 40;
  if (syntax_ != nullptr) return fmt::format("this is {}", syntax_);
  if (head_.find('\0') != head_.npos) return "this is a binary file";
  if (IsJsonLines(head_)) return "this is JSON Lines";
  return fmt::format("line 1, \"{}\", is not valid JSON",
                     Shorten(ValidUtf8(Trim(head_.substr(0, head_.find('\n')))), kShown));
}

std::optional<std::string> ImportFile::Folder() const {
  constexpr size_t kLongest = 100;
  if (!modified) return std::nullopt;
  std::string folder = path.parent_path().filename();
  if (folder.empty() || folder == "." || folder == "..") {
    folder = std::filesystem::absolute(path).lexically_normal().parent_path().filename();
  }
  if (folder.empty()) return std::nullopt;
  return Shorten(ValidUtf8(folder), kLongest);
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

bool ImportFile::IsNew(const Record& record) const {
  struct HandedOver : Memo<Digest, bool> {};
  auto& handed_over = state.Get<HandedOver>();
  return handed_over.Find(record.digest) == nullptr && handed_over.Remember(record.digest, true);
}

Path UncompressedName(const Path& path) {
  return path.extension() == ".gz" || path.extension() == ".zst" ? path.stem() : path.filename();
}

std::string ExtensionOf(const Path& path) {
  return Lower(UncompressedName(path).extension().string());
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
