#include "analysis/diff.hpp"

#include <algorithm>
#include <array>

#include "analysis/finding.hpp"
#include "analysis/resources.hpp"

namespace wg::analysis {
namespace {

std::string_view word_for(Verdict verdict) {
  constexpr std::array kWords{"same", "tighter", "unknown", "looser"};
  return kWords[static_cast<std::size_t>(verdict)];
}

bool can_run(const policy::Capability* capability) {
  return capability != nullptr && capability->mode != policy::Mode::read_only;
}

std::vector<Finding> compare_capability(Version before, Version after, Deadline deadline) {
  if (!can_run(after.capability)) {
    if (!can_run(before.capability)) return {};
    return {{Verdict::tighter, "It no longer runs."}};
  }
  std::vector<Finding> found{compare_decisions(before, after, deadline)};
  if (can_run(before.capability)) {
    for (Finding& more : compare_settings(*before.capability, *after.capability)) {
      found.push_back(std::move(more));
    }
    if (before.capability->effect == policy::Effect::write) {
      if (auto renamed = compare_resources(before, after)) found.push_back(std::move(*renamed));
    }
  } else if (found[0].verdict == Verdict::unknown) {
    found[0] = {
        Verdict::looser,
        "It may run, and could not before.",
        {before.capability == nullptr ? "the capability is new" : "mode: no longer read_only"}};
  }
  return found;
}

}  // namespace

json::Value diff(const policy::Policy& before, const policy::Policy& after, Duration time_limit) {
  const Deadline deadline = std::chrono::steady_clock::now() + time_limit;
  Verdict verdict = Verdict::same;
  json::Array findings;
  const auto add = [&](const Finding& finding, json::Object entry) {
    verdict = std::max(verdict, finding.verdict);
    if (finding.verdict == Verdict::same) return;
    entry.set("verdict", word_for(finding.verdict));
    if (!finding.detail.empty()) entry.set("detail", finding.detail);
    if (!finding.settings.empty()) entry.set("settings", json::array_of(finding.settings));
    if (!finding.expressions.empty()) entry.set("expressions", json::array_of(finding.expressions));
    findings.emplace_back(std::move(entry));
  };

  if (before.tenants != after.tenants) {
    add({Verdict::looser,
         after.tenants ? "Each tenant has its own resources, duplicates and counts."
                       : "Tenants are no longer kept apart.",
         {after.tenants ? "tenants: false becomes true" : "tenants: true becomes false"}},
        {});
  }
  std::set<std::string> names;
  for (const policy::Policy* version : {&before, &after}) {
    for (const auto& [name, capability] : version->capabilities) names.insert(name);
  }
  for (const std::string& name : names) {
    const Version was{&before, before.find(name)};
    const Version is{&after, after.find(name)};
    for (const Finding& finding : compare_capability(was, is, deadline)) {
      json::Object entry;
      if (finding.example) entry = describe_example(was, is, *finding.example);
      entry.set("capability", name);
      add(finding, std::move(entry));
    }
  }
  return json::Object{{"ok", verdict <= Verdict::tighter},
                      {"verdict", word_for(verdict)},
                      {"old", before.label()},
                      {"new", after.label()},
                      {"findings", std::move(findings)}};
}

}  // namespace wg::analysis
