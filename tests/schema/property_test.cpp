#include <rapidcheck.h>

#include <array>
#include <random>

#include "json/canonical.hpp"
#include "schemas.hpp"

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

}  // namespace
}  // namespace wg::schema
