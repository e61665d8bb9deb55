#include "db/model/signature.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;
using PemBuffer = std::unique_ptr<BIO, decltype(&BIO_free)>;

constexpr size_t kKeyBytes = 32;
constexpr size_t kSignatureBytes = 64;
// Every Ed25519 SubjectPublicKeyInfo is these bytes and then the key (RFC 8410).
constexpr std::string_view kDerPrefix("\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00", 12);

const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void RequireOpenSsl(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL cannot use Ed25519; check its configuration file");
}

Key LoadKey(decltype(&EVP_PKEY_new_raw_public_key) load, std::string_view bytes) {
  return {load(EVP_PKEY_ED25519, nullptr, BytesOf(bytes), bytes.size()), EVP_PKEY_free};
}

std::string RawBytes(decltype(&EVP_PKEY_get_raw_public_key) get, const Key& key) {
  std::string bytes(kKeyBytes, '\0');
  size_t size = bytes.size();
  RequireOpenSsl(key && get(key.get(), reinterpret_cast<unsigned char*>(bytes.data()), &size) == 1);
  return bytes;
}

// Null unless it is an Ed25519 key. No passphrase is asked for: a batch job would hang on it.
Key ReadPem(decltype(&PEM_read_bio_PUBKEY) read, std::string_view pem) {
  const PemBuffer buffer(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Key key(read(buffer.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (key && EVP_PKEY_get_id(key.get()) != EVP_PKEY_ED25519) key.reset();
  return key;
}

// DSSE's pre-authentication encoding.
std::string SignedBytes(const Payload& payload) {
  return fmt::format("DSSEv1 {} {} {} {}", payload.type.size(), payload.type, payload.body.size(),
                     payload.body);
}

}  // namespace

PublicKey PublicKey::FromPem(std::string_view pem, std::string_view name) {
  if (pem.find("PRIVATE KEY-----") != std::string_view::npos) {
    throw Error("{}: this is a private key, which stays with its owner; give its .pub file", name);
  }
  const Key key = ReadPem(PEM_read_bio_PUBKEY, pem);
  if (!key) {
    throw Error("{}: not an Ed25519 public key in PEM form; `kerneldb key generate` makes one",
                name);
  }
  return {RawBytes(EVP_PKEY_get_raw_public_key, key)};
}

std::optional<PublicKey> PublicKey::FromDer(std::string_view der) {
  if (!der.starts_with(kDerPrefix) || der.size() != kDerPrefix.size() + kKeyBytes) return {};
  return PublicKey{std::string(der.substr(kDerPrefix.size()))};
}

std::string PublicKey::Der() const { return std::string(kDerPrefix) + bytes; }

std::string PublicKey::Pem() const {
  return "-----BEGIN PUBLIC KEY-----\n" + ToBase64(Der()) + "\n-----END PUBLIC KEY-----\n";
}

bool Signature::Covers(const Payload& payload) const {
  if (key.bytes.size() != kKeyBytes) return false;
  const Key loaded = LoadKey(EVP_PKEY_new_raw_public_key, key.bytes);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  RequireOpenSsl(loaded && context &&
                 EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, loaded.get()) == 1);
  const std::string message = SignedBytes(payload);
  return EVP_DigestVerify(context.get(), BytesOf(bytes), bytes.size(), BytesOf(message),
                          message.size()) == 1;
}

PrivateKey::PrivateKey(std::string seed)
    : seed_(std::move(seed)),
      public_key_{
          RawBytes(EVP_PKEY_get_raw_public_key, LoadKey(EVP_PKEY_new_raw_private_key, seed_))} {}

PrivateKey PrivateKey::Generate() {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  return PrivateKey(RawBytes(EVP_PKEY_get_raw_private_key, key));
}

PrivateKey PrivateKey::FromPem(std::string_view pem, std::string_view name) {
  const Key key = ReadPem(PEM_read_bio_PrivateKey, pem);
  if (key) return PrivateKey(RawBytes(EVP_PKEY_get_raw_private_key, key));
  if (pem.find("PUBLIC KEY-----") != std::string_view::npos) {
    throw Error("{}: this is a public key, which cannot sign; give the private one", name);
  }
  throw Error(
      "{}: not an Ed25519 private key in PEM form without a passphrase; `kerneldb key generate` "
      "makes one",
      name);
}

std::string PrivateKey::Pem() const {
  const Key key = LoadKey(EVP_PKEY_new_raw_private_key, seed_);
  const PemBuffer buffer(BIO_new(BIO_s_mem()), BIO_free);
  RequireOpenSsl(key && buffer &&
                 PEM_write_bio_PrivateKey(buffer.get(), key.get(), nullptr, nullptr, 0, nullptr,
                                          nullptr) == 1);
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(buffer.get(), &text);
  return {text, size};
}

Signature PrivateKey::Sign(const Payload& payload) const {
  const Key key = LoadKey(EVP_PKEY_new_raw_private_key, seed_);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string message = SignedBytes(payload);
  std::string bytes(kSignatureBytes, '\0');
  size_t size = bytes.size();
  RequireOpenSsl(key && context &&
                 EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
                 EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(bytes.data()),
                                &size, BytesOf(message), message.size()) == 1);
  return {public_key_, bytes};
}

std::string CanonicalEnvelope(const Payload& payload, const Signature& signature) {
  return fmt::format(R"({{"payload":"{}","payloadType":"{}",)"
                     R"("signatures":[{{"keyid":"{}","publicKey":"{}","sig":"{}"}}]}})",
                     ToBase64(payload.body), payload.type, signature.key.Fingerprint().Text(),
                     ToBase64(signature.key.Der()), ToBase64(signature.bytes));
}

}  // namespace kerneldb
