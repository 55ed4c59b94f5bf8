#include "gate/policies.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "gate/gate.hpp"
#include "policy/changes.hpp"

namespace wg::gate {
namespace {

std::shared_ptr<const policy::Policy> policy_if_any(const View& view) {
  const bool any = get_row<Control>(view.rows, row_key::kControl).policy.record != 0;
  return any ? view.active_policy() : nullptr;
}

void check_version(const View& view, const policy::Policy& policy) {
  const std::string prefix = row_key::policies(policy.name);
  const std::string key = prefix + big_endian(policy.version);
  if (const auto same = find_row<PolicyRow>(view.rows, key)) {
    if (same->digest != policy.digest) {
      fail(Fault::refused, "{} was activated before with other content; raise its version",
           policy.label());
    }
    fail(Fault::refused, "{} was active before; `writgate policy rollback {}` goes back to it",
         policy.label(), policy.version);
  }
  if (!view.rows.range(key, store::prefix_end(prefix), 1).empty()) {
    fail(Fault::refused, "versions only rise, and this gate has had a later one than {}",
         policy.label());
  }
}

void check_losses(const View& view, const policy::Changes& changes, const Activation& how) {
  if (!changes.resets.empty() && !how.reset_counts) {
    fail(Fault::refused,
         "this would start counts again from nothing:\n  {}\n"
         "Allow that with --reset-counts.",
         fmt::join(changes.resets, "\n  "));
  }
  if (changes.renamed.empty() || how.rename_resources) return;
  each_open_request(view.rows, State::running, [&](const Tag& name, const RequestRow& row) {
    if (std::count(changes.renamed.begin(), changes.renamed.end(), row.capability) != 0) {
      fail(Fault::refused,
           "this renames the resources of {}, and {} holds one. Complete or resolve "
           "it first, or allow that with --rename-resources.",
           row.capability, request_name(name));
    }
    return true;
  });
}

json::Value switch_policy(Ledger& ledger, const policy::Policy& policy, const Activation& how,
                          bool rollback) {
  const auto before = policy_if_any(ledger);
  json::Object report{{"activated", false},
                      {"changes", json::Array()},
                      {"digest", to_hex(policy.digest.view())},
                      {"policy", policy.label()}};
  if (before) report.set("previous", before->label());
  if (before && before->digest == policy.digest) return report;

  if (!rollback) check_version(ledger, policy);
  const policy::Changes changes = policy::compare(before.get(), policy);
  check_losses(ledger, changes, how);
  report.set("changes", json::array_of(changes.lines));
  if (how.dry_run) return report;

  json::Object body{{"by", how.by},
                    {"digest", to_hex(policy.digest.view())},
                    {"name", policy.name},
                    {"policy", policy.label()},
                    {"version", policy.version}};
  json::Object evidence{{"changes", json::array_of(changes.lines)}};
  if (!changes.resets.empty()) body.set("reset_counts", true);
  if (rollback) {
    body.set("rollback", true);
  } else {
    evidence.set("text", policy.text);
  }
  ledger.append("policy", std::move(body), {std::move(evidence)});
  report.set("activated", true);
  return report;
}

json::Object brake_state(store::Reader& rows) {
  const auto control = get_row<Control>(rows, row_key::kControl);
  const bool restored = control.restored || rows.get(row_key::kBackupMark).has_value();
  return {{"paused", control.paused || restored},
          {"paused_capabilities", json::array_of(control.paused_capabilities)},
          {"restored", restored}};
}

// A brake that a typo leaves off is worse than an error.
void check_capability(const View& view, std::string_view capability) {
  std::vector<std::string_view> known;
  const auto policy = view.active_policy();
  const auto control = get_row<Control>(view.rows, row_key::kControl);
  for (const auto& [name, ignored] : policy->capabilities) known.push_back(name);
  known.insert(known.end(), control.paused_capabilities.begin(), control.paused_capabilities.end());
  if (std::find(known.begin(), known.end(), capability) == known.end()) {
    fail(Fault::not_found, "{} has no capability {}{}", policy->label(), quote(capability),
         suggestion(capability, known));
  }
}

json::Value move_brake(Ledger& ledger, std::string_view type, std::string_view capability,
                       json::Object body) {
  if (!capability.empty()) {
    check_capability(ledger, capability);
    body.set("capability", capability);
  }
  ledger.append(type, std::move(body));
  return brake_state(ledger.rows);
}

}  // namespace

json::Value activate_policy(Gate& gate, const policy::Policy& policy, const Activation& how) {
  json::Value report;
  gate.write([&](Ledger& ledger) { report = switch_policy(ledger, policy, how, false); });
  return report;
}

json::Value roll_back_policy(Gate& gate, std::int64_t version, const Activation& how) {
  const auto policy = gate.read([&](const View& view) {
    return view.policy(fmt::format("{}@{}", view.active_policy()->name, version));
  });
  json::Value report;
  gate.write([&](Ledger& ledger) { report = switch_policy(ledger, *policy, how, true); });
  return report;
}

json::Value policy_history(Gate& gate) {
  return gate.inspect([&](const View& view) -> json::Value {
    json::Array history;
    view.rows.each(row_key::kActivations, [&](const store::Row& row) {
      const Record record = view.record(unpack<std::uint64_t>(row.value));
      json::Object item{{"changes", record.evidence.value_or(json::Object()).at("changes")},
                        {"rollback", record.body.find("rollback") != nullptr}};
      for (const char* name : {"by", "digest", "index", "policy", "time"}) {
        item.set(name, record.body.at(name));
      }
      history.emplace_back(std::move(item));
      return true;
    });
    json::Object report;
    if (!history.empty()) report.set("active", history.back().at("policy"));
    report.set("history", std::move(history));
    return report;
  });
}

json::Value pause(Gate& gate, std::string_view capability, std::string_view by) {
  json::Value state;
  gate.write([&](Ledger& ledger) {
    state = move_brake(ledger, "pause", capability, {{"by", by}});
  });
  return state;
}

json::Value unpause(Gate& gate, std::string_view capability, bool reconciled, std::string_view by) {
  if (reconciled && !capability.empty()) {
    fail(Fault::invalid, "a gate is reconciled as a whole, not one capability at a time");
  }
  json::Value state;
  gate.write([&](Ledger& ledger) {
    json::Object body{{"by", by}};
    if (reconciled) {
      body.set("reconciled", true);
    } else if (get_row<Control>(ledger.rows, row_key::kControl).restored && capability.empty()) {
      fail(Fault::refused,
           "this gate's store went back in time, and may have forgotten writes and revocations. "
           "Reconcile it as the runbook says, then run `writgate unpause --reconciled`.");
    }
    state = move_brake(ledger, "unpause", capability, std::move(body));
  });
  return state;
}

json::Value gate_info(Gate& gate) {
  return gate.inspect([&](const View& view) -> json::Value {
    json::Object info = brake_state(view.rows);
    info.set("audience", gate.identity().audience);
    info.set("gate", gate.identity().id);
    info.set("log_key", gate.identity().log_key);
    info.set("size", view.head.size);
    if (const auto policy = policy_if_any(view)) info.set("policy", policy->label());
    return info;
  });
}

}  // namespace wg::gate
