// Runs a capability's rules, and measures a request against its limits and histories.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "json/canonical.hpp"
#include "policy/scene.hpp"

namespace wg::policy {
namespace {

// Each byte of the message is one byte in JSON, so its room in a log record is known at load.
Reason rule_error(const std::string& id, std::string_view cause) {
  std::string message = fmt::format("This could not be checked: {}", cause);
  message.resize(std::min(message.size(), kMaxErrorBytes - 1));
  for (char& c : message) {
    if (c == '"') c = '\'';
    if (c < ' ' || c > '~' || c == '\\') c = '?';
  }
  return {"rule_error", id, message + "."};
}

void name_subject(const cel::Program& subject, cel::Inputs slots, Assessment& assessment) {
  const auto named = subject.json(slots);
  if (!named.value) {
    // A request that went ahead without its subject would be missed by an erasure.
    assessment.errors.push_back(rule_error("", "the subject: " + named.error));
  } else if (!named.value->is_string()) {
    assessment.subject = json::canonical(*named.value);
  } else if (!named.value->string().empty()) {
    assessment.subject = named.value->string();
  }
}

void run_rules(const Program& program, cel::Inputs slots, Assessment& assessment) {
  for (const Rule& rule : program.rules) {
    const auto matched = rule.condition.boolean(slots);
    if (!matched.value) {
      assessment.errors.push_back(rule_error(rule.reason.rule, matched.error));
    } else if (*matched.value) {
      if (assessment.matches.empty()) assessment.matches.reserve(8);
      assessment.matches.push_back(&rule);
    }
  }
}

// The rules are run on each view of the history, and the strictest answer stands.
void run_rules_on_each(const Program& program, Scene& scene, Assessment& assessment) {
  std::vector<const Rule*>& matches = assessment.matches;
  bool uncovered = false;
  for (std::size_t view = 0; view < scene.views(); ++view) {
    Assessment one;
    scene.show_view(view);
    run_rules(program, scene.slots(), one);
    uncovered = uncovered || one.matches.empty();
    matches.insert(matches.end(), one.matches.begin(), one.matches.end());
    if (assessment.errors.empty()) assessment.errors = std::move(one.errors);
  }
  if (uncovered)
    std::erase_if(matches, [](const Rule* rule) { return rule->answer != Answer::deny; });
  std::sort(matches.begin(), matches.end());
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
}

// Each limit of a budget then sees all that the request adds to it.
void add_up_budgets(Assessment& assessment) {
  add_up(assessment.counts);
  std::map<std::pair<std::string_view, std::string_view>, Decimal> totals;
  for (const Count& count : assessment.counts) totals[{count.counter, count.scope}] = count.amount;
  for (Demand& demand : assessment.demands) {
    demand.amount = std::max(demand.amount, totals[{demand.limit->counter, demand.scope}]);
  }
}

}  // namespace

std::vector<Lookup> history_of(const Capability& capability, const Inputs& inputs) {
  std::vector<Lookup> lookups;
  if (capability.program->histories.empty()) return lookups;
  const Scene scene(capability, inputs);
  for (const History& history : capability.program->histories) {
    std::size_t index = 0;
    for (std::string& key : scene.keys(history.same)) {
      const std::string name = scene.name_of(history, index++);
      lookups.push_back({name, history.counter, key, history.window});
      if (history.done_counter.empty()) continue;
      lookups.push_back({name + kDoneSuffix, history.done_counter, std::move(key), history.window});
    }
  }
  return lookups;
}

Assessment assess(const Capability& capability, const Inputs& inputs) {
  const Program& program = *capability.program;
  Scene scene(capability, inputs);
  Assessment assessment;
  if (scene.views() == 1) {
    scene.show_view(0);
    run_rules(program, scene.slots(), assessment);
  } else {
    run_rules_on_each(program, scene, assessment);
  }
  std::vector<Demand>& demands = assessment.demands;
  demands.reserve(program.meters.size());
  assessment.counts.reserve(program.meters.size());
  for (std::size_t i = 0; i < program.meters.size(); ++i) {
    const Meter& meter = program.meters[i];
    const Limit& limit = capability.limits[i];
    std::size_t next = demands.size();
    if (!scene.measure_quickly(limit, meter, demands)) {
      const auto error = scene.measure(meter, true, demands);
      if (error) assessment.errors.push_back(rule_error(limit.id, *error));
    }
    for (; next < demands.size(); ++next) {
      Demand& demand = demands[next];
      demand.limit = &limit;
      if (demand.name.empty()) demand.name = limit.id;
      if (meter.each || (meter.per_resource && program.resource.list)) demand.name += demand.scope;
      for (const std::string_view counter : meter.adds_to) {
        assessment.counts.emplace_back(counter, demand.scope, demand.amount);
      }
    }
  }
  if (program.adds_up) add_up_budgets(assessment);
  for (const Tally& tally : program.tallies) {
    if (tally.same.writ && inputs.task.id.empty()) continue;
    std::vector<std::string> keys = scene.keys(tally.same);
    if (keys.empty() && assessment.errors.empty()) {
      assessment.errors.push_back(rule_error("", "a history needs its tenant, user and resource"));
    }
    for (std::string& key : keys)
      assessment.counts.emplace_back(tally.counter, std::move(key), Decimal(1));
  }
  if (program.subject) name_subject(*program.subject, scene.slots(), assessment);
  return assessment;
}

}  // namespace wg::policy
