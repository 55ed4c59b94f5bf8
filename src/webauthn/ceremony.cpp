#include "webauthn/ceremony.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/der.hpp"
#include "crypto/hash.hpp"
#include "json/fields.hpp"
#include "json/parse.hpp"

namespace wg::webauthn {
namespace {

constexpr std::size_t kMaxMemberSize = 8192;
constexpr std::size_t kMaxCredentialId = 1023;

// Section 6.1: the RP ID's hash, the flags and the counter. In a registration the AAGUID, the
// credential id's length and the id follow (section 6.5.1).
constexpr std::size_t kFlagsAt = 32;
constexpr std::size_t kCounterAt = 33;
constexpr std::size_t kHeaderSize = 37;
constexpr std::size_t kIdSizeAt = 53;
constexpr std::size_t kIdAt = 55;

constexpr unsigned kUserPresent = 0x01;
constexpr unsigned kUserVerified = 0x04;
constexpr unsigned kBackupEligible = 0x08;
constexpr unsigned kBackedUp = 0x10;
constexpr unsigned kHasCredential = 0x40;

// "alg": -257, in the canonical CBOR that section 6.5.1 requires.
constexpr std::string_view kRs256Member("\x03\x39\x01\x00", 4);

std::string bytes_of(const json::Fields& response, std::string_view name) {
  const std::string& text = response.string(name);
  if (text.size() > kMaxMemberSize) {
    response.refuse(name, fmt::format("is over {} characters", kMaxMemberSize));
  }
  auto bytes = from_base64url(text);
  if (!bytes) response.refuse(name, "must be unpadded base64url");
  return std::move(*bytes);
}

std::uint32_t read_big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

// Browsers add members of their own, so unknown ones are allowed (section 5.8.1).
class ClientData {
 public:
  explicit ClientData(std::string_view text)
      : members_(json::parse(trim_saved_text(text), "the passkey's client data")) {}

  [[nodiscard]] const std::string& text(std::string_view name) const {
    const json::Value* member = members_.find(name);
    if (member == nullptr || !member->is_string()) {
      fail(Fault::invalid, "the passkey's client data has no string \"{}\"", name);
    }
    return member->string();
  }

  void check(std::string_view type, const Origin& origin, std::string_view challenge) const {
    if (text("type") != type) {
      fail(Fault::refused, "the passkey answered {}, not \"{}\"", quote(text("type")), type);
    }
    if (text("challenge") != to_base64url(challenge)) {
      fail(Fault::refused, "the passkey signed something else: its challenge does not match");
    }
    if (text("origin") != origin.text) {
      fail(Fault::refused, "the passkey was used at {}, not at {}", quote(text("origin")),
           origin.text);
    }
    const json::Value* framed = members_.find("crossOrigin");
    if ((framed != nullptr && *framed != json::Value(false)) ||
        members_.find("topOrigin") != nullptr) {
      fail(Fault::refused, "the passkey was used inside a frame of another site");
    }
  }

 private:
  json::Value members_;
};

// Returns the flags.
unsigned check_authenticator_data(std::string_view data, const Origin& origin) {
  if (data.size() < kHeaderSize) fail(Fault::invalid, "the authenticator data is cut short");
  if (!data.starts_with(crypto::sha256(origin.host).view())) {
    fail(Fault::refused, "the passkey belongs to another host than {}", origin.host);
  }
  const unsigned flags = static_cast<unsigned char>(data[kFlagsAt]);
  if ((flags & kUserPresent) == 0) fail(Fault::refused, "nobody was present at the passkey");
  if ((flags & kUserVerified) == 0) {
    fail(Fault::refused, "the passkey did not verify its owner with a PIN, fingerprint or face");
  }
  if ((flags & (kBackupEligible | kBackedUp)) == kBackedUp) {
    fail(Fault::refused, "the passkey says both that it is backed up and that it cannot be");
  }
  return flags;
}

// The browser gives the key as a SubjectPublicKeyInfo, so the COSE form need not be parsed. No
// attestation vouches for either, but they must agree.
crypto::PublicKey read_key(std::string_view info, std::string_view cose) {
  auto key = crypto::PublicKey::from_passkey_der(info);
  const json::Value jwk = key.jwk();
  for (const char* name : {"x", "y", "n", "e"}) {
    const json::Value* number = jwk.find(name);
    if (number != nullptr &&
        cose.find(from_base64url(number->string()).value()) == std::string_view::npos) {
      fail(Fault::refused, "the public key is not the one that the authenticator made");
    }
  }
  // Only the COSE form tells which padding and hash an RSA key signs with.
  if (key.algorithm() == crypto::Algorithm::rs256 &&
      cose.find(kRs256Member) == std::string_view::npos) {
    fail(Fault::refused, "the passkey's RSA key is not for RS256");
  }
  return key;
}

}  // namespace

Credential verify_registration(const json::Value& response, const Origin& origin,
                               std::string_view challenge) {
  const json::Fields fields(response, "the passkey's response",
                            {"clientDataJSON", "authenticatorData", "publicKey"});
  ClientData(bytes_of(fields, "clientDataJSON")).check("webauthn.create", origin, challenge);
  const std::string data = bytes_of(fields, "authenticatorData");
  if ((check_authenticator_data(data, origin) & kHasCredential) == 0 || data.size() < kIdAt) {
    fail(Fault::invalid, "the authenticator data holds no credential");
  }
  const std::size_t size = read_big_endian(data.substr(kIdSizeAt, 2));
  if (size == 0 || size > kMaxCredentialId || data.size() < kIdAt + size) {
    fail(Fault::invalid, "a credential id is 1 to {} bytes, all of them there", kMaxCredentialId);
  }
  return {data.substr(kIdAt, size),
          read_key(bytes_of(fields, "publicKey"), data.substr(kIdAt + size))};
}

Assertion::Assertion(const json::Value& response) {
  const json::Fields fields(
      response, "the passkey's response",
      {"id", "clientDataJSON", "authenticatorData", "signature", "userHandle"});
  id_ = bytes_of(fields, "id");
  client_data_ = bytes_of(fields, "clientDataJSON");
  authenticator_data_ = bytes_of(fields, "authenticatorData");
  signature_ = bytes_of(fields, "signature");
  if (fields.find("userHandle") != nullptr) user_handle_ = bytes_of(fields, "userHandle");
}

std::string Assertion::challenge() const {
  return from_base64url(ClientData(client_data_).text("challenge")).value_or("");
}

std::uint32_t Assertion::verify(const Credential& credential, const Origin& origin,
                                std::string_view challenge) const {
  if (id_ != credential.id) fail(Fault::refused, "this was signed with another passkey");
  ClientData(client_data_).check("webauthn.get", origin, challenge);
  check_authenticator_data(authenticator_data_, origin);
  const std::string signature = credential.key.algorithm() == crypto::Algorithm::es256
                                    ? crypto::signature_from_der(signature_).value_or("")
                                    : signature_;
  const Digest client_hash = crypto::sha256(client_data_);
  if (!credential.key.verify(authenticator_data_ + std::string(client_hash.view()), signature)) {
    fail(Fault::refused, "the passkey's signature does not match");
  }
  return read_big_endian(authenticator_data_.substr(kCounterAt, 4));
}

}  // namespace wg::webauthn
