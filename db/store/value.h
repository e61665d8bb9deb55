// One cell of a row.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace kerneldb::store {

using Value = std::variant<std::monostate, int64_t, double, std::string>;

}  // namespace kerneldb::store
