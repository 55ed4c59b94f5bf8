#include <rapidcheck.h>

#include "crypto/der.hpp"
#include "support/testing.hpp"
#include "webauthn/authenticator.hpp"

using namespace wg;
using namespace wg::testing;

namespace {

constexpr std::string_view kChallenge = "a challenge of thirty-two bytes.";

std::string assertion_error(const Authenticator& device, const json::Value& response) {
  return error_of([&] {
    webauthn::Assertion(response).verify(device.credential(), example_origin(), kChallenge);
  });
}

std::string registration_error(const json::Value& response) {
  return error_of([&] { webauthn::verify_registration(response, example_origin(), kChallenge); });
}

std::string member_bytes(const json::Value& response, std::string_view name) {
  return from_base64url(response.at(name).string()).value();
}

json::Value with_bytes(json::Value response, std::string_view name, std::string_view bytes) {
  response.object().set(name, to_base64url(bytes));
  return response;
}

}  // namespace

TEST_CASE("an origin is spelled as a browser spells it") {
  const auto spelled = [](const char* url) { return webauthn::Origin::parse(url).text; };
  CHECK(spelled(" HTTPS://Gate.Example:443/\n") == "https://gate.example");
  CHECK(spelled("https://gate.example:08443") == "https://gate.example:8443");
  CHECK(spelled("http://localhost:80") == "http://localhost");
  CHECK(webauthn::Origin::parse("http://localhost:7420").host == "localhost");
}

TEST_CASE("an origin where no passkey works is refused, with the cause") {
  const auto refusal = [](const char* url) {
    return error_of([&] { webauthn::Origin::parse(url); });
  };
  CHECK_CONTAINS(refusal("http://127.0.0.1:7420"), "IP address");
  CHECK_CONTAINS(refusal("https://[::1]:7420"), "IP address");
  CHECK_CONTAINS(refusal("http://gate.example"), "must use https");
  CHECK_CONTAINS(refusal("http://localhost.example"), "must use https");
  CHECK_CONTAINS(refusal("gate.example"), "must start with https://");
  CHECK_CONTAINS(refusal("https://gate.example/console"), "no path");
  CHECK_CONTAINS(refusal("https://"), "host name");
  CHECK_CONTAINS(refusal("https://caf\u00e9.example"), "ASCII");
  for (const char* port :
       {"https://a.example:", "https://a.example:0", "https://a.example:65536"}) {
    CHECK_CONTAINS(refusal(port), "port from 1");
  }
  CHECK_FALSE(contains(refusal("https://me:hunter2@gate.example"), "hunter2"));
}

TEST_CASE("each algorithm registers and asserts") {
  for (const auto algorithm :
       {crypto::Algorithm::es256, crypto::Algorithm::ed25519, crypto::Algorithm::rs256}) {
    Authenticator device(algorithm);
    device.counter = 0x01020304;
    device.flags |= 0x18;  // a synced passkey
    device.client.set("other_keys_can_be_added_here", "and are ignored");
    const auto credential =
        webauthn::verify_registration(device.create(kChallenge), example_origin(), kChallenge);
    CHECK(credential.id == device.id);
    CHECK(credential.key.kid() == device.key->public_key().kid());
    CHECK(webauthn::Assertion(device.get(kChallenge))
              .verify(credential, example_origin(), kChallenge) == 0x01020304);
  }
}

TEST_CASE("each check of a ceremony refuses a response that is otherwise sound") {
  const auto refuses = [](const char* cause, const std::function<void(Authenticator&)>& change) {
    Authenticator device;
    change(device);
    CHECK_CONTAINS(assertion_error(device, device.get(kChallenge)), cause);
    CHECK_CONTAINS(registration_error(device.create(kChallenge)), cause);
  };
  refuses("answered \"payment.get\"", [](auto& d) { d.client.set("type", "payment.get"); });
  refuses("was used at", [](auto& d) { d.client.set("origin", "https://gate.example:8443"); });
  refuses("was used at", [](auto& d) { d.client.set("origin", "https://sub.gate.example"); });
  refuses("no string \"origin\"", [](auto& d) { d.client.erase("origin"); });
  refuses("inside a frame", [](auto& d) { d.client.set("crossOrigin", true); });
  refuses("inside a frame", [](auto& d) { d.client.set("topOrigin", "https://other.example"); });
  refuses("another host", [](auto& d) { d.rp_id = "example"; });
  refuses("nobody was present", [](auto& d) { d.flags = 0x04; });
  refuses("did not verify its owner", [](auto& d) { d.flags = 0x01; });
  refuses("backed up", [](auto& d) { d.flags = 0x15; });

  Authenticator device;
  CHECK_CONTAINS(assertion_error(device, device.get("another")), "challenge does not match");
  CHECK_CONTAINS(registration_error(device.create("another")), "challenge does not match");
  device.client.set("type", "webauthn.create");
  CHECK_CONTAINS(assertion_error(device, device.get(kChallenge)), "not \"webauthn.get\"");
}

TEST_CASE("a signature is that passkey's own, and in DER") {
  const Authenticator device;
  Authenticator other;
  CHECK_CONTAINS(assertion_error(device, other.get(kChallenge)), "another passkey");
  other.id = device.id;
  CHECK_CONTAINS(assertion_error(device, other.get(kChallenge)), "signature does not match");

  const json::Value response = device.get(kChallenge);
  const std::string der = member_bytes(response, "signature");
  for (const std::string& signature : {crypto::signature_from_der(der).value(), der + '\0'}) {
    CHECK_CONTAINS(assertion_error(device, with_bytes(response, "signature", signature)),
                   "signature does not match");
  }
}

TEST_CASE("a registration holds one whole credential") {
  Authenticator device;
  const json::Value response = device.create(kChallenge);
  const std::string data = member_bytes(response, "authenticatorData");
  for (std::size_t size = 0; size < data.size(); ++size) {
    CHECK(registration_error(with_bytes(response, "authenticatorData", data.substr(0, size))) !=
          "no error");
  }
  const std::string other = member_bytes(Authenticator().create(kChallenge), "publicKey");
  CHECK_CONTAINS(registration_error(with_bytes(response, "publicKey", other)), "is not the one");
  device.id = std::string(1023, 'x');
  CHECK(registration_error(device.create(kChallenge)) == "no error");
  device.id += 'x';
  CHECK_CONTAINS(registration_error(device.create(kChallenge)), "1 to 1023 bytes");
}

TEST_CASE("an RSA passkey must be the authenticator's own, and for RS256") {
  const json::Value response = Authenticator(crypto::Algorithm::rs256).create(kChallenge);
  const json::Value other = Authenticator(crypto::Algorithm::rs256).create(kChallenge);
  CHECK_CONTAINS(
      registration_error(with_bytes(response, "publicKey", member_bytes(other, "publicKey"))),
      "is not the one");
  CHECK_CONTAINS(registration_error(
                     with_bytes(response, "publicKey", member_bytes(response, "publicKey") + 'x')),
                 "not a SubjectPublicKeyInfo");
  std::string data = member_bytes(response, "authenticatorData");
  data.replace(data.find("\x03\x39\x01"), 4, "\x03\x38\x24");  // PS256
  CHECK_CONTAINS(registration_error(with_bytes(response, "authenticatorData", data)),
                 "not for RS256");
}

TEST_CASE("no assertion survives a changed bit") {
  const std::array devices{Authenticator(), Authenticator(crypto::Algorithm::ed25519),
                           Authenticator(crypto::Algorithm::rs256)};
  const std::array members{"id", "clientDataJSON", "authenticatorData", "signature"};
  CHECK(rc::check([&](std::uint8_t which, std::uint8_t member, std::uint32_t bit) {
    const Authenticator& device = devices.at(which % devices.size());
    const char* name = members.at(member % members.size());
    const json::Value response = device.get(kChallenge);
    std::string bytes = member_bytes(response, name);
    unsigned_buffer(bytes)[bit / 8 % bytes.size()] ^= 1U << bit % 8;
    RC_ASSERT(assertion_error(device, with_bytes(response, name, bytes)) != "no error");
  }));
}
