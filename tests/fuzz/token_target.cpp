#include "fuzz/targets.hpp"
#include "serve/bytes.hpp"
#include "serve/jwt.hpp"

namespace wg::fuzz {
namespace {

std::string token_part(std::string_view bytes) {
  std::string text = writgate::serve::to_base64(bytes);
  std::erase(text, '=');
  writgate::serve::replace_all(text, "+", "-");
  writgate::serve::replace_all(text, "/", "_");
  promise(writgate::serve::from_base64url(text) == bytes, "base64url reads back");
  return text;
}

}  // namespace

// Its lines are a JWK Set, a token's header, its claims, and its signature.
void token_target(std::string_view input) {
  namespace serve = writgate::serve;
  const auto [key_set, token] = split_line(input);
  const auto [header, rest] = split_line(token);
  const auto [claims, signature] = split_line(rest);
  std::vector<serve::IssuerKey> keys;
  try {
    keys = serve::read_key_set(key_set);
  } catch (const std::runtime_error& refusal) {
    promise(is_inert(refusal.what()), "a message is inert text");
  }
  const std::string encoded =
      token_part(header) + '.' + token_part(claims) + '.' + token_part(signature);
  for (const std::string_view text : {token, std::string_view(encoded)}) {
    try {
      const serve::Jwt jwt(text);
      promise(!jwt.is_signed_by({}), "no token brings its own key");
      (void)jwt.is_signed_by(keys);
      const serve::Bearer bearer = jwt.bearer({.issuer = "i", .audience = "a"}, 1000);
      promise(bearer.expires > 970 && !bearer.user.id.empty(), "a token has a user and an end");
      (void)bearer.user.json();
    } catch (const serve::BadToken& refusal) {
      promise(writgate::http::is_header_value(refusal.what()), "a refusal fits in a header");
    }
  }
}

}  // namespace wg::fuzz
