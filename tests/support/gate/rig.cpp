#include "support/gate/rig.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gate/approvals.hpp"
#include "gate/keys.hpp"
#include "gate/policies.hpp"
#include "gate/requests.hpp"
#include "support/postgres.hpp"

namespace wg::testing {
namespace {

gate::Outcome decide_if_verified(gate::Gate& gate, gate::Verification verification,
                                 const Refund& refund) {
  if (auto* outcome = std::get_if<gate::Outcome>(&verification)) return std::move(*outcome);
  return gate::decide(gate, std::get<gate::Verified>(verification), refund.facts());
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

std::string told(const gate::Outcome& outcome) {
  std::string text(name_of(outcome.kind));
  for (const gate::Reason& reason : outcome.reasons) {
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
  agent = new_key(gate::Role::agent, "support-agent");
  activate(policy);
}

json::Value Rig::activate(const std::string& policy, bool force) const {
  return gate::activate_policy(*gate, *policy::load(policy, "shop.yaml"), {"tester", force, force});
}

std::unique_ptr<crypto::Signer> Rig::new_key(gate::Role role, std::string name,
                                             std::vector<std::string> roles) const {
  auto key = crypto::generate_memory_key(crypto::Algorithm::es256);
  gate::add_key(*gate, key->public_key(), {role, std::move(name), std::move(roles)}, "tester");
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

gate::Verified Rig::verified(const Refund& refund) const {
  return std::get<gate::Verified>(gate::verify(*gate, envelope(refund), refund.user));
}

gate::Outcome Rig::send(std::string_view envelope, const Refund& refund) const {
  return decide_if_verified(*gate, gate::verify(*gate, envelope, refund.user), refund);
}

gate::Outcome Rig::resume(const std::string& request, const Refund& refund,
                          const crypto::Signer* executor) const {
  return decide_if_verified(*gate, gate::resume(*gate, request, refund.user, executor), refund);
}

gate::Outcome Rig::complete(const std::string& request, bool failed,
                            const crypto::Signer* executor) const {
  return gate::complete(*gate, request, failed, json::Object{{"payment", "pay_7"}}, executor);
}

gate::Outcome Rig::pay(const Refund& refund) const {
  gate::Outcome outcome = submit(refund);
  if (outcome.kind == gate::Kind::execute) complete(outcome.request);
  return outcome;
}

std::string Rig::signed_vote(const crypto::Signer& key, const std::string& request,
                             bool approves) const {
  return gate::sign_vote(key, {gate::review(*gate, request).at("terms"), approves}, clock->now());
}

json::Value Rig::vote(const crypto::Signer& key, const std::string& request, bool approves) const {
  return gate::submit_vote(*gate, signed_vote(key, request, approves));
}

std::vector<gate::Record> Rig::log() const {
  std::vector<gate::Record> records;
  gate->inspect([&](gate::View& view) {
    view.rows.scan({.with_evidence = true}, [&](const store::EntryView& entry) {
      records.push_back(gate::parse_record(gate->secret(), entry));
      return true;
    });
  });
  return records;
}

}  // namespace wg::testing
