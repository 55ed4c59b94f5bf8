#include "analysis/validator.hpp"

#include <algorithm>

#include "analysis/samples.hpp"
#include "analysis/shapes.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "schema/number_text.hpp"
#include "schema/pattern.hpp"

namespace wg::analysis {
namespace {

constexpr std::size_t kDeepestShape = 8;

template <typename Test>
Term passes_test(Theory& theory, const std::string& name, Term text, Test test) {
  return theory
      .call(name, {text}, Sort::boolean,
            [test](const json::Array& given) { return Reply{test(given[0].string())}; })
      .value;
}

// Whether filling in defaults could make a value that passes into one that does not.
bool minds_defaults(const schema::Shape& shape) {
  const bool whole = shape.values || shape.unique_items || shape.member_count.max ||
                     shape.names != nullptr || !shape.alternatives.empty();
  return whole && has_defaults(shape);
}

}  // namespace

Term length_of(Theory& theory, Term text) {
  const Term length = theory
                          .call("length", {text}, Sort::real,
                                [](const json::Array& given) {
                                  return Reply{count_code_points(given[0].string())};
                                })
                          .value;
  const Term zero = theory.solver.real(0);
  theory.fact(length >= zero && is_whole(length) && (length == zero) == (text == theory.text("")));
  return length;
}

Term Validator::unknown(const std::string& name, Term place, Term likely) {
  const Term made = solver_.apply(name, {place}, Sort::boolean);
  theory_.hint(Hint::concrete, made == likely);
  return made;
}

Term Validator::accepts(const schema::Schema& schema, Term root) {
  const Shape& shape = schema.root();
  const Term plain = passes(shape, root, {});
  // Among alternatives, a null or a missing fact counts or not by what the whole document is like.
  if (mode_ == schema::Mode::pruning && has_alternatives(shape)) {
    return unknown("facts pass " + digest_of(shape, Aspect::all), root, plain);
  }
  if (mode_ == schema::Mode::pruning || !any_within(shape, minds_defaults)) return plain;
  return plain &&
         unknown("defaults pass " + digest_of(shape, Aspect::all), root, solver_.truth(true));
}

Term Validator::passes(const Shape& shape, Term place, Trail trail) {
  if (trail.size() >= kDeepestShape || std::count(trail.begin(), trail.end(), &shape) > 0) {
    return unknown("passes " + digest_of(shape, Aspect::all), place, solver_.truth(false));
  }
  trail.push_back(&shape);
  Terms checks{has_type(shape.types, place)};
  if (!shape.alternatives.empty()) return checks[0] && passes_choice(shape, place, trail);
  if (shape.values) checks.push_back(is_among(*shape.values, place));
  const auto when = [&](unsigned types, json::Kind kind, const auto& check) {
    if ((shape.types & types) != 0) checks.push_back(implies(documents_.is(place, kind), check()));
  };
  when(schema::kNumber, json::Kind::number,
       [&] { return passes_number(shape, documents_.number(place)); });
  when(schema::kString, json::Kind::string,
       [&] { return passes_text(shape, documents_.text(place)); });
  when(schema::kArray, json::Kind::array, [&] { return passes_array(shape, place, trail); });
  when(schema::kObject, json::Kind::object, [&] { return passes_object(shape, place, trail); });
  return solver_.all(checks);
}

Term Validator::has_type(unsigned types, Term place) {
  Terms options;
  for (const auto& [bit, kind] : {std::pair(schema::kNull, json::Kind::null),
                                  {schema::kBoolean, json::Kind::boolean},
                                  {schema::kString, json::Kind::string},
                                  {schema::kArray, json::Kind::array},
                                  {schema::kObject, json::Kind::object}}) {
    if ((types & bit) != 0) options.push_back(documents_.is(place, kind));
  }
  if (const unsigned numbers = types & schema::kNumber; numbers != 0) {
    Term fits = documents_.is(place, json::Kind::number);
    if (numbers != schema::kNumber) {
      const Term whole = theory_.is_multiple(documents_.number(place), Decimal(1));
      fits = fits && (numbers == schema::kInteger ? whole : !whole);
    }
    options.push_back(fits);
  }
  return solver_.any(options);
}

Term Validator::is_among(const json::Array& values, Term place) {
  Terms options;
  std::vector<std::string> strings;
  for (const json::Value& value : values) {
    if (value.is_string()) {
      strings.push_back(value.string());
    } else if (value.is_array() || value.is_object()) {
      options.push_back(
          unknown("is " + json::canonical(value), place, place == documents_.constant(value)));
    } else {
      options.push_back(documents_.equals(place, value));
    }
  }
  options.push_back(documents_.is(place, json::Kind::string) &&
                    theory_.is_one_of(documents_.text(place), strings));
  return solver_.any(options);
}

Term Validator::passes_choice(const Shape& shape, Term place, const Trail& trail) {
  Term one = solver_.truth(false);
  Term several = one;
  for (const Shape* option : shape.alternatives) {
    const Term fits = passes(*option, place, trail);
    several = several || (one && fits);
    one = one || fits;
  }
  return shape.exactly_one ? one && !several : one;
}

Term Validator::passes_number(const Shape& shape, Term number) {
  Terms checks;
  if (const auto& least = shape.minimum) {
    const Term bound = solver_.real(least->value);
    checks.push_back(least->exclusive ? number > bound : number >= bound);
  }
  if (const auto& most = shape.maximum) {
    const Term bound = solver_.real(most->value);
    checks.push_back(most->exclusive ? number < bound : number <= bound);
  }
  for (const Decimal& step : shape.multiple_of) {
    checks.push_back(theory_.is_multiple(number, step));
  }
  return solver_.all(checks);
}

Term Validator::is_within(const schema::Extent& extent, Term count) {
  const auto bound = [&](std::size_t n) { return solver_.real(Decimal::from_unsigned(n)); };
  return count >= bound(extent.min) &&
         (extent.max ? count <= bound(*extent.max) : solver_.truth(true));
}

Term Validator::matches(const schema::Pattern& pattern, Term text) {
  const auto test = [&](const schema::Pattern& one) {
    return passes_test(theory_, "pattern " + json::canonical(one.source()), text,
                       [&one](std::string_view given) { return one.matches(given); });
  };
  if (const auto [known, fresh] = patterns_.try_emplace(pattern.source(), Related{&pattern});
      fresh) {
    for (auto& [source, other] : patterns_) {
      if (source == pattern.source()) continue;
      if (only_repeats_less(pattern.source(), source)) known->second.wider.push_back(other.pattern);
      if (only_repeats_less(source, pattern.source())) {
        other.wider.push_back(&pattern);
        known->second.narrower.push_back(other.pattern);
      }
    }
  }
  const Related& related = patterns_.at(pattern.source());
  for (const auto* wider : related.wider) theory_.fact(implies(test(pattern), test(*wider)));
  for (const auto* narrower : related.narrower)
    theory_.fact(implies(test(*narrower), test(pattern)));
  return test(pattern);
}

Term Validator::passes_text(const Shape& shape, Term text) {
  if (sampled_.insert(&shape).second) {
    for (const std::string& sample : sample_texts(shape)) theory_.text(sample);
  }
  Terms checks;
  if (shape.length.min > 0 || shape.length.max) {
    checks.push_back(is_within(shape.length, length_of(theory_, text)));
  }
  if (const schema::Format* format = shape.format) {
    checks.push_back(
        passes_test(theory_, "format " + std::string(format->name), text, format->accepts));
  }
  for (const auto& pattern : shape.patterns) checks.push_back(matches(*pattern, text));
  if (!shape.text_ranges.empty()) {
    checks.push_back(passes_test(
        theory_, "number as text " + digest_of(shape, Aspect::all), text,
        [&shape](const std::string& given) { return !schema::number_text_fault(shape, given); }));
  }
  return solver_.all(checks);
}

Term Validator::is_unique(Term array) {
  const Term size = documents_.size(array);
  Terms repeats;
  for (std::int64_t later = 1; later < kDistinctItems; ++later) {
    for (std::int64_t earlier = 0; earlier < later; ++earlier) {
      repeats.push_back(size > solver_.integer(later) &&
                        documents_.same_scalar(documents_.item(array, solver_.integer(earlier)),
                                               documents_.item(array, solver_.integer(later))));
    }
  }
  const Term unique =
      unknown("unique", array, !solver_.any(repeats) && size <= solver_.integer(kDistinctItems));
  theory_.fact(implies(solver_.any(repeats), !unique) &&
               implies(size <= solver_.integer(1), unique));
  return unique;
}

Term Validator::passes_array(const Shape& shape, Term array, const Trail& trail) {
  const Term size = documents_.size(array);
  Terms checks{is_within(shape.item_count, to_real(size))};
  std::int64_t first = 0;
  for (const Shape* prefix : shape.prefix_items) {
    const Term index = solver_.integer(first++);
    checks.push_back(implies(index < size, passes(*prefix, documents_.item(array, index), trail)));
  }
  if (shape.items != nullptr) {
    checks.push_back(!theory_.some(array, true, [=, this, &shape](Term index) {
      return index >= solver_.integer(first) && index < size &&
             !passes(*shape.items, documents_.item(array, index), trail);
    }));
  }
  if (shape.unique_items) checks.push_back(is_unique(array));
  return solver_.all(checks);
}

// Facts that have none are refused, as when a host has wrapped them: see Schema::vanished.
Term Validator::has_a_declared_member(const Shape& shape, Term object, bool root) {
  const Term any = documents_.some_name(object, [this](Term) { return solver_.truth(true); });
  Terms options{!any && solver_.truth(!root), any && solver_.truth(shape.others != nullptr)};
  for (const schema::Property& property : shape.properties) {
    options.push_back(documents_.exists(documents_.member(object, property.name)));
  }
  return solver_.any(options);
}

Term Validator::passes_object(const Shape& shape, Term object, const Trail& trail) {
  const bool pruning = mode_ == schema::Mode::pruning;
  Terms checks;
  std::vector<std::string> declared;
  for (const schema::Property& property : shape.properties) {
    declared.push_back(property.name);
    const Term member = documents_.member(object, property.name);
    const bool null_is_absent = pruning && !property.required && !property.shape->nullable();
    checks.push_back(
        implies(null_is_absent ? documents_.has_value(member) : documents_.exists(member),
                passes(*property.shape, member, trail)));
  }
  for (const std::string& name : shape.required) {
    checks.push_back(documents_.exists(documents_.member(object, name)));
  }
  if (shape.closed ? !pruning : shape.others != nullptr) {
    checks.push_back(!documents_.some_name(object, [=, this, &shape](Term name) {
      const Term other = !theory_.is_one_of(name, declared);
      return shape.closed ? other
                          : other && !passes(*shape.others, documents_.member(object, name), trail);
    }));
  }
  if (shape.names != nullptr || shape.member_count.min > 0 || shape.member_count.max) {
    checks.push_back(
        unknown("members pass " + digest_of(shape, Aspect::all), object, solver_.truth(true)));
  }
  const bool needs_one = std::any_of(shape.properties.begin(), shape.properties.end(),
                                     [](const schema::Property& one) { return one.required; });
  if (pruning && !shape.properties.empty() && !needs_one) {
    checks.push_back(has_a_declared_member(shape, object, trail.size() == 1));
  }
  return solver_.all(checks);
}

}  // namespace wg::analysis
