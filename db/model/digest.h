// SHA-256 digests, the identity of every record.
//
// Records refer to one another by digest and never by a row's number, so a reference means the same
// in every file, and a changed record is found out by whatever refers to it.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace kerneldb {

struct Digest {
  std::array<unsigned char, 32> bytes{};

  static Digest Of(std::string_view content);
  // Reads "sha256:" and 64 lower-case hex digits.
  static std::optional<Digest> Parse(std::string_view text);

  std::string Hex() const;
  std::string Text() const { return "sha256:" + Hex(); }
  std::string Urn() const { return "urn:" + Text(); }
  // Returns the first 16 digits, which for a run are its `run_id`.
  std::string Short() const { return Hex().substr(0, 16); }

  auto operator<=>(const Digest&) const = default;
};

}  // namespace kerneldb

template <>
struct std::hash<kerneldb::Digest> {
  size_t operator()(const kerneldb::Digest& digest) const noexcept {
    return std::bit_cast<std::array<size_t, sizeof(digest) / sizeof(size_t)>>(digest.bytes)[0];
  }
};
