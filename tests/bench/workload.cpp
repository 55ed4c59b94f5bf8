#include "workload.hpp"

#include <array>
#include <random>

#include "base/error.hpp"
#include "base/file.hpp"
#include "envelope/request.hpp"

namespace wg::bench {
namespace {

Decimal from_cents(std::uint64_t cents) { return *Decimal::parse(fmt::format("{}e-2", cents)); }

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

Refund::Refund(std::uint64_t n, Mix mix, std::string agent) {
  std::minstd_rand random(std::hash<std::string>()(std::to_string(n)));
  const bool varied = mix == Mix::varied;
  const auto rarely = [&] { return varied && random() % 20 == 0; };
  constexpr std::array kCountries{"FR", "BE", "DE"};
  constexpr std::string_view kReason =
      "The parcel arrived with a crushed corner and the customer's photos show a cracked lid; they "
      "were offered a replacement, and asked for their money back instead.";
  const std::string order = fmt::format("ord_{}", n + 1);
  // No customer has more than two refunds, so none reaches the monthly limit.
  const std::uint64_t amount = 1 + random() % (!varied || random() % 2 == 0 ? 4999 : 23000);
  user = {fmt::format("u-{}", random() % 500), {"support"}};
  claims = json::Object{{"args", json::Object{{"amount", from_cents(amount)},
                                              {"currency", "EUR"},
                                              {"order_id", order},
                                              {"reason", kReason.substr(0, 7 + random() % 80)}}},
                        {"aud", "shop-api"},
                        {"capability", "propose_refund"},
                        {"iss", std::move(agent)},
                        {"jti", fmt::format("{:08x}-{:012x}", random(), n)},
                        {"policy", "shop@1"},
                        {"resource", "orders/" + order},
                        {"sub", user.id}};
  facts = json::Object{
      {"order", json::Object{{"country", rarely() ? "US" : kCountries[random() % 3]},
                             {"currency", rarely() ? "GBP" : "EUR"},
                             {"customer", fmt::format("c-{}", n / 200000 * 100000 + n % 100000)},
                             {"paid", from_cents(rarely() ? amount - 1 : 26000 + random() % 9000)},
                             {"refunded", from_cents(varied ? random() % 2000 : 0)},
                             {"status", rarely()     ? "cancelled"
                                        : n % 2 == 0 ? "paid"
                                                     : "delivered"}}}};
}

std::string Refund::envelope(const crypto::Signer& key, Time now) const {
  json::Value dated = claims;
  dated.object().set("exp", unix_seconds(now) + envelope::kMaxLifeSeconds);
  return envelope::sign_request(key, std::move(dated), now);
}

json::Value Refund::user_json() const {
  return json::Object{{"id", user.id}, {"roles", json::array_of(user.roles)}};
}

std::string refund_policy(int more_agents) {
  std::string text = read_file(WRITGATE_SOURCE_DIR "/tests/support/shop.yaml", 65536);
  replace_all(text, "max: 5000,", "max: 5000000000,");
  replace_all(text, "max: 600,", "max: 600000000,");
  std::string agents = "[support-agent";
  for (int i = 0; i < more_agents; ++i) agents += fmt::format(", agent-{}", i);
  replace_all(text, "[support-agent", agents);
  return text;
}

std::string refund_rules() {
  std::string text = refund_policy();
  const auto limits = text.rfind("    limits:");
  text.replace(limits, text.rfind("    approval:\n") - limits, "");
  replace_all(text, "mode: auto", "mode: propose");
  replace_all(text, "    subject: facts.order.customer\n", "");
  return text;
}

void require(bool holds, std::string_view what) {
  if (!holds) fail(Fault::internal, "the benchmark went wrong: {}", what);
}

}  // namespace wg::bench
