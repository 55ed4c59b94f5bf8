// The shop's API: `refund_shop FOLDER < envelope` handles one call and prints the reply. The
// caller's bearer token is in SHOP_TOKEN. It cannot pay: refunds are queued for the payment
// service.
#include <cstdlib>
#include <iostream>
#include <iterator>

#include "orders.hpp"

namespace {

writgate::Handlers handlers_of(Orders& orders) {
  // Facts are loaded only for arguments that have passed their schema.
  const auto facts = [&orders](const writgate::Request& request) { return orders.facts(request); };
  const auto read_order = [&orders](const writgate::Decision& decision) {
    return orders.order(decision.args()["order_id"].string());
  };
  const auto open_review = [&orders](const writgate::Decision& decision) {
    const writgate::Value args = decision.args();
    const auto row =
        orders.query("INSERT INTO reviews VALUES (?, ?, ?) RETURNING rowid",
                     {decision.request(), args["order_id"].string(), args["note"].string()});
    return writgate::Object{{"review", std::stoll(row.at(0))}};
  };
  return {{"read_order", facts, read_order},
          {"open_review", facts, open_review},
          {"propose_refund", facts, nullptr}};
}

}  // namespace

int main(int argc, char** argv) try {
  const char* token = std::getenv("SHOP_TOKEN");
  if (argc != 2 || token == nullptr)
    throw std::runtime_error("usage: SHOP_TOKEN=... refund_shop FOLDER");
  Orders orders(argv[1]);
  const writgate::User user = orders.signed_in(token);

  auto gate = writgate::Gate::open(std::string(argv[1]) + "/gate");
  const std::string envelope(std::istreambuf_iterator<char>(std::cin), {});
  std::cout << gate.guard(envelope, user, handlers_of(orders)).json() << '\n';
} catch (const std::exception& error) {
  std::cerr << "shop: " << error.what() << '\n';
  return 2;
}
