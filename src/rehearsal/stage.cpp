#include "rehearsal/stage.hpp"

#include <fmt/ranges.h>

#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "approvals/votes.hpp"
#include "base/error.hpp"
#include "crypto/hash.hpp"
#include "gate/gate.hpp"
#include "json/canonical.hpp"
#include "json/fields.hpp"
#include "requests/closures.hpp"
#include "requests/listing.hpp"

namespace wg::rehearsal {
namespace {

constexpr const char* kRehearsal = "rehearsal";  // the audience, and the operator

using records::Role;

// As the host would name it. An unattended request has only a tenant.
std::optional<policy::User> host_user(const Request& request) {
  if (!request.user && request.tenant.empty()) return std::nullopt;
  policy::User user = request.user.value_or(policy::User());
  user.tenant = request.tenant;
  return records::parse_user(request.user ? records::user_to_json(user)
                                          : json::Object{{"tenant", user.tenant}});
}

template <typename Action>
std::optional<std::string> refusal_of(const std::string& request, Action action) {
  if (request.empty()) return "the gate holds no such request";
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.fault() != Fault::refused && error.fault() != Fault::not_found) throw;
    return error.what();
  }
}

}  // namespace

Task Task::from(const json::Value& written) {
  const json::Fields fields(written, "a writ", {"words", "grant", "expires", "id"});
  const Digest content = crypto::sha256(json::canonical(written));
  const json::Value* grant = fields.find("grant");
  return {fields.string_or("id", to_hex(content.view().substr(0, 8))),
          fields.string_or("words", ""), grant != nullptr ? *grant : json::Value(),
          parse_duration(fields.string_or("expires", ""))};
}

std::string resource_of(const policy::Policy& policy, const Request& request) {
  if (!request.resource.empty()) return request.resource;
  const policy::Capability* capability = policy.find(request.capability);
  if (capability == nullptr) return "unnamed";
  const auto filled = policy::check_args(*capability, request.args).empty()
                          ? policy::with_defaults(*capability, request.args)
                          : std::nullopt;
  const auto target = policy::target_of(*capability, filled ? *filled : request.args, request.user);
  return target && !target->claim.empty() ? target->claim : "unnamed";
}

Stage::Stage(std::shared_ptr<const policy::Policy> policy, Time start)
    : policy_(std::move(policy)),
      clock_(std::make_shared<ManualClock>(start)),
      gate_(gate::Gate::scratch(kRehearsal, clock_)) {
  admin::activate_policy(gate_->ledger(), policy_, {kRehearsal});
}

Stage::~Stage() = default;

const crypto::Signer& Stage::key_of(Role role, const policy::User& owner) {
  auto& key = keys_[fmt::format("{}\n{}\n{}\n{}", static_cast<int>(role), owner.id, owner.tenant,
                                fmt::join(owner.roles, "\n"))];
  if (!key) {
    auto made = crypto::generate_memory_key(crypto::Algorithm::ed25519);
    admin::add_key(gate_->ledger(), made->public_key(), {role, owner.id, owner.roles, owner.tenant},
                   kRehearsal);
    key = std::move(made);
  }
  return *key;
}

std::shared_ptr<const envelope::Writ> Stage::issue(const Request& request,
                                                   const json::Object& claims,
                                                   const crypto::Signer* signer) {
  const Task& task = request.task.value();
  json::Object all{{"aud", kRehearsal}, {"agent", request.agent}, {"words", task.words}};
  if (request.user) all.set("sub", request.user->id);
  if (!request.tenant.empty()) all.set("tenant", request.tenant);
  for (const json::Member& claim : claims) all.set(claim.name, claim.value);
  const Time first = first_used_.try_emplace(task.id, clock_->now()).first->second;
  const json::Value any = json::Object{{request.capability, json::Object()}};
  return envelope::issue_writ(signer != nullptr ? *signer : key_of(Role::issuer, {kRehearsal}), all,
                              {task.grant.is_null() ? any : task.grant, task.life, task.id},
                              task.life ? first : clock_->now());
}

std::string Stage::sign(Request& request, const json::Object& claims) {
  return sign_as(agent_key(request.agent), request, claims);
}

std::string Stage::sign_as(const crypto::Signer& key, Request& request,
                           const json::Object& claims) {
  request.time = clock_->now();
  if (request.id.empty()) request.id = fmt::format("rehearsal-{}", issued_.size() + 1);
  // A denial is decided again only for a later "iat", and this clock may not have moved.
  const std::int64_t now = unix_seconds(request.time);
  std::int64_t& issued = issued_.try_emplace(request.id, now - 1).first->second;
  issued = std::clamp(issued + 1, now, now + envelope::kClockSkewSeconds - 1);
  json::Object all{{"iss", request.agent},
                   {"aud", kRehearsal},
                   {"jti", request.id},
                   {"iat", issued},
                   {"exp", issued + 60},
                   {"policy", policy_->label()},
                   {"capability", request.capability},
                   {"resource", resource_of(*policy_, request)},
                   {"args", request.args}};
  if (request.user) all.set("sub", request.user->id);
  if (request.task) all.set("writ", issue(request)->text);
  for (const json::Member& claim : claims) all.set(claim.name, claim.value);
  return envelope::sign(key, envelope::kRequestType, all);
}

Verification Stage::verify(std::string_view envelope, const Request& request) {
  return requests::verify(gate_->ledger(), envelope, host_user(request));
}

Outcome Stage::decide(const Verification& verification, const Request& request) {
  const auto settle = [&](const Verification& step) {
    const auto* verified = std::get_if<requests::Verified>(&step);
    return verified != nullptr ? gate_->decide(*verified, request.facts) : std::get<Outcome>(step);
  };
  Outcome outcome = settle(verification);
  if (outcome.kind != Kind::queued) return outcome;
  const std::string& executor = policy_->find(request.capability)->executor;
  return settle(requests::resume(gate_->ledger(), outcome.request, host_user(request),
                                 &key_of(Role::executor, {executor})));
}

void Stage::finish(const Outcome& outcome, const Request& request, bool failed) {
  if (outcome.kind != Kind::execute) return;
  const policy::Capability& capability = *policy_->find(request.capability);
  if (capability.effect == policy::Effect::read) return;
  const std::string& executor = capability.executor;
  const json::Value result = json::Object();
  gate_->complete({outcome.request, failed ? requests::Ending::failed : requests::Ending::done,
                   result, executor.empty() ? nullptr : &key_of(Role::executor, {executor})});
}

std::optional<std::string> Stage::cast(const std::string& request, const crypto::Signer& key,
                                       bool approves) {
  return refusal_of(request, [&] {
    const json::Value shown = requests::review(gate_->ledger(), request);
    const json::Value* terms = shown.find("terms");
    if (terms == nullptr) fail(Fault::refused, "the request is not waiting for approval");
    approvals::submit_vote(gate_->ledger(),
                           approvals::sign_vote(key, {*terms, approves}, clock_->now()));
  });
}

std::optional<std::string> Stage::cancel(const std::string& request,
                                         const std::optional<std::string>& agent) {
  return refusal_of(request, [&] {
    if (!agent) return requests::cancel(gate_->ledger(), request, "", kRehearsal);
    return requests::cancel_signed(
        gate_->ledger(),
        requests::sign_cancellation(key_of(Role::agent, {*agent}), request, clock_->now()));
  });
}

std::optional<std::string> Stage::vote(const std::string& request, const policy::User& approver,
                                       bool approves) {
  return cast(request, key_of(Role::approver, approver), approves);
}

std::optional<std::string> Stage::vote_as_agent(const std::string& request,
                                                const std::string& agent) {
  return cast(request, key_of(Role::agent, {agent}), true);
}

void Stage::revoke_writ(const std::string& id) {
  admin::revoke_writ(gate_->ledger(), id, kRehearsal);
}

void Stage::revoke(const std::string& agent) {
  admin::revoke_key(gate_->ledger(), key_of(Role::agent, {agent}).public_key().kid(), kRehearsal);
}

}  // namespace wg::rehearsal
