#include "query/cli/command.h"

#include <algorithm>
#include <utility>

namespace kerneldb::query {
namespace {

std::vector<Command>& Registry() {
  static std::vector<Command> commands;
  return commands;
}

}  // namespace

Registration::Registration(Command command) {
  const auto order = [](const Command& c) { return std::pair(c.purpose, c.name); };
  const auto place = std::ranges::upper_bound(Registry(), order(command), {}, order);
  Registry().insert(place, std::move(command));
}

const std::vector<Command>& Commands() { return Registry(); }

const Flags& SharedFlags() {
  static const Flags kFlags = {
      {"db", "FILE", "The database (else $KERNELDB_DB, else ./kerneldb.sqlite)"},
      {"format", "FORMAT", "table, csv, json, jsonl or markdown"},
      {"as-of", "DATE", "Judge staleness as if today were DATE"},
      {.name = "help", .help = "Show this help", .letter = 'h'},
  };
  return kFlags;
}

}  // namespace kerneldb::query
