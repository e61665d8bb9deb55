// Canonical JSON, appended to a string. Every stored run is hashed, so its text is written
// directly, with no tree or temporary between.
#pragma once

#include <string>
#include <string_view>

namespace kerneldb {

// See CanonicalNumber and CanonicalString.
void AppendNumber(std::string& out, double value);
void AppendString(std::string& out, std::string_view text);

// Writes an object's braces, commas and keys. The caller adds the members in the canonical order.
class ObjectText {
 public:
  explicit ObjectText(std::string& out) : out_(out) { out_ += '{'; }

  // Returns the string to append the member's value to.
  std::string& Key(std::string_view key) {
    if (!is_empty_) out_ += ',';
    is_empty_ = false;
    AppendString(out_, key);
    return out_ += ':';
  }
  void End() { out_ += '}'; }

 private:
  std::string& out_;
  bool is_empty_ = true;
};

}  // namespace kerneldb
