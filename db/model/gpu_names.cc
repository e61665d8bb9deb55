// Names a GPU from the name that its driver gives.

#include "base/text.h"
#include "db/model/specs.h"

namespace kerneldb {
namespace {

struct KnownGpu {
  std::string_view model;
  std::string_view architecture;
};

// These go into digests: a row may be added only for a GPU that is new.
constexpr KnownGpu kKnownGpus[] = {
    {"V100", "sm_70"},          {"T4", "sm_75"},
    {"A100", "sm_80"},          {"A800", "sm_80"},
    {"A30", "sm_80"},           {"A10", "sm_86"},
    {"A10G", "sm_86"},          {"A40", "sm_86"},
    {"RTX A4000", "sm_86"},     {"RTX A5000", "sm_86"},
    {"RTX A6000", "sm_86"},     {"RTX 3060", "sm_86"},
    {"RTX 3070", "sm_86"},      {"RTX 3080", "sm_86"},
    {"RTX 3090", "sm_86"},      {"L4", "sm_89"},
    {"L20", "sm_89"},           {"L40", "sm_89"},
    {"L40S", "sm_89"},          {"RTX 6000 Ada", "sm_89"},
    {"RTX 4060", "sm_89"},      {"RTX 4070", "sm_89"},
    {"RTX 4080", "sm_89"},      {"RTX 4090", "sm_89"},
    {"H100", "sm_90"},          {"H200", "sm_90"},
    {"H800", "sm_90"},          {"H20", "sm_90"},
    {"GH200", "sm_90"},         {"B100", "sm_100"},
    {"B200", "sm_100"},         {"GB200", "sm_100"},
    {"B300", "sm_103"},         {"RTX 5070", "sm_120"},
    {"RTX 5080", "sm_120"},     {"RTX 5090", "sm_120"},
    {"RTX PRO 6000", "sm_120"},
};

// Removes `word` from the front of `name`, if it stands there whole.
bool TakeWord(std::string_view& name, std::string_view word) {
  if (!Lower(name).starts_with(Lower(word))) return false;
  const std::string_view rest = name.substr(word.size());
  if (!rest.empty() && rest.front() != ' ' && rest.front() != '-') return false;
  name = Trim(rest.substr(rest.empty() ? 0 : 1));
  return true;
}

// A name that was pasted, or padded, has no-break spaces or control characters for its spaces.
std::string WithPlainSpaces(std::string_view name) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string plain;
  while (!name.empty()) {
    const bool is_no_break = name.starts_with(kNoBreakSpace);
    const char c = is_no_break || static_cast<unsigned char>(name[0]) < ' ' ? ' ' : name[0];
    if (c != ' ' || !plain.ends_with(' ')) plain += c;
    name.remove_prefix(is_no_break ? kNoBreakSpace.size() : 1);
  }
  return std::string(Trim(plain));
}

}  // namespace

Hardware IdentifyGpu(std::string_view name) {
  constexpr size_t kLongestFormFactor = 100;
  const std::string plain = WithPlainSpaces(name);
  std::string_view rest = name = plain;
  TakeWord(rest, "NVIDIA");
  TakeWord(rest, "Tesla");
  const std::string brand = TakeWord(rest, "GeForce") ? "NVIDIA GeForce " : "NVIDIA ";
  for (const auto& [model, architecture] : kKnownGpus) {
    if (!TakeWord(rest, model)) continue;
    return {"nvidia", brand + std::string(model),
            rest.empty() ? std::nullopt : std::optional(Shorten(rest, kLongestFormFactor)),
            std::string(architecture)};
  }
  const std::string lower = Lower(name);
  const char* vendor = lower.starts_with("nvidia") ? "nvidia"
                       : lower.starts_with("amd")  ? "amd"
                                                   : "unknown";
  return {vendor, name.empty() ? "unknown" : Shorten(name, kLongestName), std::nullopt, "unknown"};
}

}  // namespace kerneldb
