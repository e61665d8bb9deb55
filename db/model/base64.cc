#include "db/model/base64.h"

#include <openssl/evp.h>

namespace kerneldb {
namespace {

// Both of OpenSSL's functions write at most this much, and return how much they did, or -1.
std::string Transcode(decltype(&EVP_EncodeBlock) convert, std::string_view from) {
  std::string to(from.size() / 3 * 4 + 5, '\0');
  const int size =
      convert(reinterpret_cast<unsigned char*>(to.data()),
              reinterpret_cast<const unsigned char*>(from.data()), static_cast<int>(from.size()));
  to.resize(size < 0 ? 0 : size);
  return to;
}

}  // namespace

std::string ToBase64(std::string_view bytes) { return Transcode(EVP_EncodeBlock, bytes); }

std::optional<std::string> FromBase64(std::string_view text) {
  if (text.empty()) return "";
  std::string bytes = Transcode(EVP_DecodeBlock, text);
  // OpenSSL decodes the padding as zeros.
  const size_t padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (bytes.size() < padding) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  if (ToBase64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace kerneldb
