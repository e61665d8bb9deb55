// Ed25519 keys, and signatures as DSSE makes them: over a payload's type and its bytes.
//
// The type is signed too, so that a signature on a statement can never pass for one on a run. Keys
// are kept as PEM, which `openssl` reads and writes, so anyone can check a signature without us.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "db/model/digest.h"

namespace kerneldb {

struct PublicKey {
  std::string bytes;  // 32 of them.

  // Throws an Error, which calls the text `name`, unless it is an Ed25519 public key.
  static PublicKey FromPem(std::string_view pem, std::string_view name);
  static std::optional<PublicKey> FromDer(std::string_view der);

  std::string Der() const;
  std::string Pem() const;
  // Returns what `openssl pkey -pubin -outform DER | sha256sum` prints.
  Digest Fingerprint() const { return Digest::Of(Der()); }
};

struct Payload {
  std::string_view type;
  std::string body;
};

struct Signature {
  PublicKey key;
  std::string bytes;  // 64 of them.

  bool Covers(const Payload& payload) const;
};

class PrivateKey {
 public:
  static PrivateKey Generate();
  static PrivateKey FromPem(std::string_view pem, std::string_view name);

  std::string Pem() const;
  const PublicKey& public_key() const { return public_key_; }
  Signature Sign(const Payload& payload) const;

 private:
  explicit PrivateKey(std::string seed);

  std::string seed_;
  PublicKey public_key_;
};

// Returns {payload, payloadType, signatures: [{keyid, publicKey, sig}]}, as canonical JSON.
std::string CanonicalEnvelope(const Payload& payload, const Signature& signature);

}  // namespace kerneldb
