#pragma once

#include <memory>
#include <string>
#include <vector>

#include "settings.hpp"
#include "user.hpp"

struct evp_pkey_st;

// Access tokens that are JWTs (RFC 9068), and the keys that sign them.
namespace writgate::serve {

// The message says what is wrong, quotes nothing of the token, and fits in a header.
class BadToken : public std::runtime_error {
 public:
  // `code` is one of RFC 6750's.
  explicit BadToken(const std::string& cause, std::string code = "invalid_token")
      : std::runtime_error(cause), code_(std::move(code)) {}
  [[nodiscard]] const std::string& code() const { return code_; }

 private:
  std::string code_;
};

// A key has one algorithm, which follows from its type.
struct IssuerKey {
  std::string id;
  std::string algorithm;  // RS256, ES256 or EdDSA
  std::shared_ptr<evp_pkey_st> key;
};
// The keys of a JWK Set that can check a signature here. Throws if it is no JWK Set.
std::vector<IssuerKey> read_key_set(std::string_view json);

// Whom a token stands for.
struct Bearer {
  User user;
  std::string client;
  double issued = 0;  // in seconds since 1970
  double expires = 0;
};

class Jwt {
 public:
  // Throws BadToken.
  explicit Jwt(std::string_view token);

  // No header but "kid" has a say in which key is tried.
  [[nodiscard]] bool is_signed_by(const std::vector<IssuerKey>& keys) const;
  // Checks its issuer, audience, times and scopes. Throws BadToken.
  [[nodiscard]] Bearer bearer(const UserSettings& settings, double now) const;

 private:
  std::string signed_part_;
  std::string signature_;
  Doc header_;
  Doc claims_;
};

}  // namespace writgate::serve
