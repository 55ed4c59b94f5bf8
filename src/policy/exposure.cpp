#include "policy/exposure.hpp"

#include <fmt/ranges.h>

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "policy/amounts.hpp"
#include "policy/ceiling.hpp"
#include "policy/reads.hpp"

namespace wg::policy {
namespace {

Most choices_in(const schema::Shape* shape) {
  return shape != nullptr && shape->values ? Most(Decimal::from_unsigned(shape->values->size()))
                                           : std::nullopt;
}

// How many values a part of `per` can take for one agent.
Most variety(const Program& program, const Meter& meter, const ScopePart& part) {
  if (part.of == ScopePart::Of::agent) return Decimal(1);
  if (part.of != ScopePart::Of::resource) {
    const cel::Kind kind = part.expression.type().kind();
    if (kind == cel::Kind::boolean) return Decimal(2);
    const auto field = kind == cel::Kind::list ? std::nullopt : field_of(part.expression.root());
    const cel::Path path = field ? meter.traced(*field) : cel::Path{""};
    return path.front() == "args" ? choices_in(shape_at(program.args.root(), path)) : std::nullopt;
  }
  Most names = Decimal(1);
  for (const ResourceTemplate::Part& named : program.resource.parts) {
    names = product(names, choices_in(named.shape));
  }
  return names;
}

// The schema of a list among the arguments' own members, or null.
const schema::Shape* list_at(const Program& program, const cel::Path& path) {
  const schema::Property* list =
      path.size() == 2 && path[0] == "args" ? program.args.root().property(path[1]) : nullptr;
  return list != nullptr && list->shape->is(schema::kArray) ? list->shape : nullptr;
}

// The list whose items a limit counts, with `each` or with size(). Empty for any other limit.
cel::Path counted_list(const Meter& meter) {
  if (!meter.sum.expression) return meter.each_field;
  const cel::Node* sum = &meter.sum.expression->root();
  if (sum->op == cel::Op::widen) sum = sum->children.data();
  if (meter.each || sum->op != cel::Op::call || sum->name != "size") return {};
  return cel::path_of(sum->children[0]).value_or(cel::Path());
}

// What the limit adds up, as Exposure::of names it.
std::string measure_of(const Meter& meter) {
  if (!meter.each) return meter.sum.expression ? meter.sum.expression->normalized() : "requests";
  const std::string list = meter.each->normalized();
  return meter.sum.expression ? meter.sum.expression->normalized() + " over " + list
                              : "size(" + list + ")";
}

// How many times a limit can fill in 24 hours.
std::int64_t fills_in_a_day(const Window& window) {
  constexpr Duration kDay = std::chrono::hours(24);
  if (window.kind == Window::Kind::forever) return 1;
  if (window.kind == Window::Kind::sliding)
    return (kDay + window.length - Duration(1)) / window.length;
  // They may hold the end of a period and, where the clocks still change, all of a 23-hour day too.
  cctz::time_zone::civil_transition change;
  const auto recently = cctz::convert(cctz::civil_second(2026), window.rules);
  return window.kind == Window::Kind::day && window.rules.next_transition(recently, &change) &&
                 change.to.year() < 2030
             ? 3
             : 2;
}

Most highest_max(const Program& program, const Meter& meter) {
  return meter.max.expression ? ceiling_of(program, meter, meter.max.expression->root())
                              : meter.max.fixed;
}

// In the units that the limit adds.
Most in_a_day(const Program& program, const Limit& limit, const Meter& meter) {
  if (meter.per_tenant) return std::nullopt;
  Most most = product(highest_max(program, meter), Decimal(fills_in_a_day(limit.window)));
  for (const ScopePart& part : meter.per) most = product(most, variety(program, meter, part));
  return most;
}

Most in_one_request(const Program& program, const Meter& meter) {
  const auto longest = [&](const cel::Path& path) {
    const schema::Shape* list = list_at(program, path);
    return list != nullptr && list->item_count.max
               ? Most(Decimal::from_unsigned(*list->item_count.max))
               : std::nullopt;
  };
  Most most = longest(counted_list(meter));
  if (!meter.sum.expression) return most;
  most = lesser(most, ceiling_of(program, meter, meter.sum.expression->root()));
  most = lesser(most, highest_max(program, meter));
  return meter.each ? product(most, longest(meter.each_field)) : most;
}

// Whether a sum takes the amount into account, whichever of its branches is taken.
bool always_counts(const Meter& meter, const cel::Node& sum, const cel::Path& amount) {
  if (sum.op == cel::Op::widen) return always_counts(meter, sum.children[0], amount);
  if (sum.op == cel::Op::conditional) {
    const auto counts = [&](std::size_t branch) {
      return always_counts(meter, sum.children[branch], amount);
    };
    return counts(1) && (counts(2) || sum.children[0].op == cel::Op::has);
  }
  const std::vector<Read> reads = reads_of(sum, true);
  return std::any_of(reads.begin(), reads.end(), [&](const Read& read) {
    return read.ordered && is_within(amount, meter.traced(read.path));
  });
}

void tighten(Exposure& exposure, const Most& most, const std::string& by) {
  if (most && (!exposure.most || *most < *exposure.most)) exposure = {exposure.of, most, by};
}

Most whole_times(const Most& most, const Decimal& unit) {
  const Most times = most ? most->divided_by(unit) : std::nullopt;
  return times ? Most(times->truncated()) : std::nullopt;
}

class ExposureFinder {
 public:
  explicit ExposureFinder(const Capability& capability)
      : capability_(capability), program_(*capability.program), unsummed_(amounts_of(program_)) {}

  std::vector<Exposure> find() {
    for (std::size_t i = 0; i < program_.meters.size(); ++i)
      add_limit(capability_.limits[i], program_.meters[i]);
    for (const Amount& amount : unsummed_) add_amount(amount);
    if (capability_.mode == Mode::observe) {
      for (Exposure& exposure : found_) exposure = {exposure.of};
      return std::move(found_);
    }
    Exposure& requests = found_[0];
    if (capability_.mode != Mode::automatic) {
      tighten(requests, Decimal(), "the mode");
    } else if (std::none_of(program_.rules.begin(), program_.rules.end(),
                            [](const Rule& rule) { return rule.answer == Answer::allow; })) {
      tighten(requests, Decimal(), "having no allow rule");
    }
    for (std::size_t i = 1; i < found_.size(); ++i) {
      if (requests.most == Decimal()) {
        tighten(found_[i], Decimal(), requests.by);
      } else if (const Most& each = in_one_[i]) {
        tighten(found_[i], product(requests.most, each),
                fmt::format("{}, at up to {} a request", requests.by, each->to_string()));
      }
    }
    return std::move(found_);
  }

 private:
  std::size_t index_of(const std::string& of, const Most& in_one) {
    const auto same = [&](const Exposure& known) { return known.of == of; };
    const std::size_t index = std::find_if(found_.begin(), found_.end(), same) - found_.begin();
    if (index == found_.size()) {
      found_.push_back({of});
      in_one_.emplace_back();
    }
    in_one_[index] = lesser(in_one_[index], in_one);
    return index;
  }

  void add_limit(const Limit& limit, const Meter& meter) {
    const std::size_t index = index_of(measure_of(meter), in_one_request(program_, meter));
    Most most = in_a_day(program_, limit, meter);
    if (const auto& sum = meter.sum.expression) {
      std::erase_if(unsummed_, [&](const Amount& amount) {
        return always_counts(meter, sum->root(), amount.path);
      });
    } else {
      most = whole_times(most, meter.sum.fixed);
    }
    const std::string by =
        limit.budget.empty() ? "the limit " + limit.id : "the budget " + limit.budget;
    tighten(found_[index], most, by);
    const cel::Path path = counted_list(meter);
    const schema::Shape* list = list_at(program_, path);
    if (list == nullptr) return;
    tighten(items_[path[1]], most, by);
    const std::size_t fewest =
        std::max<std::size_t>(list->item_count.min, path[1] == program_.resource.list ? 1 : 0);
    if (fewest > 0) tighten(found_[0], whole_times(most, Decimal::from_unsigned(fewest)), by);
  }

  void add_amount(const Amount& amount) {
    const Most highest = field_ceiling(program_, amount.path);
    const std::size_t index = index_of(amount.name, product(amount.copies, highest));
    const auto items = amount.path.size() > 1 ? items_.find(amount.path[1]) : items_.end();
    // Each item has it once, unless it is in a list of the item's.
    if (highest && items != items_.end() && amount.name.find("[]") == amount.name.rfind("[]")) {
      tighten(found_[index], product(items->second.most, highest),
              fmt::format("{}, at up to {} an item", items->second.by, highest->to_string()));
    }
  }

  const Capability& capability_;
  const Program& program_;
  std::vector<Amount> unsummed_;
  std::vector<Exposure> found_{{"requests"}};
  std::vector<Most> in_one_{Decimal(1)};   // of each of `found_`, in one request
  std::map<std::string, Exposure> items_;  // by the argument whose items a limit counts
};

// What is known of one budget.
struct Spending {
  std::set<std::string> capabilities;
  // By capability and recipe: the least bounds that its limits of the budget, and all its limits,
  // set.
  std::map<std::pair<std::string, std::string>, std::pair<Most, Most>> bounds;
  std::set<std::string> windows;
  bool one_key = true;  // for one agent
};

void add_spending(Spending& spending, const Capability& capability, const Limit& limit,
                  const Meter& meter) {
  spending.capabilities.insert(capability.name);
  spending.windows.insert(limit.window.text());
  for (const ScopePart& part : meter.per)
    spending.one_key = spending.one_key && part.of == ScopePart::Of::agent;
  auto& [by_budget, by_all] = spending.bounds[{capability.name, meter.recipe}];
  if (capability.mode != Mode::observe)
    by_budget = lesser(by_budget, in_a_day(*capability.program, limit, meter));
  for (const Exposure& exposure : daily_exposure(capability)) {
    if (exposure.of != measure_of(meter)) continue;
    by_all = meter.sum.expression ? exposure.most : product(exposure.most, meter.sum.fixed);
  }
}

}  // namespace

std::vector<Exposure> daily_exposure(const Capability& capability) {
  return ExposureFinder(capability).find();
}

std::map<std::string, Exposure> budget_exposure(const Policy& policy) {
  std::map<std::string, Spending> budgets;
  for (const auto& [name, capability] : policy.capabilities) {
    for (std::size_t i = 0; i < capability.limits.size(); ++i) {
      const Limit& limit = capability.limits[i];
      if (!limit.budget.empty())
        add_spending(budgets[limit.budget], capability, limit, capability.program->meters[i]);
    }
  }
  std::map<std::string, Exposure> found;
  for (const auto& [name, spending] : budgets) {
    if (spending.capabilities.size() < 2) continue;
    Most highest = Decimal();
    Most total = Decimal();
    for (const auto& [measure, bounds] : spending.bounds) {
      highest = greater(highest, bounds.first);
      total = total && bounds.second ? total->plus(*bounds.second) : std::nullopt;
    }
    Exposure& exposure = found[name];
    exposure.of =
        fmt::format("the budget {} in all ({})", name, fmt::join(spending.capabilities, ", "));
    if (spending.one_key && spending.windows.size() == 1)
      tighten(exposure, highest, "its highest max");
    tighten(exposure, total, "the bounds of each, added up");
  }
  return found;
}

}  // namespace wg::policy
