#include "base/text_file.h"

#include <fcntl.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <cstring>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb {
namespace {

constexpr std::string_view kByteOrderMark = "\uFEFF";
constexpr size_t kPieceBytes = size_t{1} << 16;
constexpr size_t kDetectedBytes = 32;

std::string FromNarrow(std::string bytes) {
  return IsUtf8(bytes) ? std::move(bytes) : TakeAsUtf8(bytes, "windows-1252");
}

void RequireAllDecoded(std::string_view left, std::string_view name, const char* encoding) {
  if (left.empty()) return;
  throw Error("{}: starts as {} text, but is cut short or is no text", name, encoding);
}

}  // namespace

// ICU's first choice among all encodings cannot be taken: for English in valid UTF-8 with one "µ"
// it is Latin-1, and the "µ" would enter a digest as "Âµ". So ICU decides only what validity
// cannot.
const char* WideEncodingOf(std::string_view bytes) {
  constexpr int kConfidenceInAnyBytes = 10;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  const std::string_view head = bytes.substr(0, kDetectedBytes);
  ucsdet_setText(detector.getAlias(), head.data(), head.size(), &status);
  int count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, count)) {
    const std::string_view name = ucsdet_getName(match, &status);
    if (ucsdet_getConfidence(match, &status) <= kConfidenceInAnyBytes) break;
    if (name.starts_with("UTF-16") || name.starts_with("UTF-32")) {
      return ucsdet_getName(match, &status);
    }
  }
  return nullptr;
}

std::string TakeAsUtf8(std::string& bytes, const char* encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(encoding, &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  std::string text;
  size_t taken = 0;
  for (const char* next = bytes.data(); taken < bytes.size(); taken = next - bytes.data()) {
    const UChar32 character =
        ucnv_getNextUChar(converter.getAlias(), &next, bytes.data() + bytes.size(), &status);
    if (U_FAILURE(status)) break;
    std::array<char, U8_MAX_LENGTH> encoded;
    size_t length = 0;
    U8_APPEND_UNSAFE(encoded, length, character);
    text.append(encoded.data(), length);
  }
  bytes.erase(0, taken);
  return text;
}

std::string DecodeText(std::string bytes, std::string_view name) {
  if (const char* encoding = WideEncodingOf(bytes)) {
    std::string text = TakeAsUtf8(bytes, encoding);
    RequireAllDecoded(std::exchange(bytes, std::move(text)), name, encoding);
  }
  std::string_view unmarked = bytes;
  while (unmarked.starts_with(kByteOrderMark)) unmarked.remove_prefix(kByteOrderMark.size());
  bytes.erase(0, bytes.size() - unmarked.size());
  return FromNarrow(std::move(bytes));
}

std::string ReadTextFile(const Path& path, size_t limit) {
  return DecodeText(ReadFile(path, limit), path.string());
}

// zlib reads the file: it undoes gzip, and passes any other bytes on as they are.
class TextStream::Decompressor {
 public:
  Decompressor(const Path& path, const std::string& name, std::function<void(size_t)> on_read)
      : name_(name),
        on_read_(std::move(on_read)),
        file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path.c_str(), "re"), gzclose) {
    if (!file_) throw Error("{}: {}", name_, std::strerror(errno));
    ReadPiece();
    // A frame, or the skippable frame that pzstd writes first.
    if (piece_.starts_with("\x28\xB5\x2F\xFD") || piece_.starts_with("\x50\x2A\x4D\x18")) {
      zstd_.reset(ZSTD_createDCtx());
    }
  }

  // Returns false at the end.
  bool AppendTo(std::string& bytes) {
    if (zstd_) return AppendFromZstd(bytes);
    bytes += piece_;
    const bool had_more = !piece_.empty();
    ReadPiece();
    return had_more;
  }

 private:
  [[noreturn]] void Refuse(const char* compression, bool is_truncated) const {
    throw Error("{}: the {} data {}; copy it again", name_, compression,
                is_truncated ? "ends too early, so the file is truncated" : "is damaged");
  }

  void ReadPiece() {
    std::array<char, kPieceBytes> buffer;  // Not cleared: most files are far smaller.
    const int count = gzread(file_.get(), buffer.data(), buffer.size());
    int fault = Z_OK;
    gzerror(file_.get(), &fault);
    if (fault == Z_ERRNO) throw Error("{}: {}", name_, std::strerror(errno));
    if (fault != Z_OK) Refuse("gzip", fault == Z_BUF_ERROR);
    piece_.assign(buffer.data(), count);
    compressed_ = {piece_.data(), piece_.size(), 0};
    if (count > 0) on_read_(std::max<z_off_t>(gzoffset(file_.get()), 0));  // A pipe has no offset.
  }

  bool AppendFromZstd(std::string& bytes) {
    const size_t start = bytes.size();
    bytes.resize(start + kPieceBytes);
    ZSTD_outBuffer out{bytes.data() + start, kPieceBytes, 0};
    while (out.pos == 0) {
      if (compressed_.pos == compressed_.size) ReadPiece();
      if (piece_.empty() && frame_is_whole_) break;
      const size_t wanted = ZSTD_decompressStream(zstd_.get(), &out, &compressed_);
      if (ZSTD_isError(wanted) != 0) Refuse("zstd", false);
      frame_is_whole_ = wanted == 0;
      if (piece_.empty() && out.pos == 0 && !frame_is_whole_) Refuse("zstd", true);
    }
    bytes.resize(start + out.pos);
    return out.pos > 0;
  }

  const std::string& name_;
  std::function<void(size_t)> on_read_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string piece_;
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
  ZSTD_inBuffer compressed_{};
  bool frame_is_whole_ = false;
};

TextStream::TextStream(const Path& path, std::string name, std::function<void(size_t)> on_read)
    : name_(std::move(name)),
      bytes_(std::make_unique<Decompressor>(path, name_, std::move(on_read))) {
  std::error_code no_size;
  const size_t size = file_size(path, no_size);
  is_oversized_ = !no_size && size > kMostDocumentBytes;
  wide_encoding_ = WideEncodingOf(Peek(kDetectedBytes));
  if (wide_encoding_ != nullptr) {
    undecoded_ = std::move(text_);
    text_ = TakeAsUtf8(undecoded_, wide_encoding_);
  }
  while (Peek(kByteOrderMark.size()) == kByteOrderMark) taken_ += kByteOrderMark.size();
}

TextStream::~TextStream() = default;

// What cannot be decoded ends the text. That is an error only to those who read so far, since any
// binary file may start as UTF-16 does.
bool TextStream::Fill() {
  constexpr size_t kWidestCharacter = 4;
  text_.erase(0, std::exchange(taken_, 0));
  if (wide_encoding_ == nullptr) return bytes_->AppendTo(text_);
  if (undecoded_.size() >= kWidestCharacter || !bytes_->AppendTo(undecoded_)) return false;
  text_ += TakeAsUtf8(undecoded_, wide_encoding_);
  return true;
}

std::string_view TextStream::Peek(size_t bytes) {
  while (Unread().size() < bytes && Fill()) continue;
  return Unread().substr(0, bytes);
}

std::optional<std::string_view> TextStream::NextLine() {
  size_t end = Unread().find('\n');
  while (end == std::string_view::npos && Unread().size() <= kMostLineBytes) {
    const size_t searched = Unread().size();
    if (!Fill()) {
      RequireAllDecoded(undecoded_, name_, wide_encoding_);
      break;
    }
    end = Unread().find('\n', searched);
  }
  if (Unread().empty()) return std::nullopt;
  const std::string_view line = Unread().substr(0, end);
  ++line_number_;
  if (line.size() > kMostLineBytes) {
    throw Error("{}: line {} is longer than the limit of {} MiB", name_, line_number_,
                kMostLineBytes >> 20);
  }
  taken_ += line.size() + (end == std::string_view::npos ? 0 : 1);
  return line;
}

std::string TextStream::ReadDocument() {
  if (is_oversized_ || Peek(kMostDocumentBytes + 1).size() > kMostDocumentBytes) {
    throw Error("{}: larger than the limit of {} MiB", name_, kMostDocumentBytes >> 20);
  }
  RequireAllDecoded(undecoded_, name_, wide_encoding_);
  text_.erase(0, std::exchange(taken_, 0));
  return FromNarrow(std::exchange(text_, {}));
}

}  // namespace kerneldb
