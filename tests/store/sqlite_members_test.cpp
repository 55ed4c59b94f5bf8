#include <rapidcheck.h>

#include "json/canonical.hpp"
#include "store/members.hpp"
#include "store/store.hpp"
#include "support/testing.hpp"

namespace wg::store {
namespace {

std::string text_like_json() {
  std::string text;
  for (int count = *rc::gen::inRange(0, 6); count > 0; --count) {
    text += *rc::gen::element("\"", "\\", "{", "}", "[", ":", ",", "agent", "\n", "é");
  }
  return text;
}

json::Object object_of_any_members(int depth) {
  json::Object object;
  for (int count = *rc::gen::inRange(0, 8); count > 0; --count) {
    json::Value value = text_like_json();
    const int kind = depth < 2 ? *rc::gen::element(0, 0, 1, 2, 3) : 0;
    if (kind == 1) value = object_of_any_members(depth + 1);
    if (kind == 2) value = json::Array{"agent", value};
    if (kind == 3) value = true;
    object.set(*rc::gen::arbitrary<bool>() ? std::string(*rc::gen::elementOf(kIndexedMembers))
                                           : text_like_json(),
               value);
  }
  return object;
}

TEST_CASE("a line's indexed members are its own strings, whatever else it holds") {
  CHECK(rc::check([] {
    const json::Value body = object_of_any_members(0);
    Members wanted;
    for (const std::string_view name : kIndexedMembers) {
      const json::Value* value = body.find(name);
      if (value != nullptr && value->is_string()) wanted.emplace_back(name, value->string());
    }
    RC_ASSERT(indexed_members(json::canonical(body)) == wanted);
  }));
  CHECK(indexed_members(R"({ "\u006bey" : "k" })") == Members{{"key", "k"}});
  for (const char* line : {"", "{:\"\"}", R"(["key":"k"])", R"({"key":"k")", R"({"key":"\x"})"}) {
    CHECK(indexed_members(line).empty());
  }
}

TEST_CASE("a line is found by each of its reasons, and by no other text") {
  CHECK(
      indexed_members(R"({"public":{"reasons":[{"code":"x"}],"rule":"y"},)"
                      R"("reasons":[{"code":"a","rule":"b"},{"code":"c"}],"z":[{"code":"d"}]})") ==
      Members{{"reason", "a"}, {"reason", "b"}, {"reason", "c"}});
  CHECK(indexed_members(R"({"refusals":{"a":1,"b":2},"rule":"c","type":"summary"})") ==
        Members{{"reason", "a"}, {"reason", "b"}, {"reason", "c"}, {"type", "summary"}});
}

}  // namespace
}  // namespace wg::store
