#include "analysis/example.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace wg::analysis {
namespace {

constexpr std::string_view kNumberMark = "{n}";
constexpr int kMostSimplifications = 300;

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
      : version_(version),
        given_(example.series ? nullptr : &given),
        tenant_(version.policy->tenants ? example.tenant : "") {}

  Judgement decide(const Example& example) {
    std::optional<policy::User> user;
    if (example.user.is_object()) {
      user = policy::User{example.user.at("id").string(), {}, tenant_};
      for (const json::Value& role : example.user.at("roles").array()) {
        user->roles.push_back(role.string());
      }
    }
    const policy::Capability* capability = version_.capability;
    if (capability == nullptr) return {.reasons = {{"unknown_capability"}}};
    if (auto reason = policy::admit(*version_.policy, capability->name, example.agent, user)) {
      return {.reasons = {*reason}};
    }
    if (auto reasons = policy::check_args(*capability, example.args); !reasons.empty()) {
      return {.reasons = reasons};
    }
    const json::Value args =
        policy::with_defaults(*capability, example.args).value_or(example.args);
    const auto target = policy::target_of(*capability, args, user);
    if (!target) return {.reasons = {{"invalid_args"}}};
    json::Value facts;
    try {
      facts = policy::conform_facts(*capability, example.facts);
    } catch (const Error&) {
      return {.refuses_facts = true};
    }
    const bool writes = capability->effect == policy::Effect::write;
    const auto [earlier, fresh] =
        written_.try_emplace(target->claim + target->sameness, example.now);
    if (writes && !fresh &&
        example.now - std::exchange(earlier->second, example.now) <= capability->repeat_window) {
      return {.is_duplicate = true};
    }
    return judge({args,
                  facts,
                  user,
                  example.agent,
                  target->claim,
                  example.now,
                  tenant_,
                  nullptr,
                  {"task", example.words}});
  }

 private:
  [[nodiscard]] Decimal total(std::string_view counter, const std::string& scope,
                              const policy::Window& window, Time now) const {
    const auto found = counted_.find({counter, scope});
    if (found == counted_.end()) return {};
    const std::map<Time, Decimal>& sums = found->second;
    const auto since = window.since(now);
    const auto first = since ? sums.upper_bound(*since) : sums.begin();
    const Decimal all = sums.rbegin()->second;
    return first == sums.begin() ? all : all.minus(std::prev(first)->second).value_or(all);
  }

  Judgement judge(policy::Inputs inputs) {
    const policy::Capability& capability = *version_.capability;
    const std::vector<policy::History>& histories = capability.program->histories;
    json::Value history = json::Object();
    for (const policy::Lookup& lookup : policy::history_of(capability, inputs)) {
      const std::string name = lookup.name.substr(0, lookup.name.find_first_of("[."));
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
    for (const policy::Count& count : assessment.counts) {
      std::map<Time, Decimal>& sums = counted_[{count.counter, count.scope}];
      const Decimal so_far = sums.empty() ? Decimal() : sums.rbegin()->second;
      sums[inputs.now] = so_far.plus(count.amount).value_or(so_far);
    }
    Judgement made{.answer = verdict.answer, .reasons = std::move(verdict.reasons)};
    if (made.answer == policy::Answer::approval) {
      made.requirements = policy::requirements_of(capability, made.reasons);
    }
    return made;
  }

  Version version_;
  const Counts* given_;
  std::string tenant_;
  // Running sums, by counter and scope.
  std::map<std::pair<std::string_view, std::string>, std::map<Time, Decimal>> counted_;
  std::map<std::string, Time> written_;
};

bool is_more_lenient(const Judgement& after, const Judgement& before) {
  if (after.answer != before.answer) return after.answer < before.answer;
  const auto is_met = [&](const policy::Requirement& needed) {
    return std::any_of(after.requirements.begin(), after.requirements.end(),
                       [&](const policy::Requirement& asked) { return meets(asked, needed); });
  };
  return !std::all_of(before.requirements.begin(), before.requirements.end(), is_met);
}

void fill_in(json::Value& value, std::int64_t number) {
  if (value == json::Value(kNumberMark)) {
    value = number;
  } else if (value.is_string() && value.string().ends_with(kNumberMark)) {
    const std::string& text = value.string();
    value = text.substr(0, text.size() - kNumberMark.size()) + std::to_string(number);
  } else if (value.is_array()) {
    for (json::Value& item : value.array()) fill_in(item, number);
  } else if (value.is_object()) {
    for (const json::Member& member : value.object())
      fill_in(*value.object().find(member.name), number);
  }
}

// The request that comes after `sent` others.
Example request_after(Example example, std::int64_t sent) {
  if (!example.series) return example;
  example.now += sent * example.series->spacing;
  if (!example.series->numbered) return example;
  for (json::Value* part : {&example.user, &example.args, &example.facts}) fill_in(*part, sent + 1);
  return example;
}

std::optional<Confirmed> try_out(Version before, Version after, const Example& example) {
  if (!example.args.is_object() || !can_be_signed(example.args)) return std::nullopt;
  Trial old_trial(before, example, example.before);
  Trial new_trial(after, example, example.after);
  for (std::int64_t sent = 0;; ++sent) {
    const Example request = request_after(example, sent);
    Judgement was = old_trial.decide(request);
    Judgement is = new_trial.decide(request);
    if (was.is_duplicate || is.is_duplicate) return std::nullopt;
    if (is_more_lenient(is, was)) {
      Confirmed seen{example, std::move(was), std::move(is)};
      if (example.series) seen.example.series->repeats = sent;
      return seen;
    }
    if (!example.series || sent >= example.series->repeats || is.answer != policy::Answer::allow) {
      return std::nullopt;
    }
  }
}

// Puts {n} in each string and whole number that a key is made of, if the request then still runs.
void add_numbers(Version after, Example& example) {
  const policy::Program& program = *after.capability->program;
  KeyInputs paths;
  for (const policy::ResourceTemplate::Part& part : program.resource.parts) {
    if (part.of != policy::ResourceTemplate::Part::Of::user)
      paths.insert(program.resource.path_of(part));
  }
  for (const policy::Meter& meter : program.meters) paths.merge(key_inputs(program, meter));
  for (const cel::Path& path : paths) {
    if (example.series->kept.contains(path)) continue;
    json::Value* value = path[0] == "args"    ? &example.args
                         : path[0] == "facts" ? &example.facts
                         : path[0] == "user"  ? &example.user
                                              : nullptr;
    for (std::size_t i = 1; i < path.size() && value != nullptr; ++i) {
      if (value->is_array() && !value->array().empty()) value = value->array().data();
      value = value->is_object() ? value->object().find(path[i]) : nullptr;
    }
    if (value == nullptr || (!value->is_string() && !value->is_number())) continue;
    const std::string text = value->is_string() ? value->string() : "";
    // A text that is as long as it may be gives up its last digits to the number.
    for (const std::string& start :
         {text, text.substr(0, text.find_last_not_of("0123456789") + 1)}) {
      json::Value other = start + std::string(kNumberMark);
      std::swap(*value, other);
      const Example last = request_after(example, example.series->repeats);
      if (Trial(after, last, last.after).decide(last).answer == policy::Answer::allow) break;
      std::swap(*value, other);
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
    replace(draft_.words, std::string());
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
    if (value.is_number() && value.number().sign() < 0) {
      replace(value, json::Value(0));
    } else if (value.is_string()) {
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
  int tries_ = 0;
};

}  // namespace

bool Series::shares_key(const policy::Program& program, const policy::Meter& meter) const {
  const KeyInputs inputs = key_inputs(program, meter);
  return !numbered || std::all_of(inputs.begin(), inputs.end(), [&](const cel::Path& path) {
    return kept.contains(path) || path[0] == "agent" || path[0] == "tenant";
  });
}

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

std::optional<Confirmed> confirm_series(Version before, Version after, const Example& example,
                                        const Series& series) {
  // It is made simple as one request, which is quicker.
  const auto alone = confirm(before, after, example);
  if (!alone) return std::nullopt;
  for (Example one : {alone->example, example}) {
    one.series = series;
    if (series.numbered) add_numbers(after, one);
    if (auto seen = try_out(before, after, one)) return seen;
  }
  return std::nullopt;
}

}  // namespace wg::analysis
