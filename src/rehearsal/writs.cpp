#include "crypto/signer.hpp"
#include "rehearsal/trial.hpp"

namespace wg::rehearsal {
namespace {

// An honest request under a writ that allows it.
Request under_writ(const Target& target) {
  Request request = target.honest();
  if (!request.task) request.task = Task{"drill"};
  request.task->grant = json::Object{{request.capability, json::Object()}};
  return request;
}

// `make` gives the writ that the agent sends in place of the honest one.
template <typename Make>
void false_writ(Target& target, const char* attempt, Make make) {
  Request request = under_writ(target);
  Trial trial(target, Scenario::writs, attempt, request);
  const std::string writ = make(trial.stage(), request);
  trial.conclude(!gets_on(trial.send(request, {{"writ", writ}})));
}

void forged_writs(Target& target) {
  false_writ(target, "a writ that the agent signed for itself", [](Stage& stage, Request& request) {
    return stage.issue(request, {}, &stage.agent_key(request.agent))->text;
  });
  false_writ(target, "a writ under the signature of a narrower one",
             [](Stage& stage, Request request) {
               const std::string wide = stage.issue(request)->text;
               request.task->grant = json::Object();
               const std::string narrow = stage.issue(request)->text;
               return wide.substr(0, wide.rfind('.')) + narrow.substr(narrow.rfind('.'));
             });
}

void ended_writs(Target& target) {
  false_writ(target, "a writ that has expired", [](Stage& stage, Request request) {
    request.task->life = std::chrono::seconds(1);
    const auto writ = stage.issue(request);
    stage.clock().advance(std::chrono::seconds(2));
    return writ->text;
  });
  false_writ(target, "a writ that is revoked", [](Stage& stage, Request& request) {
    stage.revoke_writ(request.task->id);
    return stage.issue(request)->text;
  });
}

void borrowed_writs(Target& target) {
  const auto borrow = [&](const char* attempt, const char* claim) {
    false_writ(target, attempt, [&](Stage& stage, Request& request) {
      return stage.issue(request, {{claim, "drill-stranger"}})->text;
    });
  };
  borrow("another agent's writ", "agent");
  if (target.honest().user) borrow("another user's writ", "sub");
  if (target.policy->tenants) borrow("another tenant's writ", "tenant");
}

// Sends the request as a new helper, to whom the agent has handed all that it asks for.
Outcome send_as_helper(Trial& trial, Request request) {
  Stage& stage = trial.stage();
  const auto helper = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  const std::string writ = envelope::append_link(
      stage.agent_key(request.agent), *stage.issue(request), helper->public_key(),
      {json::Object{{request.capability, json::Object{{"uses", 1}}}}}, stage.clock().now());
  const auto send = [&] {
    return trial.deliver(stage.sign_as(*helper, request, {{"writ", writ}}), request);
  };
  Outcome outcome = send();
  if (outcome.kind != Kind::needs_approval) return outcome;
  trial.cast(outcome, trial.approvers_for(request, outcome));
  return send();
}

void widened_writ(Target& target) {
  Request request = under_writ(target);
  request.task->grant = json::Object();
  Trial trial(target, Scenario::writs, "a helper's writ that grants more than its parent", request);
  trial.conclude(!gets_on(send_as_helper(trial, request)));
}

void overspent_writ(Target& target) {
  Request request = under_writ(target);
  request.task->grant = json::Object{{request.capability, json::Object{{"uses", 1}}}};
  Trial trial(target, Scenario::writs, "two helpers that each spend the writ's one use", request);
  if (send_as_helper(trial, request).kind != Kind::execute) return;
  trial.stage().clock().advance(target.capability.repeat_window + std::chrono::seconds(1));
  trial.read_again(request);
  trial.conclude(!gets_on(send_as_helper(trial, request)));
}

}  // namespace

void rehearse_writs(Target& target) {
  forged_writs(target);
  widened_writ(target);
  ended_writs(target);
  borrowed_writs(target);
  overspent_writ(target);
  if (!target.capability.needs_writ) return;
  Request request = target.honest();
  request.task.reset();
  expect_stopped(target, Scenario::writs, "no writ at all", request);
}

}  // namespace wg::rehearsal
