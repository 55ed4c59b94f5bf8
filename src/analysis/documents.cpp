#include "analysis/documents.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cel/calendar.hpp"
#include "json/canonical.hpp"

namespace wg::analysis {
namespace {

constexpr std::int64_t kAbsent = -1;  // beside the numbers of json::Kind
constexpr std::int64_t kLongestExampleList = 2000;
constexpr int kDeepestExample = 16;

}  // namespace

Term Documents::root(const std::string& name) { return solver_.apply(name, {}, Sort::handle); }

Term Documents::constant(const json::Value& value) {
  const Term place = root("constant " + json::canonical(value));
  theory_.fact(value.is_array() || value.is_object() ? is(place, value.kind())
                                                     : equals(place, value));
  if (value.is_object()) {
    for (const json::Member& inner : value.object()) {
      theory_.fact(member(place, inner.name) == constant(inner.value));
    }
  } else if (value.is_array()) {
    std::int64_t count = 0;
    for (const json::Value& inner : value.array()) {
      theory_.fact(item(place, solver_.integer(count++)) == constant(inner));
    }
    theory_.fact(solver_.apply("size", {place}, Sort::integer) == solver_.integer(count));
  }
  return place;
}

Term Documents::member(Term object, Term name) {
  theory_.use_key(object, name);
  return solver_.apply("member", {object, name}, Sort::handle);
}

Term Documents::item(Term array, Term index) {
  theory_.use_key(array, index);
  return solver_.apply("item", {array, index}, Sort::handle);
}

Term Documents::kind(Term place) {
  const Term made = solver_.apply("kind", {place}, Sort::integer);
  theory_.fact(made >= solver_.integer(kAbsent) &&
               made <= solver_.integer(static_cast<int>(json::Kind::object)));
  return made;
}

Term Documents::is(Term place, json::Kind wanted) {
  return kind(place) == solver_.integer(static_cast<int>(wanted));
}

Term Documents::exists(Term place) { return kind(place) != solver_.integer(kAbsent); }

Term Documents::equals(Term place, const json::Value& scalar) {
  const Term fits = is(place, scalar.kind());
  if (scalar.is_bool()) return fits && boolean(place) == solver_.truth(scalar.boolean());
  if (scalar.is_number()) return fits && number(place) == solver_.real(scalar.number());
  return scalar.is_string() ? fits && text(place) == theory_.text(scalar.string()) : fits;
}

Term Documents::same_scalar(Term a, Term b) {
  const auto both = [&](json::Kind wanted) { return is(a, wanted) && is(b, wanted); };
  return solver_.any({both(json::Kind::boolean) && boolean(a) == boolean(b),
                      both(json::Kind::number) && number(a) == number(b),
                      both(json::Kind::string) && text(a) == text(b)});
}

Term Documents::number(Term place) {
  const Term made = solver_.apply("number", {place}, Sort::real);
  static const Decimal kCent = Decimal::parse("0.01").value_or(Decimal(1));
  const Term billion = solver_.power_of_ten(9);
  theory_.hint(Hint::small,
               theory_.is_multiple(made, kCent) && made <= billion && made >= -billion);
  // Few others past 64 bits can be signed.
  const Term huge = solver_.power_of_ten(30);
  theory_.hint(Hint::concrete, fits_64_bits(made, true) || made == huge || made == -huge);
  return made;
}

Term Documents::text(Term place) {
  return theory_.given_text(solver_.apply("text", {place}, Sort::integer));
}

Term Documents::size(Term array) {
  const Term made = solver_.apply("size", {array}, Sort::integer);
  theory_.fact(made >= solver_.integer(0));
  theory_.hint(Hint::concrete, made <= solver_.integer(kLongestExampleList));
  theory_.hint(Hint::small, made <= solver_.integer(kDistinctItems));
  return made;
}

Outcome Documents::moment(Term place) {
  moments_.emplace(place.id(), place);
  const Outcome made = theory_.call("moment", {place}, Sort::real);
  theory_.given_moment(made.value);
  return made;
}

Outcome Documents::span(Term place) {
  spans_.emplace(place.id(), place);
  const Outcome made = theory_.call("span", {place}, Sort::real);
  theory_.fact(made.value >= solver_.real(0));
  theory_.hint(Hint::concrete, is_whole(made.value) && made.value <= solver_.power_of_ten(9));
  return made;
}

Term Documents::some_item(Term array, const Theory::Test& test) {
  return theory_.some(array, true, [this, array, test](Term index) {
    return test(item(array, index)) && index >= solver_.integer(0) && index < size(array);
  });
}

Term Documents::some_name(Term object, const Theory::Test& test) {
  return theory_.some(object, false, [this, object, test](Term name) {
    return test(name) && exists(member(object, name));
  });
}

std::string Documents::spelled(Term place) {
  Z3_ast value = solver_.value_of(place).ast;
  const auto seconds = [&](const std::map<unsigned, Term>& places, const char* function) {
    const bool read = std::any_of(places.begin(), places.end(), [&](const auto& other) {
      return solver_.value_of(other.second).ast == value;
    });
    const auto number =
        read ? solver_.number_of(solver_.apply(function, {place}, Sort::real)) : std::nullopt;
    return number ? number->to_int() : std::nullopt;
  };
  if (const auto at = seconds(moments_, "moment")) {
    if (*at >= 0 && *at < std::int64_t{1} << 32) return cel::timestamp_text(*at * cel::kSecond);
  }
  if (const auto length = seconds(spans_, "span")) return fmt::format("PT{}S", *length);
  return theory_.text_of(solver_.apply("text", {place}, Sort::integer)).value_or("a");
}

std::optional<json::Value> Documents::value_of(Term place, int depth) {
  const auto whole = [&](const char* function) {
    const auto found = solver_.number_of(solver_.apply(function, {place}, Sort::integer));
    return found.value_or(Decimal()).to_int().value_or(0);
  };
  if (whole("kind") == kAbsent || depth > kDeepestExample) return std::nullopt;
  switch (static_cast<json::Kind>(std::clamp<std::int64_t>(whole("kind"), 0, 5))) {
    case json::Kind::null:
      return json::Value();
    case json::Kind::boolean:
      return solver_.holds(boolean(place));
    case json::Kind::number: {
      const Term exact = solver_.apply("number", {place}, Sort::real);
      const Term scale = solver_.power_of_ten(6);
      const auto found = solver_.number_of(exact);
      return found ? found : solver_.number_of(to_real(floor_of(exact * scale)) / scale);
    }
    case json::Kind::string:
      return spelled(place);
    case json::Kind::array: {
      const std::int64_t count =
          std::min(whole("size"), depth < 3 ? kLongestExampleList : kDistinctItems);
      const bool looked_into = !theory_.keys_of(place).empty();
      json::Array items;
      for (std::int64_t i = 0; i < count; ++i) {
        if (!looked_into) {
          items.emplace_back(i);
        } else if (i >= kDistinctItems) {
          items.push_back(json::Value(items.back()));
        } else {
          const Term inner = solver_.apply("item", {place, solver_.integer(i)}, Sort::handle);
          items.push_back(value_of(inner, depth + 1).value_or(nullptr));
        }
      }
      return items;
    }
    case json::Kind::object:
      break;
  }
  json::Object members;
  for (const Term& key : theory_.keys_of(place)) {
    const auto name = theory_.text_of(key);
    if (!name || members.find(*name) != nullptr) continue;
    auto inner = value_of(solver_.apply("member", {place, key}, Sort::handle), depth + 1);
    if (inner) members.set(*name, std::move(*inner));
  }
  return members;
}

}  // namespace wg::analysis
