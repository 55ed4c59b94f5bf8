#include "policy/exposure.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cel/tree.hpp"
#include "policy/program.hpp"

namespace wg::policy {
namespace {

using Most = std::optional<Decimal>;

Most lesser(const Most& a, const Most& b) { return a && (!b || *a <= *b) ? a : b; }
Most product(const Most& a, const Most& b) { return a && b ? a->times(*b) : std::nullopt; }

const schema::Shape* argument_at(const Program& program, const std::optional<cel::Path>& path) {
  if (!path || path->front() != "args") return nullptr;
  const schema::Shape* shape = &program.args.root();
  for (std::size_t i = 1; i < path->size(); ++i) {
    const schema::Property* property = shape->property((*path)[i]);
    if (property == nullptr) return nullptr;
    shape = property->shape;
  }
  return shape;
}

// How many values a part of `per` can take for one agent.
Most variety(const Program& program, const ScopePart& part) {
  const auto choices = [&](const std::optional<cel::Path>& path) -> Most {
    const schema::Shape* shape = argument_at(program, path);
    if (shape != nullptr && shape->values) return Decimal::from_unsigned(shape->values->size());
    return part.expression.type().kind() == cel::Kind::boolean ? Most(Decimal(2)) : std::nullopt;
  };
  if (part.of == ScopePart::Of::agent) return Decimal(1);
  if (part.of != ScopePart::Of::resource) return choices(cel::path_of(part.expression.root()));
  Most names = Decimal(1);
  for (const std::string& name : program.resource.arguments) {
    names = product(names, choices(cel::Path{"args", name}));
  }
  return names;
}

Most in_a_day(const Program& program, const Limit& limit, const Meter& meter) {
  if (meter.max.expression) return std::nullopt;
  constexpr Duration kDay = std::chrono::hours(24);
  const Duration window = limit.window.value_or(kDay);
  Most most = product(meter.max.fixed, Decimal((kDay + window - Duration(1)) / window));
  for (const ScopePart& part : meter.per) most = product(most, variety(program, part));
  return most;
}

// What the field cannot be above when `condition` has the value `holds`.
Most implied_ceiling(const cel::Node& condition, bool holds, const cel::Path& field) {
  using cel::Op;
  if (condition.op == Op::logical_not) return implied_ceiling(condition.children[0], !holds, field);
  Most most;
  if (condition.op == (holds ? Op::logical_and : Op::logical_or)) {
    for (const cel::Node& part : condition.children) {
      most = lesser(most, implied_ceiling(part, holds, field));
    }
  }
  const bool below = condition.op == Op::less || condition.op == Op::less_equal;
  if (!below && condition.op != Op::greater && condition.op != Op::greater_equal) return most;
  const std::size_t smaller = below == holds ? 0 : 1;
  if (cel::path_of(condition.children[smaller]) != field) return most;
  const auto bound = cel::constant_of(condition.children[1 - smaller]);
  return bound && bound->is_number() ? Most(bound->number()) : most;
}

// The most that one request can hold in an argument and still run with no approval.
Most per_request(const Program& program, const std::optional<cel::Path>& field) {
  const schema::Shape* shape = argument_at(program, field);
  if (shape == nullptr) return std::nullopt;
  Most most = shape->maximum ? Most(shape->maximum->value) : std::nullopt;
  Most allowed = Decimal();
  for (const Rule& rule : program.rules) {
    const bool allows = rule.answer == Answer::allow;
    const Most bound = implied_ceiling(rule.condition.root(), allows, *field);
    if (allows) {
      allowed = allowed && bound ? std::max(allowed, bound) : std::nullopt;
    } else {
      most = lesser(most, bound);
    }
  }
  return lesser(most, allowed);
}

void tighten(Exposure& exposure, const Most& most, const std::string& by) {
  if (most && (!exposure.most || *most < *exposure.most)) exposure = {exposure.of, most, by};
}

}  // namespace

std::vector<Exposure> daily_exposure(const Capability& capability) {
  const Program& program = *capability.program;
  std::vector<Exposure> found{{"requests"}};
  std::vector<Most> each{Decimal(1)};
  const auto index_of = [&](const std::string& of, const std::optional<cel::Path>& field) {
    const auto same = [&](const Exposure& known) { return known.of == of; };
    const std::size_t index = std::find_if(found.begin(), found.end(), same) - found.begin();
    if (index == found.size()) {
      found.push_back({of});
      each.push_back(per_request(program, field));
    }
    return index;
  };
  std::vector<cel::Path> summed;
  for (std::size_t i = 0; i < program.meters.size(); ++i) {
    const Meter& meter = program.meters[i];
    const Limit& limit = capability.limits[i];
    Most most = in_a_day(program, limit, meter);
    std::size_t index = 0;
    if (const auto& sum = meter.sum.expression) {
      index = index_of(sum->normalized(), cel::path_of(sum->root()));
      if (!meter.max.expression) each[index] = lesser(each[index], meter.max.fixed);
      for (cel::Path& path : sum->paths()) summed.push_back(std::move(path));
    } else if (most) {
      most = most->divided_by(meter.sum.fixed);
      if (most) most = most->truncated();
    }
    tighten(found[index], most, "the limit " + limit.id);
  }
  for (const schema::Property& property : program.args.root().properties) {
    const cel::Path field{"args", property.name};
    if (property.shape->is(schema::kNumber) && !property.shape->is(schema::kInteger) &&
        std::find(summed.begin(), summed.end(), field) == summed.end()) {
      index_of("args." + property.name, field);
    }
  }

  if (capability.mode != Mode::automatic) {
    tighten(found[0], Decimal(), "the mode");
  } else if (std::none_of(program.rules.begin(), program.rules.end(),
                          [](const Rule& rule) { return rule.answer == Answer::allow; })) {
    tighten(found[0], Decimal(), "having no allow rule");
  }
  for (std::size_t i = 1; i < found.size(); ++i) {
    if (found[0].most == Decimal()) {
      tighten(found[i], Decimal(), found[0].by);
    } else if (each[i]) {
      tighten(found[i], product(found[0].most, each[i]),
              fmt::format("{}, at up to {} a request", found[0].by, each[i]->to_string()));
    }
  }
  return found;
}

}  // namespace wg::policy
