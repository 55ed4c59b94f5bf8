#include "fuzz/targets.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "policy/catalog.hpp"
#include "policy/changes.hpp"
#include "policy/program.hpp"

namespace wg::fuzz {
namespace {

void judge_a_request(const policy::Capability& capability) {
  static const json::Value args = json::parse(R"({"id": 1, "n": 4.5})", "it");
  const std::optional<policy::User> user = policy::User{"u", {"r"}};
  json::Value facts = json::Object{{"f", 7}};
  if (!policy::check_args(capability, args, "o/1").empty() ||
      !accepts([&] { facts = policy::conform_facts(capability, facts); })) {
    return;
  }
  const policy::Assessment assessment = policy::assess(capability, {args, facts, user, "a", "o/1"});
  const policy::Verdict verdict =
      policy::judge(capability, assessment, std::vector<Decimal>(assessment.demands.size()));
  const bool denied = !assessment.errors.empty() ||
                      std::any_of(assessment.matches.begin(), assessment.matches.end(),
                                  [](auto* rule) { return rule->answer == policy::Answer::deny; });
  promise(!denied || verdict.answer == policy::Answer::deny, "any deny wins");
}

}  // namespace

// The input is a policy file.
void policy_target(std::string_view input) {
  std::shared_ptr<const policy::Policy> loaded;
  if (!accepts([&] { loaded = policy::load(input, "it"); }, Fault::policy)) return;
  const auto again = policy::load(json::canonical(loaded->content), "its JSON");
  promise(again->digest == loaded->digest, "as JSON it is the same policy");
  promise(policy::compare(loaded.get(), *again).resets.empty(), "as JSON it keeps its counts");
  promise(is_utf8(json::canonical(policy::catalog(*loaded, "a"))), "its catalog is text");
  for (const auto& [name, capability] : loaded->capabilities) judge_a_request(capability);
}

}  // namespace wg::fuzz
