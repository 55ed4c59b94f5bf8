#include "jwt.hpp"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include <algorithm>

#include "bytes.hpp"

namespace writgate::serve {
namespace {

constexpr std::size_t kMaxTokenSize = std::size_t{16} << 10;
constexpr std::size_t kMaxKeys = 100;
constexpr double kClockSkew = 30;

template <typename T, void (*kFree)(T*)>
using Handle = detail::Owned<T, kFree>;
using Number = Handle<BIGNUM, BN_free>;

const unsigned char* octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

Number number_from(std::string_view bytes) {
  return Number(BN_bin2bn(octets(bytes), static_cast<int>(bytes.size()), nullptr));
}

EVP_PKEY* key_from(const char* type, OSSL_PARAM_BLD* builder) {
  const Handle<OSSL_PARAM, OSSL_PARAM_free> parameters(OSSL_PARAM_BLD_to_param(builder));
  const Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
      EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr));
  EVP_PKEY* key = nullptr;
  if (parameters && context && EVP_PKEY_fromdata_init(context.get()) == 1) {
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  }
  return key;
}

std::string_view canonical_algorithm(std::string_view name) {
  return name == "Ed25519" ? "EdDSA" : name;
}

// Its `key` is null if the JWK is of another kind, or weak.
IssuerKey read_key(const Node& jwk) {
  const auto part = [&](const char* name) { return from_base64url(jwk[name].text()).value_or(""); };
  const Handle<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder(OSSL_PARAM_BLD_new());
  const std::string_view type = jwk["kty"].text();
  const std::string x = part("x");
  IssuerKey found{.id = text_of(jwk["kid"])};
  EVP_PKEY* key = nullptr;
  if (type == "RSA") {
    found.algorithm = "RS256";
    const Number n = number_from(part("n"));
    const Number e = number_from(part("e"));
    if (builder && n && e && BN_num_bits(n.get()) >= 2048 && BN_num_bits(e.get()) >= 2 &&
        OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, n.get()) == 1 &&
        OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, e.get()) == 1) {
      key = key_from("RSA", builder.get());
    }
  } else if (type == "EC" && jwk["crv"].text() == "P-256") {
    found.algorithm = "ES256";
    const std::string point = '\4' + x + part("y");
    if (builder && x.size() == 32 &&
        OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, "P-256", 0) ==
            1 &&
        OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                         point.size()) == 1) {
      key = key_from("EC", builder.get());
    }
  } else if (type == "OKP" && jwk["crv"].text() == "Ed25519") {
    found.algorithm = "EdDSA";
    key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, octets(x), x.size());
  }
  ERR_clear_error();
  if (key != nullptr) found.key.reset(key, EVP_PKEY_free);
  return found;
}

// JOSE writes r and s side by side, and OpenSSL takes DER.
std::string der_signature(std::string_view signature) {
  if (signature.size() != 64) return "";
  const Handle<ECDSA_SIG, ECDSA_SIG_free> pair(ECDSA_SIG_new());
  Number r = number_from(signature.substr(0, 32));
  Number s = number_from(signature.substr(32));
  if (!pair || !r || !s) return "";
  ECDSA_SIG_set0(pair.get(), r.release(), s.release());
  std::string der(80, '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  der.resize(std::max(i2d_ECDSA_SIG(pair.get(), &end), 0));
  return der;
}

bool verifies(const IssuerKey& key, std::string_view text, const std::string& raw) {
  const std::string signature = key.algorithm == "ES256" ? der_signature(raw) : raw;
  const Handle<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  const EVP_MD* hash = key.algorithm == "EdDSA" ? nullptr : EVP_sha256();
  const bool valid =
      context && EVP_DigestVerifyInit(context.get(), nullptr, hash, nullptr, key.key.get()) == 1 &&
      EVP_DigestVerify(context.get(), octets(signature), signature.size(), octets(text),
                       text.size()) == 1;
  ERR_clear_error();
  return valid;
}

Doc object_in(std::string_view part) {
  auto doc = parse_json(from_base64url(part).value_or(""));
  if (!doc || !is_object(*doc)) throw BadToken("The token is not a JWT.");
  return std::move(*doc);
}

bool holds(const std::vector<std::string>& words, const std::string& word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

}  // namespace

std::vector<IssuerKey> read_key_set(std::string_view json) {
  const auto set = parse_json(trimmed(json));
  if (!set || !is_array((*set)["keys"])) throw std::runtime_error("it is not a JWK Set");
  std::vector<IssuerKey> keys;
  const Node listed = (*set)["keys"];
  for (const Node& jwk : listed) {
    IssuerKey key = read_key(jwk);
    if (key.key && keys.size() < kMaxKeys && (!jwk["use"].exists() || jwk["use"].text() == "sig") &&
        (!jwk["key_ops"].exists() || holds(words_in(jwk["key_ops"]), "verify")) &&
        (!jwk["alg"].exists() || canonical_algorithm(jwk["alg"].text()) == key.algorithm)) {
      keys.push_back(std::move(key));
    }
  }

  return keys;
}

Jwt::Jwt(std::string_view token) {
  if (token.size() > kMaxTokenSize || std::count(token.begin(), token.end(), '.') != 2) {
    throw BadToken("The token is not a JWT.");
  }
  const std::size_t first = token.find('.');
  const std::size_t last = token.rfind('.');
  signed_part_ = token.substr(0, last);
  signature_ = from_base64url(token.substr(last + 1)).value_or("");
  header_ = object_in(token.substr(0, first));
  claims_ = object_in(token.substr(first + 1, last - first - 1));
  const std::string type = http::lower_case(header_["typ"].text());
  if (header_["crit"].exists() || !holds({"", "jwt", "at+jwt", "application/at+jwt"}, type)) {
    throw BadToken("The token is not an access token.");
  }
}

bool Jwt::is_signed_by(const std::vector<IssuerKey>& keys) const {
  return std::any_of(keys.begin(), keys.end(), [&](const IssuerKey& key) {
    return (!header_["kid"].exists() || header_["kid"].text() == key.id) &&
           canonical_algorithm(header_["alg"].text()) == key.algorithm &&
           verifies(key, signed_part_, signature_);
  });
}

Bearer Jwt::bearer(const UserSettings& settings, double now) const {
  if (claims_["iss"].text() != settings.issuer) throw BadToken("The token is of another issuer.");
  const Node audience = claims_["aud"];
  if (is_array(audience) ? !holds(words_in(audience), settings.audience)
                         : audience.text() != settings.audience) {
    throw BadToken("The token is for another audience.");
  }
  const auto expires = number_of(claims_["exp"]);
  if (!expires || *expires + kClockSkew <= now) throw BadToken("The token has expired.");
  for (const char* start : {"nbf", "iat"}) {
    if (claims_[start].exists() && number_of(claims_[start]).value_or(1e300) > now + kClockSkew) {
      throw BadToken("The token is not valid yet.");
    }
  }
  if (claims_["cnf"].exists())
    throw BadToken("The token is bound to a key, so is no bearer token.");

  const auto name_at = [&](const std::string& pointer) {
    const Node name = claims_.at(pointer);
    return is_text(name) || number_of(name) ? text_of(name) : "";
  };
  Bearer bearer{.user = {name_at(settings.id), words_in(claims_.at(settings.roles))},
                .client = name_at(claims_["client_id"].exists() ? "/client_id" : "/azp"),
                .issued = number_of(claims_["iat"]).value_or(0),
                .expires = *expires};
  if (bearer.user.id.empty()) throw BadToken("The token names no user.");
  if (!settings.tenant.empty()) bearer.user.tenant = name_at(settings.tenant);
  if (bearer.user.tenant == "") throw BadToken("The token names no tenant.");
  const auto scopes = words_in(claims_[claims_["scope"].exists() ? "scope" : "scp"]);
  for (const std::string& scope : settings.scopes) {
    if (!holds(scopes, scope)) throw BadToken("The token lacks a scope.", "insufficient_scope");
  }
  return bearer;
}

}  // namespace writgate::serve
