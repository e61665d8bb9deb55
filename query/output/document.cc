#include "query/output/document.h"

#include <nlohmann/json.hpp>

#include "query/output/escape.h"

namespace kerneldb::query {

std::string JsonDocument(const Json& value, Format format) {
  const int indent = format == Format::kJsonl ? -1 : 2;
  return PrintableJson(value.dump(indent, ' ', false, Json::error_handler_t::replace)) + '\n';
}

}  // namespace kerneldb::query
