#include <algorithm>

#include "audit/examiner.hpp"
#include "crypto/hash.hpp"
#include "gate/counters.hpp"
#include "gate/submission.hpp"
#include "gate/terms.hpp"
#include "json/canonical.hpp"

namespace wg::audit {

void Examiner::check_decision() {
  const std::string& outcome = text("outcome");
  const bool rejected = outcome == "rejected";
  check_outcome(outcome);
  if (!has("evidence")) {
    insist(rejected && !has("agent") && !has("key"), "it names no evidence");
    return;
  }
  const gate::KeyRow key = context_.registry.key_named(body_, "key");
  insist(key.role == gate::Role::agent && key.owner == text("agent"), "its key is not its agent's");
  // A retired key may still ask after a request that it made before.
  insist(rejected || key.state == gate::KeyState::live ||
             (key.state == gate::KeyState::retired && row_),
         "its key was not live");

  std::optional<Petition> petition;
  if (record_.evidence) check_envelope(petition.emplace(record_), key, rejected);
  if (rejected) return;

  const policy::Policy* policy = context_.registry.active_policy();
  insist(policy != nullptr && policy->label() == text("policy"),
         "its policy was not the active one");
  if (petition) {
    insist(has("capability") == (policy->find(petition->claims.capability) != nullptr),
           "its capability is not its envelope's");
    const SecondRuling again = decide_again(*policy, record_, *petition);
    insist(again.same, "its policy gives another answer on its evidence");
    if (context_.gate != nullptr) {
      check_keyed_parts(*petition, again);
    } else if (has("request")) {
      check_one_name(petition->claims);
    }
  }
  if (outcome == "denied") return;
  const policy::Capability* capability = policy->find(text("capability"));
  insist(capability != nullptr, "its policy has no such capability");
  check_going_on(*capability, petition ? &*petition : nullptr);
}

void Examiner::check_outcome(std::string_view outcome) {
  const std::string_view state = has("state") ? std::string_view(text("state")) : "";
  const bool fits = outcome == "execute"          ? state == "running" || state == "read"
                    : outcome == "needs_approval" ? state == "waiting"
                    : outcome == "queued"         ? state == "queued"
                    : outcome == "denied"         ? state == "denied" || state.empty()
                                                  : outcome == "rejected" && !has("request");
  insist(fits && state.empty() == (binding_ == nullptr) && (state.empty() || has("request")),
         "its outcome does not fit its state");
  insist(state.empty() || !row_ || row_->is_pending() || row_->state == gate::State::denied ||
             row_->state == gate::State::read,
         "it decides a request that had already started, or that a person had declined");
}

void Examiner::check_envelope(const Petition& petition, const gate::KeyRow& key, bool rejected) {
  const envelope::Request& claims = petition.claims;
  check_signature(claims.jws, key);
  insist(claims.agent == text("agent"), "its agent is not its envelope's");
  insist(!has("capability") || claims.capability == text("capability"),
         "its capability is not its envelope's");
  insist(crypto::sha256(claims.intent()) == gate::digest_at(*record_.evidence, "intent"),
         "its intent is not its envelope's");
  if (const json::Value* shown = body_.find("public")) {
    for (const json::Member& arg : shown->object()) {
      const json::Value* signed_value = claims.args().find(arg.name);
      insist(signed_value != nullptr && *signed_value == arg.value,
             "its public arguments are not those that the agent signed");
    }
  }
  if (rejected) return;
  insist(claims.audience == context_.audience, "its envelope is for another audience");
  insist(claims.user == (petition.user ? std::optional(petition.user->id) : std::nullopt),
         "its user is not its envelope's");
}

// Without the secret a request's name cannot be derived, but one id must never have two.
void Examiner::check_one_name(const envelope::Request& claims) {
  const Digest id = crypto::sha256({big_endian(claims.agent.size()), claims.agent, claims.id});
  const std::string key = fmt::format("{}i{}", gate::kUnloggedPrefix, id.view());
  insist(gate::find_row<Tag>(context_.rows, key).value_or(name_) == name_,
         "its envelope's id was used before, under another request's name");
  context_.rows.put(key, pack(name_));
}

// A total that the log does not bear out shows a store that was edited, even if it was put right.
void Examiner::check_keyed_parts(const Petition& petition, const Ruling& ruling) {
  const gate::Submission submission(*context_.gate, petition.claims, petition.user);
  insist(!has("request") || submission.name == name_, "its request's name is not its envelope's");
  insist(!row_ || row_->binding.intent == submission.intent, "its id was another request's");
  const bool goes_on = text("outcome") != "denied";
  const Time time = gate::time_at(body_, "time");
  for (std::size_t i = 0; i < ruling.demands.size(); ++i) {
    const policy::Demand& demand = ruling.demands[i];
    const gate::CounterName counter = gate::counter_name(context_.gate->secret(), demand);
    if (gate::limit_total(context_.rows, counter, *demand.limit, time) != ruling.totals[i]) {
      fail(Fault::invalid, "its total for the limit {} is not what the log adds up to",
           demand.limit->id);
    }
    insist(!goes_on || std::any_of(binding_->charges.begin(), binding_->charges.end(),
                                   [&](const gate::Charge& charge) {
                                     return charge.counter == counter &&
                                            charge.amount == demand.amount;
                                   }),
           "its sealed part leaves a limit uncharged");
  }
  if (binding_ == nullptr) return;
  insist(binding_->intent == submission.intent &&
             (!binding_->is_write() || binding_->resource() == submission.resource),
         "its sealed part is not its envelope's");
  if (text("state") != "running") return;
  const std::string resource = gate::row_key::resource(submission.resource);
  insist(
      binding_->is_write() && gate::get_row<gate::ResourceRow>(context_.rows, resource).holds == 0,
      "it started while another write held its resource");
}

void Examiner::check_going_on(const policy::Capability& capability, const Petition* petition) {
  insist(!gate::get_row<gate::Control>(context_.rows, gate::row_key::kControl)
              .is_paused(capability.name),
         "it went on during a pause");
  const bool read = capability.effect == policy::Effect::read;
  insist(text("state") != (read ? "running" : "read"), "it is wrong about being a write");
  check_executor(capability);

  Docket docket{.policy = text("policy"), .approver_roles = capability.approvers.roles};
  if (row_ && row_->is_pending()) docket.approvals = require_docket().approvals;
  if (petition != nullptr) {
    docket.intent = gate::digest_at(*record_.evidence, "intent");
    const gate::Terms terms{text("request"), docket.intent,
                            context_.registry.active_policy()->digest,
                            static_cast<std::uint64_t>(record_.evidence->at("revision").integer()),
                            gate::reasons_of(record_)};
    docket.terms = crypto::sha256(json::canonical(terms.to_json(context_.gate_id)));
    if (petition->user) docket.user = crypto::sha256(petition->user->id);
  }
  if (has("approvals")) check_approvals_used(docket, capability.approvers.count);
  if (text("state") != "read") context_.rows.put(docket_key(), pack(docket));
}

void Examiner::check_executor(const policy::Capability& capability) {
  insist(capability.executor == (has("executor") ? text("executor") : ""),
         "its executor is not its capability's");
  if (!has("executor_key")) {
    insist(capability.executor.empty() || text("outcome") != "execute", "no executor claimed it");
    return;
  }
  const gate::KeyRow key = context_.registry.key_named(body_, "executor_key");
  insist(key.role == gate::Role::executor && key.owner == capability.executor &&
             key.state == gate::KeyState::live,
         "the key that claimed it was not a live key of its executor");
  if (!record_.evidence) return;
  const auto claim =
      envelope::Jws::parse(record_.evidence->at("claim").string(), envelope::kClaimType);
  check_signature(claim, key);
  insist(claim.payload().at("gate").string() == context_.gate_id &&
             claim.payload().at("request") == body_.at("request"),
         "its executor claimed another request");
}

}  // namespace wg::audit
