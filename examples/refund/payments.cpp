// The payment service: `refund_payments FOLDER KEY [--watch]` pays the refunds that are ready.
// In production this process alone would hold the payment provider's credential.
// With SLOW_PROVIDER set, the provider pays at once and takes a minute to answer.
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "orders.hpp"

namespace {

// The request's name is the idempotency key: given one again, the provider pays nothing, and names
// the first transaction. If this throws or is killed, the request is ready again after its lease.
writgate::Object pay(Orders& orders, const writgate::Decision& decision) {
  const writgate::Value args = decision.args();
  const auto cents = args["amount"].decimal().to_units(2);
  orders.query("INSERT INTO refunds VALUES (?, ?, ?) ON CONFLICT (request) DO NOTHING",
               {decision.request(), args["order_id"].string(), std::to_string(cents)});
  if (std::getenv("SLOW_PROVIDER") != nullptr) std::this_thread::sleep_for(std::chrono::minutes(1));
  const auto row =
      orders.query("SELECT rowid FROM refunds WHERE request = ?", {decision.request()});
  return {{"transaction", "txn_" + row.at(0)}};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: refund_payments FOLDER KEY [--watch]");
  Orders orders(argv[1]);
  auto gate = writgate::Gate::open(std::string(argv[1]) + "/gate");
  const auto key = writgate::Key::open(argv[2]);
  const writgate::Handlers handlers{
      {"propose_refund", [&](const writgate::Request& request) { return orders.facts(request); },
       [&](const writgate::Decision& decision) { return pay(orders, decision); }}};
  const writgate::Object ready{{"state", "ready"}, {"executor", "payments"}};
  while (true) {
    for (const auto& item : gate.call(writgate_gate_requests, ready)["requests"]) {
      // The user's roles and the order's facts are those of now, not of when the agent asked.
      const writgate::User user = orders.user(item["user"]["id"].string());
      gate.guard_resumed(item["request"].string(), user, handlers, &key);
    }
    if (argc == 3) return 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
  }
} catch (const std::exception& error) {
  std::cerr << "payments: " << error.what() << '\n';
  return 2;
}
