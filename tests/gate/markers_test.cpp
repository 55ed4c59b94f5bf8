// Attempts at a write that commits together with a marker.
#include "admin/repairs.hpp"
#include "audit/verify.hpp"
#include "requests/decision.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace requests;
using namespace testing;

Outcome start_marked(const Rig& rig) {
  return rig.gate->decide(rig.verified({}), Refund().facts(), {}, Marker::written);
}

Outcome report_fence(const Rig& rig, const Outcome& attempt,
                     std::optional<json::Value> failure = std::nullopt) {
  return rig.gate->settle_by_marker({.request = attempt.request,
                                     .fenced = attempt.marker.value(),
                                     .attempt = attempt.marker.value(),
                                     .failure = std::move(failure)});
}

bool log_is_sound(const Rig& rig) {
  return audit::verify_gate(rig.ledger(), std::nullopt, {}).at("ok").boolean();
}

TEST_CASE("an attempt that was fenced cannot fail the one after it") {
  const Rig rig;
  const Outcome first = start_marked(rig);
  report_fence(rig, first);
  rig.clock->advance(1s);
  REQUIRE(told(start_marked(rig)) == "execute small");

  CHECK(told(rig.complete(first.request, true)) == "in_doubt attempt_failed");
  CHECK(told(report_fence(rig, first, json::Value("It raised."))) == "busy");
  CHECK(told(report_fence(rig, first)) == "busy");
  CHECK(rig.complete(first.request).state == "done");
  CHECK(log_is_sound(rig));
}

TEST_CASE("a retry that meets a fence between its two reads is not denied") {
  const Rig rig;
  const Verified retry = rig.verified({});
  const Outcome first = start_marked(rig);
  const StoredState stored =
      rig.ledger().read([&](const View& view) { return StoredState(view, retry.submission()); });
  report_fence(rig, first);
  const Outcome reply = rig.ledger().read(
      [&](const View& view) { return recall(view, stored, {Stop::Type::repeat}); });
  CHECK(told(reply) == "busy");
  CHECK(told(start_marked(rig)) == "execute small");
}

TEST_CASE("an attempt passes the fence before it, whatever the clock does") {
  Rig rig;
  const Time real = rig.clock->now();
  const Duration jump = 24h * 365;
  bool mends = false;
  Duration step{};
  SUBCASE("it stands still") {}
  SUBCASE("it goes back") { step = -5s; }
  SUBCASE("it was a year ahead, and is mended") { mends = true; }

  if (mends) rig.clock->advance(jump);
  Outcome last = start_marked(rig);
  rig.clock->set(real + step);
  if (mends) REQUIRE(admin::mend_clock(rig.ledger(), {"op"}).at("mended").boolean());
  for (int i = 0; i < 3; ++i) {
    report_fence(rig, last);
    rig.reopen();
    Outcome next = start_marked(rig);
    REQUIRE(told(next) == "execute small");
    CHECK(next.marker.value() > last.marker.value());
    last = std::move(next);
  }
  CHECK(report_fence(rig, last, json::Value("It raised.")).state == "failed");
  CHECK(log_is_sound(rig));
}

}  // namespace
}  // namespace wg::gate
