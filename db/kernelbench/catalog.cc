// catalog.tsv has two kinds of line, besides comments:
//   problem  level  file  digest  bytes  inputs  scalars  published_ms
//   file     digest  host  mode  date
// An input is name:dtype:dimension,... with each dimension `size` or `axis=size`, and a scalar is
// name=value. Spaces part them.
#include "db/kernelbench/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "db/kernelbench/module_reader.h"
#include "db/model/canonical_json.h"

namespace kerneldb::kernelbench {
namespace {

constexpr std::pair<std::string_view, std::string_view> kCatalogFile[] = {
#include "embedded/catalog.inc"
};

// The lines of one kind, without its name.
std::vector<std::string_view> CatalogLines(std::string_view kind) {
  const std::string start = fmt::format("\n{}\t", kind);
  std::vector<std::string_view> lines;
  std::string_view rest = kCatalogFile[0].second;
  for (size_t at = 0; (at = rest.find(start)) != std::string_view::npos;) {
    rest.remove_prefix(at + start.size());
    lines.push_back(rest.substr(0, rest.find('\n')));
  }
  return lines;
}

std::vector<std::string> ItemsOf(std::string_view list) {
  return list.empty() ? std::vector<std::string>() : Split(list, ' ');
}

Input ParseInput(std::string_view text) {
  const std::vector<std::string> parts = Split(text, ':');
  Input input{parts.at(0), parts.at(1)};
  for (const std::string& dimension : Split(parts.at(2), ',')) {
    const std::vector<std::string> sides = Split(dimension, '=');
    input.shape.push_back({ParseInteger(sides.back()).value(), sides.size() > 1 ? sides[0] : ""});
  }
  return input;
}

PinnedProblem ParseProblemLine(std::string_view line) {
  const std::vector<std::string> fields = Split(line, '\t');
  Module facts{Digest::Parse(fields.at(2)).value(), ParseInteger(fields.at(3)).value()};
  for (const std::string& input : ItemsOf(fields.at(4))) facts.inputs.push_back(ParseInput(input));
  for (const std::string& scalar : ItemsOf(fields.at(5))) {
    const std::vector<std::string> sides = Split(scalar, '=');
    facts.scalars[sides.at(0)] = ParseNumber(sides.at(1)).value();
  }
  return {{fields[0], fields[1], std::make_shared<Module>(std::move(facts)), true},
          ParseNumber(fields.at(6))};
}

PublishedFile ParseFileLine(std::string_view line) {
  const std::vector<std::string> fields = Split(line, '\t');
  return {Digest::Parse(fields.at(0)).value(), fields.at(1), fields.at(2),
          ParseTime(fields.at(3)).value()};
}

template <class T>
std::vector<T> ParseLines(std::string_view kind, T (*parse)(std::string_view)) {
  std::vector<T> parsed;
  std::ranges::transform(CatalogLines(kind), std::back_inserter(parsed), parse);
  return parsed;
}

template <class T, class Predicate>
const T* FirstWhere(std::span<const T> items, Predicate matches) {
  const auto found = std::ranges::find_if(items, matches);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

std::span<const PinnedProblem> PinnedProblems() {
  static const std::vector kProblems = ParseLines("problem", ParseProblemLine);
  return kProblems;
}

// A line is parsed when it is first asked for, since an import of one timing needs only one.
const PinnedProblem* FindPinned(std::string_view level, std::string_view file) {
  struct Line {
    std::string_view text;
    std::optional<PinnedProblem> parsed;
  };
  static auto by_path = [] {
    std::unordered_map<std::string, Line> lines;
    for (const std::string_view text : CatalogLines("problem")) {
      lines[Lower(text.substr(0, text.find("\tsha256:")))] = {text};
    }
    return lines;
  }();
  const auto found = by_path.find(std::string(level) + '\t' + Lower(file));
  if (found == by_path.end()) return nullptr;
  auto& [text, parsed] = found->second;
  return parsed ? &*parsed : &parsed.emplace(ParseProblemLine(text));
}

const PinnedProblem* FindPinned(std::string_view number) {
  return FirstWhere(PinnedProblems(),
                    [&](const PinnedProblem& pinned) { return pinned.problem.Number() == number; });
}

const PinnedProblem* FindPinned(const Digest& module) {
  return FirstWhere(PinnedProblems(), [&](const PinnedProblem& pinned) {
    return pinned.problem.module->digest == module;
  });
}

const PinnedProblem* FindPinnedModule(std::string_view bytes) try {
  const PinnedProblem* pinned = FindPinned(Digest::Of(bytes));
  return pinned != nullptr ? pinned : FindPinned(Digest::Of(ModuleText(bytes)));
} catch (const Error&) {
  return nullptr;  // It is not text.
}

const PublishedFile* FindPublished(const Digest& canonical_json) {
  static const std::vector kFiles = ParseLines("file", ParseFileLine);
  return FirstWhere(std::span(kFiles),
                    [&](const PublishedFile& file) { return file.digest == canonical_json; });
}

std::string CatalogLine(const PinnedProblem& pinned) {
  const Module& facts = *pinned.problem.module;
  std::vector<std::string> inputs;
  for (const Input& input : facts.inputs) {
    std::vector<std::string> shape;
    shape.reserve(input.shape.size());
    for (const auto& [size, axis] : input.shape) {
      shape.push_back(fmt::format("{}{}{}", axis, axis.empty() ? "" : "=", size));
    }
    inputs.push_back(fmt::format("{}:{}:{}", input.name, input.dtype, Join(shape, ",")));
  }
  std::vector<std::string> scalars;
  scalars.reserve(facts.scalars.size());
  for (const auto& [name, value] : facts.scalars) {
    scalars.push_back(fmt::format("{}={}", name, value));
  }
  return fmt::format("problem\t{}\t{}\t{}\t{}\t{}\t{}\t{}", pinned.problem.level,
                     pinned.problem.file, facts.digest.Text(), facts.size_bytes, Join(inputs, " "),
                     Join(scalars, " "),
                     pinned.published_ms ? CanonicalNumber(*pinned.published_ms) : "-");
}

std::string CatalogLine(const PublishedFile& file) {
  return fmt::format("file\t{}\t{}\t{}\t{}", file.digest.Text(), file.host, file.mode,
                     FormatTime(file.observed_at));
}

}  // namespace kerneldb::kernelbench
