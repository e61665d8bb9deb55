#include "base/text_file.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unistd.h>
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

// Bytes that Windows-1252 does not define show that the text is UTF-8 with a stray byte.
std::string FromNarrow(std::string bytes) {
  if (IsUtf8(bytes)) return bytes;
  const bool is_western = bytes.find_first_of("\x81\x8D\x8F\x90\x9D") == bytes.npos;
  return is_western ? TakeAsUtf8(bytes, "windows-1252") : ValidUtf8(bytes);
}

void RequireAllDecoded(std::string_view left, std::string_view name, const char* encoding) {
  if (left.empty()) return;
  throw Error("{}: starts as {} text, but is cut short or is no text", name, encoding);
}

}  // namespace

// ICU is asked only about UTF-16 and UTF-32. Among all encodings it would choose Latin-1 for
// English in valid UTF-8 with one "µ", which would then enter a digest as "Âµ".
//
// It may also guess the wrong byte order, since "─" (U+2500) with its bytes swapped is "%". Every
// format that kerneldb reads starts with ASCII or a byte order mark, so a guess counts only if the
// text that it gives starts so.
const char* WideEncodingOf(std::string_view bytes) {
  constexpr int kConfidenceInAnyBytes = 10;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  const std::string head(bytes.substr(0, kDetectedBytes));
  ucsdet_setText(detector.getAlias(), head.data(), head.size(), &status);
  int count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, count)) {
    const char* name = ucsdet_getName(match, &status);
    if (ucsdet_getConfidence(match, &status) <= kConfidenceInAnyBytes) break;
    if (std::strstr(name, "UTF-16") == nullptr && std::strstr(name, "UTF-32") == nullptr) continue;
    std::string start = head;
    const std::string text = TakeAsUtf8(start, name);
    if (text.starts_with(kByteOrderMark) || (!text.empty() && U8_IS_SINGLE(text[0]))) return name;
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

// Gives a file's bytes, with gzip or zstd undone. Either may have several frames, one after
// another. Anything else after a frame is damage: zlib's own gzread would drop it without a word.
class TextStream::Decompressor {
 public:
  Decompressor(const Path& path, const std::string& name, std::function<void(size_t)> on_read)
      : name_(name),
        on_read_(std::move(on_read)),
        file_(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"),
              std::fclose) {
    constexpr int kGzipWindowBits = 16 + MAX_WBITS;
    if (!file_) throw Error("{}: {}", name_, std::strerror(errno));
    ReadPiece();
    if (unread_.starts_with("\x1F\x8B")) {
      gzip_.reset(&gzip_state_);
      inflateInit2(gzip_.get(), kGzipWindowBits);
    }
    // A frame, or the skippable frame that pzstd writes first.
    if (unread_.starts_with("\x28\xB5\x2F\xFD") || unread_.starts_with("\x50\x2A\x4D\x18")) {
      zstd_.reset(ZSTD_createDCtx());
    }
  }

  // Returns false at the end.
  bool AppendTo(std::string& bytes) {
    const size_t start = bytes.size();
    while (bytes.size() == start) {
      const bool is_at_end = unread_.empty() && !ReadPiece();
      if (is_at_end && !is_in_frame_) return false;
      bytes += gzip_ ? FromGzip() : zstd_ ? FromZstd() : std::exchange(unread_, {});
      if (is_at_end && is_in_frame_ && bytes.size() == start) {
        Refuse("ends too early, so the file is truncated");
      }
    }
    return true;
  }

 private:
  [[noreturn]] void Refuse(std::string_view fault) const {
    if (gzip_) throw DamagedGzip("{}: the gzip data {}; copy it again", name_, fault);
    throw Error("{}: the zstd data {}; copy it again", name_, fault);
  }

  bool ReadPiece() {
    unread_ = {read_.data(), std::fread(read_.data(), 1, read_.size(), file_.get())};
    if (std::ferror(file_.get()) != 0) throw Error("{}: {}", name_, std::strerror(errno));
    on_read_(bytes_read_ += unread_.size());
    return !unread_.empty();
  }

  std::string_view FromGzip() {
    if (!is_in_frame_) inflateReset(gzip_.get());
    gzip_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(unread_.data()));
    gzip_->avail_in = unread_.size();
    gzip_->next_out = reinterpret_cast<Bytef*>(unpacked_.data());
    gzip_->avail_out = unpacked_.size();
    const int result = inflate(gzip_.get(), Z_NO_FLUSH);
    if (result < 0 && result != Z_BUF_ERROR) {
      Refuse(fmt::format("is damaged ({})", gzip_->msg != nullptr ? gzip_->msg : zError(result)));
    }
    is_in_frame_ = result != Z_STREAM_END;
    unread_.remove_prefix(unread_.size() - gzip_->avail_in);
    return {unpacked_.data(), unpacked_.size() - gzip_->avail_out};
  }

  std::string_view FromZstd() {
    ZSTD_inBuffer in{unread_.data(), unread_.size(), 0};
    ZSTD_outBuffer out{unpacked_.data(), unpacked_.size(), 0};
    const size_t wanted = ZSTD_decompressStream(zstd_.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0) {
      Refuse(fmt::format("is damaged ({})", ZSTD_getErrorName(wanted)));
    }
    is_in_frame_ = wanted != 0;
    unread_.remove_prefix(in.pos);
    return {unpacked_.data(), out.pos};
  }

  const std::string& name_;
  std::function<void(size_t)> on_read_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::array<char, kPieceBytes> read_, unpacked_;  // Not cleared, since most files are far smaller.
  std::string_view unread_;
  size_t bytes_read_ = 0;
  bool is_in_frame_ = false;
  z_stream gzip_state_{};
  std::unique_ptr<z_stream, int (*)(z_stream*)> gzip_{nullptr, inflateEnd};
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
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
