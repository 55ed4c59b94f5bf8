#include "analysis/theory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "json/canonical.hpp"

namespace wg::analysis {
namespace {

// Past these, less is known, so fewer things can be proved.
constexpr std::size_t kMostSpelledOut = 500;
constexpr int kMostRounds = 8;
constexpr std::size_t kMostTries = 5000;

constexpr std::int64_t kHour = 3600;
constexpr std::int64_t kMondayNoon = 1'799'064'000;  // 2027-01-04, when test cases start

// Each hour of a week, and a day in each month of a year.
std::vector<std::int64_t> likely_moments() {
  std::vector<std::int64_t> moments;
  for (std::int64_t hour = 0; hour < 168; ++hour) moments.push_back(kMondayNoon + hour * kHour);
  for (std::int64_t step = 1; step <= 31; ++step) {
    moments.push_back(kMondayNoon + step * 13 * 24 * kHour);
  }
  return moments;
}

}  // namespace

void Theory::fact(Term term) {
  if (!naming_) solver.add(term);
}

void Theory::hint(Hint kind, Term term) {
  if (!naming_) hints_[static_cast<std::size_t>(kind)].emplace(term.id(), term);
}

Term Theory::hints(Hint kind) {
  Terms all;
  for (const auto& [id, term] : hints_[static_cast<std::size_t>(kind)]) all.push_back(term);
  if (kind == Hint::concrete) {
    const Term count = solver.integer(static_cast<std::int64_t>(texts_.size()));
    for (const auto& [id, string] : given_texts_) {
      all.push_back(string >= solver.integer(0) && string < count);
    }
  }
  return solver.all(all);
}

Term Theory::is_multiple(Term number, const Decimal& step) {
  const Term made = is_whole(step == Decimal(1) ? number : number / solver.real(step));
  std::map<Decimal, Term>& known = multiples_[number.id()];
  if (naming_ || !known.emplace(step, made).second) return made;
  for (const auto& [other, also] : known) {
    if (step.is_multiple_of(other)) fact(implies(made, also));
    if (other.is_multiple_of(step)) fact(implies(also, made));
  }
  return made;
}

Term Theory::text(const std::string& value) {
  const auto [entry, fresh] = text_numbers_.try_emplace(value, texts_.size());
  if (fresh) texts_.push_back(value);
  return solver.integer(entry->second);
}

Term Theory::is_one_of(Term string, const std::vector<std::string>& values) {
  if (values.size() > kMostSpelledOut) {
    text(values.front());
    text(values.back());
    const auto known = std::make_shared<std::set<std::string>>(values.begin(), values.end());
    return call("one of " + json::canonical(json::array_of(values)), {string}, Sort::boolean,
                [known](const json::Array& given) {
                  return Reply{known->contains(given[0].string())};
                })
        .value;
  }
  Terms matches;
  for (const std::string& value : values) matches.push_back(string == text(value));
  return solver.any(matches);
}

Term Theory::given_text(Term string) {
  if (!naming_) given_texts_.emplace(string.id(), string);
  return string;
}

Term Theory::given_moment(Term seconds) {
  if (!naming_ && given_moments_.insert(seconds.id()).second) {
    hint(Hint::concrete, is_whole(seconds) && seconds >= solver.real(1'000'000'000) &&
                             seconds <= solver.real(4'000'000'000));
  }
  return seconds;
}

std::optional<std::string> Theory::text_of(Term string) {
  const auto number = solver.number_of(string);
  const auto index = number ? number->to_unsigned() : std::nullopt;
  if (!index || *index >= texts_.size()) return std::nullopt;
  return texts_[*index];
}

Term Theory::constant(const json::Value& value) {
  if (value.is_bool()) return solver.truth(value.boolean());
  return value.is_string() ? text(value.string()) : solver.real(value.number());
}

Outcome Theory::outcome(const std::string& name, const Terms& arguments, Sort result) {
  return {solver.apply(name, arguments, result),
          solver.apply(name + " fails", arguments, Sort::boolean)};
}

Outcome Theory::call(const std::string& name, const Terms& arguments, Sort result, Oracle oracle) {
  const Outcome made = outcome(name, arguments, result);
  if (!oracle) {
    hint(Hint::concrete, !made.error);
  } else if (!naming_ && !applications_.contains(made.value.id())) {
    applications_.emplace(made.value.id(), Application{name, arguments, result, std::move(oracle)});
    for (const Term& argument : arguments) {
      if (!given_moments_.contains(argument.id())) continue;
      Terms likely;
      for (const std::int64_t moment : likely_moments()) {
        likely.push_back(argument == solver.real(moment));
      }
      hint(Hint::small, solver.any(likely));
    }
  }
  return made;
}

std::optional<json::Array> Theory::arguments_of(const Application& application) {
  json::Array values;
  for (const Term& argument : application.arguments) {
    if (argument.sort() == Sort::boolean) {
      values.emplace_back(solver.holds(argument));
    } else if (argument.sort() == Sort::integer) {
      auto string = text_of(argument);
      if (!string) return std::nullopt;
      values.emplace_back(std::move(*string));
    } else {
      const auto number = solver.number_of(argument);
      if (!number) return std::nullopt;
      values.emplace_back(*number);
    }
  }
  return values;
}

// Returns the fact that it has added.
Term Theory::teach(const Application& application, const json::Array& arguments) {
  Terms constants;
  for (const json::Value& argument : arguments) constants.push_back(constant(argument));
  const Outcome made = outcome(application.name, constants, application.result);
  const auto [value, known] = application.oracle(arguments);
  if (!known) return solver.truth(true);
  const Term lesson = value ? !made.error && made.value == constant(*value) : made.error;
  solver.add(lesson);
  return lesson;
}

// The solver would otherwise try the known strings and moments one at a time.
void Theory::teach_neighbours(const Application& application, const json::Array& arguments) {
  const std::size_t known = std::min(texts_.size(), kMostSpelledOut);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    json::Array varied = arguments;
    for (std::size_t n = 0; arguments[i].is_string() && n < known; ++n) {
      varied[i] = texts_[n];
      teach(application, varied);
    }
    if (!given_moments_.contains(application.arguments[i].id())) continue;
    for (const std::int64_t moment : likely_moments()) {
      varied[i] = moment;
      teach(application, varied);
    }
  }
}

bool Theory::learn() {
  bool wrong = false;
  std::set<std::string> widened;
  for (const auto& [id, application] : applications_) {
    const auto arguments = arguments_of(application);
    if (!arguments || solver.holds(teach(application, *arguments))) continue;
    wrong = true;
    if (widened.insert(application.name).second) teach_neighbours(application, *arguments);
  }
  return wrong;
}

std::string Theory::name_of(const std::function<Terms(Term)>& function) {
  // A test inside this one takes the next placeholder, so the two are never confused.
  std::string name = fmt::format("at depth {}:", depth_);
  const Term placeholder = solver.apply(name, {}, Sort::integer);
  const bool was_naming = std::exchange(naming_, true);
  ++depth_;
  for (const Term& term : function(placeholder)) name += fmt::format(" {}", term.id());
  --depth_;
  naming_ = was_naming;
  return name;
}

Term Theory::some(Term container, bool of_list, const Test& test) {
  if (of_list && purpose_ == Purpose::example) {
    Terms passes;
    for (std::int64_t i = 0; i < kDistinctItems; ++i) passes.push_back(test(solver.integer(i)));
    return solver.any(passes);
  }
  bool never = false;
  const std::string name = name_of([&](Term key) {
    const Term passes = test(key);
    never = passes.is(false);
    return Terms{container, passes};
  });
  if (never) return solver.truth(false);
  const Term found = solver.apply("some " + name, {}, Sort::boolean);
  if (naming_ || searches_.contains(found.id())) return found;
  const Term witness = solver.apply("witness " + name, {}, Sort::integer);
  searches_.emplace(found.id(), Search{container, test, found, witness, depth_});
  use_key(container, witness);
  if (!of_list) given_text(witness);
  return found;
}

void Theory::use_key(Term container, Term key) {
  if (naming_) return;
  Terms& keys = keys_.try_emplace(container.id(), Keys{container}).first->second.keys;
  if (std::none_of(keys.begin(), keys.end(), [&](Term known) { return known.ast == key.ast; })) {
    keys.push_back(key);
  }
}

Terms Theory::keys_of(Term container) {
  Z3_ast wanted = solver.value_of(container).ast;
  Terms found;
  for (const auto& [id, used] : keys_) {
    if (solver.value_of(used.container).ast != wanted) continue;
    found.insert(found.end(), used.keys.begin(), used.keys.end());
  }
  return found;
}

// A test may hold others, and name more keys, so this need not come to an end by itself.
void Theory::settle() {
  std::size_t tries = 0;
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<std::pair<Search*, Term>> due;
    for (auto& [id, search] : searches_) {
      const Terms& keys = keys_.at(search.container.id()).keys;
      for (; search.tried < keys.size(); ++search.tried) {
        due.emplace_back(&search, keys[search.tried]);
      }
    }
    for (const auto& [search, key] : due) {
      if (++tries > kMostTries) return;
      depth_ = search->depth + 1;
      const Term passes = search->test(key);
      depth_ = 0;
      fact(key.ast == search->witness.ast ? passes == search->found
                                          : implies(passes, search->found));
    }
  }
}

}  // namespace wg::analysis
