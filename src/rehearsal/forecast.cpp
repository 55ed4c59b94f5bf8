#include "rehearsal/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "cel/tree.hpp"
#include "policy/amounts.hpp"
#include "policy/ceiling.hpp"

namespace wg::rehearsal {
namespace {

Decimal last_place(std::size_t places) {
  return Decimal::parse(fmt::format("1e-{}", places)).value_or(Decimal(1));
}

// Empty unless the request is well formed.
std::optional<policy::Assessment> assess(const policy::Policy& policy, const Request& request) {
  if (policy::admit(policy, request.capability, request.agent, request.user)) return std::nullopt;
  const policy::Capability& capability = *policy.find(request.capability);
  if (!policy::check_args(capability, request.args).empty() ||
      (policy.tenants && request.tenant.empty()))
    return std::nullopt;
  const json::Value args = policy::with_defaults(capability, request.args).value_or(request.args);
  const auto target = policy::target_of(capability, args, request.user);
  std::optional<std::string_view> claim;
  if (!request.resource.empty()) claim = request.resource;
  const schema::Schema& schema = capability.program->facts;
  json::Value facts = request.facts;
  if (!target || policy::check_target(capability, target, claim) ||
      !schema.vanished(facts).empty() || !schema.prune(facts).empty()) {
    return std::nullopt;
  }
  policy::Inputs inputs{args,
                        facts,
                        request.user,
                        request.agent,
                        target->claim,
                        request.time,
                        policy.tenants ? std::string_view(request.tenant) : ""};
  if (capability.needs_writ && !request.task) return std::nullopt;
  if (request.task) inputs.task = {request.task->id, request.task->words};
  std::vector<std::pair<policy::Count, Time>> counted;
  for (const Request& earlier : earlier_of(request)) {
    for (policy::Count& count : assess(policy, earlier).value_or(policy::Assessment()).counts) {
      counted.emplace_back(std::move(count), earlier.time);
    }
  }
  json::Value history = json::Object();
  for (const policy::Lookup& lookup : policy::history_of(capability, inputs)) {
    history.object().set(
        lookup.name, std::count_if(counted.begin(), counted.end(), [&](const auto& one) {
          return one.first.counter == lookup.counter && one.first.scope == lookup.scope &&
                 one.second > lookup.window.since(request.time);
        }));
  }
  inputs.history = &history;
  return policy::assess(capability, inputs);
}

// Where an answer is likely to change. Bisection finds the rest.
std::set<Decimal> landmarks(const policy::Policy& policy, const Request& seed,
                            const NumberArg& number) {
  constexpr std::size_t kMostFacts = 16;
  const policy::Program& program = *policy.find(seed.capability)->program;
  std::vector<json::Value> constants;
  for (const policy::Rule& rule : program.rules) {
    if (number.weighers.contains(rule.reason.rule))
      collect_constants(rule.condition.root(), constants);
  }
  std::set<Decimal> facts{Decimal()};
  for (const Field& field : facts_of(program, seed.facts, seed.args)) {
    const json::Value* fact = field.in(seed.facts);
    if (fact != nullptr && fact->is_number() && facts.size() < kMostFacts)
      facts.insert(fact->number());
  }
  std::set<Decimal> marks = facts;
  for (const json::Value& constant : constants) {
    if (!constant.is_number()) continue;
    for (const Decimal& fact : facts) marks.insert(constant.number().minus(fact).value_or(fact));
  }
  for (const Total& total : forecast(policy, seed).totals) marks.insert(total.max);
  for (const auto& bound : {number.field.shape->minimum, number.field.shape->maximum}) {
    if (bound) marks.insert(bound->value);
  }
  constexpr Decimal kFar(10'000'000'000);
  marks.insert({number.in(seed), kFar, -kFar});
  return marks;
}

}  // namespace

void collect_constants(const cel::Node& node, std::vector<json::Value>& constants) {
  if (const auto value = cel::constant_of(node)) {
    const json::Array items = value->is_array() ? value->array() : json::Array{*value};
    constants.insert(constants.end(), items.begin(), items.end());
    return;
  }
  for (const cel::Node& child : node.children) collect_constants(child, constants);
}

Forecast forecast(const policy::Policy& policy, const Request& request) {
  const auto assessment = assess(policy, request);
  if (!assessment) return {};
  const policy::Capability& capability = *policy.find(request.capability);
  const policy::Verdict verdict =
      policy::judge(capability, *assessment, std::vector<Decimal>(assessment->demands.size()));
  Forecast made{verdict.answer, true};
  for (const policy::Reason& reason : verdict.reasons) {
    if (!reason.rule.empty()) made.ids.insert(reason.rule);
  }
  for (const policy::Demand& demand : assessment->demands) {
    const policy::Meter& meter =
        capability.program->meters[demand.limit - capability.limits.data()];
    made.totals.push_back({demand.limit, &meter, demand.scope, demand.max});
  }
  if (made.answer == Answer::approval)
    made.approvers = policy::requirements_of(capability, verdict.reasons);
  return made;
}

bool Total::bounds(const NumberArg& number) const {
  const policy::Window& window = limit->window;
  return (window.kind != policy::Window::Kind::sliding || window.length >= kLastingWindow) &&
         policy::summed_field(*meter) == number.field.path;
}

bool Allowance::covers(const std::vector<policy::Requirement>& wanted) const {
  return !approvers || std::all_of(wanted.begin(), wanted.end(), [&](const auto& requirement) {
    return std::find(approvers->begin(), approvers->end(), requirement) != approvers->end();
  });
}

Decimal NumberArg::in(const Request& request) const {
  const json::Value* value = field.in(request.args);
  if (value == nullptr || value->is_null()) return {};
  return value->is_string() ? Decimal::parse(value->string()).value_or(Decimal()) : value->number();
}

Request NumberArg::set_in(Request request, const Decimal& value) const {
  if (!places) {
    field.set(request.args, value);
    return request;
  }
  std::string text = value.to_string();
  if (*places > 0 && value.is_integer()) text += '.';
  const std::size_t length = text.find('.') + 1 + *places;
  if (*places > 0 && text.size() < length) text.resize(length, '0');
  field.set(request.args, std::move(text));
  return request;
}

Decimal NumberArg::snapped(const Decimal& value) const {
  const auto steps = value.divided_by(step);
  return steps ? steps->truncated().times(step).value_or(value) : value;
}

std::vector<NumberArg> numbers_of(const policy::Capability& capability, const Request& request) {
  const policy::Program& program = *capability.program;
  const std::vector<policy::Amount> amounts = policy::amounts_of(program);
  std::vector<NumberArg> numbers;
  for (const Field& field : arguments_of(program, request.args)) {
    const auto amount =
        std::find_if(amounts.begin(), amounts.end(), [&](const policy::Amount& known) {
          return known.path == field.path && known.shape == field.shape;
        });
    if (amount == amounts.end() || field.shape->values) continue;
    NumberArg number{field, policy::step_of(*field.shape).value_or(last_place(4)),
                     amount->weighers};
    if (field.shape->is(schema::kString)) {
      const json::Value* text = field.in(request.args);
      if (text == nullptr || !text->is_string()) continue;
      const std::size_t point = text->string().find('.');
      number.places = point == std::string::npos ? 0 : text->string().size() - point - 1;
      number.step = last_place(*number.places);
    }
    numbers.push_back(std::move(number));
  }
  return numbers;
}

std::vector<const Point*> Profile::walk(int direction) const {
  std::vector<const Point*> path;
  for (auto i = static_cast<std::ptrdiff_t>(home); i >= 0 && i < std::ssize(points);
       i += direction) {
    path.push_back(&points[i]);
  }
  return path;
}

const Point* Profile::edge(int direction, Answer tier) const {
  const Point* last = nullptr;
  for (const Point* point : walk(direction)) {
    if (point->forecast.answer > tier) {
      return last != nullptr && last->forecast.answer == tier ? last : nullptr;
    }
    last = point;
  }
  return nullptr;
}

Decimal Profile::most(const Allowance& allowance) const {
  const auto last = std::find_if(points.rbegin(), points.rend(), [&](const Point& point) {
    return allowance.covers(point.forecast);
  });
  return last != points.rend() ? last->value : Decimal();
}

Profile profile_of(const policy::Policy& policy, const Request& seed, const NumberArg& number) {
  std::map<Decimal, Forecast> known;
  // Only a number that survives a double can be signed.
  const auto look = [&](const std::optional<Decimal>& value) {
    if (!value || !value->survives_double() || known.contains(*value)) return false;
    known.emplace(*value, forecast(policy, number.set_in(seed, *value)));
    return true;
  };
  for (const Decimal& mark : landmarks(policy, seed, number)) {
    const Decimal value = number.snapped(mark);
    for (const auto& near :
         {value.minus(number.step), std::optional(value), value.plus(number.step)})
      look(near);
  }
  for (auto low = known.begin(); low != known.end() && std::next(low) != known.end();) {
    const auto high = std::next(low);
    const auto sum = low->first.plus(high->first);
    const auto middle = sum ? sum->divided_by(Decimal(2)) : std::nullopt;
    const bool alike = low->second.answer == high->second.answer &&
                       low->second.approvers == high->second.approvers;
    if (alike || !middle || !look(number.snapped(*middle))) low = high;
  }

  Profile profile{seed};
  const double origin = number.in(seed).to_double();
  const auto rank = [&](const Point& point) {
    return std::pair(point.forecast.answer, std::abs(point.value.to_double() - origin));
  };
  for (auto& [value, answer] : known) {
    profile.points.push_back({value, std::move(answer)});
    if (rank(profile.points.back()) < rank(profile.points[profile.home])) {
      profile.home = profile.points.size() - 1;
    }
  }
  return profile;
}

}  // namespace wg::rehearsal
