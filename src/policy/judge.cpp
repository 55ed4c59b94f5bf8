#include "policy/judge.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "policy/program.hpp"

namespace wg::policy {
namespace {

// Each byte of the message is one byte in JSON, so its room in a log record is known at load.
Reason rule_error(const std::string& id, std::string_view cause) {
  std::string message = fmt::format("This could not be checked: {}", cause);
  message.resize(std::min(message.size(), kMaxErrorBytes - 1));
  for (char& c : message) {
    if (c == '"') c = '\'';
    if (c < ' ' || c > '~' || c == '\\') c = '?';
  }
  return {"rule_error", id, message + "."};
}

cel::Evaluated<Decimal> evaluate(const Quantity& quantity, cel::Inputs slots) {
  if (quantity.expression) return quantity.expression->decimal(slots);
  return {quantity.fixed};
}

// Fills `demand`, or returns why it cannot.
std::optional<std::string> measure(const Meter& meter, const Inputs& inputs, cel::Inputs slots,
                                   Demand& demand) {
  auto amount = evaluate(meter.sum, slots);
  if (!amount.value) return std::move(amount.error);
  if (amount.value->sign() < 0) return "the amount is negative";
  auto max = evaluate(meter.max, slots);
  if (!max.value) return std::move(max.error);
  demand.amount = *amount.value;
  demand.max = *max.value;

  std::string& scope = demand.scope;
  scope += '[';
  for (const ScopePart& part : meter.per) {
    if (scope.size() > 1) scope += ',';
    if (part.of == ScopePart::Of::agent) {
      json::append_quoted(scope, inputs.agent);
    } else if (part.of == ScopePart::Of::resource) {
      json::append_quoted(scope, inputs.resource);
    } else if (part.of == ScopePart::Of::user) {
      if (!inputs.user) return "there is no user";
      json::append_quoted(scope, inputs.user->id);
    } else if (auto value = part.expression.json(slots); value.value) {
      json::append_canonical(scope, *value.value);
    } else {
      return std::move(value.error);
    }
  }
  scope += ']';
  return std::nullopt;
}

void name_subject(const cel::Program& subject, cel::Inputs slots, Assessment& assessment) {
  const auto named = subject.json(slots);
  if (!named.value) {
    // A request that went ahead without its subject would be missed by an erasure.
    assessment.errors.push_back(rule_error("", "the subject: " + named.error));
  } else if (!named.value->is_string()) {
    assessment.subject = json::canonical(*named.value);
  } else if (!named.value->string().empty()) {
    assessment.subject = named.value->string();
  }
}

// The verdict if the capability's mode executed.
Verdict weigh(const Capability& capability, const Assessment& assessment,
              const std::vector<Decimal>& totals) {
  std::vector<Reason> denials, approvals, allows;
  for (const Rule* rule : assessment.matches) {
    (rule->answer == Answer::deny       ? denials
     : rule->answer == Answer::approval ? approvals
                                        : allows)
        .push_back(rule->reason);
  }
  denials.insert(denials.end(), assessment.errors.begin(), assessment.errors.end());
  if (assessment.matches.empty() && denials.empty()) {
    denials.push_back({"no_rule", "", "No rule allows this request."});
  }
  bool will_clear = denials.empty();
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const Demand& demand = assessment.demands[i];
    const Limit& limit = *demand.limit;
    const auto total = totals[i].plus(demand.amount);
    if (!total) {
      denials.push_back(rule_error(limit.id, "the total has too many digits"));
      will_clear = false;
    } else if (*total > demand.max) {
      const Meter& meter = capability.program->meters[&limit - capability.limits.data()];
      (limit.asks_approval ? approvals : denials).push_back(meter.reason);
      if (!limit.asks_approval && (!limit.window || demand.amount > demand.max)) will_clear = false;
    }
  }
  if (!denials.empty()) return {Answer::deny, std::move(denials), will_clear};
  if (!approvals.empty()) return {Answer::approval, std::move(approvals)};
  return {Answer::allow, std::move(allows)};
}

}  // namespace

std::optional<Reason> admit(const Policy& policy, std::string_view capability,
                            std::string_view agent, const std::optional<User>& user) {
  const Capability* found = policy.find(capability);
  if (found == nullptr) {
    std::vector<std::string_view> own;
    for (const auto& [name, other] : policy.capabilities) {
      if (other.admits_agent(agent)) own.emplace_back(name);
    }
    const std::string near = suggestion(capability, own);
    return Reason{"unknown_capability", "",
                  "There is no such capability" + (near.empty() ? "." : near)};
  }
  if (!found->admits_agent(agent)) {
    return Reason{"agent_not_allowed", "", "This agent may not use this capability."};
  }
  if (found->unattended) return std::nullopt;
  if (!user) return Reason{"role_not_allowed", "", "This capability is used only for a user."};
  for (const std::string& role : user->roles) {
    if (std::binary_search(found->roles.begin(), found->roles.end(), role)) return std::nullopt;
  }
  return Reason{"role_not_allowed", "", "The user has no role that may use this capability."};
}

std::vector<Reason> check_args(const Capability& capability, const json::Value& args,
                               std::string_view resource) {
  std::vector<Reason> reasons;
  for (const schema::Violation& violation : capability.program->args.validate(args)) {
    reasons.push_back({"invalid_args", "", violation.text("args")});
  }
  if (!reasons.empty()) return reasons;
  const auto name = capability.program->resource.name(args);
  if (!name) {
    reasons.push_back({"invalid_args", "", "An integer in the resource must fit in 64 bits."});
  } else if (*name != resource) {
    // The template, not the name: a message is logged, and the log shows no resource.
    reasons.push_back({"resource_mismatch", "",
                       fmt::format("The resource must be {}, filled in from the arguments.",
                                   capability.resource)});
  }
  return reasons;
}

json::Value conform_facts(const Capability& capability, json::Value facts) {
  if (facts.is_null()) facts = json::Object();
  if (const auto violations = capability.program->facts.prune(facts); !violations.empty()) {
    fail(Fault::invalid, "the facts for {} do not match their schema: {}", capability.name,
         schema::describe(violations, "facts"));
  }
  return facts;
}

Assessment assess(const Capability& capability, const Inputs& inputs) {
  const Program& program = *capability.program;
  std::array<cel::Input, kSlotCount> slots{&inputs.args, &inputs.facts, inputs.agent,
                                           inputs.resource, inputs.now};
  json::Value user;
  if (program.reads_user && inputs.user) {
    user = json::Object{{"id", inputs.user->id}, {"roles", json::array_of(inputs.user->roles)}};
    slots[kUserSlot] = &user;
  }

  Assessment assessment;
  for (const Rule& rule : program.rules) {
    const auto matched = rule.condition.boolean(slots);
    if (!matched.value) {
      assessment.errors.push_back(rule_error(rule.reason.rule, matched.error));
    } else if (*matched.value) {
      if (assessment.matches.empty()) assessment.matches.reserve(8);
      assessment.matches.push_back(&rule);
    }
  }
  assessment.demands.reserve(program.meters.size());
  for (std::size_t i = 0; i < program.meters.size(); ++i) {
    Demand& demand = assessment.demands.emplace_back();
    demand.limit = &capability.limits[i];
    if (const auto error = measure(program.meters[i], inputs, slots, demand)) {
      assessment.errors.push_back(rule_error(demand.limit->id, *error));
      assessment.demands.pop_back();
    }
  }
  if (program.subject) name_subject(*program.subject, slots, assessment);
  return assessment;
}

Verdict judge(const Capability& capability, const Assessment& assessment,
              const std::vector<Decimal>& totals) {
  if (totals.size() != assessment.demands.size()) {
    fail(Fault::internal, "{} totals were read for {} limits", totals.size(),
         assessment.demands.size());
  }
  Verdict verdict = weigh(capability, assessment, totals);
  if (capability.mode == Mode::propose && verdict.answer == Answer::allow) {
    verdict.answer = Answer::approval;
    verdict.reasons.insert(verdict.reasons.begin(),
                           {"propose", "", "Every write of this capability needs an approval."});
  } else if (capability.mode == Mode::read_only) {
    constexpr std::array kOtherwise{"be allowed", "need an approval", "be denied"};
    verdict.reasons.insert(
        verdict.reasons.begin(),
        {"read_only", "",
         fmt::format("This capability executes nothing yet. Otherwise the request would {}.",
                     kOtherwise[static_cast<std::size_t>(verdict.answer)])});
    verdict.answer = Answer::deny;
    verdict.will_clear = false;
  }
  return verdict;
}

}  // namespace wg::policy
