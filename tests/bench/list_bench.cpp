// A durable write on 200 resources, beside one on a single resource under the same rules.
#include <writgate/writgate.hpp>

#include "base/file.hpp"
#include "json/canonical.hpp"
#include "workload.hpp"

namespace wg::bench {
namespace {

constexpr std::string_view kPricesPolicy = R"yaml(
policy: prices
version: 1
capabilities:
  set_price:
    mode: auto
    reversible: true
    agents: [pricer]
    roles: [manager]
    resource: skus/{sku}
    args: &price
      type: object
      properties: {sku: {type: integer}, price: {type: integer, minimum: 1}}
      required: [sku, price]
    rules: [{id: cheap, allow: args.price < 500}]
    limits: &limits
      - {id: sku-day, per: [resource], max: 3, window: 24h}
      - {id: agent-day, per: [agent], max: 100000000, window: 24h}
  set_prices:
    mode: auto
    reversible: true
    agents: [pricer]
    roles: [manager]
    resource: "skus/{items[].sku}"
    args:
      properties:
        items: {type: array, minItems: 1, maxItems: 200, items: *price}
      required: [items]
    rules: [{id: cheap, allow: "args.items.all(item, item.price < 500)"}]
    limits: *limits
)yaml";

json::Value price_claims(std::int64_t first, int count) {
  json::Array items;
  for (int i = 0; i < count; ++i) {
    items.emplace_back(json::Object{{"price", 100 + i}, {"sku", first + i}});
  }
  const bool plain = count == 1;
  return json::Object{{"args", plain ? items[0] : json::Object{{"items", items}}},
                      {"aud", "shop-api"},
                      {"capability", plain ? "set_price" : "set_prices"},
                      {"iss", "pricer"},
                      {"policy", "prices"},
                      {"resource", plain ? fmt::format("skus/{}", first) : "skus/*"},
                      {"sub", "u-1"}};
}

void write_on(benchmark::State& state, int resources) {
  const TemporaryFolder folder;
  auto gate = writgate::Gate::create(folder / "gate", R"({"audience": "shop-api"})");
  const auto key = writgate::Key::generate(folder / "agent.pem");
  gate.call(writgate_gate_key_add,
            json::canonical(json::Object{
                {"key", key.public_jwk().json()}, {"name", "pricer"}, {"role", "agent"}}));
  gate.activate_policy(kPricesPolicy);
  const std::int64_t warm_up = state.max_iterations / 2;
  std::vector<std::string> envelopes;
  for (std::int64_t n = 0; n < warm_up + state.max_iterations; ++n) {
    envelopes.push_back(key.sign_request(json::canonical(price_claims(n * resources, resources))));
  }
  const auto write_next = [&] {
    const auto verified = gate.verify(envelopes.back(), R"({"id": "u-1", "roles": ["manager"]})");
    const auto decision = gate.decide(verified.request.value(), "{}");
    require(decision.execute(), decision.ok() ? "" : decision.json());
    require(gate.complete(decision.request(), WRITGATE_DONE, "1").receipt().has_value(),
            "no receipt");
    envelopes.pop_back();
  };
  for (std::int64_t n = 0; n < warm_up; ++n) write_next();
  while (state.KeepRunning()) write_next();
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK_CAPTURE(write_on, one_resource, 1)->UseRealTime()->Iterations(1500);
BENCHMARK_CAPTURE(write_on, 200_resources, 200)->UseRealTime()->Iterations(100);

}  // namespace
}  // namespace wg::bench
