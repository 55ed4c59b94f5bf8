#include "support/gate/rig.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "approvals/votes.hpp"
#include "requests/listing.hpp"
#include "support/postgres.hpp"

namespace wg::testing {
namespace {

requests::Outcome decide_if_verified(gate::Gate& gate, requests::Verification verification,
                                     const Refund& refund) {
  if (auto* outcome = std::get_if<requests::Outcome>(&verification)) return std::move(*outcome);
  return gate.decide(std::get<requests::Verified>(verification), refund.facts());
}

}  // namespace

json::Value Refund::facts() const {
  return json::Object{
      {"order", json::Object{{"country", "FR"},
                             {"currency", "EUR"},
                             {"customer", customer.empty() ? "of-" + order : customer},
                             {"paid", J(paid)},
                             {"refunded", J(refunded)},
                             {"status", status}}}};
}

std::string shop_policy(
    std::initializer_list<std::pair<std::string_view, std::string_view>> edits) {
  std::string text = project_file("tests/support/shop.yaml");
  for (const auto& [from, to] : edits) text.replace(text.rfind(from), from.size(), to);
  return text;
}

std::string told(const requests::Outcome& outcome) {
  std::string text(name_of(outcome.kind));
  for (const policy::Reason& reason : outcome.reasons) {
    text += " " + (reason.rule.empty() ? reason.code : reason.rule);
  }
  return text;
}

void RigClock::set(Time time) {
  clock_.set(time);
  if (file_.empty()) return;
  // In place and at one width, so that the server never finds it empty.
  const std::string text = fmt::format("{:20}", time.time_since_epoch().count());
  const Descriptor file = open_file(file_, O_WRONLY | O_CREAT);
  if (fchmod(file.get(), 0644) != 0 || write(file.get(), text.data(), text.size()) < 0) {
    fail_file("write", file_);
  }
}

std::string RigClock::new_postgres_store() {
  if (file_.empty()) file_ = Postgres::shared().folder() + "/clock-" + to_hex(random_bytes(8));
  set(now());
  return Postgres::shared().new_store_on_clock(file_);
}

Rig::Rig(const std::string& policy, On store) {
  gate::Settings settings;
  if (store == On::postgres || (store == On::chosen && gates_use_postgres())) {
    settings.store = clock->new_postgres_store();
  }
  gate = gate::create_gate(home, "shop-api", settings, "tester", clock);
  agent = new_key(records::Role::agent, "support-agent");
  activate(policy);
}

json::Value Rig::activate(const std::string& policy, bool force) const {
  return admin::activate_policy(ledger(), policy::load(policy, "shop.yaml"),
                                {"tester", force, force});
}

std::unique_ptr<crypto::Signer> Rig::new_key(records::Role role, std::string name,
                                             std::vector<std::string> roles) const {
  auto key = crypto::generate_memory_key(crypto::Algorithm::es256);
  admin::add_key(ledger(), key->public_key(), {role, std::move(name), std::move(roles)}, "tester");
  return key;
}

void Rig::reopen() {
  gate.reset();
  gate = gate::open_gate(home, clock);
}

json::Value Rig::claims(const Refund& refund) const {
  const std::int64_t now = unix_seconds(clock->now());
  return json::Object{{"args", json::Object{{"amount", J(refund.amount)},
                                            {"currency", "EUR"},
                                            {"order_id", refund.order},
                                            {"reason", refund.reason}}},
                      {"aud", "shop-api"},
                      {"capability", "propose_refund"},
                      {"exp", now + 60},
                      {"iat", now},
                      {"iss", "support-agent"},
                      {"jti", refund.id},
                      {"policy", "shop"},
                      {"resource", "orders/" + refund.order},
                      {"sub", refund.user.id}};
}

std::string Rig::sign(const json::Value& claims) const {
  return envelope::sign(*agent, envelope::kRequestType, claims);
}

requests::Verified Rig::verified(const Refund& refund) const {
  return std::get<requests::Verified>(requests::verify(ledger(), envelope(refund), refund.user));
}

requests::Outcome Rig::send(std::string_view envelope, const Refund& refund) const {
  return decide_if_verified(*gate, requests::verify(ledger(), envelope, refund.user), refund);
}

requests::Outcome Rig::resume(const std::string& request, const Refund& refund,
                              const crypto::Signer* executor) const {
  return decide_if_verified(*gate, requests::resume(ledger(), request, refund.user, executor),
                            refund);
}

requests::Outcome Rig::complete(const std::string& request, bool failed,
                                const crypto::Signer* executor) const {
  return gate->complete({request, failed ? requests::Ending::failed : requests::Ending::done,
                         json::Object{{"payment", "pay_7"}}, executor});
}

requests::Outcome Rig::pay(const Refund& refund) const {
  requests::Outcome outcome = submit(refund);
  if (outcome.kind == records::Kind::execute) complete(outcome.request);
  return outcome;
}

std::string Rig::signed_vote(const crypto::Signer& key, const std::string& request,
                             bool approves) const {
  return approvals::sign_vote(key, {requests::review(ledger(), request).at("terms"), approves},
                              clock->now());
}

json::Value Rig::vote(const crypto::Signer& key, const std::string& request, bool approves) const {
  return requests::review(ledger(),
                          approvals::submit_vote(ledger(), signed_vote(key, request, approves)));
}

std::vector<records::Record> Rig::log() const {
  std::vector<records::Record> records;
  ledger().catch_up();
  ledger().inspect([&](ledger::View& view) {
    view.rows.scan({.with_evidence = true}, [&](const store::EntryView& entry) {
      records.push_back(records::parse_record(ledger().secret(), entry));
      return true;
    });
  });
  return records;
}

}  // namespace wg::testing
