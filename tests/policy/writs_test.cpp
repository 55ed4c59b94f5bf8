// What a policy can say about writs.
#include "json/canonical.hpp"
#include "policy/checklist.hpp"
#include "policy/samples.hpp"

namespace wg::policy {
namespace {

std::string pay_given(const std::string& keys) {
  return pay_with("    rules:\n", "    " + keys + "\n    rules:\n");
}

bool needs_writ(const std::string& text) { return load(text, "")->find("pay")->needs_writ; }

TEST_CASE("a writ is optional unless the capability, or its history, requires one") {
  const std::string history = "history: {paid: {of: [pay], same: [writ], within: 1h}}";
  CHECK(!needs_writ(pay_text()));
  CHECK(!needs_writ(pay_given("writ: optional")));
  CHECK(needs_writ(pay_given("writ: required")));
  CHECK(needs_writ(pay_given(history)));
  CHECK_CONTAINS(load_error(pay_given(history + "\n    writ: optional")), "cannot be optional");
  CHECK_CONTAINS(load_error(pay_given("writ: requierd")), "required");
  CHECK_CONTAINS(load_error(pay_given("writ: true")), "p.yaml:16:");
}

TEST_CASE("a constant that is called writ keeps its meaning") {
  const std::string text = edited(pay_with("args.amount < 50", "args.amount < writ"),
                                  "capabilities:", "constants: {writ: 50}\ncapabilities:");
  CHECK(load_error(text) == "no error");
}

TEST_CASE("check warns of a history that a request with no writ would escape") {
  const auto report = [](const std::string& text) {
    return json::canonical(checklist(*load(text, "")));
  };
  const std::string text = edited(billing_text(), "same: [resource]", "same: [writ]");
  CHECK_CONTAINS(report(text), "the history bank_changes misses a change_bank that has no writ");
  CHECK_CONTAINS(report(edited(text, "overwrites: true", "overwrites: true\n    writ: required")),
                 R"("warnings":0)");
}

}  // namespace
}  // namespace wg::policy
