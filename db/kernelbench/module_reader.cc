#include "db/kernelbench/module_reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/text_file.h"
#include "db/kernelbench/python.h"

namespace kerneldb::kernelbench {
namespace {

using python::Constant;
using python::LogicalLine;
using python::Scope;
using python::Token;
using python::Tokens;

// Axes by name, with their sizes.
using Axes = std::map<std::string, int64_t>;

// The statements of the module's last function of this name, starting with its `def` line.
std::span<const LogicalLine> FunctionNamed(std::span<const LogicalLine> statements,
                                           std::string_view name) {
  std::span<const LogicalLine> function;
  for (auto first = statements.begin(); first != statements.end(); ++first) {
    const Tokens tokens = first->tokens;
    if (first->indented || tokens.size() < 2 || tokens[0] != "def" || tokens[1] != name) continue;
    function = {first,
                std::ranges::find(first + 1, statements.end(), false, &LogicalLine::indented)};
  }
  return function;
}

Tokens Inside(Tokens tokens, size_t open) {
  return tokens.subspan(open + 1, python::ClosingBracket(tokens, open) - open - 1);
}

// From the name that torch gives a dtype, or the method that casts to it.
std::optional<std::string> DtypeNamed(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kDtypes[] = {
      {"float", "fp32"},    {"float32", "fp32"}, {"half", "fp16"},    {"float16", "fp16"},
      {"bfloat16", "bf16"}, {"double", "fp64"},  {"float64", "fp64"}, {"int", "int32"},
      {"int32", "int32"},   {"long", "int64"},   {"int64", "int64"},  {"bool", "bool"}};
  for (const auto& [torch_name, dtype] : kDtypes) {
    if (name == torch_name) return std::string(dtype);
  }
  return std::nullopt;
}

// The last cast among the methods that are chained from `next` on.
std::optional<std::string> ChainedCast(Tokens tokens, size_t next) {
  std::optional<std::string> dtype;
  while (next + 2 < tokens.size() && tokens[next] == "." && tokens[next + 2] == "(") {
    const Token& method = tokens[next + 1];
    const Tokens arguments = Inside(tokens, next + 2);
    if (const auto cast = DtypeNamed(method.text)) dtype = cast;
    for (const Token& token : method == "to" || method == "type" ? arguments : Tokens()) {
      if (const auto cast = DtypeNamed(token.text)) dtype = cast;
    }
    next += 4 + arguments.size();
  }
  return dtype;
}

bool IsRandomCall(Tokens tokens) {
  return tokens.size() > 4 && tokens[0] == "torch" && tokens[1] == "." && tokens[3] == "(" &&
         (tokens[2] == "rand" || tokens[2] == "randn" || tokens[2] == "randint");
}

struct RandomCall {
  std::vector<python::Number> shape;
  std::string dtype;
};

RandomCall ReadRandomCall(Tokens tokens, const Scope& scope) {
  const bool is_randint = tokens[2] == "randint";
  const Tokens arguments = Inside(tokens, 3);
  RandomCall call{.dtype = is_randint ? "int64" : "fp32"};
  std::vector<Tokens> sizes;
  for (const Tokens argument : python::SplitAt(arguments, ",")) {
    if (argument.size() < 3 || argument[1] != "=") {
      if (is_randint) sizes.clear();  // Its bounds come first.
      sizes.push_back(argument);
    } else if (argument[0] == "size") {
      sizes = {argument.subspan(2)};
    } else if (argument[0] == "dtype") {
      call.dtype = DtypeNamed(argument.back().text).value_or(Identifier(argument.back().text));
    }
  }
  call.dtype = ChainedCast(tokens, arguments.size() + 5).value_or(call.dtype);

  for (const Tokens size : sizes) {
    const Constant value = scope.Evaluate(size);
    if (value.type == Constant::Type::kOther || value.type == Constant::Type::kTensor ||
        std::ranges::any_of(value.numbers, [](auto& n) { return !n.is_integer || n.value < 0; })) {
      throw Error("line {}: the size given to torch.{} is not made of whole constants",
                  tokens[0].line, tokens[2].text);
    }
    call.shape.insert(call.shape.end(), value.numbers.begin(), value.numbers.end());
  }
  return call;
}

// Of two constants such as N and n, which make one axis name, only the first can have it.
std::vector<Dimension> NameAxes(const std::vector<python::Number>& shape, Axes& axes) {
  std::vector<Dimension> dimensions;
  for (const python::Number& number : shape) {
    Dimension& dimension = dimensions.emplace_back(Dimension{static_cast<int64_t>(number.value)});
    if (number.name.empty()) continue;
    const auto axis = axes.emplace(Identifier(number.name), dimension.size).first;
    if (axis->second == dimension.size) dimension.axis = axis->first;
  }
  return dimensions;
}

std::vector<Input> ReadInputs(std::span<const LogicalLine> function, const Scope& globals,
                              Axes& axes) {
  std::vector<Input> inputs;
  Scope locals(&globals);
  int calls = 0;
  for (const LogicalLine& statement : function) {
    const Tokens tokens = statement.tokens;
    std::optional<std::pair<std::string_view, Constant>> assigned;
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (!IsRandomCall(tokens.subspan(i))) continue;
      const RandomCall call = ReadRandomCall(tokens.subspan(i), locals);
      std::string name = fmt::format("input_{}", ++calls);
      if (i >= 2 && tokens[i - 1] == "=" && tokens[i - 2].type == Token::Type::kName) {
        assigned = {tokens[i - 2].text, {Constant::Type::kTensor, call.shape}};
        const std::string own = Identifier(assigned->first);
        if (std::ranges::count(inputs, own, &Input::name) == 0) name = own;
      }
      if (!call.shape.empty()) inputs.push_back({name, call.dtype, NameAxes(call.shape, axes)});
    }
    locals.Execute(tokens);
    if (assigned) locals.Set(assigned->first, assigned->second);
  }
  return inputs;
}

std::map<std::string, double> ReadScalars(std::span<const LogicalLine> function,
                                          const Scope& globals, const Axes& axes) {
  std::map<std::string, double> scalars;
  for (const LogicalLine& statement : function) {
    const Tokens tokens = statement.tokens;
    const size_t open = std::find(tokens.begin(), tokens.end(), "return") - tokens.begin() + 1;
    if (open >= tokens.size() || tokens[open] != "[") continue;
    for (const Tokens element : python::SplitAt(Inside(tokens, open), ",")) {
      if (element.size() != 1) continue;
      const Constant value = globals.Get(element[0].text);
      const std::string name = Identifier(element[0].text);
      if (value.type == Constant::Type::kNumber && !axes.contains(name)) {
        scalars[name] = value.numbers[0].value;
      }
    }
  }
  return scalars;
}

}  // namespace

std::string ModuleText(std::string_view bytes) {
  std::string text = DecodeText(std::string(bytes), "the module");
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  return text;
}

Module ReadModule(std::string_view bytes) {
  const std::string text = ModuleText(bytes);
  const std::vector<LogicalLine> statements = python::Tokenize(text);
  Scope globals;
  for (const LogicalLine& statement : statements) {
    if (!statement.indented) globals.Execute(statement.tokens);
  }

  Axes axes;
  Module facts{Digest::Of(bytes), std::ssize(bytes)};
  facts.inputs = ReadInputs(FunctionNamed(statements, "get_inputs"), globals, axes);
  if (facts.inputs.empty()) {
    throw Error("it has no get_inputs that calls torch.rand, randn or randint");
  }
  facts.scalars = ReadScalars(FunctionNamed(statements, "get_init_inputs"), globals, axes);
  return facts;
}

}  // namespace kerneldb::kernelbench
