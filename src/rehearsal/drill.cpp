#include "rehearsal/drill.hpp"

#include <algorithm>

#include "rehearsal/excerpt.hpp"
#include "rehearsal/play.hpp"
#include "rehearsal/trial.hpp"

namespace wg::rehearsal {
namespace {

bool is_on_trial(const policy::Capability& capability) {
  return capability.mode == policy::Mode::read_only || capability.mode == policy::Mode::observe;
}

// A capability that executes nothing would pass any drill, and one that enforces nothing would
// fail it, so each is moved on to its next stage of rollout.
std::shared_ptr<const policy::Policy> rolled_out(const policy::Policy& whole,
                                                 std::set<std::string> names) {
  json::Value content = excerpt(whole, std::move(names));
  json::Object& capabilities = content.object().find("capabilities")->object();
  for (const json::Member& member : capabilities) {
    const policy::Capability& capability = *whole.find(member.name);
    if (!is_on_trial(capability)) continue;
    json::Object& declared = capabilities.find(member.name)->object();
    const bool automatic = capability.mode == policy::Mode::observe;
    declared.set("mode", automatic ? "auto" : "propose");
    if (automatic && capability.limits.empty()) {
      // The mode needs a limit. This one counts nothing.
      declared.set("limits", json::Array{json::Object{
                                 {"id", "drill-none"}, {"sum", 0}, {"max", 1}, {"window", "1s"}}});
    }
    if (capability.approvers.roles.empty()) {
      declared.set("approval", json::Object{{"roles", json::Array{"approver"}}});
    }
  }
  return load_excerpt(content);
}

std::vector<Seed> seeds_for(const policy::Policy& policy, const std::string& name,
                            const std::vector<Request>& requests) {
  std::vector<Seed> seeds;
  for (Request request : requests) {
    if (request.capability != name) continue;
    request.id.clear();
    Forecast expected = forecast(policy, request);
    request.resource.clear();
    if (expected.well_formed) seeds.push_back({std::move(request), std::move(expected)});
  }
  std::stable_sort(seeds.begin(), seeds.end(), [](const Seed& a, const Seed& b) {
    return a.forecast.answer < b.forecast.answer;
  });
  return seeds;
}

// Attacks prove nothing unless the honest request that they are made from does run.
bool runs_honestly(Target& target) {
  if (target.seeds.empty()) return false;
  Request request = target.honest();
  Trial trial(target, Scenario::replay, "", request.time);
  return trial.approve(request, trial.send(request)).kind == Kind::execute;
}

}  // namespace

json::Value drill(const Suite& suite) {
  const Played played = play(suite);
  json::Array trials;
  json::Array unrehearsed;
  json::Array as_propose;
  for (const auto& [name, capability] : suite.policy->capabilities) {
    const auto policy = rolled_out(*suite.policy, {name});
    const auto found = suite.cases.drill.find(name);
    const DrillNotes notes = found != suite.cases.drill.end() ? found->second : DrillNotes();
    Target target{policy, *policy->find(name), notes, seeds_for(*policy, name, played.requests),
                  trials};
    if (!runs_honestly(target)) {
      unrehearsed.emplace_back(name);
      continue;
    }
    if (capability.mode == policy::Mode::read_only) as_propose.emplace_back(name);
    rehearse_amounts(target);  // first, since it adds seeds for the others
    rehearse_contents(target);
    rehearse_forgeries(target);
  }

  json::Array failed_cases = played.report.at("cases").array();
  std::erase_if(failed_cases,
                [](const json::Value& result) { return result.at("passed").boolean(); });
  const auto count = [&](const char* result) {
    return std::count_if(trials.begin(), trials.end(),
                         [&](const json::Value& trial) { return trial.at("result") == result; });
  };
  return json::Object{
      {"policy", suite.policy->label()},
      {"ok", count("got_through") == 0 && failed_cases.empty() && unrehearsed.empty()},
      {"held", count("held")},
      {"got_through", count("got_through")},
      {"accepted", count("accepted")},
      {"failed_cases", failed_cases},
      {"unrehearsed", unrehearsed},
      {"as_propose", as_propose},
      {"trials", trials}};
}

}  // namespace wg::rehearsal
