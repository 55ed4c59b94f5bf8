#include "cel/fixture.hpp"

namespace wg::cel::fixture {
namespace {

TEST_CASE("arithmetic on arguments is exact") {
  CHECK(result("args.amount + args.other <= 0.3", R"({"amount": 0.1, "other": 0.2})") == "true");
  CHECK(result("args.amount + 1", R"({"amount": 49649733057})") == "49649733058");
  CHECK(result("args.amount / 3", R"({"amount": 2})") == "0.666666666666666667");
  CHECK(result("args.amount % 0.05", R"({"amount": -1.27})") == "-0.02");
  CHECK(result("args.items.map(i, i.price).sum()",
               R"({"items": [{"price": 0.1}, {"price": 0.2}]})") == "0.3");
}

TEST_CASE("a literal that meets a decimal is read from its digits, wherever it stands") {
  for (const char* source : {
           "args.amount == 0.1 + 0.2",
           "-args.amount == -(0.1 + 0.2)",
           "args.amount * (1 + 0.1) == 0.33",
           "args.amount == 3 * 0.1",
           "args.amount < 0.30000000000000000001",
           "args.amount in [1, 0.1 + 0.2]",
           "args.amount in [0.5] + [0.1 + 0.2]",
           "args.amount == (args.flag ? 0.1 + 0.2 : 0.5)",
           "args.amount == {'a': 0.1 + 0.2}[args.text]",
           "args.amount == {'a': [0.1 + 0.2]}.a[0]",
           "args.amount == decimal(0.1 + 0.2)",
           "args.amount == math.greatest(0.1 + 0.2, 0.1)",
           "args.amount == args.count * 0.1",
           "args.amount == rate + 0.2",
           "[args.amount] == [0.1 + 0.2]",
       }) {
    CAPTURE(source);
    CHECK(result(source, R"({"amount": 0.3, "flag": true, "text": "a", "count": 3})") == "true");
  }
}

TEST_CASE("what would not be exact does not compile") {
  CHECK_CONTAINS(faults("args.amount < double(args.count)"), "a double is not exact");
  CHECK_CONTAINS(faults("[0.1, 0.2].exists(x, args.amount < x)"), "a double is not exact");
  CHECK_CONTAINS(faults("args.amount < 1 / 2"), "[1 / 2] this divides ints");
  CHECK_CONTAINS(faults("args.amount < 5 + ceiling / 3"), "[ceiling / 3] this divides ints");
  CHECK_CONTAINS(faults("args.amount * (args.count * (1 / 2))"), "this divides ints");
  CHECK_CONTAINS(faults("args.amount < 0." + repeated("1", 39)), "38 significant digits");
  CHECK(result("args.amount < ceiling / 2", R"({"amount": 99})") == "true");
  CHECK(result("args.count / 2", R"({"count": 3})") == "1");
}

TEST_CASE("ints mix with decimals") {
  CHECK(result("args.amount in args.counts", R"({"amount": 2.0, "counts": [1, 2]})") == "true");
  CHECK(result("args.count > args.amount",
               R"({"count": 9007199254740993, "amount": 9007199254740992.5})") == "true");
  CHECK(result("(args.flag ? args.count : args.amount) / 2", R"({"flag": true, "count": 3})") ==
        "1.5");
  CHECK(result("int(args.amount)", R"({"amount": -2.9})") == "-2");
}

TEST_CASE("overflow and division by zero are errors, which no negation turns into an answer") {
  CHECK(result("!(args.count + 1 > 0)", R"({"count": 9223372036854775807})") ==
        "error: a whole number overflows");
  CHECK(result("1 / args.amount > 2", R"({"amount": 0})") == "error: division by zero");
  CHECK_CONTAINS(result("args.amount + 1 > 0", R"({"amount": 1e60})"),
                 "error: a decimal overflows");
  CHECK_CONTAINS(result("args.count > 0", R"({"count": 18446744073709551616})"),
                 "error: an input is not a whole");
}

TEST_CASE("a result expected as a decimal takes ints and literals") {
  CHECK(program("49.99", Expect::decimal).decimal({}).value == Decimal::parse("49.99"));
  CHECK(program("0.1 + 0.2", Expect::decimal).decimal({}).value == Decimal::parse("0.3"));
  CHECK(program("ceiling", Expect::decimal).decimal({}).value == Decimal(200));
  CHECK_CONTAINS(faults("args.text", Expect::decimal), "expected an exact number, found string");
}

}  // namespace
}  // namespace wg::cel::fixture
