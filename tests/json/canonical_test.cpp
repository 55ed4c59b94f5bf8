#include "json/canonical.hpp"

#include <rapidcheck.h>

#include <bit>
#include <cmath>
#include <random>

#include "json/parse.hpp"
#include "support/testing.hpp"

namespace wg::json {
namespace {

// RFC 8785 reads each number as a double, where Writgate refuses one that this would change.
Value rounded_to_doubles(const Value& value) {
  if (value.is_number()) return *Decimal::from_double(value.number().to_double());
  Value copy = value;
  if (value.is_array()) {
    for (Value& item : copy.array()) item = rounded_to_doubles(item);
  } else if (value.is_object()) {
    for (const Member& member : value.object()) {
      copy.object().set(member.name, rounded_to_doubles(member.value));
    }
  }
  return copy;
}

Value random_value(std::mt19937_64& random, int depth) {
  const auto text = [&] {
    const std::vector<std::string> pieces{"a", "\"", "\\", {'\0'}, "\n", "é", "\uff61", "😀"};
    std::string out;
    for (auto count = random() % 4; count > 0; --count) out += pieces[random() % pieces.size()];
    return out;
  };
  const auto choice = random() % (depth > 0 ? 6 : 4);
  if (choice == 0) return nullptr;
  if (choice == 1) return random() % 2 == 0;
  if (choice == 2) return Decimal::from_double(std::bit_cast<double>(random())).value_or(Decimal());
  if (choice == 3) return text();
  Array items;
  Object members;
  for (auto count = random() % 5; count > 0; --count) {
    items.push_back(random_value(random, depth - 1));
    members.set(text(), items.back());
  }
  return choice == 4 ? Value(items) : Value(members);
}

VECTOR_TEST("the RFC 8785 vectors") {
  const std::string folder = testing::vectors("rfc8785-jcs/testdata");
  for (const char* name : {"arrays", "french", "structures", "unicode", "values", "weird"}) {
    const Value input = parse(testing::slurp(fmt::format("{}/input/{}.json", folder, name)), name);
    CHECK(canonical(rounded_to_doubles(input)) ==
          testing::slurp(fmt::format("{}/output/{}.json", folder, name)));
  }
}

TEST_CASE("members are ordered by UTF-16 code unit") {
  CHECK(canonical(testing::J(R"({"\uff61":1,"\ud83d\ude00":2,"z":3,"":4})")) ==
        "{\"\":4,\"z\":3,\"😀\":2,\"\uff61\":1}");
}

TEST_CASE("numbers are laid out as ECMAScript does") {
  CHECK(canonical(testing::J("[1e21, 1e20, 0.000001, 1e-7, -0, 4.50, -12.5e-8, 123e19]")) ==
        "[1e+21,100000000000000000000,0.000001,1e-7,0,4.5,-1.25e-7,1.23e+21]");
}

TEST_CASE("canonical text parses strictly, back to its value") {
  CHECK(rc::check([](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    const Value value = random_value(random, 4);
    RC_ASSERT(parse(canonical(value), "value", {.portable_numbers = true}) == value);
  }));
}

}  // namespace
}  // namespace wg::json
