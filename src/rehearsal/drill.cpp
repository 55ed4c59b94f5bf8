#include "rehearsal/drill.hpp"

#include <algorithm>
#include <deque>

#include "rehearsal/excerpt.hpp"
#include "rehearsal/play.hpp"
#include "rehearsal/spreading.hpp"

namespace wg::rehearsal {
namespace {

// A policy must hold under the widest writ. A case's own would stop each attempt before it did.
void lift_grant(Request& request) {
  if (request.task) request.task = Task{request.task->id, request.task->words};
}

// Keeps the earlier requests that some history counts, and only if the request gets further with
// them, as with "only after reading it".
void trim_history(const policy::Policy& policy, Request& request) {
  if (!request.earlier) return;
  std::vector<Request> counted = *std::exchange(request.earlier, nullptr);
  std::erase_if(counted, [&](const Request& earlier) {
    const policy::Capability* capability = policy.find(earlier.capability);
    return capability == nullptr || capability->program->tallies.empty();
  });
  std::ranges::for_each(counted, lift_grant);
  const Answer alone = forecast(policy, request).answer;
  request.earlier = std::make_shared<const std::vector<Request>>(std::move(counted));
  if (forecast(policy, request).answer >= alone) request.earlier = nullptr;
}

std::vector<Seed> seeds_for(const policy::Policy& policy, const std::string& name,
                            const std::vector<Request>& requests) {
  std::vector<Seed> seeds;
  for (Request request : requests) {
    if (request.capability != name) continue;
    request.id.clear();
    lift_grant(request);
    trim_history(policy, request);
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
  Trial trial(target, Scenario::replay, "", request);
  return trial.approve(request, trial.send(request)).kind == Kind::execute;
}

void rehearse(Target& target) {
  rehearse_amounts(target);  // first, since it adds seeds for the others
  spread_over_tenants(target);
  rehearse_contents(target);
  rehearse_defaults(target);
  if (target.writes()) rehearse_retries(target);
  rehearse_changed_facts(target);
  rehearse_forgeries(target);
  rehearse_writs(target);
}

void rehearse_pairs(const policy::Policy& whole, std::deque<Target>& spenders) {
  constexpr int kMostPartners = 8;
  for (auto first = spenders.begin(); first != spenders.end(); ++first) {
    int partners = 0;
    for (auto second = first + 1; second != spenders.end() && partners < kMostPartners; ++second) {
      if (spread_over_capabilities(whole, *first, *second)) ++partners;
    }
  }
}

}  // namespace

json::Value drill(const Suite& suite) {
  const Played played = play(suite);
  json::Array trials;
  json::Array unrehearsed;
  json::Array as_propose;
  json::Array as_auto;
  const DrillNotes no_notes;
  std::deque<Target> spenders;
  for (const auto& [name, capability] : suite.policy->capabilities) {
    const auto policy = rolled_out(*suite.policy, {name});
    const auto notes = suite.cases.drill.find(name);
    Target target{policy, *policy->find(name),
                  notes != suite.cases.drill.end() ? notes->second : no_notes,
                  seeds_for(*policy, name, played.requests), trials};
    if (!runs_honestly(target)) {
      unrehearsed.emplace_back(name);
      continue;
    }
    if (capability.mode == policy::Mode::read_only) as_propose.emplace_back(name);
    if (capability.mode == policy::Mode::observe) as_auto.emplace_back(name);
    rehearse(target);
    if (!target.spendings.empty()) spenders.push_back(std::move(target));
  }
  rehearse_pairs(*suite.policy, spenders);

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
      {"as_auto", as_auto},
      {"trials", trials}};
}

}  // namespace wg::rehearsal
