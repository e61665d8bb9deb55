#include "query/cli/running.h"

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "query/cli/flags.h"

namespace kerneldb::query {
namespace {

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

engine::Macro ReadMacro(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0) throw UsageError("--define takes NAME=VALUE[,VALUE...]; not '{}'", text);
  if (equals == std::string::npos) return {text};
  return {text.substr(0, equals), Split(text.substr(equals + 1), ',')};
}

// A file's name may have spaces, so the text is split into words only if no file has that name.
void ReadKernels(const Invocation& invocation, engine::Request& request) {
  for (const std::string& text : invocation.Values("kernel")) {
    std::error_code ignored;
    const bool is_one_file = std::filesystem::exists(text, ignored) || text.find(' ') == text.npos;
    std::vector<std::string> words = is_one_file ? std::vector{text} : SplitWords(text);
    if (words.empty() || !Path(words.front()).has_extension()) words = {text};
    request.kernels.emplace_back(words.front());
    request.kernel_words.emplace_back(words.begin() + 1, words.end());
  }
}

std::vector<int> ReadThreadCounts(const Invocation& invocation) {
  std::vector<int> counts;
  if (!invocation.Has("threads")) return counts;
  for (const std::string& word : Split(*invocation.Text("threads"), ',')) {
    const auto count = Options().Add("threads", std::string(Trim(word))).Integer("threads", 1);
    engine::RequireThreadCount(count);
    if (std::ranges::count(counts, count) == 0) counts.push_back(count.value());
  }
  return counts;
}

engine::Shard ReadShard(const Invocation& invocation) {
  const std::string text = invocation.Text("shard").value_or("1/1");
  const std::vector<std::string> parts = Split(text, '/');
  const auto number = ParseInteger(parts.front()), count = ParseInteger(parts.back());
  if (parts.size() == 2 && number && count) return {*number, *count};
  throw UsageError("--shard takes i/n, with i from 1 to n, such as 2/8; not '{}'", text);
}

engine::Protocol ReadProtocol(const Invocation& invocation) {
  using engine::Protocol;
  const bool is_upstream = invocation.Choice("rules", {"strict", "kernelbench"}) == "kernelbench";
  const std::string kind = invocation.Choice("protocol", {"default", "kernelbench"})
                               .value_or(is_upstream ? "kernelbench" : "default");
  return {kind == "kernelbench" ? Protocol::kKernelBench : Protocol::kDefault,
          invocation.Choice("cache", {"cold", "warm"}) != "warm",
          is_upstream ? Protocol::kUpstream : Protocol::kStrict};
}

void ReadNotes(const Invocation& invocation, engine::Request& request) {
  request.host = invocation.Text("host");
  request.labels = invocation.Pairs("label");
  request.sample = invocation.Integer("sample", 0);
  request.parent = invocation.Text("parent");
  request.trial = invocation.Has("trial");
  request.resume = invocation.Has("resume");
  ReadThreshold(invocation);  // So that a bad one costs no measurement.
  if (invocation.Has("threshold") && !request.against) {
    throw UsageError("--threshold applies to --against");
  }
}

// The first lines of a compiler or a sanitizer explain the rest. A kernel's last are those before
// it failed.
void NoteLog(const engine::JobResult& result) {
  constexpr size_t kShownLogLines = 25;
  if (Trim(result.log).empty()) return;
  const size_t report = result.status == Status::kRuntimeError ? engine::StartOfReport(result.log)
                                                               : std::string::npos;
  const bool has_report = report != std::string::npos;
  const std::vector<std::string> lines =
      Split(Trim(result.log.substr(has_report ? report : 0)), '\n');
  const size_t shown = std::min(lines.size(), kShownLogLines);
  const size_t first =
      result.status == Status::kCompileError || has_report ? 0 : lines.size() - shown;
  for (size_t i = first; i < first + shown; ++i) Note("  | " + Shorten(lines[i], 300));
  if (shown < lines.size()) {
    Note(fmt::format("  | ({} not shown)", Count(lines.size() - shown, "line")));
  }
}

}  // namespace

Flags DeviceFlags() {
  return {{"device", "DEVICE",
           "cpu, cuda or cuda:N (what the kernel needs; else a GPU if there is one)"},
          {"threads", "N", "CPU threads for the kernel (one for each core); `run` takes a list"}};
}

Flag PythonFlag() {
  return {"python", "PROGRAM", "The Python that has PyTorch ($KERNELDB_PYTHON, else the PATH's)"};
}

Flags CheckFlags() {
  return {
      {"case", "DIR", "Use the sizes in DIR/case.json, its inputs NAME.npy, and any expected.npy"},
      {"output", "FILE", "Write the kernel's output as .npy"},
      {"sanitize", "", "Run under AddressSanitizer and UBSan, or on a GPU compute-sanitizer"},
      {"under", "COMMAND",
       "Run its calls in one plain process under a tool, such as 'gdb --args'"}};
}

Flags RunFlags() {
  const Flags what_and_who = {
      {"problem", "FILE",
       "Your own operation: a .cc or .so, a KernelBench .py, or a definition.json"},
      {"problems", "DIR", "A folder of KernelBench problems, or a checkout; needs --level"},
      {"level", "N", "The level of those problems, or of the one problem"},
      {"size", "small|full", "The sizes to start from (full)"},
      {"set", "NAME=V[,V...]", "Set a size or scalar; a list sweeps it", true},
      {"shapes", "FILE", "A workload on each line: CSV with a header, or JSON Lines"},
      {"constant-weights", "", "A Model's weights change only between set-ups, and may be folded"},
      {"dtype", "DTYPE", "fp32, fp16 or bf16 (fp32)"},
      {"tf32", "", "Allow TF32, with the tolerance of fp16"},
      {"impl", "NAME", "A built-in implementation (without --kernel, all for the device)", true},
      {"kernel", "FILE", "Your .cc, .c, .cu or .so; in quotes, with more sources and its own flags",
       true},
      {"module", "FILE", "Your own .py that defines ModelNew or run, or a solution.json", true},
      {"modules", "DIR", "A campaign's modules, named level_L_problem_P_sample_S_kernel.py"},
      PythonFlag(),
      {"name", "NAME", "The kernel's name on the leaderboard (its file's stem)"},
      {"project", "NAME", "The kernel's project (its git repository's name, else yours)"},
      {"cflags", "FLAGS", "More flags for the kernel's compiler", true},
      {"define", "K=V[,V...]", "Define a macro; each value makes an entrant", true}};
  const Flags how_and_noted = {
      {"jobs", "N",
       "Divide the cores among N workloads at a time; for GPUs, list them in --device"},
      {"rules", "NAME", "strict, or kernelbench: the verdict of its own evaluator (strict)"},
      {"cache", "cold|warm", "Whether the caches are flushed before each sample (cold)"},
      {"protocol", "NAME", "default, or kernelbench: the mean of 100 samples"},
      {"timeout", "SECONDS",
       "The longest that one call may take (60; in Python or from 64 MB, 600)"},
      {"max-memory", "MB", "The most that a kernel may allocate (90% of what is free)"},
      {"seed", "N", "Check first on the inputs of the failure whose message gave this seed"},
      {"shard", "I/N", "Do only share I of N, counted from 1: one for each machine"},
      {"resume", "", "Skip what this revision already has on this hardware, failures too"},
      {"host", "NAME", "Name this machine, which then has comparison groups of its own"},
      {"campaign", "NAME", "Note the runs as part of a campaign"},
      {"sample", "N", "Which of the campaign's attempts at the problem your kernel is"},
      {"parent", "RUN", "The run of the kernel that yours was derived from"},
      {"label", "K=V", "Label the runs", true},
      {"sign", "KEY", "Sign the runs with the private key in this file"},
      {"trial", "", "Store the runs, but never rank them"}};
  const Flags against = {
      {"against", "WHAT", "Time leader, a RUN, a built-in or git:REV too, and give ratios to it"},
      {"trust-source", "", "Let --against execute stored source that you have not run before"}};
  return what_and_who + against + ThresholdFlag() + DeviceFlags() + how_and_noted;
}

std::optional<int> ReadThreads(const Invocation& invocation) {
  const std::optional<int64_t> threads = invocation.Integer("threads", 1);
  engine::RequireThreadCount(threads);
  return threads;
}

engine::DivisionRequest ReadDivision(const Invocation& invocation) {
  const std::vector<int> counts = ReadThreadCounts(invocation);
  return {invocation.Text("device"), invocation.Integer("jobs", 1),
          counts.empty() ? std::nullopt : std::optional(std::ranges::max(counts))};
}

engine::Request ReadRequest(const Invocation& invocation, bool is_check) {
  const bool is_small = invocation.Choice("size", {"small", "full"}) == "small";
  const std::string dtype = invocation.Choice("dtype", {"fp32", "fp16", "bf16"}).value_or("fp32");

  engine::Request request;
  request.operations = invocation.operands();
  request.problem = invocation.Text("problem");
  request.problems = invocation.Text("problems");
  request.level = invocation.Integer("level", 0);
  request.size = is_small ? engine::Request::kSmall : engine::Request::kFull;
  request.sweeps = ReadSweeps(invocation);
  request.shapes = invocation.Text("shapes");
  request.constant_weights = invocation.Has("constant-weights");
  request.precision = {engine::ParseDType(dtype).value(), invocation.Has("tf32")};
  request.implementations = invocation.Values("impl");
  ReadKernels(invocation, request);
  for (const std::string& file : invocation.Values("module")) request.modules.emplace_back(file);
  request.campaign_folder = invocation.Text("modules");
  request.name = invocation.Text("name");
  request.project = invocation.Text("project");
  for (const std::string& flags : invocation.Values("cflags")) {
    Append(request.compiler_flags, SplitWords(flags));
  }
  for (const std::string& text : invocation.Values("define")) {
    request.defines.push_back(ReadMacro(text));
  }
  request.against = invocation.Text("against");
  request.trust_source = invocation.Has("trust-source");
  request.python = invocation.Text("python");
  request.device = invocation.Text("device");
  if (const std::vector<int> counts = ReadThreadCounts(invocation); !counts.empty()) {
    request.threads = counts.front();
    request.more_threads.assign(counts.begin() + 1, counts.end());
  }
  request.protocol = ReadProtocol(invocation);
  request.timeout_seconds = invocation.PositiveNumber("timeout");
  request.most_megabytes = invocation.PositiveNumber("max-memory");
  request.seed = invocation.Integer("seed", 0);
  request.shard = ReadShard(invocation);
  request.campaign = invocation.Text("campaign");
  request.check = is_check;
  request.stored_case = invocation.Text("case");
  request.output = invocation.Text("output");
  request.sanitize = invocation.Has("sanitize");
  request.under = SplitWords(invocation.Text("under").value_or(""));
  if (invocation.Has("under") && request.under.empty()) {
    throw UsageError("--under takes a command, such as 'gdb --args'");
  }
  if (!is_check) ReadNotes(invocation, request);
  return request;
}

engine::Destination ReadDestination(const Invocation& invocation) {
  return {invocation.DatabasePath(), SigningKey(invocation), invocation.Date("as-of")};
}

void RunReporter::Planning(const std::string& activity) { ShowStatus(activity); }

void RunReporter::Warn(const std::string& warning) { query::Warn(warning); }

// Until now nothing is lost if Ctrl-C simply ends the program.
void RunReporter::Starting(std::span<const engine::Job> /*jobs*/) { CatchInterrupts(); }

void RunReporter::Waiting(const std::string& notice) { Note(notice); }

void RunReporter::Working(double fraction, const std::string& activity) {
  progress_.Show(fraction, activity);
}

void RunReporter::Evaluated(const engine::Job& job, const engine::JobResult& result) {
  if (result.status != Status::kPassed) {
    Note(fmt::format("{}: {}: {}", job.Title(), StatusName(result.status), result.message));
    NoteLog(result);
  } else if (const auto& reason = result.unsupported) {
    Note(fmt::format("{}: unsupported at this size{}{}", job.Title(), reason->empty() ? "" : ": ",
                     *reason));
  }
}

void RunReporter::Diverted(const std::string& cause, const Path& side_file) {
  Complain(
      fmt::format("{}\nThis run and any after it are kept in a side file. Take them in with:\n  {}",
                  cause, JoinWords({"kerneldb", "merge", side_file, "--db", database_})));
}

void NoteAssumedDrift(const engine::Response& response) {
  for (const engine::JobResult& result : response.results) {
    if (!result.run || !result.run->seat->drift || !result.run->seat->drift->is_assumed) continue;
    Flush();
    return Note(fmt::format(
        "The intervals assume a drift of at least {:g}% until this database has {} earlier "
        "commands from this "
        "machine. Ranks and ratios within a sitting do not depend on that.",
        100 * engine::kAssumedDrift, engine::kShortestMachinePast));
  }
}

Exit FinishRunning(const engine::Response& response) {
  if (const std::optional<int> signal = response.interrupted_by) {
    Flush();
    std::signal(*signal, SIG_DFL);
    std::raise(*signal);
  }
  if (response.side_file) return Exit::kError;
  const bool any_failed =
      std::ranges::any_of(response.results, [](const engine::JobResult& result) {
        return result.status != Status::kPassed || result.attestation == kRegressionObserved;
      });
  return any_failed ? Exit::kFailed : Exit::kDone;
}

}  // namespace kerneldb::query
