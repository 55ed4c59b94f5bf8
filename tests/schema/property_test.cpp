#include <rapidcheck.h>

#include <array>
#include <random>

#include "json/canonical.hpp"
#include "tool_rules.hpp"

namespace wg::schema {
namespace {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::string schema(int depth) {
    constexpr std::array<std::string_view, 8> kLeaves{"{}",
                                                      R"({"type":"null"})",
                                                      R"({"type":"object"})",
                                                      R"({"maximum":1})",
                                                      R"({"enum":[1,"a",null]})",
                                                      R"({"type":["string","integer"]})",
                                                      R"({"items":{"$ref":"#"}})",
                                                      R"({"const":{"a":1}})"};
    if (depth == 0) return std::string(kLeaves[engine_() % kLeaves.size()]);
    constexpr std::array<std::string_view, 8> kForms{
        R"({"anyOf":[@,@]})",
        R"({"oneOf":[@,@]})",
        R"({"allOf":[@,@]})",
        R"({"prefixItems":[@],"items":@})",
        R"({"properties":{"a":@,"b":@}})",
        R"({"properties":{"b":@},"required":["b"]})",
        R"({"properties":{"a":@},"additionalProperties":@})",
        R"({"properties":{"c":@},"anyOf":[@,@]})"};
    return expand(kForms[engine_() % kForms.size()], depth, &Random::schema);
  }

  std::string value(int depth) {
    constexpr std::array<std::string_view, 11> kForms{"null",
                                                      "1",
                                                      "2.5",
                                                      R"("a")",
                                                      "{}",
                                                      "[@,@]",
                                                      R"({"a":@})",
                                                      R"({"b":@})",
                                                      R"({"a":@,"b":@})",
                                                      R"({"b":@,"c":@})",
                                                      R"({"a":@,"z":@})"};
    return expand(kForms[engine_() % (depth == 0 ? 5 : kForms.size())], depth, &Random::value);
  }

 private:
  std::string expand(std::string_view form, int depth, std::string (Random::*part)(int)) {
    std::string text;
    for (const char letter : form) {
      text += letter == '@' ? (this->*part)(static_cast<int>(engine_() % depth))
                            : std::string(1, letter);
    }
    return text;
  }

  std::mt19937_64 engine_;
};

// The specification read naively, for the keywords that Random writes.
bool naive(const json::Value& root, const json::Value& schema, const json::Value& value) {
  bool valid = true;
  const auto count = [&](const json::Value& list) {
    return std::count_if(list.array().begin(), list.array().end(),
                         [&](const json::Value& branch) { return naive(root, branch, value); });
  };
  json::Object rest = schema.object();
  if (rest.find("$ref") != nullptr) return naive(root, root, value);
  if (const auto* list = schema.find("anyOf")) valid &= count(*list) > 0;
  if (const auto* list = schema.find("oneOf")) valid &= count(*list) == 1;
  if (const auto* list = schema.find("allOf")) valid &= count(*list) == 2;
  for (std::size_t i = 0; value.is_array() && i < value.array().size(); ++i) {
    const auto* prefix = i == 0 ? schema.find("prefixItems") : nullptr;
    const auto* item = prefix != nullptr ? prefix->array().data() : schema.find("items");
    valid &= item == nullptr || naive(root, *item, value.array()[i]);
  }
  if (const auto* declared = schema.find("properties"); declared != nullptr && value.is_object()) {
    for (const json::Member& member : value.object()) {
      const auto* inner = declared->find(member.name);
      if (inner == nullptr) inner = schema.find("additionalProperties");
      valid &= inner == nullptr || naive(root, *inner, member.value);
    }
  }
  for (const char* keyword :
       {"anyOf", "oneOf", "allOf", "prefixItems", "items", "properties", "additionalProperties"}) {
    rest.erase(keyword);
  }
  return valid && Schema::compile(rest, Mode::standard, "the rest").validate(value).empty();
}

TEST_CASE("merging a schema's parts never changes its verdict") {
  CHECK(rc::check([](std::uint64_t seed) {
    Random random(seed);
    const json::Value source = J(random.schema(3));
    const Schema schema = Schema::compile(source, Mode::standard, "the schema");
    for (int i = 0; i < 20; ++i) {
      const json::Value value = J(random.value(2));
      RC_ASSERT(schema.validate(value).empty() == naive(source, source, value));
    }
  }));
}

TEST_CASE("a standard validator reads the written schema as the closed one is read") {
  CHECK(rc::check([](std::uint64_t seed) {
    Random random(seed);
    const Schema closed = load(random.schema(3));
    const Schema written = Schema::compile(closed.to_json(), Mode::standard, "the copy");
    for (int i = 0; i < 40; ++i) {
      const json::Value value = J(random.value(2));
      RC_ASSERT(closed.validate(value).empty() == written.validate(value).empty());
    }
  }));
}

// As a model writes `value` when it is held to the strict `schema`. Empty when it cannot.
std::optional<json::Value> in_strict_form(const json::Value& schema, const json::Value& value) {
  if (const json::Value* options = schema.find("anyOf")) {
    for (const json::Value& option : options->array()) {
      if (auto written = in_strict_form(option, value)) return written;
    }
    return std::nullopt;
  }
  json::Value written = value;
  const json::Value* declared = schema.find("properties");
  if (declared != nullptr && declared->find("json_text") != nullptr) {
    written = json::Object{{"json_text", json::canonical(value)}};
  } else if (declared != nullptr && value.is_object()) {
    for (const json::Member& member : declared->object()) {
      const json::Value* given = value.find(member.name);
      const auto inner = given != nullptr ? in_strict_form(member.value, *given) : json::Value();
      if (!inner) return std::nullopt;
      written.object().set(member.name, *inner);
    }
  } else if (schema.find("items") != nullptr && value.is_array()) {
    for (json::Value& item : written.array()) {
      const auto inner = in_strict_form(schema.at("items"), item);
      if (!inner) return std::nullopt;
      item = *inner;
    }
  }
  const bool fits = Schema::compile(schema, Mode::standard, "the tool").validate(written).empty();
  return fits ? std::optional(written) : std::nullopt;
}

TEST_CASE("a tool's parameters follow the providers' rules, and good arguments survive them") {
  int tried = 0;
  CHECK(rc::check([&](std::uint64_t seed) {
    Random random(seed);
    const Schema schema = load(random.schema(3));
    const json::Value plain = tool_parameters(schema);
    const json::Value strict = tool_parameters(schema, ToolForm::strict);
    ToolRules::check(plain, ToolForm::plain);
    ToolRules::check(strict, ToolForm::strict);
    const Schema shown = Schema::compile(plain, Mode::standard, "the tool");
    for (int i = 0; i < 40; ++i) {
      const json::Value value = J(random.value(2));
      if (!value.is_object() || !schema.validate(value).empty()) continue;
      RC_LOG() << json::canonical(schema.to_json()) << json::canonical(value) << "\n";
      RC_ASSERT(shown.validate(value).empty());
      RC_ASSERT(arguments_from_model(schema, value) == value);
      if (!schema.validate(json::canonical(value)).empty()) {
        RC_ASSERT(arguments_from_model(schema, json::canonical(value)) == value);
      }
      if (testing::contains(json::canonical(value), "null")) continue;
      if (const auto sent = in_strict_form(strict, value)) {
        RC_ASSERT(arguments_from_model(schema, *sent, ToolForm::strict) == value);
        ++tried;
      }
    }
  }));
  CHECK(tried > 50);
}

}  // namespace
}  // namespace wg::schema
