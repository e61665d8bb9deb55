// What the standard containers lack: a cache of bounded size, a table's cell, appending and
// sorting.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

namespace kerneldb {

// One cell of a row, in a database or in a printed table. The first alternative is NULL.
using Value = std::variant<std::monostate, int64_t, double, std::string>;

inline constexpr size_t kUsualMemoCapacity = 50'000;

// Remembers what is costly to find out again. It starts afresh when it is full, which is crude, but
// bounds the memory of a huge import or export and costs nothing on a hit.
template <class Key, class Value, size_t kCapacity = kUsualMemoCapacity,
          class Hash = std::hash<Key>>
class Memo {
 public:
  // What these return lasts until the next value is remembered.
  const Value* Find(const auto& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : &found->second;
  }
  const Value& Remember(Key key, Value value) {
    if (values_.size() >= kCapacity) values_.clear();
    return values_.insert_or_assign(std::move(key), std::move(value)).first->second;
  }
  const Value& Get(const auto& key, const auto& make) {
    const Value* known = Find(key);
    return known != nullptr ? *known : Remember(Key(key), make());
  }

 private:
  static constexpr bool kIsHashable = std::is_default_constructible_v<Hash>;

  std::conditional_t<kIsHashable, std::unordered_map<Key, Value, Hash>,
                     std::map<Key, Value, std::less<>>>
      values_;
};

template <class T>
void Append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

template <class T>
std::vector<const T*> PointersTo(const std::vector<T>& items) {
  std::vector<const T*> pointers;
  pointers.reserve(items.size());
  for (const T& item : items) pointers.push_back(&item);
  return pointers;
}

// Returns the enumerator whose place in `names` has this name.
template <class Enum>
std::optional<Enum> EnumNamed(const auto& names, std::string_view name) {
  const auto found = std::find(std::begin(names), std::end(names), name);
  if (found == std::end(names)) return std::nullopt;
  return static_cast<Enum>(found - std::begin(names));
}

// Cuts the items into stretches of neighbours that are all `alike` the stretch's first.
template <class T, class Alike>
std::vector<std::span<T>> Stretches(std::span<T> items, Alike alike) {
  std::vector<std::span<T>> stretches;
  for (size_t first = 0, next = 1; first < items.size(); ++next) {
    if (next < items.size() && alike(items[next], items[first])) continue;
    stretches.push_back(items.subspan(first, next - first));
    first = next;
  }
  return stretches;
}

// A stable sort that works out each item's key only once.
template <class T, class KeyOf>
void SortBy(std::vector<T>& items, KeyOf key_of) {
  std::vector<std::pair<std::invoke_result_t<KeyOf, const T&>, size_t>> keys;
  keys.reserve(items.size());
  for (const T& item : items) keys.emplace_back(key_of(item), keys.size());
  std::ranges::sort(keys);
  std::vector<T> sorted;
  sorted.reserve(items.size());
  for (const auto& [key, place] : keys) sorted.push_back(std::move(items[place]));
  items = std::move(sorted);
}

}  // namespace kerneldb
