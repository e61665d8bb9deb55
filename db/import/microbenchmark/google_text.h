// What Google Benchmark packs into text: a benchmark's name, and the date.
#pragma once

#include <optional>
#include <string>

#include "db/import/microbenchmark/cases.h"

namespace kerneldb::microbenchmark {

// A case with its subject, protocol and threads, from a name such as
// "Fixture/Gemm/m:64/128/min_time:0.5/real_time/threads:2". `row` is one of its rows, which tells
// the library's own `threads:2` from an argument that is named so.
Case CaseNamed(const std::string& name, const Json& row);

std::optional<Time> ParseGoogleDate(std::string text);

}  // namespace kerneldb::microbenchmark
