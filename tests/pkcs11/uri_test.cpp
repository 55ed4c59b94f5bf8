#include "hsm.hpp"

namespace wg::testing {
namespace {

TEST_CASE("a location is a URI or a PEM file") {
  CHECK(pkcs11::is_uri("pkcs11:token=a"));
  CHECK(pkcs11::is_uri(" PKCS11:token=a\n"));
  CHECK_FALSE(pkcs11::is_uri("keys/pkcs11.pem"));
  CHECK(pkcs11::holds_pin("pkcs11:token=a;pin-value=1"));
  CHECK_FALSE(pkcs11::holds_pin("pkcs11:token=a?pin-source=/run/pin"));
  const std::string path = hsm_folder() / "key.pem";
  const auto made = pkcs11::generate_key(path, crypto::Algorithm::es256);
  CHECK(pkcs11::open_key(path)->public_key().kid() == made->public_key().kid());
}

TEST_CASE("a module is found by path, by name, or among those registered") {
  const std::string kid =
      pkcs11::generate_key(soft_uri("by%20name"), crypto::Algorithm::es256)->public_key().kid();
  for (const char* form : {"pkcs11:token=main;object=by%20name?module-name=soft&pin-value=",
                           "pkcs11:token=main;object=by%20name;type=private?pin-value=",
                           "PKCS11:token=main;object=by%20name;type=public;pin-value="}) {
    CHECK(pkcs11::open_key(form + std::string(kTestPin) + "\r\n")->public_key().kid() == kid);
  }
  CHECK_CONTAINS(open_error("pkcs11:token=main?module-name=hard"), "it has \"soft\"");
  CHECK_CONTAINS(open_error("pkcs11:token=main?module-path=/no/such.so"), "no such file");
  CHECK_CONTAINS(open_error("pkcs11:token=main?module-path=" + hsm_folder() / "softhsm2.conf"),
                 "softhsm2.conf");
}

TEST_CASE("pin-source names a file, saved in any usual way") {
  pkcs11::generate_key(soft_uri("sourced"), crypto::Algorithm::es256);
  const std::string path = hsm_folder() / "pin";
  const std::string uri = soft_uri("sourced", "") + "&pin-source=";
  replace_file(path, fmt::format("\xef\xbb\xbf{}\r\n\n", kTestPin));
  for (const std::string scheme : {"", "file:", "file://"}) {
    CHECK(signs(*pkcs11::open_key(uri + scheme + path)));
  }
  CHECK_CONTAINS(open_error(uri + path + "-not"), "does not exist");
  replace_file(path, "\n");
  CHECK_CONTAINS(open_error(uri + path), "the PIN is empty");
  replace_file(path, "one\ntwo\n");
  CHECK_CONTAINS(open_error(uri + path), "one line");
  CHECK_CONTAINS(open_error(soft_uri("sourced", "")), "add pin-source");
}

TEST_CASE("a URI that matches no key, or several, is refused") {
  for (const char* name : {"one", "two"})
    pkcs11::generate_key(soft_uri(name), crypto::Algorithm::es256);
  const std::string query = fmt::format("?module-path={}&pin-value={}", SOFTHSM, kTestPin);
  CHECK_CONTAINS(open_error("pkcs11:object=one" + query), "2 tokens match");
  CHECK_CONTAINS(open_error("pkcs11:token=main" + query), "several keys");
  CHECK_CONTAINS(open_error("pkcs11:token=mian;object=one" + query), "\"main\"");
  CHECK_CONTAINS(open_error("pkcs11:token=main;slot-id=7;object=one" + query), "no token matches");
  CHECK_CONTAINS(open_error("pkcs11:token=spare;object=one" + query), "no private key");
  CHECK_CONTAINS(error_of([&] {
                   pkcs11::generate_key("pkcs11:token=main" + query, crypto::Algorithm::es256);
                 }),
                 "needs a name");
}

TEST_CASE("a malformed URI's error names the cause, and never the PIN") {
  hsm_folder();
  const std::vector<std::pair<std::string, std::string>> cases{
      {"pkcs11:token=main;object=k&pin-value=4711", "attribute 2 of the PKCS#11 URI runs into"},
      {"pkcs11:token=main?module-path=/m.so;pin-value=4711", "runs into"},
      {"pkcs11:token=main?module-path=/m.so?pin-value=4711", "runs into"},
      {"pkcs11:token=main?pin-value=4711;module-path=/m.so", "runs into"},
      {"pkcs11:token=main?pinvalue=4711", "did you mean \"pin-value\""},
      {"pkcs11:token=main?pin-value=a&4711", "has no \"=\""},
      {"pkcs11:token=main?pin-value=a&4711=b", "unknown"},
      {"pkcs11:token=main?pin-value=4711%zz", "malformed"},
      {"pkcs11:token=main?pin-value=4711%00", "NUL"},
      {"pkcs11:token=main?pin-value=47 4711", "%20"},
      {"pkcs11:token=main?pin-source=4711", "does not exist"},
      {"pkcs11:token=main?pin-source=/f&pin-value=4711", "give one"},
      {"pkcs11:token=main;token=spare?pin-value=4711", "repeats"},
      {"pkcs11:type=cert?pin-value=4711", "not a key's type"},
      {"pkcs11:token=" + std::string(33, 'a') + "?pin-value=4711", "too long"},
      {"pkcs11;token=main?pin-value=4711", "does not start with"},
      {"'pkcs11:object=k?pin=4711'", "does not start with"},
  };
  for (const auto& each : cases) {
    CHECK_CONTAINS(open_error(each.first), each.second);
    CHECK_FALSE(contains(open_error(each.first), "4711"));
  }
}

TEST_CASE("no slip of one character in a URI shows the PIN") {
  hsm_folder();
  const std::string good = "pkcs11:token=main;object=absent?module-name=soft&pin-value=47114711";
  for (std::size_t place = 0; place < good.size(); ++place) {
    for (const char* slip : {"", ";", "&", "?", "=", "%", " ", "x"}) {
      const std::string error = open_error(std::string(good).replace(place, 1, slip));
      CHECK_MESSAGE((error != "no error" && !contains(error, "4711")), error);
    }
  }
}

}  // namespace
}  // namespace wg::testing
