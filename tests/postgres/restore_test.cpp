#include "audit/restore.hpp"

#include <filesystem>

#include "admin/brake.hpp"
#include "audit/backup.hpp"
#include "postgres/hosts.hpp"

namespace wg::audit {
namespace {

using namespace testing;

TEST_CASE("a restore takes back the records that were still in a queue") {
  Rig rig(shop_policy(), Rig::On::postgres);
  const std::string url = gate::read_settings(rig.home).store;
  rig.gate.reset();
  // With no folder it runs no background job, so its records stay in the queue.
  const auto open_quietly = [&] {
    const ForkGuard guard;
    const auto key = [&](const char* name) {
      return std::make_unique<ledger::LazyKey>(rig.home + name);
    };
    return std::make_unique<gate::Gate>(gate::Gate::Parts{
        "",
        {store::open(url, store::Opening::existing),
         crypto::Secret::open_file(rig.home + "/gate.key"), key("/log.pem"), "", rig.clock},
        key("/receipt.pem")});
  };
  rig.gate = open_quietly();
  const std::string first = rig.submit(numbered(0)).request;
  back_up(open_quietly()->ledger(), rig.folder / "backup");
  bool chained = false;
  SUBCASE("in the backup and in the old store") {}
  SUBCASE("in the backup, and chained since") { chained = true; }
  rig.complete(first);
  if (chained) rig.ledger().catch_up();
  rig.submit(numbered(1));

  const auto copy = rig.folder / "later";
  back_up(open_quietly()->ledger(), copy);
  REQUIRE(!store::open(copy, store::Opening::existing)
               ->read()
               ->range(store::kQueuePrefix, store::prefix_end(store::kQueuePrefix), 1)
               .empty());
  rig.gate.reset();
  const json::Value answer = restore(
      rig.home, {rig.folder / "backup", rig.clock->new_postgres_store(), {}, "tester", rig.clock});
  CHECK(answer.at("whole") == true);
  rig.reopen();
  admin::unpause(rig.ledger(), "", true, "tester");
  CHECK(told(rig.submit(numbered(0))) == "replayed");
  CHECK(told(rig.submit(numbered(1))) == "busy");
  CHECK(problems_of(*rig.gate) == J("[]"));
}

TEST_CASE("a host that has not heard of a restore decides nothing, and one that has joins") {
  Rig rig(shop_policy(), Rig::On::postgres);
  back_up(rig.ledger(), rig.folder / "backup");
  rig.pay(numbered(0));
  rig.gate.reset();
  const std::string other = rig.folder / "other";
  std::filesystem::copy(rig.home, other);
  rig.clock->advance(std::chrono::seconds(1));
  RestoreOptions options{
      rig.folder / "backup", rig.clock->new_postgres_store(), {}, "tester", rig.clock};
  SUBCASE("whole") {}
  SUBCASE("with the old store out of reach") {
    gate::write_settings(rig.home, {.store = "gone.db"});
  }
  const bool whole = restore(rig.home, options).at("whole").boolean();
  if (whole) {
    rig.gate = gate::open_gate(other, rig.clock);
    CHECK(told(rig.submit(numbered(1))) == "denied paused");
    rig.gate.reset();
    std::filesystem::copy(rig.home + "/checkpoint", other + "/checkpoint",
                          std::filesystem::copy_options::overwrite_existing);
  }
  rig.reopen();
  admin::unpause(rig.ledger(), "", true, "tester");
  rig.clock->advance(admin::wait_after_restore(rig.ledger()));

  gate::write_settings(other, {.store = options.to});
  rig.gate = gate::open_gate(other, rig.clock);
  CHECK(told(rig.pay(numbered(2))) == "execute small");
  CHECK(problems_of(*rig.gate) == J("[]"));
}

TEST_CASE("a restore into a store that is in use leaves both stores going") {
  Rig rig(shop_policy(), Rig::On::postgres);
  const Rig other(shop_policy(), Rig::On::postgres);
  back_up(rig.ledger(), rig.folder / "backup");
  const RestoreOptions options{
      rig.folder / "backup", gate::read_settings(other.home).store, {}, "tester", rig.clock};
  CHECK_CONTAINS(error_of([&] { restore(rig.home, options); }), "already holds");
  CHECK(told(rig.pay(numbered(0))) == "execute small");
  CHECK(told(other.pay(numbered(0))) == "execute small");
}

}  // namespace
}  // namespace wg::audit
