#include "db/import/content.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "db/import/formats.h"

namespace kerneldb {
namespace {

constexpr size_t kHeadBytes = size_t{1} << 16;

bool IsJsonLines(std::string_view head) {
  const size_t end = head.find('\n');
  return end != std::string_view::npos && head.starts_with('{') &&
         Trim(head.substr(0, end)).ends_with('}') && Trim(head.substr(end)).starts_with('{');
}

// A console's "[INFO]" or "[ 50%]" is no list that any format has.
bool StartsAsJson(std::string_view head) {
  const std::string_view within = head.starts_with('[') ? Trim(head.substr(1)) : head.substr(0, 0);
  return head.starts_with('{') ||
         (head.starts_with('[') && (within.empty() || within.find_first_of("{[]\"") == 0));
}

}  // namespace

Content::Content(const Path& path, const std::string& name, bool is_named,
                 std::span<const std::string_view> telltales, std::function<void(size_t)> on_read)
    : name_(name),
      extension_(ExtensionOf(path)),
      is_named_(is_named),
      telltales_(telltales),
      text_(path, name, std::move(on_read)),
      head_(Trim(text_.Peek(kHeadBytes))) {}

Content::~Content() {
  if (json_) Dismantle(*json_);
}

bool Content::is_plain_text() const {
  return syntax_ == nullptr && !head_.empty() && !StartsAsJson(head_) &&
         head_.find('\0') == head_.npos;
}

std::string_view Content::Start() {
  if (!is_plain_text()) return "";
  return text_.Peek(is_named_ || extension_ == ".json" ? kMostLineBytes : kHeadBytes);
}

bool Content::HasTelltale() const {
  return std::ranges::any_of(telltales_, [&](auto text) { return head_.find(text) != head_.npos; });
}

// What a program printed before its JSON is often saved with it. Returns npos if there is no JSON.
size_t Content::StartOfJson() {
  if (StartsAsJson(head_) || head_.empty()) return 0;
  const size_t brace = extension_ == ".json" || (is_named_ && HasTelltale()) ? Start().find("\n{")
                                                                             : std::string::npos;
  if (brace != std::string::npos) return brace + 1;
  return head_.starts_with('[') && extension_ == ".json" ? 0 : std::string::npos;
}

Json& Content::AsJson() {
  if (json_) return *json_;
  json_ = std::make_unique<Json>();
  const size_t start = syntax_ != nullptr || IsJsonLines(head_) ? std::string::npos : StartOfJson();
  if (start == std::string::npos) return *json_;
  lines_passed_over_ = std::ranges::count(text_.Peek(start), '\n');
  syntax_ = "JSON";
  try {
    std::string text = text_.ReadDocument();
    // Their ends stay, so that messages count lines as the file does.
    if (start > 0) text.replace(0, text.find("\n{") + 1, lines_passed_over_, '\n');
    *json_ = ParseJson(text, name_, MayBeGoogleRow);
    if (text.size() <= kMostLineBytes) json_text_ = std::move(text);
  } catch (const Error& error) {
    const bool seems_results = HasTelltale() || (extension_ == ".json" && start == 0);
    if (is_named_ || ((head_.starts_with('{') || start > 0) && seems_results)) throw;
    json_fault_ = error.what();
  }
  return *json_;
}

Json& Content::AsYaml(std::string_view telltale) {
  if (yaml_) return *yaml_;
  yaml_ = std::make_unique<Json>();
  const bool has_telltale = head_.find(telltale) != head_.npos;
  const bool is_yaml = extension_ == ".yaml" || extension_ == ".yml"
                           ? is_named_ || has_telltale
                           : is_named_ && has_telltale && is_plain_text();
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
                     Shorten(ValidUtf8(Trim(FirstLine())), kShown));
}

std::string Content::WhyNoJson() const {
  if (extension_ != ".json" && extension_ != ".jsonl") return "";
  if (head_.empty()) {
    return fmt::format("{}: the file is empty, as a program that crashed leaves it", name_);
  }
  if (!json_fault_.empty()) return json_fault_;
  return is_plain_text() ? fmt::format("{}: {}", name_, Describe()) : "";
}

Path UncompressedName(const Path& path) {
  return path.extension() == ".gz" || path.extension() == ".zst" ? path.stem() : path.filename();
}

std::string ExtensionOf(const Path& path) {
  return Lower(UncompressedName(path).extension().string());
}

}  // namespace kerneldb
