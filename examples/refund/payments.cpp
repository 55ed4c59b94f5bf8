// The payment service: `refund_payments FOLDER KEY [--watch]` pays the refunds that are ready.
// In production this process alone would hold the payment provider's credential.
#include <chrono>
#include <iostream>
#include <thread>

#include "orders.hpp"

namespace {

// The policy admits at most two decimal places and no exponent-sized amounts.
std::string in_cents(std::string_view amount) {
  const auto point = std::min(amount.find('.'), amount.size());
  const std::string places = std::string(amount.substr(std::min(point + 1, amount.size()))) + "00";
  return std::string(amount.substr(0, point)) + places.substr(0, 2);
}

void pay(writgate::Gate& gate, Orders& orders, const writgate::Key& key,
         const writgate::Node& item) {
  // The user's roles and the order's facts are those of now, not of when the agent asked.
  const std::string_view user_id = item["user"]["id"].text();
  const std::string user =
      orders.user(user_id).value_or(std::string(writgate::Doc().set("/id", user_id).json()));
  const auto [request, outcome] = gate.resume(item["request"].text(), user, &key);
  if (outcome) return;
  const auto facts = orders.facts((*request)["args"]["order_id"].text());
  if (!facts) return void(gate.refuse(*request, "There is no such order."));

  const writgate::Decision decision = gate.decide(*request, *facts);
  if (!decision.execute()) return;
  // The request's name is the idempotency key. If this throws, the request is left in doubt.
  const auto payment = orders.query(
      "INSERT INTO refunds VALUES (?, ?, ?) RETURNING json_object('transaction', 'txn_' || rowid)",
      {decision.request(), decision["args"]["order_id"].text(),
       in_cents(decision["args"]["amount"].text())});
  gate.complete(decision.request(), WRITGATE_DONE, payment.value(), &key);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: refund_payments FOLDER KEY [--watch]");
  Orders orders(argv[1]);
  auto gate = writgate::Gate::open(std::string(argv[1]) + "/gate");
  const auto key = writgate::Key::open(argv[2]);
  while (true) {
    const writgate::Doc ready =
        gate.call(writgate_gate_requests, R"({"state": "ready", "executor": "payments"})");
    for (const writgate::Node& item : ready["requests"]) pay(gate, orders, key, item);
    if (argc == 3) return 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
  }
} catch (const std::exception& error) {
  std::cerr << "payments: " << error.what() << '\n';
  return 2;
}
