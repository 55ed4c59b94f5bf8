#include "policy/exposure.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/amounts.hpp"
#include "policy/ceiling.hpp"
#include "policy/reads.hpp"

namespace wg::policy {
namespace {

// How many values a part of `per` can take for one agent.
Most variety(const Program& program, const ScopePart& part) {
  const auto choices = [&](const std::optional<cel::Path>& path) -> Most {
    const schema::Shape* shape =
        path && path->front() == "args" ? shape_at(program.args.root(), *path) : nullptr;
    return shape != nullptr && shape->values ? Most(Decimal::from_unsigned(shape->values->size()))
                                             : std::nullopt;
  };
  if (part.of == ScopePart::Of::agent) return Decimal(1);
  if (part.of != ScopePart::Of::resource) {
    const cel::Kind kind = part.expression.type().kind();
    if (kind == cel::Kind::boolean) return Decimal(2);
    return kind == cel::Kind::list ? std::nullopt : choices(field_of(part.expression.root()));
  }
  Most names = Decimal(1);
  for (const std::string& name : program.resource.arguments) {
    names = product(names, choices(cel::Path{"args", name}));
  }
  return names;
}

Most highest_max(const Program& program, const Meter& meter) {
  return meter.max.expression ? ceiling_of(program, meter.max.expression->root()) : meter.max.fixed;
}

Most in_a_day(const Program& program, const Limit& limit, const Meter& meter) {
  constexpr Duration kDay = std::chrono::hours(24);
  const Duration window =
      limit.window.kind == Window::Kind::sliding ? std::min(limit.window.length, kDay) : kDay;
  Most most = product(highest_max(program, meter), Decimal((kDay + window - Duration(1)) / window));
  for (const ScopePart& part : meter.per) most = product(most, variety(program, part));
  return most;
}

// Whether a sum takes the amount into account, whichever of its branches is taken.
bool always_counts(const cel::Node& sum, const cel::Path& amount) {
  if (sum.op == cel::Op::widen) return always_counts(sum.children[0], amount);
  if (sum.op == cel::Op::conditional) {
    const auto counts = [&](std::size_t branch) {
      return always_counts(sum.children[branch], amount);
    };
    return counts(1) && (counts(2) || sum.children[0].op == cel::Op::has);
  }
  const std::vector<Read> reads = reads_of(sum, true);
  return std::any_of(reads.begin(), reads.end(), [&](const Read& read) {
    return read.ordered && is_within(amount, read.path);
  });
}

void tighten(Exposure& exposure, const Most& most, const std::string& by) {
  if (most && (!exposure.most || *most < *exposure.most)) exposure = {exposure.of, most, by};
}

}  // namespace

std::vector<Exposure> daily_exposure(const Capability& capability) {
  const Program& program = *capability.program;
  std::vector<Exposure> found{{"requests"}};
  std::vector<Most> each{Decimal(1)};
  const auto index_of = [&](const std::string& of, const Most& in_one_request) {
    const auto same = [&](const Exposure& known) { return known.of == of; };
    const std::size_t index = std::find_if(found.begin(), found.end(), same) - found.begin();
    if (index == found.size()) {
      found.push_back({of});
      each.push_back(in_one_request);
    }
    return index;
  };
  std::vector<Amount> unsummed = amounts_of(program);
  for (std::size_t i = 0; i < program.meters.size(); ++i) {
    const Meter& meter = program.meters[i];
    const Limit& limit = capability.limits[i];
    Most most = in_a_day(program, limit, meter);
    std::size_t index = 0;
    if (const auto& sum = meter.sum.expression) {
      index = index_of(sum->normalized(), ceiling_of(program, sum->root()));
      each[index] = lesser(each[index], highest_max(program, meter));
      std::erase_if(unsummed,
                    [&](const Amount& amount) { return always_counts(sum->root(), amount.path); });
    } else if (most) {
      most = most->divided_by(meter.sum.fixed);
      if (most) most = most->truncated();
    }
    tighten(found[index], most, "the limit " + limit.id);
  }
  for (const Amount& amount : unsummed) {
    index_of(amount.name, product(amount.copies, field_ceiling(program, amount.path)));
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
