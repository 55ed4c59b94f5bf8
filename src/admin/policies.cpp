#include "admin/policies.hpp"

#include <fmt/ranges.h>

#include "admin/carry_over.hpp"
#include "policy/changes.hpp"
#include "policy/succession.hpp"

namespace wg::admin {
namespace {

void check_version(const View& view, const policy::Policy& policy) {
  const std::string prefix = ledger::row_key::policies(policy.name);
  const std::string key = prefix + big_endian(policy.version);
  if (const auto same = ledger::find_row<ledger::PolicyRow>(view.chained, key)) {
    if (same->digest != policy.digest) {
      fail(Fault::refused, "{} was activated before with other content; raise its version",
           policy.label());
    }
    fail(Fault::refused, "{} was active before; `writgate policy rollback {}` goes back to it",
         policy.label(), policy.version);
  }
  if (!view.chained.range(key, store::prefix_end(prefix), 1).empty()) {
    fail(Fault::refused, "versions only rise, and this gate has had a later one than {}",
         policy.label());
  }
}

// A new name does not release a brake.
void pause_heirs(Writer& writer, const policy::Policy& before, const policy::Policy& after,
                 const std::string& by) {
  const std::vector<std::string> paused = writer.control().paused_capabilities;
  for (const std::string& name : paused) {
    const policy::Capability* capability = before.find(name);
    if (capability == nullptr) continue;
    for (const policy::Capability* heir : policy::heirs_of(before, *capability, after)) {
      if (std::find(paused.begin(), paused.end(), heir->name) != paused.end()) continue;
      writer.append({.body = records::Pause{by}, .capability = heir->name});
    }
  }
}

// What `propose` returns, or nothing if the gate has no owners.
json::Object propose_policy(Ledger& ledger, const policy::Policy& policy, const Activation& how,
                            bool rollback) {
  json::Object proposed;
  if (!ledger.read([&](const View& view) { return ledger.trust().owners(view); })) return proposed;
  const records::PolicyTerms terms{policy.label(), policy.digest, rollback, how.reset_counts,
                                   how.rename_resources};
  ledger.write([&](Writer& writer) {
    proposed = propose(writer, {{{.policy = terms}}, how.by, std::nullopt, policy.text});
  });
  return proposed;
}

}  // namespace

json::Value switch_policy(Ledger& ledger, const std::shared_ptr<const policy::Policy>& policy,
                          const Activation& how, bool rollback) {
  json::Object report{{"activated", false},
                      {"changes", json::Array()},
                      {"digest", to_hex(policy->digest.view())},
                      {"policy", policy->label()}};
  ledger.read([](const View& /*view*/) {});  // so that a restore is declared before, not during
  CarryOver carry_over(ledger, policy, Occasion::activation);
  const auto before = ledger.read([&](const View& view) {
    const auto active = view.active(view.control());
    if (!rollback && (!active || active->policy->digest != policy->digest)) {
      check_version(view, *policy);
    }
    return active ? active->policy : nullptr;
  });
  if (before) report.set("previous", before->label());
  if (before && before->digest == policy->digest) return report;

  const std::vector<std::string> changes = policy::compare(before.get(), *policy).lines;
  report.set("changes", json::array_of(changes));
  if (!how.reset_counts || !how.rename_resources) check_gaps(carry_over.find_gaps(), how);
  if (how.dry_run) return report;
  if (how.proof == nullptr) {
    const json::Object proposed = propose_policy(ledger, *policy, how, rollback);
    for (const auto& [name, value] : proposed) report.set(name, value);
    if (!proposed.empty()) return report;
  }

  carry_over.run([&](Writer& writer, const auto& generations, const Gaps& gaps) {
    check_gaps(gaps, how);
    records::Activation::Evidence evidence{changes, std::nullopt, generations};
    for (const std::string& label : gaps.counts) {
      evidence.changes.push_back(label + " lacks what the log could not tell");
    }
    if (!rollback) evidence.text = policy->text;
    const std::vector<std::string> signed_by = require_quorum(writer, how.proof);
    if (how.proof != nullptr) {
      evidence.proof = *how.proof;
      drop_proposal(writer, how.proof->change.id());
    }
    writer.append({records::Activation{policy->label(), policy->name, policy->version,
                                       policy->digest, how.by, rollback, !gaps.counts.empty(),
                                       !gaps.holds.empty(), policy->tenants, signed_by}},
                  {records::to_members(evidence)});
    if (before) pause_heirs(writer, *before, *policy, how.by);
  });
  ledger.trust().take_note();
  report.set("activated", true);
  return report;
}

void check_gaps(const Gaps& gaps, const Activation& how) {
  if (!gaps.counts.empty() && !how.reset_counts) {
    fail(Fault::refused,
         "the log cannot tell what some earlier requests add to these, because their evidence is "
         "erased, archived or lacks what is now counted:\n  {}\n"
         "To count only the rest, allow that with --reset-counts.",
         fmt::join(gaps.counts, "\n  "));
  }
  if (!gaps.holds.empty() && !how.rename_resources) {
    fail(Fault::refused,
         "some running or recent writes cannot be named as {} now names them, so their holds and "
         "duplicates would be missed. Their evidence is erased or archived, or lacks an argument. "
         "Wait until they have ended and repeat_window has passed, or "
         "allow that with --rename-resources.",
         fmt::join(gaps.holds, " and "));
  }
}

json::Value activate_policy(Ledger& ledger, const std::shared_ptr<const policy::Policy>& policy,
                            const Activation& how) {
  return switch_policy(ledger, policy, how, false);
}

json::Value roll_back_policy(Ledger& ledger, std::int64_t version, const Activation& how) {
  const auto policy = ledger.read([&](const View& view) {
    return view.policy(fmt::format("{}@{}", view.active_policy()->name, version));
  });
  return switch_policy(ledger, policy, how, true);
}

json::Value policy_history(Ledger& ledger) {
  return ledger.inspect([&](const View& view) -> json::Value {
    json::Array history;
    view.chained.each(ledger::row_key::kActivations, [&](const store::Row& row) {
      const records::Record record = view.record(unpack<ledger::ActivationRow>(row.value).record);
      const auto* activation = record.as<records::Activation>();
      if (activation == nullptr) return true;
      const auto evidence = record.shows<records::Activation>();
      if (!evidence) fail(Fault::store, "record {} has lost its policy's text", record.index);
      history.emplace_back(json::Object{{"by", activation->by},
                                        {"changes", json::array_of(evidence->changes)},
                                        {"digest", to_hex(activation->digest.view())},
                                        {"index", record.index},
                                        {"policy", activation->policy},
                                        {"reset_counts", activation->reset_counts},
                                        {"rollback", activation->rollback},
                                        {"signed_by", json::array_of(activation->signed_by)},
                                        {"time", format_time(record.time)}});
      return true;
    });
    json::Object report;
    if (!history.empty()) report.set("active", history.back().at("policy"));
    report.set("history", std::move(history));
    return report;
  });
}

std::shared_ptr<const policy::Policy> policy_version(Ledger& ledger, std::string_view label) {
  return ledger.inspect([&](const View& view) { return view.policy(label); });
}

}  // namespace wg::admin
