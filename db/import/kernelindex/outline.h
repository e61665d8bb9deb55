// Finds the members of a JSON object's outer levels without parsing their values. Most of a catalog
// line repeats the line before or is of no use, and parsing it all would take most of the import.
#pragma once

#include <string_view>
#include <vector>

namespace kerneldb::kernelindex {

struct RawMember {
  std::string_view parent;  // The key of the object that it is in; empty at the top.
  std::string_view key;
  std::string_view value;  // As written.
};

// Replaces `members` with those down to `levels` deep. Returns false unless `text` is one object,
// well formed so far; below that, only quotes and brackets are followed.
bool OutlineJson(std::string_view text, int levels, std::vector<RawMember>& members);

}  // namespace kerneldb::kernelindex
