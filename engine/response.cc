#include "engine/response.h"

#include "db/model/codec.h"

namespace kerneldb::store {

void Members(auto& json, Result& result) { ForEachColumn(result, std::ref(json)); }

}  // namespace kerneldb::store

namespace kerneldb::engine {

void Members(auto& json, JobResult& result) {
  json("operation", result.operation);
  json("sizes", result.sizes);
  json("swept", result.swept);
  json("entrant", result.entrant);
  json("position", result.position);
  json("unsupported", result.unsupported);
  json.Named("status", result.status, StatusNames());
  json("message", result.message);
  json("log", result.log);
  json("findings", result.findings);
  json("maximum_absolute_error", result.maximum_absolute_error);
  json("maximum_relative_error", result.maximum_relative_error);
  json("warning", result.warning);
  json("roofline_fraction", result.roofline_fraction);
  json("run", result.run);
  json("baseline", result.baseline);
  json("rerun_of", result.rerun_of);
  json("attestation", result.attestation);
}

void Members(auto& json, RerunOutlook& outlook) {
  json("original", outlook.original);
  json("obstacle", outlook.obstacle);
  json("on_same_hardware", outlook.on_same_hardware);
  json("trial", outlook.trial);
  json("host", outlook.host);
}

void Members(auto& json, Response& response) {
  json("results", response.results);
  json("resumed", response.resumed);
  json("warnings", response.warnings);
  json("side_file", response.side_file);
  json("interrupted_by", response.interrupted_by);
  json.UnlessEmpty("outlooks", response.outlooks);
}

std::string ToJson(const Response& response) { return Encode(response); }

Response JoinResponses(std::span<const std::string> responses, const Destination& destination) {
  Response whole;
  for (const std::string& text : responses) {
    auto part = Decode<Response>(ParseJsonLine(text, "a response"), "a response");
    // One that planned later has skipped the others' new runs too.
    whole.resumed =
        &text == responses.data() ? part.resumed : std::min(whole.resumed, part.resumed);
    if (part.interrupted_by) whole.interrupted_by = part.interrupted_by;
    if (part.side_file) whole.side_file = part.side_file;
    Append(whole.warnings, part.warnings);
    if (std::ranges::none_of(part.results,
                             [](const JobResult& each) { return each.run.has_value(); })) {
      Append(whole.results, part.results);
      continue;
    }
    std::vector<store::Database> files;
    if (part.side_file) files.emplace_back(*part.side_file, store::Access::kRead);
    files.push_back(destination.Open(store::Access::kRead));
    const auto read_again = [&](std::optional<store::Result>& run) {
      for (const store::Database& file : files) {
        if (auto found = run ? store::ResultOfDigest(file, run->digest()) : std::nullopt) {
          run = found;
        }
      }
    };
    for (JobResult& result : part.results) {
      read_again(result.run);
      read_again(result.baseline);
      whole.results.push_back(std::move(result));
    }
  }
  std::ranges::sort(whole.results, {}, &JobResult::position);
  return whole;
}

}  // namespace kerneldb::engine
