#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "db/store/results.h"
#include "query/cli/command.h"
#include "query/cli/statements.h"

namespace kerneldb::query {
namespace {

std::optional<double> MeasuredNanoseconds(const Invocation& invocation) {
  const std::optional<std::string> text = invocation.Text("measured");
  if (!text) return std::nullopt;
  for (const std::string_view unit : {"ns", "us", "µs", "ms", "s"}) {
    if (!text->ends_with(unit)) continue;
    const auto number = ParseNumber(Trim(text->substr(0, text->size() - unit.size())));
    // To the picosecond, since 1.1 × 1e6 is no whole number in binary.
    const double scale = *NanosecondsPer(unit == "µs" ? "us" : unit);
    const double time = std::round(number.value_or(0) * scale * 1e3) / 1e3;
    if (std::isfinite(time) && time > 0) return time;
  }
  throw UsageError("--measured takes a time above 0 in ns, us, ms or s, such as 5.9ms; not '{}'",
                   *text);
}

Exit Attest(const Invocation& invocation) {
  Statement attestation = ReadStatement(invocation, Topic::kAttestation,
                                        RequiredType(invocation, "type", Topic::kAttestation));
  RequireNote(invocation);
  attestation.measured_ns = MeasuredNanoseconds(invocation);
  StatementRecorder recorder(invocation);
  attestation.run = store::FindRun(recorder.database(), invocation.operands().front()).digest();
  recorder.Add(attestation);
  recorder.Finish(
      fmt::format("Attested to run {}: {}.", attestation.run.Short(), attestation.type));
  return Exit::kDone;
}

const Registration kAttest({
    .name = "attest",
    .purpose = Purpose::kVouch,
    .summary = "Put a reproduction or a note beside a run",
    .details = "TYPE is reproduced, could_not_reproduce, environment_note or regression_observed.\n"
               "An attestation never changes a run's evidence level, rank or staleness.",
    .example = "kerneldb attest 0b55b5f4 --type reproduced --measured 5.9ms --note 'Driver 560'",
    .operands = {"RUN", 1, 1},
    .flags = Flags{{"type", "TYPE", "What you attest to"},
                   {"measured", "TIME", "What you measured, such as 5.9ms"},
                   {"url", "URL", "An https link to your evidence"}} +
             StatementFlags(),
    .run = Attest,
});

}  // namespace
}  // namespace kerneldb::query
