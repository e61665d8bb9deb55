#include "db/trace/files.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

namespace kerneldb::trace {
namespace {

// A value in a file, which knows how to say where it is.
class Node {
 public:
  Node(const Json& value, std::string_view place, std::string path = "")
      : value_(value), place_(place), path_(std::move(path)) {}

  const Json& value() const { return value_; }
  bool IsAbsent() const { return value_.is_null(); }

  [[noreturn]] void Refuse(std::string_view fault) const {
    throw Error("{}: {} {}", place_, path_.empty() ? "it" : Shorten(path_, 200), fault);
  }
  const Node& Require(bool holds, std::string_view form) const {
    if (!holds) Refuse(IsAbsent() ? "is missing" : fmt::format("must be {}", form));
    return *this;
  }

  Node operator[](const std::string& key) const {
    static const Json kAbsent;
    Require(value_.is_object(), "an object");
    return {value_.contains(key) ? value_[key] : kAbsent, place_,
            path_.empty() ? key : path_ + '.' + key};
  }
  std::vector<std::string> Keys() const {
    std::vector<std::string> keys;
    if (IsAbsent()) return keys;
    for (const auto& [key, each] : Require(value_.is_object(), "an object").value_.items()) {
      keys.push_back(key);
    }
    return keys;
  }
  std::vector<Node> Items() const {
    std::vector<Node> items;
    if (IsAbsent()) return items;
    for (const Json& item : Require(value_.is_array(), "a list").value_) {
      items.emplace_back(item, place_, fmt::format("{}[{}]", path_, items.size()));
    }
    return items;
  }

  std::string Text() const { return Require(value_.is_string(), "text").value_; }
  std::optional<std::string> TextIfAny() const {
    return IsAbsent() || Text().empty() ? std::nullopt : std::optional(Text());
  }
  double Number() const {
    if (value_.is_boolean()) return value_ == true ? 1 : 0;
    return Require(value_.is_number() && std::isfinite(value_.get<double>()), "a number").value_;
  }
  int64_t Size() const {
    const double number = Number();
    Require(number >= 0 && IsExactInteger(number), "a whole number");
    return number;
  }

 private:
  const Json& value_;
  std::string_view place_;
  std::string path_;
};

// A parsed object has lost the order of its members. Records spell names in lower case, so they
// must differ in more than that.
std::vector<std::string> KeysInOrder(const Node& root, std::span<const RawMember> outline,
                                     const std::string& parent) {
  std::vector<std::string> keys;
  std::set<std::string> spellings;
  for (const RawMember& member : outline) {
    if (member.parent != parent) continue;
    const std::string& key = keys.emplace_back(ParseStrictJson(fmt::format("\"{}\"", member.key)));
    if (!spellings.insert(Identifier(key)).second) {
      root[parent][key].Refuse("differs from another name only in its case or punctuation");
    }
  }
  root[parent].Require(root[parent].value().is_object(), "an object");
  return keys;
}

Definition::Axis ReadAxis(const std::string& name, const Node& axis) {
  const std::string type = axis["type"].Text();
  if (type == "const") return {name, false, axis["value"].Size()};
  if (type == "expr") return {.name = name, .expression = axis["expression"].Text()};
  axis["type"].Require(type == "var", "const, var or expr");
  return {name, true};
}

Definition::Argument ReadArgument(const std::string& name, const Node& node,
                                  const Definition& definition) {
  Definition::Argument argument{name, {}, RecordedType(node["dtype"].Text())};
  for (const Node& size : node["shape"].Items()) {
    if (!size.value().is_string()) {
      argument.shape.emplace_back(size.Size());
    } else if (const auto number = ParseInteger(size.Text()); number >= 0) {
      argument.shape.emplace_back(*number);
    } else if (std::ranges::count(definition.axes, size.Text(), &Definition::Axis::name) > 0) {
      argument.shape.emplace_back(size.Text());
    } else {
      size.Refuse(fmt::format("is '{}', which is none of its axes", Shorten(size.Text(), 80)));
    }
  }
  return argument;
}

// SOL-ExecBench's default lets one element in a hundred miss.
StatedTolerance ReadTolerance(const Node& stated, bool is_sol) {
  StatedTolerance tolerance{.matched_ratio = is_sol || !stated.IsAbsent() ? 0.99 : 1};
  for (const std::string& key : stated.Keys()) {
    const Node node = stated[key];
    if (node.IsAbsent() || key == "allow_negative_inf") continue;
    double* term = key == "max_atol"                 ? &tolerance.absolute
                   : key == "max_rtol"               ? &tolerance.relative
                   : key == "required_matched_ratio" ? &tolerance.matched_ratio
                   : key == "max_error_cap"          ? &tolerance.error_cap.emplace()
                                                     : nullptr;
    if (term == nullptr) {
      node.Refuse("is not max_atol, max_rtol, required_matched_ratio or max_error_cap");
    }
    *term = node.Require(node.Number() >= 0, "at least 0").Number();
    node.Require(tolerance.matched_ratio <= 1, "at most 1");
  }
  return tolerance;
}

SourceFile ReadSource(const Node& source) {
  const Path path = Path(source["path"].Text()).lexically_normal();
  const bool is_inside = path.is_relative() && path.has_filename() && path != "." &&
                         *path.begin() != ".." && path.string().find('\0') == std::string::npos;
  source["path"].Require(is_inside, "a file within the solution's folder");
  return {path, source["content"].Text()};
}

}  // namespace

std::string RecordedType(const std::string& name) {
  static const std::map<std::string, std::string> kNames = {
      {"bfloat16", "bf16"},        {"float16", "fp16"},         {"half", "fp16"},
      {"float32", "fp32"},         {"float", "fp32"},           {"float64", "fp64"},
      {"double", "fp64"},          {"float8_e4m3", "fp8_e4m3"}, {"float8_e4m3fn", "fp8_e4m3"},
      {"float8_e5m2", "fp8_e5m2"}, {"float4_e2m1", "fp4_e2m1"}, {"float4_e2m1fn_x2", "fp4_e2m1"}};
  return kNames.contains(name) ? kNames.at(name) : Identifier(name);
}

Definition ParseDefinition(std::string_view text, std::string_view place) {
  const Json json = ParseJson(text, place);
  const Node root(json, place);
  std::vector<RawMember> outline;
  if (!json.contains("reference") || !OutlineJson(text, 2, outline)) {
    root.Refuse(json.contains("sources") ? "is a solution; give it with --module"
                                         : "is no definition, which has a `reference`");
  }
  const auto family = root[json.contains("op_type") ? "op_type" : "type"].TextIfAny();
  Definition definition{root["name"].Text(), Slug(family.value_or("uncategorized")),
                        root["reference"].Text()};
  definition.has_family = family.has_value();
  for (const Json& tag : MemberOrNull(json, "tags")) {
    if (tag.is_string()) definition.tags.push_back(tag);
  }
  for (const std::string& name : KeysInOrder(root, outline, "axes")) {
    definition.axes.push_back(ReadAxis(name, root["axes"][name]));
  }
  for (const auto& [side, list] :
       {std::pair("inputs", &definition.inputs), {"outputs", &definition.outputs}}) {
    for (const std::string& name : KeysInOrder(root, outline, side)) {
      list->push_back(ReadArgument(name, root[side][name], definition));
    }
    if (list->empty()) root[side].Refuse("is empty");
  }
  return definition;
}

OperationSpec SignatureOf(const Definition& definition) {
  OperationSpec spec{.family = definition.family.substr(0, 100)};
  for (const Definition::Axis& axis : definition.axes) {
    spec.axes[Identifier(axis.name)].role = axis.is_variable ? "variable"
                                            : axis.value     ? "constant"
                                                             : "derived";
    spec.axes[Identifier(axis.name)].value = axis.value;
  }
  for (const auto& [from, to] :
       {std::pair(&definition.inputs, &spec.inputs), {&definition.outputs, &spec.outputs}}) {
    for (auto [name, shape, dtype] : *from) {
      for (auto& size : shape) {
        if (const auto* axis = std::get_if<std::string>(&size)) size = Identifier(*axis);
      }
      if (shape.empty()) shape = {1};  // The schema has no shape for a lone number.
      to->push_back({Identifier(name), shape, dtype});
    }
  }
  return spec;
}

std::optional<WorkloadLine> ParseWorkloadLine(const Json& line, const std::string& place) {
  const bool is_bare = line.contains("axes");
  if (!is_bare && !line.contains("workload")) return std::nullopt;
  const Node root(line, place), workload = is_bare ? root : root["workload"];
  WorkloadLine read{.tolerance = ReadTolerance(workload["tolerance"], is_bare),
                    .definition = root["definition"].TextIfAny(),
                    .place = place};
  for (const std::string& name : workload["axes"].Keys()) {
    read.values[name] = workload["axes"][name].Size();
  }
  for (const std::string& name : workload["inputs"].Keys()) {
    const Node input = workload["inputs"][name];
    const std::string type = input["type"].Text();
    if (type == "scalar") {
      read.values[name] = input["value"].Number();
    } else if (type == "safetensors") {
      read.stored[name] = {input["path"].Text(), input["tensor_key"].Text()};
    } else if (type != "random" && type != "custom") {
      input["type"].Refuse("must be random, scalar, safetensors or custom");
    }
  }
  return read;
}

Solution ParseSolution(std::string_view text, std::string_view place) {
  const Json json = ParseJson(text, place);
  const Node root(json, place);
  if (!json.contains("sources")) {
    root.Refuse(json.contains("reference") ? "is a definition; give it with --problem"
                                           : "is no solution, which has `sources`");
  }
  const Node spec = root["spec"], style = spec["destination_passing_style"];
  Solution solution{.name = root["name"].Text(),
                    .definition = root["definition"].Text(),
                    .author = root["author"].TextIfAny(),
                    .takes_outputs = style.IsAbsent() || style.Number() != 0,
                    .binding = spec["binding"].TextIfAny()};
  root["name"].Require(!solution.name.empty(), "a name");
  // Each of the two has a default of its own, and only SOL-ExecBench lists several languages.
  if (!solution.binding) solution.binding = spec["languages"].IsAbsent() ? "tvm-ffi" : "torch";
  for (const Node& source : root["sources"].Items()) {
    SourceFile file = ReadSource(source);
    if (std::ranges::count(solution.sources, file.path, &SourceFile::path) > 0) {
      source["path"].Refuse("is given twice");
    }
    solution.sources.push_back(std::move(file));
  }
  const std::string entry = spec["entry_point"].Text();
  const size_t colons = entry.rfind("::");
  const auto main =
      std::ranges::find(solution.sources, Path(entry.substr(0, colons)).lexically_normal().string(),
                        &SourceFile::path);
  spec["entry_point"].Require(colons != entry.npos && main != solution.sources.end(),
                              "FILE::FUNCTION, with a FILE that is among its sources");
  solution.symbol = entry.substr(colons + 2);
  std::rotate(solution.sources.begin(), main, main + 1);
  for (const std::string& kind : spec["compile_options"].Keys()) {
    for (const Node& flag : spec["compile_options"][kind].Items()) {
      solution.flags[kind].push_back(flag.Text());
    }
  }
  return solution;
}

}  // namespace kerneldb::trace
