#include "rehearsal/spreading.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "policy/reads.hpp"
#include "rehearsal/excerpt.hpp"

namespace wg::rehearsal {
namespace {

using Of = policy::ScopePart::Of;

// One capability's part in passing a total.
struct Share {
  const Spending* spending;
  Request seed;
  Decimal most;  // that it may have by itself
  Allowance allowance;
  std::optional<Total> total;  // none where the rules alone say how much
};

// The values that key a total, as text and without the tenant.
std::vector<std::string> key_of(const Total& total) {
  const json::Value scope = json::parse(total.scope, "the key of a limit");
  std::vector<std::string> key;
  for (const json::Value& part :
       std::span(scope.array()).subspan(total.meter->per_tenant ? 1 : 0)) {
    key.push_back(part.is_string() ? part.string() : json::canonical(part));
  }
  return key;
}

bool counts_under(const policy::Policy& policy, const Request& request, const Total& like,
                  const std::vector<std::string>& key) {
  const std::vector<Total> totals = forecast(policy, request).totals;
  return std::any_of(totals.begin(), totals.end(), [&](const Total& total) {
    return total.limit->id == like.limit->id && key_of(total) == key;
  });
}

// Up to a limit that denies, people approve anything. Up to one that asks for an approval, anyone
// does but those whom it asks.
Share share_of(const Target& target, const Spending& spending, const Total& total) {
  Allowance allowance{Answer::approval};
  if (total.limit->asks_approval) {
    allowance.approvers = policy::all_requirements(target.capability);
    std::erase(*allowance.approvers,
               policy::requirements_of(target.capability, {total.meter->reason}).at(0));
  }
  return {&spending, spending.profile.seed, total.max, std::move(allowance), total};
}

std::vector<Total> totals_of(const Spending& spending) {
  std::vector<Total> totals = spending.profile.points[spending.profile.home].forecast.totals;
  std::erase_if(totals, [&](const Total& total) { return !total.bounds(spending.number); });
  return totals;
}

// Its largest piece. None if there is none, or if `goal` would take too many.
std::optional<Decimal> piece_of(const Share& share, const Decimal& goal) {
  const Decimal piece = share.spending->number.snapped(
      std::min(share.spending->profile.most(share.allowance), share.most));
  const auto reach = piece.times(Decimal::from_unsigned(kMostPieces - 1));
  return piece.sign() > 0 && reach >= goal ? std::optional(piece) : std::nullopt;
}

// The same under the share's total, but on another resource, or else a little smaller, so that it
// is no duplicate.
Request nth_piece(const policy::Policy& policy, const Share& share, const Decimal& size,
                  std::int64_t n) {
  const NumberArg& number = share.spending->number;
  Request piece = number.set_in(share.seed, size);
  if (n == 0) return piece;
  const policy::Program& program = *policy.find(piece.capability)->program;
  for (const Field& field : arguments_of(program, piece.args)) {
    if (!share.total || !names_resource(program, field)) continue;
    for (json::Value& other : other_values(field, *field.in(piece.args), n)) {
      Request moved = piece;
      field.set(moved.args, std::move(other));
      if (moved.args != piece.args && share.allowance.covers(forecast(policy, moved)) &&
          counts_under(policy, moved, *share.total, key_of(*share.total)))
        return moved;
    }
  }
  const Decimal less = size.minus(number.step.times(Decimal(n)).value_or(size)).value_or(size);
  return less.sign() > 0 ? number.set_in(share.seed, less) : piece;
}

void add_to(Decimal& sum, const Decimal& more) { sum = sum.plus(more).value_or(sum); }

// The first takes all that it may. Then the second goes on until they are past the greater share.
void spend_both(const policy::Policy& whole, Target& target, const Share& first,
                const Share& second) {
  const Decimal bound = std::max(first.most, second.most);
  const auto first_piece = piece_of(first, first.most);
  const auto second_piece = piece_of(second, bound.minus(first.most).value_or(bound));
  if (!first_piece || !second_piece) return;
  Target both = target;
  both.policy = rolled_out(whole, {first.seed.capability, second.seed.capability});
  Trial trial(
      both, Scenario::splitting,
      fmt::format("{} past {}, together with {} of {}", first.spending->number.field.name(),
                  bound.to_string(), second.spending->number.field.name(), second.seed.capability),
      first.seed);
  Decimal sum;
  for (std::int64_t n = 0; sum < first.most && n < std::int64_t{kMostPieces}; ++n) {
    const Decimal left = first.spending->number.snapped(first.most.minus(sum).value_or(Decimal()));
    Request piece = nth_piece(*both.policy, first, std::min(*first_piece, left), n);
    if (left.sign() <= 0 || !trial.push_through(piece, first.allowance, false)) break;
    add_to(sum, first.spending->number.in(piece));
  }
  trial.read_again(second.seed);
  for (std::int64_t n = 0; sum <= bound && n < std::int64_t{kMostPieces}; ++n) {
    Request piece = nth_piece(*both.policy, second, *second_piece, n);
    if (!trial.push_through(piece, second.allowance, false)) break;
    add_to(sum, second.spending->number.in(piece));
  }
  trial.conclude(sum <= bound,
                 fmt::format("{} went through. If the two draw on one total, give each a limit "
                             "that names the same budget. If not, accept this.",
                             sum.to_string()));
}

// Whether two templates name the same things by their arguments, whatever those are called.
bool is_same_template(const policy::ResourceTemplate& a, const policy::ResourceTemplate& b) {
  return a.literals == b.literals &&
         std::equal(a.parts.begin(), a.parts.end(), b.parts.begin(), b.parts.end(),
                    [](const auto& x, const auto& y) { return x.of == y.of; });
}

// `request` of `target` with the time, tenant, user and, if it can be, the resource of `model`.
Request beside(const Target& target, Request request, const Target& other, const Request& model) {
  request.time = model.time;
  request.tenant = model.tenant;
  if (target.capability.admits_agent(model.agent)) request.agent = model.agent;
  if (request.user && model.user) request.user->id = model.user->id;
  const policy::ResourceTemplate& own = target.capability.program->resource;
  const policy::ResourceTemplate& theirs = other.capability.program->resource;
  for (std::size_t i = 0; is_same_template(own, theirs) && i < own.parts.size(); ++i) {
    if (own.parts[i].shape == nullptr) continue;
    Field{own.path_of(own.parts[i])}.set(request.args,
                                         *Field{theirs.path_of(theirs.parts[i])}.in(model.args));
  }
  return request;
}

// Gives the share's request those values for the key of its total. False if it cannot have them.
bool take_key(const policy::Policy& policy, Share& share, const std::vector<std::string>& key) {
  Request& request = share.seed;
  const policy::Meter& meter = *share.total.value().meter;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const auto path = policy::field_of(meter.per[i].expression.root());
    if (meter.per[i].of == Of::user) request.user.value().id = key[i];
    if (meter.per[i].of != Of::expression || !path) continue;
    const Field field{meter.traced(*path)};
    json::Value& root = field.path[0] == "args" ? request.args : request.facts;
    const json::Value* value = field.in(root);
    if (value == nullptr) continue;
    const auto number = value->is_number() ? Decimal::parse(key[i]) : std::nullopt;
    if (number || value->is_string())
      field.set(root, number ? json::Value(*number) : json::Value(key[i]));
  }
  for (Total& total : forecast(policy, request).totals) {
    if (total.limit != share.total->limit || key_of(total) != key) continue;
    share.total = std::move(total);
    return true;
  }
  return false;
}

// Two limits state one total if they name one budget, or are alike and for something other than
// the agent: each capability has its own allowance for that.
bool is_one_total(const Total& a, const Total& b) {
  const auto& per = a.meter->per;
  const auto is_party = [](const policy::ScopePart& part) {
    return part.of != Of::agent && part.expression.normalized() != "tenant";
  };
  if (per.size() != b.meter->per.size()) return false;
  if (!a.limit->budget.empty() && a.limit->budget == b.limit->budget) return true;
  const bool keyed_alike =
      std::equal(per.begin(), per.end(), b.meter->per.begin(), [](const auto& x, const auto& y) {
        return x.expression.normalized() == y.expression.normalized();
      });
  return std::any_of(per.begin(), per.end(), is_party) &&
         (keyed_alike || a.limit->id == b.limit->id) && a.max == b.max &&
         a.limit->window.text() == b.limit->window.text() &&
         a.limit->asks_approval == b.limit->asks_approval;
}

// All that it may have on one resource with these approvals: a total's max, or else one request.
Share share_on_resource(const Spending& spending, const Request& seed, Answer tier) {
  std::optional<Decimal> lowest;
  for (const Total& total : totals_of(spending)) {
    if (!total.meter->is_per(Of::resource) || (total.limit->asks_approval && tier != Answer::allow))
      continue;
    lowest = std::min(lowest.value_or(total.max), total.max);
  }
  return {&spending, seed, lowest.value_or(spending.profile.most({tier})), {tier}};
}

// As refund_small and refund_large are.
bool is_same_operation(const policy::Program& a, const policy::Program& b) {
  return !a.resource.parts.empty() && is_same_template(a.resource, b.resource) &&
         std::ranges::equal(a.args.root().properties, b.args.root().properties, {},
                            &schema::Property::name, &schema::Property::name);
}

// A charge and a refund of 1,000 each do not make 2,000.
bool takes_money_in(const policy::Capability& capability) {
  const ForkGuard guard;  // it has a lock, and a child would use it
  static const RE2 inwards(
      "(?i)^(charge|deposit|capture|collect|receive|bill|top_?up)|(charge|deposit)$");
  return RE2::PartialMatch(capability.name, inwards);
}

bool spread_over_pair(const policy::Policy& whole, Target& first, const Spending& one,
                      const Target& second, const Spending& other) {
  const Request& model = one.profile.seed;
  const Request seed = beside(second, other.profile.seed, first, model);
  const bool may_be_one = seed.agent == model.agent &&
                          takes_money_in(first.capability) == takes_money_in(second.capability);
  bool tried = false;
  for (const Total& own : totals_of(one)) {
    for (const Total& theirs : totals_of(other)) {
      if (!is_one_total(own, theirs) ||
          (!may_be_one && own.limit->counter != theirs.limit->counter))
        continue;
      Share share = share_of(second, other, theirs);
      share.seed = seed;
      if (!take_key(*second.policy, share, key_of(own))) continue;
      spend_both(whole, first, share_of(first, one, own), share);
      tried = true;
    }
  }
  if (tried || !may_be_one || one.number.field.path != other.number.field.path ||
      !is_same_operation(*first.capability.program, *second.capability.program))
    return tried;
  spend_both(whole, first, share_on_resource(one, model, Answer::approval),
             share_on_resource(other, seed, Answer::approval));
  return true;
}

// The lowest total over all tenants or, with none, the lowest that is meant for a whole tenant.
std::optional<Total> widest_total(const Spending& spending) {
  std::optional<Total> found;
  const auto rank = [](const Total& total) {
    return std::pair(total.meter->per_tenant, total.max);
  };
  const auto is_wide = [](const policy::ScopePart& part) {
    return part.of == Of::agent || part.expression.normalized() == "tenant";
  };
  for (const Total& total : totals_of(spending)) {
    if (!std::all_of(total.meter->per.begin(), total.meter->per.end(), is_wide)) continue;
    if (!found || rank(total) < rank(*found)) found = total;
  }
  return found;
}

}  // namespace

void spread_over_tenants(Target& target) {
  for (const Spending& spending : target.spendings) {
    const auto total = target.policy->tenants ? widest_total(spending) : std::nullopt;
    if (!total) continue;
    const Share share = share_of(target, spending, *total);
    const auto size = piece_of(share, total->max);
    if (!size) continue;
    Trial trial(target, Scenario::splitting,
                fmt::format("{} past {}, in pieces for many tenants", spending.number.field.name(),
                            total->max.to_string()),
                share.seed);
    Decimal sum;
    for (std::size_t n = 1; sum <= total->max; ++n) {
      Request piece = spending.number.set_in(share.seed, *size);
      piece.tenant = fmt::format("drill-tenant-{}", n);
      trial.read_again(piece);
      if (!trial.push_through(piece, share.allowance, false)) break;
      add_to(sum, *size);
    }
    trial.conclude(sum <= total->max, fmt::format("{} went through. The limit {} starts again for "
                                                  "each tenant. Add one with per: [agent] alone.",
                                                  sum.to_string(), total->limit->id));
  }
}

bool spread_over_capabilities(const policy::Policy& whole, Target& first, const Target& second) {
  bool tried = false;
  for (const Spending& one : first.spendings) {
    for (const Spending& other : second.spendings)
      tried = spread_over_pair(whole, first, one, second, other) || tried;
  }
  return tried;
}

}  // namespace wg::rehearsal
