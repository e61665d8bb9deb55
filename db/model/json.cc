#include "db/model/json.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/model/canonical_text.h"

namespace kerneldb {
namespace {

void AppendJson(std::string& out, const Json& value);

void AppendMembers(std::string& out, const Json::object_t& members) {
  using Member = Json::object_t::value_type;
  ObjectText object(out);
  if (std::ranges::is_sorted(members, Utf16Less, &Member::first)) {
    for (const auto& [key, value] : members) AppendJson(object.Key(key), value);
  } else {
    std::vector<const Member*> sorted;
    for (const Member& member : members) sorted.push_back(&member);
    std::ranges::sort(sorted, Utf16Less, &Member::first);
    for (const Member* member : sorted) AppendJson(object.Key(member->first), member->second);
  }
  object.End();
}

void AppendJson(std::string& out, const Json& value) {
  if (value.is_object()) {
    AppendMembers(out, value.get_ref<const Json::object_t&>());
  } else if (value.is_array()) {
    out += '[';
    for (const Json& element : value) {
      if (&element != &value.front()) out += ',';
      AppendJson(out, element);
    }
    out += ']';
  } else if (value.is_string()) {
    AppendString(out, value.get_ref<const std::string&>());
  } else if (value.is_number()) {
    AppendNumber(out, value.get<double>());
  } else {
    out += value.dump();
  }
}

}  // namespace

// UTF-16 order differs from byte order in one way: U+E000..U+FFFF, whose UTF-8 starts with
// 0xEE or 0xEF, come after the surrogate pairs, whose UTF-8 starts with 0xF0..0xF4.
bool Utf16Less(std::string_view a, std::string_view b) {
  const auto weight = [](unsigned char byte) {
    return byte == 0xEE || byte == 0xEF ? byte + 0x10 : byte;
  };
  return std::ranges::lexicographical_compare(a, b, {}, weight, weight);
}

std::string CanonicalJson(const Json& value) {
  std::string out;
  AppendJson(out, value);
  return out;
}

std::string CanonicalNumber(double value) {
  std::string out;
  AppendNumber(out, value);
  return out;
}

std::string CanonicalString(std::string_view text) {
  std::string out;
  AppendString(out, text);
  return out;
}

}  // namespace kerneldb
