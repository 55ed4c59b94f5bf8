#include <map>
#include <sstream>

#include "base/file.hpp"
#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "crypto/p256_table.hpp"
#include "crypto/signer.hpp"
#include "support/testing.hpp"

namespace wg::crypto {
namespace {

using Case = std::map<std::string, std::string>;

// Lines of "name SEPARATOR value". A case ends with its line `last`.
std::vector<Case> read_cases(const std::string& text, char separator, std::string_view last) {
  std::vector<Case> cases(1);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t at = line.find(separator);
    if (at == std::string::npos || line[0] == '#') continue;
    const std::string name(trim_saved_text(line.substr(0, at)));
    cases.back()[name] = trim_saved_text(line.substr(at + 1));
    if (name == last) cases.emplace_back();
  }
  cases.pop_back();
  return cases;
}

std::string unhex(const std::string& text) { return from_hex(text).value(); }

std::unique_ptr<Signer> signer_from_seed(const std::string& seed) {
  static const TemporaryFolder folder;
  replace_file(folder / "key", "-----BEGIN PRIVATE KEY-----\n" +
                                   to_base64(unhex("302e020100300506032b657004220420") + seed) +
                                   "\n-----END PRIVATE KEY-----\n");
  return open_pem_key(folder / "key");
}

VECTOR_TEST("the Ed25519 vectors") {
  const std::string path = testing::vectors("rfc8032-ed25519/t-ed25519.excerpt.inp");
  const auto cases = read_cases(testing::slurp(path), ':', "SIG");
  CHECK(cases.size() == 129);
  for (const Case& each : cases) {
    const auto signer = signer_from_seed(unhex(each.at("SK")));
    const std::string message = unhex(each.at("MSG"));
    CHECK(to_hex(signer->public_key().raw()) == each.at("PK"));
    CHECK(to_hex(signer->sign(message)) == each.at("SIG"));
    CHECK(signer->public_key().verify(message, unhex(each.at("SIG"))));
    CHECK_FALSE(signer->public_key().verify(message + "x", unhex(each.at("SIG"))));
  }
}

VECTOR_TEST("the RFC 8037 example") {
  const std::string path = testing::vectors("jose-cookbook/curve25519/jws.json");
  const json::Value example = testing::J(testing::slurp(path));
  json::Value jwk = example.at("input").at("key");
  const auto signer = signer_from_seed(from_base64url(jwk.at("d").string()).value());
  jwk.object().erase("d");
  const PublicKey key = PublicKey::from_jwk(jwk);
  CHECK(key.kid() == "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k");  // appendix A.3
  const std::string& input = example.at("signing").at("sig-input").string();
  CHECK(to_base64url(signer->sign(input)) == example.at("signing").at("sig").string());
  CHECK(key.verify(input, signer->sign(input)));
}

VECTOR_TEST("the NIST P-256 vectors, on both paths") {
  const std::string path = testing::vectors("nist-cavp-ecdsa/SigVer.rsp");
  const std::string text = testing::slurp(path);
  const std::size_t start = text.find("[P-256,SHA-256]");
  const auto cases =
      read_cases(text.substr(start, text.find('[', start + 1) - start), '=', "Result");
  CHECK(cases.size() == 15);
  for (const Case& each : cases) {
    const std::string point = unhex("04" + each.at("Qx") + each.at("Qy"));
    const std::string message = unhex(each.at("Msg"));
    const std::string signature = unhex(each.at("R") + each.at("S"));
    const bool valid = each.at("Result")[0] == 'P';
    CHECK(PublicKey::from_raw(Algorithm::es256, point).verify(message, signature) == valid);
    if (const auto table = P256Table::build(point)) {
      CHECK(table->verify(sha256(message), signature) == valid);
    }
  }
}

}  // namespace
}  // namespace wg::crypto
