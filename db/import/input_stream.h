// A file to import, as UTF-8 text read a piece at a time: zstd, UTF-16 and UTF-32 are undone.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace kerneldb {

inline constexpr size_t kMostLineBytes = size_t{16} << 20;

// A view that it returns lasts until its next call.
class InputStream {
 public:
  // "-" is standard input. `name` is for messages, and `on_read` is told how many of the file's
  // own bytes have been read so far.
  InputStream(const std::filesystem::path& path, std::string name,
              std::function<void(size_t)> on_read);
  ~InputStream();

  // The next `bytes`, or as many as are left, without taking them.
  std::string_view Peek(size_t bytes);

  // Without its line end. Throws if it is longer than kMostLineBytes.
  std::optional<std::string_view> NextLine();
  size_t line_number() const { return line_number_; }

  // All that is left. Throws if that is more than kMostDocumentBytes.
  std::string ReadDocument();

 private:
  class Source;

  bool Fill();
  std::string_view Unread() const { return std::string_view(text_).substr(taken_); }
  void RequireAllDecoded() const;

  std::string name_;
  std::unique_ptr<Source> source_;
  const char* wide_encoding_ = nullptr;
  std::string undecoded_;
  std::string text_;
  size_t taken_ = 0;
  size_t line_number_ = 0;
};

}  // namespace kerneldb
