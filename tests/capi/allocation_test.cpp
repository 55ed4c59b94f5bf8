#include "capi/allocator.hpp"
#include "capi/calls.hpp"
#include "support/postgres.hpp"

namespace wg::testing {
namespace {

long points_for(const Call& call, long allocations) {
  if (call.sort == Call::Sort::of_a_request) return allocations;
  return call.sort == Call::Sort::slow ? extent(1, 20) : extent(8, 300);
}

// Gives the number of shortages that it tried.
long run_out_in_turn(const Call& call, Shop& shop) {
  const auto run = [&](const Invocation& invocation, const Shortage& shortage, long* count) {
    return invocation.run([&](const auto& bare) { *count = run_short_of_memory(shortage, bare); });
  };
  long allocations = 0;
  // The first run pays for what a process does only once.
  for (int warm = 0; warm < (call.sort == Call::Sort::slow ? 1 : 2); ++warm) {
    const Invocation invocation(call, shop);
    const Reply reply = run(invocation, {}, &allocations);
    REQUIRE_MESSAGE(reply.status == invocation.sample.status, reply.text);
  }
  REQUIRE(allocations > 0);
  long tried = 0;
  for (const long first : points_below(allocations, points_for(call, allocations))) {
    for (const bool lasting : {false, true}) {
      INFO("allocation ", first, " of ", allocations, std::string(lasting ? " and on" : ""));
      const Invocation invocation(call, shop);
      long count = 0;
      const Reply reply = run(invocation, {first, lasting}, &count);
      ++tried;
      if (reply.status == invocation.sample.status) continue;
      CHECK_MESSAGE(reply.status == WRITGATE_MEMORY, reply.text);
      // The call may have taken effect before it failed, but it has broken nothing.
      if (call.sort == Call::Sort::slow) continue;
      const Reply again = invocation.run();
      CHECK_MESSAGE((again.status <= WRITGATE_NO || again.status == WRITGATE_REFUSED), again.text);
    }
  }
  shop.require_log_verifies();
  show_figure(fmt::format("{}: {} shortages in {} allocations", call.name, tried, allocations));
  return tried;
}

TEST_CASE("a call that runs out of memory says so, gives no wrong answer and breaks nothing") {
  for (const Call& call : every_call()) {
    SUBCASE(call.name.c_str()) {
      Shop shop;
      CHECK(run_out_in_turn(call, shop) > 0);
    }
  }
}

TEST_CASE("so do the calls of a request on PostgreSQL") {
  for (Call call : every_call()) {
    if (call.sort != Call::Sort::of_a_request || !contains(call.name, "_gate_")) continue;
    CAPTURE(call.name);
    if (!is_long_run()) call.sort = Call::Sort::usual;
    Shop shop(Postgres::shared().new_store());
    CHECK(run_out_in_turn(call, shop) > 0);
  }
}

TEST_CASE("a getter that runs out of memory gives NULL, and never a part") {
  const std::string text = json::canonical(J(Shop::facts(1)));
  for (const auto getter : {writgate_doc_json, writgate_doc_text, writgate_doc_inert}) {
    const char* lent = nullptr;
    for (long first = 0; lent == nullptr; ++first) {
      const auto doc = writgate::Doc::parse(text);
      run_short_of_memory({first, true}, [&] { lent = getter(doc.get(), "", nullptr); });
      CHECK(getter(doc.get(), "", nullptr) == text);
    }
  }
}

TEST_CASE("closing a gate needs no memory") {
  Shop shop;
  const auto close_and_open = [&](const Shortage& shortage) {
    shop.pay();
    std::optional<writgate::Gate> closing(std::move(shop.gate));
    const long allocations = run_short_of_memory(shortage, [&] { closing.reset(); });
    shop.gate = writgate::Gate::open(shop.home);
    return allocations;
  };
  const long allocations = close_and_open({});
  for (const long first : points_below(allocations, extent(10, 300))) close_and_open({first, true});
  shop.require_log_verifies();
}

}  // namespace
}  // namespace wg::testing
