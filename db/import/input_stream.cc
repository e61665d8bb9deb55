#include "db/import/input_stream.h"

#include <sys/stat.h>
#include <zstd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "db/import/text_file.h"
#include "db/model/error.h"

namespace kerneldb {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 16;

// A frame, or the skippable frame that pzstd writes first.
bool StartsAsZstd(std::string_view bytes) {
  return bytes.starts_with("\x28\xB5\x2F\xFD") || bytes.starts_with("\x50\x2A\x4D\x18");
}

int CloseUnlessStdin(std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }

}  // namespace

// The file's bytes, decompressed.
class InputStream::Source {
 public:
  Source(const std::filesystem::path& path, const std::string& name,
         std::function<void(size_t)> on_read)
      : name_(name),
        on_read_(std::move(on_read)),
        file_(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"), CloseUnlessStdin) {
    if (!file_) throw Error("{}: {}", name_, std::strerror(errno));
    std::setbuf(file_.get(), nullptr);  // It is read in large pieces.
    ReadPiece();
    if (StartsAsZstd(piece_)) zstd_.reset(ZSTD_createDCtx());
  }

  // 0 for a pipe.
  size_t FileSize() const {
    struct stat status{};
    return fstat(fileno(file_.get()), &status) == 0 ? status.st_size : 0;
  }

  // Returns false at the end.
  bool AppendTo(std::string& bytes) {
    if (zstd_) return Decompress(bytes);
    bytes += piece_;
    const bool had_more = !piece_.empty();
    ReadPiece();
    return had_more;
  }

 private:
  void ReadPiece() {
    std::array<char, kPieceBytes> buffer;  // Not cleared: most files are far smaller.
    const bool has_ended = std::feof(file_.get()) != 0;
    piece_.assign(buffer.data(),
                  has_ended ? 0 : std::fread(buffer.data(), 1, buffer.size(), file_.get()));
    if (std::ferror(file_.get()) != 0) throw Error("{}: {}", name_, std::strerror(errno));
    compressed_ = {piece_.data(), piece_.size(), 0};
    on_read_(bytes_read_ += piece_.size());
  }

  bool Decompress(std::string& bytes) {
    const size_t start = bytes.size();
    bytes.resize(start + kPieceBytes);
    ZSTD_outBuffer out{bytes.data() + start, kPieceBytes, 0};
    while (out.pos == 0) {
      if (compressed_.pos == compressed_.size) ReadPiece();
      if (piece_.empty() && frame_is_whole_) break;
      const size_t wanted = ZSTD_decompressStream(zstd_.get(), &out, &compressed_);
      if (ZSTD_isError(wanted) != 0) {
        throw Error("{}: the zstd data is damaged ({}); copy it again", name_,
                    ZSTD_getErrorName(wanted));
      }
      frame_is_whole_ = wanted == 0;
      if (piece_.empty() && out.pos == 0 && !frame_is_whole_) {
        throw Error("{}: the zstd data ends too early, so the file is truncated; copy it again",
                    name_);
      }
    }
    bytes.resize(start + out.pos);
    return out.pos > 0;
  }

  const std::string& name_;
  std::function<void(size_t)> on_read_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string piece_;
  size_t bytes_read_ = 0;
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
  ZSTD_inBuffer compressed_{};
  bool frame_is_whole_ = false;
};

InputStream::InputStream(const std::filesystem::path& path, std::string name,
                         std::function<void(size_t)> on_read)
    : name_(std::move(name)), source_(std::make_unique<Source>(path, name_, std::move(on_read))) {
  wide_encoding_ = WideEncodingOf(Peek(4));
  if (wide_encoding_ != nullptr) {
    undecoded_ = std::move(text_);
    text_ = TakeAsUtf8(undecoded_, wide_encoding_);
  }
  while (Peek(kByteOrderMark.size()) == kByteOrderMark) taken_ += kByteOrderMark.size();
}

InputStream::~InputStream() = default;

// What cannot be decoded ends the text. That is an error only to those who read so far, since any
// binary file may start as UTF-16 does.
bool InputStream::Fill() {
  constexpr size_t kWidestCharacter = 4;
  text_.erase(0, std::exchange(taken_, 0));
  if (wide_encoding_ == nullptr) return source_->AppendTo(text_);
  if (undecoded_.size() >= kWidestCharacter || !source_->AppendTo(undecoded_)) return false;
  text_ += TakeAsUtf8(undecoded_, wide_encoding_);
  return true;
}

void InputStream::RequireAllDecoded() const {
  if (undecoded_.empty()) return;
  throw Error("{}: starts as {} text, but is cut short or is no text", name_, wide_encoding_);
}

std::string_view InputStream::Peek(size_t bytes) {
  while (Unread().size() < bytes && Fill()) continue;
  return Unread().substr(0, bytes);
}

std::optional<std::string_view> InputStream::NextLine() {
  size_t end = Unread().find('\n');
  while (end == std::string_view::npos && Unread().size() <= kMostLineBytes) {
    const size_t searched = Unread().size();
    if (!Fill()) {
      RequireAllDecoded();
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

std::string InputStream::ReadDocument() {
  if (source_->FileSize() > kMostDocumentBytes ||
      Peek(kMostDocumentBytes + 1).size() > kMostDocumentBytes) {
    throw Error("{}: larger than the limit of {} MiB", name_, kMostDocumentBytes >> 20);
  }
  RequireAllDecoded();
  text_.erase(0, std::exchange(taken_, 0));
  return DecodeText(std::exchange(text_, {}), name_);
}

}  // namespace kerneldb
