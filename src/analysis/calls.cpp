// The part of Translator for arithmetic and functions.
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <set>

#include "analysis/samples.hpp"
#include "analysis/shapes.hpp"
#include "analysis/translator.hpp"
#include "analysis/validator.hpp"
#include "cel/calendar.hpp"

namespace wg::analysis {
namespace {

constexpr std::int64_t kGreatestInt = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kYear10000 = 253'402'300'800;

Term towards_zero(Term number) {
  return choose(number < number.solver->real(0), -to_real(floor_of(-number)),
                to_real(floor_of(number)));
}

Term is_time_in_range(Term seconds, cel::Kind kind) {
  Solver& solver = *seconds.solver;
  if (kind == cel::Kind::duration) return fits_64_bits(seconds * solver.power_of_ten(9), false);
  return seconds >= solver.real(static_cast<std::int64_t>(cel::kFirstTime / cel::kSecond)) &&
         seconds < solver.real(kYear10000);
}

// Whether a string that passes the test `strong` must pass `weak`.
bool affix_implies(const std::string& strong, std::string_view strong_part, const std::string& weak,
                   std::string_view weak_part) {
  if (weak == "contains") return strong_part.find(weak_part) != std::string_view::npos;
  return strong == weak && (weak == "startsWith" ? strong_part.starts_with(weak_part)
                                                 : strong_part.ends_with(weak_part));
}

}  // namespace

// It may be above the signed ints only if an operand is.
Value Translator::integer_result(const cel::Type& type, Term result, const Values& operands) {
  Terms wide;
  for (const Value& operand : operands) wide.push_back(operand.term > solver_.real(kGreatestInt));
  return plain(type, result,
               !choose(solver_.any(wide), fits_64_bits(result, true), fits_64_bits(result, false)));
}

// Whether a result fits depends on its digits alone. They are known to be few enough only if both
// its size and its places are bounded.
Value Translator::decimal_result(Term result, std::optional<int> places) {
  Term overflows = solver_.apply("overflows", {magnitude(result)}, Sort::boolean);
  theory_.hint(Hint::in_range, !overflows);
  if (places && *places < Decimal::kMaxDigits) {
    overflows =
        overflows && magnitude(result) >= solver_.power_of_ten(Decimal::kMaxDigits - *places);
  }
  Value made = plain(cel::Type::decimal(), result, overflows);
  made.places = places;
  return made;
}

// Of its rounding, only that it is small and keeps order is known.
Value Translator::decimal_quotient(const Node& node, const Values& operands) {
  const Term zero = solver_.real(0);
  const Term exact = operands[0].term / operands[1].term;
  const Term rounded = solver_.apply("rounded", {exact}, Sort::real);
  const Term slack = solver_.power_of_ten(-Decimal::kQuotientPlaces);
  theory_.fact(rounded >= exact - slack && rounded <= exact + slack &&
               implies(exact >= zero, rounded >= zero) && implies(exact <= zero, rounded <= zero));
  theory_.hint(Hint::concrete, rounded == exact);
  quotients_.emplace(exact.id(), std::pair(exact, rounded));
  for (const auto& [id, other] : quotients_) {
    theory_.fact(implies(exact <= other.first, rounded <= other.second) &&
                 implies(other.first <= exact, other.second <= rounded));
  }
  // Dividing by 100, say, only moves the point.
  const auto divisor = cel::constant_of(node.children[1]);
  const auto inverse = divisor ? Decimal(1).divided_by(divisor->number()) : std::nullopt;
  if (inverse && inverse->times(divisor->number()) == Decimal(1) && operands[0].places) {
    const int places = *operands[0].places + places_of(*inverse);
    if (places <= Decimal::kQuotientPlaces) return decimal_result(exact, places);
  }
  const Term overflows =
      solver_.apply("quotient overflows", {operands[0].term, operands[1].term}, Sort::boolean);
  theory_.hint(Hint::in_range, !overflows);
  const Term roomy = solver_.power_of_ten(Decimal::kMaxDigits - Decimal::kQuotientPlaces - 2);
  Value made = plain(node.type, rounded,
                     operands[1].term == zero || (overflows && magnitude(exact) >= roomy));
  made.places = Decimal::kQuotientPlaces;
  return made;
}

std::optional<Value> Translator::arithmetic(const Node& node, const Values& operands) {
  using cel::Op;
  const cel::Kind kind = node.type.kind();
  const auto is_number = [](const Value& value) { return value.term.sort() == Sort::real; };
  if (sort_of(node.type) != Sort::real ||
      !std::all_of(operands.begin(), operands.end(), is_number) ||
      (kind == cel::Kind::decimal && node.op == Op::remainder)) {
    return std::nullopt;
  }
  const Value& a = operands.front();
  const Value& b = operands.back();
  const bool divides = node.op == Op::divide || node.op == Op::remainder;
  const Term exact = node.op == Op::negate     ? -a.term
                     : node.op == Op::add      ? a.term + b.term
                     : node.op == Op::subtract ? a.term - b.term
                     : divides                 ? towards_zero(a.term / b.term)
                                               : a.term * b.term;
  Value made;
  if (kind == cel::Kind::integer) {
    made = integer_result(node.type, exact, operands);
    if (node.op == Op::remainder) {
      made.term = a.term - exact * b.term;
      made.error = a.term == solver_.real(std::numeric_limits<std::int64_t>::min()) &&
                   b.term == solver_.real(-1);
    }
    if (divides) made.error = made.error || b.term == solver_.real(0);
  } else if (kind != cel::Kind::decimal) {
    made = plain(node.type, exact, !is_time_in_range(exact, kind));
  } else if (node.op == Op::negate) {
    made = plain(node.type, exact, solver_.truth(false));
    made.places = a.places;
  } else if (divides) {
    made = decimal_quotient(node, operands);
  } else if (!a.places || !b.places) {
    made = decimal_result(exact, std::nullopt);
  } else {
    made = decimal_result(
        exact, node.op == Op::multiply ? *a.places + *b.places : std::max(*a.places, *b.places));
  }
  made.error = errors_in(operands) || made.error;
  return made;
}

std::optional<Value> Translator::optional_call(const Node& node, const Values& operands) {
  const Value& optional = operands[0];
  if (node.name == "hasValue" && operands.size() == 1) {
    return plain(node.type, optional.present, optional.error);
  }
  if (optional.type.element().kind() == cel::Kind::optional) return std::nullopt;
  Value held = optional;
  held.type = optional.type.element();
  held.present = solver_.truth(true);
  if (node.name == "value") {
    held.error = optional.error || !optional.present;
    return held;
  }
  if (node.name != "or" && node.name != "orValue") return std::nullopt;
  return either(optional.error || optional.present, held, operands[1], node.type);
}

std::optional<Value> Translator::number_call(const Node& node, const Values& operands) {
  const Value& given = operands[0];
  const std::string& name = node.name;
  if (given.type.kind() == cel::Kind::list) {
    const bool adds = name == "sum";
    const bool least = name == "math.least" || name == "min";
    if (!adds && !least && name != "math.greatest" && name != "max") return std::nullopt;
    Value made = unmodelled(node, operands);
    Term result = solver_.real(0);
    std::int64_t seen = 0;
    for (const auto& [there, one] : first_items(given)) {
      if (one.term.sort() != Sort::real) return made;
      const Term better = seen++ == 0 ? solver_.truth(true)
                          : least     ? one.term < result
                                      : one.term > result;
      result = adds ? choose(there, result + one.term, result)
                    : choose(there && better, one.term, result);
    }
    if (given.items && !adds && seen > 0) return plain(node.type, result, given.error);
    theory_.fact(
        implies(!made.error && length(given) <= solver_.integer(seen), made.term == result));
    return made;
  }
  if (given.type.kind() == cel::Kind::string) {
    reads_numbers_from_text_ = reads_numbers_from_text_ || name == "decimal" || name == "int";
  }
  if (given.type.kind() != cel::Kind::integer && given.type.kind() != cel::Kind::decimal) {
    return std::nullopt;
  }
  Value made = given;
  made.type = node.type;
  if (name == "math.floor" || name == "math.ceil") {
    made.term =
        name == "math.floor" ? to_real(floor_of(given.term)) : -to_real(floor_of(-given.term));
    made.places = 0;
  } else if (name == "math.abs") {
    made.term = magnitude(given.term);
    if (node.type.kind() == cel::Kind::integer) {
      made.error = given.error || integer_result(node.type, made.term, operands).error;
    }
  } else if (name != "decimal") {
    return std::nullopt;
  }
  return made;
}

Value Translator::text_test(const Node& node, const Values& operands) {
  Value made = unmodelled(node, operands);
  const auto written = cel::constant_of(node.children[1]);
  if (!written || !written->is_string()) return made;
  made.error = operands[0].error;
  const std::string& part = written->string();
  if (node.name == "matches") {
    for (const std::string& sample : sample_matches(part)) theory_.text(sample);
    return made;
  }
  theory_.text("a" + part);
  theory_.text(part + "a");
  affixes_.emplace(made.term.id(), Affix{node.name, operands[0].term, part, made.term});
  for (const auto& [id, other] : affixes_) {
    if (other.subject.ast != operands[0].term.ast) continue;
    if (affix_implies(node.name, part, other.function, other.part)) {
      theory_.fact(implies(made.term, other.found));
    }
    if (affix_implies(other.function, other.part, node.name, part)) {
      theory_.fact(implies(other.found, made.term));
    }
  }
  return made;
}

// A request has one writ, whose words may name any texts at all.
Value Translator::writ_names(const Node& node, const Values& operands) {
  const Term text = operands[1].term;
  const Term named = solver_.apply("the writ names", {text}, Sort::boolean);
  theory_.fact(implies(named, text != theory_.text("")));
  named_.emplace(text.id(), std::pair(text, named));
  return plain(node.type, named, errors_in(operands));
}

std::string Translator::named_words() {
  std::set<std::string> texts;
  for (const auto& [id, both] : named_) {
    if (solver_.holds(both.second)) texts.insert(theory_.text_of(both.first).value_or(""));
  }
  return fmt::format("{}", fmt::join(texts, " "));
}

std::optional<Value> Translator::call(const Node& node, const Values& operands) {
  if (operands.empty()) return std::nullopt;
  const Value& first = operands[0];
  const cel::Kind kind = first.type.kind();
  const std::string& name = node.name;
  if (kind == cel::Kind::optional) return optional_call(node, operands);
  if (kind == cel::Kind::writ && name == "names") return writ_names(node, operands);
  if (name == "size" && (kind == cel::Kind::list || kind == cel::Kind::string)) {
    return plain(node.type,
                 kind == cel::Kind::list ? to_real(length(first)) : length_of(theory_, first.term),
                 first.error);
  }
  if (kind == cel::Kind::string &&
      (name == "contains" || name == "startsWith" || name == "endsWith" || name == "matches")) {
    return text_test(node, operands);
  }
  static const std::map<std::string_view, std::pair<int, int>> kClockFields{
      {"getSeconds", {0, 59}},  {"getMinutes", {0, 59}}, {"getHours", {0, 23}},
      {"getDayOfWeek", {0, 6}}, {"getDate", {1, 31}},    {"getMonth", {0, 11}}};
  if (const auto field = kClockFields.find(name);
      field != kClockFields.end() && kind == cel::Kind::timestamp) {
    Value made = unmodelled(node, operands);
    theory_.fact(made.term >= solver_.real(field->second.first) &&
                 made.term <= solver_.real(field->second.second));
    return made;
  }
  const bool gives_number =
      node.type.kind() == cel::Kind::integer || node.type.kind() == cel::Kind::decimal;
  return gives_number && operands.size() == 1 ? number_call(node, operands) : std::nullopt;
}

}  // namespace wg::analysis
