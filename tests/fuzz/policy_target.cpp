#include "fuzz/targets.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "policy/catalog.hpp"
#include "policy/changes.hpp"
#include "policy/checklist.hpp"
#include "policy/program.hpp"
#include "policy/succession.hpp"

namespace wg::fuzz {
namespace {

void judge_a_request(const policy::Capability& capability) {
  static const json::Value args = json::parse(R"({"id": 1, "n": 4.5})", "it");
  const std::optional<policy::User> user = policy::User{"u", {"r"}};
  json::Value facts = json::Object{{"f", 7}};
  if (!policy::check_args(capability, args).empty() ||
      !accepts([&] { facts = policy::conform_facts(capability, facts); })) {
    return;
  }
  const auto target = policy::target_of(capability, args, user);
  if (!target) return;
  json::Value history = json::Object();
  const policy::Inputs inputs{args, facts, user, "a", target->claim, {}, "t", &history};
  for (const policy::Lookup& lookup : policy::history_of(capability, inputs)) {
    promise(lookup.window.since(Time()) < Time(), "a window holds the present");
    history.object().set(lookup.name, 1);
  }
  const policy::Assessment assessment = policy::assess(capability, inputs);
  for (const policy::Count& count :
       assessment.errors.empty() ? assessment.counts : std::vector<policy::Count>()) {
    const auto again = policy::count_again(capability, count.counter, inputs);
    promise(again && std::any_of(again->begin(), again->end(),
                                 [&](const policy::Count& other) {
                                   return other.scope == count.scope &&
                                          other.amount == count.amount;
                                 }),
            "the log gives the same count");
  }
  const policy::Verdict verdict =
      policy::judge(capability, assessment, std::vector<Decimal>(assessment.demands.size()));
  const bool denied = !assessment.errors.empty() ||
                      std::any_of(assessment.matches.begin(), assessment.matches.end(),
                                  [](auto* rule) { return rule->answer == policy::Answer::deny; });
  promise(!denied || verdict.otherwise.value_or(verdict.answer) == policy::Answer::deny,
          "any deny wins");
}

}  // namespace

// The input is a policy file.
void policy_target(std::string_view input) {
  std::shared_ptr<const policy::Policy> loaded;
  if (!accepts([&] { loaded = policy::load(input, "it"); }, Fault::policy)) return;
  const auto again = policy::load(json::canonical(loaded->content), "its JSON");
  promise(again->digest == loaded->digest, "as JSON it is the same policy");
  promise(policy::compare(loaded.get(), *again).lines.empty(), "as JSON nothing has changed");
  for (const auto& [name, counter] : loaded->counters) {
    const auto kept = again->counters.find(name);
    promise(kept != again->counters.end() && kept->second.recipe == counter.recipe,
            "as JSON it keeps its counts");
  }
  promise(is_utf8(json::canonical(policy::catalog(*loaded, "a"))), "its catalog is text");
  promise(is_utf8(json::canonical(policy::checklist(*loaded))), "its checklist is text");
  for (const auto& [name, capability] : loaded->capabilities) judge_a_request(capability);
}

}  // namespace wg::fuzz
