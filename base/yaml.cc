// Reads YAML into the same tree as JSON, for json.h.

#include <nlohmann/json.hpp>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <istream>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

namespace kerneldb {
namespace {

// What a scalar without quotes means in the core schema. The parser finds the nulls itself.
Json PlainScalar(const std::string& text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  if (text.starts_with("0x") || text.starts_with("0o")) {
    uint64_t number = 0;
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(text.data() + 2, end, number, text[1] == 'x' ? 16 : 8);
    return read.ec == std::errc() && read.ptr == end ? Json(number) : Json(text);
  }
  const std::string_view digits = std::string_view(text).substr(text.starts_with('+') ? 1 : 0);
  if (digits.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return text;
  if (const auto integer = ParseInteger(digits)) return *integer;
  if (const auto number = ParseNumber(digits)) return *number;
  return text;
}

// yaml-cpp queues the tokens of a [...] or {...} before it reports the first, so what it may read
// between two events is limited here, before it has taken the memory.
class YamlFeed : public std::streambuf {
 public:
  YamlFeed(std::string_view text, std::string_view name) : rest_(text), name_(name) {}

  void NoteEvent() { depth_ = items_ = 0; }

 private:
  int_type underflow() override {
    constexpr int64_t kMostDepth = 10'000;  // Far over the limit, since quoted brackets count too.
    if (rest_.empty()) return traits_type::eof();
    piece_ = rest_.substr(0, 4096);
    rest_.remove_prefix(piece_.size());
    for (const char c : piece_) {
      depth_ += int{c == '[' || c == '{'} - int{c == ']' || c == '}'};
      items_ += int{c == ',' || c == '[' || c == '{'};
    }
    if (depth_ > kMostDepth) {
      throw Error("{}: nesting deeper than the limit of {}", name_, kMostNesting);
    }
    if (items_ > kMostYamlNodes) {
      throw Error("{}: more than the limit of {}", name_, Count(kMostYamlNodes, "YAML node"));
    }
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    return traits_type::to_int_type(piece_.front());
  }

  std::string_view rest_;
  std::string_view name_;
  std::string piece_;
  int64_t depth_ = 0;
  size_t items_ = 0;
};

class YamlTreeBuilder : public YAML::EventHandler {
 public:
  YamlTreeBuilder(YamlFeed& feed, std::string_view name) : feed_(feed), name_(name) {}

  Json::array_t documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp reports empty documents for ever at a stray comma.
    if (std::exchange(document_start_, mark.pos) == mark.pos) Fail(mark, "not valid YAML");
    anchored_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Put(Start(mark, anchor, nullptr, 0));
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool is_key = !open_.empty() && open_.back().value.is_object() && !open_.back().key;
    const bool is_text = is_key || tag == "!" || tag == "tag:yaml.org,2002:str";
    if (!is_text) RequireNoTag(mark, tag);
    Put(Start(mark, anchor, is_text ? Json(ValidUtf8(text)) : PlainScalar(ValidUtf8(text)),
              text.size()));
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) Fail(mark, "this alias lies within what it refers to");
    const Node& original = found->second;
    Charge(mark, original, expanded_);
    RequireDepth(mark, original.height);
    Put({original.value, mark, YAML::NullAnchor, original.nodes, original.bytes, original.height});
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    Open(mark, tag, anchor, Json::array());
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    Open(mark, tag, anchor, Json::object());
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

  [[noreturn]] void Fail(const YAML::Mark& mark, std::string_view cause) const {
    throw Error("{}: line {}, column {}: {}", name_, mark.line + 1, mark.column + 1, cause);
  }

 private:
  struct Node {
    Json value;
    YAML::Mark mark;
    YAML::anchor_t anchor = YAML::NullAnchor;
    size_t nodes = 1;
    size_t bytes = 0;
    size_t height = 0;
    std::optional<std::string> key;  // Of an open mapping, while its value is awaited.
  };
  struct Budget {
    size_t nodes = 0;
    size_t bytes = 0;
  };

  void Charge(const YAML::Mark& mark, const Node& node, Budget& spent) {
    feed_.NoteEvent();
    if ((spent.nodes += node.nodes) > kMostYamlNodes) {
      Fail(mark, fmt::format("more than the limit of {}, with aliases expanded",
                             Count(kMostYamlNodes, "YAML node")));
    }
    if ((spent.bytes += node.bytes) > kMostDocumentBytes) {
      Fail(mark, fmt::format("larger than the limit of {} MiB, with aliases expanded",
                             kMostDocumentBytes >> 20));
    }
  }
  void RequireDepth(const YAML::Mark& mark, size_t height) const {
    if (open_.size() + height > kMostNesting) {
      Fail(mark, fmt::format("nesting deeper than the limit of {}", kMostNesting));
    }
  }
  void RequireNoTag(const YAML::Mark& mark, const std::string& tag) const {
    if (tag != "?" && !tag.empty()) {
      Fail(mark, fmt::format("the tag {} is not allowed; remove it", Shorten(ValidUtf8(tag), 80)));
    }
  }

  Node Start(const YAML::Mark& mark, YAML::anchor_t anchor, Json value, size_t bytes) {
    Node node{std::move(value), mark, anchor, 1, bytes};
    Charge(mark, node, expanded_);
    return node;
  }
  void Open(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor, Json container) {
    RequireNoTag(mark, tag);
    RequireDepth(mark, 1);
    open_.push_back(Start(mark, anchor, std::move(container), 0));
    open_.back().height = 1;
  }
  void Close() {
    Node node = std::move(open_.back());
    open_.pop_back();
    Put(std::move(node));
  }

  void Put(Node node) {
    if (node.anchor != YAML::NullAnchor) {
      Charge(node.mark, node, kept_);
      anchored_[node.anchor] = node;
    }
    if (open_.empty()) {
      if (!node.value.is_null()) documents.push_back(std::move(node.value));
      return;
    }
    Node& parent = open_.back();
    parent.nodes += node.nodes;
    parent.bytes += node.bytes;
    parent.height = std::max(parent.height, node.height + 1);
    if (parent.value.is_array()) {
      parent.value.push_back(std::move(node.value));
    } else if (parent.key) {
      parent.value[*std::exchange(parent.key, std::nullopt)] = std::move(node.value);
    } else {
      if (!node.value.is_string()) Fail(node.mark, "a key must be text");
      parent.key = node.value.get<std::string>();
      if (!parent.value.contains(*parent.key)) return;
      Fail(node.mark,
           fmt::format("duplicate key \"{}\"; keep one of the two", Shorten(*parent.key, 100)));
    }
  }

  YamlFeed& feed_;
  std::string_view name_;
  int document_start_ = -1;
  std::vector<Node> open_;
  std::map<YAML::anchor_t, Node> anchored_;
  Budget expanded_;
  Budget kept_;  // For the copies in `anchored_`.
};

}  // namespace

Json ParseYaml(std::string_view text, std::string_view name) {
  YamlFeed feed(text, name);
  std::istream stream(&feed);
  YamlTreeBuilder builder(feed, name);
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    builder.Fail(error.mark, "not valid YAML: " + Shorten(ValidUtf8(error.msg), 160));
  }
  if (builder.documents.empty()) throw Error("{}: the file is empty", name);
  return builder.documents.size() == 1 ? std::move(builder.documents.front())
                                       : Json(std::move(builder.documents));
}

}  // namespace kerneldb
