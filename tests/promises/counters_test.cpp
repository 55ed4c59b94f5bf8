// The ledger's counters against a plain list.
#include "ledger/counters.hpp"

#include <random>

#include "support/testing.hpp"

namespace wg::ledger {
namespace {

using Postings = std::vector<std::pair<Time, Decimal>>;

Time at(std::int64_t tick) { return Time(std::chrono::hours(500000)) + Duration(tick); }

Sum sum_after(const Postings& postings, std::optional<Time> since) {
  Sum sum;
  for (const auto& [time, amount] : postings) {
    if (time > since) sum += amount;
  }
  return sum;
}

struct Rows {
  std::unique_ptr<store::Store> store = store::open_scratch();
  std::unique_ptr<store::Reader> base = store->read();
  store::Draft draft{*base};
};

TEST_CASE("a sum tree gives the sum after any time, in whatever order it was filled") {
  std::mt19937_64 random(testing::seed());
  const std::vector<std::function<std::int64_t(int)>> orders{
      [](int i) { return i; }, [](int i) { return 2000 - i; }, [](int i) { return i % 3; },
      [&](int /*i*/) { return random() % 2000; }};
  for (const auto& order : orders) {
    Rows rows;
    SumTree tree;
    Postings postings;
    // Enough for three levels.
    for (int i = 0; i < 1200; ++i) {
      const auto& [time, amount] = postings.emplace_back(
          at(order(i)), Decimal(static_cast<std::int64_t>(random() % 99) - 49));
      tree.add(rows.draft, "t", time, amount);
      if (i % 10 != 0) continue;
      const Time since =
          postings[random() % postings.size()].first + Duration(random() % 3) - Duration(1);
      REQUIRE(tree.after(rows.draft, "t", since) == sum_after(postings, since));
    }
  }
}

TEST_CASE("a counter gives the exact total of any window, after any charges and releases") {
  std::mt19937_64 random(testing::seed());
  const std::array amounts{"1", "0", "19.99", "1e-37", "1e30", "250"};
  for (int run = 0; run < 40; ++run) {
    Rows rows;
    const CounterName counter{};
    Postings postings;
    Postings held;
    std::int64_t now = 0;
    for (int step = 0; step < (run == 0 ? 250 : 30); ++step) {
      now += static_cast<std::int64_t>(random() % 3);
      const std::uint64_t roll = random() % 10;
      if (roll < 3 && !held.empty()) {
        std::swap(held[random() % held.size()], held.back());
        postings.emplace_back(held.back().first, -held.back().second);
        held.pop_back();
      } else {
        const std::int64_t late = roll == 3 ? static_cast<std::int64_t>(random() % 20) : 0;
        held.emplace_back(at(now - late), *Decimal::parse(amounts.at(random() % amounts.size())));
        postings.push_back(held.back());
      }
      file_charge(rows.draft, {counter, postings.back().second}, postings.back().first);
      const FiledCounter filed(rows.draft, counter);
      const Time since = at(static_cast<std::int64_t>(random() % (now + 24)) - 22);
      REQUIRE(filed.total(since) == sum_after(held, since));
      REQUIRE(filed.total(std::nullopt) == sum_after(held, std::nullopt));
    }
  }
}

// Counts the rows that are read.
struct CountingReader : store::Reader {
  explicit CountingReader(store::Reader& under) : rows(under) {}
  std::optional<std::string> get(std::string_view key) override {
    ++reads;
    return rows.get(key);
  }
  std::vector<store::Row> range(std::string_view from, std::string_view to,
                                std::size_t limit) override {
    reads += limit;
    return rows.range(from, to, limit);
  }
  void scan(const store::Scan& scan, const store::Visitor& visit) override {
    rows.scan(scan, visit);
  }

  store::Reader& rows;
  std::size_t reads = 0;
};

TEST_CASE("giving back one of 2,000 charges, newest first, touches a few rows") {
  constexpr int kCharges = 2000;
  Rows rows;
  const CounterName counter{};
  for (int i = 0; i < kCharges; ++i) file_charge(rows.draft, {counter, Decimal(1)}, at(i));
  std::size_t most = 0;
  for (int i = kCharges - 1; i >= 0; --i) {
    CountingReader counting(rows.draft);
    store::Draft one(counting);
    file_charge(one, {counter, Decimal(-1)}, at(i));
    REQUIRE(FiledCounter(one, counter).total(at(i / 2 - 1)) == Sum(i - i / 2));
    const store::Batch batch = one.batch();
    most = std::max(most, counting.reads + batch.rows.size());
    for (const auto& [key, value] : batch.rows) rows.draft.put(key, std::string(value.value()));
  }
  CHECK(most <= 16);
}

}  // namespace
}  // namespace wg::ledger
