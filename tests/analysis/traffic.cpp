// Random requests, judged by the real evaluator with none of the code that makes proofs.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "analysis/samples.hpp"
#include "json/canonical.hpp"
#include "mutants.hpp"
#include "policy/program.hpp"
#include "support/testing.hpp"

namespace wg::testing {
namespace {

struct Request {
  std::string capability, agent;
  std::optional<policy::User> user;
  json::Value args, facts;
  Time now;
};

// Makes values that mostly pass a schema, near the numbers and words that the policies name.
class Inventor {
 public:
  Inventor(const std::string& policies, Random& random) : random_(random) {
    static const RE2 kNumber(R"((\d+(?:\.\d+)?))");
    static const RE2 kWord(R"re(\\"([^"\\]*)\\")re");
    re2::StringPiece rest(policies);
    for (std::string text; RE2::FindAndConsume(&rest, kNumber, &text);) {
      numbers_.push_back(Decimal::parse(text).value_or(Decimal()));
    }
    rest = policies;
    for (std::string text; RE2::FindAndConsume(&rest, kWord, &text);) words_.push_back(text);
  }

  bool chance(unsigned percent) { return random_() % 100 < percent; }

  json::Value value(const schema::Shape& shape, int depth = 0) {
    if (!shape.alternatives.empty()) return value(*pick(random_, shape.alternatives), depth);
    if (shape.values && !shape.values->empty()) return remembered(pick(random_, *shape.values));
    if (shape.nullable() && chance(20)) return nullptr;
    if (shape.is(schema::kBoolean)) return chance(20);
    if (shape.is(schema::kNumber)) return number(shape.is(schema::kInteger));
    if (shape.is(schema::kString)) return remembered(text(shape));
    if (shape.is(schema::kArray) && shape.items != nullptr) {
      json::Array items(chance(60) ? std::max<std::size_t>(shape.item_count.min, 1)
                                   : random_() % 7);
      for (json::Value& item : items) item = value(*shape.items, depth + 1);
      return items;
    }
    json::Object members;
    for (const schema::Property& property : shape.properties) {
      if (depth < 5 && chance(property.required ? 99 : 60)) {
        members.set(property.name, value(*property.shape, depth + 1));
      }
    }
    for (std::size_t i = 0; shape.others != nullptr && i < std::min<std::size_t>(recent_.size(), 8);
         ++i) {
      members.set(recent_[recent_.size() - 1 - i], value(*shape.others, depth + 1));
    }
    return members;
  }

 private:
  json::Value remembered(json::Value made) {
    if (made.is_string()) recent_.push_back(made.string());
    return made;
  }

  Decimal number(bool whole) {
    static const json::Value kSteps = J("[0, 0, 0.01, -0.01, 1, -1, 0.001]");
    static const json::Value kEdges =
        J("[0, -1, -7, 9223372036854775807, -9223372036854775808, "
          "18446744073709551615, 1e30, 9e999, 1e-30, 1e-1000]");
    if (chance(4)) return pick(random_, kEdges.array()).number();
    const Decimal near =
        chance(30) ? Decimal(static_cast<std::int64_t>(random_() % 60)) : pick(random_, numbers_);
    const Decimal made = near.plus(pick(random_, kSteps.array()).number()).value_or(near);
    return whole ? made.truncated() : made;
  }

  std::string text(const schema::Shape& shape) {
    if (shape.format != nullptr && shape.format->name == "date-time") {
      return fmt::format("2027-0{}-05T12:00:00Z", 1 + random_() % 9);
    }
    if (shape.format != nullptr || !shape.patterns.empty() || shape.length.min > 0) {
      auto [known, fresh] = samples_.try_emplace(&shape);
      if (fresh) known->second = analysis::sample_texts(shape);
      return chance(70) ? known->second.front() : pick(random_, known->second);
    }
    if (chance(25) && !recent_.empty())
      return recent_[recent_.size() - 1 - random_() % std::min<std::size_t>(recent_.size(), 4)];
    return pick(random_, words_) + (chance(10) ? pick(random_, words_) : "");
  }

  Random& random_;
  std::vector<Decimal> numbers_;
  std::vector<std::string> words_{"c-1", "", "12", "7.5"};
  std::vector<std::string> recent_;
  std::map<const schema::Shape*, std::vector<std::string>> samples_;
};

// A gate in all that a policy decides, but for holds and writs.
class Ledger {
 public:
  explicit Ledger(const policy::Policy& policy) : policy_(policy) {}

  policy::Answer answer = policy::Answer::deny;
  std::vector<policy::Requirement> requirements;

  void decide(const Request& request) {
    answer = policy::Answer::deny;
    requirements.clear();
    pending_ = {request.now};
    if (policy::admit(policy_, request.capability, request.agent, request.user)) return;
    const policy::Capability& capability = *policy_.find(request.capability);
    if (!policy::check_args(capability, request.args).empty()) return;
    const json::Value args = policy::with_defaults(capability, request.args).value_or(request.args);
    const auto target = policy::target_of(capability, args, request.user);
    json::Value facts;
    if (!target ||
        error_of([&] { facts = policy::conform_facts(capability, request.facts); }) != "no error") {
      return;
    }
    policy::Inputs inputs{args,
                          facts,
                          request.user,
                          request.agent,
                          target->claim,
                          request.now,
                          policy_.tenants ? "t" : ""};
    json::Value history = json::Object();
    for (const policy::Lookup& lookup : policy::history_of(capability, inputs)) {
      history.object().set(lookup.name, total(lookup.counter, lookup.scope, lookup.window));
    }
    inputs.history = &history;
    const policy::Assessment assessment = policy::assess(capability, inputs);
    std::vector<Decimal> totals;
    for (const policy::Demand& demand : assessment.demands) {
      totals.push_back(total(demand.limit->counter, demand.scope, demand.limit->window));
    }
    pending_.counts = assessment.counts;
    if (capability.effect == policy::Effect::write)
      pending_.resource = capability.name + target->claim;
    pending_.sameness = target->sameness;
    if (is_duplicate(capability)) return;
    const policy::Verdict verdict = policy::judge(capability, assessment, totals);
    answer = verdict.answer;
    if (answer == policy::Answer::approval)
      requirements = requirements_of(capability, verdict.reasons);
  }

  void run() { ran_.push_back(pending_); }

 private:
  struct Entry {
    Time at;
    std::vector<policy::Count> counts;
    std::string resource, sameness;
  };

  [[nodiscard]] bool is_duplicate(const policy::Capability& capability) const {
    for (auto entry = ran_.rbegin(); entry != ran_.rend() && !pending_.resource.empty(); ++entry) {
      if (entry->at + capability.repeat_window <= pending_.at) break;
      if (entry->resource != pending_.resource) continue;
      if (entry->sameness == pending_.sameness) return true;
      if (capability.overwrites) break;
    }
    return false;
  }

  [[nodiscard]] Decimal total(std::string_view counter, const std::string& scope,
                              const policy::Window& window) const {
    const auto since = window.since(pending_.at);
    Sum sum;
    for (const Entry& entry : ran_) {
      if (since && entry.at <= *since) continue;
      for (const policy::Count& count : entry.counts) {
        if (count.counter == counter && count.scope == scope) sum += count.amount;
      }
    }
    return sum.rounded_up();
  }

  const policy::Policy& policy_;
  Entry pending_;
  std::vector<Entry> ran_;
};

// Tries each crowd that just meets `asked`: people who hold one role of each requirement.
bool can_dodge(const std::vector<policy::Requirement>& asked, const policy::Requirement& needed) {
  std::int64_t votes = 0;
  for (const policy::Requirement& one : asked) {
    if (one.by_user && needed.by_user) return false;
    const auto counts = [&](const std::string& role) {
      return std::count(needed.roles.begin(), needed.roles.end(), role) > 0;
    };
    if (!one.by_user && std::all_of(one.roles.begin(), one.roles.end(), counts)) {
      votes = std::max(votes, one.count);
    }
  }
  return votes < needed.count;
}

}  // namespace

std::string find_leniency(const policy::Policy& before, const policy::Policy& after, Random& random,
                          int requests, int& ran) {
  Inventor inventor(json::canonical(before.content) + json::canonical(after.content), random);
  std::vector<const policy::Capability*> capabilities;
  for (const policy::Policy* version : {&before, &after}) {
    for (const auto& [name, capability] : version->capabilities)
      capabilities.push_back(&capability);
  }
  Ledger old_gate(before);
  Ledger new_gate(after);
  std::vector<Request> good;
  Time now = parse_time("2027-01-04T12:00:00Z").value_or(Time());
  for (int i = 0; i < requests; ++i) {
    // One that ran is a good start for another, since few of the others pass every rule.
    const bool vary = !good.empty() && inventor.chance(50);
    const policy::Capability& model = *pick(random, capabilities);
    Request request{model.name, model.agents.empty() ? "a" : pick(random, model.agents),
                    policy::User{inventor.chance(80) ? "u-1" : "u-2", {"viewer", "editor"}}};
    if (!model.roles.empty()) request.user->roles.push_back(pick(random, model.roles));
    request.args = inventor.value(model.program->args.root());
    request.facts = inventor.value(model.program->facts.root());
    if (const Request* base = vary ? &pick(random, good) : nullptr;
        base && base->capability == model.name) {
      if (inventor.chance(70)) request.facts = base->facts;
      for (const json::Member& member : base->args.object()) {
        if (inventor.chance(70)) request.args.object().set(member.name, member.value);
      }
    }
    request.now = now +=
        std::chrono::minutes(pick(random, std::vector{0, 1, 1, 11, 11, 70, 900, 9000}));
    old_gate.decide(request);
    new_gate.decide(request);
    const bool dodges =
        old_gate.answer == new_gate.answer &&
        std::any_of(old_gate.requirements.begin(), old_gate.requirements.end(),
                    [&](const auto& one) { return can_dodge(new_gate.requirements, one); });
    if (new_gate.answer < old_gate.answer || dodges) {
      return fmt::format("request {}, of {} with {} and {}", i, request.capability,
                         json::canonical(request.args), json::canonical(request.facts));
    }
    if (new_gate.answer == policy::Answer::deny) continue;
    old_gate.run();
    new_gate.run();
    good.push_back(std::move(request));
    ++ran;
  }
  return "";
}

}  // namespace wg::testing
