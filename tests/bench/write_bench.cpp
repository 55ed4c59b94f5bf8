// Whole durable writes through the C ABI, beside bare SQLite commits on the same disk.
#include <sqlite3.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <thread>
#include <writgate/writgate.hpp>

#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "base/file.hpp"
#include "gate/folder.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "workload.hpp"

namespace wg::bench {
namespace {

using Steady = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::string_view kResult =
    R"({"transaction":"txn_3PqR8c2eZvKYlo2C","status":"succeeded"})";

// Calls `work` with each number below `count`, from `threads` threads.
void share_out(int threads, std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers(threads);
  for (auto& worker : workers) {
    worker = std::jthread([&] {
      for (std::size_t n = next++; n < count; n = next++) work(n);
    });
  }
}

// Each commit adds one row of a record's size, in WAL mode with full syncs.
void sqlite_two_commits(benchmark::State& state) {
  const TemporaryFolder folder;
  sqlite3* database = nullptr;
  sqlite3_open((folder / "bare.db").c_str(), &database);
  sqlite3_exec(database,
               "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (line BLOB)",
               nullptr, nullptr, nullptr);
  sqlite3_stmt* insert = nullptr;
  sqlite3_prepare_v2(database, "INSERT INTO log VALUES (randomblob(500))", -1, &insert, nullptr);
  const auto commit = [&] {
    require(sqlite3_step(insert) == SQLITE_DONE, "SQLite failed");
    sqlite3_reset(insert);
  };
  // Syncs are slower while the WAL is still growing.
  for (int i = 0; i < 1100; ++i) commit();
  while (state.KeepRunning()) {
    commit();
    commit();
  }
  state.SetItemsProcessed(state.iterations());
  sqlite3_finalize(insert);
  sqlite3_close(database);
}
BENCHMARK(sqlite_two_commits)->UseRealTime()->Iterations(2000);

// A gate on disk with its agents, and the number of the next refund.
class Shop {
 public:
  explicit Shop(int agents, const std::string& store = gate::Settings().store) : keys_(agents) {
    // All of it is set up in the past, so that `fill` can start there.
    const auto gate = gate::create_gate(home(), "shop-api", {.store = store}, "bench", past_);
    admin::activate_policy(gate->ledger(), policy::load(refund_policy(agents), "policy"),
                           {"bench"});
    share_out(16, keys_.size(), [&](std::size_t n) {
      keys_[n] = crypto::generate_memory_key(crypto::Algorithm::es256);
      admin::add_key(gate->ledger(), keys_[n]->public_key(), {records::Role::agent, agent(n)},
                     "bench");
    });
    if (agents == 1) keys_[0]->public_key().wait_for_table();
  }

  // From here on a helper signs, under a writ of three links that each count uses and a total.
  void hand_on_a_writ() {
    const auto gate = gate::open_gate(home(), past_);
    const auto issuer = crypto::generate_memory_key(crypto::Algorithm::es256);
    admin::add_key(gate->ledger(), issuer->public_key(), {records::Role::issuer, "chat"}, "bench");
    const envelope::LinkTerms terms{json::parse(
        R"({"propose_refund": {"args": {"currency": ["EUR"]}, "uses": 100000, "total": {"amount": 1e7}}})",
        "the grant")};
    const json::Object parties{{"aud", "shop-api"},
                               {"agent", agent(0)},
                               {"sub", "u-1"},
                               {"words", "Refund the orders that came damaged"}};
    writ_ = envelope::issue_writ(*issuer, parties, terms, Clock().now());
    for (int link = 1; link < 3; ++link) {
      auto helper = crypto::generate_memory_key(crypto::Algorithm::es256);
      writ_ = envelope::narrow_writ(*keys_[0], *writ_, helper->public_key(), terms, Clock().now());
      keys_[0] = std::move(helper);
    }
  }

  // Stores `count` finished writes, spread evenly over the last 25 hours.
  void fill(std::size_t count) {
    const auto gate = gate::open_gate(home(), past_);
    const Time start = past_->now();
    const json::Value result = json::parse(kResult, "the result");
    constexpr std::size_t kStep = 200;  // the clock moves about 18 s at a time
    for (; next_ < count; next_ += kStep) {
      past_->set(start +
                 kHistory * static_cast<std::int64_t>(next_) / static_cast<std::int64_t>(count));
      share_out(kStep / 2, kStep, [&](std::size_t i) {
        const Refund refund(next_ + i, Mix::all_allowed, agent(0));
        const auto verified =
            requests::verify(gate->ledger(), refund.envelope(*keys_[0], past_->now()), refund.user);
        const auto outcome = gate->decide(std::get<requests::Verified>(verified), refund.facts);
        gate->complete({outcome.request, requests::Ending::done, result});
      });
    }
  }

  // Agents sign beforehand, as they would on machines of their own.
  void time_writes(benchmark::State& state, int threads, std::size_t count) {
    constexpr std::size_t kWarmUp = 600;
    struct Call {
      std::string envelope, user, facts;
    };
    std::vector<Call> calls;
    for (std::size_t i = 0; i < kWarmUp + count; ++i, ++next_) {
      const std::size_t signer = next_ % keys_.size();
      Refund refund(next_, Mix::all_allowed, agent(signer));
      if (writ_) {
        refund.user.id = writ_->user.value();
        refund.claims.object().set("sub", refund.user.id);
        refund.claims.object().set("writ", writ_->text);
      }
      calls.push_back({refund.envelope(*keys_[signer]), json::canonical(refund.user_json()),
                       json::canonical(refund.facts)});
    }
    auto gate = writgate::Gate::open(home());
    const auto write = [&](const Call& call) {
      const auto decision =
          gate.decide(gate.verify(call.envelope, call.user).request.value(), call.facts);
      require(decision.execute(), decision.ok() ? "" : decision.json());
      require(gate.complete(decision.request(), WRITGATE_DONE, kResult).receipt().has_value(),
              "no receipt");
    };
    share_out(threads, kWarmUp, [&](std::size_t n) { write(calls[count + n]); });
    // The library builds the key's table in the background, in about 30 ms.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));

    std::vector<Seconds> latencies(count);
    while (state.KeepRunning()) {
      share_out(threads, count, [&](std::size_t n) {
        const auto start = Steady::now();
        write(calls[n]);
        latencies[n] = Steady::now() - start;
      });
    }
    std::sort(latencies.begin(), latencies.end());
    state.SetItemsProcessed(static_cast<std::int64_t>(count));
    state.counters["p50_ms"] = latencies[count / 2].count() * 1000;
    state.counters["p99_ms"] = latencies[count * 99 / 100].count() * 1000;
  }

  [[nodiscard]] double bytes_per_write() const {
    return static_cast<double>(std::filesystem::file_size(home() + "/gate.db")) /
           static_cast<double>(next_);
  }

 private:
  static constexpr Duration kHistory = std::chrono::hours(25);
  static std::string agent(std::size_t n) { return fmt::format("agent-{}", n); }
  [[nodiscard]] std::string home() const { return folder_ / "gate"; }

  TemporaryFolder folder_;
  std::shared_ptr<ManualClock> past_ = std::make_shared<ManualClock>(Clock().now() - kHistory);
  std::vector<std::unique_ptr<crypto::Signer>> keys_;
  std::shared_ptr<const envelope::Writ> writ_;
  std::size_t next_ = 0;
};

void writes(benchmark::State& state, int threads, std::size_t count, int agents) {
  Shop shop(agents);
  shop.time_writes(state, threads, count);
  state.counters["bytes_per_write"] = shop.bytes_per_write();
}
BENCHMARK_CAPTURE(writes, one_caller, 1, 2000, 1)->UseRealTime()->Iterations(1);
BENCHMARK_CAPTURE(writes, 64_threads, 64, 20000, 1)->UseRealTime()->Iterations(1);
BENCHMARK_CAPTURE(writes, 10000_agents, 64, 20000, 10000)->UseRealTime()->Iterations(1);

void writes_under_writ(benchmark::State& state) {
  Shop shop(1);
  shop.hand_on_a_writ();
  shop.time_writes(state, 1, 2000);
}
BENCHMARK(writes_under_writ)->UseRealTime()->Iterations(1);

// WRITGATE_BENCH_MILLIONS says how many, if not one.
void writes_at_1m(benchmark::State& state) {
  static Shop shop(1);
  const char* millions = std::getenv("WRITGATE_BENCH_MILLIONS");
  shop.fill(1000000 * (millions != nullptr ? std::stoul(millions) : 1));
  shop.time_writes(state, 64, 20000);
  state.counters["bytes_per_write"] = shop.bytes_per_write();
}
BENCHMARK(writes_at_1m)->UseRealTime()->Iterations(1);

// WRITGATE_BENCH_POSTGRES is the URL of a database, which gets a gate that lasts for the whole run.
void postgres_writes(benchmark::State& state) {
  const char* url = std::getenv("WRITGATE_BENCH_POSTGRES");
  if (url == nullptr) return state.SkipWithError("WRITGATE_BENCH_POSTGRES is not set");
  static Shop shop(1, url);
  const auto threads = static_cast<int>(state.range(0));
  shop.time_writes(state, threads, threads == 1 ? 1000 : 5000);
}
BENCHMARK(postgres_writes)->UseRealTime()->Iterations(1)->Arg(1)->Arg(4)->Arg(16)->Arg(64);

}  // namespace
}  // namespace wg::bench
