#include "audit/examine_alone.hpp"

#include "passkeys/votes.hpp"
#include "requests/complete.hpp"

namespace wg::audit {
namespace {

constexpr std::string_view kOtherSigner = "its evidence is not signed by the key that it names";

json::Value signed_payload(const Registry& registry, std::string_view compact,
                           std::string_view type, std::string_view kid) {
  const auto jws = envelope::Jws::parse(compact, type);
  insist(jws.signed_by(registry.public_key(registry.key(kid))), kOtherSigner);
  return jws.payload();
}

json::Value signed_vote(const Registry& registry, const records::Record& record,
                        std::string_view kid) {
  const auto evidence = record.shows<records::Approval>().value();
  const Registry::Key& key = registry.key(kid);
  if (!key.passkey) {
    return signed_payload(registry, evidence.approval, envelope::kApprovalType, kid);
  }
  insist(evidence.passkey.has_value(), "its key is a passkey, and its evidence is not one's");
  return passkeys::verify_passkey_proof(*evidence.passkey, *key.passkey, registry.public_key(key));
}

template <typename Body>
json::Value signed_ending(const Registry& registry, const records::Record& record,
                          std::string_view kid) {
  const Registry::Key& key = registry.key(kid);
  const auto proof = record.shows<Body>().value().passkey;
  insist(key.passkey && proof, "it was not ended with a passkey");
  return passkeys::verify_passkey_proof(proof.value(), key.passkey.value(),
                                        registry.public_key(key));
}

json::Value signed_receipt(const Registry& registry, const records::Record& record,
                           std::string_view kid) {
  const auto evidence = record.shows<records::Result>().value();
  const json::Value answer = requests::verify_receipt(
      evidence.receipt, registry.public_key(registry.key(kid)), &evidence.result);
  if (const json::Value* problem = answer.find("problem")) insist(false, problem->string());
  return answer.at("claims");
}

void examine_decision_alone(const Registry& registry, const records::Decision& decision,
                            Examined& examined) {
  const records::Record& record = examined.record;
  std::optional<records::LoggedRequest> request;
  examined.envelope.compute([&] {
    request = records::LoggedRequest::of(record);
    insist(!request.value().evidence.claims, "its evidence has claims that nobody signed");
    auto claims = envelope::Request::parse(request->evidence.envelope);
    insist(claims.signed_for(registry.public_key(registry.key(decision.key))), kOtherSigner);
    return claims;
  });
  if (!request || decision.outcome == records::Kind::rejected) return;
  if (!decision.executor_key.empty()) {
    examined.statement.compute([&] {
      return signed_payload(registry, request->evidence.claim, envelope::kClaimType,
                            decision.executor_key);
    });
  }
  examined.judged.compute([&] {
    Judged judged{std::move(*request)};
    judged.again = decide_again(*registry.active(decision.policy).policy, record, judged.request);
    return judged;
  });
}

}  // namespace

void examine_alone(const Registry& registry, Examined& examined) {
  const records::Record& record = examined.record;
  if (!record.evidence) return;
  const auto check_receipt = [&](const std::string& kid) {
    if (kid.empty()) return;
    examined.statement.compute([&] { return signed_receipt(registry, record, kid); });
  };
  if (const auto* decision = record.as<records::Decision>()) {
    examine_decision_alone(registry, *decision, examined);
  } else if (const auto* result = record.as<records::Result>()) {
    check_receipt(result->executor_key);
  } else if (const auto* receipt = record.as<records::Receipt>()) {
    check_receipt(receipt->executor_key);
  } else if (const auto* approval = record.as<records::Approval>()) {
    examined.statement.compute([&] { return signed_vote(registry, record, approval->key); });
  } else if (const auto* attempt = record.as<records::Attempt>()) {
    if (attempt->executor_key.empty()) return;
    examined.statement.compute([&] {
      return signed_payload(registry, record.shows<records::Attempt>().value().claim,
                            envelope::kClaimType, attempt->executor_key);
    });
  } else if (const auto* closure = record.as<records::Closure>()) {
    if (closure->key.empty()) return;
    examined.statement.compute([&] {
      if (registry.key(closure->key).passkey) {
        return signed_ending<records::Closure>(registry, record, closure->key);
      }
      return signed_payload(registry, record.shows<records::Closure>().value().cancellation,
                            envelope::kCancelType, closure->key);
    });
  } else if (const auto* resolution = record.as<records::Resolution>()) {
    if (resolution->key.empty()) return;
    examined.statement.compute(
        [&] { return signed_ending<records::Resolution>(registry, record, resolution->key); });
  }
}

}  // namespace wg::audit
