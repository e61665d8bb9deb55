#include "query/answers/findings.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace kerneldb::query {

namespace {

// With the column names of the views run_profiles, run_hot_spots and run_counters.
Json ProfileObject(const Profile& profile) {
  Json hot_spots = Json::array(), counters = Json::array();
  for (const auto& [function, file, line, share] : profile.hot_spots) {
    hot_spots.push_back(
        {{"file", OrNull(file)}, {"line", OrNull(line)}, {"function", function}, {"share", share}});
  }
  for (const auto& [name, value, unit] : profile.counters) {
    counters.push_back({{"name", name}, {"value", value}, {"unit", unit}});
  }
  return {{"profiler", profile.profiler},
          {"bound", OrNull(profile.bound)},
          {"memory_share", OrNull(profile.memory_share)},
          {"arithmetic_share", OrNull(profile.arithmetic_share)},
          {"hot_spots", hot_spots},
          {"counters", counters},
          {"remarks", profile.remarks}};
}

}  // namespace

Json FindingsObject(const Findings& findings, const std::string& log) {
  Json diagnostics = Json::array(), mismatch;
  for (const auto& [file, line, message] : findings.diagnostics) {
    diagnostics.push_back({{"file", file}, {"line", OrNull(line)}, {"message", message}});
  }
  if (const auto& first = findings.mismatch) {
    mismatch = {{"output", first->output},         {"index", first->index},
                {"actual", OrNull(first->actual)}, {"expected", OrNull(first->expected)},
                {"wrong", first->wrong},           {"compared", first->compared}};
  }
  return {{"stage", OrNull(findings.stage)},
          {"custom_share", OrNull(findings.custom_share)},
          {"diagnostics", diagnostics},
          {"mismatch", mismatch},
          {"operators", findings.operators},
          {"log", ValidUtf8(log)},
          {"profile", findings.profile ? ProfileObject(*findings.profile) : Json()}};
}

}  // namespace kerneldb::query
