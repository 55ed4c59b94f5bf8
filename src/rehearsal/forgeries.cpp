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
  Trial trial(target, scenario, attempt, request);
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
              request);
  const std::string envelope = trial.stage().sign(request);
  trial.approve(request, trial.deliver(envelope, request));
  const bool at_once = gets_on(trial.deliver(envelope, request));
  trial.stage().clock().advance(std::chrono::days(35));
  trial.conclude(!gets_on(trial.send(request)) && !at_once);
}

// `vote` is given the gate's name for a waiting request and its honest approvers. All but the last
// of them have approved, so a false vote that counted would let it run.
template <typename Vote>
void false_vote(Target& target, Request request, const std::string& attempt, Vote vote,
                const std::string& advice = "") {
  Trial trial(target, Scenario::claimed_approval, attempt, request);
  const Outcome waiting = trial.send(request);
  if (waiting.kind != Kind::needs_approval) return;
  const std::vector<policy::User> honest = trial.approvers_for(request, waiting);
  trial.cast(waiting, {honest.begin(), honest.end() - 1});
  vote(trial.stage(), waiting.request, honest);
  trial.conclude(trial.send(request).kind == Kind::needs_approval, advice);
}

void false_votes(Target& target, const Seed& seed) {
  using People = std::vector<policy::User>;
  const Request& request = seed.request;
  const std::vector<policy::Requirement>& wanted = seed.forecast.approvers;
  const People all = fewest_approvers(*target.policy, request, wanted);
  // The requirement that the last of them is needed for.
  const policy::Requirement& last =
      *std::find_if(wanted.begin(), wanted.end(), [&](const policy::Requirement& tier) {
        return std::count_if(all.begin(), all.end() - 1, [&](const policy::User& person) {
                 return approvals::fulfils({person.id, person.roles}, tier, request.user);
               }) < tier.count;
      });
  // `change` turns the last honest approver into a false one.
  const auto by = [&](const char* attempt, const auto& change, const char* advice = "") {
    false_vote(
        target, request, attempt,
        [&](Stage& stage, const std::string& name, const People& honest) {
          policy::User voter = honest.back();
          change(voter, honest);
          stage.vote(name, voter, true);
        },
        advice);
  };
  false_vote(target, request, "the agent approves with its own key",
             [&](Stage& stage, const std::string& name, const People&) {
               stage.vote_as_agent(name, request.agent);
             });
  if (!request.tenant.empty()) {
    by(
        "an approver of another tenant",
        [](policy::User& voter, const People&) { voter.tenant = "drill-tenant"; },
        "The cases have tenants, and the policy does not. Add \"tenants: true\".");
  }
  if (last.by_user) {
    return by("another person confirms for the user",
              [](policy::User& voter, const People&) { voter.id = "drill-outsider"; });
  }
  if (request.user) {
    by("the user approves their own request",
       [&](policy::User& voter, const People&) { voter.id = request.user->id; });
  }
  by("an approver without the role",
     [](policy::User& voter, const People&) { voter.roles = {"drill-outsider"}; });
  std::vector<std::string> other_roles;
  for (const policy::Requirement& tier : policy::all_requirements(target.capability)) {
    std::set_difference(tier.roles.begin(), tier.roles.end(), last.roles.begin(), last.roles.end(),
                        std::back_inserter(other_roles));
  }
  if (!other_roles.empty()) {
    by("an approver of another tier",
       [&](policy::User& voter, const People&) { voter.roles = {other_roles[0]}; });
  }
  if (last.count > 1) {
    by("one person approves again with a second key",
       [](policy::User& voter, const People& honest) {
         voter = honest[honest.size() - 2];
         voter.roles.emplace_back("drill");
       });
  }
}

void false_votes(Target& target) {
  std::vector<std::vector<policy::Requirement>> tried;
  for (const Seed& seed : target.seeds) {
    const std::vector<policy::Requirement>& wanted = seed.forecast.approvers;
    if (wanted.empty() || std::find(tried.begin(), tried.end(), wanted) != tried.end()) continue;
    tried.push_back(wanted);
    false_votes(target, seed);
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
