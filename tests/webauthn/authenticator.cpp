#include "webauthn/authenticator.hpp"

#include "base/pack.hpp"
#include "crypto/der.hpp"
#include "crypto/hash.hpp"
#include "crypto/rsa.hpp"
#include "json/canonical.hpp"

namespace wg::testing {
namespace {

std::string client_data(json::Object members, std::string_view type, std::string_view challenge) {
  if (members.find("type") == nullptr) members.set("type", type);
  members.set("challenge", to_base64url(challenge));
  return json::canonical(members);
}

std::string data_header(const Authenticator& device, unsigned more_flags) {
  return std::string(crypto::sha256(device.rp_id).view()) +
         static_cast<char>(device.flags | more_flags) + big_endian(device.counter).substr(4);
}

std::string hex(std::string_view digits) { return from_hex(digits).value(); }

// Writgate itself never signs with RSA.
class RsaSigner final : public crypto::Signer {
 public:
  [[nodiscard]] const crypto::PublicKey& public_key() const override { return public_key_; }

  [[nodiscard]] std::string sign(std::string_view message) const override {
    const crypto::Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
    std::string signature(EVP_PKEY_get_size(key_.get()), '\0');
    std::size_t size = signature.size();
    EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get());
    EVP_DigestSign(context.get(), unsigned_buffer(signature), &size, unsigned_data(message),
                   message.size());
    return signature;
  }

 private:
  crypto::Pkey key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048})};
  crypto::PublicKey public_key_ =
      crypto::PublicKey::from_raw(crypto::Algorithm::rs256, crypto::encode_rsa_key(*key_));
};

std::string cose_key(const crypto::PublicKey& key) {
  const std::string& raw = key.raw();
  if (key.algorithm() == crypto::Algorithm::ed25519) return hex("a4010103272006215820") + raw;
  if (key.algorithm() == crypto::Algorithm::es256) {
    return hex("a5010203262001215820") + raw.substr(1, 32) + hex("225820") + raw.substr(33);
  }
  const crypto::RsaNumbers numbers = crypto::rsa_numbers(*crypto::read_rsa_key(raw));
  return hex("a401030339010020590100") + numbers.modulus + hex("2143") + numbers.exponent;
}

// A SubjectPublicKeyInfo.
std::string key_info(const crypto::PublicKey& key) {
  constexpr std::array kStarts{"3059301306072a8648ce3d020106082a8648ce3d030107034200",
                               "302a300506032b6570032100",
                               "30820122300d06092a864886f70d01010105000382010f00"};
  return hex(kStarts.at(static_cast<std::size_t>(key.algorithm()))) + key.raw();
}

}  // namespace

Authenticator::Authenticator(crypto::Algorithm algorithm)
    : key(algorithm == crypto::Algorithm::rs256 ? std::make_unique<RsaSigner>()
                                                : crypto::generate_memory_key(algorithm)),
      id(random_bytes(32)) {}

json::Value Authenticator::create(std::string_view challenge) const {
  const std::string data = data_header(*this, 0x40) + std::string(16, '\0') +
                           big_endian(id.size()).substr(6) + id + cose_key(key->public_key());
  return json::Object{
      {"authenticatorData", to_base64url(data)},
      {"clientDataJSON", to_base64url(client_data(client, "webauthn.create", challenge))},
      {"publicKey", to_base64url(key_info(key->public_key()))}};
}

json::Value Authenticator::get(std::string_view challenge) const {
  const std::string data = data_header(*this, 0);
  const std::string text = client_data(client, "webauthn.get", challenge);
  std::string signature = key->sign(data + std::string(crypto::sha256(text).view()));
  if (key->public_key().algorithm() == crypto::Algorithm::es256) {
    signature = crypto::signature_to_der(signature);
  }
  return json::Object{{"authenticatorData", to_base64url(data)},
                      {"clientDataJSON", to_base64url(text)},
                      {"id", to_base64url(id)},
                      {"signature", to_base64url(signature)},
                      {"userHandle", to_base64url(user_handle)}};
}

}  // namespace wg::testing
