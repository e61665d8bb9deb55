// The targets that turn bytes into one value.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/csv.h"
#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "db/bundle/bundle.h"
#include "db/bundle/schema.h"
#include "db/import/formats.h"
#include "db/kernelbench/module_reader.h"
#include "db/model/batch.h"
#include "db/model/canonical_json.h"
#include "db/trace/files.h"
#include "engine/tensor/npy.h"
#include "tests/fuzz/support.h"
#include "tests/fuzz/targets.h"

namespace kerneldb::fuzz {
namespace {

// Returns false if it holds NaN or an infinity, and so has no canonical form.
bool CheckCanonicalForm(const Json& value) {
  const auto canonical = Accepted([&] { return CanonicalJson(value); });
  if (!canonical) return false;
  Require(CanonicalJson(Json::parse(*canonical)) == *canonical, "canonical JSON is a fixed point");
  return true;
}

void CheckOutline(std::string_view text, const Json& object) {
  std::vector<RawMember> members;
  Require(OutlineJson(text, 1, members) && members.size() == object.size(),
          "the outline finds every member");
  for (const RawMember& member : members) {
    const std::string key = Json::parse(fmt::format("\"{}\"", member.key));
    Require(Json::parse(member.value) == object.at(key), "the outline finds each member's value");
  }
}

void CheckDecodingInPieces(std::string_view bytes, const char* encoding) {
  std::string whole(bytes);
  std::string piece(bytes.substr(0, bytes.size() / 2));
  std::string text = TakeAsUtf8(piece, encoding);
  text += TakeAsUtf8(piece.append(bytes.substr(bytes.size() / 2)), encoding);
  Require(text == TakeAsUtf8(whole, encoding), "text decodes in pieces as it does whole");
}

bool CheckDuration(std::string_view text) {
  const auto read = [](const std::string& duration) {
    Json value = duration;
    Conform(value, {.type = bundle::Schema::Type::kDuration}, bundle::Place("input"));
    return value.get<int64_t>();
  };
  const auto nanoseconds = Accepted([&] { return read(ValidUtf8(text)); });
  if (!nanoseconds) return false;
  Require(read(fmt::format("{}.{:09} s", *nanoseconds / 1'000'000'000,
                           *nanoseconds % 1'000'000'000)) == *nanoseconds,
          "a duration reads back from seconds");
  return true;
}

}  // namespace

bool FuzzCsv(std::string_view bytes) {
  const auto table = Accepted([&] { return ParseCsv(bytes, "input"); });
  if (!table) return false;
  std::string quoted = "sep=,\n";
  for (const CsvTable::Line& line : table->lines) {
    std::vector<std::string> cells = line.cells;
    for (std::string& cell : cells) cell = '"' + Join(Split(cell, '"'), "\"\"") + '"';
    quoted += Join(cells, ",") + '\n';
  }
  Require(std::ranges::equal(ParseCsv(quoted, "input").lines, table->lines, {},
                             &CsvTable::Line::cells, &CsvTable::Line::cells),
          "a table reads back");
  return true;
}

bool FuzzDefinition(std::string_view bytes) {
  if (const auto definition = Accepted([&] { return trace::ParseDefinition(bytes, "input"); })) {
    RequireImportable(MakeRecord(Metadata::Titled(definition->name), SignatureOf(*definition)));
    return true;
  }
  if (const auto solution = Accepted([&] { return trace::ParseSolution(bytes, "input"); })) {
    for (const SourceFile& file : solution->sources) {
      Require((Path("/in") / file.path).lexically_normal().string().starts_with("/in/"),
              "a source stays in its folder");
    }
    return true;
  }
  return Accepted([&] { return trace::ParseWorkloadLine(ParseJson(bytes, "input"), "input"); })
      .value_or(std::nullopt)
      .has_value();
}

bool FuzzBase64(std::string_view bytes) {
  Require(FromBase64(ToBase64(bytes)) == bytes, "base64 reads back");
  return FromBase64(bytes).has_value();
}

// Anyone can sign anything, so the bytes are the payload of a DSSE envelope whose signature holds.
bool FuzzEnvelope(std::string_view bytes) {
  static const PrivateKey kKey = PrivateKey::Generate();
  const Payload payload{kRunPayloadType, std::string(bytes)};
  Json envelope = Json::parse(CanonicalEnvelope(payload, kKey.Sign(payload)));
  const auto run = Accepted([&] {
    Run blank;
    bundle::ReadRunEnvelope(envelope, bundle::Place("input"), blank);
    return blank;
  });
  if (!run) return false;
  const Json entrant = Json::parse(bytes).at("entrant");
  Require(run->signatures.at(0).Covers(RunPayload(*run, {entrant["name"], entrant["project"]})),
          "a signature that is taken is of the run");
  return true;
}

bool FuzzJson(std::string_view bytes) {
  std::vector<RawMember> members;
  OutlineJson(bytes, 3, members);
  const auto value = Accepted([&] { return ParseJson(bytes, "input"); });
  if (!value) return false;
  const bool is_finite = CheckCanonicalForm(*value);
  Require(is_finite == Json::accept(bytes), "NaN and Infinity alone are taken beyond JSON");
  if (!is_finite) return true;
  Require(*value == Json::parse(bytes), "JSON means what it does to the library");
  if (bytes.starts_with('{')) CheckOutline(bytes.substr(0, bytes.find('\0')), *value);
  return true;
}

bool FuzzModule(std::string_view bytes) {
  const auto module = Accepted([&] { return kernelbench::ReadModule(bytes); });
  if (!module) return false;
  const kernelbench::ProblemFile problem{"level1", "1_Own.py",
                                         std::make_shared<kernelbench::Module>(*module)};
  const Record operation = OperationRecord(problem);
  RequireImportable(operation);
  RequireImportable(WorkloadRecord(problem, operation, "fp16"));
  return true;
}

bool FuzzNpy(std::string_view bytes) {
  const auto array = Accepted([&] { return engine::ReadNpy(FileOf(bytes)); });
  if (!array) return false;
  const engine::HostTensor& tensor = array->tensor();
  const engine::NpyArray again = engine::ReadNpy(FileOf(EncodeNpy(tensor)));
  Require(again.tensor().shape == tensor.shape, "an array keeps its shape");
  for (int64_t i = 0; i < tensor.Elements(); ++i) {
    const double a = tensor.Get(i), b = again.tensor().Get(i);
    Require(a == b || (std::isnan(a) && std::isnan(b)), "an array reads back");
  }
  return true;
}

bool FuzzText(std::string_view bytes) {
  Require(Json::accept(CanonicalString(bytes)), "any bytes make a JSON string");
  if (const char* encoding = WideEncodingOf(bytes)) CheckDecodingInPieces(bytes, encoding);
  const auto decoded = Accepted([&] { return DecodeText(std::string(bytes), "input"); });
  Require(IsUtf8(decoded.value_or("")), "decoded text is UTF-8");

  const auto document = Accepted([&] {
    TextStream lines(FileOf(bytes), "input", [](size_t) {});
    while (lines.NextLine()) continue;
    return TextStream(FileOf(bytes), "input", [](size_t) {}).ReadDocument();
  });
  Require(IsUtf8(document.value_or("")), "a document is UTF-8");
  return document.has_value();
}

bool FuzzTime(std::string_view bytes) {
  const std::optional<Time> time = ParseGoogleDate(std::string(bytes));
  if (!time) return CheckDuration(bytes);
  Require(ParseTime(FormatTime(*time)) == time, "a time reads back");
  return true;
}

bool FuzzYaml(std::string_view bytes) {
  const auto value = Accepted([&] { return ParseYaml(bytes, "input"); });
  if (value) CheckCanonicalForm(*value);
  return value.has_value();
}

}  // namespace kerneldb::fuzz
