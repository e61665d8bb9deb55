// catalog.tsv has two kinds of line, besides comments:
//   problem  level  file  digest  bytes  inputs  scalars  published_ms
//   file     digest  host  mode  date
// An input is name:dtype:dimension,... with each dimension `size` or `axis=size`, and a scalar is
// name=value. Spaces part them.
#include "db/import/kernelbench/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "db/model/text.h"

namespace kerneldb::kernelbench {
namespace {

constexpr std::pair<std::string_view, std::string_view> kCatalogFile[] = {
#include "embedded/catalog.inc"
};

struct Catalog {
  std::vector<PinnedProblem> problems;
  std::vector<PublishedFile> files;
  std::unordered_map<std::string, size_t> places;  // Of the problems, by PathOf.
};

std::string PathOf(std::string_view level, std::string_view file) {
  return std::string(level) + '\0' + Lower(file);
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

PinnedProblem ParseProblemLine(const std::vector<std::string>& fields) {
  Module facts{Digest::Parse(fields.at(3)).value(), ParseInteger(fields.at(4)).value()};
  for (const std::string& input : ItemsOf(fields.at(5))) facts.inputs.push_back(ParseInput(input));
  for (const std::string& scalar : ItemsOf(fields.at(6))) {
    const std::vector<std::string> sides = Split(scalar, '=');
    facts.scalars[sides.at(0)] = ParseNumber(sides.at(1)).value();
  }
  return {{fields[1], fields[2], std::move(facts), true}, ParseNumber(fields.at(7))};
}

const Catalog& TheCatalog() {
  static const Catalog kCatalog = [] {
    Catalog catalog;
    for (const std::string& line : Split(kCatalogFile[0].second, '\n')) {
      const std::vector<std::string> fields = Split(line, '\t');
      if (fields[0] == "problem") {
        catalog.places[PathOf(fields.at(1), fields.at(2))] = catalog.problems.size();
        catalog.problems.push_back(ParseProblemLine(fields));
      }
      if (fields[0] == "file") {
        catalog.files.push_back({Digest::Parse(fields.at(1)).value(), fields.at(2), fields.at(3),
                                 ParseTime(fields.at(4)).value()});
      }
    }
    return catalog;
  }();
  return kCatalog;
}

template <class T, class Predicate>
const T* FirstWhere(const std::vector<T>& items, Predicate matches) {
  const auto found = std::ranges::find_if(items, matches);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

std::span<const PinnedProblem> PinnedProblems() { return TheCatalog().problems; }

const PinnedProblem* FindPinned(std::string_view level, std::string_view file) {
  const Catalog& catalog = TheCatalog();
  const auto place = catalog.places.find(PathOf(level, file));
  return place == catalog.places.end() ? nullptr : &catalog.problems[place->second];
}

const PinnedProblem* FindPinned(std::string_view number) {
  return FirstWhere(TheCatalog().problems,
                    [&](const PinnedProblem& pinned) { return pinned.problem.Number() == number; });
}

const PinnedProblem* FindPinned(const Digest& module) {
  return FirstWhere(TheCatalog().problems, [&](const PinnedProblem& pinned) {
    return pinned.problem.module->digest == module;
  });
}

const PublishedFile* FindPublished(const Digest& canonical_json) {
  return FirstWhere(TheCatalog().files,
                    [&](const PublishedFile& file) { return file.digest == canonical_json; });
}

std::string CatalogLine(const PinnedProblem& pinned) {
  const Module& facts = pinned.problem.module.value();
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
