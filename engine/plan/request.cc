#include "engine/plan/request.h"

#include <set>

#include "base/options.h"
#include "db/model/codec.h"

namespace kerneldb::engine {

void Members(auto& json, Shard& shard) {
  json("count", shard.count);
  json("number", shard.number);
}

void Members(auto& json, Macro& macro) {
  json("name", macro.name);
  json.UnlessEmpty("values", macro.values);
}

void Members(auto& json, Request& request) {
  static constexpr std::string_view kCaches[] = {"warm", "cold"};
  static constexpr std::string_view kProtocols[] = {"default", "kernelbench"};
  static constexpr std::string_view kRules[] = {"strict", "kernelbench"};
  static constexpr std::string_view kSizes[] = {"full", "small"};
  json("against", request.against);
  json.Named("cache", request.protocol.cold, kCaches);
  json("campaign", request.campaign);
  json("case", request.stored_case);
  json.UnlessEmpty("cflags", request.compiler_flags);
  json("check", request.check);
  json("constant_weights", request.constant_weights);
  json.UnlessEmpty("define", request.defines);
  json("device", request.device);
  json.Named("dtype", request.precision.dtype, kDTypeNames);
  json("host", request.host);
  json.UnlessEmpty("impl", request.implementations);
  json.UnlessEmpty("kernel", request.kernels);
  json.UnlessEmpty("kernel_words", request.kernel_words);
  json.UnlessEmpty("label", request.labels);
  json("level", request.level);
  json("max_memory", request.most_megabytes);
  json.UnlessEmpty("module", request.modules);
  json("modules", request.campaign_folder);
  json.UnlessEmpty("more_threads", request.more_threads);
  json("name", request.name);
  json.UnlessEmpty("op", request.operations);
  json("output", request.output);
  json("parent", request.parent);
  json("problem", request.problem);
  json("problems", request.problems);
  json("profile", request.profile);
  json("project", request.project);
  json.Named("protocol", request.protocol.kind, kProtocols);
  json("python", request.python);
  json("resume", request.resume);
  json.Named("rules", request.protocol.rules, kRules);
  json("sample", request.sample);
  json("sanitize", request.sanitize);
  json("seed", request.seed);
  json.UnlessEmpty("set", request.sweeps);
  json("shapes", request.shapes);
  json("shard", request.shard);
  json.Named("size", request.size, kSizes);
  json("tf32", request.precision.tf32);
  json("threads", request.threads);
  json("timeout", request.timeout_seconds);
  json("trial", request.trial);
  json("trust_source", request.trust_source);
  json.UnlessEmpty("under", request.under);
}

namespace {

void ValidateLevel(const Request& request) {
  if (request.level && *request.level < 0) throw UsageError("--level is at least 0");
  if (!request.problems && !request.campaign_folder && (!request.level || request.problem)) return;
  if (!request.problems || !request.level) {
    throw UsageError("a level of problems takes both --problems DIR and --level N");
  }
  if (!request.operations.empty()) throw UsageError("give OP or --problems, not both");
  for (const auto& [flag, is_given] : {std::pair("problem", request.problem.has_value()),
                                       {"kernel", !request.kernels.empty()},
                                       {"module", !request.modules.empty()},
                                       {"shapes", request.shapes.has_value()},
                                       {"case", request.stored_case.has_value()}}) {
    if (is_given) throw UsageError("--{} is for one operation, not --problems", flag);
  }
}

void ValidateKernelOptions(const Request& request) {
  std::set<std::string> macros;
  for (const Macro& macro : request.defines) {
    if (macro.name.empty()) throw UsageError("--define takes NAME=VALUE[,VALUE...], with a NAME");
    if (macros.insert(macro.name).second) continue;
    throw UsageError("--define gives '{}' twice; list its values with commas between", macro.name);
  }
  if (!request.kernels.empty()) return;
  const bool has_module = !request.modules.empty();
  for (const auto& [flag, is_unused] :
       {std::pair("name", request.name && !has_module),
        {"project", request.project && !has_module && !request.campaign_folder},
        {"cflags", !request.compiler_flags.empty()},
        {"define", !request.defines.empty()}}) {
    if (!is_unused) continue;
    throw UsageError("--{} applies to your own kernel; give one with --kernel FILE", flag);
  }
}

void ValidateAgainst(const Request& request) {
  if (!request.against) {
    if (request.trust_source) throw UsageError("--trust-source applies to --against");
    return;
  }
  if (request.against->empty() || request.against == kGitPrefix) {
    throw UsageError("--against takes leader, a built-in, a run, or git:REV such as git:HEAD~1");
  }
  if (request.against->starts_with(kGitPrefix) && request.kernels.empty() &&
      request.modules.empty() && !request.campaign_folder) {
    throw UsageError("--against git:REV applies to your own kernel; give one with --kernel FILE");
  }
}

void ValidateLineage(const Request& request) {
  const size_t own = request.kernels.size() + request.modules.size();
  if (request.parent && own == 0) {
    throw UsageError("--parent applies to your own kernel; give one with --kernel or --module");
  }
  if (!request.sample) return;
  if (own != 1) throw UsageError("--sample numbers one --kernel or --module; not {}", own);
  if (*request.sample < 0 || *request.sample >= int64_t{1} << 53) {
    throw UsageError("--sample takes a whole number from 0 to below 2^53; not '{}'",
                     *request.sample);
  }
}

void ValidateRules(const Request& request) {
  if (request.protocol.rules == Protocol::kStrict) return;
  const bool is_python =
      request.problem ? request.problem->extension() == ".py" : request.problems.has_value();
  if (!is_python || !request.operations.empty() || !request.kernels.empty()) {
    throw UsageError("--rules kernelbench is for modules, on a --problem FILE.py or on --problems");
  }
  for (const auto& [flag, is_given] :
       {std::pair("protocol", request.protocol.kind != Protocol::kKernelBench),
        {"cache", !request.protocol.cold},
        {"tf32", request.precision.tf32},
        {"seed", request.seed.has_value()},
        {"constant-weights", request.constant_weights},
        {"sanitize", request.sanitize},
        {"under", !request.under.empty()},
        {"case", request.stored_case.has_value()},
        {"output", request.output.has_value()}}) {
    if (is_given) throw UsageError("--rules kernelbench has no room for --{}; leave it out", flag);
  }
}

void ValidateProblemOptions(const Request& request) {
  const std::string extension = request.problem.value_or("").extension();
  if (request.constant_weights && extension != ".py" && !request.problems) {
    throw UsageError(
        "--constant-weights is for a problem with a Model; a C++ one declares an input `constant`");
  }
  if (extension == ".json" && request.precision.dtype != DType::kFp32) {
    throw UsageError("a definition states its tensors' types; leave out --dtype");
  }
}

void ValidateDebugging(const Request& request) {
  if (!request.check && (request.sanitize || !request.under.empty())) {
    throw UsageError("--sanitize and --under are only for a check");
  }
  if (request.sanitize && !request.under.empty()) {
    throw UsageError("give --sanitize or --under, not both");
  }
  if (request.profile && request.protocol.rules == Protocol::kUpstream) {
    throw UsageError("a profile needs kerneldb's own inputs; leave out --rules");
  }
}

void ValidateRanges(const Request& request) {
  for (const std::optional<int> count : request.ThreadCounts()) RequireThreadCount(count);
  if (!request.threads && !request.more_threads.empty()) {
    throw UsageError("more_threads follow a first count, in threads");
  }
  for (const auto& [flag, number] :
       {std::pair("timeout", request.timeout_seconds), {"max-memory", request.most_megabytes}}) {
    if (!number || (*number > 0 && std::isfinite(*number))) continue;
    throw UsageError("--{} takes a number above 0; not '{}'", flag, *number);
  }
  if (const auto [number, count] = request.shard; number < 1 || number > count) {
    throw UsageError("--shard takes i/n, with i from 1 to n, such as 2/8; not '{}/{}'", number,
                     count);
  }
  for (const auto& [name, values] : request.sweeps) {
    if (values.empty()) throw UsageError("--set {} has no values", name);
  }
  if (request.seed && (*request.seed < 0 || *request.seed >= int64_t{1} << 53)) {
    throw UsageError("--seed takes a whole number from 0 to below 2^53; not '{}'", *request.seed);
  }
  RequireName("host", request.host);
  RequireName("campaign", request.campaign);
}

}  // namespace

std::vector<std::optional<int>> Request::ThreadCounts() const {
  std::vector<std::optional<int>> counts = {threads};
  counts.insert(counts.end(), more_threads.begin(), more_threads.end());
  return counts;
}

std::optional<std::string> Request::CampaignName() const {
  if (campaign || !campaign_folder) return campaign;
  return ValidUtf8(AbsoluteFolderOf(*campaign_folder / "").filename().string());
}

void Validate(const Request& request) {
  ValidateLevel(request);
  ValidateKernelOptions(request);
  ValidateAgainst(request);
  ValidateLineage(request);
  ValidateRules(request);
  ValidateProblemOptions(request);
  ValidateDebugging(request);
  ValidateRanges(request);
  const auto [dtype, tf32] = request.precision;
  if (dtype > DType::kFp32) throw UsageError("--dtype is one of fp32, fp16, bf16");
  if (tf32 && dtype != DType::kFp32) throw UsageError("--tf32 applies to fp32 alone");
  if (request.protocol.kind == Protocol::kKernelBench && !request.protocol.cold) {
    throw UsageError("--protocol kernelbench is cold-cache; leave out --cache");
  }
  if (!request.check && (request.stored_case || request.output)) {
    throw UsageError("--case and --output are only for a check");
  }
  if (request.stored_case && request.seed) {
    throw UsageError("--case takes its inputs from files; leave out --seed");
  }
  if (request.stored_case && (!request.sweeps.empty() || request.shapes)) {
    throw UsageError("--case takes its sizes from case.json; leave out --{}",
                     request.shapes ? "shapes" : "set");
  }
}

std::string ToJson(const Request& request) { return Encode(request); }

Request ParseRequest(std::string_view json) try {
  return Decode<Request>(ParseJsonLine(json, "the request"), "a request", UnknownMembers::kRefuse);
} catch (const Error& error) {
  throw UsageError("{}", error.what());
}

}  // namespace kerneldb::engine
