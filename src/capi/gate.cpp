#include "base/text.hpp"
#include "capi/boundary.hpp"
#include "gate/approvals.hpp"
#include "gate/complete.hpp"
#include "gate/doctor.hpp"
#include "gate/folder.hpp"
#include "gate/keys.hpp"
#include "gate/policies.hpp"
#include "gate/requests.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

gate::Activation activation_in(const json::Fields& options) {
  return {operator_in(options), options.flag("reset_counts"), options.flag("rename_resources"),
          options.flag("dry_run")};
}

gate::ApproverRoles roles_in(const json::Fields& options) {
  if (options.find("roles") == nullptr) return std::nullopt;
  return options.strings("roles");
}

}  // namespace

// These three take no ForkGuard of their own: closing a gate waits for a thread that needs one.
writgate_status writgate_gate_create(const char* folder, size_t folder_size, const char* options,
                                     size_t options_size, writgate_gate** gate,
                                     writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(gate);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options",
                              {"audience", "store", "receipt_key", "log_key", "by"});
    const gate::Settings defaults;
    slot = new writgate_gate{
        gate::create_gate(path_in(folder, folder_size, "the folder"), fields.string("audience"),
                          {fields.string_or("store", defaults.store),
                           fields.string_or("receipt_key", defaults.receipt_key),
                           fields.string_or("log_key", defaults.log_key)},
                          operator_in(fields))};
    return WRITGATE_OK;
  });
}

writgate_status writgate_gate_open(const char* folder, size_t folder_size, writgate_gate** gate,
                                   writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(gate);
    slot = new writgate_gate{gate::open_gate(path_in(folder, folder_size, "the folder"))};
    return WRITGATE_OK;
  });
}

void writgate_gate_close(writgate_gate* gate) { delete gate; }

WG_DEFINE_GATE_CALL(writgate_gate_status, "request") {
  return to_json(gate::status(gate, options.string("request")));
}

WG_DEFINE_GATE_CALL(writgate_gate_requests, "state", "executor", "roles", "from", "limit") {
  gate::RequestFilter filter{.state = options.string_or("state", ""), .roles = roles_in(options)};
  if (options.find("executor") != nullptr) filter.executor = options.string("executor");
  const std::int64_t from = options.integer_or("from", 0);
  const std::int64_t limit = options.integer_or("limit", static_cast<std::int64_t>(filter.limit));
  if (from < 0) options.refuse("from", "must not be negative");
  if (limit < 1 || limit > 10000) options.refuse("limit", "must be from 1 to 10000");
  filter.from = from;
  filter.limit = limit;
  return gate::list_requests(gate, filter);
}

WG_DEFINE_GATE_CALL(writgate_gate_review, "request", "roles") {
  return gate::review(gate, options.string("request"), roles_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_vote, "vote") {
  return gate::submit_vote(gate, trim_saved_text(options.string("vote")));
}

WG_DEFINE_GATE_CALL(writgate_gate_resolve, "request", "state", "note", "by") {
  const std::string& state = options.string("state");
  if (state != "done" && state != "failed")
    options.refuse("state", R"(must be "done" or "failed")");
  return to_json(gate::resolve(gate, options.string("request"), state == "failed",
                               options.string("note"), operator_in(options)));
}

WG_DEFINE_GATE_CALL(writgate_gate_key_add, "key", "role", "name", "roles", "by") {
  return gate::add_key(
      gate, public_key_in(options, "key"),
      {gate::parse_role(options.string("role")), options.string("name"), options.strings("roles")},
      operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_key_list, ) { return gate::list_keys(gate); }

WG_DEFINE_GATE_CALL(writgate_gate_key_retire, "kid", "by") {
  return gate::retire_key(gate, options.string("kid"), operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_key_revoke, "kid", "agent", "by") {
  if ((options.find("kid") == nullptr) == (options.find("agent") == nullptr)) {
    fail(Fault::invalid, "name either one key or one agent to revoke");
  }
  return options.find("kid") != nullptr
             ? gate::revoke_key(gate, options.string("kid"), operator_in(options))
             : gate::revoke_agent(gate, options.string("agent"), operator_in(options));
}

writgate_status writgate_gate_policy_activate(writgate_gate* gate, const char* text,
                                              size_t text_size, const char* options,
                                              size_t options_size, writgate_doc** answer,
                                              writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(answer);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options",
                              {"file", "dry_run", "reset_counts", "rename_resources", "by"});
    const auto policy = policy_in(text, text_size, fields);
    return give(slot, gate::activate_policy(gate_in(gate), *policy, activation_in(fields)));
  });
}

WG_DEFINE_GATE_CALL(writgate_gate_policy_rollback, "version", "dry_run", "reset_counts",
                    "rename_resources", "by") {
  return gate::roll_back_policy(gate, options.integer("version"), activation_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_policy_history, ) { return gate::policy_history(gate); }

WG_DEFINE_GATE_CALL(writgate_gate_pause, "capability", "by") {
  return gate::pause(gate, options.string_or("capability", ""), operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_unpause, "capability", "reconciled", "by") {
  return gate::unpause(gate, options.string_or("capability", ""), options.flag("reconciled"),
                       operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_info, ) { return gate::gate_info(gate); }

WG_DEFINE_GATE_CALL(writgate_gate_doctor, ) { return gate::diagnose(gate); }
