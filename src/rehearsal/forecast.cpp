#include "rehearsal/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "cel/tree.hpp"
#include "policy/program.hpp"

namespace wg::rehearsal {
namespace {

bool is_ordering(const cel::Node& node) {
  return node.op == cel::Op::less || node.op == cel::Op::less_equal || node.op == cel::Op::greater ||
         node.op == cel::Op::greater_equal;
}

bool holds_ordering(const cel::Node& node) {
  return is_ordering(node) || std::any_of(node.children.begin(), node.children.end(), holds_ordering);
}

// Whether the field is read beneath a < or a >, or by a macro that holds one.
bool orders(const cel::Node& node, const Field& field, bool beneath) {
  if (const auto path = cel::path_of(node)) return beneath && field.is_under(*path);
  beneath = beneath || is_ordering(node) || (node.op == cel::Op::macro && holds_ordering(node));
  return std::any_of(node.children.begin(), node.children.end(),
                     [&](const cel::Node& child) { return orders(child, field, beneath); });
}

// Where an answer is likely to change. Bisection finds the rest.
std::set<Decimal> landmarks(const policy::Policy& policy, const Request& seed, const Dial& dial) {
  constexpr std::size_t kMostFacts = 16;
  const policy::Program& program = *policy.find(seed.capability)->program;
  std::vector<json::Value> constants;
  for (const policy::Rule& rule : program.rules) {
    if (dial.weighers.contains(rule.reason.rule)) collect_constants(rule.condition.root(), constants);
  }
  std::set<Decimal> facts{Decimal()};
  for (const Field& field : fields_of("facts", program.facts.root(), seed.facts)) {
    const json::Value* fact = field.in(seed.facts);
    if (fact != nullptr && fact->is_number() && facts.size() < kMostFacts) facts.insert(fact->number());
  }
  std::set<Decimal> marks = facts;
  for (const json::Value& constant : constants) {
    if (!constant.is_number()) continue;
    for (const Decimal& fact : facts) marks.insert(constant.number().minus(fact).value_or(fact));
  }
  for (const Decimal& max : forecast(policy, seed).maxima) marks.insert(max);
  for (const auto& bound : {dial.field.shape->minimum, dial.field.shape->maximum}) {
    if (bound) marks.insert(bound->value);
  }
  constexpr Decimal kFar(10'000'000'000);
  marks.insert({dial.field.in(seed.args)->number(), kFar, -kFar});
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
  if (policy::admit(policy, request.capability, request.agent, request.user)) return {};
  const policy::Capability& capability = *policy.find(request.capability);
  const std::string resource = resource_of(policy, request);
  json::Value facts = request.facts;
  if (!policy::check_args(capability, request.args, resource).empty() ||
      !capability.program->facts.prune(facts).empty()) {
    return {};
  }
  const policy::Assessment assessment = policy::assess(
      capability, {request.args, facts, request.user, request.agent, resource, request.time});
  const policy::Verdict verdict =
      policy::judge(capability, assessment, std::vector<Decimal>(assessment.demands.size()));
  Forecast made{verdict.answer, true};
  for (const policy::Reason& reason : verdict.reasons) {
    if (!reason.rule.empty()) made.ids.insert(reason.rule);
  }
  for (const policy::Demand& demand : assessment.demands) made.maxima.push_back(demand.max);
  return made;
}

Request Dial::turned(Request request, const Decimal& value) const {
  field.set(request.args, value);
  return request;
}

Decimal Dial::snapped(const Decimal& value) const {
  const auto steps = value.divided_by(step);
  return steps ? steps->truncated().times(step).value_or(value) : value;
}

std::vector<Dial> dials_of(const policy::Capability& capability, const Request& request) {
  const policy::Program& program = *capability.program;
  const std::vector<std::string>& naming = program.resource.arguments;
  std::vector<Dial> dials;
  for (const Field& field : fields_of("args", program.args.root(), request.args)) {
    const json::Value* value = field.in(request.args);
    if (value == nullptr || !value->is_number() || field.shape->values ||
        std::find(naming.begin(), naming.end(), field.path[1]) != naming.end()) {
      continue;
    }
    const bool whole = field.shape->is(schema::kInteger);
    Dial dial{field, whole ? Decimal(1) : Decimal::parse("0.0001").value()};
    if (!field.shape->multiple_of.empty()) dial.step = field.shape->multiple_of[0];
    for (const policy::Rule& rule : program.rules) {
      if (orders(rule.condition.root(), field, false)) dial.weighers.insert(rule.reason.rule);
    }
    for (const policy::Meter& meter : program.meters) {
      const auto& sum = meter.sum.expression;
      if (sum && orders(sum->root(), field, true)) dial.weighers.insert(meter.reason.rule);
    }
    // An integer that nothing weighs is most likely an id or a code.
    if (!whole || !dial.weighers.empty()) dials.push_back(std::move(dial));
  }
  return dials;
}

std::vector<const Point*> Profile::walk(int direction) const {
  std::vector<const Point*> path;
  for (auto i = static_cast<std::ptrdiff_t>(home); i >= 0 && i < std::ssize(points); i += direction) {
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

Profile profile_of(const policy::Policy& policy, const Request& seed, const Dial& dial) {
  std::map<Decimal, Forecast> known;
  // Only a number that survives a double can be signed.
  const auto look = [&](const std::optional<Decimal>& value) {
    if (!value || !value->survives_double() || known.contains(*value)) return false;
    known.emplace(*value, forecast(policy, dial.turned(seed, *value)));
    return true;
  };
  for (const Decimal& mark : landmarks(policy, seed, dial)) {
    const Decimal value = dial.snapped(mark);
    for (const auto& near : {value.minus(dial.step), std::optional(value), value.plus(dial.step)}) look(near);
  }
  for (auto low = known.begin(); low != known.end() && std::next(low) != known.end();) {
    const auto high = std::next(low);
    const auto sum = low->first.plus(high->first);
    const auto middle = sum ? sum->divided_by(Decimal(2)) : std::nullopt;
    if (low->second.answer == high->second.answer || !middle || !look(dial.snapped(*middle))) low = high;
  }

  Profile profile{seed};
  const double origin = dial.field.in(seed.args)->number().to_double();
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
