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
constexpr std::int64_t kLastSecond = 253'402'300'799;  // of the year 9999

// Names reach C strings, database columns and terminals, where a control character does harm.
const std::string& checked_name(const json::Fields& claims, std::string_view claim,
                                const std::string& text, std::size_t limit) {
  if (text.empty()) claims.refuse(claim, "must not be empty");
  if (text.size() > limit) claims.refuse(claim, fmt::format("is over {} bytes", limit));
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    claims.refuse(claim, "must not hold a control character");
  }
  return text;
}

const std::string& name_claim(const json::Fields& claims, std::string_view claim,
                              std::size_t limit = kMaxNameSize) {
  return checked_name(claims, claim, claims.string(claim), limit);
}

// Some libraries always write a list. Several audiences would let one request run at each.
const std::string& audience_claim(const json::Fields& claims) {
  const json::Value* list = claims.find("aud");
  if (list == nullptr || !list->is_array()) return name_claim(claims, "aud");
  if (list->array().size() != 1 || !list->array()[0].is_string()) {
    claims.refuse("aud", "must name exactly one audience");
  }
  return checked_name(claims, "aud", list->array()[0].string(), kMaxNameSize);
}

// RFC 7519 allows a fraction of a second, which is dropped.
std::int64_t time_claim(const json::Fields& claims, std::string_view claim) {
  const Decimal& time = claims.require(claim, json::Kind::number).number();
  const auto seconds = time.truncated().to_int();
  if (time.sign() < 0 || !seconds || *seconds > kLastSecond) {
    claims.refuse(claim, "must be in seconds since 1970, not milliseconds or a negative number");
  }
  return *seconds;
}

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
                             "policy", "resource", "sub"});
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
  return request;
}

std::string Request::intent() const {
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
  append(",\"capability\":", capability);
  append(",\"iss\":", agent);
  append(",\"resource\":", resource);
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
