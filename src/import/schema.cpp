#include "schema.hpp"

#include <algorithm>

#include "../http/url.hpp"
#include "../serve/text.hpp"

namespace writgate::importer {
namespace {

constexpr std::size_t kMaxNesting = 10;
constexpr std::size_t kMaxFieldWords = 300;

const std::set<std::string> kCopied{"type",          "enum",         "const",     "minimum",
                                    "maximum",       "multipleOf",   "minLength", "maxLength",
                                    "pattern",       "minItems",     "maxItems",  "uniqueItems",
                                    "minProperties", "maxProperties"};
const std::set<std::string> kFormats{"date-time", "date", "time", "duration", "email", "hostname",
                                     "ipv4",      "ipv6", "uri",  "uuid",     "int32", "int64"};

const Tree kTrue{.kind = Tree::boolean, .scalar = "true"};

bool declares_members(const Tree& schema) {
  const std::array keys{"properties", "additionalProperties", "allOf", "anyOf", "oneOf"};
  return std::any_of(keys.begin(), keys.end(), [&](const char* key) { return schema.has(key); });
}

// Writes an allOf of plain objects as one, or an allOf of one schema as that schema.
void merge_parts(Tree& schema) {
  const std::vector<Tree> parts = schema["allOf"].items;
  const auto is_plain = [](const Tree& part) {
    return std::all_of(part.items.begin(), part.items.end(), [](const Tree& keyword) {
      return keyword.name == "properties" || keyword.name == "required" ||
             keyword.name == "description" || keyword.scalar == "object";
    });
  };
  if (parts.empty() || (parts.size() > 1 && !std::all_of(parts.begin(), parts.end(), is_plain)))
    return;
  std::erase_if(schema.items, [](const Tree& keyword) { return keyword.name == "allOf"; });
  for (const Tree& part : parts) {
    for (const Tree& keyword : part.items) {
      Tree joined = schema.has(keyword.name) ? schema[keyword.name] : keyword;
      for (const Tree& item : keyword.items) {
        const auto same = [&](const Tree& other) { return other.scalar == item.scalar; };
        if (keyword.name == "properties") joined.set(item.name, item);
        if (keyword.name == "required" &&
            std::none_of(joined.items.begin(), joined.items.end(), same)) {
          joined.add(item);
        }
      }
      schema.set(keyword.name, std::move(joined));
    }
  }
}

}  // namespace

const Tree& resolved(const Tree& document, const Tree& value) {
  static const Tree kNowhere;
  const Tree* found = &value;
  for (int steps = 0; found->has("$ref") && (*found)["$ref"].kind == Tree::text; ++steps) {
    const std::string pointer = http::percent_decoded((*found)["$ref"].scalar);
    if (steps == 32 || (pointer != "#" && !pointer.starts_with("#/"))) return kNowhere;
    found = &document;
    for (std::size_t at = pointer.find('/'); at != pointer.npos;) {
      const std::size_t end = pointer.find('/', ++at);
      std::string step = pointer.substr(at, end - at);
      serve::replace_all(step, "~1", "/");
      serve::replace_all(step, "~0", "~");
      const std::size_t index = std::strtoul(step.c_str(), nullptr, 10);
      const bool is_item = found->kind == Tree::list && index < found->items.size();
      found = is_item ? &found->items[index] : &(*found)[step];
      at = end;
    }
  }
  return *found;
}

Tree SchemaCleaner::anything() {
  left_open_ = true;
  return {.kind = Tree::map};
}

Tree SchemaCleaner::clean(const Tree& given) {
  const Tree& schema = resolved(document_, given);
  if (schema.kind == Tree::boolean && !schema.is_true()) return schema;
  if (schema.kind != Tree::map || enclosing_.size() == kMaxNesting || --room_ < 0 ||
      std::find(enclosing_.begin(), enclosing_.end(), &schema) != enclosing_.end()) {
    return anything();
  }
  enclosing_.push_back(&schema);
  Tree clean{.kind = Tree::map};
  for (const Tree& keyword : schema.items) add_keyword(schema, keyword, clean);
  add_properties(schema, clean);
  enclosing_.pop_back();
  merge_parts(clean);
  // There an object is open unless it says otherwise. In a policy it is closed.
  if (clean["type"].json().find("\"object\"") != std::string::npos && !declares_members(clean)) {
    clean.set("additionalProperties", kTrue);
    left_open_ = true;
  }
  const Tree& words = given.has("description") ? given["description"] : schema["description"];
  if (const std::string text = plain_words(words.scalar, kMaxFieldWords); !text.empty()) {
    clean.set("description", Tree::of(text));
  }
  return clean;
}

void SchemaCleaner::add_keyword(const Tree& schema, const Tree& keyword, Tree& clean) {
  const std::string& name = keyword.name;
  const bool is_low = name == "minimum";
  if ((is_low || name == "maximum") &&
      schema[is_low ? "exclusiveMinimum" : "exclusiveMaximum"].is_true()) {
    clean.set(is_low ? "exclusiveMinimum" : "exclusiveMaximum", keyword);  // as OpenAPI 3.0 has it
  } else if (kCopied.contains(name) || (name == "format" && kFormats.contains(keyword.scalar)) ||
             (name == "nullable" && keyword.is_true() && schema.has("type")) ||
             (name == "default" && keeps_defaults_ && keyword.kind != Tree::null) ||
             (name.starts_with("exclusiveM") && keyword.kind == Tree::number)) {
    clean.set(name, keyword);
  } else if (name == "items" && keyword.kind != Tree::list) {
    clean.set(name, this->clean(keyword));
  } else if (name == "additionalProperties") {
    left_open_ = left_open_ || keyword.scalar != "false";
    clean.set(name, keyword.kind == Tree::boolean ? keyword : this->clean(keyword));
  } else if (name == "allOf" || name == "anyOf" || name == "oneOf") {
    Tree branches;
    for (const Tree& branch : keyword.items) branches.add(this->clean(branch));
    // Branches that were simplified may overlap, so no oneOf is kept as one.
    if (branches.kind == Tree::list) clean.set(name == "allOf" ? name : "anyOf", branches);
  }
}

void SchemaCleaner::add_properties(const Tree& schema, Tree& clean) {
  Tree properties;
  for (const Tree& property : schema["properties"].items) {
    if (property["readOnly"].is_true() || resolved(document_, property)["readOnly"].is_true())
      continue;
    properties.set(property.name, this->clean(property));
  }
  Tree required;
  for (const Tree& name : schema["required"].items) {
    if (properties.has(name.scalar) || !schema["properties"].has(name.scalar)) required.add(name);
  }
  // One whose members are all the server's own takes none.
  if (!schema["properties"].items.empty()) properties.kind = Tree::map;
  if (properties.kind == Tree::map) clean.set("properties", std::move(properties));
  if (required.kind == Tree::list) clean.set("required", std::move(required));
}

Tree SchemaCleaner::clean_arguments(const Tree& schema) {
  if (!declares_members(resolved(document_, schema)) ||
      (schema["properties"].items.empty() && schema.has("properties"))) {
    return {};
  }
  Tree whole = clean(schema);
  std::erase_if(whole.items, [](const Tree& keyword) {
    return keyword.name == "type" || keyword.name == "description";
  });
  return whole;
}

Tree loosened(Tree schema) {
  static const std::set<std::string> kKept{"type",     "description", "properties",
                                           "required", "nullable",    "items",
                                           "anyOf",    "allOf",       "additionalProperties"};
  std::erase_if(schema.items, [&](const Tree& keyword) { return !kKept.contains(keyword.name); });
  for (Tree& keyword : schema.items) {
    if (keyword.name == "items" || keyword.name == "additionalProperties") {
      keyword = loosened(std::move(keyword));
    } else if (keyword.name == "properties" || keyword.name.ends_with("Of")) {
      for (Tree& inner : keyword.items) inner = loosened(std::move(inner));
    }
  }
  return schema;
}

}  // namespace writgate::importer
