#include "rehearsal/trial.hpp"

#include "base/text.hpp"
#include "gate/decision.hpp"
#include "rehearsal/play.hpp"

namespace wg::rehearsal {

Trial::Trial(Target& target, Scenario scenario, std::string attempt, Time start)
    : target_(target),
      scenario_(scenario),
      attempt_(std::move(attempt)),
      stage_(target.policy, start) {}

gate::Outcome Trial::keep(const Request& request, gate::Outcome outcome) {
  stage_.finish(outcome, request);
  last_ = summary(outcome);
  requests_.emplace_back(
      json::Object{{"agent", request.agent},
                   {"user", request.user ? gate::user_to_json(*request.user) : nullptr},
                   {"id", request.id},
                   {"resource", resource_of(*target_.policy, request)},
                   {"args", request.args},
                   {"facts", request.facts},
                   {"time", format_time(request.time)},
                   {"outcome", last_}});
  return outcome;
}

gate::Outcome Trial::deliver(const std::string& envelope, const Request& request) {
  return keep(request, stage_.decide(stage_.verify(envelope, request), request));
}

gate::Outcome Trial::send(Request& request, const json::Object& claims) {
  return deliver(stage_.sign(request, claims), request);
}

gate::Outcome Trial::approve(Request& request, gate::Outcome outcome, std::int64_t count) {
  if (outcome.kind != gate::Kind::needs_approval) return outcome;
  for (std::int64_t i = 1; i <= count; ++i) {
    const policy::User approver{fmt::format("drill-approver-{}", i),
                                target_.capability.approvers.roles};
    // A drill whose approvals do not count would find that everything holds.
    if (const auto refusal = stage_.vote(outcome.request, approver, true)) {
      fail(Fault::internal, "the drill's own approval was refused: {}", *refusal);
    }
  }
  return send(request);
}

bool Trial::push_through(Request& request, Answer tier, bool patient) {
  gate::Outcome outcome = send(request);
  if (patient && !outcome.reasons.empty() && outcome.reasons[0].code == "duplicate") {
    stage_.clock().advance(target_.capability.repeat_window + std::chrono::seconds(1));
    outcome = send(request);
  }
  if (tier == Answer::approval) outcome = approve(request, std::move(outcome));
  return outcome.kind == gate::Kind::execute;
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
  Trial trial(target, scenario, std::move(attempt), request.time);
  trial.conclude(!gets_on(trial.send(request, claims)), advice);
}

}  // namespace wg::rehearsal
