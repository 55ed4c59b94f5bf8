// What someone who can write the store, with the gate's secret or without, can get a host to do.
#include "admin/owners.hpp"

#include <filesystem>

#include "admin/keys.hpp"
#include "audit/verify.hpp"
#include "json/canonical.hpp"
#include "promises/payables.hpp"

namespace wg::promises {
namespace {

namespace row_key = ledger::row_key;
using Signers = std::vector<std::unique_ptr<crypto::Signer>>;

std::string lax_policy(int version) {
  return shop_policy({{"version: 1", fmt::format("version: {}", version)},
                      {"refunded >= 50", "refunded >= 500"},
                      {"allow: args.amount < 50", "allow: true"},
                      {"max: 49.99", "max: 499"}});
}

struct Firm : Business {
  Firm() : Business(shop_policy()) {}

  std::string refund(const char* amount = "10") {
    const std::string order = fmt::format("ord_{}", ++orders);
    try {
      return told(pay({.id = order, .amount = amount, .order = order}));
    } catch (const Error& error) {
      return error.what();
    }
  }

  [[nodiscard]] std::optional<std::string> row(std::string_view key) const {
    ledger().catch_up();
    return ledger().store().read()->get(key);
  }

  // Behind the gate's back, with no record.
  void edit(std::string_view key, const std::optional<std::string>& value) const {
    new_host()->ledger().commit([&](ledger::Writer& writer) {
      value ? writer.draft.put(key, *value) : writer.draft.remove(key);
    });
  }

  // A host that has seen nothing so far.
  void forget() {
    gate.reset();
    std::filesystem::remove(home + "/checkpoint.seen");
    reopen();
  }

  [[nodiscard]] std::string problems(const json::Value& owners = nullptr) const {
    std::optional<records::HeldOwners> held;
    if (!owners.is_null()) held = records::HeldOwners::parse(json::canonical(owners), "the file");
    return json::canonical(audit::verify_gate(ledger(), {}, {}, {}, {}, held).at("problems"));
  }

  int orders = 0;
};

struct Owned : Firm {
  Owned() { first = set_owners(owners); }

  static Signers three_keys() {
    Signers keys;
    for (int i = 0; i < 3; ++i)
      keys.push_back(crypto::generate_memory_key(crypto::Algorithm::es256));
    return keys;
  }

  json::Value set_owners(const Signers& keys) const {
    std::vector<records::OwnerKey> listed;
    for (const auto& key : keys) {
      listed.push_back({fmt::format("owner-{}", listed.size()), key->public_key().jwk()});
    }
    return admin::set_owners(ledger(), 2, listed, "op");
  }

  static std::string signature(const crypto::Signer& owner, const json::Value& change) {
    return records::sign_change(owner, records::Change::parse(change.at("terms")));
  }

  json::Value sign_as(int owner, const json::Value& change) const {
    return admin::add_signature(ledger(), change.at("change").string(),
                                signature(*owners.at(owner), change));
  }

  void pass(const json::Value& change) const {
    CHECK(sign_as(0, change).at("applied") == false);
    CHECK(sign_as(2, change).at("applied") == true);
  }

  // Appends a record as a host that skips every check would.
  void plant(records::Event event, json::Value evidence) const {
    const auto rogue = new_host();
    rogue->ledger().commit(
        [&](ledger::Writer& writer) { writer.append(event, {.evidence = evidence}); });
    rogue->ledger().catch_up();
  }

  void plant_policy(const std::string& text, bool rollback,
                    std::optional<records::Proof> proof = {}) const {
    const auto loaded = policy::load(text, "planted");
    records::Activation::Evidence evidence{.proof = std::move(proof)};
    if (!rollback) evidence.text = text;
    plant({records::Activation{loaded->label(), loaded->name, loaded->version, loaded->digest,
                               "cfo-alice", rollback}},
          records::to_members(evidence));
  }

  Signers owners = three_keys();
  json::Value first;
};

TEST_CASE_FIXTURE(Firm, "editing the store adds no key") {
  const auto thief = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  auto forged = unpack<ledger::KeyRow>(row(row_key::key(agent->public_key().kid())).value());
  forged.algorithm = crypto::Algorithm::ed25519;
  forged.raw = thief->public_key().raw();
  edit(row_key::key(thief->public_key().kid()), pack(forged));
  const Refund one;
  CHECK(told(send(envelope::sign_request(*thief, claims(one), clock->now()))) ==
        "rejected unknown_key");
}

TEST_CASE_FIXTURE(Firm, "putting back a key's old row does not revive it") {
  const std::string key = row_key::key(agent->public_key().kid());
  const auto live = row(key);
  admin::revoke_key(ledger(), agent->public_key().kid(), "op");
  edit(key, live);
  SUBCASE("in a running gate") {}
  SUBCASE("after a restart") { reopen(); }
  SUBCASE("on a new host") { forget(); }
  CHECK(refund() == "rejected revoked_key");
}

TEST_CASE_FIXTURE(Firm, "editing the store brings no earlier policy back") {
  activate(lax_policy(2));
  const auto lax_control = row(row_key::kControl);
  const auto lax_activation = row(row_key::activation(2));
  activate(shop_policy({{"version: 1", "version: 3"}}));
  SUBCASE("by its control row") { edit(row_key::kControl, lax_control); }
  SUBCASE("by its activation's row") { edit(row_key::activation(3), lax_activation); }
  SUBCASE("by a changed number") {
    auto control = unpack<ledger::Control>(row(row_key::kControl).value());
    control.activation = 2;
    edit(row_key::kControl, pack(control));
  }
  forget();
  CHECK_CONTAINS(refund("60"), "the store was edited");
}

TEST_CASE_FIXTURE(Firm, "a write whose rows were deleted does not run again") {
  const Tag name = records::parse_request_name(pay({}).request);
  ledger().catch_up();
  edit(row_key::request(name), std::nullopt);
  std::vector<std::string> marks;
  ledger().store().read()->each("S", [&](const store::Row& one) {
    if (row_key::describe(one.key) == "a write's mark against duplicates") marks.push_back(one.key);
    return true;
  });
  edit(marks.at(0), std::nullopt);
  reopen();
  CHECK_CONTAINS(error_of([&] { submit({}); }), "It does not run again");
}

TEST_CASE_FIXTURE(Owned, "a policy takes a quorum of different owners") {
  const json::Value change = activate(lax_policy(2));
  CHECK(change.at("activated") == false);
  CHECK(activate(lax_policy(2)).at("change") == change.at("change"));
  sign_as(1, change);
  CHECK(sign_as(1, change).at("needs") == 1);
  CHECK_CONTAINS(error_of([&] {
                   admin::add_signature(ledger(), change.at("change").string(),
                                        signature(*agent, change));
                 }),
                 "not an owner's");
  CHECK(refund("60").starts_with("needs_approval"));
  reopen();
  CHECK(sign_as(2, change).at("applied") == true);
  CHECK(refund("60") == "execute small");
  CHECK(admin::policy_history(ledger()).at("history").array().back().at("signed_by") ==
        J(R"(["owner-1", "owner-2"])"));
  CHECK(admin::list_changes(ledger()).at("changes") == J("[]"));
  pass(admin::roll_back_policy(ledger(), 1, {"op"}));
  CHECK(refund("60").starts_with("needs_approval"));
  CHECK(problems(first) == "[]");
}

TEST_CASE_FIXTURE(Owned, "a signature fits no other change and no other state") {
  const json::Value two = activate(lax_policy(2));
  const json::Value three = activate(lax_policy(3));
  CHECK_CONTAINS(error_of([&] {
                   admin::add_signature(ledger(), three.at("change").string(),
                                        signature(*owners[0], two));
                 }),
                 "is not for the change");
  sign_as(1, three);
  pass(two);
  CHECK_CONTAINS(error_of([&] { sign_as(0, three); }), "the policy has changed");
  const json::Value late = activate(lax_policy(4));
  clock->advance(8 * 24h);
  CHECK_CONTAINS(error_of([&] { sign_as(0, late); }), "over 7 days ago");
}

TEST_CASE_FIXTURE(Owned, "a key takes a quorum, and ending one does not") {
  agent = crypto::generate_memory_key(crypto::Algorithm::es256);
  const json::Value change =
      admin::add_key(ledger(), agent->public_key(), {records::Role::agent, "support-agent"}, "op");
  CHECK(refund() == "rejected unknown_key");
  pass(change);
  CHECK(refund() == "execute small");
  admin::revoke_key(ledger(), agent->public_key().kid(), "op");
  CHECK(refund() == "rejected revoked_key");
  CHECK(problems(first) == "[]");
}

TEST_CASE_FIXTURE(Owned, "a host refuses a key that was written straight into the store") {
  const std::string waiting = submit({.amount = "60"}).request;
  const auto friend_key = crypto::generate_memory_key(crypto::Algorithm::es256);
  const crypto::PublicKey& key = friend_key->public_key();
  plant({records::KeyChange{.action = records::KeyAction::add,
                            .key = key.kid(),
                            .role = records::Role::approver,
                            .jwk = key.jwk(),
                            .roles = {"supervisor"}}},
        records::to_members(records::KeyChange::Evidence{"friend"}));
  CHECK_CONTAINS(cast(*friend_key, waiting), "not registered");
  CHECK_CONTAINS(problems(), "none of them signed it");

  // Nor do new owners take it over.
  Signers next = three_keys();
  pass(set_owners(next));
  CHECK_CONTAINS(cast(*friend_key, waiting), "not registered");
}

TEST_CASE_FIXTURE(Owned, "a host refuses a policy that was written straight into the store") {
  SUBCASE("with no signatures") {
    plant_policy(lax_policy(2), false);
    CHECK_CONTAINS(refund("60"), "refuses the active policy shop@2");
  }
  SUBCASE("with the signatures that it once had") {
    pass(activate(lax_policy(2)));
    const auto proof = records::from_members<records::Proof>(J(row(row_key::kProofs).value()));
    pass(activate(shop_policy({{"version: 1", "version: 3"}})));
    plant_policy(lax_policy(2), true, proof);
    reopen();
    CHECK_CONTAINS(refund("60"), "it has seen a later one");
  }
  CHECK(problems() != "[]");
  pass(admin::roll_back_policy(ledger(), 1, {"op"}));
  CHECK(refund() == "execute small");
}

TEST_CASE_FIXTURE(Owned, "new owners take over the keys and the policy from the old") {
  Signers next = three_keys();
  pass(set_owners(next));
  const json::Value change = activate(lax_policy(2));
  CHECK_CONTAINS(error_of([&] { sign_as(0, change); }), "not an owner's");
  owners = std::move(next);
  pass(change);
  // A host that still holds the first owners follows their signatures to these.
  replace_file(home + "/owners.json", json::canonical(first));
  forget();
  CHECK(refund("60") == "execute small");
  CHECK(problems(first) == "[]");
  CHECK_CONTAINS(problems(agent->public_key().jwk()), "never had the owners");
}

TEST_CASE_FIXTURE(Owned, "a host refuses owners whom its own did not sign for") {
  records::Change change{
      .gate = ledger().identity().id,
      .proposed = clock->now() + 1s,
      .from = unpack<ledger::Control>(row(row_key::kControl).value()).mandate.basis};
  change.owners = {1, {{"mallory", agent->public_key().jwk()}}};
  plant({records::OwnersChange{change.digest(), 1, {"mallory"}}},
        records::to_members(records::OwnersChange::Evidence{{change}}));
  forget();
  CHECK_CONTAINS(refund(), "not those that this host holds");
  CHECK_CONTAINS(problems(), "0 of the owners signed it");
}

TEST_CASE_FIXTURE(Owned, "after a restore from before a change, the owners sign a policy again") {
  pass(activate(lax_policy(2)));
  const std::string copy = copy_store();
  pass(activate(shop_policy({{"version: 1", "version: 3"}})));
  go_back_to(copy);
  CHECK_CONTAINS(refund("60"), "it has seen a later one");
  reconcile();
  CHECK_CONTAINS(refund("60"), "it has seen a later one");
  pass(activate(shop_policy({{"version: 1", "version: 3"}})));
  CHECK(refund() == "execute small");
}

}  // namespace
}  // namespace wg::promises
