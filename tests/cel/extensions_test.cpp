#include "cel/fixture.hpp"

namespace wg::cel::fixture {
namespace {

constexpr std::string_view kOrder = R"({"amount": 0.3, "count": 18446744073709551615,
    "counts": [3, 1, 3, 2], "day": "2027-06-30", "text": "2027-06-30", "gift": null, "flag": true,
    "items": [{"price": 2.5, "note": "b"}, {"price": 1}], "labels": {"a": "x", "b": "y"}})";

void check_true(std::initializer_list<const char*> sources) {
  for (const char* source : sources) {
    CAPTURE(source);
    CHECK(result(source, kOrder) == "true");
    CHECK(result(program(source).normalized(), kOrder) == "true");
  }
}

TEST_CASE("optionals need no guard, and keep decimals exact") {
  check_true({
      "args.?gift.note.orValue('none') == 'none' && !has(args.?gift.note)",
      "args.?gift.price.orValue(0.1) + 0.2 == args.amount",
      "{'a': 0.1}[?agent].orValue(0.3) == args.amount",
      "args.items[?0].note.hasValue('b') && !args.items[?2].hasValue()",
      "!args.counts[?-1].hasValue() && args.counts.last().value() == 2",
      "args.items.map(i, i.?note).unwrapOpt() == ['b']",
      "{?'r': args.?region, ?'a': args.labels.?a} == {'a': 'x'} && [?args.?gift.price] == []",
      "optional.of(args.?region).hasValue() && !optional.of(args.?region).value().hasValue()",
      "optional.of(args.?region) != optional.none()",
      "!has(args.?gift.note) || args.gift.note == ''",
      "args.?amount.orValue(1 / (size(agent) - 13)) > 0",
  });
  CHECK(result("args.?region.value()") == "error: an optional has no value");
  CHECK_CONTAINS(faults("args.?region", Expect::json), "expected a scalar");
}

TEST_CASE("comprehensions, bindings, lists and sets") {
  check_true({
      "args.counts.exists(i, n, i == 3 && n == 2) && args.labels.all(k, v, k < v)",
      "args.labels.transformMapEntry(k, v, k != 'a', {v: k}) == {'y': 'b'}",
      "args.counts.transformMap(i, n, n > 2, n * i) == {0: 0, 2: 6}",
      "cel.bind(n, size(args.counts), cel.bind(n, n + 1, n) + n) == 9",
      "cel.bind(n, args.counts[9], args.flag || n > 0)",
      "args.counts.distinct() == [3, 1, 2] && args.counts.sort() == [1, 2, 3, 3]",
      "args.counts.reverse().slice(1, 3) == [3, 1] && !args.counts.isSorted()",
      "args.items.sortBy(i, i.price).map(i, i.price) == [1, 2.5]",
      "[[[1], [2]], [[3]]].flatten() == [[1], [2], [3]] && [[[1]], [[2]]].flatten(5) == [1, 2]",
      "args.counts.min() == 1 && area.max() == 'FR' && args.counts.lastIndexOf(3) == 2",
      "sets.contains(args.counts, [1.0, 2]) && !sets.contains([1], args.counts)",
      "sets.equivalent(args.counts, [1, 2, 3]) && !sets.intersects(area, [])",
      "args.counts.hasOnly(lists.range(4)) && !args.counts.hasExactly(lists.range(4))",
      "args.items.filter(i, has(i.note)).sortBy(i, i.note).map(j, j.note) == ['b']",
      "'a1b22'.findAll('[0-9]*') == ['', '1', '22'] && 'é1'.find('x') == ''",
      "'é'.findAll(r'\\B') == ['', '']",
      "args.text.findAll('[0-9]+', 2) == ['2027', '06']",
  });
  for (const char* source :
       {"args.items.filter(i, !has(i.note)).map(i, i.note)",
        "args.items.filter(i, has(i.note)).map(i, args.items[0]).map(i, i.note)",
        "args.items.filter(i, has(i.note)).map(i, args.items.map(i, i.note))"}) {
    CHECK_CONTAINS(faults(source), "may be absent");
  }
  CHECK_CONTAINS(result("args.counts.transformMapEntry(i, n, {n: i})", kOrder), "repeats a key");
}

TEST_CASE("addresses and URLs") {
  check_true({
      "cidr('10.0.0.0/8').containsIP('10.255.0.1') && !cidr('10.0.0.0/8').containsIP('11.0.0.0')",
      "!cidr('::/0').containsIP('10.0.0.1') && cidr('0.0.0.0/0').containsCIDR('10.0.0.0/8')",
      "!cidr('10.0.0.0/9').containsCIDR('10.0.0.0/8')",
      "string(cidr('10.1.2.3/16').masked()) == '10.1.0.0/16'",
      "string(ip('1:0:0:2:0:0:3:A')) == '1::2:0:0:3:a' && !ip.isCanonical('::0001')",
      "!isIP('010.0.0.1') && !isIP('::ffff:1.2.3.4') && !isIP('fe80::1%0') && !isIP('::1\\x00')",
      "!isCIDR('10.0.0.0/08') && !isCIDR('10.0.0.0/33') && ip('::1').isLoopback()",
      "url('HTTPS://a.com@b.com:80/a b?k=1&k=%32#f').getHostname() == 'b.com'",
      "url('https://[::1]:80/a b').getEscapedPath() == '/a%20b'",
      "url('/?k=1&k=%32+&e#f').getQuery() == {'k': ['1', '2 '], 'e': ['']}",
      "!isURL('example.com') && !isURL('https://a.com\\\\@b.com/') && !isURL('https://a:b:c/')",
  });
}

TEST_CASE("a date is a timestamp, and no other string without a time is") {
  check_true({"timestamp(args.day) == timestamp('2027-06-30T00:00:00Z')",
              "timestamp(args.?day.orValue('2000-01-01')) > timestamp('2027-06-29')"});
  CHECK_CONTAINS(result("timestamp(args.text)", kOrder), "error: a timestamp is not written");
}

TEST_CASE("an int above 2^63 is exact") {
  check_true({
      "args.count == 18446744073709551615 && args.count != 18446744073709551614",
      "args.count - 1 == 18446744073709551614 && args.count % 10 == 5 && args.count / 2 > 0",
      "uint(args.count) == 18446744073709551615u && string(args.count) == '18446744073709551615'",
      "{18446744073709551615: true, 1: false}[args.count] && !args.counts[?args.count].hasValue()",
      "math.abs(args.count) == [args.count, 0].sum() && [args.count, 1].sort()[0] == 1",
  });
  for (const char* source : {"args.count + 1", "-args.count", "args.count * args.count",
                             "agent.charAt(args.count)", "timestamp(args.count)"}) {
    CHECK_CONTAINS(result(source, kOrder), "error: ");
  }
}

TEST_CASE("what always fails is refused, unless the policy is stored or constants rule it out") {
  for (const char* source :
       {"args.counts[-1]", "area[2]", "args.amount / 0", "args.count % (1 - 1)",
        "args.flag || int('x') > 0", "agent.substring(2, 1)", "caps['none']",
        "args.counts.slice(-1, 1)", "ip('1.2.3')", "url('a')", "{}[agent]"}) {
    CHECK_CONTAINS(faults(source), "this always fails");
    CHECK(compiled(source, Expect::anything, Origin::stored).program);
  }
  check_true({"size(area) < 3 || area[2] == ''", "(ceiling > 200 ? 1 / (ceiling - 200) : 0) == 0"});
}

TEST_CASE("a constant may have the name of a library") {
  for (const char* name : {"cel", "sets", "lists", "optional", "ip", "url", "optional_type"}) {
    auto constants = std::make_shared<Constants>();
    REQUIRE_FALSE(constants->define(name, "abc"));
    REQUIRE_FALSE(constants->define("net", json::Object{{"IP", 1}}));
    const std::string source = fmt::format(
        "{0}.contains('b') && {0}.size() == 3 && net.IP == 1 && sets.contains([1], [1]) && "
        "cel.bind(x, lists.range(1), optional.of(x).hasValue())",
        name);
    CHECK(compile(source, Environment(constants), Expect::boolean)
              .program.value()
              .boolean({})
              .value == true);
  }
}

}  // namespace
}  // namespace wg::cel::fixture
