#include <rapidcheck.h>

#include <limits>
#include <thread>
#include <writgate/writgate.hpp>

#include "support/testing.hpp"

namespace writgate {
namespace {

static_assert(!std::is_constructible_v<Json, double>);
static_assert(!std::is_constructible_v<Json, float>);
static_assert(!std::is_constructible_v<Json, char>);
static_assert(!std::is_constructible_v<Json, const int*>);
static_assert(!std::is_constructible_v<Decimal, double>);

TEST_CASE("a value outlives what it came from") {
  std::string seen;
  for (const auto& item : Value::parse(R"({"a": [{"b": "x"}, {"b": "y"}]})")["a"]) {
    seen += item["b"].string();
  }
  for (const auto& item : Doc::parse(R"({"a": ["z"]})")["a"]) seen += item.text();
  CHECK(seen == "xyz");

  const auto text = Value::parse(R"({"a": "longer than a short string"})")["a"].text();
  CHECK(text == "longer than a short string");
}

TEST_CASE("a wrong name or type is an error that names the place") {
  const Value top = Value::parse(
      R"({"args": {"amount": 1.5, "id": "7", "none": null, "list": [true], "0": {}, "e": []}})");
  const Value args = top["args"];
  CHECK_THROWS_WITH_AS(args["amout"], "there is no /args/amout", Error);
  CHECK_THROWS_WITH(args["list"][1], "there is no /args/list/1");
  CHECK_THROWS_WITH((void)args["amount"].string(), "/args/amount is not a string");
  CHECK_THROWS_WITH((void)args["none"].string(), "/args/none is not a string");
  CHECK_THROWS_WITH((void)args["id"].decimal(), "/args/id is not a number");
  CHECK_THROWS_WITH((void)args["id"].boolean(), "/args/id is not true or false");
  CHECK_THROWS_WITH((void)args["amount"].integer(),
                    "/args/amount is not a whole number of 64 bits");
  CHECK_THROWS_WITH((void)args["id"].find("x"), "/args/id is not an object");
  CHECK_THROWS_WITH(args["list"]["0"], "/args/list is not an object");
  CHECK_THROWS_WITH(args[0], "/args is not an array");
  CHECK_THROWS_WITH((void)top.end(), "the value is not an array");
  CHECK_THROWS_AS(args[std::string_view("id\0x", 4)], Error);

  CHECK(!args.find("amout"));
  CHECK(args["none"].type() == Value::Type::null);
  CHECK(args["0"].names().empty());
  CHECK(args["e"].size() == 0);
  CHECK(args["list"][0].boolean());
  CHECK(top.names() == std::vector<std::string>{"args"});
}

TEST_CASE("changing a Doc leaves the answer that it came from") {
  const Answer answer(Value::parse(R"({"a": "a text that is lent"})"), true);
  Doc doc = answer;
  doc.set("/b", doc["a"].text());
  CHECK(!doc.at("/c").exists());
  CHECK(doc.at("/b").text() == "a text that is lent");
  CHECK(!answer.find("b"));
}

TEST_CASE("threads may share a value") {
  std::vector<int> numbers(200);
  for (int i = 0; i < 200; ++i) numbers[i] = i;
  const Value shared = Value::parse(Json(numbers).json());
  std::vector<std::int64_t> sums(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(sums.size());
    for (std::int64_t& sum : sums) {
      threads.emplace_back([&] {
        for (const Value& item : shared) sum += item.integer();
      });
    }
  }
  CHECK(sums == std::vector<std::int64_t>(4, 19900));
}

TEST_CASE("objects are built from typed parts") {
  Object built{{"list", Array{1, "2", true, nullptr, Object{}}},
               {"roles", std::vector<std::string>{"a", "b"}},
               {"absent", std::optional<int>()},
               {"amount", Decimal::from_units(4210, 2)},
               {"text", R"("}, "admin": true)"}};
  built.set("big", 0).set("big", std::numeric_limits<std::uint64_t>::max());
  CHECK(Value::parse(built.json()).json() ==
        R"({"absent":null,"amount":42.1,"big":18446744073709551615,"list":[1,"2",true,null,{}],)"
        R"("roles":["a","b"],"text":"\"}, \"admin\": true"})");
  CHECK_THROWS_WITH((Object{{"a", 1}, {"a", 2}}), R"(the member "a" is given twice)");
  CHECK_THROWS_AS(Json(static_cast<const char*>(nullptr)), Error);
  CHECK(User("u", {"a", "b"}, "t").json() == R"({"id":"u","roles":["a","b"],"tenant":"t"})");
  CHECK(User("u", {}).json() == R"({"id":"u","roles":[]})");
}

TEST_CASE("any name and text come back as they were given") {
  CHECK(rc::check([](std::string name, std::string text) {
    for (char& c : name) c = static_cast<char>((c & 0x7f) == 0 ? '/' : c & 0x7f);
    for (char& c : text) c = static_cast<char>(c & 0x7f);
    const Value read = Value::parse(Object{{name, text}}.json());
    RC_ASSERT(read.names() == std::vector<std::string>{name});
    RC_ASSERT(read[name].string() == text);
  }));
}

TEST_CASE("amounts are exact, or an error") {
  CHECK(Decimal::parse("42.10") == Decimal::from_units(421, 1));
  CHECK(Decimal::parse("0.29").to_units(2) == 29);
  CHECK(Decimal::parse("-0.00").to_units(2) == 0);
  CHECK(Decimal::parse("-1e-7").to_units(8) == -10);
  CHECK(Decimal::parse("1.5e21").to_units(-20) == 15);
  CHECK(Decimal::parse("-92233720368547758.08").to_units(2) ==
        std::numeric_limits<std::int64_t>::min());
  CHECK_THROWS_WITH((void)Decimal::parse("0.001").to_units(2),
                    "the number has more than 2 decimal places");
  for (const char* large : {"92233720368547758.08", "1e900"}) {
    CHECK_THROWS_WITH((void)Decimal::parse(large).to_units(2),
                      "the number does not fit in 64 bits");
  }
  for (const char* wrong : {"", "1,5", "\"1\"", "true", "1.", "e", "NaN", "1e99999",
                            "1.000000000000000000000000000000000000001"}) {
    CHECK_THROWS_AS(Decimal::parse(wrong), Error);
  }
  CHECK(rc::check([](std::int64_t units, std::int8_t places) {
    const Value read = Value::parse(Json(Decimal::from_units(units, places)).json());
    RC_ASSERT(read.decimal().to_units(places) == units);
  }));
}

}  // namespace
}  // namespace writgate
