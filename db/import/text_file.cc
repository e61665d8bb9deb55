#include "db/import/text_file.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb {

// Text that we read starts with an ASCII character, so without a mark its zero bytes tell.
const char* WideEncodingOf(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  if (bytes.size() < 4) return nullptr;
  if (bytes[0] == 0) return bytes[1] == 0 ? "UTF-32BE" : "UTF-16BE";
  if (bytes[1] == 0) return bytes[2] == 0 ? "UTF-32LE" : "UTF-16LE";
  return nullptr;
}

std::string TakeAsUtf8(std::string& bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return "";
  std::string text;
  std::array<char, 4096> buffer{};
  char* in = bytes.data();
  size_t in_left = bytes.size();
  while (in_left > 0) {
    char* out = buffer.data();
    size_t out_left = buffer.size();
    const bool is_stuck =
        iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
        errno != E2BIG;
    text.append(buffer.data(), out);
    if (is_stuck) break;
  }
  iconv_close(converter);
  bytes.erase(0, bytes.size() - in_left);
  return text;
}

std::string ReadBytes(const std::filesystem::path& path, size_t limit) {
  const bool is_stdin = path == "-";
  const auto fail = [&](std::string_view cause) {
    throw Error("{}: {}", is_stdin ? "standard input" : path.string(), cause);
  };
  const auto refuse_over = [&](size_t size) {
    if (size > limit) fail(fmt::format("larger than the limit of {} MiB", limit >> 20));
  };
  std::error_code no_size;
  if (const size_t size = std::filesystem::file_size(path, no_size); !no_size) refuse_over(size);

  const auto close = [](std::FILE* open) { return open == stdin ? 0 : std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      is_stdin ? stdin : std::fopen(path.c_str(), "rbe"));
  if (!file) fail(std::strerror(errno));
  std::string bytes;
  std::array<char, 1 << 16> buffer{};
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    refuse_over(bytes.size() + count);
    bytes.append(buffer.data(), count);
  }
  if (std::ferror(file.get()) != 0) fail(std::strerror(errno));
  return bytes;
}

std::string DecodeText(std::string bytes, std::string_view name) {
  if (const char* encoding = WideEncodingOf(bytes)) {
    std::string text = TakeAsUtf8(bytes, encoding);
    if (!bytes.empty()) {
      throw Error("{}: starts as {} text, but is cut short or is no text", name, encoding);
    }
    bytes = std::move(text);
  }
  std::string_view unmarked = bytes;
  while (unmarked.starts_with(kByteOrderMark)) unmarked.remove_prefix(kByteOrderMark.size());
  bytes.erase(0, bytes.size() - unmarked.size());
  std::string valid = ValidUtf8(bytes);
  if (valid == bytes) return valid;
  std::string western = TakeAsUtf8(bytes, "WINDOWS-1252");
  return bytes.empty() ? western : valid;
}

}  // namespace kerneldb
