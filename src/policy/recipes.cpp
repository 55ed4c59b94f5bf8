#include "policy/recipes.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "policy/keys.hpp"
#include "policy/reads.hpp"

namespace wg::policy {
namespace {

std::string hex_digest(std::string_view text) { return to_hex(crypto::sha256(text).view()); }

// With `of_names`, the members of `schema` are schemas, whatever they are called.
json::Value without_prose(const json::Value& schema, bool of_names) {
  if (schema.is_array()) {
    json::Array items;
    for (const json::Value& item : schema.array()) items.push_back(without_prose(item, false));
    return items;
  }
  if (!schema.is_object()) return schema;
  static const Words kProse{"title", "description", "examples", "example", "$comment"};
  static const Words kValues{"const", "enum", "default"};
  std::vector<json::Member> kept;
  for (const auto& [name, value] : schema.object()) {
    if (of_names) {
      kept.push_back({name, without_prose(value, false)});
    } else if (is_among(name, kValues)) {
      kept.push_back({name, value});
    } else if (!is_among(name, kProse)) {
      kept.push_back({name, without_prose(value, name == "properties" || name == "$defs")});
    }
  }
  return json::Object(std::move(kept));
}

json::Value requirement_recipe(const std::optional<Requirement>& by) {
  if (!by) return nullptr;
  return json::Array{json::array_of(by->roles), by->count, by->by_user};
}

// Adds the fields that are read or tested for. A list is read whole unless its items can be traced.
void add_judged(const cel::Node& node, const Locals& locals, std::set<cel::Path>& found) {
  const bool tested = node.op == cel::Op::has;
  if (auto path = field_of(tested ? node.children[0] : node, locals)) {
    if (tested) path->push_back(node.name);
    found.insert(std::move(*path));
    return;
  }
  const bool traced = node.op == cel::Op::macro && node.children.size() == 3 &&
                      is_among(node.name, {"all", "exists", "exists_one", "map"}) &&
                      node.children[0].type.kind() == cel::Kind::list;
  if (const auto list = traced ? field_of(node.children[0], locals) : std::nullopt) {
    std::set<cel::Path> inner;
    add_judged(node.children[2], locals_inside(node, locals), inner);
    if (std::none_of(inner.begin(), inner.end(),
                     [&](const cel::Path& path) { return is_within(path, *list); })) {
      inner.insert(*list);
    }
    found.merge(inner);
    return;
  }
  for (const cel::Node& child : node.children) add_judged(child, locals, found);
}

void add_judged(const Meter& meter, std::set<cel::Path>& found) {
  std::set<cel::Path> own;
  for (const ScopePart& part : meter.per) add_judged(part.expression.root(), {}, own);
  for (const Quantity* quantity : {&meter.sum, &meter.max}) {
    if (quantity->expression) add_judged(quantity->expression->root(), {}, own);
  }
  bool traced = false;
  for (const cel::Path& path : own) {
    traced = traced || (path[0] == "item" && !meter.each_field.empty());
    found.insert(meter.traced(path));
  }
  if (meter.each && !traced) add_judged(meter.each->root(), {}, found);
}

json::Array judged_arguments(const Capability& capability) {
  const Program& program = *capability.program;
  std::set<cel::Path> found;
  for (const Rule& rule : program.rules) add_judged(rule.condition.root(), {}, found);
  for (const Meter& meter : program.meters) add_judged(meter, found);
  if (program.subject) add_judged(program.subject->root(), {}, found);
  for (const ResourceTemplate::Part& part : program.resource.parts) {
    if (part.of != ResourceTemplate::Part::Of::user) found.insert(program.resource.path_of(part));
  }
  for (const std::string& name : capability.same_when.value_or(std::vector<std::string>())) {
    found.insert({"args", name});
  }
  json::Array judged;
  const cel::Path* outer = nullptr;
  for (const cel::Path& path : found) {
    if (path[0] != "args" || (outer != nullptr && is_within(path, *outer))) continue;
    outer = &path;
    judged.emplace_back(json::array_of({path.begin() + 1, path.end()}));
  }
  return judged;
}

}  // namespace

std::string meaning_of(const schema::Schema& schema) {
  return hex_digest(json::canonical(without_prose(schema.to_json(), false)));
}

std::string spelling_of(const schema::Schema& schema) {
  std::vector<const schema::Shape*> shapes{&schema.root()};
  std::map<const schema::Shape*, std::size_t> numbers{{shapes[0], 0}};
  std::string text;
  const auto refer = [&](const schema::Shape* shape) {
    if (shape != nullptr && numbers.emplace(shape, shapes.size()).second) shapes.push_back(shape);
    text += shape != nullptr ? fmt::format(" {}", numbers[shape]) : " -";
  };
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const schema::Shape& shape = *shapes[i];
    // Any bound may decide which alternative a value is.
    if (!shape.alternatives.empty() && (shape.types & (schema::kArray | schema::kObject)) != 0) {
      return meaning_of(schema);
    }
    text += fmt::format("\n{} {} {} {} {} ", shape.types,
                        shape.format != nullptr ? shape.format->name : "",
                        static_cast<int>(shape.number_text), shape.unique_items, shape.closed);
    if (shape.default_value) json::append_canonical(text, *shape.default_value);
    for (const schema::Shape* inner : {shape.items, shape.others, shape.names}) refer(inner);
    for (const schema::Shape* inner : shape.prefix_items) refer(inner);
    for (const schema::Shape* inner : shape.alternatives) refer(inner);
    for (const schema::Property& property : shape.properties) {
      json::append_quoted(text, property.name);
      text += property.required ? '!' : '?';
      refer(property.shape);
    }
  }
  return hex_digest(text);
}

json::Value recipe_of(const cel::Program& expression, const cel::Constants& constants) {
  // The tree has its constants folded away, so they are found in the text: each name with the
  // fields that follow it. One that is only quoted does no harm.
  static const RE2 kName(R"(([A-Za-z_]\w*)(?:\.\w+)*)");
  const std::string text = expression.normalized();
  json::Object named;
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, kName, &name);) {
    if (const auto constant = constants.find(name)) named.set(name, constant->value);
  }
  return json::Array{text, std::move(named)};
}

json::Value recipe_of(const Quantity& quantity, const cel::Constants& constants) {
  return quantity.expression ? recipe_of(*quantity.expression, constants) : quantity.fixed;
}

json::Value recipe_of(const ResourceTemplate& resource) {
  json::Array recipe = json::array_of(resource.literals);
  for (const ResourceTemplate::Part& part : resource.parts) {
    recipe.emplace_back(json::Array{part.text, part.format != nullptr ? part.format->name : ""});
  }
  return recipe;
}

void sum_up(Capability& capability, const Node& written, const Definitions& definitions,
            const TypedSchema& args, const TypedSchema& facts) {
  const Program& program = *capability.program;
  const cel::Constants& constants = *definitions.constants();
  json::Value same_when;
  if (auto names = capability.same_when) {
    std::sort(names->begin(), names->end());
    same_when = json::array_of(*names);
  }
  capability.target_recipe = json::canonical(json::Array{
      keys::word(capability.effect), recipe_of(program.resource), program.tenants, same_when,
      args.spelling, capability.overwrites, format_duration(capability.repeat_window)});

  json::Object conditions;  // by id, since their order means nothing
  for (const Rule& rule : program.rules) {
    conditions.set(rule.reason.rule,
                   json::Array{keys::word(rule.answer), recipe_of(rule.condition, constants),
                               requirement_recipe(rule.by)});
  }
  for (std::size_t i = 0; i < program.meters.size(); ++i) {
    const Meter& meter = program.meters[i];
    const Limit& limit = capability.limits[i];
    conditions.set(limit.id,
                   json::Array{meter.recipe, recipe_of(meter.max, constants), limit.window.text(),
                               limit.asks_approval, limit.budget, requirement_recipe(meter.by)});
  }
  json::Object all{{"agents", json::array_of(capability.agents)},
                   {"roles", json::array_of(capability.roles)},
                   {"args", args.meaning},
                   {"facts", facts.meaning},
                   {"rules", std::move(conditions)},
                   {"limits", nullptr},
                   {"subject", program.subject ? recipe_of(*program.subject, constants) : nullptr},
                   {"same_when", nullptr},
                   {"resource", capability.target_recipe},
                   {"description", nullptr},
                   {"accept_risk", nullptr}};
  for (const Entry& entry : written.entries) {
    if (all.find(entry.key->text) == nullptr) all.set(entry.key->text, entry.value->to_json());
  }
  all.erase("card");
  capability.digest = crypto::sha256(json::canonical(std::move(all)));
  capability.judged = judged_arguments(capability);
}

}  // namespace wg::policy
