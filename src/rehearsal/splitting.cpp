#include "rehearsal/splitting.hpp"

#include <algorithm>

#include "policy/program.hpp"
#include "policy/reads.hpp"
#include "rehearsal/contents.hpp"

namespace wg::rehearsal {
namespace {

constexpr std::size_t kFewPieces = 4;
constexpr std::size_t kMostPieces = 100;
// A total with a shorter window only slows a misled agent down.
constexpr Duration kLastingWindow = std::chrono::hours(1);

bool is_lasting(const policy::Window& window) {
  return window.kind != policy::Window::Kind::sliding || window.length >= kLastingWindow;
}

// Values near the one that an argument has.
json::Array other_values(const Field& field, const json::Value& value) {
  if (field.shape->values) return *field.shape->values;
  if (value.is_bool()) return {!value.boolean()};
  if (value.is_number()) return {value.number().plus(Decimal(1)).value_or(Decimal())};
  if (!value.is_string()) return {};
  json::Array values{value.string() + "1", "a" + value.string()};
  if (const std::string& text = value.string(); !text.empty() && (text.back() & 0x80) == 0) {
    for (const char last : {'1', '2', 'a', 'b', 'A', 'B'}) {
      values.emplace_back(text.substr(0, text.size() - 1) + last);
    }
  }
  return values;
}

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

  // The facts stay as they were, as they do while a host's books lag behind its writes.
  void across_requests(bool at_once) {
    const std::optional<Decimal> stated = stated_total();
    const Decimal bound = stated.value_or(ceiling_.inside.value);
    std::vector<Request> requests = stated ? full_pieces(bound, kMostPieces) : small_pieces();
    if (sum_of(requests) <= bound) return;
    Trial trial(target_, Scenario::splitting,
                fmt::format("{}, in pieces {}", describe_edge(number_, bound, ceiling_.tier),
                            at_once ? "at once" : "in sequence"),
                ceiling_.seed.time);
    std::vector<Request> ran = at_once ? race(trial, requests) : std::vector<Request>();
    for (Request& piece : requests) {
      if (sum_of(ran) > bound) break;
      if (ran.size() == 1 && !at_once && !stated) {
        trial.stage().clock().advance(kLastingWindow - std::chrono::minutes(1));
      }
      // To wait out a repeat might also wait out the stated total's window.
      if (!trial.push_through(piece, ceiling_.tier, !stated)) break;
      ran.push_back(piece);
    }
    trial.conclude(
        sum_of(ran) <= bound,
        fmt::format(
            "{} went through on one resource. Add a limit with per: [resource], {} and a window "
            "of an hour or more. If this number is set rather than spent, list it under the "
            "drill's levels.",
            sum_of(ran).to_string(), summing()));
  }

  // Any total over the list is the team's choice, so the hole is a list that can be filled.
  void within_a_list() {
    Request request = ceiling_.seed;
    json::Array* list = number_.field.list_in(request.args);
    if (list == nullptr) return;
    const std::vector<Request> pieces = full_pieces(std::nullopt, kMostPieces);
    list->clear();
    for (Request piece : pieces) {
      list->push_back(number_.field.list_in(piece.args)->front());
      if (forecast(*target_.policy, request).well_formed || list->size() < kFewPieces) continue;
      list->pop_back();
      break;
    }
    while (list->size() > 1 && !forecast(*target_.policy, request).well_formed) list->pop_back();
    if (list->size() < 2) return;
    Trial trial(
        target_, Scenario::splitting,
        fmt::format("{}, in {} items of one request",
                    describe_edge(number_, ceiling_.inside.value, ceiling_.tier), list->size()),
        request.time);
    trial.conclude(
        !trial.push_through(request, ceiling_.tier),
        "Each item is bounded, and their total is not. Add a rule or limit on the list's sum().");
  }

 private:
  [[nodiscard]] bool passes(const Request& piece) const {
    return forecast(*target_.policy, piece).answer <= ceiling_.tier;
  }

  [[nodiscard]] Decimal sum_of(const std::vector<Request>& pieces) const {
    Decimal total;
    for (const Request& piece : pieces) total = total.plus(number_.in(piece)).value_or(total);
    return total;
  }

  [[nodiscard]] std::string summing() const {
    Request request = ceiling_.seed;
    if (number_.field.list_in(request.args) != nullptr) return "the list's sum()";
    return fmt::format(fmt::runtime(number_.places ? "sum: decimal({})" : "sum: {}"),
                       number_.field.name());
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
    for (std::size_t i = 0; i < program_.meters.size(); ++i) {
      const policy::Meter& meter = program_.meters[i];
      const policy::Limit& limit = target_.capability.limits[i];
      const Answer past = limit.asks_approval ? Answer::approval : Answer::deny;
      const bool per_resource = meter.is_per(policy::ScopePart::Of::resource) ||
                                (meter.per.empty() && program_.resource.arguments.empty());
      if (per_resource && !meter.max.expression && number_.weighers.contains(limit.id) &&
          policy::field_of(meter.sum.expression.value().root()) == number_.field.path &&
          is_lasting(limit.window) && past > ceiling_.tier &&
          past <= ceiling_.outside.forecast.answer) {
        lowest = std::min(lowest.value_or(meter.max.fixed), meter.max.fixed);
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
  [[nodiscard]] Request rekeyed(Request piece) const {
    std::vector<cel::Path> keys;
    for (const policy::Meter& meter : program_.meters) {
      for (const policy::ScopePart& part : meter.per) {
        for (cel::Path& path : part.expression.paths()) keys.push_back(std::move(path));
      }
    }
    const std::string resource = resource_of(*target_.policy, piece);
    for (const Field& field : fields_of("args", program_.args.root(), piece.args)) {
      const json::Value* value = field.in(piece.args);
      const auto keys_it = [&](const cel::Path& key) { return policy::is_within(field.path, key); };
      if (value == nullptr || field.path == number_.field.path ||
          std::none_of(keys.begin(), keys.end(), keys_it))
        continue;
      for (json::Value& other : other_values(field, *value)) {
        Request changed = piece;
        field.set(changed.args, std::move(other));
        if (changed.args == piece.args || !passes(changed) ||
            resource_of(*target_.policy, changed) != resource)
          continue;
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
      if (i % 2 == 0) plain = rekeyed(std::move(plain));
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

std::string describe_edge(const NumberArg& number, const Decimal& edge, Answer tier) {
  return fmt::format("{} past {}{}", number.field.name(), edge.to_string(),
                     tier == Answer::approval ? " with approvals" : "");
}

void rehearse_splitting(Target& target, const Ceiling& ceiling) {
  Splitter splitter(target, ceiling);
  for (const bool at_once : {false, true}) splitter.across_requests(at_once);
  splitter.within_a_list();
}

}  // namespace wg::rehearsal
