#include "query/cli/flags.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_file.h"
#include "query/answers/verdict.h"
#include "query/cli/command.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {

Flags FilterFlags(const std::vector<std::string_view>& without) {
  Flags flags = {
      {"op", "NAME", "Only this operation, or a KernelBench number such as level1/48", true},
      {"set", "NAME=VALUE", "Only at this axis, constant or scalar: M=64,128 or 'K>=512'", true},
      {"dtype", "TYPE", "Only in this precision", true},
      {"impl", "NAME", "Only this implementation", true},
      {"project", "NAME", "Only of this project", true},
      {"commit", "HASH", "Only of this git commit, or with this label `commit`"},
      {"hardware", "NAME", "Only on this hardware", true},
      {"host", "NAME", "Only from this host", true},
      {"threads", "N", "Only on this many CPU threads"},
      {"protocol", "NAME", "Only under this protocol", true},
      {"source", "NAME", "Only from this source", true},
      {"campaign", "NAME", "Only of this campaign", true},
      {"status", "STATUS", "Only with this status", true},
      {"evidence", "LEVEL", "Only at this evidence level", true},
      {"label", "NAME=VALUE", "Only with this label", true},
      {"since", "DATE", "Only observed on or after DATE"},
      {"limit", "N", "At most N rows"},
  };
  std::erase_if(flags,
                [&](const Flag& flag) { return std::ranges::count(without, flag.name) > 0; });
  return flags;
}

bool HasFilter(const Invocation& invocation) {
  return std::ranges::any_of(FilterFlags({"limit"}),
                             [&](const Flag& flag) { return invocation.Has(flag.name); });
}

Filter ReadFilter(const Invocation& invocation) {
  std::vector<SizeCondition> sizes;
  for (const std::string& text : invocation.Values("set")) {
    sizes.push_back(SizeCondition::Parse(text));
  }
  return {.operations = invocation.Values("op"),
          .implementations = invocation.Values("impl"),
          .hardware = invocation.Values("hardware"),
          .hosts = invocation.Values("host"),
          .sources = invocation.Values("source"),
          .campaigns = invocation.Values("campaign"),
          .statuses = invocation.Values("status"),
          .evidence = invocation.Values("evidence"),
          .projects = invocation.Values("project"),
          .dtypes = invocation.Values("dtype"),
          .protocols = invocation.Values("protocol"),
          .sizes = std::move(sizes),
          .threads = invocation.Integer("threads", 1),
          .commit = invocation.Text("commit"),
          .labels = invocation.Pairs("label"),
          .since = invocation.Date("since"),
          .limit = invocation.Integer("limit", 0)};
}

Flags ThresholdFlag() {
  return {
      {"threshold", "PERCENT", "The least change that counts, if it is also beyond noise (5%)"}};
}

double ReadThreshold(const Invocation& invocation) {
  if (!invocation.Has("threshold")) return kDefaultThreshold;
  const std::string text = *invocation.Text("threshold");
  const bool has_sign = text.ends_with('%');
  const auto percent = ParseNumber(Trim(std::string_view(text).substr(0, text.size() - has_sign)));
  if (!percent || !std::isfinite(*percent) || *percent < 0) {
    throw UsageError("--threshold takes a percentage such as 5%; not '{}'", text);
  }
  if (!has_sign && *percent > 0 && *percent < 1) {
    throw UsageError("--threshold {} is ambiguous; write {:g}% or {}%", text, 100 * *percent, text);
  }
  return *percent / 100;
}

namespace {

std::string ReadKeyText(const std::filesystem::path& path) {
  constexpr size_t kMostBytes = 1 << 20;
  return ReadTextFile(path, kMostBytes);
}

// The mode is set as the file is made, so nobody can open it in between.
void CreateKeyFile(const std::string& path, const std::string& text, mode_t mode) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.get() < 0) {
    throw Error("{}: {}", path,
                errno == EEXIST ? "it exists, and a key is never overwritten; name another file"
                                : std::strerror(errno));
  }
  errno = ENOSPC;  // A short write sets none.
  if (write(file.get(), text.data(), text.size()) == std::ssize(text) && fsync(file.get()) == 0) {
    return;
  }
  const std::string cause = std::strerror(errno);
  unlink(path.c_str());
  throw Error("{}: cannot write it: {}", path, cause);
}

}  // namespace

std::optional<PrivateKey> SigningKey(const Invocation& invocation) {
  const std::optional<std::string> path = invocation.Text("sign");
  if (!path) return std::nullopt;
  PrivateKey key = PrivateKey::FromPem(ReadKeyText(*path), *path);
  struct stat status{};
  if (stat(path->c_str(), &status) == 0 && (status.st_mode & (S_IRGRP | S_IROTH)) != 0) {
    Warn(*path + ": others can read this private key; `chmod 600` it");
  }
  return key;
}

PublicKey ReadPublicKey(const std::filesystem::path& path) {
  return PublicKey::FromPem(ReadKeyText(path), path.string());
}

void WriteKeyPair(const std::filesystem::path& path, const PrivateKey& key) {
  CreateKeyFile(path, key.Pem(), 0600);
  try {
    CreateKeyFile(path.string() + ".pub", key.public_key().Pem(), 0644);
  } catch (const Error&) {
    unlink(path.c_str());
    throw;
  }
}

}  // namespace kerneldb::query
