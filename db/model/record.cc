#include "db/model/record.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "db/model/canonical_json.h"

namespace kerneldb {
namespace {

constexpr std::array<std::string_view, 8> kKindNames = {
    "SoftwareProject",        "OperationSpec",     "WorkloadCase",         "WorkloadSuite",
    "ImplementationRevision", "BenchmarkProtocol", "ExecutionEnvironment", "BenchmarkRun"};

}  // namespace

std::string_view KindName(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::optional<Kind> ParseKind(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  return static_cast<Kind>(found - kKindNames.begin());
}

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
          {"metadata", Json::parse(record.metadata)},
          {"spec", Json::parse(record.spec)}};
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

}  // namespace kerneldb
