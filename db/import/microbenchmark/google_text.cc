#include "db/import/microbenchmark/google_text.h"

#include <fmt/core.h>

#include "db/import/json_file.h"
#include "db/model/text.h"

namespace kerneldb::microbenchmark {
namespace {

// Takes the library's own parts off the end of a name. It writes them in a fixed order.
class Settings {
 public:
  explicit Settings(std::vector<std::string>& parts) : parts_(parts) {}

  bool TakeWord(std::string_view word) { return TakeIf(parts_.back() == word); }
  bool TakePrefixed(std::string_view prefix) { return TakeIf(parts_.back().starts_with(prefix)); }

  // Only if it agrees with `reported`, where the row has such a figure.
  std::optional<int64_t> TakeCount(std::string_view prefix, double reported) {
    if (!parts_.back().starts_with(prefix)) return std::nullopt;
    const auto count = WholeCount(ParseInteger(parts_.back().substr(prefix.size())));
    return TakeIf(count && (reported == 0 || reported == count)) ? count : std::nullopt;
  }

 private:
  bool TakeIf(bool matches) {
    if (!matches || parts_.size() == 1) return false;
    parts_.pop_back();
    return true;
  }

  std::vector<std::string>& parts_;
};

Subject SubjectOf(const std::vector<std::string>& parts) {
  Subject subject{parts.front()};
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string& part = parts[i];
    const size_t colon = part.rfind(':');
    const bool is_named = colon != std::string::npos && colon > 0;
    // Numbered as state.range() numbers them.
    const std::string axis =
        is_named ? part.substr(0, colon) : fmt::format("arg{}", subject.axes.values().size());
    if (!subject.AddAxis(axis, is_named ? part.substr(colon + 1) : part)) {
      subject.operation += '/' + part;
    }
  }
  if (subject.operation.empty()) subject.operation = "unnamed";
  return subject;
}

}  // namespace

Case CaseNamed(const std::string& name, const Json& row) {
  Case c{.name = name, .protocol = {"wall_clock", "google_benchmark", "median"}};
  std::vector<std::string> parts = Split(name, '/');
  Settings settings(parts);
  c.threads = settings.TakeCount("threads:", NumberMember(row, "threads").value_or(0)).value_or(1);
  for (const char* timer : {"manual_time", "real_time"}) {
    if (settings.TakeWord(timer)) c.protocol.timer = timer;
  }
  if (settings.TakeWord("process_time")) c.protocol.family += "_process_time";
  settings.TakeCount("repeats:", NumberMember(row, "repetitions").value_or(0));
  c.protocol.iterations = settings.TakeCount("iterations:", 0);
  settings.TakePrefixed("min_warmup_time:");
  settings.TakePrefixed("min_time:");
  c.subject = SubjectOf(parts);
  return c;
}

std::optional<Time> ParseGoogleDate(std::string text) {
  if (text.size() == 19 && text[4] == '/' && text[7] == '/') {  // 2015/03/17-18:40:25
    text[4] = text[7] = '-';
    text[10] = ' ';
  } else if (text.size() == 17 && text[2] == '/' && text[5] == '/') {  // Windows: 03/17/18 18:40:25
    text = fmt::format("20{}-{}-{}{}", text.substr(6, 2), text.substr(0, 2), text.substr(3, 2),
                       text.substr(8));
  }
  return ParseTime(text);
}

}  // namespace kerneldb::microbenchmark
