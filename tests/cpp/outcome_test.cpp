#include <writgate/writgate.hpp>

#include "support/testing.hpp"

namespace writgate {
namespace {

static_assert(!std::is_default_constructible_v<Decision>);
static_assert(!std::is_constructible_v<Decision, Doc>);
static_assert(!std::is_constructible_v<Decision, Answer>);
static_assert(!std::is_constructible_v<Decision, Outcome>);
static_assert(!std::is_constructible_v<Request, Value>);
static_assert(!std::is_constructible_v<bool, Decision>);

TEST_CASE("each outcome has its enumerator, and an unknown one is an error") {
  using enum Outcome::Kind;
  const auto kind = [](const char* name) {
    return Outcome::parse(Object{{"outcome", name}}.json()).kind();
  };
  CHECK(kind("execute") == execute);
  CHECK(kind("replayed") == replayed);
  CHECK(kind("needs_approval") == needs_approval);
  CHECK(kind("queued") == queued);
  CHECK(kind("busy") == busy);
  CHECK(kind("in_doubt") == in_doubt);
  CHECK(kind("denied") == denied);
  CHECK(kind("rejected") == rejected);
  CHECK_THROWS_AS(kind("maybe"), Error);
}

TEST_CASE("a denial can name the earlier request, and when to try again") {
  const Outcome outcome = Outcome::parse(R"({"outcome": "denied", "retry_after": 90,
      "reasons": [{"code": "limit", "rule": "day", "message": "Too much."}],
      "earlier": {"request": "req_1", "state": "in_doubt"}})");
  CHECK(outcome.retry_after().value().count() == 90);
  CHECK(outcome.earlier().value().request == "req_1");
  CHECK(outcome.earlier().value().state == Outcome::Earlier::State::in_doubt);
  CHECK(outcome.reasons().at(0).rule.value() == "day");
  CHECK(!outcome.held());
  CHECK(!outcome.state());
}

TEST_CASE("a hold may have an end") {
  const auto until = [](const char* time) {
    const Object reply{{"held", Object{{"by", "pause"}, {"until", time}}}};
    return Outcome::parse(reply.json()).held().value().until.value().time_since_epoch().count();
  };
  CHECK(until("2001-09-09T01:46:40Z") == 1'000'000'000'000'000);
  CHECK(until("2001-09-09T01:46:40.25Z") == 1'000'000'000'250'000);
  CHECK(until("2001-09-09T01:46:40.123456789Z") == 1'000'000'000'123'456);
  CHECK_THROWS_AS(until("2001-09-09T01:46:40+01:00"), Error);
  CHECK_THROWS_AS(until("soon"), Error);

  const Outcome open = Outcome::parse(R"({"outcome": "busy", "held": {"by": "req_1"}})");
  CHECK(open.held().value().by == "req_1");
  CHECK(!open.held().value().until);
  CHECK(!open.retry_after());
}

}  // namespace
}  // namespace writgate
