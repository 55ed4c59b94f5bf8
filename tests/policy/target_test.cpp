#include <random>

#include "json/canonical.hpp"
#include "policy/samples.hpp"

namespace wg::policy {
namespace {

using Resources = std::vector<std::string>;

Target target_in(const std::string& text, const char* capability, const std::string& args) {
  return target_of(*load(text, "")->find(capability), testing::J(args), User{"ann"})
      .value_or(Target());
}

TEST_CASE("a write is the same however it is spelled, and only then") {
  const auto policy =
      load(pay_with("        region: {type: string}\n", R"(        memo: {type: [string, "null"]}
        rush: {type: boolean, default: true}
        lines:
          type: array
          items: {properties: {at: {type: string, format: date-time}, id: {type: string, format: uuid}}}
)"),
           "");
  // For each place, the spellings of two values.
  using Spellings = std::array<std::vector<std::string>, 2>;
  const std::array<Spellings, 5> places{{
      {{{"5", "5.0", "50e-1"}, {"5.01"}}},
      {{{"", R"(,"memo":null)"}, {R"(,"memo":"")"}}},
      {{{"", R"(,"rush":true)"}, {R"(,"rush":false)"}}},
      {{{"2027-02-07T00:00:00Z", "2027-02-07T00:00:00.000+00:00", "2027-02-06T19:00:00-05:00"},
        {"2027-02-07T00:00:00+01:00"}}},
      {{{"3f2b8c1e", "3F2B8C1E"}, {"3f2b8c1f"}}},
  }};
  std::mt19937_64 random(testing::seed());
  const auto sameness = [&](std::uint64_t values) {
    const auto spell = [&](std::size_t place) {
      const auto& spellings = places[place][(values >> place) & 1U];
      return spellings[random() % spellings.size()];
    };
    const json::Value args = testing::J(fmt::format(
        R"({{"account":7,"amount":{}{}{},"lines":[{{"at":"{}","id":"{}-5a4d-4e6f-9b7a-0c1d2e3f4a5b"}}]}})",
        spell(0), spell(1), spell(2), spell(3), spell(4)));
    const Capability& pay = *policy->find("pay");
    REQUIRE(check_args(pay, args).empty());
    return target_of(pay, with_defaults(pay, args).value_or(args), {}).value_or(Target()).sameness;
  };
  for (int round = 0; round < 200; ++round) {
    const std::uint64_t values = random() % 32;
    CHECK(sameness(values) == sameness(values));
    CHECK(sameness(values) != sameness(values ^ (1U << (random() % 5))));
  }
}

TEST_CASE("sameness leaves out what same_when does, and the capability's name") {
  const std::string text = pay_with("    rules:", "    same_when: [amount]\n    rules:");
  const std::string first =
      target_in(text, "pay", R"({"account":7,"amount":5,"region":"a"})").sameness;
  CHECK(
      first ==
      target_in(edited(text, "  pay:", "  send:"), "send", R"({"account":7,"amount":5})").sameness);
  CHECK(first != target_in(text, "pay", R"({"account":7,"amount":6,"region":"a"})").sameness);
  CHECK(!target_in(edited(text, "[amount]", "[]"), "pay", R"({"account":7})").sameness.empty());
  CHECK(target_in(refund_text(), "read_order", R"({"order_id":"ord_1"})").sameness.empty());
}

TEST_CASE("one value has one resource, and an envelope may spell it as its arguments do") {
  const std::string loud = "accounts/3F2B8C1E-5A4D-4E6F-9B7A-0C1D2E3F4A5B";
  const std::string plain = "accounts/3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b";
  std::string text = pay_with("{type: integer, minimum: 1}", "{type: string, format: uuid}");
  text = edited(edited(text, "[agent]", "[args.account, resource]"), "args.amount < 50",
                "resource.endsWith(args.account)");
  const auto policy = load(text, "");
  const Capability& pay = *policy->find("pay");
  const json::Value args = json::Object{{"account", loud.substr(9)}, {"amount", 1}};
  const auto target = target_of(pay, args, {});
  CHECK(target.value_or(Target()).resources == Resources{plain});
  CHECK(!check_target(pay, target, loud));
  CHECK(!check_target(pay, target, plain));
  CHECK(check_target(pay, target, ""));
  const Assessment assessment = assess(pay, {args, {}, {}, "bot", plain, {}});
  CHECK(assessment.matches.size() == 1);
  CHECK(assessment.counts.at(0).scope == json::canonical(json::Array{plain.substr(9), plain}));
  CHECK(policy->counters.begin()->second.respelled);
}

TEST_CASE("a template names the user, or each item of a list") {
  CHECK(target_in(billing_text(), "payout", R"({"amount":1})").claim == "accounts/ann");
  const auto prices = [](const std::string& items) {
    return target_in(
        edited(billing_text(), "    resource: skus", "    same_when: []\n    resource: skus"),
        "set_prices", R"({"items":[)" + items + "]}");
  };
  const Target both = prices(R"({"sku":"s2"},{"sku":"s1"},{"sku":"s2"})");
  CHECK(both.claim == "skus/*");
  CHECK(both.resources == Resources{"skus/s1", "skus/s2"});
  CHECK(both.sameness != prices(R"({"sku":"s1"})").sameness);
  CHECK(prices("").resources.empty());
  CHECK(prices(R"({"sku":"s1"},{"name":"s2"})").resources.empty());
  const auto sameness = [](const char* args) {
    return target_in(billing_text(), "set_prices", args).sameness;
  };
  const std::string first =
      sameness(R"({"items":[{"sku":"s1","price":1},{"sku":"s2","price":2}]})");
  CHECK(first == sameness(R"({"items":[{"sku":"s2","price":2},{"sku":"s1","price":1}]})"));
  CHECK(first != sameness(R"({"items":[{"sku":"s1","price":2},{"sku":"s2","price":1}]})"));
}

TEST_CASE("the judged arguments are those that are read or tested for") {
  const auto judged = [](const std::string& text, const char* capability) {
    return json::canonical(load(text, "")->find(capability)->judged);
  };
  CHECK(judged(pay_text(), "pay") == R"([["account"],["amount"]])");
  CHECK(judged(pay_with_rule("{id: a, deny: has(args.region)}"), "pay") ==
        R"([["account"],["amount"],["region"]])");
  CHECK(judged(billing_text(), "set_prices") == R"([["items"]])");
  CHECK(judged(edited(billing_text(), "sum: size(args.items), ", ""), "set_prices") ==
        R"([["items","price"],["items","sku"]])");
}

}  // namespace
}  // namespace wg::policy
