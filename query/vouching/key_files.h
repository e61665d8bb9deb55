// Keys as PEM files, which `openssl` reads and writes too.
#pragma once

#include <filesystem>
#include <optional>

#include "db/model/signature.h"
#include "query/cli/command.h"

namespace kerneldb::query {

// The key in the file that --sign names, if it is given.
std::optional<PrivateKey> SigningKey(const Invocation& invocation);
PublicKey ReadPublicKey(const std::filesystem::path& path);

// Writes `path`, for its owner's eyes alone, and `path`.pub. Neither may exist.
void WriteKeyPair(const std::filesystem::path& path, const PrivateKey& key);

}  // namespace kerneldb::query
