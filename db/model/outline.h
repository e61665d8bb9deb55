// Finds the members of a JSON object's outer levels without parsing their values. Where only a few
// are wanted, parsing them all would take most of an import.
#pragma once

#include <string_view>
#include <vector>

namespace kerneldb {

struct RawMember {
  std::string_view parent;  // The key of the object that it is in; empty at the top.
  std::string_view key;
  std::string_view value;  // As written.
};

// Replaces `members` with those down to `levels` deep. Returns false unless `text` is one object,
// well formed so far; below that, only quotes and brackets are followed.
bool OutlineJson(std::string_view text, int levels, std::vector<RawMember>& members);

}  // namespace kerneldb
