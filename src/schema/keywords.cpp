// What each keyword adds to its node.
#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "schema/format_names.hpp"
#include "schema/pattern.hpp"
#include "schema/reader.hpp"
#include "schema/types.hpp"

namespace wg::schema {

using json::Kind;
using json::Value;

void Reader::read_type(Node& node, const Value& value) {
  std::vector<std::string_view> names;
  names.reserve(kTypeNames.size());
  for (const TypeName& type : kTypeNames) names.push_back(type.name);
  const json::Array listed = value.is_array() ? value.array() : json::Array{value};
  if (listed.empty()) return report("\"type\" must name a type");
  unsigned types = 0;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const std::string word = listed[i].is_string() ? listed[i].string() : "";
    const auto found = std::find(names.begin(), names.end(), word);
    if (found != names.end()) {
      types |= kTypeNames[static_cast<std::size_t>(found - names.begin())].bits;
      continue;
    }
    types = kAnyType;
    std::string hint = suggestion(word, names);
    if (hint.empty()) hint = "; use object, array, string, number, integer, boolean or null";
    const std::string message = listed[i].is_string()
                                    ? fmt::format("{} is not a type{}", quote(word), hint)
                                : listed[i].is_null() ? "write the type \"null\" in quotes"
                                                      : fmt::format("a type is a name{}", hint);
    value.is_array() ? report_item(i, message) : report(message);
  }
  restrict_types(node, types);
}

void Reader::read_values(Node& node, json::Array values, bool listed) {
  for (std::size_t i = 0; mode_ != Mode::standard && i < values.size(); ++i) {
    // "7" can only mean 7. The other way round is an error, since YAML 1.1 reads NO as false and
    // 010 as 8.
    if (listed && values[i].is_string() && (node.own.types & (kString | kInteger)) == kInteger) {
      const auto whole = Decimal::parse(values[i].string()).value_or(Decimal()).to_int();
      if (whole && std::to_string(*whole) == values[i].string()) values[i] = *whole;
    }
    // Generators list null without adding its type, and it is then not allowed.
    const bool stray_null = values[i].is_null() && values.size() > 1;
    if (stray_null || (type_of(values[i]) & node.own.types) != 0) continue;
    const std::string message =
        fmt::format("this value is {}, and the type asks for {}", json::describe(values[i].kind()),
                    describe_types(node.own.types));
    listed ? report_item(i, message) : report(message);
  }
  narrow(node.own.values, values);
}

std::size_t Reader::read_count(const Value& value) {
  const auto count = value.number().to_unsigned();
  if (!count) report(fmt::format("\"{}\" must be a whole number, 0 or more", path_.back()));
  return count.value_or(0);
}

void Reader::read_pattern(Node& node, const std::string& source) {
  try {
    auto& pattern = patterns_[source];
    if (!pattern) pattern = std::make_shared<const Pattern>(source);
    node.own.patterns.push_back(pattern);
  } catch (const Error& error) {
    report(fmt::format("the pattern cannot be used: {}", error.what()));
  }
}

void Reader::read_format(Node& node, const std::string& name) {
  try {
    applies_to(node, apply_format(name, node.own));
  } catch (const Error& error) {
    report(error.what());
  }
}

// In OpenAPI 3.0 and draft-04 it is a flag on the bound beside it.
void Reader::read_exclusive(std::optional<Bound>& bound, const Value& value, int sign) {
  if (value.is_number()) return tighten(bound, Bound{value.number(), true}, sign);
  if (!value.is_bool()) {
    return report(
        fmt::format("\"{}\" must be a number, not {}", path_.back(), json::describe(value.kind())));
  }
  if (!value.boolean()) return;
  if (!bound)
    return report(fmt::format("\"{}\" must be a number, or have \"{}\" beside it", path_.back(),
                              sign > 0 ? "minimum" : "maximum"));
  bound->exclusive = true;
}

// Such text is checked like a format, unless it has one.
void Reader::read_encoding(Node& node, const std::string& name) {
  if (mode_ == Mode::standard || node.own.format != nullptr || (node.own.types & kString) == 0)
    return;
  if (name == "base64" || name == "base64url") read_format(node, name);
}

void Reader::read_reference(Node& node, std::string uri) {
  // An OpenAPI document's schemas may have been pasted in as the shared ones.
  const bool has_own = has_components_ && !is_shared_path(node.path);
  if (options_.shared != nullptr && !has_own && uri.starts_with("#/components/schemas/"))
    uri.erase(1, std::string_view("/components").size());
  if (!rebased_ || !uri.starts_with('#')) return references_.push_back({&node, std::move(uri)});
  node.flawed = true;
  report(
      "\"$ref\" is not supported below an inner \"$id\"; remove that \"$id\", and point from the "
      "root");
}

// Alone and with one pattern, as pydantic writes a map, it gives the names and the values.
void Reader::read_pattern_members(Node& node, const Value& value) {
  const bool open = node.others != nullptr && node.others->own.types != 0;
  if (mode_ == Mode::standard || value.object().size() != 1 || !node.properties.empty() || open ||
      node.names != nullptr) {
    node.flawed = true;
    return report(
        R"("patternProperties" is not a supported schema keyword, unless it has one pattern and no other members; use "propertyNames" with "additionalProperties")",
        true);
  }
  const json::Member& only = *value.object().begin();
  node.others = read_at(only.name, only.value);
  Node& names = nodes_.emplace_back();
  names.path = path_;
  read_pattern(names, only.name);
  node.names = &names;
}

// Closing an object is the default, over all the schemas that apply to it.
void Reader::read_unevaluated(const Value& value) {
  if (mode_ != Mode::standard && value == Value(false)) return;
  report(R"("unevaluatedProperties" is not a supported schema keyword; use "additionalProperties")",
         true);
}

// An OpenAPI document's, so that its references work as they are.
void Reader::read_components(const Value& value) {
  const Value* schemas = value.find("schemas");
  if (schemas == nullptr || !schemas->is_object())
    return report("\"components\" must have an object of \"schemas\"");
  path_.emplace_back("schemas");
  read_members(*schemas);
  path_.pop_back();
}

void Reader::read_required(Node& node, const json::Array& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].is_string()) return report_item(i, "\"required\" must list members' names");
    node.own.required.push_back(names[i].string());
  }
}

void Reader::read_dialect(std::string_view uri) {
  if (uri.ends_with('#')) uri.remove_suffix(1);
  uri.remove_prefix(uri.starts_with("https://") ? 8 : uri.starts_with("http://") ? 7 : 0);
  if (uri == "json-schema.org/draft/2020-12/schema" || uri.starts_with("spec.openapis.org/oas/3."))
    return;
  constexpr std::array<std::string_view, 4> kOlder{"draft/2019-09", "draft-07", "draft-06",
                                                   "draft-04"};
  older_dialect_ = std::any_of(kOlder.begin(), kOlder.end(), [&](std::string_view draft) {
    return uri == fmt::format("json-schema.org/{}/schema", draft);
  });
  if (!older_dialect_)
    report("\"$schema\" must name JSON Schema from draft-04 to 2020-12, or OpenAPI 3");
}

void Reader::read_items(Node& node, const Value& value) {
  if (!value.is_array()) {
    node.items = read(value);
  } else if (older_dialect_) {
    node.prefix_items = read_list(value);
  } else {
    report("\"items\" takes one schema; for a tuple, use \"prefixItems\"");
  }
}

void Reader::read_additional_items(Node& node, const Value& value) {
  if (older_dialect_ && !node.prefix_items.empty() && node.items == nullptr) {
    node.items = read(value);
  } else {
    report("\"additionalItems\" belongs to a draft-07 tuple; use \"prefixItems\" and \"items\"",
           true);
  }
}

const std::vector<Reader::Keyword>& Reader::keywords() {
  using R = Reader&;
  using N = Node&;
  using V = const Value&;
  constexpr auto kAnyKind = std::nullopt;
  constexpr auto note = [](R r, N n, V v) { n.own.annotations.set(r.path_.back(), v); };
  constexpr auto define = [](R r, N, V v) { r.read_members(v); };
  constexpr auto skip = [](R, N, V) {};
  static const std::vector<Keyword> table{
      {"$schema", Kind::string, 0, [](R r, N, V v) { r.read_dialect(v.string()); }},
      {"$id", Kind::string, 0,
       [](R r, N n, V) { r.rebased_ |= n.path.size() > (is_shared_path(n.path) ? 2 : 0); }},
      {"type", kAnyKind, 0, [](R r, N n, V v) { r.read_type(n, v); }},
      {"nullable", Kind::boolean, 0, [](R, N n, V v) { n.own.types |= v.boolean() ? kNull : 0; }},
      {"enum", Kind::array, 0, [](R r, N n, V v) { r.read_values(n, v.array(), true); }},
      {"const", kAnyKind, 0, [](R r, N n, V v) { r.read_values(n, json::Array{v}, false); }},

      {"minimum", Kind::number, kNumber,
       [](R, N n, V v) { tighten(n.own.minimum, Bound{v.number()}, 1); }},
      {"maximum", Kind::number, kNumber,
       [](R, N n, V v) { tighten(n.own.maximum, Bound{v.number()}, -1); }},
      {"exclusiveMinimum", kAnyKind, kNumber,
       [](R r, N n, V v) { r.read_exclusive(n.own.minimum, v, 1); }},
      {"exclusiveMaximum", kAnyKind, kNumber,
       [](R r, N n, V v) { r.read_exclusive(n.own.maximum, v, -1); }},
      {"multipleOf", Kind::number, kNumber,
       [](R r, N n, V v) {
         if (v.number().sign() <= 0) r.report("\"multipleOf\" must be above 0");
         n.own.multiple_of.push_back(v.number());
       }},

      {"minLength", Kind::number, kString,
       [](R r, N n, V v) { n.own.length.min = r.read_count(v); }},
      {"maxLength", Kind::number, kString,
       [](R r, N n, V v) { n.own.length.max = r.read_count(v); }},
      {"pattern", Kind::string, kString, [](R r, N n, V v) { r.read_pattern(n, v.string()); }},
      {"format", Kind::string, 0, [](R r, N n, V v) { r.read_format(n, v.string()); }},
      {"contentEncoding", Kind::string, 0, [](R r, N n, V v) { r.read_encoding(n, v.string()); }},

      {"minItems", Kind::number, kArray,
       [](R r, N n, V v) { n.own.item_count.min = r.read_count(v); }},
      {"maxItems", Kind::number, kArray,
       [](R r, N n, V v) { n.own.item_count.max = r.read_count(v); }},
      {"uniqueItems", Kind::boolean, kArray, [](R, N n, V v) { n.own.unique_items = v.boolean(); }},
      {"prefixItems", Kind::array, kArray, [](R r, N n, V v) { n.prefix_items = r.read_list(v); }},
      {"items", kAnyKind, kArray, [](R r, N n, V v) { r.read_items(n, v); }},
      {"additionalItems", kAnyKind, kArray, [](R r, N n, V v) { r.read_additional_items(n, v); }},

      {"minProperties", Kind::number, kObject,
       [](R r, N n, V v) { n.own.member_count.min = r.read_count(v); }},
      {"maxProperties", Kind::number, kObject,
       [](R r, N n, V v) { n.own.member_count.max = r.read_count(v); }},
      {"properties", Kind::object, kObject,
       [](R r, N n, V v) { n.properties = r.read_members(v); }},
      {"required", Kind::array, kObject, [](R r, N n, V v) { r.read_required(n, v.array()); }},
      {"additionalProperties", kAnyKind, kObject, [](R r, N n, V v) { n.others = r.read(v); }},
      {"propertyNames", kAnyKind, kObject, [](R r, N n, V v) { n.names = r.read(v); }},
      {"patternProperties", Kind::object, kObject,
       [](R r, N n, V v) { r.read_pattern_members(n, v); }},
      {"unevaluatedProperties", kAnyKind, kObject, [](R r, N, V v) { r.read_unevaluated(v); }},

      {"allOf", Kind::array, 0, [](R r, N n, V v) { n.all_of = r.read_list(v); }},
      {"anyOf", Kind::array, 0,
       [](R r, N n, V v) {
         n.choices.push_back({r.read_list(v), false});
       }},
      {"oneOf", Kind::array, 0,
       [](R r, N n, V v) {
         n.choices.push_back({r.read_list(v), true});
       }},
      // zod writes {"not": {}} for a branch that nothing can take.
      {"not", kAnyKind, 0,
       [](R r, N n, V v) {
         if (v == Value(true) || v == Value(json::Object())) return restrict_types(n, 0);
         r.report("\"not\" is not a supported schema keyword; use a deny rule", true);
       }},
      {"$ref", Kind::string, 0, [](R r, N n, V v) { r.read_reference(n, v.string()); }},
      {"$defs", Kind::object, 0, define},
      {"definitions", Kind::object, 0, define},
      {"components", Kind::object, 0, [](R r, N, V v) { r.read_components(v); }},

      {"title", Kind::string, 0, note},
      {"description", Kind::string, 0, note},
      {"default", kAnyKind, 0,
       [](R r, N n, V v) {
         n.own.annotations.set("default", v);
         n.own.default_path = r.path_;
       }},
      {"example", kAnyKind, 0,
       [](R, N n, V v) { n.own.annotations.set("examples", json::Array{v}); }},
      {"examples", Kind::array, 0, note},
      {"deprecated", Kind::boolean, 0, note},
      {"readOnly", Kind::boolean, 0, note},
      {"writeOnly", Kind::boolean, 0, note},
      {"contentMediaType", Kind::string, 0, note},
      {"contentSchema", kAnyKind, 0, skip},
      {"$comment", Kind::string, 0, skip},
      {"$anchor", Kind::string, 0, skip},
      {"externalDocs", Kind::object, 0, skip},
      {"xml", Kind::object, 0, skip},
      {"enumNames", Kind::array, 0, skip},
      {"enumDescriptions", Kind::array, 0, skip},
      {"markdownDescription", Kind::string, 0, skip},
      {"propertyOrdering", Kind::array, 0, skip},
      // Only a hint at which branch to try; each branch's own `const` decides.
      {"discriminator", Kind::object, 0, skip},
  };
  return table;
}

}  // namespace wg::schema
