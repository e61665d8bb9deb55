// Flags that several commands take, and which mean the same in each: the filters, --threshold and
// the files of keys.
#pragma once

#include <filesystem>
#include <optional>

#include "db/model/filter.h"
#include "db/model/signature.h"
#include "query/cli/command.h"

namespace kerneldb::query {

// `without` names those that mean nothing to a command, or something else.
Flags FilterFlags(const std::vector<std::string_view>& without = {});
Filter ReadFilter(const Invocation& invocation);
// Returns whether any filter but --limit is given.
bool HasFilter(const Invocation& invocation);

Flags ThresholdFlag();
double ReadThreshold(const Invocation& invocation);  // As a fraction.

// Returns the key in the file that --sign names, if it is given. It warns if others can read that.
std::optional<PrivateKey> SigningKey(const Invocation& invocation);
PublicKey ReadPublicKey(const std::filesystem::path& path);

// Writes `path`, for its owner's eyes alone, and `path`.pub. Neither may exist.
void WriteKeyPair(const std::filesystem::path& path, const PrivateKey& key);

}  // namespace kerneldb::query
