#include "db/model/outline.h"

namespace kerneldb {
namespace {

class Outliner {
 public:
  Outliner(std::string_view text, std::vector<RawMember>& members)
      : text_(text), members_(members) {}

  bool Object(std::string_view parent, int levels) {
    if (!Accept('{')) return false;
    if (Accept('}')) return true;
    do {
      if (Next() != '"') return false;
      const size_t key_start = at_ + 1;
      if (!SkipString()) return false;
      const std::string_view key = text_.substr(key_start, at_ - 1 - key_start);
      if (!Accept(':')) return false;
      const bool descends = Next() == '{' && levels > 1;
      const size_t start = at_;
      if (!(descends ? Object(key, levels - 1) : SkipValue())) return false;
      members_.push_back({parent, key, text_.substr(start, at_ - start)});
    } while (Accept(','));
    return Accept('}');
  }

  bool AtEnd() { return Next() == '\0' && at_ == text_.size(); }

 private:
  static bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

  // The next character that is no space, which it does not take.
  char Next() {
    while (at_ < text_.size() && IsSpace(text_[at_])) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool Accept(char c) {
    if (Next() != c) return false;
    ++at_;
    return true;
  }

  bool SkipString() {
    while ((at_ = text_.find('"', at_ + 1)) != std::string_view::npos) {
      const size_t backslashes = at_ - 1 - text_.find_last_not_of('\\', at_ - 1);
      if (backslashes % 2 == 0) break;
    }
    return at_++ != std::string_view::npos;
  }

  bool SkipValue() {
    const size_t start = at_;
    for (size_t depth = 0; at_ < text_.size();) {
      const char c = text_[at_];
      const bool closes = c == '}' || c == ']';
      if (depth == 0 && (closes || c == ',' || IsSpace(c))) return at_ > start;
      if (c == '"') {
        if (!SkipString()) return false;
        continue;
      }
      if (c == '{' || c == '[') ++depth;
      if (closes) --depth;
      ++at_;
    }
    return false;
  }

  std::string_view text_;
  std::vector<RawMember>& members_;
  size_t at_ = 0;
};

}  // namespace

bool OutlineJson(std::string_view text, int levels, std::vector<RawMember>& members) {
  members.clear();
  Outliner outliner(text, members);
  return outliner.Object("", levels) && outliner.AtEnd();
}

}  // namespace kerneldb
