// The part of Translator that makes values of constants and inputs, and goes through lists.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/shapes.hpp"
#include "analysis/translator.hpp"
#include "cel/calendar.hpp"

namespace wg::analysis {
namespace {

constexpr std::size_t kLongestWrittenList = 2000;

}  // namespace

Value Translator::plain(const cel::Type& type, Term term, Term error) {
  Value made{type, term, error, solver_.truth(true)};
  if (type.kind() == cel::Kind::integer) made.places = 0;
  return made;
}

// Of a constant that is no scalar, the caller names the `term`.
Value Translator::constant(const cel::Value& value, const cel::Type& type) {
  Value made = plain(type, {}, solver_.truth(false));
  if (type.kind() == cel::Kind::optional) {
    const bool present = cel::has_value(value);
    if (present && is_scalar(type.element())) made.term = constant(value, type.element()).term;
    if (!present) made.term = solver_.apply("none", {}, sort_of(type));
    made.present = solver_.truth(present);
  } else if (type.kind() == cel::Kind::boolean) {
    made.term = solver_.truth(value.boolean);
  } else if (type.kind() == cel::Kind::string) {
    made.term = theory_.text(std::string(value.text));
  } else if (type.kind() == cel::Kind::timestamp || type.kind() == cel::Kind::duration) {
    const auto part = static_cast<std::int64_t>(value.nanoseconds % cel::kSecond);
    made.term = solver_.real(static_cast<std::int64_t>(value.nanoseconds / cel::kSecond)) +
                solver_.real(part) * solver_.power_of_ten(-9);
  } else if (is_scalar(type)) {
    made.term = solver_.real(value.decimal());
    made.places = places_of(value.decimal());
    for (int step = -1; reads_numbers_from_text_ && step <= 1; ++step) {
      theory_.text(value.decimal().plus(Decimal(step)).value_or(Decimal()).to_string());
    }
  } else if (type.has_element()) {
    const std::size_t count = cel::count_items(value);
    made.longest = static_cast<double>(count);
    const bool is_map = type.kind() == cel::Kind::map;
    Values items;
    for (std::size_t i = 0; i < std::min(count, kLongestWrittenList); ++i) {
      items.push_back(constant(cel::item_at(value, i), is_map ? type.key() : type.element()));
      if (is_map) items.push_back(constant(cel::map_value_at(value, i), type.element()));
    }
    const auto named = [](const Value& one) { return one.term.ast != nullptr; };
    if (count <= kLongestWrittenList && std::all_of(items.begin(), items.end(), named)) {
      return written_list(type, is_map ? "map" : "list", items);
    }
  }
  return made;
}

Value Translator::written_list(const cel::Type& type, const std::string& name,
                               const Values& items) {
  Terms arguments;
  Values read = items;
  for (Value& one : read) {
    for (const Term& term : arguments_for(one)) arguments.push_back(term);
    one.error = solver_.truth(false);  // an item's error is the list's
  }
  Value made = plain(type, solver_.apply(name + " " + type_text(type), arguments, Sort::handle),
                     errors_in(items));
  made.longest = static_cast<double>(items.size());
  made.items = std::make_shared<const Values>(std::move(read));
  return made;
}

Value Translator::load(Term place, const cel::Type& type, const schema::Shape* shape,
                       bool takes_defaults) {
  const auto scalar = [&](json::Kind kind, Term term, Term error) {
    return plain(type, term, !documents_.is(place, kind) || error);
  };
  const Term never = solver_.truth(false);
  switch (type.kind()) {
    case cel::Kind::boolean:
      return scalar(json::Kind::boolean, documents_.boolean(place), never);
    case cel::Kind::string:
      return scalar(json::Kind::string, documents_.text(place), never);
    case cel::Kind::integer: {
      const Term number = documents_.number(place);
      return scalar(json::Kind::number, number,
                    !theory_.is_multiple(number, Decimal(1)) || !fits_64_bits(number, true));
    }
    case cel::Kind::decimal: {
      Value made = scalar(json::Kind::number, documents_.number(place), never);
      if (shape != nullptr) made.places = places_of(*shape);
      return made;
    }
    case cel::Kind::timestamp:
    case cel::Kind::duration: {
      const Outcome read =
          type.kind() == cel::Kind::timestamp ? documents_.moment(place) : documents_.span(place);
      return scalar(json::Kind::string, read.value, read.error);
    }
    case cel::Kind::list:
    case cel::Kind::map:
    case cel::Kind::object:
      break;
    default:
      return unknown(type, "input " + type_text(type), {place});
  }
  Value made =
      scalar(type.kind() == cel::Kind::list ? json::Kind::array : json::Kind::object, place, never);
  made.in_place = true;
  made.takes_defaults = takes_defaults;
  made.shape = shape;
  if (shape == nullptr) return made;
  if (shape->item_count.max) made.longest = static_cast<double>(*shape->item_count.max);
  if (shape->alternatives.empty() && shape->prefix_items.empty()) return made;
  // Which defaults are filled in, or which facts are dropped, depends on the form that fits.
  made.shape = nullptr;
  if (!takes_defaults || has_defaults(*shape)) {
    made.term =
        solver_.apply(fmt::format("seen {} {}", takes_defaults, digest_of(*shape, Aspect::all)),
                      {place}, Sort::handle);
    theory_.hint(Hint::concrete, made.term == place);
  }
  return made;
}

Value Translator::member(const Value& object, Term key, const std::string* name,
                         const cel::Type& type) {
  Term place = documents_.member(object.term, key);
  const schema::Shape* shape = object.shape;
  const schema::Property* property =
      shape != nullptr && name != nullptr ? shape->property(*name) : nullptr;
  if (property != nullptr && object.takes_defaults && property->shape->default_value) {
    place = choose(documents_.exists(place), place,
                   documents_.constant(*property->shape->default_value));
  }
  if (shape != nullptr) shape = property != nullptr ? property->shape : shape->others;
  Value made = load(place, type, shape, object.takes_defaults);
  made.present = documents_.has_value(place);
  return made;
}

Term Translator::flat(const Value& value) {
  if (value.items && value.type.kind() == cel::Kind::list && is_scalar(value.type.element())) {
    // What is known of it must last when it is only a handle.
    Value bare = value;
    bare.items.reset();
    theory_.fact(length(bare) == length(value));
    std::int64_t index = 0;
    for (const Value& one : *value.items) {
      const Value read = item(bare, solver_.integer(index++));
      if (read.term.sort() == one.term.sort()) theory_.fact(!read.error && read.term == one.term);
    }
  }
  if (!value.in_place) return value.term;
  const Term whole = solver_.apply(
      fmt::format("read {} {} {}", type_text(value.type), value.takes_defaults,
                  value.shape != nullptr ? digest_of(*value.shape, Aspect::reading) : ""),
      {value.term}, Sort::handle);
  if (value.type.kind() == cel::Kind::list) theory_.fact(documents_.size(whole) == length(value));
  return whole;
}

Term Translator::fails_as_json(const Value& value) {
  if (is_scalar(value.type)) return value.error;
  return value.error ||
         theory_.call("as JSON " + type_text(value.type), arguments_for(value), Sort::handle).error;
}

Terms Translator::arguments_for(const Value& value) {
  if (value.type.kind() == cel::Kind::optional) return {flat(value), value.present};
  return {flat(value)};
}

Term Translator::length(const Value& list) {
  if (list.items) return solver_.integer(static_cast<std::int64_t>(list.items->size()));
  if (list.in_place) return documents_.size(list.term);
  const Term size = solver_.apply("size", {list.term}, Sort::integer);
  theory_.fact(size >= solver_.integer(0));
  return size;
}

Value Translator::item(const Value& list, Term index) {
  const cel::Type& type = list.type.element();
  if (list.in_place) {
    return load(documents_.item(list.term, index), type,
                list.shape != nullptr ? list.shape->items : nullptr, list.takes_defaults);
  }
  if (!list.items || list.items->empty()) {
    theory_.use_key(list.term, index);
    return unknown(type, "item of " + type_text(list.type, 0), {list.term, index});
  }
  Value found = list.items->front();
  for (std::size_t i = 1; i < list.items->size(); ++i) {
    const Term is_this = index == solver_.integer(static_cast<std::int64_t>(i));
    found = either(is_this, (*list.items)[i], found, type);
  }
  return found;
}

std::vector<std::pair<Term, Value>> Translator::first_items(const Value& list) {
  std::vector<std::pair<Term, Value>> first;
  if (list.items) {
    for (const Value& one : *list.items) first.emplace_back(solver_.truth(true), one);
    return first;
  }
  for (std::int64_t i = 0; i < kDistinctItems; ++i) {
    first.emplace_back(solver_.integer(i) < length(list), item(list, solver_.integer(i)));
  }
  return first;
}

Term Translator::some_item(const Value& list, const std::function<Term(Term, const Value&)>& test) {
  if (!list.items) {
    return theory_.some(list.term, true, [this, list, test](Term index) {
      return test(index, item(list, index)) && index >= solver_.integer(0) && index < length(list);
    });
  }
  Terms passes;
  for (const Value& one : *list.items) {
    passes.push_back(test(solver_.integer(static_cast<std::int64_t>(passes.size())), one));
  }
  return solver_.any(passes);
}

}  // namespace wg::analysis
