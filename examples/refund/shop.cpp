// The shop's API: `refund_shop FOLDER < envelope` handles one call and prints the reply. The
// caller's bearer token is in SHOP_TOKEN. It cannot pay: refunds are queued for the payment
// service.
#include <cstdlib>
#include <iostream>
#include <iterator>

#include "orders.hpp"

namespace {

writgate::Outcome handle(writgate::Gate& gate, Orders& orders, const std::string& envelope,
                         const std::string& user) {
  auto [request, refusal] = gate.verify(envelope, user);
  if (refusal) return std::move(*refusal);

  // Facts are loaded only now, for arguments that have passed their schema.
  const auto facts = orders.facts((*request)["args"]["order_id"].text());
  if (!facts) return gate.refuse(*request, "There is no such order.");

  writgate::Decision decision = gate.decide(*request, *facts);
  if (!decision.execute()) return decision;

  const std::string_view capability = (*request)["capability"].text();
  if (capability == "read_order") {
    decision.set_json("/result", writgate::Doc::parse(*facts)["order"].json());
    return decision;
  }
  if (capability != "open_review") {
    return gate.complete(decision.request(), WRITGATE_FAILED, R"("The shop cannot do that.")");
  }
  const auto review = orders.query(
      "INSERT INTO reviews VALUES (?, ?, ?) RETURNING json_object('review', rowid)",
      {decision.request(), decision["args"]["order_id"].text(), decision["args"]["note"].text()});
  return gate.complete(decision.request(), WRITGATE_DONE, review.value());
}

}  // namespace

int main(int argc, char** argv) try {
  const char* token = std::getenv("SHOP_TOKEN");
  if (argc != 2 || token == nullptr)
    throw std::runtime_error("usage: SHOP_TOKEN=... refund_shop FOLDER");
  Orders orders(argv[1]);
  const auto user = orders.signed_in(token);
  if (!user) throw std::runtime_error("nobody is signed in with that token");

  auto gate = writgate::Gate::open(std::string(argv[1]) + "/gate");
  const std::string envelope(std::istreambuf_iterator<char>(std::cin), {});
  std::cout << handle(gate, orders, envelope, *user).json() << '\n';
} catch (const std::exception& error) {
  std::cerr << "shop: " << error.what() << '\n';
  return 2;
}
