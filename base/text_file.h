// Reads text as people save it, and gives UTF-8 without a byte order mark.
//
// A file may be in UTF-8, or in UTF-16 or UTF-32 of either byte order, with or without a mark, as
// PowerShell's `>` leaves it. Any other bytes are Windows-1252. Every reader of outside files goes
// through here, so that all of them take the same files.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/files.h"

namespace kerneldb {

// Throws an Error, which calls the text `name`, if UTF-16 or UTF-32 is cut short or damaged.
std::string DecodeText(std::string bytes, std::string_view name);

// Reads and decodes a whole file.
std::string ReadTextFile(const Path& path, size_t limit = kMostDocumentBytes);

// The two steps of decoding, for text that arrives in pieces. The first returns the name of the
// kind of UTF-16 or UTF-32 that `bytes` start as, or null. The second converts as far as it can,
// and leaves the rest in `bytes`, where the next piece may complete a character.
const char* WideEncodingOf(std::string_view bytes);
std::string TakeAsUtf8(std::string& bytes, const char* encoding);

inline constexpr size_t kMostLineBytes = size_t{16} << 20;

// It has a type of its own, because a folder of results may hold a log that is still being gzipped.
class DamagedGzip : public Error {
 public:
  using Error::Error;
};

// A text file of any size, read a piece at a time. It may also be compressed with gzip or zstd. A
// view that a method returns lasts until the next call. Every method throws an Error if the file
// cannot be read, or its compression is damaged.
class TextStream {
 public:
  // "-" is standard input. `name` is for messages, and `on_read` is told how many of the file's
  // own bytes have been read so far.
  TextStream(const Path& path, std::string name, std::function<void(size_t)> on_read);
  ~TextStream();

  // Returns the next `bytes`, or as many as are left, without taking them.
  std::string_view Peek(size_t bytes);

  // Returns a line without its end. Throws if it is longer than kMostLineBytes. Lines are never
  // taken for Windows-1252, which only the whole of a file can show.
  std::optional<std::string_view> NextLine();
  size_t line_number() const { return line_number_; }

  // Returns all that is left. Throws if that is more than kMostDocumentBytes.
  std::string ReadDocument();

 private:
  class Decompressor;

  bool Fill();
  std::string_view Unread() const { return std::string_view(text_).substr(taken_); }

  std::string name_;
  std::unique_ptr<Decompressor> bytes_;
  bool is_oversized_ = false;  // For a document, as its size on the disk shows.
  const char* wide_encoding_ = nullptr;
  std::string undecoded_;
  std::string text_;
  size_t taken_ = 0;
  size_t line_number_ = 0;
};

}  // namespace kerneldb
