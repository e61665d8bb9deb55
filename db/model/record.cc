#include "db/model/record.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <set>

#include "base/containers.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "db/model/canonical_json.h"

namespace kerneldb {
namespace {

constexpr std::array<std::string_view, 8> kKindNames = {
    "SoftwareProject",        "OperationSpec",     "WorkloadCase",         "WorkloadSuite",
    "ImplementationRevision", "BenchmarkProtocol", "ExecutionEnvironment", "BenchmarkRun"};

}  // namespace

std::string_view KindName(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::optional<Kind> ParseKind(std::string_view name) { return EnumNamed<Kind>(kKindNames, name); }

Record MakeRecord(Kind kind, const Json& metadata, const Json& spec) {
  Record record{kind, CanonicalJson(metadata), CanonicalJson(spec)};
  record.digest = RecordDigest(kind, record.spec);
  return record;
}

std::string CanonicalRecord(Kind kind, std::string_view canonical_spec) {
  std::string text;
  text.reserve(canonical_spec.size() + 100);
  text.append(R"({"apiVersion":")").append(kApiVersion);
  text.append(R"(","kind":")").append(KindName(kind));
  return std::move(text.append(R"(","spec":)").append(canonical_spec) += '}');
}

Digest RecordDigest(Kind kind, std::string_view canonical_spec) {
  return Digest::Of(CanonicalRecord(kind, canonical_spec));
}

std::string CanonicalManifest(const Record& record) {
  return fmt::format(R"({{"apiVersion":"{}","kind":"{}","metadata":{},"spec":{}}})", kApiVersion,
                     KindName(record.kind), record.metadata, record.spec);
}

Json Manifest(const Record& record) {
  return {{"apiVersion", kApiVersion},
          {"kind", KindName(record.kind)},
          {"metadata", ParseStrictJson(record.metadata)},
          {"spec", ParseStrictJson(record.spec)}};
}

// A lone file has its own digest. Several have that of a listing as sha256sum prints it, in which
// the main file is "-".
Digest SourceDigest(std::span<const SourceFile> files) {
  if (files.size() == 1) return Digest::Of(files[0].content);
  std::string listing;
  for (const SourceFile& file : files) {
    listing +=
        fmt::format("{}  {}\n", Digest::Of(file.content).Hex(), listing.empty() ? "-" : file.path);
  }
  return Digest::Of(listing);
}

std::vector<Path> PlacesOfSources(std::span<const SourceFile> files) {
  constexpr ptrdiff_t kDeepest = 64;
  ptrdiff_t depth = 0;
  for (const SourceFile& file : files) {
    const Path path = Path(file.path).lexically_normal();
    depth = std::clamp(std::count(path.begin(), path.end(), ".."), depth, kDeepest);
  }
  Path base;
  while (depth-- > 0) base /= "src";

  std::vector<Path> places;
  std::set<Path> taken;
  for (const SourceFile& file : files) {
    const Path place = (base / file.path).lexically_normal();
    // A .git folder's configuration can make git run anything.
    const bool is_safe = place.is_relative() && place.has_filename() && place != "." &&
                         file.path.find('\0') == std::string::npos &&
                         std::none_of(place.begin(), place.end(), [](const Path& part) {
                           return part == ".." || part == ".git";
                         });
    if (!is_safe || !taken.insert(place).second) {
      throw Error("the stored source has a file '{}', which cannot be written safely", file.path);
    }
    places.push_back(place);
  }
  return places;
}

std::string CutWithDigest(std::string_view text, size_t limit) {
  const std::string digest = Digest::Of(text).Short();
  return Shorten(ValidUtf8(text), limit - digest.size()) + digest;
}

}  // namespace kerneldb
