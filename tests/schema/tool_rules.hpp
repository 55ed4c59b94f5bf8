#pragma once

#include <set>

#include "json/canonical.hpp"
#include "schema/tool.hpp"
#include "schemas.hpp"

namespace wg::schema {

// Checks a tool's parameters against the rules that the providers publish.
class ToolRules {
 public:
  static void check(const json::Value& root, ToolForm form) {
    REQUIRE(root.at("type") == "object");
    REQUIRE(root.find("properties") != nullptr);
    ToolRules rules(form == ToolForm::strict);
    rules.visit(root, 0);
    CHECK((!rules.strict_ || (rules.members_ <= 5000 && rules.values_ <= 1000)));
  }

 private:
  explicit ToolRules(bool strict) : strict_(strict) {}

  void visit(const json::Value& schema, int level) {
    static const std::set<std::string> kShared{"type",
                                               "description",
                                               "anyOf",
                                               "enum",
                                               "properties",
                                               "required",
                                               "additionalProperties",
                                               "items",
                                               "minimum",
                                               "maximum",
                                               "minItems",
                                               "maxItems",
                                               "pattern",
                                               "format"};
    for (const json::Member& member : schema.object()) {
      const bool own =
          strict_ ? member.name.starts_with("exclusive") : member.name.ends_with("Length");
      if (!own && !kShared.contains(member.name)) FAIL_CHECK(member.name);
    }
    const json::Value* type = schema.find("type");
    if (const json::Value* options = schema.find("anyOf")) {
      expect(type == nullptr && level > 0, schema);
      for (const json::Value& option : options->array()) visit(option, level);
      return;
    }
    expect(type != nullptr ? type->is_string() : !strict_, schema);
    if (type == nullptr) return;
    if (const json::Value* values = schema.find("enum")) {
      values_ += values->array().size();
      expect(strict_ || *type == "string", schema);
    }
    if (*type == "array") visit(schema.at("items"), level + 1);
    if (*type == "object") visit_members(schema, level + 1);
  }

  void visit_members(const json::Value& schema, int level) {
    if (const json::Value* members = schema.find("properties")) {
      members_ += members->object().size();
      for (const json::Member& member : members->object()) visit(member.value, level);
    }
    const json::Value* others = schema.find("additionalProperties");
    if (others != nullptr && others->is_object()) visit(*others, level);
    if (!strict_) return;
    expect(level <= 10 && schema.at("additionalProperties") == false &&
               schema.at("required").array().size() == schema.at("properties").object().size(),
           schema);
  }

  static void expect(bool holds, const json::Value& schema) {
    if (!holds) FAIL_CHECK(json::canonical(schema));
  }

  bool strict_;
  std::size_t members_ = 0;
  std::size_t values_ = 0;
};

}  // namespace wg::schema
