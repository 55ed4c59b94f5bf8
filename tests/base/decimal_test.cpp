#include "base/decimal.hpp"

#include <rapidcheck.h>

#include "support/testing.hpp"

namespace wg {
namespace {

Decimal D(std::string_view text) { return Decimal::parse(text).value(); }

TEST_CASE("sums and products are exact") {
  CHECK(*D("0.1").plus(D("0.2")) == D("0.3"));
  CHECK(D("49649733057").plus(D("1"))->to_string() == "49649733058");
  CHECK(D("19.99").times(D("3"))->to_string() == "59.97");
}

TEST_CASE("a result that fits has a value, however large the steps towards it") {
  const Decimal nines = D(std::string(37, '9') + "5");
  CHECK(nines.plus(nines) == D("1" + std::string(37, '9') + "0"));
  CHECK(D("1.8e38").minus(nines) == D("8" + std::string(36, '0') + "5"));
  CHECK(nines.times(D("0.2")) == D("1" + std::string(37, '9')));
  CHECK(D("1e900").remainder(D("7")) == D("1"));
}

TEST_CASE("a result that would need rounding has no value") {
  CHECK_FALSE(D("1e38").plus(D("1")));
  CHECK_FALSE(D("1e600").times(D("1e600")));
  CHECK_FALSE(D("1").divided_by(D("0")));
  CHECK_FALSE(D("1e30").divided_by(D("3")));
  CHECK_FALSE(Decimal::parse(std::string(39, '7')));
}

TEST_CASE("a quotient is rounded half to even at 18 places") {
  CHECK(D("2").divided_by(D("-3"))->to_string() == "-0.666666666666666667");
  CHECK(*D("5e-18").divided_by(D("2")) == D("2e-18"));
  CHECK(*D("7e-18").divided_by(D("2")) == D("4e-18"));
  CHECK(*D("25e-19").divided_by(D("1")) == D("2e-18"));
  CHECK(*D("751e-20").divided_by(D("3")) == D("3e-18"));
}

TEST_CASE("multiples are exact") {
  CHECK(D("19.99").is_multiple_of(D("0.01")));
  CHECK_FALSE(D("19.995").is_multiple_of(D("0.01")));
  CHECK(D("1e308").is_multiple_of(D("0.5")));
  CHECK_FALSE(D("1e308").is_multiple_of(D("0.123456789")));
}

TEST_CASE("only numbers parse") {
  for (const char* text : {"", ".", "-", "1e", "1.2.3", "0x10", "1 ", "e5", "1e+-2", "1e1001"}) {
    CHECK_MESSAGE(!Decimal::parse(text), text);
  }
}

TEST_CASE("decimals of any scale agree with whole cents") {
  CHECK(rc::check([](std::int32_t a, std::int32_t b) {
    const Decimal x = D(fmt::format("{}e-2", a));
    const Decimal y = D(fmt::format("{}e-2", b));
    RC_ASSERT(*x.plus(y) == D(fmt::format("{}e-2", std::int64_t{a} + b)));
    RC_ASSERT(*x.times(y) == D(fmt::format("{}e-4", std::int64_t{a} * b)));
    RC_ASSERT((x < y) == (a < b));
    RC_ASSERT(D(x.to_string()) == x);
  }));
}

}  // namespace
}  // namespace wg
