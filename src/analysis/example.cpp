#include "analysis/example.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace wg::analysis {
namespace {

constexpr std::size_t kMostSimplifications = 300;

bool can_be_signed(const json::Value& value) {
  if (value.is_array())
    return std::all_of(value.array().begin(), value.array().end(), can_be_signed);
  if (!value.is_object()) return !value.is_number() || value.number().is_portable();
  return std::all_of(value.object().begin(), value.object().end(),
                     [](const json::Member& member) { return can_be_signed(member.value); });
}

// One version's answers to the example's request, and what it has counted of them.
class Trial {
 public:
  Trial(Version version, const Example& example, const Counts& given)
      : version_(version), example_(example), given_(example.repeats ? nullptr : &given) {
    if (!example.user.is_object()) return;
    user_ = policy::User{example.user.at("id").string(), {}, tenant()};
    for (const json::Value& role : example.user.at("roles").array()) {
      user_->roles.push_back(role.string());
    }
  }

  Judgement decide(Time now) {
    const policy::Capability* capability = version_.capability;
    if (capability == nullptr) return {.reasons = {{"unknown_capability"}}};
    if (auto reason = policy::admit(*version_.policy, capability->name, example_.agent, user_)) {
      return {.reasons = {*reason}};
    }
    if (auto reasons = policy::check_args(*capability, example_.args); !reasons.empty()) {
      return {.reasons = reasons};
    }
    const json::Value args =
        policy::with_defaults(*capability, example_.args).value_or(example_.args);
    const auto target = policy::target_of(*capability, args, user_);
    if (!target) return {.reasons = {{"invalid_args"}}};
    json::Value facts;
    try {
      facts = policy::conform_facts(*capability, example_.facts);
    } catch (const Error&) {
      return {.refuses_facts = true};
    }
    const std::string own_tenant = tenant();
    return judge({args, facts, user_, example_.agent, target->claim, now, own_tenant});
  }

 private:
  struct Counted {
    policy::Count count;
    Time at;
  };

  [[nodiscard]] std::string tenant() const {
    return version_.policy->tenants ? example_.tenant : "";
  }

  [[nodiscard]] Decimal total(std::string_view counter, const std::string& scope,
                              const policy::Window& window, Time now) const {
    const auto since = window.since(now);
    Sum sum;
    for (const auto& [count, at] : counted_) {
      if (count.counter == counter && count.scope == scope && (!since || at > *since)) {
        sum += count.amount;
      }
    }
    return sum.rounded_up();
  }

  Judgement judge(policy::Inputs inputs) {
    const policy::Capability& capability = *version_.capability;
    const std::vector<policy::History>& histories = capability.program->histories;
    json::Value history = json::Object();
    for (const policy::Lookup& lookup : policy::history_of(capability, inputs)) {
      const std::string name = lookup.name.substr(0, lookup.name.find('['));
      const auto own = std::find_if(histories.begin(), histories.end(),
                                    [&](const policy::History& one) { return one.name == name; });
      history.object().set(lookup.name,
                           given_ != nullptr
                               ? given_->histories[own - histories.begin()]
                               : total(lookup.counter, lookup.scope, lookup.window, inputs.now));
    }
    inputs.history = &history;
    const policy::Assessment assessment = policy::assess(capability, inputs);
    std::vector<Decimal> totals;
    for (const policy::Demand& demand : assessment.demands) {
      const policy::Limit& limit = *demand.limit;
      totals.push_back(given_ != nullptr
                           ? given_->limits[&limit - capability.limits.data()]
                           : total(limit.counter, demand.scope, limit.window, inputs.now));
    }
    policy::Verdict verdict = policy::judge(capability, assessment, totals);
    for (const policy::Count& count : assessment.counts) counted_.push_back({count, inputs.now});
    Judgement made{verdict.answer, false, std::move(verdict.reasons)};
    if (made.answer == policy::Answer::approval) {
      made.requirements = policy::requirements_of(capability, made.reasons);
    }
    return made;
  }

  Version version_;
  const Example& example_;
  const Counts* given_;
  std::optional<policy::User> user_;
  std::vector<Counted> counted_;
};

bool is_more_lenient(const Judgement& after, const Judgement& before) {
  if (after.answer != before.answer) return after.answer < before.answer;
  const auto is_met = [&](const policy::Requirement& needed) {
    return std::any_of(after.requirements.begin(), after.requirements.end(),
                       [&](const policy::Requirement& asked) { return meets(asked, needed); });
  };
  return !std::all_of(before.requirements.begin(), before.requirements.end(), is_met);
}

std::optional<Confirmed> try_out(Version before, Version after, const Example& example) {
  if (!example.args.is_object() || !can_be_signed(example.args)) return std::nullopt;
  Trial old_trial(before, example, example.before);
  Trial new_trial(after, example, example.after);
  for (std::int64_t sent = 0;; ++sent) {
    const Time now = example.now + sent * example.spacing;
    Confirmed seen{example, old_trial.decide(now), new_trial.decide(now)};
    if (is_more_lenient(seen.after, seen.before)) {
      if (example.repeats) seen.example.repeats = sent;
      return seen;
    }
    if (sent >= example.repeats.value_or(0) || seen.after.answer != policy::Answer::allow) {
      return std::nullopt;
    }
  }
}

// Takes out of an example what the solver only had to fill in.
class Simplifier {
 public:
  Simplifier(Version before, Version after, Confirmed found)
      : before_(before), after_(after), draft_(found.example), best_(std::move(found)) {}

  Confirmed run() {
    replace(draft_.now, parse_time(kStartOfCases).value_or(draft_.now));
    replace(draft_.tenant, std::string("t-1"));
    if (draft_.user.is_object() && !replace(draft_.user, json::Value())) {
      replace(*draft_.user.object().find("id"), json::Value("u-1"));
      shorten(*draft_.user.object().find("roles"));
    }
    simplify(draft_.args);
    simplify(draft_.facts);
    for (Counts* counts : {&draft_.before, &draft_.after}) {
      for (Decimal& count : counts->histories) {
        if (count.sign() > 0) replace(count, Decimal(1));
      }
    }
    return std::move(best_);
  }

 private:
  // A change stays if the request is still treated more leniently, for the same reasons.
  template <typename T>
  bool replace(T& part, T simpler) {
    if (part == simpler || ++tries_ > kMostSimplifications) return false;
    std::swap(part, simpler);
    auto seen = try_out(before_, after_, draft_);
    const bool kept = seen && seen->before.answer >= best_.before.answer &&
                      seen->before.reasons.size() <= best_.before.reasons.size();
    if (kept) best_ = std::move(*seen);
    if (!kept) std::swap(part, simpler);
    return kept;
  }

  void shorten(json::Value& list) {
    for (std::size_t i = std::min<std::size_t>(list.array().size(), 4); i-- > 0;) {
      json::Value shorter = list;
      shorter.array().erase(shorter.array().begin() + static_cast<std::ptrdiff_t>(i));
      replace(list, std::move(shorter));
    }
  }

  void simplify(json::Value& value) {
    if (value.is_string()) {
      if (value != json::Value("any") && !replace(value, json::Value("any")))
        replace(value, json::Value("any text will do"));
    } else if (value.is_array() && value.array().size() <= 4) {
      shorten(value);
      for (json::Value& item : value.array()) simplify(item);
    } else if (value.is_object()) {
      for (const json::Member& member : json::Object(value.object())) {
        json::Value without = value;
        without.object().erase(member.name);
        if (!replace(value, std::move(without))) simplify(*value.object().find(member.name));
      }
    }
  }

  Version before_;
  Version after_;
  Example draft_;
  Confirmed best_;
  std::size_t tries_ = 0;
};

}  // namespace

bool meets(const policy::Requirement& strict, const policy::Requirement& lax) {
  return strict.by_user == lax.by_user && strict.count >= lax.count &&
         std::includes(lax.roles.begin(), lax.roles.end(), strict.roles.begin(),
                       strict.roles.end());
}

std::optional<Confirmed> confirm(Version before, Version after, const Example& example) {
  auto seen = try_out(before, after, example);
  if (!seen) return std::nullopt;
  return Simplifier(before, after, std::move(*seen)).run();
}

}  // namespace wg::analysis
