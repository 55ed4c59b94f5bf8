#include "webauthn/authenticator.hpp"

#include "base/pack.hpp"
#include "crypto/der.hpp"
#include "crypto/hash.hpp"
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

}  // namespace

Authenticator::Authenticator(crypto::Algorithm algorithm)
    : key(crypto::generate_memory_key(algorithm)), id(random_bytes(32)) {}

json::Value Authenticator::create(std::string_view challenge) const {
  const std::string& raw = key->public_key().raw();
  const bool es256 = key->public_key().algorithm() == crypto::Algorithm::es256;
  const std::string cose =
      es256 ? hex("a5010203262001215820") + raw.substr(1, 32) + hex("225820") + raw.substr(33)
            : hex("a4010103272006215820") + raw;
  const std::string info = hex(es256 ? "3059301306072a8648ce3d020106082a8648ce3d030107034200"
                                     : "302a300506032b6570032100");
  const std::string data = data_header(*this, 0x40) + std::string(16, '\0') +
                           big_endian(id.size()).substr(6) + id + cose;
  return json::Object{
      {"authenticatorData", to_base64url(data)},
      {"clientDataJSON", to_base64url(client_data(client, "webauthn.create", challenge))},
      {"publicKey", to_base64url(info + raw)}};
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
