#include "audit/amounts.hpp"

#include <algorithm>

#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::audit {
namespace {

// Times rise only roughly, so a day stays open for a while.
constexpr std::size_t kOpenDays = 3;

const json::Value& written_limit(const policy::Policy& policy, const policy::Capability& capability,
                                 const policy::Limit& limit) {
  return policy.content.at("capabilities")
      .at(capability.name)
      .at("limits")
      .array()
      .at(&limit - capability.limits.data());
}

}  // namespace

json::Object Spread::to_json() const {
  const auto rank = [&](std::uint64_t percent) {
    auto place = counts_.begin();
    for (std::uint64_t seen = place->second; seen * 100 < size_ * percent;)
      seen += (++place)->second;
    return place->first;
  };
  return {{"max", rank(100)}, {"median", rank(50)}, {"p95", rank(95)}};
}

void Amounts::Meter::add(const std::vector<std::pair<Tag, Decimal>>& parts, Time time) {
  auto& day = open_days[std::chrono::floor<std::chrono::days>(time)];
  Sum request;
  for (const auto& [key, amount] : parts) {
    day[key] += amount;
    request += amount;
  }
  total += request;
  requests.add(request.rounded_up());
  if (open_days.size() > kOpenDays) close_first_day();
}

void Amounts::Meter::close_first_day() {
  for (const auto& [key, sum] : open_days.begin()->second) days.add(sum.rounded_up());
  open_days.erase(open_days.begin());
}

bool Amounts::has_sum(const policy::Policy& policy, const policy::Capability& capability) {
  return std::ranges::any_of(capability.limits, [&](const policy::Limit& limit) {
    return written_limit(policy, capability, limit).find("sum") != nullptr;
  });
}

void Amounts::add(const ledger::ActivePolicy& active, const policy::Capability& capability,
                  const std::vector<records::Charge>& charges, Time time) {
  auto [known, fresh] = readings_.try_emplace(&active);
  std::vector<Reading>& readings = known->second;
  for (std::size_t i = 0; fresh && i < capability.limits.size(); ++i) {
    const policy::Limit& limit = capability.limits[i];
    json::Object what{{"per", json::Array()}};
    for (const char* name : {"sum", "each", "per"}) {
      const json::Value* part = written_limit(*active.policy, capability, limit).find(name);
      if (part != nullptr) what.set(name, *part);
    }
    Meter& meter = meters_[json::canonical(what)];
    meter.limits.insert(limit.id);
    if (std::ranges::count(readings, &meter, &Reading::meter) == 0) {
      readings.push_back({active.kind_of(limit.counter), &meter});
    }
  }
  std::vector<std::pair<Tag, Decimal>> parts;
  for (const Reading& reading : readings) {
    parts.clear();
    for (const records::Charge& charge : charges) {
      if (charge.counter.kind == reading.kind)
        parts.emplace_back(charge.counter.scope, charge.amount);
    }
    if (!parts.empty()) reading.meter->add(parts, time);
  }
}

void Amounts::add_arguments(const policy::Capability& capability, const json::Value& args,
                            Time time) {
  for (const json::Member& arg : args.object()) {
    // One that names the resource is an id.
    if (!arg.value.is_number() ||
        capability.resource.find("{" + arg.name + "}") != std::string::npos) {
      continue;
    }
    const json::Object what{{"per", json::Array()}, {"sum", "args." + arg.name}};
    meters_[json::canonical(what)].add({{Tag(), arg.value.number()}}, time);
  }
}

json::Array Amounts::to_json() {
  json::Array list;
  for (auto& [what, meter] : meters_) {
    if (meter.requests.size() == 0) continue;
    while (!meter.open_days.empty()) meter.close_first_day();
    json::Object& item = list.emplace_back(json::parse(what, "a limit")).object();
    item.set("limits", json::array_of({meter.limits.begin(), meter.limits.end()}));
    item.set("requests", meter.requests.size());
    item.set("total", meter.total.rounded_up());
    item.set("request", meter.requests.to_json());
    item.set("day", meter.days.to_json());
  }
  return list;
}

}  // namespace wg::audit
