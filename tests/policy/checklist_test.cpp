#include "policy/checklist.hpp"

#include "json/canonical.hpp"
#include "policy/catalog.hpp"
#include "policy/exposure.hpp"
#include "policy/samples.hpp"

namespace wg::policy {
namespace {

std::string most_of_amount(const std::string& text, const char* capability = "pay") {
  const Exposure amount = daily_exposure(*load(text, "")->find(capability)).at(1);
  CHECK(amount.of == "args.amount");
  return amount.most ? amount.most->to_string() : "unbounded";
}

TEST_CASE("the examples are ready to go live") {
  for (const std::string& example : kExamples) {
    const json::Value report = checklist(*load(testing::project_file(example + ".yaml"), example));
    CHECK_MESSAGE(report.at("warnings") == 0, report);
  }
}

TEST_CASE("open and unbounded arguments are named") {
  const std::string report = json::canonical(checklist(*load(
      pay_with("        region:",
               "        extra: {type: object, additionalProperties: true}\n"
               "        tags: {type: array, items: {type: string, pattern: '^[a-z]+$'}}\n"
               "        region:"),
      "")));
  for (const char* gap : {"args.extra takes undeclared members", "args.amount has no minimum",
                          "args.region has no maxLength", "args.tags has no maxItems",
                          "args.tags[] has no maxLength"}) {
    CHECK_CONTAINS(report, gap);
  }
}

TEST_CASE("the most that one agent can spend in a day") {
  CHECK(most_of_amount(refund_text(), "propose_refund") == "5000");
  CHECK(most_of_amount(pay_with("24h", "1h")) == "2400");
  CHECK(most_of_amount(pay_with("24h", "7h")) == "400");
  CHECK(most_of_amount(pay_with("24h", "forever")) == "100");
  CHECK(most_of_amount(pay_with("mode: auto", "mode: read_only")) == "0");
  CHECK(most_of_amount(pay_with("[agent]", "[resource]")) == "unbounded");
  CHECK(most_of_amount(pay_with("[agent]", "[user]")) == "unbounded");
  CHECK(most_of_amount(edited(pay_with("[agent]", "[resource]"), "minimum: 1", "enum: [1, 2, 3]")) == "300");
  const std::string counted = pay_with("sum: args.amount, ", "");
  CHECK(most_of_amount(counted) == "5000");
  CHECK(most_of_amount(edited(counted, "< 50", "< 50 || args.account == 1")) == "unbounded");
  CHECK(most_of_amount(edited(counted, "    limits:", "      - {id: a, deny: 20 < args.amount}\n    limits:")) == "2000");
}

TEST_CASE("a catalog has one agent's tools and none of their rules") {
  const auto policy = load(refund_text(), "");
  const json::Value tools = catalog(*policy, "support-agent");
  CHECK(tools.at("policy") == "shop@1");
  const json::Value& refund = tools.at("tools").array().at(1);
  CHECK(refund.at("name") == "propose_refund");
  CHECK(refund.at("resource") == "orders/{order_id}");
  CHECK(refund.at("input_schema").at("additionalProperties") == false);
  CHECK(!testing::contains(json::canonical(tools), "facts"));
  CHECK(catalog(*policy, "stranger").at("tools").array().empty());
}

}  // namespace
}  // namespace wg::policy
