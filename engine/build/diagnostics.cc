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

constexpr std::string_view kFatalPythonMark = "Fatal Python error: ";

// A frame is `File "PATH", line 5 in FUNCTION`.
std::optional<SourcePlace> PlaceOfPythonCrash(std::string_view log,
                                              std::span<const SourceFile> files) {
  const size_t start = log.rfind(kFatalPythonMark);
  if (start == log.npos) return std::nullopt;
  for (const std::string& line : Split(log.substr(start), '\n')) {
    for (const SourceFile& file : files) {
      const std::string mark = fmt::format("/{}\", line ", file.path);
      const size_t at = line.find(mark);
      if (at == line.npos || line.find("-packages/") != line.npos) continue;
      return SourcePlace{Split(line, ' ').back(), file.path,
                         LeadingInteger(line.substr(at + mark.size()))};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> ErrorIn(std::string_view line) {
  if (line.starts_with(' ') || line.starts_with("collect2:")) return std::nullopt;
  // What a warning or a note goes on to say may be the user's own text.
  const size_t remark =
      std::min({line.find(": warning"), line.find(": Warning: "), line.find(": note: ")});
  const std::string_view head = line.substr(0, remark);
  for (const std::string_view mark : {"error: ", "Error: ", "error   : ", "fatal   : "}) {
    if (const size_t at = head.find(mark); at != line.npos) return line.substr(at + mark.size());
  }
  for (const std::string_view mark :
       {"undefined reference", "multiple definition", "cannot find", "unrecognized option"}) {
    if (const size_t at = head.find(mark); at != line.npos) return line.substr(at);
  }
  return std::nullopt;
}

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

// A build that was kept may have been made in another folder, so only the ends of paths count.
std::optional<std::string> OwnFileAt(const std::string& path, const Identity& identity) {
  const std::string normal = "/" / Path(path).lexically_normal();
  if (normal.starts_with("/usr/include/") || normal.starts_with("/usr/lib/") ||
      normal.starts_with("/usr/local/cuda") || normal.find("/include/kerneldb/") != normal.npos) {
    return std::nullopt;
  }
  if (identity.is_binary) return Path(path).filename();
  std::optional<std::string> found;
  for (const SourceFile& file : identity.files) {
    const std::string tail = ("/" / Path(file.path)).lexically_normal();
    if (normal.ends_with(tail) && file.path.size() > found.value_or("").size()) found = file.path;
  }
  return found;
}

// A frame is "#0 in FUNCTION FILE:LINE", "#0 in FUNCTION (LIBRARY)", or compute-sanitizer's
// "at FUNCTION+0x70 in FILE:LINE". A sanitizer puts an address after the number, and may add a
// column.
std::optional<SourcePlace> PlaceOfCrash(std::string_view log, const Identity& identity) {
  const std::string library = identity.is_binary ? " (" + identity.files.front().path + ")" : "\n";
  for (const std::string& line : Split(log, '\n')) {
    const size_t in = line.find(" in "), at = line.find(" at ");
    const bool is_gpus = line.starts_with("=========") && at < in;
    if (in == line.npos || !(is_gpus || Trim(line).starts_with('#'))) continue;
    const std::string rest = line.substr(in + 4);
    if (rest.ends_with(library)) {
      return SourcePlace{rest.substr(0, rest.size() - library.size()), identity.files.front().path};
    }
    const size_t space = is_gpus                        ? rest.npos
                         : rest.find(" /") != rest.npos ? rest.find(" /")
                                                        : rest.rfind(' ');
    const size_t colon = rest.find(':', space + 1);
    const auto number = LeadingInteger(rest.substr(colon + 1));
    const auto file = OwnFileAt(rest.substr(space + 1, colon - space - 1), identity);
    if (colon == rest.npos || !number || !file) continue;
    const std::string function = is_gpus
                                     ? line.substr(at + 4, std::min(in, line.find("+0x")) - at - 4)
                                     : rest.substr(0, space);
    return SourcePlace{function, *file, number};
  }
  return PlaceOfPythonCrash(log, identity.files);
}

std::optional<std::string> FatalPythonError(std::string_view log) {
  const size_t start = log.rfind(kFatalPythonMark);
  if (start == log.npos) return std::nullopt;
  const std::string_view rest = log.substr(start + kFatalPythonMark.size());
  return std::string(rest.substr(0, rest.find('\n')));
}

}  // namespace kerneldb::engine
