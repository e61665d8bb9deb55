// Remembers what is costly to find out again.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <type_traits>
#include <unordered_map>
#include <utility>

namespace kerneldb {

inline constexpr size_t kUsualMemoCapacity = 50'000;

// It starts afresh when it is full, which bounds the memory of a huge import or export.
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

}  // namespace kerneldb
