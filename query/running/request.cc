#include "query/running/request.h"

#include <algorithm>
#include <cmath>

#include "db/model/error.h"
#include "db/model/text.h"
#include "db/model/vectors.h"
#include "engine/implementation/native.h"
#include "engine/request.h"
#include "engine/system/shell_words.h"
#include "query/cli/invocation.h"
#include "query/output/terminal.h"

namespace kerneldb::query {
namespace {

constexpr int kMostThreads = 4096;

std::map<std::string, std::vector<double>> ReadSweeps(const Invocation& invocation) {
  std::map<std::string, std::vector<double>> sweeps;
  for (const auto& [name, list] : invocation.Pairs("set")) {
    std::vector<double>& values = sweeps[name];
    for (const std::string& text : Split(list, ',')) {
      const std::optional<double> value = ParseNumber(Trim(text));
      if (!value) {
        throw UsageError("--set {} takes numbers with commas between; not '{}'", name, text);
      }
      if (std::ranges::count(values, *value) == 0) values.push_back(*value);
    }
  }
  return sweeps;
}

engine::KernelOptions ReadKernelOptions(const Invocation& invocation) {
  engine::KernelOptions options{.naming = {invocation.Text("name"), invocation.Text("project")}};
  for (const std::string& flags : invocation.Values("cflags")) {
    Append(options.flags, engine::SplitWords(flags));
  }
  for (const std::string& text : invocation.Values("define")) {
    const std::string macro = Split(text, '=').front();
    if (macro.empty()) throw UsageError("--define takes NAME=VALUE[,VALUE...]; not '{}'", text);
    if (std::ranges::any_of(options.defines,
                            [&](const auto& each) { return each.first == macro; })) {
      throw UsageError("--define gives '{}' twice; list its values with commas between", macro);
    }
    options.defines.emplace_back(macro, macro == text ? std::vector<std::string>()
                                                      : Split(text.substr(macro.size() + 1), ','));
  }
  for (const std::string flag : {"name", "project", "cflags", "define"}) {
    const bool names_module = (invocation.Has("module") && (flag == "name" || flag == "project")) ||
                              (invocation.Has("modules") && flag == "project");
    if (invocation.Has(flag) && !invocation.Has("kernel") && !names_module) {
      throw UsageError("--{} applies to your own kernel; give one with --kernel FILE", flag);
    }
  }
  return options;
}

engine::Precision ReadPrecision(const Invocation& invocation) {
  const std::string dtype = invocation.Choice("dtype", {"fp32", "fp16", "bf16"}).value_or("fp32");
  if (invocation.Has("tf32") && dtype != "fp32") throw UsageError("--tf32 applies to fp32 alone");
  return {engine::ParseDType(dtype).value(), invocation.Has("tf32")};
}

// A campaign is named after its modules' folder, unless it has a name.
std::optional<std::string> CampaignName(const Invocation& invocation) {
  const std::optional<std::string> modules = invocation.Text("modules");
  if (invocation.Has("campaign") || !modules) return invocation.Name("campaign");
  return ValidUtf8((std::filesystem::absolute(*modules) / "")
                       .lexically_normal()
                       .parent_path()
                       .filename()
                       .string());
}

std::optional<engine::Request::Problems> ReadProblems(const Invocation& invocation) {
  if (!invocation.Has("problems") && !invocation.Has("level") && !invocation.Has("modules")) {
    return std::nullopt;
  }
  if (!invocation.Has("problems") || !invocation.Has("level")) {
    throw UsageError("a level of problems takes both --problems DIR and --level N");
  }
  if (!invocation.operands().empty()) throw UsageError("give OP or --problems, not both");
  for (const char* flag : {"problem", "kernel", "module", "case"}) {
    if (invocation.Has(flag)) throw UsageError("--{} is for one operation, not --problems", flag);
  }
  return {{*invocation.Text("problems"), *invocation.Integer("level", 0),
           invocation.Text("modules"), CampaignName(invocation).value_or("")}};
}

engine::Protocol ReadProtocol(const Invocation& invocation) {
  const bool kernelbench =
      invocation.Choice("protocol", {"default", "kernelbench"}) == "kernelbench";
  const bool warm = invocation.Choice("cache", {"cold", "warm"}) == "warm";
  if (kernelbench && warm) {
    throw UsageError("--protocol kernelbench is cold-cache; leave out --cache");
  }
  return {kernelbench ? engine::Protocol::kKernelBench : engine::Protocol::kDefault, !warm};
}

std::optional<double> PositiveNumber(const Invocation& invocation, std::string_view flag) {
  const std::optional<std::string> text = invocation.Text(flag);
  if (!text) return std::nullopt;
  const std::optional<double> number = ParseNumber(*text);
  if (number && *number > 0 && std::isfinite(*number)) return number;
  throw UsageError("--{} takes a number above 0; not '{}'", flag, *text);
}

}  // namespace

Flags DeviceFlags() {
  return {{"device", "DEVICE",
           "cpu, cuda or cuda:N (what the kernel needs; else a GPU if there is one)"},
          {"threads", "N", "CPU threads for the kernel (one for each core that may be used)"}};
}

Flag PythonFlag() {
  return {"python", "PROGRAM", "The Python that has PyTorch ($KERNELDB_PYTHON, else the PATH's)"};
}

Flags RunFlags() {
  const Flags what_and_who = {
      {"problem", "FILE", "Your own operation: a .cc or .so file, or a KernelBench-style .py"},
      {"problems", "DIR", "A folder of KernelBench problems, or a checkout; needs --level"},
      {"level", "N", "The level of those problems"},
      {"size", "small|full", "The sizes to start from (full)"},
      {"set", "NAME=V[,V...]", "Set a size or scalar; a list sweeps it", true},
      {"dtype", "DTYPE", "fp32, fp16 or bf16 (fp32)"},
      {"tf32", "", "Allow TF32, with the tolerance of fp16"},
      {"impl", "NAME", "A built-in implementation (without --kernel, all for the device)", true},
      {"kernel", "FILE", "Your own kernel: a .cc, .c, .cu or .so file", true},
      {"module", "FILE", "Your own PyTorch module: a .py file that defines ModelNew", true},
      {"modules", "DIR", "A campaign's modules, named level_L_problem_P_sample_S_kernel.py"},
      PythonFlag(),
      {"name", "NAME", "The kernel's name on the leaderboard (its file's stem)"},
      {"project", "NAME", "The kernel's project (its git repository's name, else yours)"},
      {"cflags", "FLAGS", "More flags for the kernel's compiler", true},
      {"define", "K=V[,V...]", "Define a macro; each value makes an entrant", true}};
  const Flags how_and_noted = {
      {"cache", "cold|warm", "Whether the caches are flushed before each sample (cold)"},
      {"protocol", "NAME", "default, or kernelbench: the mean of 100 samples"},
      {"timeout", "SECONDS",
       "The longest that one call may take (60; in Python or from 64 MB, 600)"},
      {"max-memory", "MB", "The most that a kernel may allocate (90% of what is free)"},
      {"shard", "I/N", "Do only share I of N, counted from 1: one for each machine"},
      {"resume", "", "Skip what this revision already has on this hardware, failures too"},
      {"host", "NAME", "Name this machine, which then has comparison groups of its own"},
      {"campaign", "NAME", "Note the runs as part of a campaign"},
      {"label", "K=V", "Label the runs", true},
      {"sign", "KEY", "Sign the runs with the private key in this file"},
      {"trial", "", "Store the runs, but never rank them"}};
  return what_and_who + DeviceFlags() + how_and_noted;
}

std::optional<int> ReadThreads(const Invocation& invocation) {
  const std::optional<int64_t> threads = invocation.Integer("threads", 1);
  if (threads > kMostThreads) throw UsageError("--threads is at most {}", kMostThreads);
  return threads;
}

engine::Request ReadRunnerSettings(const Invocation& invocation) {
  return {.python = invocation.Text("python"),
          .device = invocation.Text("device"),
          .timeout_seconds = PositiveNumber(invocation, "timeout"),
          .show = [](const std::string& activity) { ShowStatus(activity); },
          .warn = [](const std::string& warning) { Warn(warning); }};
}

engine::Request ReadRequest(const Invocation& invocation) {
  engine::Request request = ReadRunnerSettings(invocation);
  request.operations = invocation.operands();
  request.problem = invocation.Text("problem");
  request.problems = ReadProblems(invocation);
  if (invocation.Choice("size", {"small", "full"}) == "small") request.preset = &Parameter::small;
  request.sweeps = ReadSweeps(invocation);
  request.precision = ReadPrecision(invocation);
  request.implementations = invocation.Values("impl");
  for (const std::string& file : invocation.Values("kernel")) request.kernels.emplace_back(file);
  for (const std::string& file : invocation.Values("module")) request.modules.emplace_back(file);
  request.kernel_options = ReadKernelOptions(invocation);
  request.threads = ReadThreads(invocation);
  request.protocol = ReadProtocol(invocation);
  if (const std::optional<double> megabytes = PositiveNumber(invocation, "max-memory")) {
    request.memory_bytes = std::min(*megabytes * 1e6, 0x1p62);
  }
  return request;
}

Provenance ReadProvenance(const Invocation& invocation) {
  return {.host = invocation.Name("host"),
          .campaign = CampaignName(invocation),
          .labels = invocation.Pairs("label")};
}

}  // namespace kerneldb::query
