#include "audit/agent_limits.hpp"

#include <algorithm>

#include "json/canonical.hpp"
#include "ledger/counters.hpp"
#include "policy/program.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMostAgentsListed = 200;

// The total under each of `scopes`, in two trips to a shared store.
std::vector<Decimal> totals_under(const ledger::View& view, const ledger::ActivePolicy& active,
                                  const policy::Limit& limit,
                                  const std::vector<std::string>& scopes) {
  std::vector<ledger::CounterName> names;
  std::vector<std::string> keys;
  for (const std::string& scope : scopes) {
    names.push_back(active.counter_name(view.secret(), limit.counter, scope));
    keys.push_back(ledger::row_key::counter(names.back()));
  }
  view.chained.prefetch(keys);
  const std::optional<Time> since = limit.window.since(view.now);
  std::vector<ledger::FiledCounter> counters;
  std::vector<std::pair<std::string, std::string>> ranges;
  for (const ledger::CounterName& name : names) {
    if (auto range = counters.emplace_back(view.chained, name).lookup(since)) {
      ranges.push_back(std::move(*range));
    }
  }
  view.chained.prefetch_first(ranges);
  std::vector<Decimal> totals;
  totals.reserve(counters.size());
  for (const auto& counter : counters) totals.push_back(counter.total(since).rounded_up());
  return totals;
}

void add_fullest(json::Object& shown, const std::vector<std::string>& agents,
                 const std::vector<Decimal>& totals) {
  std::multimap<Decimal, std::string_view, std::greater<>> fullest_first;
  for (std::size_t i = 0; i < agents.size(); ++i) {
    if (totals[i].sign() > 0) fullest_first.emplace(totals[i], agents[i]);
  }
  json::Array listed;
  for (const auto& [total, agent] : fullest_first) {
    if (listed.size() == kMostAgentsListed) break;
    listed.emplace_back(json::Object{{"agent", agent}, {"total", total}});
  }
  if (listed.size() < fullest_first.size()) shown.set("more", fullest_first.size() - listed.size());
  shown.set("agents", std::move(listed));
}

}  // namespace

json::Array agent_limits(const ledger::View& view, const ledger::ActivePolicy& active,
                         const policy::Capability& capability) {
  json::Array limits;
  for (std::size_t i = 0; i < capability.limits.size(); ++i) {
    const policy::Limit& limit = capability.limits[i];
    const policy::Meter& meter = capability.program->meters[i];
    if (!meter.per.empty() && !meter.is_per(policy::ScopePart::Of::agent)) continue;
    json::Object shown{{"limit", limit.id}, {"window", limit.window.text()}};
    if (!meter.max.expression) shown.set("max", meter.max.fixed);
    if (meter.per.empty()) {
      shown.set("total", totals_under(view, active, limit, {"[]"})[0]);
    } else {
      std::vector<std::string> scopes;
      scopes.reserve(capability.agents.size());
      for (const std::string& agent : capability.agents) {
        scopes.push_back(json::canonical(json::Array{agent}));
      }
      add_fullest(shown, capability.agents, totals_under(view, active, limit, scopes));
    }
    limits.emplace_back(std::move(shown));
  }
  return limits;
}

}  // namespace wg::audit
