#include "query/vouching/key_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "db/import/text_file.h"
#include "db/model/error.h"
#include "engine/system/descriptor.h"
#include "query/cli/invocation.h"
#include "query/output/terminal.h"

namespace kerneldb::query {
namespace {

std::string ReadKeyText(const std::filesystem::path& path) {
  constexpr size_t kMostBytes = 1 << 20;
  return DecodeText(ReadBytes(path, kMostBytes), path.string());
}

// The mode is set as the file is made, so nobody can open it in between.
void CreateKeyFile(const std::string& path, const std::string& text, mode_t mode) {
  const engine::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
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
