#include "query/cli/serving/requests.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <list>

#include "base/escape.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/operation/definition.h"
#include "query/cli/flags.h"
#include "query/cli/job_rows.h"
#include "query/cli/running.h"

namespace kerneldb::query {
namespace {

constexpr std::string_view kOwnMembers[] = {"id", "op", "source", "language", "check"};
// They tell one candidate from another.
constexpr std::string_view kNeverDefault[] = {"kernel", "module", "modules", "name",
                                              "sample", "parent", "seed",    "shard"};
constexpr std::string_view kWhatIsComputed[] = {"op", "problem", "problems"};

bool IsAmong(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::count(names, name) > 0;
}

std::string MemberName(std::string_view flag) { return Join(Split(flag, '-'), "_"); }

const Command& RequestCommand() {
  static const Command kCommand = [] {
    Command command{.operands = {"", 0, Operands::kAny}, .flags = CheckFlags() + RunFlags()};
    // A debugger would take the server's standard input.
    std::erase_if(command.flags,
                  [](const Flag& flag) { return flag.name == "jobs" || flag.name == "under"; });
    return command;
  }();
  return kCommand;
}

std::string WordOf(const std::string& member, const Json& value) {
  if (!value.is_string() && !value.is_number() && !value.is_boolean()) {
    throw UsageError("{} takes text or a number; not {}", member, Shorten(CompactJson(value), 80));
  }
  std::string word = PlainText(value);
  if (word.empty()) throw UsageError("{} is empty", member);
  if (word.find('\0') != std::string::npos) throw UsageError("{} has a zero byte", member);
  return word;
}

std::vector<std::string> WordsOf(const std::string& member, const Json& value) {
  if (!value.is_array()) return {WordOf(member, value)};
  std::vector<std::string> words;
  for (const Json& each : value) words.push_back(WordOf(member, each));
  return words;
}

void AddFlag(const Flag& flag, const Json& value, std::vector<std::string>& words) {
  const std::string member = MemberName(flag.name), dashed = "--" + std::string(flag.name);
  if (flag.value.empty()) {
    if (!value.is_boolean()) throw UsageError("{} must be true or false", member);
    if (value == true) words.push_back(dashed);
  } else if (value.is_object() && flag.value.find('=') != std::string_view::npos) {
    for (const auto& [name, each] : value.items()) {
      const std::string part = fmt::format("{} {}", member, name);
      words.push_back(each.is_null()
                          ? fmt::format("{}={}", dashed, name)
                          : fmt::format("{}={}={}", dashed, name, Join(WordsOf(part, each), ",")));
    }
  } else if (value.is_array() && flag.name == "threads") {
    words.push_back(fmt::format("{}={}", dashed, Join(WordsOf(member, value), ",")));
  } else if (value.is_boolean() || (value.is_array() && !flag.repeatable)) {
    throw UsageError("{} takes one {}; not {}", member, flag.value,
                     Shorten(CompactJson(value), 80));
  } else {
    for (const std::string& word : WordsOf(member, value)) {
      words.push_back(fmt::format("{}={}", dashed, word));
    }
  }
}

// Returns the request with the server's flags in place of the members that it lacks. One that it
// has as null is left out.
Json WithDefaults(Json request, const Invocation& server, const engine::TimingPlace& place) {
  const bool names_operation = std::ranges::any_of(
      kWhatIsComputed, [&](std::string_view name) { return request.contains(name); });
  // A default level that was given with a default problem describes that problem alone. And a
  // built-in operation, which `op` names, would be refused if it had a level.
  const bool drops_level =
      !MemberOrNull(request, "op").is_null() || server.Has("problem") || server.Has("problems");
  if (place.device && (MemberOrNull(request, "device").is_null() ||
                       request["device"] == engine::DeviceKind(*place.device))) {
    request["device"] = *place.device;
  }
  for (const Flag& flag : RequestCommand().flags) {
    if (!server.Has(flag.name) || flag.name == "sign") continue;
    if (names_operation && IsAmong(kWhatIsComputed, flag.name)) continue;
    if (names_operation && drops_level && flag.name == "level") continue;
    request.emplace(MemberName(flag.name), flag.value.empty() ? Json(true)
                                           : flag.repeatable  ? Json(server.Values(flag.name))
                                                              : Json(*server.Text(flag.name)));
  }
  if (!names_operation) request["op"] = server.operands();
  std::erase_if(request.get_ref<Json::object_t&>(),
                [](const auto& member) { return member.second.is_null(); });
  return request;
}

// A request as `run` would have it. Its source is on the disk for as long as it lives.
class ServedRequest {
 public:
  explicit ServedRequest(const Json& members) : invocation_(RequestCommand(), Words(members)) {
    const Json check = members.value("check", Json(false));
    if (!check.is_boolean()) throw UsageError("check must be true or false");
    request_ = ReadRequest(invocation_, check);
    if (members.contains("source") || members.contains("language")) TakeSource(members);
    if (!request_.problem && !request_.problems && request_.operations.empty()) {
      throw UsageError("say what is computed, with op or problem");
    }
  }

  const Invocation& invocation() const { return invocation_; }
  const engine::Request& request() const { return request_; }

 private:
  static std::vector<std::string> Words(const Json& members) {
    std::vector<std::string> words, known(std::begin(kOwnMembers), std::end(kOwnMembers));
    for (const Flag& flag : RequestCommand().flags) {
      const auto value = members.find(known.emplace_back(MemberName(flag.name)));
      if (value != members.end()) AddFlag(flag, *value, words);
    }
    for (const auto& [name, value] : members.items()) {
      if (std::ranges::count(known, name) > 0) continue;
      if (name == "db" || name == "jobs") throw UsageError("{} belongs to the server alone", name);
      throw UsageError("a request has no member '{}'{}", name, DidYouMean(name, known));
    }
    words.emplace_back("--");
    Append(words, WordsOf("op", members.value("op", Json::array())));
    return words;
  }

  // Unless it is named, each source is an entrant of its own. Otherwise the latest would displace
  // all the earlier ones from the leaderboard.
  void TakeSource(const Json& members) {
    const Json source = members.value("source", Json());
    const Json language = members.value("language", Json());
    if (!source.is_string()) throw UsageError("source must be the text of a kernel or a module");
    if (language != "py" && language != "cc" && language != "cu") {
      throw UsageError("source needs a language, which is py, cc or cu");
    }
    if (!request_.kernels.empty() || !request_.modules.empty()) {
      throw UsageError("source takes the place of kernel or module; give only one");
    }
    const auto& text = source.get_ref<const std::string&>();
    Path file;
    try {
      file = folder_.emplace().path() / ("candidate." + language.get<std::string>());
      ReplaceFile(file, text);
    } catch (const Error& error) {
      throw MachineError("{}", error.what());
    }
    (language == "py" ? request_.modules : request_.kernels) = {file};
    if (!request_.name) request_.name = "candidate-" + Digest::Of(text).Hex().substr(0, 8);
  }

  Invocation invocation_;
  engine::Request request_;
  std::optional<TemporaryFolder> folder_;
};

// Whether the jobs had started tells whose fault an error is.
class ServedObserver : public engine::Observer {
 public:
  void Starting(std::span<const engine::Job> /*jobs*/) override { has_started = true; }
  void Waiting(const std::string& notice) override { Note(notice); }
  void Diverted(const std::string& cause, const Path& side_file) override {
    diversion = fmt::format("{}; the runs are in {}, to be merged", cause, side_file.string());
    Complain(*diversion);
  }

  bool has_started = false;
  std::optional<std::string> diversion;
};

// One that declined its workload has no run, and so no row in `run`. Here it has that of `check`.
std::vector<std::string> ReplyRows(const ServedRequest& served, const engine::Response& response) {
  if (served.request().check) return CheckTable(Format::kJsonl, response.results).Lines();
  const bool is_against = served.request().against.has_value();
  ResultTable runs = NewRunTable(Format::kJsonl, {}, is_against);
  for (const RunRow& row : JudgedRows(response.results, ReadThreshold(served.invocation()))) {
    AddNewRun(runs, row, is_against);
  }
  std::vector<std::string> rows = runs.table().Lines();
  for (size_t i = 0; i < response.results.size(); ++i) {
    if (response.results[i].run) continue;
    rows.insert(rows.begin() + i,
                CheckTable(Format::kJsonl, {&response.results[i], 1}).Lines().front());
  }
  return rows;
}

std::string OneLine(const Json& value) {
  return std::string(Trim(JsonDocument(value, /*on_one_line=*/true)));
}

}  // namespace

Flags ServeFlags() {
  Flags flags = RunFlags();
  std::erase_if(flags, [](const Flag& flag) { return IsAmong(kNeverDefault, flag.name); });
  return flags;
}

std::string ErrorReply(const Json& id, std::string_view kind, std::string_view message) {
  return fmt::format(R"({{"id": {}, "error": {{"kind": "{}", "message": {}}}}})", OneLine(id), kind,
                     OneLine(message));
}

bool MayNeedCompiler(const Json& request) {
  if (const auto source = TextMember(request, "source")) {
    return TextMember(request, "language") != "py" || engine::MentionsExtensions(*source);
  }
  const auto mentions_extensions = [](const Json& file) {
    std::error_code ignored;
    const Path path = file.is_string() ? file.get<std::string>() : "";
    return is_regular_file(path, ignored) &&
           engine::MentionsExtensions(TryReadFile(path).value_or(""));
  };
  return !MemberOrNull(request, "kernel").is_null() ||
         std::ranges::any_of(MemberOrNull(request, "module"), mentions_extensions);
}

bool BringsNativeProblem(const Json& request, const Invocation& server) {
  const Json members = WithDefaults(request, server, {});
  return !engine::HasPythonReference(TextMember(members, "problem").value_or("problem.py"));
}

std::string Responder::Reply(const Json& request) {
  const Json& id = request["id"];
  ServedObserver observer;
  try {
    const ServedRequest served(WithDefaults(request, server_, place_));
    engine::Destination destination = destination_;
    if (served.invocation().Has("sign")) destination.key = SigningKey(served.invocation());
    engine::Response response = evaluator_.Execute(served.request(), destination,
                                                   static_cast<engine::Observer&&>(observer));
    if (response.interrupted_by) throw Interrupted{*response.interrupted_by};
    if (response.resumed > 0) {
      response.warnings.push_back(
          fmt::format("skipped {} already on record", Count(response.resumed, "run")));
    }
    if (observer.diversion) response.warnings.push_back(*observer.diversion);
    return fmt::format(R"({{"id": {}, "results": [{}], "warnings": {}}})", OneLine(id),
                       Join(ReplyRows(served, response), ", "), OneLine(response.warnings));
  } catch (const UsageError& error) {
    return ErrorReply(id, "request", error.what());
  } catch (const engine::ProblemError& error) {
    return ErrorReply(id, "problem", error.what());
  } catch (const MachineError& error) {
    return ErrorReply(id, "machine", error.what());
  } catch (const std::exception& error) {
    return ErrorReply(id, observer.has_started ? "machine" : "request", error.what());
  }
}

void Responder::Build(const Json& requests) {
  std::list<ServedRequest> served;
  std::vector<engine::Request> sound;
  for (const Json& each : requests) {
    try {
      sound.push_back(served.emplace_back(WithDefaults(each, server_, place_)).request());
    } catch (const std::exception&) {
      continue;  // Its reply will say what is wrong with it.
    }
  }
  evaluator_.Build(sound);
}

}  // namespace kerneldb::query
