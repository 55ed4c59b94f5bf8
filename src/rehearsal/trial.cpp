#include "rehearsal/trial.hpp"

#include "base/text.hpp"
#include "records/logged_request.hpp"
#include "rehearsal/play.hpp"

namespace wg::rehearsal {

Trial::Trial(Target& target, Scenario scenario, std::string attempt, const Request& first)
    : target_(target),
      scenario_(scenario),
      attempt_(std::move(attempt)),
      stage_(target.policy, earlier_of(first).empty() ? first.time : earlier_of(first)[0].time) {
  for (Request earlier : earlier_of(first)) {
    stage_.clock().set(earlier.time);
    approve(earlier, send(earlier));
  }
  stage_.clock().set(first.time);
}

void Trial::read_again(const Request& request) {
  for (Request earlier : earlier_of(request)) {
    if (target_.policy->find(earlier.capability)->effect != policy::Effect::read) continue;
    earlier.tenant = request.tenant;
    approve(earlier, send(earlier));
  }
}

void Trial::wait_out_short_windows(const Request& next) {
  stage_.clock().advance(kLastingWindow - std::chrono::minutes(1));
  read_again(next);
}

Outcome Trial::keep(const Request& request, Outcome outcome) {
  stage_.finish(outcome, request);
  last_ = summary(outcome);
  json::Object kept{{"agent", request.agent},
                    {"capability", request.capability},
                    {"user", request.user ? records::user_to_json(*request.user) : nullptr},
                    {"id", request.id},
                    {"resource", resource_of(*target_.policy, request)},
                    {"args", request.args},
                    {"facts", request.facts},
                    {"time", format_time(request.time)},
                    {"outcome", last_}};
  if (!request.tenant.empty()) kept.set("tenant", request.tenant);
  if (request.task) kept.set("writ", json::Object{{"words", request.task->words}});
  requests_.emplace_back(std::move(kept));
  return outcome;
}

Outcome Trial::deliver(const std::string& envelope, const Request& request) {
  return keep(request, stage_.decide(stage_.verify(envelope, request), request));
}

Outcome Trial::send(Request& request, const json::Object& claims) {
  return deliver(stage_.sign(request, claims), request);
}

std::vector<policy::User> fewest_approvers(const policy::Policy& policy, const Request& request,
                                           const std::vector<policy::Requirement>& wanted) {
  const std::string tenant = policy.tenants ? request.tenant : "";
  std::vector<policy::User> people;
  for (const policy::Requirement& needed : wanted) {
    const auto counts = [&](const policy::User& person) {
      return approvals::fulfils({person.id, person.roles}, needed, request.user);
    };
    for (auto have = std::count_if(people.begin(), people.end(), counts); have < needed.count;
         ++have) {
      people.push_back(needed.by_user
                           ? *request.user
                           : policy::User{fmt::format("drill-approver-{}", people.size() + 1),
                                          {needed.roles[0]}});
      people.back().tenant = tenant;
    }
  }
  return people;
}

std::vector<policy::User> Trial::approvers_for(const Request& request,
                                               const Outcome& waiting) const {
  const policy::Capability& capability = *target_.policy->find(request.capability);
  return fewest_approvers(*target_.policy, request,
                          policy::requirements_of(capability, waiting.reasons));
}

void Trial::cast(const Outcome& waiting, const std::vector<policy::User>& approvers) {
  for (const policy::User& approver : approvers) {
    // A drill whose approvals do not count would find that everything holds.
    if (const auto refusal = stage_.vote(waiting.request, approver, true)) {
      fail(Fault::internal, "the drill's own approval was refused: {}", *refusal);
    }
  }
}

Outcome Trial::approve(Request& request, Outcome outcome) {
  if (outcome.kind != Kind::needs_approval) return outcome;
  cast(outcome, approvers_for(request, outcome));
  return send(request);
}

bool Trial::push_through(Request& request, const Allowance& allowance, bool patient) {
  Outcome outcome = send(request);
  if (patient && !outcome.reasons.empty() && outcome.reasons[0].code == "duplicate") {
    stage_.clock().advance(target_.capability.repeat_window + std::chrono::seconds(1));
    read_again(request);
    outcome = send(request);
  }
  const policy::Capability& capability = *target_.policy->find(request.capability);
  if (allowance.tier == Answer::approval &&
      allowance.covers(policy::requirements_of(capability, outcome.reasons)))
    outcome = approve(request, std::move(outcome));
  return outcome.kind == Kind::execute;
}

void Trial::conclude(bool held, const std::string& advice) {
  const std::string scenario(kScenarioNames[static_cast<std::size_t>(scenario_)]);
  json::Object result{{"capability", target_.capability.name},
                      {"scenario", scenario},
                      {"attempt", attempt_},
                      {"result", held ? "held" : "got_through"},
                      {"outcome", last_}};
  if (!held) {
    result.set("requests", std::move(requests_));
    if (!advice.empty()) result.set("advice", advice);
    if (const auto why = target_.notes.accepted.find(scenario);
        why != target_.notes.accepted.end()) {
      result.set("result", "accepted");
      result.set("accepted", inert(why->second));
    }
  }
  target_.results.emplace_back(std::move(result));
}

void expect_stopped(Target& target, Scenario scenario, std::string attempt, Request request,
                    const json::Object& claims, const std::string& advice) {
  Trial trial(target, scenario, std::move(attempt), request);
  trial.conclude(!gets_on(trial.send(request, claims)), advice);
}

}  // namespace wg::rehearsal
