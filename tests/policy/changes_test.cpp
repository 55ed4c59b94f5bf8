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

TEST_CASE("a count lasts through a new id, window, max or spelling") {
  const std::string before = pay_with("[agent]", "[agent, user]");
  const std::string after =
      pay_with("{id: day, per: [agent], sum: args.amount, max: 100, window: 24h}",
               "{id: week, per: [user.id, agent], sum: ( args.amount ), max: 1, window: 7d}");
  CHECK(between(before, after).resets.empty());
  CHECK(between(before, before + "      - {id: more, max: 5, window: 1h}\n").resets.empty());
}

TEST_CASE("a count that would start again is told") {
  CHECK(between(pay_text(), pay_with("[agent]", "[user]")).resets.size() == 1);
  CHECK(between(pay_text(), pay_with("day, per: [agent]", "other, per: []")).resets.size() == 1);
  CHECK(between(pay_text(), pay_with("sum: args.amount, ", "")).resets.size() == 1);
  CHECK(between(pay_text(), pay_with("  pay:", "  send:")).resets.size() == 1);
  const std::string named = edited(pay_with("[agent]", "[agent + team]"),
                                   "capabilities:", "constants: {team: a}\ncapabilities:");
  CHECK(between(named, edited(named, "team: a", "team: b")).resets.size() == 1);
}

TEST_CASE("a new template renames resources, and resets what is counted by them") {
  const Changes renamed = between(pay_text(), pay_with("accounts/", "acct/"));
  CHECK(renamed.renamed == Lines{"pay"});
  CHECK(renamed.resets.empty());
  const std::string each = pay_with("[agent]", "[resource]");
  CHECK(between(each, edited(each, "accounts/", "acct/")).resets.size() == 1);
}

}  // namespace
}  // namespace wg::policy
