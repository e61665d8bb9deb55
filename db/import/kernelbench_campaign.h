// What an eval_results.json does not say about itself, as far as its folder does.
//
// KernelBench's generator leaves a generation_config.yaml there, and the samples' sources. With
// those, a whole tree of campaigns can be imported as it lies.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "db/import/importer.h"

namespace kerneldb {

struct Campaign {
  int64_t level = 0;
  std::string name;
  std::string host;
  Time observed_at;
  std::string dtype;
  std::map<std::string, std::string> labels;  // `backend` and `model`, if it has a configuration.

  // Without a configuration, a sample's source shows its backend.
  std::map<std::string, std::string> LabelsFor(const std::optional<SourceFile>& source) const;
};

// Throws a UsageError if nothing gives the level, and an Error if two things disagree on it.
Campaign FindCampaign(const ImportFile& file);

// Warns if an earlier folder of the import has the same campaign, whose runs these would displace.
void NoteCampaign(const Campaign& campaign, const std::string& gpu, const ImportFile& file);

}  // namespace kerneldb
