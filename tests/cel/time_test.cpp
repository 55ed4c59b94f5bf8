#include "cel/fixture.hpp"

namespace wg::cel::fixture {
namespace {

TEST_CASE("office hours follow summer time") {
  CHECK(result("now.getHours(office.zone) == office.opens") == "true");
  CHECK(result("(now + duration('4400h')).getHours(args.text)", R"({"text": "Europe/Paris"})") ==
        "16");
}

TEST_CASE("a zone is a name from the database, never a path") {
  for (const char* zone :
       {"/usr/share/zoneinfo/UTC", "Europe/../UTC", "./UTC", "file:UTC", "localtime", "Europe",
        "Europe/", "Europe//Paris", "UTC\\u0000", "", "+24:00"}) {
    CHECK_MESSAGE(result("now.getHours(args.text)", fmt::format(R"({{"text": "{}"}})", zone)) ==
                      "error: a time zone is unknown",
                  zone);
  }
}

TEST_CASE("a date-time argument is an instant, however it is written") {
  for (const char* when : {"2027-07-01T07:30:00Z", "2027-07-01t09:30:00.000+02:00"}) {
    const std::string args = fmt::format(R"({{"when": "{}"}})", when);
    CHECK(result("args.when == now", args) == "true");
    CHECK(result("args.when", args) == R"("2027-07-01T07:30:00Z")");
  }
  CHECK(result("string(timestamp(0) - duration('0.25s'))") == R"("1969-12-31T23:59:59.75Z")");
}

TEST_CASE("a duration argument is ISO 8601, without years or months") {
  CHECK(result("args.wait == duration('36h1m')", R"({"wait": "P1DT12H1M"})") == "true");
  CHECK(result("args.wait", R"({"wait": "P2W"})") == R"("1209600s")");
  for (const char* wait : {"P1M", "P1Y", "P", "PT", "1h"}) {
    CHECK_CONTAINS(result("args.wait", fmt::format(R"({{"wait": "{}"}})", wait)),
                   "error: a duration");
  }
}

}  // namespace
}  // namespace wg::cel::fixture
