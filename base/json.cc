#include "base/json.h"

#include <nlohmann/json.hpp>
#include <simdjson.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/units.h"

namespace kerneldb {
namespace {

// The parser takes no NaN or Infinity, so each is replaced by a number of its own length, which
// keeps the positions in the parser's messages true. A number that looks like one is respelt.
struct StandIn {
  std::string_view word;
  std::string_view number;
  double value;
};
constexpr StandIn kStandIns[] = {
    {"NaN", "0E9", std::numeric_limits<double>::quiet_NaN()},
    {"-NaN", "0E09", std::numeric_limits<double>::quiet_NaN()},
    {"nan", "0E9", std::numeric_limits<double>::quiet_NaN()},
    {"-nan", "0E09", std::numeric_limits<double>::quiet_NaN()},
    {"inf", "0E7", std::numeric_limits<double>::infinity()},
    {"-inf", "0E08", -std::numeric_limits<double>::infinity()},
    {"-Infinity", "0E0000008", -std::numeric_limits<double>::infinity()},
    {"Infinity", "0E000007", std::numeric_limits<double>::infinity()},
};

void PutStandIn(std::string& text, size_t at) {
  if (text.compare(at, 2, "0E") == 0) text[at + 1] = 'e';
  for (const auto& [word, number, value] : kStandIns) {
    const size_t end = at + word.size();
    if (text.compare(at, word.size(), word) != 0) continue;
    if (std::isdigit(static_cast<unsigned char>(text[end])) == 0) {
      text.replace(at, word.size(), number);
    }
  }
}

// Returns where the string that opens at `at` closes.
size_t EndOfString(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return at;
}

// Counts the values before any is built, since the system kills a program that outgrows its memory.
void RequireRoomForTree(std::string_view text, std::string_view name) {
  constexpr size_t kHarmlessBytes = 1 << 20;
  if (text.size() < kHarmlessBytes) return;
  size_t values = 1;
  double bytes = 2.0 * text.size();  // A copy with stand-ins, and the strings.
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') i = EndOfString(text, i);
    const bool opens_empty = text.substr(i, 2) == "{}" || text.substr(i, 2) == "[]";
    values += (c == ',' || c == '[' || c == '{') && !opens_empty ? 1 : 0;
    bytes += c == '{' || c == ':' ? 64 : c == ',' || c == '[' || c == '"' ? 24 : 0;
  }
  if (values > kMostJsonValues) {
    throw Error("{}: more than the limit of {}; split the file", name,
                Count(kMostJsonValues, "JSON value"));
  }
  if (const int64_t free_bytes = CurrentLimits().free_bytes; bytes > free_bytes) {
    throw MachineError("{}: reading it takes about {} of memory, and {} are free; split the file",
                       name, FormatQuantity(bytes, "bytes"), FormatQuantity(free_bytes, "bytes"));
  }
}

std::string WithStandIns(std::string_view original) {
  const auto is_one_of = [](char c, std::string_view all) {
    return std::ranges::count(all, c) > 0;
  };
  std::string text(original);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      i = EndOfString(text, i);
    } else if (is_one_of(text[i], "NIni-0") && (i == 0 || is_one_of(text[i - 1], " \t\r\n[,:"))) {
      if (text.compare(i, 2, "0.") != 0) PutStandIn(text, i);
    }
  }
  return text;
}

struct JsonDialect {
  bool is_one_line = false;
  bool takes_nan = true;
  bool (*may_repeat_keys)(const Json&) = nullptr;
};

class TreeBuilder : public Json::json_sax_t {
 public:
  TreeBuilder(Json& root, std::string_view text, std::string_view name, const JsonDialect& dialect)
      : next_(&root), text_(text), name_(name), dialect_(dialect) {}

  bool null() override { return Put(nullptr); }
  bool boolean(bool value) override { return Put(value); }
  bool number_integer(int64_t value) override { return Put(value); }
  bool number_unsigned(uint64_t value) override { return Put(value); }
  bool string(std::string& value) override { return Put(std::move(value)); }
  bool binary(binary_t&) override { return false; }
  bool number_float(double value, const std::string& token) override {
    const auto* stand_in = std::ranges::find(kStandIns, token, &StandIn::number);
    return Put(dialect_.takes_nan && stand_in != std::end(kStandIns) ? stand_in->value : value);
  }

  bool start_object(size_t) override { return Open(Json::object()); }
  bool start_array(size_t) override { return Open(Json::array()); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool key(std::string& key) override {
    auto& members = open_.back()->get_ref<Json::object_t&>();
    auto [member, is_new] = members.try_emplace(key);
    if (!is_new && dialect_.may_repeat_keys != nullptr && dialect_.may_repeat_keys(*open_.back())) {
      std::tie(member, is_new) = members.try_emplace(key + kRepeatedKeyMark);
    }
    if (!is_new) {
      throw Error("{}: duplicate key \"{}\"; keep one of the two", name_, Shorten(key, 100));
    }
    next_ = &member->second;
    return true;
  }

  bool parse_error(size_t position, const std::string&, const Json::exception& error) override {
    const std::string place = PlaceOf(position);
    if (position > text_.size()) {
      throw Error("{}: the JSON ends too early, so the file is truncated; copy or produce it again",
                  place);
    }
    std::string_view cause = error.what();
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find(']') + 2);
    throw Error("{}: not valid JSON: {}", place, Shorten(ValidUtf8(cause), 160));
  }

  // The parser takes a zero byte for the end, and would pass over all that follows.
  void RefuseTextAfterZeros() const {
    using namespace std::string_view_literals;
    const size_t zero = text_.find('\0');
    if (text_.find_first_not_of("\0 \t\r\n"sv, zero) == std::string_view::npos) return;
    throw Error(
        "{}: zero bytes lie amid the JSON, so the file is damaged; copy or produce it again",
        PlaceOf(zero + 1));
  }

 private:
  std::string PlaceOf(size_t position) const {
    const std::string_view before = text_.substr(0, position);
    const std::string line =
        dialect_.is_one_line ? "" : fmt::format(": line {}", 1 + std::ranges::count(before, '\n'));
    return fmt::format("{}{}, column {}", name_, line, before.size() - (before.rfind('\n') + 1));
  }

  bool Put(Json value) {
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }
  bool Open(Json container) {
    if (open_.size() == kMostNesting) {
      throw Error("{}: nesting deeper than the limit of {}", name_, kMostNesting);
    }
    Put(std::move(container));
    open_.push_back(next_);
    return true;
  }
  bool Close() {
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;
  Json* next_;  // Where the next value goes.
  std::string_view text_;
  std::string_view name_;
  JsonDialect dialect_;
};

Json BuildTree(std::string_view text, std::string_view name, const JsonDialect& dialect) {
  RequireRoomForTree(text, name);
  Json root;
  TreeBuilder builder(root, text, name, dialect);
  builder.RefuseTextAfterZeros();
  try {
    Json::sax_parse(dialect.takes_nan ? std::string_view(WithStandIns(text)) : text, &builder);
  } catch (const std::bad_alloc&) {
    Dismantle(root);
    throw MachineError("{}: there is too little memory to read it; split the file", name);
  } catch (const Error&) {
    Dismantle(root);
    throw;
  }
  return root;
}

}  // namespace

Json ParseJson(std::string_view text, std::string_view name, bool (*may_repeat_keys)(const Json&)) {
  if (Trim(text).empty()) throw Error("{}: the file is empty", name);
  return BuildTree(text, name, {.may_repeat_keys = may_repeat_keys});
}

Json ParseJsonLine(std::string_view text, std::string_view place, bool takes_nan) {
  return BuildTree(text, place, {.is_one_line = true, .takes_nan = takes_nan});
}

std::vector<std::string> LeadingKeys(std::string_view line) {
  std::vector<std::string> keys;
  const auto look = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) keys.push_back(parsed);
    return depth <= 1;
  };
  std::ignore = Json::parse(line, look, /*allow_exceptions=*/false);
  return keys;
}

void Dismantle(Json& value) {
  if (!value.is_structured()) return;
  for (Json& part : value) Dismantle(part);
  value.clear();
}

bool IsExactInteger(double number) {
  return number == std::trunc(number) && std::abs(number) <= kLargestInteger;
}

Json ParseStrictJson(std::string_view text) { return Json::parse(text); }

Json TryParseJson(std::string_view text) {
  return Json::parse(text, nullptr, /*allow_exceptions=*/false);
}

Json TryParseShallowJson(std::string_view text) {
  const auto keep = [](size_t depth, Json::parse_event_t, Json&) { return depth <= kMostNesting; };
  return Json::parse(text, keep, /*allow_exceptions=*/false);
}

std::string CompactJson(const Json& value) { return value.dump(); }

std::string PlainText(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

const Json* Member(const Json& object, std::string_view key) {
  if (!object.is_object()) return nullptr;
  if (const auto exact = object.find(key); exact != object.end()) return &*exact;
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    if (name.size() == key.size() && Lower(name) == Lower(key)) return &value;
  }
  return nullptr;
}

std::optional<std::string> TextMember(const Json& object, std::string_view key) {
  const Json* value = Member(object, key);
  if (value == nullptr || !value->is_string()) return std::nullopt;
  return value->get<std::string>();
}

bool IsTrue(const Json& object, std::string_view key) {
  const Json* value = Member(object, key);
  if (value != nullptr && value->is_boolean()) return value->get<bool>();
  return NumberMember(object, key) == 1 || Lower(TextMember(object, key).value_or("")) == "true";
}

const Json& MemberOrNull(const Json& object, std::string_view key) {
  static const Json kNull;
  const Json* value = Member(object, key);
  return value != nullptr ? *value : kNull;
}

std::optional<double> NumberMember(const Json& object, std::string_view key) {
  const Json* value = Member(object, key);
  if (value != nullptr && value->is_number()) return value->get<double>();
  return ParseNumber(Trim(TextMember(object, key).value_or("")));
}

namespace {

namespace ondemand = simdjson::ondemand;

// simdjson reads a padded copy of the text, so what it finds is pointed back into the original.
class Outliner {
 public:
  Outliner(std::string_view text, std::vector<RawMember>& members)
      : text_(text), copy_(text), document_(parser_.iterate(copy_)), members_(members) {}

  // Returns whether the object is all that there is.
  bool Outline(int levels) {
    AddMembers(document_.get_object(), "", levels);
    return document_.current_location().error() == simdjson::OUT_OF_BOUNDS;
  }

 private:
  std::string_view Original(const char* begin, const char* end) const {
    return Trim(text_.substr(begin - copy_.data(), end - begin));
  }

  void AddMembers(ondemand::object object, std::string_view parent, int levels) {
    for (ondemand::field field : object) {
      ondemand::value value = field.value();
      const std::string_view token = value.raw_json_token();
      const std::string_view quoted = Original(field.key().raw() - 1, token.begin());
      const std::string_view key = quoted.substr(1, quoted.rfind('"') - 1);
      const char* end = token.end();
      if (token.starts_with('{') || token.starts_with('[')) {
        if (token.starts_with('[')) {
          value.get_array().value().raw_json().value();
        } else if (levels > 1) {
          AddMembers(value.get_object(), key, levels - 1);
        } else {
          value.get_object().value().raw_json().value();
        }
        end = document_.current_location();
      }
      members_.push_back({parent, key, Original(token.begin(), end)});
    }
  }

  std::string_view text_;
  simdjson::padded_string copy_;
  ondemand::parser parser_;
  ondemand::document document_;
  std::vector<RawMember>& members_;
};

}  // namespace

bool OutlineJson(std::string_view text, int levels, std::vector<RawMember>& members) try {
  members.clear();
  return Outliner(text, members).Outline(levels);
} catch (const simdjson::simdjson_error&) {
  return false;
}

}  // namespace kerneldb
