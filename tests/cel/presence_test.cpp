#include "cel/fixture.hpp"

namespace wg::cel::fixture {
namespace {

TEST_CASE("an optional or nullable field is read only where has() has passed") {
  CHECK(faults("args.region != 'eu'") ==
        R"([args.region] "args.region" may be absent; test has(args.region) first)");
  CHECK_CONTAINS(faults("args.coupon == 'x'"), "may be null");
  for (const char* source : {
           "has(args.region) && args.region != 'eu'",
           "!has(args.region) || args.region != 'eu'",
           "has(args.region) ? args.region : 'eu'",
           "!has(args.region) ? 'eu' : args['region']",
           "!(!has(args.region) || args.flag) && args.region == 'eu'",
           "has(args.gift) && has(args.gift.note) && args.gift.note == ''",
           "has(args.region) && area.exists(a, a == args.region)",
           "args.items.all(i, !has(i.note) || i.note != '')",
           "args.items.map(i, has(i.note), i.note)",
           "has(args.items[0].note) && args.items[0].note == ''",
           "args.coupon != null && args.coupon == 'x'",
           "null == args.coupon || args.coupon == 'x'",
       }) {
    CHECK_MESSAGE(faults(source).empty(), source);
  }
  for (const char* source : {
           "has(args.region) || args.region != 'eu'",
           "!has(args.region) && args.region != 'eu'",
           "has(args.region) ? 'eu' : args.region",
           "(has(args.region) || args.flag) && args.region == 'eu'",
           "(has(args.region) && args.flag) || args.region == 'eu'",
           "has(args.coupon) && args.region == 'eu'",
           "args['region'] == 'eu'",
           "has(args.gift.note)",
           "has(args.items[0].note) && args.items[1].note == ''",
           "args.items.all(i, has(i.note) && args.items.all(i, i.note == ''))",
       }) {
    CAPTURE(source);
    CHECK_CONTAINS(faults(source), "may be absent");
  }
}

TEST_CASE("null is absent, so it cannot slip past a rule") {
  for (const char* args : {"{}", R"({"region": null})"}) {
    CHECK(result("!has(args.region) || args.region != 'eu'", args) == "true");
    CHECK(result("args.region == null", args) == "true");
  }
  CHECK(result("has(args.region)", R"({"region": ""})") == "true");
  CHECK(result("args.items[0] == args.items[1]",
               R"({"items": [{"price": 1}, {"price": 1.0, "note": null}]})") == "true");
}

TEST_CASE("a value of no single type can be tested and counted, and nothing else") {
  CHECK(result("has(args.extra) && size(args.extras) == 2",
               R"({"extra": 0, "extras": [1, null]})") == "true");
  for (const char* source : {"args.extra == 1", "args.extras[0]", "args.extras.all(e, e == 1)",
                             "args.extras == args.extras", "args == args"}) {
    CHECK_CONTAINS(faults(source), "no single type");
  }
  CHECK_CONTAINS(faults("1 in args.extras"), "does not apply");
}

TEST_CASE("an input that does not fit its type is an error that quotes nothing") {
  for (const char* args : {"{}", "[]", R"({"amount": "secret"})", R"({"amount": null})"}) {
    CHECK(result("args.amount > 1", args) == "error: an input does not fit its type");
  }
  CHECK(program("agent == ''").boolean({}).error == "an input does not fit its type");
  CHECK(result("args.labels[args.text]", R"({"labels": {}, "text": "secret"})") ==
        "error: a map has no such key");
}

}  // namespace
}  // namespace wg::cel::fixture
