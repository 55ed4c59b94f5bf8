#include "cel/fixture.hpp"

namespace wg::cel::fixture {
namespace {

TEST_CASE("a slip is marked, with a suggestion") {
  CHECK(faults("args.amout > 5") ==
        R"([amout] "args" has no field "amout"; did you mean "amount"?)");
  CHECK(faults("amount > 5") == R"([amount] unknown name "amount"; did you mean "args.amount"?)");
  CHECK_CONTAINS(faults("has(args.regoin)"), R"(did you mean "region"?)");
  CHECK_CONTAINS(faults("celing"), R"(did you mean "ceiling"?)");
  CHECK_CONTAINS(faults("caps.smal"),
                 R"([smal] this map has no key "smal"; did you mean "small"?)");
  CHECK_CONTAINS(faults("agent.startswith('a')"), R"(did you mean "startsWith"?)");
  CHECK_CONTAINS(faults("abs(args.amount)"), "write math.abs(n)");
  CHECK_CONTAINS(faults("agent.contains(1)"), "use string.contains(string)");
  CHECK_CONTAINS(faults("area.contains('FR')"), "write item in list");
  CHECK_CONTAINS(faults("args.flag == True"), R"(did you mean "true"?)");
}

TEST_CASE("every mistake is reported once, in source order") {
  const Compiled found =
      compiled("args.amout + 1 > 2 && agent.matches('(') && agent > 1 && nwo > now");
  REQUIRE(found.diagnostics.size() == 4);
  CHECK_FALSE(found.program);
  CHECK_CONTAINS(found.diagnostics[1].message, "not an RE2 pattern");
  CHECK(found.diagnostics[2].message == "> does not apply to string and int");
}

TEST_CASE("the result has the type that is expected") {
  CHECK_CONTAINS(faults("args.amount", Expect::boolean), "expected a bool");
  CHECK_CONTAINS(faults("args.items", Expect::json), "expected a scalar");
  CHECK(faults("[agent, args.text]", Expect::json).empty());
}

TEST_CASE("a syntax error says what to write") {
  CHECK(faults("agent = 'a'") == R"([=] unexpected "="; compare with ==)");
  CHECK_CONTAINS(faults("args.flag and args.flag"), "write &&");
  CHECK_CONTAINS(faults("agent == “a”"), "use straight quotes");
  CHECK_CONTAINS(faults("agent == 'a"), "['] this string is never closed");
  CHECK_CONTAINS(faults("agent.matches('\\d')"), "raw string");
  CHECK_CONTAINS(faults("'\\ud800'"), "not a valid escape");
  CHECK_CONTAINS(faults("now - args.when > 24h"), "[24h] \"24h\" is not a number");
  CHECK_CONTAINS(faults("args.amount >"), "[>] expected a value after this");
  CHECK_CONTAINS(faults(" // nothing"), "empty");
  CHECK_CONTAINS(faults("'\xff'"), "not valid UTF-8");
}

TEST_CASE("a constant that can never work is found at compile time") {
  CHECK_CONTAINS(faults("args.wait > duration('1d')"), "[duration('1d')] a duration is not");
  CHECK_CONTAINS(faults("now > timestamp('2027-02-30T00:00:00Z')"), "does not exist");
  CHECK_CONTAINS(faults("now.getHours('Europe/Pariss')"), "unknown time zone");
  CHECK_CONTAINS(faults("{'a': 1, 'a': 2}"), "repeats a key");
  CHECK_CONTAINS(faults("agent in ['FR', false]"), "[false] this list mixes string and bool");
}

TEST_CASE("a constant needs a usable name and one type") {
  Constants constants;
  CHECK_FALSE(constants.define("tiers", testing::J(R"([{"a": 1, "b": ""}, {"a": 0.5, "b": ""}])")));
  CHECK_CONTAINS(constants.define("tiers", 1).value(), "twice");
  CHECK_CONTAINS(constants.define("max-refund", 1).value(), "cannot name");
  CHECK_CONTAINS(constants.define("in", 1).value(), "reserved");
  CHECK_CONTAINS(constants.define("mixed", testing::J(R"([1, "a"])")).value(), "mixes");
}

}  // namespace
}  // namespace wg::cel::fixture
