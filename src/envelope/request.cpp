#include "envelope/request.hpp"

#include <algorithm>
#include <charconv>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "json/fields.hpp"

namespace wg::envelope {
namespace {

constexpr std::int64_t kDefaultLifeSeconds = 60;

void read_policy_claim(const json::Fields& claims, Request& request) {
  const std::string_view text = name_claim(claims, "policy");
  const std::size_t at = text.find('@');
  request.policy_name = text.substr(0, at);
  if (at == std::string_view::npos) return;
  const std::string_view digits = text.substr(at + 1);
  std::int64_t version = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), version);
  if (at == 0 || version < 0 || std::to_string(version) != digits) {
    claims.refuse("policy", "must be NAME or NAME@VERSION, such as \"shop@1\"");
  }
  request.policy_version = version;
}

void check_context(const json::Fields& claims) {
  const json::Value* context = claims.find("context", json::Kind::object);
  if (context == nullptr) return;
  std::size_t size = 0;
  for (const json::Member& member : context->object()) {
    if (!member.value.is_string()) {
      claims.refuse("context",
                    fmt::format("must hold only strings, and {} is {}", quote(member.name),
                                json::describe(member.value.kind())));
    }
    size += member.name.size() + member.value.string().size();
  }
  if (size > kMaxContextSize) {
    claims.refuse("context", fmt::format("is over {} bytes", kMaxContextSize));
  }
}

}  // namespace

Request Request::parse(std::string_view compact) {
  Request request{Jws::parse(compact, kRequestType)};
  const json::Fields claims(request.jws.payload(), "the envelope's claims",
                            {"args", "aud", "capability", "context", "exp", "iat", "iss", "jti",
                             "policy", "resource", "sub", "writ"});
  request.agent = name_claim(claims, "iss");
  if (claims.find("sub") != nullptr) request.user = name_claim(claims, "sub");
  request.audience = audience_claim(claims);
  request.id = name_claim(claims, "jti");
  request.issued = time_claim(claims, "iat");
  request.expires = time_claim(claims, "exp");
  if (request.expires < request.issued) claims.refuse("exp", "is before \"iat\"");
  if (request.expires - request.issued > kMaxLifeSeconds) {
    claims.refuse("exp", fmt::format("must be at most {} s after \"iat\"", kMaxLifeSeconds));
  }
  read_policy_claim(claims, request);
  request.capability = name_claim(claims, "capability");
  request.resource = name_claim(claims, "resource", kMaxResourceSize);
  static_cast<void>(claims.require("args", json::Kind::object));
  check_context(claims);
  if (claims.find("writ") != nullptr) request.writ = Writ::parse(claims.string("writ"));
  return request;
}

bool Request::is_helpers() const {
  return writ && writ->links.back().holder && writ->links.back().holder->kid() == jws.kid();
}

const std::string& Request::agent_kid() const {
  return is_helpers() ? writ->links[1].jws.kid() : jws.kid();
}

bool Request::signed_for(const crypto::PublicKey& agent_key) const {
  if (!is_helpers()) return jws.signed_by(agent_key);
  return writ->is_handed_on_by(agent_key) && jws.signed_by(writ->links.back().holder.value());
}

std::string Request::intent(std::string_view as_capability, std::string_view as_resource) const {
  // Written in canonical order, to spare a copy of the arguments.
  std::string text;
  text.reserve(256);
  text += "{\"args\":";
  json::append_canonical(text, args());
  const auto append = [&text](std::string_view opening, std::string_view value) {
    text += opening;
    json::append_quoted(text, value);
  };
  append(",\"aud\":", audience);
  append(",\"capability\":", as_capability);
  append(",\"iss\":", agent);
  append(",\"resource\":", as_resource);
  if (user) append(",\"sub\":", *user);
  text += '}';
  return text;
}

std::string sign_request(const crypto::Signer& signer, json::Value claims, Time now) {
  if (!claims.is_object()) {
    fail(Fault::invalid, "the envelope's claims must be an object, not {}",
         json::describe(claims.kind()));
  }
  json::Object& members = claims.object();
  if (json::Value* writ = members.find("writ"); writ != nullptr && writ->is_string()) {
    *writ = std::string(trim_saved_text(writ->string()));
  }
  if (members.find("jti") == nullptr) members.set("jti", to_hex(random_bytes(16)));
  if (members.find("iat") == nullptr) members.set("iat", unix_seconds(now));
  if (const json::Value& issued = claims.at("iat");
      issued.is_number() && members.find("exp") == nullptr) {
    const Decimal start = issued.number().truncated();
    members.set("exp", start.plus(Decimal(kDefaultLifeSeconds)).value_or(start));
  }
  std::string compact = sign(signer, kRequestType, claims);
  Request::parse(compact);
  return compact;
}

}  // namespace wg::envelope
