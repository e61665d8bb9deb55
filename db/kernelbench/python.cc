#include "db/kernelbench/python.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <string>

#include "base/containers.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace kerneldb::python {
namespace {

constexpr size_t kMostBrackets = 64;
constexpr std::string_view kOpening = "([{";
constexpr std::string_view kClosing = ")]}";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

size_t WordLength(std::string_view rest) {
  return std::ranges::find_if_not(rest, IsWordCharacter) - rest.begin();
}

size_t NumberLength(std::string_view rest) {
  size_t length = 1;
  for (; length < rest.size(); ++length) {
    const char c = rest[length];
    const bool is_exponent_sign = (c == '-' || c == '+') && (rest[length - 1] | 0x20) == 'e';
    if (!IsWordCharacter(c) && c != '.' && !is_exponent_sign) break;
  }
  return length;
}

size_t StringLength(std::string_view rest, int line) {
  const std::string triple(3, rest.front());
  const std::string_view quote = rest.substr(0, rest.starts_with(triple) ? 3 : 1);
  for (size_t i = quote.size(); i < rest.size(); ++i) {
    if (rest.substr(i).starts_with(quote)) return i + quote.size();
    if (rest[i] == '\n' && quote.size() == 1) break;
    if (rest[i] == '\\') ++i;
  }
  throw Error("line {}: a string is not closed", line);
}

size_t SymbolLength(std::string_view rest) {
  constexpr std::string_view kLong[] = {"**=", "//=", "<<=", ">>=", "**", "//", "<<",
                                        ">>",  "==",  "!=",  "<=",  ">=", "+=", "-=",
                                        "*=",  "/=",  "%=",  "->",  ":="};
  const auto* found =
      std::ranges::find_if(kLong, [&](auto symbol) { return rest.starts_with(symbol); });
  return found == std::end(kLong) ? 1 : found->size();
}

Token FirstToken(std::string_view rest, int line) {
  using enum Token::Type;
  const char c = rest.front();
  if (c == '"' || c == '\'') return {kString, rest.substr(0, StringLength(rest, line)), line};
  if (IsDigit(c) || (c == '.' && rest.size() > 1 && IsDigit(rest[1]))) {
    return {kNumber, rest.substr(0, NumberLength(rest)), line};
  }
  if (IsWordCharacter(c)) return {kName, rest.substr(0, WordLength(rest)), line};
  return {kSymbol, rest.substr(0, SymbolLength(rest)), line};
}

bool ClosesBracket(const Token& token) {
  return kClosing.find(token.text) != std::string_view::npos;
}

void TrackBrackets(const Token& token, std::vector<Token>& open) {
  if (OpensBracket(token)) {
    if (open.size() == kMostBrackets) {
      throw Error("line {}: nesting deeper than the limit of {}", token.line, kMostBrackets);
    }
    open.push_back(token);
  } else if (ClosesBracket(token)) {
    if (open.empty() || kOpening.find(open.back().text) != kClosing.find(token.text)) {
      throw Error("line {}: '{}' closes no bracket", token.line, token.text);
    }
    open.pop_back();
  }
}

}  // namespace

std::vector<LogicalLine> Tokenize(std::string_view source) {
  std::vector<LogicalLine> statements(1);
  std::vector<Token> open;
  bool in_block_line = false;  // After the colon in `if x: a = 1; b = 2`.
  int line = 1;
  while (!source.empty()) {
    LogicalLine& statement = statements.back();
    size_t length = 1;
    if (source.front() == '#') {
      length = std::min(source.find('\n'), source.size());
    } else if (source.starts_with("\\\n")) {
      length = 2;
    } else if (source.front() == '\n' && open.empty()) {
      in_block_line = false;
      if (statement.tokens.empty()) {
        statement.indented = false;
      } else {
        statements.emplace_back();
      }
    } else if (source.front() == ';' && open.empty()) {
      statements.push_back({statement.indented || in_block_line});
      length = std::min(source.find_first_not_of(" \t", 1), source.size());
    } else if (std::isspace(source.front() & 0xFF) != 0) {
      statement.indented |= statement.tokens.empty() && source.front() != '\f';
    } else {
      const Token& token = statement.tokens.emplace_back(FirstToken(source, line));
      TrackBrackets(token, open);
      in_block_line |= token == ":" && open.empty() && statement.tokens.size() > 2;
      length = token.text.size();
    }
    line += std::ranges::count(source.substr(0, length), '\n');
    source.remove_prefix(length);
  }
  if (!open.empty()) throw Error("line {}: '{}' is not closed", open.back().line, open.back().text);
  std::erase_if(statements, [](const LogicalLine& statement) { return statement.tokens.empty(); });
  return statements;
}

bool OpensBracket(const Token& token) {
  return kOpening.find(token.text) != std::string_view::npos;
}

size_t ClosingBracket(Tokens tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    if (OpensBracket(tokens[i])) ++depth;
    if (ClosesBracket(tokens[i]) && --depth == 0) return i;
  }
  throw Error("line {}: '{}' is not closed", tokens[open].line, tokens[open].text);
}

std::vector<Tokens> SplitAt(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> parts;
  size_t start = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (OpensBracket(tokens[i])) {
      i = ClosingBracket(tokens, i);
    } else if (tokens[i] == separator) {
      parts.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    }
  }
  if (start < tokens.size()) parts.push_back(tokens.subspan(start));
  return parts;
}

namespace {

using enum Constant::Type;

constexpr size_t kLongestSequence = 4096;
constexpr size_t kMostTokens = 1024;  // Of an expression. It bounds the recursion.

Constant NumberConstant(double value, bool is_integer) {
  if (!std::isfinite(value) || (is_integer && std::abs(value) > kLargestInteger)) return {};
  return {kNumber, {{value, is_integer}}};
}

Constant Literal(std::string_view token) {
  std::string text(token);
  std::erase(text, '_');
  const auto value = ParseNumber(text);
  return value ? NumberConstant(*value, ParseInteger(text).has_value()) : Constant();
}

Constant Arithmetic(const Number& a, std::string_view op, const Number& b) {
  const double x = a.value;
  const double y = b.value;
  const bool integers = a.is_integer && b.is_integer;
  if (op == "+") return NumberConstant(x + y, integers);
  if (op == "-") return NumberConstant(x - y, integers);
  if (op == "*") return NumberConstant(x * y, integers);
  if (op == "/") return NumberConstant(x / y, false);
  if (op == "//") return NumberConstant(std::floor(x / y), integers);
  if (op == "%") return NumberConstant(x - y * std::floor(x / y), integers);
  if (op == "**") return NumberConstant(std::pow(x, y), integers && y >= 0);
  if (op == "<<" && integers) return NumberConstant(x * std::exp2(y), true);
  if (op == ">>" && integers) return NumberConstant(std::floor(x / std::exp2(y)), true);
  return {};
}

Constant Apply(const Constant& a, std::string_view op, const Constant& b) {
  if (a.type == kNumber && b.type == kNumber) return Arithmetic(a.numbers[0], op, b.numbers[0]);
  if (a.type == kNumber && b.type == kSequence && op == "*") return Apply(b, op, a);
  if (a.type != kSequence) return {};

  const bool joins = op == "+" && b.type == kSequence;
  const bool repeats = op == "*" && b.type == kNumber && b.numbers[0].is_integer;
  if (!joins && !repeats) return {};
  Constant result = joins ? a : Constant{kSequence};
  const std::vector<Number>& more = joins ? b.numbers : a.numbers;
  for (int64_t copies = joins ? 1 : b.numbers[0].value; copies > 0 && !more.empty(); --copies) {
    Append(result.numbers, more);
    if (result.numbers.size() > kLongestSequence) return {};
  }
  return result;
}

Constant Element(const Constant& sequence, const Constant& index) {
  if (sequence.type != kSequence || index.type != kNumber) return {};
  const auto size = static_cast<double>(sequence.numbers.size());
  const double at = index.numbers[0].value + (index.numbers[0].value < 0 ? size : 0);
  if (at < 0 || at >= size) return {};
  const Number& element = sequence.numbers[static_cast<size_t>(at)];
  return NumberConstant(element.value, element.is_integer);
}

// The elements of a tuple or list, of which a starred one gives all its own.
Constant Sequence(const Scope& scope, Tokens inside) {
  Constant sequence{kSequence};
  for (const Tokens item : SplitAt(inside, ",")) {
    const bool is_starred = !item.empty() && item.front() == "*";
    const Constant value = scope.Evaluate(item.subspan(is_starred ? 1 : 0));
    if (value.type != (is_starred ? kSequence : kNumber)) return {};
    Append(sequence.numbers, value.numbers);
    if (sequence.numbers.size() > kLongestSequence) return {};
  }
  return sequence;
}

// A name, literal or bracket, and the `.shape` or `[index]` after it.
Constant Operand(const Scope& scope, Tokens tokens) {
  const Token& first = tokens.front();
  size_t next = OpensBracket(first) ? ClosingBracket(tokens, 0) + 1 : 1;
  Constant value;
  if (first.type == Token::Type::kNumber) value = Literal(first.text);
  if (first.type == Token::Type::kName) value = scope.Get(first.text);
  if (first == "[" || (first == "(" && next == 2)) {
    value = Sequence(scope, tokens.subspan(1, next - 2));
  } else if (first == "(") {
    value = scope.Evaluate(tokens.subspan(1, next - 2));
  }
  while (next < tokens.size()) {
    if (tokens[next] == "[") {
      const size_t close = ClosingBracket(tokens, next);
      value = Element(value, scope.Evaluate(tokens.subspan(next + 1, close - next - 1)));
      next = close + 1;
    } else if (value.type == kTensor && tokens[next] == "." && next + 1 < tokens.size() &&
               tokens[next + 1] == "shape") {
      value.type = kSequence;
      next += 2;
    } else {
      return {};
    }
  }
  return value;
}

// Python's, or 0 for what is no binary operator.
int Precedence(const Token& token) {
  if (token == ",") return 1;
  if (token == "<<" || token == ">>") return 2;
  if (token == "+" || token == "-") return 3;
  if (token == "*" || token == "/" || token == "//" || token == "%") return 4;
  return token == "**" ? 5 : 0;
}

// The index of the binary operator that is applied last, or 0 if there is none.
size_t LastOperator(Tokens tokens) {
  size_t last = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (OpensBracket(tokens[i])) i = ClosingBracket(tokens, i);
    const int precedence = Precedence(tokens[i]);
    if (precedence == 0 || i == 0 || Precedence(tokens[i - 1]) > 0) continue;
    const bool groups_leftward = tokens[i] != "**";
    if (last == 0 || precedence < Precedence(tokens[last]) + (groups_leftward ? 1 : 0)) last = i;
  }
  return last;
}

}  // namespace

// A few bytes can name a long sequence, so the module's size bounds neither time nor memory.
Constant Scope::Charged(Constant value) const {
  constexpr size_t kMostNumbers = 1'000'000;
  if ((numbers_handled_ += value.numbers.size()) <= kMostNumbers) return value;
  throw Error("its constants come to more than the limit of {}", Count(kMostNumbers, "number"));
}

Constant Scope::Compute(Tokens expression) const {
  if (expression.empty() || expression.size() > kMostTokens) return {};
  const Token& first = expression.front();
  const size_t op = LastOperator(expression);
  if (first == "*" || (op > 0 && expression[op] == ",")) return Sequence(*this, expression);
  if ((first == "-" || first == "+") && (op == 0 || expression[op] == "**")) {
    return Apply(NumberConstant(0, true), first.text, Evaluate(expression.subspan(1)));
  }
  if (op == 0) return Operand(*this, expression);
  return Apply(Evaluate(expression.first(op)), expression[op].text,
               Evaluate(expression.subspan(op + 1)));
}

Constant Scope::Get(std::string_view name) const {
  const auto found = names_.find(name);
  if (found == names_.end()) return outer_ != nullptr ? outer_->Get(name) : Constant();
  Constant value = Charged(found->second);
  if (value.type == kNumber) value.numbers[0].name = outer_ == nullptr ? found->first : "";
  return value;
}

void Scope::Execute(Tokens statement) {
  const std::vector<Tokens> sides = SplitAt(statement, "=");
  if (sides.size() > 1) {
    const Constant value = Evaluate(sides.back());
    for (size_t i = 0; i + 1 < sides.size(); ++i) Assign(sides[i], value);
  } else if (statement.size() > 2 && statement[1].text.ends_with('=')) {
    const std::string_view op = statement[1].text.substr(0, statement[1].text.size() - 1);
    Assign(statement.first(1), Apply(Get(statement[0].text), op, Evaluate(statement.subspan(2))));
  }
}

void Scope::Assign(Tokens target, const Constant& value) {
  if (target.empty()) return;
  if (target.size() == 1 || target[1] == ":") return Set(target[0].text, value);
  if (OpensBracket(target[0]) && ClosingBracket(target, 0) + 1 == target.size()) {
    return Assign(target.subspan(1, target.size() - 2), value);
  }
  const std::vector<Tokens> names = SplitAt(target, ",");
  const bool unpacks = value.type == kSequence && value.numbers.size() == names.size();
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    // `shape[0] = 1` leaves `shape` unknown.
    Set(names[i][0].text,
        unpacks && names[i].size() == 1 ? Constant{kNumber, {value.numbers[i]}} : Constant());
  }
}

}  // namespace kerneldb::python
