#include "promises/payables.hpp"

#include <fmt/ranges.h>

#include "audit/verify.hpp"
#include "gate/doctor.hpp"
#include "requests/listing.hpp"

namespace wg::promises {
namespace {

constexpr std::string_view kPayables = R"(policy: biz
version: 1
tenants: false
capabilities:
  pay:
    description: Pay an invoice.
    mode: auto  # of pay
    accept_risk: It is a test.
    agents: [support-agent]
    roles: [staff]
    resource: invoices/{invoice}
    # pay
    args:
      properties:
        invoice: {type: integer, minimum: 0}
        amount: {type: number, exclusiveMinimum: 0, maximum: 5000}
        memo: {type: [string, "null"], maxLength: 4000}
        on: {type: string, format: date-time}
        batch: {type: string, format: uuid}
        urgent: {type: boolean, default: false}
        route:
          type: object
          properties: {via: {type: string, default: sepa}, at: {type: string, format: date-time}}
      required: [invoice, amount]
    facts:
      properties:
        account: {type: string}
        due: {type: number}
        age: {type: integer}
        lines: {type: array, items: {properties: {net: {type: number}}}}
      required: [account, due, age]
    volatile: [facts.age]
    rules:
      - {id: large, approval: args.amount > 100}
      - {id: urgent, approval: has(args.urgent) && args.urgent}
      - {id: rest, allow: true}
    limits:
      - {id: day, per: [agent], sum: args.amount, max: 200, window: 24h}
      # limits of pay
    approval: {roles: [manager]}
  gift:
    description: Send a supplier a gift.
    mode: auto  # of gift
    accept_risk: It is a test.
    agents: [support-agent]
    roles: [staff]
    resource: suppliers/{supplier}
    args:
      properties: {supplier: {type: integer}, value: {type: integer, minimum: 1, maximum: 900}}
      required: [supplier, value]
    history: {changes: {of: [set_bank], same: [resource], within: 24h}}
    rules:
      - {id: cooling-off, deny: history.changes > 0}
      - {id: rest, allow: true}
    limits:
      - {id: gifts, per: [agent], max: 9000, window: 24h}
      # limits of gift
  set_bank:
    description: Change a supplier's bank.
    mode: auto  # of set_bank
    reversible: true
    overwrites: true
    agents: [support-agent]
    roles: [staff]
    resource: suppliers/{supplier}
    # set_bank
    args:
      properties: {supplier: {type: integer}, iban: {type: string, maxLength: 34}}
      required: [supplier, iban]
    rules: [{id: rest, allow: true}]
    limits: [{id: banks, per: [agent], max: 9001, window: 24h}]
  set_prices:
    description: Set prices.
    mode: auto
    reversible: true
    overwrites: true
    agents: [support-agent]
    roles: [staff]
    resource: skus/{items[].sku}
    args:
      properties:
        items:
          type: array
          minItems: 1
          maxItems: 20
          items:
            properties: {sku: {type: integer}, price: {type: integer, minimum: 1, maximum: 900}}
            required: [sku, price]
      required: [items]
    rules: [{id: rest, allow: true}]
    limits: [{id: thrice, each: args.items, per: [item.sku], max: 3, window: 24h}]
)";

}  // namespace

std::string payables_policy(const Edits& edits, int version) {
  std::string text(kPayables);
  text.replace(text.find("version: 1"), 10, fmt::format("version: {}", version));
  for (const auto& [from, to] : edits) {
    std::size_t place = text.find(from);
    if (place == std::string::npos) fail(Fault::internal, "the policy has no {}", from);
    for (; place != std::string::npos; place = text.find(from, place + to.size())) {
      text.replace(place, from.size(), to);
    }
  }
  return text;
}

Pay::operator Ask() const {
  return {id, capability,
          fmt::format(R"({{"invoice": {}, "amount": {}{}}})", invoice, amount, more), facts, user};
}

Ask gift(std::string id, int supplier, int value) {
  return {std::move(id), "gift",
          fmt::format(R"({{"supplier": {}, "value": {}}})", supplier, value)};
}

Ask set_bank(std::string id, int supplier, std::string_view iban) {
  return {std::move(id), "set_bank",
          fmt::format(R"({{"supplier": {}, "iban": "{}"}})", supplier, iban)};
}

Ask set_prices(std::string id, const std::vector<std::pair<int, int>>& prices) {
  std::vector<std::string> items;
  items.reserve(prices.size());
  for (const auto& [sku, price] : prices) {
    items.push_back(fmt::format(R"({{"sku": {}, "price": {}}})", sku, price));
  }
  return {std::move(id), "set_prices", fmt::format(R"({{"items": [{}]}})", fmt::join(items, ","))};
}

Ask of_tenant(std::string tenant, Ask ask) {
  ask.user.tenant = std::move(tenant);
  return ask;
}

Payables::~Payables() {
  if (!gate) return;
  const std::string error = error_of([&] {
    ledger().catch_up();
    CHECK(audit::verify_gate(ledger(), std::nullopt, {}).at("problems") == J("[]"));
  });
  CHECK(error == "no error");
}

std::vector<std::string> Payables::listed(std::string state,
                                          std::optional<approvals::Approver> viewer) const {
  const json::Value listing =
      requests::list_requests(ledger(), {.state = std::move(state), .viewer = std::move(viewer)});
  std::vector<std::string> names;
  for (const json::Value& item : listing.at("requests").array()) {
    names.push_back(item.at("request").string());
  }
  return names;
}

std::string Payables::troubles() const {
  const json::Value report = gate::diagnose(*gate::open_gate(home, clock));
  std::string text;
  for (const json::Value& check : report.at("checks").array()) {
    if (check.at("ok") == json::Value(false)) text += check.at("detail").string() + "\n";
  }
  return text;
}

std::uint64_t Payables::log_size() const {
  return ledger().inspect([](const ledger::View& view) { return view.head.size; });
}

}  // namespace wg::promises
