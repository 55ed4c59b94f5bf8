#include "envelope/request.hpp"

#include <rapidcheck.h>

#include "base/bytes.hpp"
#include "crypto/der.hpp"
#include "json/canonical.hpp"
#include "support/testing.hpp"

namespace wg::envelope {
namespace {

using crypto::Algorithm;
using testing::error_of;
using testing::J;

const crypto::Signer& agent_key() {
  static const auto key = crypto::generate_memory_key(Algorithm::es256);
  return *key;
}

// `base`, with the members of `changes` set, or removed where they are null.
std::string patched(json::Value base, const json::Value& changes) {
  for (const json::Member& member : changes.object()) {
    base.object().set(member.name, member.value);
    if (member.value.is_null()) base.object().erase(member.name);
  }
  return json::canonical(base);
}

std::string claims_with(std::string_view changes = "{}") {
  return patched(J(R"({"iss": "support-agent", "sub": "u-1842", "aud": "shop-api", "jti": "id-1",
    "iat": 1798900000, "exp": 1798900060, "policy": "shop@1", "capability": "propose_refund",
    "resource": "orders/ord_1001", "args": {"order_id": "ord_1001", "amount": 42}})"),
                 J(changes));
}

std::string header_with(std::string_view changes = "{}") {
  return patched(
      json::Object{
          {"alg", "ES256"}, {"kid", agent_key().public_key().kid()}, {"typ", kRequestType}},
      J(changes));
}

// Signs the very bytes given, as another library would.
std::string token(std::string_view claims, std::string_view header = header_with()) {
  const std::string input = to_base64url(header) + "." + to_base64url(claims);
  return input + "." + to_base64url(agent_key().sign(input));
}

std::string refusal(std::string_view compact) {
  return error_of([&] { Request::parse(compact); });
}

TEST_CASE("a signed request reads back, and only its own key verifies it") {
  for (const Algorithm algorithm : {Algorithm::es256, Algorithm::ed25519}) {
    const auto key = crypto::generate_memory_key(algorithm);
    const Request request = Request::parse(sign_request(*key, J(claims_with()), Time()));
    CHECK(request.jws.signed_by(key->public_key()));
    CHECK_FALSE(request.jws.signed_by(agent_key().public_key()));
    CHECK(request.agent == "support-agent");
    CHECK(request.user == "u-1842");
    CHECK(request.audience == "shop-api");
    CHECK(request.id == "id-1");
    CHECK(request.policy_name == "shop");
    CHECK(request.policy_version == 1);
    CHECK(request.capability == "propose_refund");
    CHECK(request.resource == "orders/ord_1001");
    CHECK(request.args().at("amount").integer() == 42);
  }
}

TEST_CASE("signing fills in the id and times, and refuses what the gate would") {
  const auto signed_with = [](std::string_view changes) {
    return sign_request(agent_key(), J(claims_with(changes)), Time(std::chrono::seconds(1000)));
  };
  const std::string_view bare = R"({"jti": null, "iat": null, "exp": null})";
  const Request request = Request::parse(signed_with(bare));
  CHECK(request.issued == 1000);
  CHECK(request.expires == 1060);
  CHECK(request.id != Request::parse(signed_with(bare)).id);
  CHECK(Request::parse(signed_with(R"({"exp": null})")).expires == 1798900060);
  CHECK_CONTAINS(error_of([&] { signed_with(R"({"args": {"n": 18446744073709551617}})"); }),
                 "would change in canonical form");
}

TEST_CASE("every 64-bit integer is signed exactly, and has an intent of its own") {
  const auto signed_with = [](const Decimal& number) {
    const std::string changes = R"({"args": {"n": )" + number.to_string() + "}}";
    return Request::parse(sign_request(agent_key(), J(claims_with(changes)), Time()));
  };
  for (int bits = 52; bits <= 64; ++bits) {
    const Decimal most = Decimal::from_unsigned(~std::uint64_t{0} >> (64 - bits));
    for (const Decimal& start : {most, bits < 64 ? most.plus(Decimal(2)).value() : Decimal(),
                                 bits < 64 ? -most : Decimal()}) {
      const Decimal before = start.minus(Decimal(1)).value();
      CHECK(signed_with(start).args().at("n").number() == start);
      CHECK(signed_with(before).args().at("n").number() == before);
      CHECK(signed_with(start).intent() != signed_with(before).intent());
    }
  }
}

TEST_CASE("Ed25519 is written as EdDSA, and read under both names") {
  const auto key = crypto::generate_memory_key(Algorithm::ed25519);
  const std::string ours = sign(*key, kReceiptType, J("{}"));
  CHECK(J(from_base64url(ours.substr(0, ours.find('.'))).value()).at("alg").string() == "EdDSA");
  const json::Value header =
      json::Object{{"alg", "Ed25519"}, {"kid", key->public_key().kid()}, {"typ", kReceiptType}};
  const std::string input = to_base64url(json::canonical(header)) + ".e30";
  CHECK(Jws::parse(input + "." + to_base64url(key->sign(input)), kReceiptType)
            .signed_by(key->public_key()));
}

TEST_CASE("the key fixes the algorithm and the kid") {
  for (const char* changes : {R"({"alg": "EdDSA"})", R"({"kid": "another"})"}) {
    CHECK_FALSE(Request::parse(token(claims_with(), header_with(changes)))
                    .jws.signed_by(agent_key().public_key()));
  }
}

TEST_CASE("the intent is canonical, whatever the spelling, id and time") {
  const std::string intent = Request::parse(token(claims_with())).intent();
  CHECK(intent == claims_with(R"({"jti": null, "iat": null, "exp": null, "policy": null})"));
  const Request stock = Request::parse(token(R"({ "sub": "u-1842", "iss": "support\u002dagent",
    "aud": ["shop-api"], "jti": "other", "iat": 1798900100.75, "exp": 1798900400.7500012,
    "policy": "shop", "capability": "propose_refund", "resource": "orders\/ord_1001",
    "context": {"model": "m"}, "args": {"order_id": "ord_1001", "amount": 4.20e1} })"));
  CHECK(stock.intent() == intent);
  CHECK(stock.issued == 1798900100);
  CHECK(stock.expires == 1798900400);
  CHECK_FALSE(stock.policy_version);
  CHECK(Request::parse(token(claims_with(R"({"sub": null})"))).intent() ==
        claims_with(R"({"jti": null, "iat": null, "exp": null, "policy": null, "sub": null})"));
}

TEST_CASE("a bad claim is named") {
  for (const char* name :
       {"iss", "aud", "jti", "iat", "exp", "policy", "capability", "resource", "args"}) {
    CHECK_CONTAINS(refusal(token(claims_with(fmt::format(R"({{"{}": null}})", name)))),
                   fmt::format("\"{}\" is missing", name));
  }
  for (const std::string_view name :
       {"iss", "sub", "aud", "jti", "policy", "capability", "resource"}) {
    const auto with = [&](const std::string& text) {
      return refusal(token(claims_with(fmt::format(R"({{"{}": "{}"}})", name, text))));
    };
    const std::size_t limit = name == "resource" ? kMaxResourceSize : kMaxNameSize;
    CHECK(with(std::string(limit, 'a')) == "no error");
    CHECK_CONTAINS(with(std::string(limit + 1, 'a')), "is over");
    CHECK_CONTAINS(with(""), "must not be empty");
    CHECK_CONTAINS(with("a\\u0000b"), "control character");
  }
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"sub": 1842})", "must be a string"},
      {R"({"aud": ["a", "b"]})", "exactly one audience"},
      {R"({"aud": []})", "exactly one audience"},
      {R"({"exp": 1798900301})", "at most 300 s"},
      {R"({"exp": 1798899999})", "is before"},
      {R"({"iat": 1798900000000})", "milliseconds"},
      {R"({"iat": -0.5, "exp": 1})", "negative"},
      {R"({"exp": 1e300})", "seconds since 1970"},
      {R"({"nbf": 1798900000})", "\"nbf\" is not a known member"},
      {R"({"args": []})", "must be an object"},
      {R"({"context": {"turn": 3}})", "\"turn\" is a number"},
      {R"({"context": {"a": ")" + std::string(kMaxContextSize, 'x') + "\"}}", "is over"},
  };
  for (const auto& each : cases)
    CHECK_CONTAINS(refusal(token(claims_with(each.first))), each.second);
  for (const char* policy : {"@1", "a@", "a@01", "a@-1", "a@1@2", "a@99999999999999999999"}) {
    CHECK_CONTAINS(refusal(token(claims_with(fmt::format(R"({{"policy": "{}"}})", policy)))),
                   "NAME@VERSION");
  }
}

TEST_CASE("a bad header is named") {
  const auto with = [](std::string_view changes) {
    return refusal(token(claims_with(), header_with(changes)));
  };
  for (const char* name : {"jwk", "jku", "x5u", "x5c", "crit", "b64"}) {
    CHECK_CONTAINS(with(fmt::format(R"({{"{}": true}})", name)), "must not have");
  }
  CHECK_CONTAINS(with(R"({"alg": "none"})"), "not supported");
  CHECK_CONTAINS(with(R"({"alg": "HS256"})"), "not supported");
  CHECK_CONTAINS(with(R"({"typ": "JWT"})"), kRequestType);
  CHECK_CONTAINS(with(R"({"typ": "writgate-approval+jwt"})"), kRequestType);
  CHECK_CONTAINS(with(R"({"kid": null})"), "\"kid\"");
  CHECK_CONTAINS(with(R"({"kid": "a\nb"})"), "thumbprint");
  CHECK(with(R"({"x5t": "ignored"})") == "no error");
}

TEST_CASE("framing, size and depth are strict") {
  const std::string good = token(claims_with());
  for (const std::string& text : {std::string(), std::string("a.b"), good + ".x"}) {
    CHECK_CONTAINS(refusal(text), "expected a compact JWS");
  }
  for (const std::string& text : {good + "==", good + "\n", " " + good}) {
    CHECK_CONTAINS(refusal(text), "not base64url");
  }
  const std::string input = good.substr(0, good.rfind('.'));
  CHECK_CONTAINS(
      refusal(input + "." + to_base64url(crypto::signature_to_der(agent_key().sign(input)))),
      "not DER");
  CHECK_CONTAINS(refusal(std::string(kMaxSize + 1, 'a')), "over the limit");
  CHECK_CONTAINS(refusal(token("[]")), "must be an object");
  CHECK_CONTAINS(refusal(token(R"({"iss": "a", "iss": "b"})")), "appears twice");
  const auto nested = [](std::size_t depth) {
    return refusal(token(claims_with(R"({"args": {"a": )" + std::string(depth - 2, '[') +
                                     std::string(depth - 2, ']') + "}}")));
  };
  CHECK(nested(kMaxDepth) == "no error");
  CHECK_CONTAINS(nested(kMaxDepth + 1), "levels deep");
}

TEST_CASE("an envelope with any one byte changed is never authentic") {
  const std::string good = token(claims_with());
  CHECK(rc::check([&] {
    std::string changed = good;
    const auto place = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, good.size()));
    changed[place] = *rc::gen::distinctFrom(rc::gen::arbitrary<char>(), good[place]);
    bool authentic = false;
    error_of([&] { authentic = Request::parse(changed).jws.signed_by(agent_key().public_key()); });
    RC_ASSERT(!authentic);
  }));
}

}  // namespace
}  // namespace wg::envelope
