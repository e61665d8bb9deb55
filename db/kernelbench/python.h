// As much of Python as it takes to find a problem's sizes, without running any of it: a tokenizer,
// and an evaluator of arithmetic on constants. What it cannot follow is unknown, never guessed.
#pragma once

#include <cctype>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace kerneldb::python {

// Whether the byte may be part of a name. Any beyond ASCII is taken to be.
inline bool IsWordCharacter(char c) {
  return std::isalnum(c & 0xFF) != 0 || c == '_' || (c & 0x80) != 0;
}

struct Token {
  enum class Type { kName, kNumber, kString, kSymbol };

  Type type{};
  std::string_view text;
  int line = 0;

  bool operator==(std::string_view other) const { return text == other; }
};
using Tokens = std::span<const Token>;

struct LogicalLine {
  bool indented = false;
  std::vector<Token> tokens;
};

// The tokens point into `source`. Throws, with the line, for an unclosed string or bracket.
std::vector<LogicalLine> Tokenize(std::string_view source);

bool OpensBracket(const Token& token);
// The index of the bracket that closes the one at `open`.
size_t ClosingBracket(Tokens tokens, size_t open);
// At each `separator` that is outside brackets. An empty last part is left out.
std::vector<Tokens> SplitAt(Tokens tokens, std::string_view separator);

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

// Follows a module's assignments as far as they are arithmetic on numbers and tuples. Its functions
// throw once it has handled too many numbers.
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
