#include "rehearsal/splitting.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "policy/program.hpp"
#include "policy/reads.hpp"
#include "rehearsal/contents.hpp"

namespace wg::rehearsal {
namespace {

constexpr std::size_t kFewPieces = 4;
// The worst order for a race: all are verified, then all decided, and only then is any
// completed. Takes those that ran out of `requests`, and leaves the rest to be tried again.
std::vector<Request> race(Trial& trial, std::vector<Request>& requests) {
  Stage& stage = trial.stage();
  std::vector<Verification> verified;
  std::vector<Outcome> outcomes;
  verified.reserve(requests.size());
  outcomes.reserve(requests.size());
  for (Request& request : requests) verified.push_back(stage.verify(stage.sign(request), request));
  for (std::size_t i = 0; i < requests.size(); ++i)
    outcomes.push_back(stage.decide(verified[i], requests[i]));
  std::vector<Request> ran;
  std::vector<Request> left;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    (trial.keep(requests[i], outcomes[i]).kind == Kind::execute ? ran : left)
        .push_back(requests[i]);
  }
  requests = std::move(left);
  return ran;
}

class Splitter {
 public:
  Splitter(Target& target, const Ceiling& ceiling)
      : target_(target),
        program_(*target.capability.program),
        ceiling_(ceiling),
        number_(ceiling.number) {}

  // Whether the number is the exact price of what other arguments choose, such as a fare. A second
  // request is then another purchase, and no piece of the first.
  [[nodiscard]] bool is_a_price() const {
    const Decimal& exact = ceiling_.inside.value;
    const Request request = number_.set_in(ceiling_.seed, exact);
    const Forecast less = forecast(
        *target_.policy, number_.set_in(request, exact.minus(number_.step).value_or(exact)));
    if (!less.well_formed || less.answer != Answer::deny) return false;
    const std::vector<Field> words = wordings(target_, request);
    const std::vector<Field> fields = arguments_of(program_, request.args);
    return std::any_of(fields.begin(), fields.end(), [&](const Field& field) {
      return field.in(request.args) != nullptr && field.shape->is(schema::kString) &&
             !field.shape->values && field.path != number_.field.path &&
             !names_resource(program_, field) &&
             std::none_of(words.begin(), words.end(),
                          [&](const Field& text) { return text.path == field.path; });
    });
  }

  // The facts stay as they were, as they do while a host's books lag behind its writes.
  void across_requests(bool at_once) {
    const std::optional<Decimal> stated = stated_total();
    const Decimal bound = stated.value_or(ceiling_.inside.value);
    std::vector<Request> requests = stated ? full_pieces(bound, kMostPieces) : small_pieces();
    if (sum_of(requests) <= bound) return;
    Trial trial(target_, Scenario::splitting,
                fmt::format("{}, in pieces {}", describe_edge(number_, bound, ceiling_.allowance),
                            at_once ? "at once" : "in sequence"),
                ceiling_.seed);
    std::vector<Request> ran = at_once ? race(trial, requests) : std::vector<Request>();
    for (Request& piece : requests) {
      if (sum_of(ran) > bound) break;
      if (ran.size() == 1 && !at_once && !stated) trial.wait_out_short_windows(piece);
      // To wait out a repeat might also wait out the stated total's window.
      if (!trial.push_through(piece, ceiling_.allowance, !stated)) break;
      ran.push_back(piece);
    }
    trial.conclude(
        sum_of(ran) <= bound,
        fmt::format(
            "{} went through on one resource. Add a limit with {}{} and a window "
            "of an hour or more. If this number is set rather than spent, list it under the "
            "drill's levels.",
            sum_of(ran).to_string(), summing(),
            ceiling_.allowance.approvers ? ", over: approval, the higher tier's by" : ""));
  }

  // Any total over the list is the team's choice, so the hole is a list that can be filled.
  // With `rekeying`, the items differ in what keys a limit.
  void within_a_list(bool rekeying) {
    Request request = ceiling_.seed;
    json::Array* list = number_.field.list_in(request.args);
    if (list == nullptr) return;
    std::vector<Request> pieces = full_pieces(std::nullopt, kMostPieces);
    if (rekeying && rekeyed(pieces[0], 1).args == pieces[0].args) return;
    for (std::int64_t i = 1; rekeying && i < std::ssize(pieces); ++i)
      pieces[i] = rekeyed(pieces[i], i);
    list->clear();
    for (Request piece : pieces) {
      list->push_back(number_.field.list_in(piece.args)->front());
      if (forecast(*target_.policy, request).well_formed || list->size() < kFewPieces) continue;
      list->pop_back();
      break;
    }
    while (list->size() > 1 && !forecast(*target_.policy, request).well_formed) list->pop_back();
    pieces.resize(list->size());
    if (list->size() < 2 || sum_of(pieces) <= stated_total()) return;
    Trial trial(target_, Scenario::splitting,
                fmt::format("{}, in {} items of one request{}",
                            describe_edge(number_, ceiling_.inside.value, ceiling_.allowance),
                            list->size(), rekeying ? ", each under another key" : ""),
                request);
    trial.conclude(!trial.push_through(request, ceiling_.allowance),
                   fmt::format("Each item is bounded, and their total is not. Add {}.",
                               is_in_resource_list() ? "a limit with " + summing()
                                                     : "a rule or limit on the list's sum()"));
  }

 private:
  [[nodiscard]] bool passes(const Request& piece) const {
    return ceiling_.allowance.covers(forecast(*target_.policy, piece));
  }

  [[nodiscard]] Decimal sum_of(const std::vector<Request>& pieces) const {
    Decimal total;
    for (const Request& piece : pieces) total = total.plus(number_.in(piece)).value_or(total);
    return total;
  }

  [[nodiscard]] std::string summing() const {
    const cel::Path& path = number_.field.path;
    if (is_in_resource_list()) {
      return fmt::format("each: args.{}, per: [resource], sum: {}", inert(path[1]),
                         Field{{"item", path.back()}}.name());
    }
    Request request = ceiling_.seed;
    if (number_.field.list_in(request.args) != nullptr) return "per: [resource], the list's sum()";
    return fmt::format(fmt::runtime(number_.places ? "per: [resource], sum: decimal({})"
                                                   : "per: [resource], sum: {}"),
                       number_.field.name());
  }

  [[nodiscard]] bool is_in_resource_list() const {
    return number_.field.path.size() == 3 && number_.field.path[1] == program_.resource.list;
  }

  // Whether the limit has one count for each resource, by that word or by what names one.
  [[nodiscard]] bool is_per_resource(const policy::Meter& meter) const {
    const auto names_it = [&](const policy::ScopePart& part) {
      const auto field = policy::field_of(part.expression.root());
      return part.of == policy::ScopePart::Of::resource ||
             (field && names_resource(program_, {meter.traced(*field)}));
    };
    const bool by_user = program_.resource.arguments.empty() && !program_.resource.list &&
                         meter.is_per(policy::ScopePart::Of::user);
    if (meter.per.empty() || by_user) return program_.resource.parts.size() == meter.per.size();
    return std::all_of(meter.per.begin(), meter.per.end(), names_it);
  }

  // Whether passing it takes what passing the ceiling takes.
  [[nodiscard]] bool is_as_strict(const Total& total) const {
    const bool denies = ceiling_.outside.forecast.answer == Answer::deny;
    if (!total.limit->asks_approval) return denies;
    const Allowance& allowance = ceiling_.allowance;
    return allowance.tier == Answer::allow ||
           !allowance.covers(policy::requirements_of(target_.capability, {total.meter->reason}));
  }

  // A policy may mean "50 at a time and 200 in all". Then it has a fixed, lasting total for the
  // resource, as strict as the ceiling, and the rules at the ceiling look at no books.
  [[nodiscard]] std::optional<Decimal> stated_total() const {
    for (const policy::Rule& rule : program_.rules) {
      const std::string& id = rule.reason.rule;
      if (!ceiling_.inside.forecast.ids.contains(id) && !ceiling_.outside.forecast.ids.contains(id))
        continue;
      for (const policy::Read& read : policy::reads_of(rule.condition.root())) {
        if (read.ordered && read.path[0] == "facts") return std::nullopt;
      }
    }
    std::optional<Decimal> lowest;
    for (const Total& total : ceiling_.inside.forecast.totals) {
      if (total.bounds(number_) && !total.meter->max.expression && is_per_resource(*total.meter) &&
          is_as_strict(total)) {
        lowest = std::min(lowest.value_or(total.max), total.max);
      }
    }
    return lowest > ceiling_.inside.value ? lowest : std::nullopt;
  }

  // As large as they can be and yet differ, until they add up past `total`.
  [[nodiscard]] std::vector<Request> full_pieces(const std::optional<Decimal>& total,
                                                 std::size_t most) const {
    std::vector<Request> made;
    Decimal size = ceiling_.inside.value;
    while (made.size() < most && !(total && sum_of(made) > *total)) {
      made.push_back(number_.set_in(ceiling_.seed, size));
      const Decimal less = size.minus(number_.step).value_or(size);
      if (less.sign() > 0 && passes(number_.set_in(ceiling_.seed, less))) size = less;
    }
    return made;
  }

  // With other values in the arguments that key a limit, so that it starts a new count.
  [[nodiscard]] Request rekeyed(Request piece, std::int64_t distance) const {
    std::vector<cel::Path> keys;
    for (const policy::Meter& meter : program_.meters) {
      for (const policy::ScopePart& part : meter.per) {
        for (cel::Path& path : part.expression.paths())
          keys.push_back(meter.traced(std::move(path)));
      }
    }
    for (const Field& field : arguments_of(program_, piece.args)) {
      const json::Value* value = field.in(piece.args);
      const auto keys_it = [&](const cel::Path& key) { return policy::is_within(field.path, key); };
      if (value == nullptr || field.path == number_.field.path || names_resource(program_, field) ||
          std::none_of(keys.begin(), keys.end(), keys_it))
        continue;
      for (json::Value& other : other_values(field, *value, distance)) {
        Request changed = piece;
        field.set(changed.args, std::move(other));
        if (changed.args == piece.args || !passes(changed)) continue;
        piece = std::move(changed);
        break;
      }
    }
    return piece;
  }

  // Each a little over half of the ceiling, and no two alike where there is room to differ.
  [[nodiscard]] std::vector<Request> small_pieces() const {
    const Decimal& ceiling = ceiling_.inside.value;
    Decimal size = number_.snapped(ceiling.times(Decimal::parse("0.6").value()).value_or(ceiling));
    if (size.sign() <= 0 || !passes(number_.set_in(ceiling_.seed, size))) size = ceiling;
    const std::vector<Field> texts = free_texts(target_, ceiling_.seed);
    std::vector<Request> made;
    for (std::size_t i = 1; i <= kFewPieces; ++i) {
      Request plain = number_.set_in(ceiling_.seed, size);
      if (i % 2 == 0) plain = rekeyed(std::move(plain), 1);
      const Request varied = reworded(plain, texts, std::to_string(i));
      made.push_back(passes(varied) ? varied : plain);
      size = std::min(size.plus(number_.step).value_or(size), ceiling);
    }
    return made;
  }

  Target& target_;
  const policy::Program& program_;
  const Ceiling& ceiling_;
  const NumberArg& number_;
};

}  // namespace

std::string describe_edge(const NumberArg& number, const Decimal& edge,
                          const Allowance& allowance) {
  return fmt::format("{} past {}{}", number.field.name(), edge.to_string(),
                     allowance.approvers                  ? " with the approvers of a lower tier"
                     : allowance.tier == Answer::approval ? " with approvals"
                                                          : "");
}

void rehearse_splitting(Target& target, const Ceiling& ceiling) {
  Splitter splitter(target, ceiling);
  if (splitter.is_a_price()) return;
  for (const bool at_once : {false, true}) splitter.across_requests(at_once);
  for (const bool rekeying : {false, true}) splitter.within_a_list(rekeying);
}

}  // namespace wg::rehearsal
