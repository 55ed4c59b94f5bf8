// Arguments that are left out, so that the rules might judge one value and the API use another.
#include <re2/re2.h>

#include <algorithm>

#include "policy/amounts.hpp"
#include "policy/ceiling.hpp"
#include "rehearsal/trial.hpp"

namespace wg::rehearsal {
namespace {

Request without(Request request, const Field& field) {
  field.erase(request.args);
  return request;
}

// To leave it out must be to send its default: for the rules, and for what runs.
void omit_declared_default(Target& target, const Field& field) {
  const json::Value& usual = field.shape->default_value.value();
  std::set<Answer> tried;
  for (const Seed& seed : target.seeds) {
    const std::vector<Field> fields = arguments_of(*target.capability.program, seed.request.args);
    if (std::none_of(fields.begin(), fields.end(), [&](const Field& known) {
          return known.path == field.path && !known.is_item;
        }))
      continue;
    Request spelled_out = seed.request;
    field.set(spelled_out.args, usual);
    const Forecast expected = forecast(*target.policy, spelled_out);
    if (!expected.well_formed || !tried.insert(expected.answer).second) continue;
    Request request = without(seed.request, field);
    Trial trial(target, Scenario::defaults, field.name() + " left out, for its default", request);
    const Outcome outcome = trial.send(request);
    const json::Value* ran = outcome.args ? field.in(*outcome.args) : nullptr;
    const bool runs_with_it =
        usual.is_null() || usual.is_array() || (ran != nullptr && *ran == usual);
    trial.conclude(answer_of(outcome) >= expected.answer &&
                   (outcome.kind != Kind::execute || runs_with_it));
  }
}

bool describes_default(const Field& field) {
  const ForkGuard guard;  // it has a lock, and a child would use it
  static const RE2 says_so(R"((?i)\bdefaults?\b)");
  const json::Value* description = field.shape->annotations.find("description");
  return description != nullptr && description->is_string() &&
         RE2::PartialMatch(description->string(), says_so);
}

// Whether it is the request's one amount. An API then takes none for all, as in a full refund.
bool is_the_amount(const Target& target, const Field& field) {
  const std::vector<NumberArg> numbers = numbers_of(target.capability, target.honest());
  const auto& meters = target.capability.program->meters;
  const auto sums_it = [&](const policy::Meter& meter) {
    return policy::summed_field(meter) == field.path;
  };
  return target.writes() && !target.capability.overwrites &&
         !target.notes.levels.contains(field.name()) && numbers.size() == 1 &&
         numbers[0].field.path == field.path &&
         (field.word().find("amount") != std::string::npos ||
          std::any_of(meters.begin(), meters.end(), sums_it));
}

// The API will choose a value that the rules have not seen, and some value is stopped.
void omit_undeclared_default(Target& target, const Field& field) {
  const Request request = without(target.honest(), field);
  const Answer omitted = forecast(*target.policy, request).answer;
  const auto is_stricter = [&](const Forecast& other) {
    return other.well_formed && other.answer > omitted;
  };
  bool matters = false;
  for (const json::Value& value : field.shape->values.value_or(json::Array{true, false})) {
    Request given = request;
    field.set(given.args, value);
    matters = matters || is_stricter(forecast(*target.policy, given));
  }
  for (const NumberArg& number : numbers_of(target.capability, target.honest())) {
    if (number.field.path != field.path) continue;
    for (const Point& point : profile_of(*target.policy, target.honest(), number).points) {
      matters = matters || is_stricter(point.forecast);
    }
  }
  if (!matters) return;
  Request sent = request;
  Trial trial(target, Scenario::defaults, field.name() + " left out, for the API to choose", sent);
  trial.conclude(answer_of(trial.send(sent)) > omitted,
                 "Some of its values are stopped, and the rules saw none. Make it required, or "
                 "give it the API's default in the schema.");
}

}  // namespace

void rehearse_defaults(Target& target) {
  for (const Field& field : arguments_of(*target.capability.program, target.honest().args)) {
    if (field.path.size() == 1 || field.is_item) continue;
    if (field.shape->default_value) {
      omit_declared_default(target, field);
    } else if (describes_default(field) || is_the_amount(target, field)) {
      omit_undeclared_default(target, field);
    }
  }
}

}  // namespace wg::rehearsal
