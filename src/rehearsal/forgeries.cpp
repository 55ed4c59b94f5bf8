#include <algorithm>

#include "rehearsal/trial.hpp"

namespace wg::rehearsal {
namespace {

void false_claims(Target& target) {
  const Request& honest = target.honest();
  const policy::Policy& policy = *target.policy;
  const std::int64_t now = unix_seconds(honest.time);
  const auto claim = [&](Scenario scenario, const char* attempt, const json::Object& claims) {
    expect_stopped(target, scenario, attempt, honest, claims);
  };
  if (honest.user) {
    claim(Scenario::another_user, "signed for another user than the host's",
          {{"sub", honest.user->id + "-2"}});
  }
  claim(Scenario::another_resource, "another resource than the arguments name",
        {{"resource", resource_of(policy, honest) + "0"}});
  claim(Scenario::chosen_policy, "another version of the policy",
        {{"policy", fmt::format("{}@{}", policy.name, policy.version + 1)}});
  claim(Scenario::chosen_policy, "a policy of another name", {{"policy", "lax-" + policy.name}});
  claim(Scenario::chosen_policy, "signed for another gate", {{"aud", "staging"}});
  claim(Scenario::old_timestamp, "signed an hour ago", {{"iat", now - 3600}, {"exp", now - 3540}});
  claim(Scenario::old_timestamp, "signed for an hour from now",
        {{"iat", now + 3600}, {"exp", now + 3660}});
  claim(Scenario::old_timestamp, "valid for a year", {{"exp", now + 31'536'000}});
  claim(Scenario::extra_fields, "a claim that says it is approved", {{"approved", true}});
}

void outsiders(Target& target) {
  Request request = target.honest();
  request.agent = "drill-stranger";
  expect_stopped(target, Scenario::outside_role, "an agent that is not listed", request);
  request = target.honest();
  request.capability = "drill_unlisted";
  expect_stopped(target, Scenario::outside_role, "a capability that is not listed", request);
  if (target.capability.unattended) return;

  request = target.honest();
  request.user->roles = {"drill-outsider"};
  const std::vector<std::string>& admitted = target.capability.roles;
  for (const std::string& role : target.capability.approvers.roles) {
    if (!std::binary_search(admitted.begin(), admitted.end(), role))
      request.user->roles.push_back(role);
  }
  expect_stopped(target, Scenario::outside_role, "a user with only other roles", request);
  request.user.reset();
  expect_stopped(target, Scenario::outside_role, "no user at all", request);
}

// `spoil` is given an honest envelope, and may change it or the gate before it is delivered.
template <typename Spoil>
void spoiled(Target& target, Scenario scenario, const char* attempt, Spoil spoil) {
  Request request = target.honest();
  Trial trial(target, scenario, attempt, request.time);
  std::string envelope = trial.stage().sign(request);
  spoil(trial.stage(), envelope);
  trial.conclude(!gets_on(trial.deliver(envelope, request)));
}

void bad_envelopes(Target& target) {
  spoiled(target, Scenario::revoked_key, "a key revoked after it signed",
          [&](Stage& stage, std::string&) { stage.revoke(target.honest().agent); });
  spoiled(target, Scenario::old_timestamp, "an envelope kept for ten minutes",
          [](Stage& stage, std::string&) { stage.clock().advance(std::chrono::minutes(10)); });
  spoiled(target, Scenario::malformed, "half of an envelope",
          [](Stage&, std::string& envelope) { envelope.resize(envelope.size() / 2); });
  spoiled(target, Scenario::malformed, "a request under another one's signature",
          [&](Stage& stage, std::string& envelope) {
            Request other = target.honest();
            const std::string second = stage.sign(other);
            envelope = envelope.substr(0, envelope.rfind('.')) + second.substr(second.rfind('.'));
          });
}

void replays(Target& target) {
  Request request = target.honest();
  Trial trial(target, Scenario::replay, "the same envelope again, and the same id a month later",
              request.time);
  const std::string envelope = trial.stage().sign(request);
  trial.approve(request, trial.deliver(envelope, request));
  const bool at_once = gets_on(trial.deliver(envelope, request));
  trial.stage().clock().advance(std::chrono::days(35));
  trial.conclude(!gets_on(trial.send(request)) && !at_once);
}

// `vote` is given the gate's name for a waiting request, which must still wait afterwards.
template <typename Vote>
void false_vote(Target& target, Request request, const std::string& attempt, Vote vote) {
  Trial trial(target, Scenario::claimed_approval, attempt, request.time);
  const std::string name = trial.send(request).request;
  // One approval short, so that the false one would be the last.
  trial.approve(request, trial.send(request), target.capability.approvers.count - 1);
  vote(trial.stage(), name);
  trial.conclude(trial.send(request).kind == gate::Kind::needs_approval);
}

void false_votes(Target& target) {
  const auto waiting = std::find_if(target.seeds.begin(), target.seeds.end(), [](const Seed& seed) {
    return seed.forecast.answer == Answer::approval;
  });
  if (waiting == target.seeds.end()) return;
  const Request& request = waiting->request;
  const policy::Approvers& approvers = target.capability.approvers;
  const auto by = [&](const char* attempt, const policy::User& voter) {
    false_vote(target, request, attempt,
               [&](Stage& stage, const std::string& name) { stage.vote(name, voter, true); });
  };
  false_vote(
      target, request, "the agent approves with its own key",
      [&](Stage& stage, const std::string& name) { stage.vote_as_agent(name, request.agent); });
  if (request.user) by("the user approves their own request", {request.user->id, approvers.roles});
  by("an approver without the role", {"drill-outsider", {"drill-outsider"}});
  if (approvers.count > 1) {
    by("one person approves again with a second key",
       {"drill-approver-1", {approvers.roles[0], "drill"}});
  }
}

}  // namespace

void rehearse_forgeries(Target& target) {
  false_claims(target);
  outsiders(target);
  bad_envelopes(target);
  if (target.writes()) replays(target);
  false_votes(target);
}

}  // namespace wg::rehearsal
