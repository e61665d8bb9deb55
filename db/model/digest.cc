#include "db/model/digest.h"

#include <openssl/sha.h>

namespace kerneldb {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr unsigned char kNoDigit = 16;
constexpr auto kHexValues = [] {
  std::array<unsigned char, 256> values{};
  values.fill(kNoDigit);
  for (unsigned char value = 0; const char digit : kHexDigits) values[digit] = value++;
  return values;
}();

}  // namespace

Digest Digest::Of(std::string_view content) {
  SHA256_CTX context;
  Digest digest;
  SHA256_Init(&context);
  SHA256_Update(&context, content.data(), content.size());
  SHA256_Final(digest.bytes.data(), &context);
  return digest;
}

std::optional<Digest> Digest::Parse(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  Digest digest;
  if (!text.starts_with(kPrefix)) return std::nullopt;
  text.remove_prefix(kPrefix.size());
  if (text.size() != 2 * digest.bytes.size()) return std::nullopt;
  for (size_t i = 0; i < text.size(); ++i) {
    const int digit = kHexValues[static_cast<unsigned char>(text[i])];
    if (digit == kNoDigit) return std::nullopt;
    digest.bytes[i / 2] = digest.bytes[i / 2] << 4 | digit;
  }
  return digest;
}

std::string Digest::Hex() const {
  std::string hex(2 * bytes.size(), '0');
  for (char* digit = hex.data(); const unsigned char byte : bytes) {
    *digit++ = kHexDigits[byte >> 4];
    *digit++ = kHexDigits[byte & 15];
  }
  return hex;
}

}  // namespace kerneldb
