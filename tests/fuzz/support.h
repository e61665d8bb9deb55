// What the fuzz targets share.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "db/model/record.h"

namespace kerneldb::fuzz {

// What `parse` returns, or nothing if it refuses its input.
template <class Parse>
auto Accepted(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return std::make_optional(parse());
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Throws what is no Error, and so cannot pass for a refusal.
void Require(bool holds, std::string_view property);

// The record, once exported, can be imported again under the same digest.
void RequireImportable(const Record& record);

// A file that holds `bytes` until the next call.
std::filesystem::path FileOf(std::string_view bytes);

}  // namespace kerneldb::fuzz
