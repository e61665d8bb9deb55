// Splits Python source into statements and tokens, without running any of it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace kerneldb::python {

struct Token {
  enum class Type { kName, kNumber, kString, kSymbol };

  Type type{};
  std::string_view text;
  int line = 0;

  bool operator==(std::string_view other) const { return text == other; }
};
using Tokens = std::span<const Token>;

struct Statement {
  bool indented = false;
  std::vector<Token> tokens;
};

// The tokens point into `source`. Throws, with the line, for an unclosed string or bracket.
std::vector<Statement> Tokenize(std::string_view source);

bool OpensBracket(const Token& token);
// The index of the bracket that closes the one at `open`.
size_t ClosingBracket(Tokens tokens, size_t open);
// At each `separator` that is outside brackets. An empty last part is left out.
std::vector<Tokens> SplitAt(Tokens tokens, std::string_view separator);

}  // namespace kerneldb::python
