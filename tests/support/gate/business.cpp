#include "support/gate/business.hpp"

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "approvals/votes.hpp"
#include "requests/listing.hpp"
#include "store/copy.hpp"
#include "support/postgres.hpp"

namespace wg::testing {
namespace {

requests::Outcome decide_with(gate::Gate& gate, requests::Verification verification,
                              const Ask& ask) {
  if (auto* outcome = std::get_if<requests::Outcome>(&verification)) return std::move(*outcome);
  return gate.decide(std::get<requests::Verified>(verification), J(ask.facts), {}, ask.marker);
}

}  // namespace

Business::Business(const std::string& policy) : Rig(policy) { gate = new_host(); }

std::unique_ptr<gate::Gate> Business::new_host() const {
  const gate::Settings settings = gate::read_settings(home);
  const auto key = [&](const std::string& setting) {
    return std::make_unique<ledger::LazyKey>(gate::locate(home, setting));
  };
  return std::make_unique<gate::Gate>(
      gate::Gate::Parts{"",
                        {store::open(gate::locate(home, settings.store), store::Opening::existing),
                         crypto::Secret::open_file(home + "/gate.key"), key(settings.log_key),
                         gate::locate(home, settings.checkpoint), clock, home + "/owners.json"},
                        key(settings.receipt_key)});
}

std::unique_ptr<crypto::Signer> Business::new_approver(std::string name,
                                                       std::vector<std::string> roles,
                                                       std::string tenant) const {
  auto key = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  admin::add_key(ledger(), key->public_key(),
                 {records::Role::approver, std::move(name), std::move(roles), std::move(tenant)},
                 "tester");
  return key;
}

std::string Business::signed_envelope(const Ask& ask) const {
  const json::Value args = J(ask.args);
  std::string resource = ask.resource;
  if (resource.empty()) {
    const auto active =
        ledger().inspect_chained([](const ledger::View& view) { return view.active_policy(); });
    const policy::Capability* capability = active->find(ask.capability);
    const auto target =
        capability != nullptr ? policy::target_of(*capability, args, ask.user) : std::nullopt;
    resource = target ? target->claim : "none";
  }
  json::Object claims{{"args", args},           {"aud", "shop-api"}, {"capability", ask.capability},
                      {"iss", "support-agent"}, {"jti", ask.id},     {"policy", "biz"},
                      {"resource", resource},   {"sub", ask.user.id}};
  if (!ask.writ.empty()) claims.set("writ", ask.writ);
  return envelope::sign_request(ask.helper != nullptr ? *ask.helper : *agent, claims, clock->now());
}

requests::Outcome Business::deliver(std::string_view envelope, const Ask& ask) const {
  return decide_with(*gate, requests::verify(ledger(), envelope, ask.user), ask);
}

std::string Business::run(const Ask& ask) const {
  const auto verification = requests::verify(ledger(), signed_envelope(ask), ask.user);
  const requests::Outcome outcome = decide_with(*gate, verification, ask);
  if (outcome.kind != records::Kind::execute) return told(outcome);
  if (std::get<requests::Verified>(verification).capability().effect == policy::Effect::write) {
    end(outcome.request);
  }
  return "ran";
}

requests::Outcome Business::take_up(const std::string& request, const Ask& ask,
                                    const crypto::Signer* executor) const {
  return decide_with(*gate, requests::resume(ledger(), request, ask.user, executor), ask);
}

requests::Outcome Business::end(const std::string& request, requests::Ending ending,
                                const crypto::Signer* executor) const {
  const json::Value result = json::Object{{"of", request}};
  return gate->complete({request, ending, result, executor});
}

std::string Business::cast(const crypto::Signer& key, const std::string& request,
                           bool approves) const {
  const json::Value shown = card(request);
  const json::Value* terms = shown.find("terms");
  if (terms == nullptr) return "nobody is asked";
  return error_of([&] {
    approvals::submit_vote(ledger(), approvals::sign_vote(key, {*terms, approves}, clock->now()));
  });
}

json::Value Business::card(const std::string& request) const {
  return requests::review(ledger(), request);
}

std::string Business::copy_store() {
  std::string location = gates_use_postgres() ? clock->new_postgres_store()
                                              : folder / (to_hex(random_bytes(4)) + ".db");
  store::copy(*ledger().store().read(), *store::open(location, store::Opening::create));
  return location;
}

void Business::go_back_to(const std::string& copy) {
  admin::pause(ledger(), "", "tester");  // so that at least one record is lost
  ledger().catch_up();
  ledger().checkpoints().write();
  gate.reset();
  gate::write_settings(home, {.store = copy});
  gate = new_host();
  ledger().read([](const ledger::View& /*view*/) {});
}

void Business::reconcile() const {
  clock->advance(std::chrono::seconds(40));
  admin::unpause(ledger(), "", true, "tester");
}

}  // namespace wg::testing
