#include "db/import/manifest/bundle_lines.h"

#include <nlohmann/json.hpp>

#include "db/import/json_file.h"
#include "db/import/manifest/bundle.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb::manifest {
namespace {

// The value of the line's member `key`, if it has no other, however another program has spaced it.
std::optional<std::string_view> OnlyMember(std::string_view line, std::string_view key) {
  constexpr size_t kLongest = 100;
  std::vector<RawMember> members;
  if (line.size() > kLongest || !OutlineJson(line, 1, members)) return std::nullopt;
  if (members.size() != 1 || members[0].key != key) return std::nullopt;
  return members[0].value;
}

// The entry of a line that holds one run, as kerneldb writes it. Its protocol and environment,
// which are half of the line and seldom new, are left null: their text is in `members`.
std::optional<Json> ParseRunLine(std::string_view line, std::vector<RawMember>& members) try {
  constexpr std::string_view kStart = R"({"runs":[)";
  constexpr std::string_view kEnd = "]}";
  if (!line.starts_with(kStart) || !line.ends_with(kEnd)) return std::nullopt;
  line.remove_prefix(kStart.size());
  line.remove_suffix(kEnd.size());
  if (!OutlineJson(line, 1, members)) return std::nullopt;
  Json entry = Json::object();
  for (const auto& [parent, key, text] : members) {
    if (entry.contains(key) || key.find('\\') != std::string_view::npos) return std::nullopt;
    entry[key] = key == "protocol" || key == "environment" ? Json() : ParseJsonLine(text, "");
  }
  return entry;
} catch (const Error&) {
  return std::nullopt;  // Parsing the whole line says where the fault is.
}

void ReadBundleLine(std::string_view line, const std::string& place, BundleReader& reader) {
  const Place root(place);
  std::vector<RawMember> members;
  if (std::optional<Json> entry = ParseRunLine(Trim(line), members)) {
    const Place section(root, "runs");
    reader.ReadRunEntry(*entry, {section, size_t{0}}, members);
    reader.CountEntry();
  } else {
    Json part = ParseJsonLine(line, place);
    reader.ReadBundle(part, root);
  }
}

}  // namespace

bool IsBundleLines(std::string_view head) {
  return OnlyMember(head.substr(0, head.find('\n')), "bundleVersion").has_value();
}

void ImportBundleLines(InputStream& input, const ImportFile& file) {
  file.sink.BeginFile(file.Name());
  BundleReader reader(file.options, [&](Batch batch) { file.sink.Add(std::move(batch)); });
  bool has_ended = false;
  while (const std::optional<std::string_view> line = input.NextLine()) {
    if (Trim(*line).empty()) continue;
    has_ended = OnlyMember(*line, "end") == "true";
    if (has_ended) continue;
    const std::string place = fmt::format("{}: line {}", file.Name(), input.line_number());
    ReadBundleLine(*line, place, reader);
  }
  if (!has_ended) {
    throw Error("{}: the last line, {}, is missing, so the file is truncated; copy it again",
                file.Name(), kLastBundleLine);
  }
  reader.Finish();
}

}  // namespace kerneldb::manifest
