#include <array>
#include <atomic>
#include <thread>

#include "cel/fixture.hpp"
#include "cel/tree.hpp"

namespace wg::cel::fixture {
namespace {

// Stored counters are known by these texts.
TEST_CASE("the normalised text ignores spacing, quotes and spare parentheses") {
  const auto normal = [](std::string_view source) { return program(source).normalized(); };
  CHECK(normal(" ( args . amount ) // why\r\n") == "args.amount");
  CHECK(normal("args.amount+((2*0.50))-(0x10)") == "(args.amount + (2 * 0.5)) - 16");
  CHECK(normal("args.amount-(1e2- -(1))") == "args.amount - (100.0 - -1)");
  CHECK(normal("true&&(false&&(agent in['a',r'''\\''',]))") ==
        R"(true && false && (agent in ["a", "\\"]))");
  CHECK(normal("!(args.flag)?{'a':ceiling}.a:size(b'a')") ==
        R"(!args.flag ? {"a": ceiling}.a : size(b"\x61"))");
  CHECK(normal("(args.`text`+args.`content-type`).trim( )") ==
        "(args.text + args.`content-type`).trim()");
}

TEST_CASE("a program lists the paths that it reads") {
  CHECK(program("has(args.gift) && args.gift.price > args.count && args.items.all(i, i.price > 0 "
                "&& agent != '')")
            .paths() == std::vector<Path>{{"agent"},
                                          {"args", "count"},
                                          {"args", "gift"},
                                          {"args", "gift", "price"},
                                          {"args", "items"}});
}

TEST_CASE("maps are gone through in one order, wherever they come from") {
  CHECK(result("{'b': 1, 'é': 2, 'a': 3}.map(k, k)") == R"(["a","b","é"])");
  CHECK(result("{3: 0, -1: 0}.map(k, k)") == "[-1,3]");
  CHECK(result("args.labels == {'😀': 'x', '\\uffff': 'y'} && args.labels['\\uffff'] == 'y'",
               R"({"labels": {"\uffff": "y", "😀": "x"}})") == "true");
}

TEST_CASE("optional counts and positions in strings") {
  CHECK(result("'é,b,c'.split(',', 2)") == R"(["é","b,c"])");
  CHECK(result("'aaa'.replace('a', 'é', 2)") == R"("ééa")");
  CHECK(result("['éaéa'.indexOf('a', 2), 'éaéa'.lastIndexOf('a', 2)]") == "[3,1]");
  CHECK(result("'\\u00a0 a\\u2003'.trim()") == R"("a")");
  CHECK_CONTAINS(result("agent.substring(99)"), "error: a position");
}

TEST_CASE("many threads share a program") {
  const Program rule = program(
      "args.counts.map(n, string(n)).exists(s, s.matches('^7$')) && now.getHours('Asia/Tokyo') == "
      "9");
  std::atomic<int> right = 0;
  std::array<std::thread, 4> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 100; ++i) {
        const json::Value args = json::Object{{"counts", json::Array{1, i}}};
        const std::array<Input, 3> inputs{&args, {}, Time()};
        if (rule.boolean(inputs).value == (i == 7)) ++right;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 400);
}

}  // namespace
}  // namespace wg::cel::fixture
