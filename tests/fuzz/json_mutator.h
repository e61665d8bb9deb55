// Changes JSON as a tree. Few changes to its bytes get past the parser, and none past a digest.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kerneldb::fuzz {

// Changes one value of a JSON document or of JSON Lines, and then the digests that refer to what
// changed. Nothing if the text is neither.
std::optional<std::string> MutateJson(std::string_view text, unsigned seed);

}  // namespace kerneldb::fuzz
