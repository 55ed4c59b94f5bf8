// The part of Translator for macros.
#include <fmt/format.h>

#include "analysis/translator.hpp"

namespace wg::analysis {

Scope Translator::inside(const Node& node, Scope scope, const Value& key, const Value& value) {
  const bool gives_keys = node.children[0].type.kind() == cel::Kind::map && !node.keyed;
  scope.locals[node.children[1].slot] = gives_keys ? key : value;
  if (node.keyed) scope.locals[node.slot] = key;
  return scope;
}

Value Translator::macro(const Node& node, const Scope& scope) {
  const Value range = translate(node.children[0], scope);
  if (node.name == "bind") {
    Scope bound = scope;
    bound.locals[node.children[1].slot] = range;
    return translate(node.children[2], bound);
  }
  const double outer = repeats_;
  if (range.type.kind() != cel::Kind::optional) {
    constexpr double kStepsPerNode = 4;
    steps_ += repeats_ * range.longest * kStepsPerNode * (node.weight - node.children[0].weight);
    if (!range.items) repeats_ *= range.longest;
  }
  auto made = quantifier(node, range, scope);
  if (!made) made = unmodelled_macro(node, range, scope);
  repeats_ = outer;
  return *made;
}

// Like a chain of || or &&: an item that settles the answer outweighs an error in another.
std::optional<Value> Translator::quantifier(const Node& node, const Value& range,
                                            const Scope& scope) {
  const bool of_list = range.type.kind() == cel::Kind::list;
  if ((node.name != "all" && node.name != "exists") || (!of_list && !range.in_place)) {
    return std::nullopt;
  }
  const bool decisive = node.name == "exists";
  const auto some = [&](bool failing) {
    const auto test = [=, this, &node](Term key, const Value& value) {
      const Value named = of_list ? plain(cel::Type::integer(), to_real(key), solver_.truth(false))
                                  : plain(cel::Type::string(), key, solver_.truth(false));
      const Value result = translate(node.children[2], inside(node, scope, named, value));
      return failing ? result.error : !result.error && (decisive ? result.term : !result.term);
    };
    if (of_list) return some_item(range, test);
    return documents_.some_name(range.term, [=, this](Term key) {
      Value value = member(range, key, nullptr, range.type.element());
      value.present = solver_.truth(true);
      return test(key, value);
    });
  };
  const Term decided = some(false);
  return plain(node.type, decisive ? decided : !decided, range.error || (!decided && some(true)));
}

// It is named for what its parts compute from any item, so that one that is unchanged is equal.
Value Translator::unmodelled_macro(const Node& node, const Value& range, const Scope& scope) {
  const cel::Kind kind = range.type.kind();
  const std::string parts = theory_.name_of([&](Term index) {
    const Value key = kind == cel::Kind::map
                          ? unknown(range.type.key(), "any key", {index})
                          : plain(cel::Type::integer(), to_real(index), solver_.truth(false));
    const Value value = kind == cel::Kind::list
                            ? item(range, index)
                            : unknown(range.type.element(), "any value", {index});
    const Scope bound = inside(node, scope, key, value);
    Terms terms;
    for (std::size_t i = 2; i < node.children.size(); ++i) {
      const Value part = translate(node.children[i], bound);
      terms.insert(terms.end(), {flat(part), part.present, part.error});
    }
    return terms;
  });
  Value made =
      unknown(node.type,
              fmt::format("{} {} {} {} {} {}", node.name, node.keyed, type_text(range.type),
                          type_text(node.type), type_text(node.children.back().type), parts),
              arguments_for(range));
  if (node.name != "transformMapEntry") made.longest = range.longest;
  if (kind == cel::Kind::list &&
      (node.name == "map" || node.name == "filter" || node.name == "exists_one")) {
    describe_collected(node, range, scope, made);
  }
  made.error = range.error || made.error;
  return made;
}

// Says exactly what map, filter or exists_one makes of a short list.
void Translator::describe_collected(const Node& node, const Value& range, const Scope& scope,
                                    Value& made) {
  const bool maps = node.name == "map";
  const bool counts = node.name == "exists_one";
  if (node.name == "filter" && range.in_place) {
    made.in_place = true;
    made.takes_defaults = range.takes_defaults;
    made.shape = range.shape;
  }
  Terms errors;
  Terms facts;
  Term count = solver_.integer(0);
  std::int64_t seen = 0;
  for (const auto& [there, value] : first_items(range)) {
    const Term index = solver_.integer(seen++);
    const Scope bound = inside(
        node, scope, plain(cel::Type::integer(), to_real(index), solver_.truth(false)), value);
    Term kept = there;
    if (!maps || node.children.size() == 4) {
      const Value test = translate(node.children[2], bound);
      errors.push_back(there && test.error);
      kept = there && test.term;
    }
    const Value result = maps ? translate(node.children.back(), bound) : value;
    if (!counts) errors.push_back(kept && result.error);
    if (made.in_place) {
      facts.push_back(
          implies(kept, documents_.item(made.term, count) == documents_.item(range.term, index)));
    } else if (!counts && is_scalar(result.type) &&
               result.term.sort() == sort_of(node.type.element())) {
      const Value placed = item(made, count);
      facts.push_back(implies(kept, !placed.error && placed.term == result.term));
    }
    count = count + choose(kept, solver_.integer(1), solver_.integer(0));
  }
  facts.push_back(counts ? made.term == (count == solver_.integer(1)) : length(made) == count);
  theory_.fact(implies(!range.error && length(range) <= solver_.integer(seen),
                       made.error == solver_.any(errors) && (made.error || solver_.all(facts))));
  if (counts) return;
  theory_.fact(implies(!range.error && !made.error,
                       maps && node.children.size() == 3
                           ? length(made) == length(range)
                           : length(made) >= solver_.integer(0) && length(made) <= length(range)));
}

}  // namespace wg::analysis
