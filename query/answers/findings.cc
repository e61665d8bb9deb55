#include "query/answers/findings.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace kerneldb::query {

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
  return {{"stage", OrNull(findings.stage)}, {"custom_share", OrNull(findings.custom_share)},
          {"diagnostics", diagnostics},      {"mismatch", mismatch},
          {"operators", findings.operators}, {"log", ValidUtf8(log)}};
}

}  // namespace kerneldb::query
