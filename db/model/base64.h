// Base64 with the standard alphabet and padding, on one line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kerneldb {

std::string ToBase64(std::string_view bytes);
// Nothing unless `text` is what ToBase64 would write.
std::optional<std::string> FromBase64(std::string_view text);

}  // namespace kerneldb
