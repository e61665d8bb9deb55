#include "query/analysis/trust_sections.h"

#include <fmt/core.h>

#include "db/model/quantity.h"
#include "db/model/text.h"

namespace kerneldb::query {
namespace {

std::string EvidenceMeaning(std::string_view level) {
  if (level == "reported") {
    return "Reported: the source's digest or the raw samples are not on record.";
  }
  if (level == "reproducible") {
    return "Reproducible: its source's digest, protocol, environment and raw samples are on "
           "record.";
  }
  if (level == "verified") return "Verified: reproducible, and signed by a trusted key.";
  return "Replicated: verified, and a like run signed by a second trusted key agrees within 5%.";
}

PageSection EvidenceSection(const RunPage& page) {
  PageSection section{"Evidence", {}, {EvidenceMeaning(page.result.evidence)}};
  for (const auto& [fingerprint, name, revoked, holds] : page.signers) {
    const char* standing = !holds    ? "the signature does not hold; run `kerneldb verify`"
                           : !name   ? "not trusted here"
                           : revoked ? "revoked"
                                     : "trusted";
    section.facts.emplace_back("signed by", fmt::format("{}key {} · {}", name ? *name + " · " : "",
                                                        fingerprint.Short(), standing));
  }
  return section;
}

std::pair<std::string, std::string> RemarkFact(const store::Remark& remark) {
  const Statement& said = remark.statement;
  std::vector<std::string> parts = {FormatDate(said.created_at)};
  if (said.topic == Topic::kFlag) {
    parts.push_back(fmt::format("flag {}, {}", remark.id, remark.resolved ? "resolved" : "open"));
  }
  if (said.resolves) parts.push_back("flag " + said.resolves->Short());
  if (said.author) parts.push_back("by " + *said.author);
  if (said.signature) {
    parts.push_back(remark.signed_by ? "signed by " + *remark.signed_by : "signature not trusted");
  }
  if (said.measured_ns) parts.push_back("measured " + FormatDuration(*said.measured_ns));
  if (said.url) parts.push_back(*said.url);
  // Last, and in quotes, so that it cannot pass for one of the parts above.
  if (!said.note.empty()) parts.push_back("“" + said.note + "”");
  return {said.type, Join(parts, " · ")};
}

}  // namespace

std::vector<PageSection> TrustSections(const RunPage& page) {
  PageSection attestations{"Replications and notes"};
  PageSection flags{"Reported issues"};
  PageSection retractions{"Retractions"};
  for (const store::Remark& remark : page.remarks) {
    const Topic topic = remark.statement.topic;
    PageSection& section = topic == Topic::kAttestation  ? attestations
                           : topic == Topic::kRetraction ? retractions
                                                         : flags;
    section.facts.push_back(RemarkFact(remark));
  }
  attestations.sentences = {attestations.facts.empty()
                                ? "No attestations yet."
                                : "Attestations never change the evidence level or the rank."};
  std::vector<PageSection> sections = {EvidenceSection(page), attestations};
  if (!flags.facts.empty()) sections.push_back(flags);
  if (!retractions.facts.empty()) sections.push_back(retractions);
  return sections;
}

}  // namespace kerneldb::query
