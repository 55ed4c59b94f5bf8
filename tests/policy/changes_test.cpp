#include "policy/changes.hpp"

#include "policy/samples.hpp"

namespace wg::policy {
namespace {

using Lines = std::vector<std::string>;

Changes between(const std::string& before, const std::string& after) {
  return compare(load(before, "a").get(), *load(after, "b"));
}

TEST_CASE("each difference is one line") {
  CHECK(compare(nullptr, *load(pay_text(), "")).lines ==
        Lines{"pay: added, a write in the mode auto"});
  CHECK(between(pay_text(), "# A comment.\n" + pay_with("version: 1", "version: 2")).lines.empty());
  CHECK(between(pay_text(), pay_with("max: 100", "max: 150")).lines ==
        Lines{"pay.limits.day.max: 100 becomes 150"});
  CHECK(between(pay_text(), pay_with("[bot]", "[bot, new]")).lines ==
        Lines{"pay.agents: added \"new\""});
  CHECK(between(pay_with_rule("{id: a, deny: false}"), pay_text()).lines ==
        Lines{R"(pay.rules.a: removed {"deny":false})"});
}

TEST_CASE("shared schemas, tenants, budgets and histories have their lines") {
  const auto lines = [](const char* from, const char* to) {
    return between(billing_text(), edited(billing_text(), from, to)).lines;
  };
  CHECK(lines("tenants: true\n", "") == Lines{"tenants: removed true"});
  CHECK(lines("maximum: 20000", "maximum: 30000") ==
        Lines{"schemas.money.maximum: 20000 becomes 30000"});
  CHECK(lines("budget: goodwill, ", "") ==
        Lines{R"(credit.limits.goodwill.budget: removed "goodwill")"});
  CHECK(lines("within: 24h", "within: 1h") ==
        Lines{R"(payout.history.bank_changes.within: "24h" becomes "1h")"});
}

}  // namespace
}  // namespace wg::policy
