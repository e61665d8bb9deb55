// A file's text. A format is told from its start, or from the document that it holds, which is
// parsed once, and only if some format asks. So a format need not be JSON, nor fit in memory.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/json.h"
#include "base/text_file.h"

namespace kerneldb {

class Content {
 public:
  // In a folder, a file that does not parse is passed over, unless its start has one of the
  // `telltales`, and so was surely meant to be results. A file that `is_named` never is.
  Content(const Path& path, const std::string& name, bool is_named,
          std::span<const std::string_view> telltales, std::function<void(size_t)> on_read);
  ~Content();

  bool is_named() const { return is_named_; }
  // Whether it has something other than JSON, YAML or binary data, as far as is known.
  bool is_plain_text() const;

  // Returns the first 64 KiB, trimmed.
  const std::string& head() const { return head_; }
  std::string_view FirstLine() const { return std::string_view(head_).substr(0, head_.find('\n')); }
  // Returns as much of the start as is worth searching for results that follow other output.
  std::string_view Start();
  // Returns all of the text, unless a document has been read from it.
  TextStream& text() { return text_; }

  // These return null if the file is not such a document. Other programs' YAML is not even parsed,
  // so YAML in a folder must have the `telltale`.
  Json& AsJson();
  Json& AsYaml(std::string_view telltale);
  // These are known after AsJson. The text is kept only if it is no longer than a line may be.
  const std::string& json_text() const { return json_text_; }
  size_t lines_passed_over() const { return lines_passed_over_; }

  // Says what the file is, as far as is known, for the message that it is of no known format.
  std::string Describe() const;
  // Returns a warning if it is named as JSON, but has none. Otherwise it returns "".
  std::string WhyNoJson() const;

 private:
  bool HasTelltale() const;
  size_t StartOfJson();

  std::string name_;
  std::string extension_;
  bool is_named_;
  std::span<const std::string_view> telltales_;
  TextStream text_;
  std::string head_;
  std::unique_ptr<Json> json_, yaml_;
  const char* syntax_ = nullptr;  // "JSON" or "YAML", once the text has been read as that.
  std::string json_text_;
  std::string json_fault_;
  size_t lines_passed_over_ = 0;
};

// Returns "results.json" for "results.json.gz" or "results.json.zst".
Path UncompressedName(const Path& path);
// Returns the extension of that name, in lower case.
std::string ExtensionOf(const Path& path);

}  // namespace kerneldb
