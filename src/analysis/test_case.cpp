// An example as the report gives it, and as a case for `policy test`.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/finding.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"

namespace wg::analysis {
namespace {

std::string_view outcome_of(const Judgement& judgement) {
  if (judgement.refuses_facts) return "error";
  if (judgement.answer == policy::Answer::deny) return "denied";
  return judgement.answer == policy::Answer::allow ? "execute" : "needs_approval";
}

json::Array reason_names(const Judgement& judgement) {
  json::Array names;
  for (const policy::Reason& reason : judgement.reasons) {
    const json::Value name =
        reason.code == "rule" || reason.code == "limit" ? reason.rule : reason.code;
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

json::Object describe_judgement(Version version, const Confirmed& confirmed,
                                const Judgement& judgement, const Counts& counts) {
  json::Object made{{"outcome", outcome_of(judgement)}, {"reasons", reason_names(judgement)}};
  json::Array approvers;
  for (const policy::Requirement& needed : judgement.requirements) {
    approvers.push_back(needed.by_user ? json::Value("user")
                                       : json::Object{{"roles", json::array_of(needed.roles)},
                                                      {"count", needed.count}});
  }
  if (!approvers.empty()) made.set("by", std::move(approvers));
  if (confirmed.example.series || version.capability == nullptr) return made;
  json::Object held;
  for (std::size_t i = 0; i < counts.limits.size(); ++i) {
    if (counts.limits[i].sign() != 0) held.set(version.capability->limits[i].id, counts.limits[i]);
  }
  for (std::size_t i = 0; i < counts.histories.size(); ++i) {
    if (counts.histories[i].sign() == 0) continue;
    held.set("history." + version.capability->program->histories[i].name, counts.histories[i]);
  }
  made.set("counts", std::move(held));
  return made;
}

// Enough people for each of the requirements, each with just one role.
json::Array approvers_for(const Judgement& judgement, const Judgement& stricter,
                          const json::Value& user) {
  json::Array people;
  for (const policy::Requirement& needed : judgement.requirements) {
    if (needed.by_user) people.push_back(user);
    if (needed.by_user) continue;
    const auto is_asked_there = [&](const std::string& role) {
      return std::any_of(stricter.requirements.begin(), stricter.requirements.end(),
                         [&](const policy::Requirement& other) {
                           return std::binary_search(other.roles.begin(), other.roles.end(), role);
                         });
    };
    const auto fresh = std::find_if_not(needed.roles.begin(), needed.roles.end(), is_asked_there);
    for (std::int64_t i = 0; i < needed.count; ++i) {
      people.emplace_back(json::Object{
          {"id", fmt::format("approver-{}", people.size() + 1)},
          {"roles", json::Array{fresh != needed.roles.end() ? *fresh : needed.roles.front()}}});
    }
  }
  return people;
}

// JSON is YAML too, and so are the escapes that make it inert.
std::string flow(const json::Value& value) { return inert(json::canonical(value)); }

// It expects what the old version does, so it passes there and fails on the new one.
std::string case_text(const json::Object& request, const Confirmed& confirmed) {
  const Example& example = confirmed.example;
  std::string text = "- name: no looser than before\n";
  if (const json::Value* counts = request.find("old")->find("counts")) {
    text =
        fmt::format("# First send requests that bring the counts to {}.\n", flow(*counts)) + text;
  }
  for (const char* key : {"capability", "agent", "user", "tenant", "writ", "at", "args", "facts"}) {
    if (const json::Value* value = request.find(key)) {
      text += fmt::format("  {}: {}\n", key, flow(*value));
    }
  }
  text += "  steps:\n";
  std::string pause;
  if (const Series series = example.series.value_or(Series()); series.repeats > 0) {
    const std::string spacing = format_duration(series.spacing);
    text +=
        fmt::format("    - {{times: {}, every: {}, expect: execute}}\n", series.repeats, spacing);
    pause = fmt::format("after: {}, ", spacing);
    if (series.numbered) pause += fmt::format("times: 1, from: {}, ", series.repeats + 1);
  }
  const json::Array reasons = reason_names(confirmed.before);
  text += fmt::format("    - {{{}expect: {}{}}}\n", pause, outcome_of(confirmed.before),
                      reasons.empty() ? "" : ", reasons: " + flow(reasons));
  if (confirmed.before.answer != confirmed.after.answer) return text;
  return text + fmt::format("    # The new version needs only: {{approve: {}, expect: execute}}\n",
                            flow(approvers_for(confirmed.after, confirmed.before, example.user)));
}

}  // namespace

json::Object describe_example(Version before, Version after, const Confirmed& confirmed) {
  const Example& example = confirmed.example;
  json::Object request{
      {"capability", after.capability->name},
      {"agent", example.agent},
      {"args", example.args},
      {"old", describe_judgement(before, confirmed, confirmed.before, example.before)},
      {"new", describe_judgement(after, confirmed, confirmed.after, example.after)}};
  if (example.user.is_object()) request.set("user", example.user);
  if (before.policy->tenants || after.policy->tenants) {
    (example.user.is_object() ? request.find("user")->object() : request)
        .set("tenant", example.tenant);
  }
  if (!example.words.empty()) {
    request.set("writ", json::Object{{"words", example.words}});
  } else if (after.capability->needs_writ ||
             (before.capability != nullptr && before.capability->needs_writ)) {
    request.set("writ", json::Object());
  }
  if (example.facts != json::Value(json::Object())) request.set("facts", example.facts);
  if (example.now != parse_time(kStartOfCases)) request.set("at", format_time(example.now));
  if (example.series && example.series->repeats > 0) {
    request.set("repeats", example.series->repeats);
    request.set("every", format_duration(example.series->spacing));
  }
  const std::string text = case_text(request, confirmed);
  return {{"example", std::move(request)}, {"case", text}};
}

}  // namespace wg::analysis
