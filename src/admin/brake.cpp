#include "admin/brake.hpp"

#include <algorithm>

namespace wg::admin {
namespace {

json::Object brake_state(store::Reader& rows) {
  const auto control = ledger::get_row<ledger::Control>(rows, ledger::row_key::kControl);
  const bool restored = control.restored || rows.get(ledger::row_key::kBackupMark).has_value();
  return {{"paused", control.paused || restored},
          {"paused_capabilities", json::array_of(control.paused_capabilities)},
          {"restored", restored}};
}

// A brake that a typo leaves off is worse than an error.
void check_capability(const ledger::View& view, std::string_view capability) {
  std::vector<std::string_view> known;
  const auto policy = view.active_policy();
  const auto control = ledger::get_row<ledger::Control>(view.rows, ledger::row_key::kControl);
  for (const auto& [name, ignored] : policy->capabilities) known.push_back(name);
  known.insert(known.end(), control.paused_capabilities.begin(), control.paused_capabilities.end());
  if (std::find(known.begin(), known.end(), capability) == known.end()) {
    fail(Fault::not_found, "{} has no capability {}{}", policy->label(), quote(capability),
         suggestion(capability, known));
  }
}

json::Value move_brake(ledger::Writer& writer, std::string_view capability, records::Body body) {
  if (!capability.empty()) check_capability(writer, capability);
  writer.append({.body = std::move(body), .capability = std::string(capability)});
  return brake_state(writer.rows);
}

}  // namespace

json::Value pause(ledger::Ledger& ledger, std::string_view capability, std::string_view by) {
  json::Value state;
  ledger.write([&](ledger::Writer& writer) {
    state = move_brake(writer, capability, records::Pause{std::string(by)});
  });
  return state;
}

json::Value unpause(ledger::Ledger& ledger, std::string_view capability, bool reconciled,
                    std::string_view by) {
  if (reconciled && !capability.empty()) {
    fail(Fault::invalid, "a gate is reconciled as a whole, not one capability at a time");
  }
  json::Value state;
  ledger.write([&](ledger::Writer& writer) {
    if (!reconciled && writer.control().restored && capability.empty()) {
      fail(Fault::refused,
           "this gate's store went back in time, and may have forgotten writes and revocations. "
           "Reconcile it as the runbook says, then run `writgate unpause --reconciled`.");
    }
    state = move_brake(writer, capability, records::Unpause{std::string(by), reconciled});
  });
  return state;
}

Duration wait_after_restore(ledger::Ledger& ledger) {
  return ledger.read([](const ledger::View& view) {
    const Time over(std::chrono::seconds(view.control().not_before));
    // A longer one was set under a clock that was ahead, and is for `clock mend`.
    const Duration left = over - view.clock;
    return left > Duration() && left < std::chrono::minutes(1) ? left : Duration();
  });
}

json::Value trust_storage(ledger::Ledger& ledger, bool durable, std::string_view by) {
  if (durable) ledger.store().trust_storage();
  ledger.write([&](ledger::Writer& writer) {
    if (writer.control().trusts_storage == durable) return;
    writer.append({records::StorageTrust{std::string(by), durable}});
  });
  return json::Object{{"durable", durable}};
}

json::Value gate_info(ledger::Ledger& ledger) {
  return ledger.inspect([&](const ledger::View& view) -> json::Value {
    json::Object info = brake_state(view.rows);
    info.set("audience", ledger.identity().audience);
    info.set("gate", ledger.identity().id);
    info.set("log_key", ledger.identity().log_key);
    info.set("size", view.head.size);
    info.set("time", format_time(view.now));
    if (view.control().had_tenants) info.set("had_tenants", true);
    if (const auto active = view.active(view.control())) {
      info.set("policy", active->policy->label());
      if (active->policy->tenants) info.set("tenants", true);
    }
    return info;
  });
}

}  // namespace wg::admin
