#include "rehearsal/stage.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "gate/approvals.hpp"
#include "gate/complete.hpp"
#include "gate/decide.hpp"
#include "gate/gate.hpp"
#include "gate/keys.hpp"
#include "gate/policies.hpp"
#include "gate/requests.hpp"
#include "policy/program.hpp"

namespace wg::rehearsal {
namespace {

constexpr const char* kRehearsal = "rehearsal";  // the audience, and the operator

}  // namespace

std::string resource_of(const policy::Policy& policy, const Request& request) {
  if (!request.resource.empty()) return request.resource;
  const policy::Capability* capability = policy.find(request.capability);
  const std::string name =
      capability == nullptr ? "" : capability->program->resource.name(request.args).value_or("");
  return name.empty() ? "unnamed" : name;
}

Stage::Stage(std::shared_ptr<const policy::Policy> policy, Time start)
    : policy_(std::move(policy)),
      clock_(std::make_shared<ManualClock>(start)),
      gate_(gate::Gate::scratch(kRehearsal, clock_)) {
  gate::activate_policy(*gate_, *policy_, {kRehearsal});
}

Stage::~Stage() = default;

const crypto::Signer& Stage::key_of(gate::Role role, const policy::User& owner) {
  auto& key = keys_[fmt::format("{}\n{}\n{}", static_cast<int>(role), owner.id,
                                fmt::join(owner.roles, "\n"))];
  if (!key) {
    auto made = crypto::generate_memory_key(crypto::Algorithm::ed25519);
    gate::add_key(*gate_, made->public_key(), {role, owner.id, owner.roles}, kRehearsal);
    key = std::move(made);
  }
  return *key;
}

std::string Stage::sign(Request& request, const json::Object& claims) {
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
  for (const json::Member& claim : claims) all.set(claim.name, claim.value);
  return envelope::sign(key_of(gate::Role::agent, {request.agent}), envelope::kRequestType, all);
}

gate::Verification Stage::verify(std::string_view envelope, const Request& request) {
  return gate::verify(*gate_, envelope, request.user);
}

gate::Outcome Stage::decide(const gate::Verification& verification, const Request& request) {
  const auto settle = [&](const gate::Verification& step) {
    const auto* verified = std::get_if<gate::Verified>(&step);
    return verified != nullptr ? gate::decide(*gate_, *verified, request.facts)
                               : std::get<gate::Outcome>(step);
  };
  gate::Outcome outcome = settle(verification);
  if (outcome.kind != gate::Kind::queued) return outcome;
  const std::string& executor = policy_->find(request.capability)->executor;
  return settle(gate::resume(*gate_, outcome.request, request.user,
                             &key_of(gate::Role::executor, {executor})));
}

void Stage::finish(const gate::Outcome& outcome, const Request& request, bool failed) {
  if (outcome.kind != gate::Kind::execute) return;
  const policy::Capability& capability = *policy_->find(request.capability);
  if (capability.effect == policy::Effect::read) return;
  const std::string& executor = capability.executor;
  gate::complete(*gate_, outcome.request, failed, json::Object(),
                 executor.empty() ? nullptr : &key_of(gate::Role::executor, {executor}));
}

std::optional<std::string> Stage::cast(const std::string& request, const crypto::Signer& key,
                                       bool approves) {
  if (request.empty()) return "the request is not waiting for approval";
  try {
    const json::Value shown = gate::review(*gate_, request);
    const json::Value* terms = shown.find("terms");
    if (terms == nullptr) return "the request is not waiting for approval";
    gate::submit_vote(*gate_, gate::sign_vote(key, {*terms, approves}, clock_->now()));
    return std::nullopt;
  } catch (const Error& error) {
    if (error.fault() != Fault::refused && error.fault() != Fault::not_found) throw;
    return error.what();
  }
}

std::optional<std::string> Stage::vote(const std::string& request, const policy::User& approver,
                                       bool approves) {
  return cast(request, key_of(gate::Role::approver, approver), approves);
}

std::optional<std::string> Stage::vote_as_agent(const std::string& request,
                                                const std::string& agent) {
  return cast(request, key_of(gate::Role::agent, {agent}), true);
}

void Stage::revoke(const std::string& agent) {
  gate::revoke_key(*gate_, key_of(gate::Role::agent, {agent}).public_key().kid(), kRehearsal);
}

}  // namespace wg::rehearsal
