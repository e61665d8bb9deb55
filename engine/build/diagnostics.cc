#include "engine/build/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/machine.h"
#include "base/text.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

// Returns the user's place that a line names, as "FILE:12", "FILE(12)" or "line 12 of FILE".
std::optional<Diagnostic> OwnPlaceIn(std::string_view line, const Path& main,
                                     std::span<const SourceFile> files) {
  constexpr std::string_view kLineWord = "line ";
  for (const SourceFile& file : files) {
    const std::string name = Path(file.path).filename();
    const size_t start = line.find(name);
    if (start == line.npos || (start > 0 && line[start - 1] != '/' && line[start - 1] != ' ')) {
      continue;
    }
    const std::string_view rest = line.substr(start + name.size());
    if (rest.starts_with(':') || rest.starts_with('(')) {
      if (const auto number = LeadingInteger(rest.substr(1))) return Diagnostic{file.path, number};
    }
    const size_t word = line.rfind(kLineWord, start);
    if (word != line.npos && line.ends_with(main.string())) {
      return Diagnostic{file.path, LeadingInteger(line.substr(word + kLineWord.size()))};
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> ErrorIn(std::string_view line) {
  if (line.starts_with(' ') || line.starts_with("collect2:")) return std::nullopt;
  for (const std::string_view mark : {"error: ", "error   : ", "fatal   : "}) {
    if (const size_t at = line.find(mark); at != line.npos) return line.substr(at + mark.size());
  }
  for (const std::string_view mark : {"undefined reference", "cannot find"}) {
    if (const size_t at = line.find(mark); at != line.npos) return line.substr(at);
  }
  return std::nullopt;
}

}  // namespace

// GCC says how it came to a header before the error there, and the others say so after it.
std::vector<Diagnostic> DiagnosticsIn(std::string_view log, const Path& main,
                                      std::span<const SourceFile> files) {
  std::vector<Diagnostic> diagnostics;
  std::optional<Diagnostic> lead;
  for (const std::string& line : Split(log, '\n')) {
    const std::optional<Diagnostic> place = OwnPlaceIn(line, main, files);
    if (const auto error = ErrorIn(line)) {
      Diagnostic found = place.value_or(lead.value_or(Diagnostic{files.front().path}));
      found.message = *error;
      if (std::ranges::count(diagnostics, found) == 0) diagnostics.push_back(found);
    } else if (line.find("required from") != line.npos) {
      if (place) lead = place;
    } else if (place && !diagnostics.empty() && !diagnostics.back().line &&
               line.find("instantiation") != line.npos) {
      diagnostics.back() = {place->file, place->line, diagnostics.back().message};
    }
  }
  return Tidied(std::move(diagnostics));
}

std::vector<Diagnostic> DiagnosticsOfCrash(std::string_view log,
                                           std::span<const SourceFile> files) {
  constexpr std::string_view kHeading = "Fatal Python error: ";
  const size_t start = log.rfind(kHeading);
  if (start == log.npos) return {};
  const std::vector<std::string> lines = Split(log.substr(start + kHeading.size()), '\n');
  for (const std::string& line : lines) {
    for (const SourceFile& file : files) {
      const std::string mark = fmt::format("/{}\", line ", file.path);
      const size_t at = line.find(mark);
      if (at == line.npos || line.find("-packages/") != line.npos) continue;
      return Tidied({{file.path, LeadingInteger(line.substr(at + mark.size())), lines.front()}});
    }
  }
  return {};
}

}  // namespace kerneldb::engine
