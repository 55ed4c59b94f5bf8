#include "capi/shop.hpp"

#include <fcntl.h>

// Nothing here is about durability, and thousands of syncs would take most of the time.
extern "C" [[gnu::visibility("default")]] int fsync(int /*file*/) { return 0; }
extern "C" [[gnu::visibility("default")]] int fdatasync(int /*file*/) { return 0; }

namespace wg::testing {

Shop::Shop(const std::string& store)
    : gate(writgate::Gate::create(
          home, json::canonical(json::Object{{"audience", "shop-api"}, {"store", store}}))) {
  call(writgate_gate_key_add,
       json::Object{
           {"key", agent.public_jwk().json()}, {"role", "agent"}, {"name", "support-agent"}});
  call(writgate_gate_key_add, json::Object{{"key", approver.public_jwk().json()},
                                           {"role", "approver"},
                                           {"name", "sam"},
                                           {"roles", json::Array{"supervisor"}}});
  gate.activate_policy(policy());
}

std::string Shop::policy(int version) {
  std::string text = project_file("tests/support/shop.yaml");
  const auto edit = [&](std::string_view from, std::string_view to) {
    text.replace(text.rfind(from), from.size(), to);
  };
  edit("version: 1", fmt::format("version: {}", version));
  edit("max: 5000,", "max: 1000000000,");
  edit("max: 600,", "max: 1000000000,");
  edit("count: 1", "max_waiting: 100000");
  return text;
}

json::Value Shop::claims(int number, int amount) {
  return J(fmt::format(
      R"({{"iss": "support-agent", "sub": "u-1", "aud": "shop-api", "policy": "shop",
           "jti": "refund-{0}", "capability": "propose_refund", "resource": "orders/ord_{0}",
           "args": {{"order_id": "ord_{0}", "amount": {1}, "currency": "EUR", "reason": "worn"}}}})",
      number, amount));
}

std::string Shop::facts(int number) {
  return fmt::format(R"({{"order": {{"customer": "c-{}", "status": "paid", "country": "FR",
                                     "currency": "EUR", "paid": 149, "refunded": 0}}}})",
                     number);
}

std::string Shop::envelope(int number, int amount) const {
  return agent.sign_request(json::canonical(claims(number, amount)));
}

writgate::Request Shop::verified(int number, int amount) {
  writgate::Verification verification = gate.verify(envelope(number, amount), kUser);
  if (verification.request) return std::move(*verification.request);
  fail(Fault::internal, "refund {} did not verify", number);
}

std::string Shop::submit(int amount) {
  const int number = next();
  return std::string(gate.decide(verified(number, amount), facts(number)).request());
}

json::Value Shop::pay() { return J(gate.complete(submit(), WRITGATE_DONE, "7").json()); }

json::Value Shop::call(writgate::Gate::Call function, const json::Value& options) {
  return J(gate.call(function, json::canonical(options)).json());
}

void Shop::require_log_verifies() {
  const auto report =
      writgate::Doc::from(writgate_gate_log_verify, gate.get(), "", 0, nullptr, nullptr);
  REQUIRE_MESSAGE(report.ok(), report.json());
}

std::string transcript_of(const std::function<void()>& work) {
  const TemporaryFolder folder;
  const Descriptor file = open_file(folder / "printed", O_WRONLY | O_CREAT | O_APPEND);
  const std::string end = end_of(start_child([&] {
    dup2(file.get(), STDOUT_FILENO);
    dup2(file.get(), STDERR_FILENO);
    work();
  }));
  return slurp(folder / "printed") + end;
}

}  // namespace wg::testing
