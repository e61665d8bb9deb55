// Writes runs as a bundle, a piece at a time. db/import/manifest/bundle.h describes the format.
#pragma once

#include <functional>
#include <string_view>

#include "db/store/selection.h"

namespace kerneldb::query {

enum class BundleForm {
  kDocument,
  kLines,  // JSON Lines, which may be of any size.
  kPlain,  // Nothing but what KernelIndex's submission document has.
};

void WriteBundle(const store::Database& database, const store::Selection& selection,
                 BundleForm form, const std::function<void(std::string_view)>& write);

}  // namespace kerneldb::query
