#include "policy/policy.hpp"

#include "analysis/idle_rules.hpp"
#include "boundary.hpp"
#include "gate/gate.hpp"
#include "policy/catalog.hpp"
#include "policy/checklist.hpp"
#include "rehearsal/drill.hpp"
#include "rehearsal/play.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

rehearsal::Suite suite_in(const json::Fields& options) {
  const ForkGuard guard;
  const std::string& file = options.string("file");
  const std::string cases = options.string_or("cases", "");
  return rehearsal::open_suite(
      path_in(file.data(), file.size(), "the file's name"),
      cases.empty() ? "" : path_in(cases.data(), cases.size(), "the cases' name"));
}

}  // namespace

writgate_status writgate_policy_check(const char* text, size_t text_size, const char* options,
                                      size_t options_size, writgate_doc** report,
                                      writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(report);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"file", "strict"});
    try {
      const auto loaded = policy_in(text, text_size, fields);
      json::Value list = policy::checklist(*loaded);
      analysis::check_for_idle_rules(*loaded, std::chrono::seconds(5), list);
      list.object().set("ok", !fields.flag("strict") || list.at("warnings") == 0);
      return give(slot, std::move(list));
    } catch (const Error& fault) {
      if (fault.fault() != Fault::policy) throw;
      return give(slot, json::Object{{"ok", false}, {"errors", fault.what()}});
    }
  });
}

writgate_status writgate_policy_catalog(const char* text, size_t text_size, const char* options,
                                        size_t options_size, writgate_doc** catalog,
                                        writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(catalog);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"file", "agent"});
    return give(slot, policy::catalog(*policy_in(text, text_size, fields), fields.string("agent")));
  });
}

WG_DEFINE_GATE_CALL(writgate_gate_policy_catalog, "agent") {
  const auto active =
      gate.ledger().read([](const ledger::View& view) { return view.active_policy(); });
  return policy::catalog(*active, options.string("agent"));
}

// These two close scratch gates, which must not be done under a ForkGuard.
writgate_status writgate_policy_test(const char* options, size_t options_size,
                                     writgate_doc** report, writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(report);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"file", "cases", "strict", "junit"});
    json::Value made = rehearsal::play(suite_in(fields)).report;
    const bool covered = made.at("coverage").at("untriggered").array().empty();
    made.object().set("ok", made.at("failed") == 0 && (covered || !fields.flag("strict")));
    if (fields.flag("junit")) made.object().set("junit", rehearsal::junit(made));
    return give(slot, std::move(made));
  });
}

writgate_status writgate_drill(const char* options, size_t options_size, writgate_doc** report,
                               writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(report);
    const json::Value parsed = json_in(options, options_size, "the options");
    return give(slot,
                rehearsal::drill(suite_in(json::Fields(parsed, "the options", {"file", "cases"}))));
  });
}
