#include "analysis/translator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cel/calendar.hpp"
#include "cel/evaluator.hpp"
#include "json/canonical.hpp"

namespace wg::analysis {
namespace {

using cel::Kind;
using cel::Op;

std::string signature(const cel::Node& node) {
  // A constant's name says nothing of its value.
  return fmt::format("{} {} {} {} {}", static_cast<int>(node.op),
                     json::canonical(node.op == Op::constant ? "" : node.name), node.optional,
                     node.keyed, type_text(node.type, 0));
}

std::optional<cel::Value> to_cel(const json::Value& value, Kind kind) {
  if (kind != Kind::timestamp && kind != Kind::duration) return cel::load(value, cel::Type(kind));
  const auto whole = value.number().to_int();
  if (!whole) return std::nullopt;
  return kind == Kind::timestamp ? cel::timestamp_result(*whole * cel::kSecond)
                                 : cel::duration_result(*whole * cel::kSecond);
}

std::optional<Decimal> seconds_in(cel::Nanoseconds time) {
  const auto part = Decimal(static_cast<std::int64_t>(time % cel::kSecond))
                        .divided_by(Decimal(static_cast<std::int64_t>(cel::kSecond)));
  return part ? part->plus(Decimal(static_cast<std::int64_t>(time / cel::kSecond))) : part;
}

// Runs the node by itself, with `given` for its operands that are not constants.
Reply run_alone(const cel::Node& node, const json::Array& given) {
  cel::Node alone = node;
  auto next = given.begin();
  for (cel::Node& operand : alone.children) {
    if (operand.op == Op::constant) continue;
    const auto value = to_cel(*next++, operand.type.kind());
    if (!value || value->failed()) return {.known = false};
    operand.value = *value;
    operand.run = cel::runner_for(cel::Node{});
  }
  cel::Context context({});
  const cel::Value result = cel::runner_for(node)(alone, context);
  if (result.failed()) return {};
  if (result.kind == Kind::timestamp || result.kind == Kind::duration) {
    return {seconds_in(result.nanoseconds)};
  }
  return {cel::to_json(result, context).value};
}

}  // namespace

bool is_scalar(const cel::Type& type) {
  return type.kind() != Kind::optional && sort_of(type) != Sort::handle;
}

Sort sort_of(const cel::Type& type) {
  switch (type.kind()) {
    case Kind::boolean:
      return Sort::boolean;
    case Kind::string:
      return Sort::integer;
    case Kind::integer:
    case Kind::decimal:
    case Kind::timestamp:
    case Kind::duration:
      return Sort::real;
    case Kind::optional:
      return type.element().kind() == Kind::optional ? Sort::handle : sort_of(type.element());
    default:
      return Sort::handle;
  }
}

std::string type_text(const cel::Type& type, int depth) {
  std::string text = type.name() + (type.innermost().is_date() ? " date" : "");
  if (depth == 0 || type.innermost().kind() != Kind::object) return text;
  for (const cel::Field& field : type.innermost().fields()) {
    text += fmt::format("({} {})", json::canonical(field.name), type_text(field.type, depth - 1));
  }
  return text;
}

std::string fingerprint(const cel::Node& node) {
  std::string text = "(" + signature(node);
  if (node.op == Op::constant) {
    const auto value = cel::constant_of(node);
    // JSON cannot tell an optional that is empty from one that holds an empty one.
    const bool told = value && type_text(node.type).find("optional(optional") == std::string::npos;
    text += told ? json::canonical(*value) : fmt::format("{}", fmt::ptr(&node));
  }
  if (node.op == Op::local) text += std::to_string(node.slot);
  for (const cel::Node& child : node.children) text += fingerprint(child);
  return text + ")";
}

Value Translator::evaluate(const Node& root, const Scope& scope) {
  const double outer_steps = std::exchange(steps_, 0);
  Value made = translate(root, scope);
  if (std::exchange(steps_, outer_steps) > cel::kMaxSteps / 2.0) {
    const auto each = scope.variables.find("item");
    const Term exhausted = solver_.apply(
        "out of steps " + fingerprint(root),
        each == scope.variables.end() ? Terms() : arguments_for(each->second), Sort::boolean);
    theory_.hint(Hint::in_range, !exhausted);
    made.error = made.error || exhausted;
  }
  return made;
}

Value Translator::translate(const Node& node, const Scope& scope) {
  if (node.op == Op::constant) {
    Value made = constant(node.value, node.type);
    if (made.term.ast == nullptr) made.term = documents_.root(fingerprint(node));
    return made;
  }
  if (node.op == Op::local) return scope.locals.at(node.slot);
  if (node.op == Op::macro) return macro(node, scope);
  if (node.op == Op::variable) {
    const auto known = scope.variables.find(node.name);
    if (known == scope.variables.end()) return unknown(node.type, signature(node), {});
    Value made = known->second;
    if (made.in_place) made.type = node.type;
    return made;
  }
  Values operands;
  for (const Node& child : node.children) {
    operands.push_back(translate(child, scope));
    if (child.type.kind() == Kind::list && node.op != Op::index && node.name != "size") {
      steps_ += repeats_ * operands.back().longest;
    }
  }
  auto made = modelled(node, operands);
  return made ? *made : unmodelled(node, operands);
}

std::optional<Value> Translator::modelled(const Node& node, const Values& operands) {
  switch (node.op) {
    case Op::maybe:
      return operands[0];
    case Op::widen:
      if (operands[0].term.sort() != sort_of(node.type)) return std::nullopt;
      return operands[0];
    case Op::select:
    case Op::has:
      return lookup(node, operands[0],
                    plain(cel::Type::string(), theory_.text(node.name), solver_.truth(false)));
    case Op::index:
      return lookup(node, operands[0], operands[1]);
    case Op::list:
      if (std::any_of(node.children.begin(), node.children.end(),
                      [](const Node& child) { return child.op == Op::maybe; })) {
        return std::nullopt;
      }
      return written_list(node.type, "list", operands);
    case Op::logical_not:
      return plain(node.type, !operands[0].term, operands[0].error);
    case Op::logical_and:
    case Op::logical_or:
      return logic(node, operands);
    case Op::conditional: {
      Value made = either(operands[0].term, operands[1], operands[2], node.type);
      made.error = operands[0].error || made.error;
      return made;
    }
    case Op::equal:
    case Op::not_equal:
    case Op::less:
    case Op::less_equal:
    case Op::greater:
    case Op::greater_equal:
      return comparison(node, operands[0], operands[1]);
    case Op::in:
      return membership(operands[0], operands[1]);
    case Op::negate:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::remainder:
      return arithmetic(node, operands);
    case Op::call:
      return call(node, operands);
    default:
      return std::nullopt;
  }
}

Value Translator::unknown(const cel::Type& type, const std::string& name, const Terms& arguments,
                          Oracle oracle) {
  const Outcome outcome = theory_.call(name, arguments, sort_of(type), std::move(oracle));
  Value made = plain(type, outcome.value, outcome.error);
  if (type.kind() == Kind::optional) {
    made.present = solver_.apply(name + " is present", arguments, Sort::boolean);
  } else if (type.kind() == Kind::integer) {
    theory_.fact(is_whole(made.term));
  }
  return made;
}

Value Translator::unmodelled(const Node& node, const Values& operands) {
  // All others fail when an operand does.
  const bool lazy = node.optional || (node.op == Op::call && node.name.starts_with("or"));
  bool runnable = is_scalar(node.type) && !lazy && node.op != Op::select && node.op != Op::has;
  std::string name = signature(node);
  Terms arguments;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Node& child = node.children[i];
    if (child.op == Op::constant) {
      name += fingerprint(child);
      continue;
    }
    name += fmt::format("({} {})", type_text(child.type, 0), child.op == Op::maybe);
    runnable = runnable && is_scalar(child.type);
    for (const Term& term : arguments_for(operands[i])) arguments.push_back(term);
    if (lazy) arguments.push_back(operands[i].error);
  }
  Oracle oracle;
  if (runnable) oracle = [&node](const json::Array& given) { return run_alone(node, given); };
  Value made = unknown(node.type, name, arguments, std::move(oracle));
  if (!lazy) made.error = errors_in(operands) || made.error;
  return made;
}

Term Translator::errors_in(const Values& values) {
  Terms errors;
  for (const Value& value : values) errors.push_back(value.error);
  return solver_.any(errors);
}

// An operand that settles the answer outweighs an error in another.
Value Translator::logic(const Node& node, const Values& operands) {
  const bool decisive = node.op == Op::logical_or;
  Terms deciding;
  for (const Value& operand : operands) {
    deciding.push_back(!operand.error && (decisive ? operand.term : !operand.term));
  }
  const Term decided = solver_.any(deciding);
  return plain(node.type, decisive ? decided : !decided, !decided && errors_in(operands));
}

std::optional<Value> Translator::comparison(const Node& node, const Value& a, const Value& b) {
  if (!is_scalar(a.type) || !is_scalar(b.type) || a.term.sort() != b.term.sort()) {
    return std::nullopt;
  }
  const auto result = [&](Term holds) { return plain(node.type, holds, a.error || b.error); };
  if (node.op == Op::equal) return result(a.term == b.term);
  if (node.op == Op::not_equal) return result(a.term != b.term);
  if (a.term.sort() != Sort::real) return std::nullopt;
  if (node.op == Op::less) return result(a.term < b.term);
  if (node.op == Op::less_equal) return result(a.term <= b.term);
  return result(node.op == Op::greater ? a.term > b.term : a.term >= b.term);
}

Value Translator::either(Term condition, const Value& a, const Value& b, const cel::Type& type) {
  const Sort sort = sort_of(type);
  // One of another sort has no value, as optional.none() has none.
  const auto term = [&](const Value& value) {
    const Term whole = flat(value);
    return whole.sort() == sort ? whole : solver_.apply("as another sort", {whole}, sort);
  };
  Value made =
      plain(type, choose(condition, term(a), term(b)), choose(condition, a.error, b.error));
  made.present = choose(condition, a.present, b.present);
  made.places = a.places && b.places ? std::max(a.places, b.places) : std::nullopt;
  made.longest = std::max(a.longest, b.longest);
  return made;
}

std::optional<Value> Translator::membership(const Value& sought, const Value& container) {
  if (!is_scalar(sought.type)) return std::nullopt;
  const Term error = sought.error || container.error;
  const auto is_sought = [this, sought](const Value& other) {
    const bool alike = is_scalar(other.type) && other.term.sort() == sought.term.sort();
    return alike ? other.term == sought.term
                 : solver_.apply("equal", {sought.term, flat(other)}, Sort::boolean);
  };
  if (container.type.kind() == Kind::list) {
    const Term found =
        some_item(container, [=](Term, const Value& one) { return !one.error && is_sought(one); });
    const Term flawed = some_item(container, [](Term, const Value& one) { return one.error; });
    const Term flaw_comes_first =
        solver_.apply("flaw comes first", {flat(container), sought.term}, Sort::boolean);
    return plain(cel::Type::boolean(), found, error || (flawed && (!found || flaw_comes_first)));
  }
  if (container.in_place && sought.type.kind() == Kind::string) {
    return plain(cel::Type::boolean(),
                 documents_.exists(documents_.member(container.term, sought.term)), error);
  }
  if (!container.items) return std::nullopt;
  Terms matches;
  for (std::size_t i = 0; i < container.items->size(); i += 2) {
    matches.push_back(is_sought((*container.items)[i]));
  }
  return plain(cel::Type::boolean(), solver_.any(matches), error);
}

std::optional<Value> Translator::lookup(const Node& node, Value container, const Value& key) {
  if (container.type.kind() == Kind::optional) container.type = container.type.element();
  const Kind kind = container.type.kind();
  const cel::Field* field = kind == Kind::object ? container.type.field(node.name) : nullptr;
  const cel::Type& type = node.op != Op::has ? node.optional ? node.type.element() : node.type
                          : field != nullptr ? field->type
                                             : cel::Type::opaque();
  if (type.kind() == Kind::optional) return std::nullopt;
  Value found;
  if (kind == Kind::list && key.type.kind() == Kind::integer) {
    const Term index = floor_of(key.term);
    found = item(container, index);
    found.present = index >= solver_.integer(0) && index < length(container);
  } else if (container.in_place && key.type.kind() == Kind::string) {
    found = member(container, key.term, node.op == Op::index ? nullptr : &node.name, type);
    // To all but has(), a map's null is an entry, which no type fits.
    if (kind == Kind::map && node.op != Op::has) {
      found.present = documents_.exists(documents_.member(container.term, key.term));
    }
  } else if (kind == Kind::map && container.items && !container.items->empty() &&
             is_scalar(key.type) && container.items->front().term.sort() == key.term.sort()) {
    const Values& entries = *container.items;
    found = entries[1];
    Terms matches;
    for (std::size_t i = 0; i < entries.size(); i += 2) {
      matches.push_back(entries[i].term == key.term);
      if (i > 0) found = either(matches.back(), entries[i + 1], found, container.type.element());
    }
    found.present = solver_.any(matches);
  } else {
    return std::nullopt;
  }
  const Term present = container.present && found.present;
  if (node.op == Op::has) return plain(node.type, present, container.error);
  found.error = container.error || (container.present && key.error) ||
                (node.optional ? present && found.error : !present || found.error);
  found.present = node.optional ? present : solver_.truth(true);
  if (node.optional) found.type = cel::Type::optional(found.type);
  return found;
}

}  // namespace wg::analysis
