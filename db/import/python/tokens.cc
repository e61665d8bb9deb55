#include "db/import/python/tokens.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "db/model/error.h"

namespace kerneldb::python {
namespace {

constexpr size_t kMostBrackets = 64;
constexpr std::string_view kOpening = "([{";
constexpr std::string_view kClosing = ")]}";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsWordCharacter(char c) { return std::isalnum(c & 0xFF) != 0 || c == '_' || (c & 0x80) != 0; }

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

std::vector<Statement> Tokenize(std::string_view source) {
  std::vector<Statement> statements(1);
  std::vector<Token> open;
  bool in_block_line = false;  // After the colon in `if x: a = 1; b = 2`.
  int line = 1;
  while (!source.empty()) {
    Statement& statement = statements.back();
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
  std::erase_if(statements, [](const Statement& statement) { return statement.tokens.empty(); });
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

}  // namespace kerneldb::python
