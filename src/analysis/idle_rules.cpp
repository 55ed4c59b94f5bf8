#include "analysis/idle_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/model.hpp"
#include "base/text.hpp"

namespace wg::analysis {
namespace {

constexpr std::chrono::milliseconds kPatiencePerRule{500};

// Why each such rule never decides.
std::vector<std::string> idle_rules(Version version, Deadline deadline) {
  Model model(Purpose::proof, deadline);
  const Decision& decision = model.decide(version);
  model.theory.settle();
  const auto never = [&](Term also) {
    const auto possible = model.theory.solver.can_hold({decision.admitted, also}, kPatiencePerRule);
    if (!possible) throw Unsolved("the time ran out");
    return !*possible;
  };
  std::vector<std::string> found;
  const std::vector<policy::Rule>& rules = version.capability->program->rules;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Term matches = decision.matches[i];
    const policy::Answer answer = rules[i].answer;
    const Term undenied = matches && !decision.denied;
    if (!never(answer == policy::Answer::deny       ? matches
               : answer == policy::Answer::approval ? undenied
                                                    : undenied && !decision.asked)) {
      continue;
    }
    found.push_back(fmt::format("the rule {} can never decide: {}", rules[i].reason.rule,
                                never(matches) ? "no request matches it"
                                : never(undenied)
                                    ? "all that it matches is denied"
                                    : "all that it matches is denied or needs an approval"));
  }
  return found;
}

bool has_a_choice(const policy::Program& program) {
  return program.rules.size() > 1 ||
         std::any_of(program.rules.begin(), program.rules.end(), [](const policy::Rule& rule) {
           return cel::constant_of(rule.condition.root()) != json::Value(true);
         });
}

}  // namespace

void check_for_idle_rules(const policy::Policy& policy, Duration time_limit,
                          json::Value& checklist) {
  const Deadline deadline = std::chrono::steady_clock::now() + time_limit;
  std::int64_t warnings = checklist.at("warnings").integer();
  for (json::Value& entry : checklist.object().find("capabilities")->array()) {
    const Version version{&policy, policy.find(entry.at("name").string())};
    if (!has_a_choice(*version.capability->program)) continue;
    json::Array& checks = entry.object().find("checks")->array();
    const auto add = [&](bool ok, const std::string& detail) -> json::Object& {
      warnings += ok ? 0 : 1;
      return checks
          .emplace_back(json::Object{{"check", "reachable"}, {"ok", ok}, {"detail", detail}})
          .object();
    };
    try {
      const std::vector<std::string> found = idle_rules(version, deadline);
      for (const std::string& detail : found) add(false, detail);
      if (found.empty()) add(true, "no rule was found that can never decide");
    } catch (const Unsolved& cause) {
      add(true, "did not look for rules that can never decide: " + inert(cause.what()))
          .set("skipped", true);
    }
  }
  checklist.object().set("warnings", warnings);
}

}  // namespace wg::analysis
