#include "policy/definitions.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "json/canonical.hpp"
#include "policy/recipes.hpp"
#include "policy/typing.hpp"

namespace wg::policy {
namespace {

// The node at a problem's place, or the nearest that there is. Null if that is already reported.
const Node* node_of(const Node& root, const schema::Problem& problem) {
  const Node* node = &root;
  for (const std::string& step : problem.path) {
    std::size_t index = node->items.size();
    std::from_chars(step.data(), step.data() + step.size(), index);
    if (const Entry* entry = node->entry(step)) {
      node = problem.in_name && &step == &problem.path.back() ? entry->key : entry->value;
    } else if (index < node->items.size()) {
      node = node->items[index];
    } else {
      break;
    }
  }
  return node->broken ? nullptr : node;
}

std::string in_prose(const json::Value& value) {
  if (value.is_string()) return value.string();
  if (!value.is_array()) return json::canonical(value);
  std::string out;
  for (const json::Value& item : value.array()) out += (out.empty() ? "" : ", ") + in_prose(item);
  return out;
}

}  // namespace

Definitions::Definitions(Source& source, const Mapping& policy, Origin origin)
    : source_(source),
      origin_(origin),
      tenants_(policy.flag("tenants")),
      shared_node_(policy.find("schemas", json::Kind::object)) {
  if (const Node* constants = policy.find("constants", json::Kind::object)) {
    for (const Entry& entry : constants->entries) {
      const std::string& name = entry.key->text;
      if (is_among(name, {"args", "facts", "user", "agent", "resource", "now"}) ||
          (tenants_ && name == "tenant")) {
        source.error(entry.key->offset, fmt::format("{} is a variable's name", quote(name)));
      } else if (auto why = constants_->define(name, entry.value->to_json())) {
        source.error(entry.key->offset, std::move(*why));
      }
    }
  }
  if (shared_node_ != nullptr) read_shared();
}

void Definitions::read_shared() {
  shared_ = shared_node_->to_json();
  fill_bounds(shared_, *shared_node_, true);
  for (const Entry& entry : shared_node_->entries) {
    if (!expect_name(source_, *entry.key, "a schema's name")) continue;
    // The others are checked where they are used.
    const std::string reference = "#/schemas/" + entry.key->text;
    if (source_.text().find(reference) == std::string::npos) {
      compile(
          json::Object{{"properties", json::Object{{"value", json::Object{{"$ref", reference}}}}}},
          nullptr, schema::Mode::closed);
    }
  }
}

// Where JSON Schema wants a number or a list, text can only be a constant's name.
void Definitions::fill_bounds(json::Value& schema, const Node& node, bool of_names) const {
  static const Words kBounds{"minimum",    "maximum",   "exclusiveMinimum", "exclusiveMaximum",
                             "multipleOf", "minLength", "maxLength",        "minItems",
                             "maxItems",   "enum",      "minProperties",    "maxProperties"};
  for (std::size_t i = 0; i < node.items.size(); ++i) {
    fill_bounds(schema.array()[i], *node.items[i], false);
  }
  for (const Entry& entry : node.entries) {
    const std::string& key = entry.key->text;
    json::Value& value = *schema.object().find(key);
    if (of_names) {
      fill_bounds(value, *entry.value, false);
    } else if (value.is_string() && is_among(key, kBounds)) {
      if (const auto constant = constants_->find(value.string())) value = constant->value;
    } else if (!is_among(key, {"const", "enum", "default", "examples"})) {
      fill_bounds(value, *entry.value, is_among(key, {"properties", "$defs", "definitions"}));
    }
  }
}

std::optional<schema::Schema> Definitions::compile(const json::Value& value, const Node* node,
                                                   schema::Mode mode) {
  std::vector<schema::Problem> problems;
  auto compiled = schema::Schema::compile(value, mode, problems, {origin_, &shared_});
  for (schema::Problem& problem : problems) {
    const Node* root = problem.in_shared ? shared_node_ : node;
    if (problem.in_shared && problem.path.size() > 1) problem.path.erase(problem.path.begin());
    const Node* place = root != nullptr ? node_of(*root, problem) : nullptr;
    if (place == nullptr) continue;
    if (!problem.in_name && place->is(json::Kind::string)) {
      problem.message += suggestion(place->text, constants_->names());
    }
    source_.error(place->offset, std::move(problem.message));
  }
  return compiled;
}

TypedSchema Definitions::schema(const Mapping& capability, std::string_view key,
                                schema::Mode mode) {
  const Node* node = capability.find(key, json::Kind::object);
  if (node == nullptr && capability.meant(key)) return {};
  json::Value value = json::Object{{"properties", json::Object()}};
  if (node != nullptr) {
    value = node->to_json();
    fill_bounds(value, *node, false);
  }
  TypedSchema& typed = schemas_[{mode, json::canonical(value)}];
  if (typed.schema) return typed;

  auto compiled = compile(value, node, mode);
  if (compiled && compiled->root().types == (schema::kObject | schema::kNull)) {
    // OpenAPI lets a body be null, but arguments and facts are always an object.
    value.object().erase("nullable");
    value.object().set("type", "object");
    compiled = compile(value, node, mode);
  }
  if (compiled && compiled->root().types != schema::kObject) {
    capability.error(key, fmt::format("\"{}\" must describe an object", key));
  } else if (compiled) {
    const Defaults defaults = mode == schema::Mode::closed ? Defaults::filled : Defaults::ignored;
    typed = {compiled, type_of(compiled->root(), defaults), meaning_of(*compiled),
             spelling_of(*compiled)};
  }
  return typed;
}

std::string Definitions::prose(const Mapping& mapping, std::string_view key,
                               std::size_t max_bytes) const {
  const std::string text = mapping.text(key, max_bytes);
  if (text.size() > max_bytes) return {};
  std::string out;
  std::size_t at = 0;
  for (std::size_t close = 0; (close = text.find('}', at)) != std::string::npos; at = close + 1) {
    const std::string_view part = std::string_view(text).substr(at, close - at);
    const std::size_t open = part.rfind('{');
    const std::string_view name = open == std::string_view::npos ? "" : part.substr(open + 1);
    if (const auto constant = constants_->find(name)) {
      out.append(part.substr(0, open)).append(in_prose(constant->value));
    } else {
      out.append(part).push_back('}');
      const std::string near = name.empty() ? "" : suggestion(name, constants_->names());
      if (!near.empty()) mapping.error(key, "there is no constant " + quote(name) + near);
    }
    if (out.size() > max_bytes) {
      mapping.error(
          key, fmt::format("with its constants, \"{}\" is longer than {} bytes", key, max_bytes));
      return {};
    }
  }
  return out + text.substr(at);
}

}  // namespace wg::policy
