#include "engine/worker/symbols.h"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/error.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/worker/disturbance.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

std::string Demangled(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name && symbol.starts_with("_Z") ? name.get() : symbol;
}

bool IsSystemLibrary(const std::string& path) {
  return path.starts_with("/lib") || path.starts_with("/usr/lib");
}

bool IsOwnFrame(std::string_view line) {
  return Trim(line).starts_with('#') &&
         std::ranges::any_of(
             std::array{"kerneldb::internal::", "kerneldb::worker::", "-worker+", "__libc_start"},
             [&](const char* mark) { return line.find(mark) != line.npos; });
}

// For each address it prints that, and then a function and a "file:line" for each place.
std::map<uint64_t, std::vector<SourcePlace>> AskAddr2line(const Path& library,
                                                          std::span<const uint64_t> offsets) try {
  constexpr double kTimeoutSeconds = 30;
  std::vector<std::string> command = {"addr2line", "-aCfi", "-e", library};
  for (const uint64_t offset : offsets) command.push_back(fmt::format("{:#x}", offset));
  const std::vector<std::string> lines = Split(RunToEnd({command}, kTimeoutSeconds).output, '\n');

  std::map<uint64_t, std::vector<SourcePlace>> found;
  std::vector<SourcePlace>* places = nullptr;
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].starts_with("0x")) {
      places = &found[std::strtoull(lines[i].c_str(), nullptr, 16)];
    } else if (places != nullptr && !lines[i].starts_with("addr2line:")) {
      const std::string function = lines[i].substr(0, lines[i].find(" [clone "));
      const std::string& place = lines[++i];
      const size_t colon = place.rfind(':');
      const std::optional<int64_t> line = LeadingInteger(place.substr(colon + 1));
      if (line > 0) {
        places->push_back({function, place.substr(0, colon), line});
      } else if (function != "??") {
        places->push_back({function, library.filename()});
      }
    }
  }
  return found;
} catch (const Error&) {
  return {};  // It is not installed. Exported functions are still named.
}

// Those of the worker or the interpreter, and all that called them, would tell the user nothing.
std::string NameFrames(std::vector<CodeAddress> frames) {
  const auto is_outer = [](const CodeAddress& frame) {
    const std::string name = frame.library.filename();
    return name.ends_with("-worker") || name.starts_with("python") || name.starts_with("libpython");
  };
  frames.erase(std::ranges::find_if(frames, is_outer), frames.end());
  std::string named = frames.empty() ? "" : "It crashed at:\n";
  for (int number = 0; const std::vector<SourcePlace>& places : PlacesOf(frames)) {
    for (const auto& [function, file, line] : places) {
      const std::string place = line ? fmt::format("{}:{}", file, *line) : "(" + file + ")";
      const std::string frame = fmt::format("    #{} in {} {}\n", number++, function, place);
      if (!IsOwnFrame(frame)) named += frame;
    }
  }
  return named;
}

}  // namespace

std::vector<std::vector<SourcePlace>> PlacesOf(std::span<const CodeAddress> addresses) {
  constexpr size_t kAtOnce = 40;  // A process's output is kept whole only while it is short.
  std::map<Path, std::vector<uint64_t>> offsets;
  for (const CodeAddress& each : addresses) {
    if (!IsSystemLibrary(each.library)) offsets[each.library].push_back(each.offset);
  }
  std::map<Path, std::map<uint64_t, std::vector<SourcePlace>>> found;
  for (const auto& [library, list] : offsets) {
    for (size_t i = 0; i < list.size(); i += kAtOnce) {
      found[library].merge(
          AskAddr2line(library, std::span(list).subspan(i, std::min(kAtOnce, list.size() - i))));
    }
  }
  std::vector<std::vector<SourcePlace>> places;
  for (const auto& [library, offset, symbol] : addresses) {
    std::vector<SourcePlace>& own = places.emplace_back(found[library][offset]);
    if (own.empty()) own.push_back({symbol.empty() ? "?" : Demangled(symbol), library.filename()});
  }
  return places;
}

std::string WithFramesNamed(const std::string& log) {
  const bool has_report = StartOfReport(log) != log.npos && log.find("    #0 ") != log.npos;
  if (!has_report && log.find(kFrameMark) == log.npos) return log;
  std::string named;
  std::vector<CodeAddress> frames;
  for (const std::string& line : Split(log.substr(0, log.find("Shadow bytes around")), '\n')) {
    const std::vector<std::string> fields = Split(line, '\t');
    if (fields.size() == 4 && fields[0] == kFrameMark) {
      frames.push_back({fields[3], std::strtoull(fields[1].c_str(), nullptr, 16), fields[2]});
    } else if (!line.empty() && !IsOwnFrame(line)) {
      named += NameFrames(std::exchange(frames, {})) + line + '\n';
    }
  }
  return named + NameFrames(frames);
}

}  // namespace kerneldb::engine
