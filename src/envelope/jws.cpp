#include "envelope/jws.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/der.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::envelope {
namespace {

constexpr std::size_t kMaxHeaderSize = 8192;  // as sent
constexpr std::size_t kMaxKidSize = 128;

std::string decode_part(std::string_view part, std::string_view what) {
  auto bytes = from_base64url(part);
  if (!bytes) {
    fail(Fault::invalid, "{} is not base64url; it may hold no padding, quotes or blank space",
         what);
  }
  return std::move(*bytes);
}

json::Value decode_object(std::string_view part, std::string_view what) {
  json::Value value = json::parse(decode_part(part, what), what,
                                  {.max_depth = kMaxDepth, .portable_numbers = true});
  if (!value.is_object()) {
    fail(Fault::invalid, "{} must be an object, not {}", what, json::describe(value.kind()));
  }
  return value;
}

const std::string& header_text(const json::Value& header, std::string_view name) {
  const json::Value* member = header.find(name);
  if (member == nullptr || !member->is_string()) {
    fail(Fault::invalid, "the JWS header has no string \"{}\"", name);
  }
  return member->string();
}

json::Value decode_header(std::string_view part, std::string_view type) {
  if (part.size() > kMaxHeaderSize) {
    fail(Fault::invalid, "the JWS header is over {} bytes", kMaxHeaderSize);
  }
  json::Value header = decode_object(part, "the JWS header");
  // These would let the sender choose the key, or change what the signature covers.
  for (const std::string_view name : {"jwk", "jku", "x5u", "x5c", "crit", "b64"}) {
    if (header.find(name) != nullptr) {
      fail(Fault::invalid, "the JWS header must not have \"{}\"", name);
    }
  }
  if (const json::Value* stated = header.find("typ");
      stated == nullptr || !stated->is_string() || stated->string() != type) {
    fail(Fault::invalid, "the JWS header's \"typ\" must be \"{}\"", type);
  }
  return header;
}

}  // namespace

Jws Jws::parse(std::string_view compact, std::string_view type) {
  if (compact.size() > kMaxSize) {
    fail(Fault::invalid, "the JWS is {} bytes, over the limit of {}", compact.size(), kMaxSize);
  }
  const std::size_t first = compact.find('.');
  const std::size_t last = compact.rfind('.');
  if (first == last || compact.find('.', first + 1) != last) {
    fail(Fault::invalid, "expected a compact JWS: header, payload and signature, joined by dots");
  }

  auto jws = std::make_shared<Parts>();
  const json::Value header = decode_header(compact.substr(0, first), type);
  jws->algorithm = crypto::parse_algorithm(header_text(header, "alg"));
  jws->kid = header_text(header, "kid");
  if (jws->kid.empty() || jws->kid.size() > kMaxKidSize ||
      !std::all_of(jws->kid.begin(), jws->kid.end(), [](char c) { return c > ' ' && c <= '~'; })) {
    fail(Fault::invalid, "the JWS header's \"kid\" must be the key's RFC 7638 thumbprint");
  }
  jws->signature = decode_part(compact.substr(last + 1), "the JWS signature");
  if (jws->signature.size() != crypto::kSignatureSize) {
    fail(Fault::invalid, "the JWS signature must be 64 bytes (for ES256, r and s, not DER), not {}",
         jws->signature.size());
  }
  jws->payload = decode_object(compact.substr(first + 1, last - first - 1), "the JWS payload");
  jws->compact = compact;
  return Jws(std::move(jws));
}

bool Jws::signed_by(const crypto::PublicKey& key) const {
  const std::string_view whole = compact();
  return key.algorithm() == parts_->algorithm && key.kid() == kid() &&
         key.verify(whole.substr(0, whole.rfind('.')), parts_->signature);
}

std::string sign(const crypto::Signer& signer, std::string_view type, const json::Value& payload) {
  const crypto::PublicKey& key = signer.public_key();
  // Every stock library knows "EdDSA"; few know its newer name yet.
  const json::Value header =
      json::Object{{"alg", key.algorithm() == crypto::Algorithm::es256 ? "ES256" : "EdDSA"},
                   {"kid", key.kid()},
                   {"typ", type}};
  std::string compact =
      to_base64url(json::canonical(header)) + '.' + to_base64url(json::canonical(payload));
  const std::string signature = signer.sign(compact);
  compact += '.';
  compact += to_base64url(signature);
  return compact;
}

}  // namespace wg::envelope
