// Keys, policy versions, the brake, the folder and the doctor.
#include <filesystem>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "admin/repairs.hpp"
#include "gate/doctor.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace admin;
using namespace requests;
using namespace testing;
namespace fs = std::filesystem;

std::string troubles(const Rig& rig) {
  std::string names;
  const json::Value report = diagnose(*rig.gate);
  for (const json::Value& check : report.at("checks").array()) {
    if (!check.at("ok").boolean()) names += check.at("name").string();
  }
  CHECK(report.at("ok").boolean() == names.empty());
  return names;
}

TEST_CASE("a key has one owner and one role, and never comes back") {
  const Rig rig;
  const auto add = [&](const crypto::PublicKey& key, const Owner& owner) {
    return error_of([&] { add_key(rig.ledger(), key, owner, "op"); });
  };
  const crypto::PublicKey key = rig.agent->public_key();
  CHECK(add(key, {Role::agent, "support-agent"}) == "no error");
  CHECK_CONTAINS(add(key, {Role::agent, "other-agent"}), "one owner");
  CHECK_CONTAINS(add(key, {Role::approver, "support-agent", {"supervisor"}}), "one owner");
  CHECK_CONTAINS(add(rig.ledger().log_key().public_key(), {Role::agent, "a"}), "one role");
  CHECK_CONTAINS(add(key, {Role::agent, "a\nb"}), "visible text");
  revoke_key(rig.ledger(), key.kid(), "op");
  CHECK(retire_key(rig.ledger(), key.kid(), "op").at("keys").array().empty());
  CHECK_CONTAINS(add(key, {Role::agent, "support-agent"}), "cannot come back");
  CHECK_CONTAINS(error_of([&] { revoke_agent(rig.ledger(), "suport-agent", "op"); }), "no key");
}

TEST_CASE("a change holds at the next request of every open gate") {
  const Rig rig;
  const auto other = open_gate(rig.home, rig.clock);
  CHECK(told(rig.pay({.amount = "1"})) == "execute small");
  pause(other->ledger(), "", "op");
  CHECK(told(rig.pay({.id = "b", .amount = "2"})) == "denied paused");
  unpause(other->ledger(), "", false, "op");
  activate_policy(other->ledger(), policy::load(shop_policy({{"version: 1", "version: 2"}}), "p"),
                  {"op"});
  CHECK(rig.pay({.id = "c", .amount = "3"}).policy == "shop@2");
  revoke_agent(other->ledger(), "support-agent", "op");
  CHECK(told(rig.pay({.id = "d", .amount = "4"})) == "rejected revoked_key");
}

TEST_CASE("a version never changes, versions only rise, and a rollback is explicit") {
  const Rig rig;
  const auto activate = [&](const std::string& text) {
    return error_of([&] { rig.activate(text); });
  };
  CHECK_FALSE(rig.activate("# A comment.\n" + shop_policy()).at("activated").boolean());
  CHECK_CONTAINS(activate(shop_policy({{"max: 600", "max: 601"}})), "other content");
  const json::Value third =
      rig.activate(shop_policy({{"max: 600", "max: 601"}, {"version: 1", "version: 3"}}));
  CHECK_CONTAINS(third.at("changes").array().at(0).string(), "601");
  CHECK_CONTAINS(activate(shop_policy({{"version: 1", "version: 2"}})), "only rise");
  CHECK_CONTAINS(activate(shop_policy()), "rollback 1");
  CHECK_CONTAINS(error_of([&] { roll_back_policy(rig.ledger(), 2, {"op"}); }), "never active");

  roll_back_policy(rig.ledger(), 1, {"op"});
  CHECK(rig.submit({}).policy == "shop@1");
  const json::Value history = policy_history(rig.ledger());
  CHECK(history.at("history").array().size() == 3);
  CHECK(history.at("history").array().back().at("rollback").boolean());
  CHECK(history.at("active") == json::Value("shop@1"));
}

TEST_CASE("an activation must be told to go on where the log cannot tell a count or a name") {
  const Rig rig;
  rig.submit({});
  std::string next;
  SUBCASE("a count") {
    next =
        shop_policy({{"agent-day, per: [agent]", "agent-day, per: [facts.shop]"},
                     {"required: [order]", "  shop: {type: string}\n      required: [order, shop]"},
                     {"version: 1", "version: 2"}});
    CHECK_CONTAINS(error_of([&] { rig.activate(next); }), "agent-day");
  }
  SUBCASE("a tenant") {
    next = shop_policy({{"version: 1", "version: 2\ntenants: true"}});
    CHECK_CONTAINS(error_of([&] {
                     activate_policy(rig.ledger(), policy::load(next, "p"),
                                     {.by = "op", .reset_counts = true});
                   }),
                   "--rename-resources");
  }
  CHECK(gate_info(rig.ledger()).at("policy") == json::Value("shop@1"));
  CHECK(rig.activate(next, true).at("activated").boolean());
}

TEST_CASE("a mend frees the repeats of a write that ended while the clock was ahead") {
  const Rig rig;
  const std::string request = rig.submit({.amount = "5"}).request;
  rig.clock->advance(24h * 365);
  rig.complete(request);
  rig.clock->advance(-24h * 365);
  CHECK(mend_clock(rig.ledger(), {"op"}).at("mended").boolean());
  CHECK_FALSE(mend_clock(rig.ledger(), {"op"}).at("mended").boolean());
  CHECK(told(rig.submit({.id = "b", .amount = "5"})) == "denied duplicate");
  rig.clock->advance(10min);
  CHECK(told(rig.submit({.id = "c", .amount = "5"})) == "execute small");
}

TEST_CASE("pausing a misspelled capability is an error, not a brake left off") {
  CHECK_CONTAINS(error_of([] { pause(Rig().ledger(), "propose_refnud", "op"); }),
                 "\"propose_refund\"?");
}

TEST_CASE("a gate is never overwritten, and a failed one leaves nothing") {
  const Rig rig;
  CHECK_CONTAINS(error_of([&] { create_gate(rig.home, "shop-api", {}, "op"); }), "already holds");
  CHECK(told(rig.submit({})) == "execute small");
  CHECK_CONTAINS(
      error_of([&] { create_gate(rig.folder / "new", "a", {.log_key = "gone.pem"}, "op"); }),
      "gone.pem");
  CHECK_FALSE(fs::exists(rig.folder / "new"));
  CHECK_CONTAINS(error_of([&] { open_gate(rig.folder / "new"); }), "holds no gate");
}

TEST_CASE("a gate does not open with another gate's secret") {
  Rig rig;
  fs::copy_file(Rig().home + "/gate.key", rig.home + "/gate.key",
                fs::copy_options::overwrite_existing);
  CHECK_CONTAINS(error_of([&] { rig.reopen(); }), "not the secret");
}

TEST_CASE("the doctor finds each kind of trouble") {
  Rig rig;
  CHECK(troubles(rig).empty());
  std::string expected;
  SUBCASE("doubt") {
    rig.submit({});
    rig.reopen();
    rig.clock->advance(6min);
    expected = "doubt";
  }
  SUBCASE("permissions") {
    fs::permissions(rig.home + "/gate.key", fs::perms::others_read, fs::perm_options::add);
    expected = "permissions";
  }
  SUBCASE("clock") {
    rig.pay({});
    rig.clock->advance(-1h);
    expected = "clock";
  }
  SUBCASE("keys") {
    revoke_agent(rig.ledger(), "support-agent", "op");
    expected = "keys";
  }
  SUBCASE("a log key that is gone, so that checkpoints fall behind") {
    rig.reopen();
    fs::remove(rig.home + "/log.pem");
    rig.pay({});
    rig.clock->advance(6min);
    expected = "own keyscheckpoint";
  }
  CHECK(troubles(rig) == expected);
}

}  // namespace
}  // namespace wg::gate
