// What the runner found out about an implementation, in a form that a program can act on.
//
// A failure's message says the same things in a sentence. KernelIndex's schema has no place for
// them, so they are among a run's notes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/model/profile.h"

namespace kerneldb {

// The steps at which an implementation can fail, in their order.
inline constexpr const char* kCompileStage = "compile";
inline constexpr const char* kLoadStage = "load";
inline constexpr const char* kSetupStage = "setup";
inline constexpr const char* kCheckStage = "check";
inline constexpr const char* kTimingStage = "timing";

// An error, at a place in the user's own source.
struct Diagnostic {
  std::string file;  // As the implementation's record names it.
  std::optional<int64_t> line;
  std::string message;

  bool operator==(const Diagnostic&) const = default;
};

// The first wrong element of a call's outputs.
struct WrongElement {
  std::string output;
  std::vector<int64_t> index;  // One number for each axis.
  // JSON cannot hold a value that is not finite, so that is left out.
  std::optional<double> actual;
  std::optional<double> expected;
  int64_t wrong = 0;  // How many elements were, of those compared.
  int64_t compared = 0;
};

struct Findings {
  // Only a failure has these.
  std::optional<std::string> stage;
  std::vector<Diagnostic> diagnostics;
  std::optional<WrongElement> mismatch;

  // These tell what ran in one call, and only an implementation that passed has them.
  std::map<std::string, int64_t> operators;  // How often it called each of PyTorch's.
  std::optional<double> custom_share;        // Of its computing time, that in kernels of its own.
  std::optional<Profile> profile;
};

// These are for codec.h.

void Members(auto& json, Diagnostic& diagnostic) {
  json("file", diagnostic.file);
  json("line", diagnostic.line);
  json("message", diagnostic.message);
}

void Members(auto& json, WrongElement& element) {
  json("actual", element.actual);
  json("compared", element.compared);
  json("expected", element.expected);
  json("index", element.index);
  json("output", element.output);
  json("wrong", element.wrong);
}

void Members(auto& json, Findings& findings) {
  json("customShare", findings.custom_share);
  json.UnlessEmpty("diagnostics", findings.diagnostics);
  json("mismatch", findings.mismatch);
  json.UnlessEmpty("operators", findings.operators);
  json("profile", findings.profile);
  json("stage", findings.stage);
}

}  // namespace kerneldb
