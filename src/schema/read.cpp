// Reads a schema's keywords into nodes, and reports each one that is wrong.
#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "schema/reader.hpp"
#include "schema/types.hpp"

namespace wg::schema {
namespace {

using json::Value;

constexpr std::size_t kMaxPathLength = 128;

// Real keywords, for which a spelling suggestion would mislead.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kInstead{{
    {"unevaluatedItems", R"("items")"},
    {"if", R"("oneOf" or a rule)"},
    {"contains", "a rule"},
    {"dependentRequired", R"("anyOf" or a rule)"},
}};

// Generators write such keywords beside any type, where they say nothing.
bool asks_nothing(std::string_view keyword, const Value& value) {
  return keyword == "additionalProperties"
             ? value.is_bool() || value == Value(json::Object())
             : value == Value(json::Object()) || value == Value(json::Array()) ||
                   value == Value(false) ||
                   (value == Value(0) && keyword.starts_with("min") && keyword != "minimum");
}

// Generators of API descriptions write the `enum` of a list of strings beside the list's own type.
bool has_enum_of_items(const json::Object& source) {
  const Value* type = source.find("type");
  const Value* items = source.find("items");
  const Value* item_type = items != nullptr ? items->find("type") : nullptr;
  return type != nullptr && *type == "array" && item_type != nullptr && *item_type == "string" &&
         source.find("prefixItems") == nullptr &&
         std::ranges::all_of(source.find("enum")->array(), &Value::is_string);
}

}  // namespace

std::deque<Node> Reader::run(const Value& source) {
  has_components_ = source.find("components") != nullptr;
  read(source);
  Node& root = nodes_.front();
  if (mode_ != Mode::standard && root.all_of.empty() && root.choices.empty() && root.implied == 0 &&
      source.find("$ref") == nullptr) {
    root.implied = kObject;
    root.blank = false;
  }
  read_shared();
  if (!link_references(nodes_, references_, options_.shared, problems_)) return {};
  return std::move(nodes_);
}

void Reader::report(std::string message, bool in_name) {
  problems_.push_back({path_, std::move(message), in_name});
}

void Reader::report_item(std::size_t index, std::string message) {
  path_.push_back(std::to_string(index));
  report(std::move(message));
  path_.pop_back();
}

const Node* Reader::read(const Value& source) {
  Node& node = nodes_.emplace_back();
  node.path = path_;
  node.blank = source == Value(true) || source == Value(json::Object());
  if (source.is_bool()) {
    if (!source.boolean()) restrict_types(node, 0);
  } else if (!source.is_object()) {
    report(fmt::format("a schema must be an object such as {{\"type\": \"string\"}}, not {}",
                       json::describe(source.kind())));
  } else if (path_.size() > kMaxPathLength) {
    report(fmt::format("the schema is more than {} levels deep", kMaxPathLength));
  } else {
    read_keywords(node, source.object());
  }
  return &node;
}

// Those that are referred to, which may refer to more.
void Reader::read_shared() {
  std::set<std::string> done;
  for (std::size_t i = 0; options_.shared != nullptr && i < references_.size(); ++i) {
    const auto target = target_of(references_[i]);
    if (!target || !is_shared_path(*target)) continue;
    const std::string& name = (*target)[1];
    const Value* source = options_.shared->find(name);
    if (source == nullptr || !done.insert(name).second) continue;
    path_ = {target->front(), name};
    older_dialect_ = false;
    read(*source);
  }
}

const Node* Reader::read_at(std::string step, const Value& source) {
  path_.push_back(std::move(step));
  const Node* node = read(source);
  path_.pop_back();
  return node;
}

// In the order of the table, so that the type is known before what depends on it.
void Reader::read_keywords(Node& node, const json::Object& source) {
  const bool rebased = rebased_;
  std::size_t known = 0;
  Node* items = nullptr;  // with an `enum` that stood beside their list
  for (const Keyword& keyword : keywords()) {
    const Value* value = source.find(keyword.name);
    if (value == nullptr) continue;
    ++known;
    path_.emplace_back(keyword.name);
    if (keyword.kind && value->kind() != *keyword.kind) {
      report(fmt::format("\"{}\" must be {}, not {}", keyword.name, json::describe(*keyword.kind),
                         json::describe(value->kind())));
      node.flawed = true;
    } else if (keyword.name == "enum" && mode_ != Mode::standard && has_enum_of_items(source)) {
      items = &nodes_.emplace_back();
      items->path = path_;
      keyword.read(*this, *items, *value);
    } else {
      if ((node.own.types & keyword.applies_to) != 0 || !asks_nothing(keyword.name, *value)) {
        applies_to(node, keyword.applies_to);
      }
      keyword.read(*this, node, *value);
    }
    path_.pop_back();
  }
  rebased_ = rebased;
  if (items != nullptr) {
    items->all_of.push_back(node.items);
    node.items = items;
  }
  if (known < source.size()) report_unknown(node, source);
  if (mode_ != Mode::standard && !node.typed && source.find("properties") != nullptr) {
    restrict_types(node, kObject);
  }
}

void Reader::report_unknown(Node& node, const json::Object& source) {
  std::vector<std::string_view> names;
  for (const Keyword& keyword : keywords()) names.push_back(keyword.name);
  for (const json::Member& member : source) {
    if (std::find(names.begin(), names.end(), member.name) != names.end()) continue;
    if (member.name.starts_with("x-")) continue;  // an OpenAPI extension
    node.flawed = true;
    std::string hint = suggestion(member.name, names);
    if (hint.empty() && member.value.find("type") != nullptr) {
      hint = "; a field belongs under \"properties\"";
    }
    for (const auto& [name, instead] : kInstead) {
      if (member.name == name) hint = fmt::format("; use {}", instead);
    }
    path_.push_back(member.name);
    report(fmt::format("{} is not a supported schema keyword{}", quote(member.name), hint), true);
    path_.pop_back();
  }
}

// The specification ignores `maximum` on a string; its author meant something else.
void Reader::applies_to(Node& node, unsigned types) {
  node.implied |= types;
  if (mode_ == Mode::standard || types == 0 || (node.own.types & types) != 0) return;
  report(fmt::format("\"{}\" applies only to {}, and this is {}", path_.back(),
                     describe_types(types), describe_types(node.own.types)),
         true);
}

void Reader::restrict_types(Node& node, unsigned types) {
  node.own.types &= types;
  node.typed = true;
}

Nodes Reader::read_list(const Value& value) {
  if (value.array().empty()) report(fmt::format("\"{}\" must list a schema", path_.back()));
  Nodes nodes;
  for (const Value& item : value.array())
    nodes.push_back(read_at(std::to_string(nodes.size()), item));
  return nodes;
}

std::map<std::string, const Node*> Reader::read_members(const Value& value) {
  std::map<std::string, const Node*> nodes;
  for (const json::Member& member : value.object())
    nodes[member.name] = read_at(member.name, member.value);
  return nodes;
}

std::deque<Node> read_nodes(const Value& source, Mode mode, const Options& options,
                            std::vector<Problem>& problems) {
  return Reader(mode, options, problems).run(source);
}

}  // namespace wg::schema
