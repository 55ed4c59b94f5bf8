#include <fstream>
#include <future>

#include "capi/allocator.hpp"
#include "capi/shop.hpp"
#include "support/postgres.hpp"

namespace wg::testing {
namespace {

// Of ten requests, each under an id, an order and a customer of its own, six are paid and
// completed. The others are a repeat, a denial by a rule, one by the schema, and a forgery.
void serve_ten(Shop& shop) {
  const auto expect = [](const writgate::Outcome& outcome, std::string_view kind) {
    if (outcome["outcome"].string() != kind)
      fail(Fault::internal, "{}, and not {}", outcome.json(), kind);
  };
  const auto expect_at_once = [&](const std::string& envelope, std::string_view kind) {
    const writgate::Verification verification = shop.gate.verify(envelope, Shop::kUser);
    if (!verification.outcome) fail(Fault::internal, "it was verified, and not {}", kind);
    expect(*verification.outcome, kind);
  };
  int number = 0;
  for (int i = 0; i < 6; ++i) {
    number = shop.next();
    const writgate::Decision decision =
        shop.gate.decide(shop.verified(number), Shop::facts(number));
    expect(decision, "execute");
    shop.gate.complete(decision.request(), WRITGATE_DONE, R"({"payment": "pay_7"})");
  }
  expect_at_once(shop.envelope(number), "replayed");
  number = shop.next();
  expect(shop.gate.decide(shop.verified(number, 300), Shop::facts(number)), "denied");
  expect_at_once(shop.envelope(shop.next(), -1), "denied");
  std::string forged = shop.envelope(shop.next());
  expect_at_once(forged.replace(forged.size() - 40, 20, 20, 'A'), "rejected");
}

void serve(Shop& shop, int requests) {
  std::atomic<int> left = requests / 10;
  std::vector<std::future<void>> threads(extent(4, 16));
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      while (left-- > 0) serve_ten(shop);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

// A gate holds up to a megabyte of SQLite's journal, until it or another handle folds that.
Held held_after_a_fold(Shop& shop) {
  writgate::Gate::open(shop.home).call(writgate_gate_pause);
  shop.call(writgate_gate_unpause);
  serve_ten(shop);
  return memory_held();
}

long resident_kilobytes() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE) / 1000;
}

TEST_CASE("a gate holds only its caches, however many requests it serves") {
  std::string store = "gate.db";
  int requests = extent(2000, 1000000);
  SUBCASE("on SQLite") {}
  SUBCASE("on PostgreSQL") {
    store = Postgres::shared().new_store();
    requests = extent(1000, 1000000);
  }
  Shop shop(store);
  const auto held_when_reopened = [&] {
    shop.gate = writgate::Gate::open(shop.home);
    return held_after_a_fold(shop);
  };
  const Held at_first = held_when_reopened();
  const int warming = requests / 5;
  serve(shop, warming);
  const Held before = held_after_a_fold(shop);
  const long resident_before = resident_kilobytes();
  serve(shop, requests - warming);
  const Held after = held_after_a_fold(shop);
  // The slack is for a busy key's table, a pooled connection, or a checkpoint that is under way.
  constexpr std::int64_t kSpareBlocks = 300;
  constexpr std::int64_t kSpareBytes = 400000;
  // The cache of SQLite's rows holds 12 MB, and PostgreSQL's 16 MB. Each drops half at a time.
  constexpr std::int64_t kCachedRows = 12 << 20;
  const bool is_sqlite = store == "gate.db";
  CHECK(after.bytes - before.bytes < kSpareBytes + kCachedRows);
  // SQLite's caches are a few large blocks, so a slice shows one that is kept for each request.
  if (is_sqlite && !is_long_run()) CHECK(after.blocks - before.blocks < kSpareBlocks);
  // This also has SQLite's page caches, which fill slowly.
  if (is_long_run()) CHECK(resident_kilobytes() - resident_before < 36000);
  show_figure(fmt::format(
      "from request {} to {}: {} to {} blocks, {} to {} KB in them, {} to {} KB resident", warming,
      requests, before.blocks, after.blocks, before.bytes / 1000, after.bytes / 1000,
      resident_before, resident_kilobytes()));
  if (!is_sqlite) CHECK(held_when_reopened().blocks - at_first.blocks < kSpareBlocks);
}

}  // namespace
}  // namespace wg::testing
