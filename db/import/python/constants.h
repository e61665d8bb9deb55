// Follows a Python module's assignments as far as they are arithmetic on numbers and tuples.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "db/import/python/tokens.h"

namespace kerneldb::python {

struct Number {
  double value = 0;
  bool is_integer = false;
  std::string_view name;  // Of the module-level constant, where one was written bare.
};

struct Constant {
  // Booleans, strings, nested sequences and the results of calls are all kOther.
  enum class Type { kOther, kNumber, kSequence, kTensor };

  Type type = Type::kOther;
  std::vector<Number> numbers;  // One for a number; a tensor's shape.
};

// Its functions throw once it has handled too many numbers.
class Scope {
 public:
  Scope() = default;
  // A function's scope, within the module's.
  explicit Scope(const Scope* outer) : outer_(outer) {}

  // Takes `a = b = 1`, `a, b = 1, 2`, `a: int = 1` and `a *= 2`; other statements do nothing.
  void Execute(Tokens statement);
  Constant Evaluate(Tokens expression) const { return Charged(Compute(expression)); }

  void Set(std::string_view name, Constant value) { names_[name] = Charged(std::move(value)); }
  Constant Get(std::string_view name) const;

 private:
  Constant Compute(Tokens expression) const;
  Constant Charged(Constant value) const;
  void Assign(Tokens target, const Constant& value);

  const Scope* outer_ = nullptr;
  std::map<std::string_view, Constant> names_;
  mutable size_t numbers_handled_ = 0;
};

}  // namespace kerneldb::python
