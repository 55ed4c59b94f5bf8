#include <rapidcheck.h>

#include "cel/fixture.hpp"

namespace wg::cel::fixture {
namespace {

constexpr std::string_view kTooManySteps = "error: the expression takes too many steps";

std::string with_counts(std::size_t count) {
  return R"({"counts": [)" + repeated("1,", count - 1) + "1]}";
}

TEST_CASE("loops are bounded by steps, and nothing passes over the bound") {
  const std::string pairs = "args.counts.all(a, args.counts.all(b, a == b))";
  CHECK(result(pairs, with_counts(200)) == "true");
  CHECK(result(pairs + " || true", with_counts(2000)) == kTooManySteps);
}

TEST_CASE("memory and work on strings count as steps") {
  const std::string args = R"({"text": ")" + repeated("a", 100'000) + "\"}";
  for (const std::string& source : {
           "[args.text]" + repeated(".map(s, s + s)", 40),
           "[[args.text]]" + repeated(".map(l, [l, l])", 40),
           std::string("args.text.replace('a', args.text)"),
           std::string("args.text.split('').join(args.text)"),
           std::string("args.text.split('').all(c, args.text.contains(c))"),
           std::string("args.text.matches('(a|b|ab){500}c')"),
           std::string("'a'.matches(args.text)"),
           std::string("args.text.findAll('a*b|a')"),
           std::string("lists.range(9223372036854775807)"),
           std::string("lists.range(size(args.text)).distinct()"),
           std::string("cel.bind(l, lists.range(9000), sets.equivalent(l, l))"),
           std::string("lists.range(900).map(i, args.text).sort()"),
           std::string("lists.range(900).map(i, args.text).max()"),
           std::string("lists.range(900).all(i, isURL(args.text) || true)"),
           std::string("cel.bind(l, lists.range(9000), l.map(i, l).flatten())"),
           "cel.bind(s, args.text, " + repeated("cel.bind(s, s + s, ", 40) + "s" +
               repeated(")", 41),
       }) {
    CHECK_MESSAGE(result(source, args) == kTooManySteps, source);
  }
  CHECK(result("args.text.matches('^(a+)+b$')", args) == "false");
}

TEST_CASE("size and depth are refused past their limits") {
  CHECK_CONTAINS(faults("'" + repeated("a", kMaxSourceBytes) + "'"), "longer than 65536 bytes");
  for (const char* opener : {"(", "[", "{1:", "!", "-", "f(", "a?b:", "1+", "a.", "a[", "a.b()."}) {
    CHECK_CONTAINS(faults(repeated(opener, 10'000) + "a"), "more than 100 levels deep");
  }
  const std::string deepen = ".map(x, " + repeated("[", 40) + "x" + repeated("]", 40) + ")";
  CHECK_CONTAINS(faults("[1]" + repeated(deepen, 30)), "more than 100 levels deep");
  CHECK(result(repeated("[1].all(x, ", 98) + "true" + repeated(")", 98)) == "true");
  CHECK(result(repeated("[1].all(i, x, ", 98) + "true" + repeated(")", 98)) == "true");
  CHECK(result(repeated("agent == 'x' || ", 3000) + "true") == "true");
}

TEST_CASE("any run of tokens gives a program or a diagnostic inside the source") {
  const std::vector<std::string> words{
      "args",       ".amount",     ".items",    ".labels", ".region",     ".extras",
      ".a",         "agent",       "now",       "caps",    "x",           "(",
      ")",          "[",           "]",         "{",       "}",           "[]",
      "{}",         ",",           ":",         "?",       "!",           "-",
      "+",          "/",           "==",        "<",       " in ",        "&&",
      "1",          "0.5",         "2u",        "'a'",     "null",        "true",
      "has(",       ".all(x,",     ".map(x,",   "size(",   "math.least(", ".sum()",
      "'\\",        "`",           ".?a",       "[?",      ".?region",    ".orValue(",
      ".first()",   "cel.bind(x,", ".all(x,y,", ".sort()", ".flatten()",  "optional.of(",
      ".optMap(x,", ".hasValue()"};
  CHECK(rc::check([&] {
    for (int i = 0; i < 20; ++i) {
      std::string source;
      for (int n = *rc::gen::inRange(1, 9); n > 0; --n) source += *rc::gen::elementOf(words);
      const Compiled found = compiled(source);
      RC_ASSERT(found.program.has_value() == found.diagnostics.empty());
      for (const Diagnostic& fault : found.diagnostics) {
        RC_ASSERT(fault.offset + fault.length <= source.size());
      }
      if (found.program) RC_ASSERT(result(found.program->normalized()) == result(source));
    }
  }));
}

}  // namespace
}  // namespace wg::cel::fixture
