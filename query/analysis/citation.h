// How to refer to a run so that a reader finds that very record.
#pragma once

#include <optional>
#include <string>

#include "db/store/result.h"

namespace kerneldb::query {

struct Citation {
  std::string permalink;  // BASE/runs/<run_id>.html, else urn:sha256:<hex>
  // Each has the permalink, the digest and the access date. Only `text` still needs escaping.
  std::string text;
  std::string bibtex;
  std::string markdown;
};

// `base_url` is where the report is published.
Citation Cite(const store::Result& run, const std::optional<std::string>& base_url, Time accessed);

}  // namespace kerneldb::query
