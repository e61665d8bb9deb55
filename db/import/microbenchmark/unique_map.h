// A map that keeps every value: of those with one name, the later get a number.
#pragma once

#include <fmt/core.h>

#include <map>
#include <string>

namespace kerneldb::microbenchmark {

template <class T>
class UniqueMap {
 public:
  // `pattern` takes the name and a number from 2 up.
  void Add(const std::string& name, T value, fmt::format_string<const std::string&, int> pattern) {
    for (std::string unique = name; !values_.emplace(unique, value).second;) {
      unique = fmt::format(pattern, name, 2 + numbers_tried_[name]++);
    }
  }

  const std::map<std::string, T>& values() const { return values_; }

 private:
  std::map<std::string, T> values_;
  std::map<std::string, int> numbers_tried_;  // Starting again from 2 would take quadratic time.
};

}  // namespace kerneldb::microbenchmark
