#include <thread>
#include "admin/keys.hpp"
#include "approvals/votes.hpp"
#include "base/text.hpp"
#include "capi/boundary.hpp"
#include "capi/diff.hpp"
#include "gate/doctor.hpp"
#include "gate/folder.hpp"
#include "requests/bookmarks.hpp"
#include "requests/closures.hpp"
#include "requests/complete.hpp"

#include "admin/brake.hpp"
#include "admin/policies.hpp"
#include "requests/listing.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

requests::Viewer viewer_in(const json::Fields& options) {
  if (options.find("roles") == nullptr) return std::nullopt;
  return approvals::Approver{options.string_or("approver", ""), options.strings("roles"),
                             options.string_or("tenant", "")};
}

std::string tenant_in(const json::Fields& options) {
  const std::string tenant = options.string_or("tenant", "");
  // With roles it is a person who has no tenant. Alone, a blank field would show every tenant's.
  if (options.find("tenant") != nullptr && tenant.empty() && options.find("roles") == nullptr) {
    options.refuse("tenant", "is empty; name one, or give \"*\" for all");
  }
  return tenant == "*" ? "" : tenant;
}

}  // namespace

// These three take no ForkGuard of their own: closing a gate waits for a thread that needs one.
writgate_status writgate_gate_create(const char* folder, size_t folder_size, const char* options,
                                     size_t options_size, writgate_gate** gate,
                                     writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(gate);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(
        parsed, "the options",
        {"audience", "store", "receipt_key", "log_key", "checkpoint", "durable_storage", "by"});
    const gate::Settings defaults;
    slot = new writgate_gate{gate::create_gate(
        path_in(folder, folder_size, "the folder"), fields.string("audience"),
        {fields.string_or("store", defaults.store),
         fields.string_or("receipt_key", defaults.receipt_key),
         fields.string_or("log_key", defaults.log_key),
         fields.string_or("checkpoint", defaults.checkpoint)},
        operator_in(fields), std::make_shared<Clock>(), fields.flag("durable_storage"))};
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
  return to_json(requests::status(gate.ledger(), options.string("request")));
}

WG_DEFINE_GATE_CALL(writgate_gate_requests, "state", "executor", "roles", "approver", "tenant",
                    "from", "limit") {
  requests::RequestFilter filter{.state = options.string_or("state", ""),
                                 .viewer = viewer_in(options),
                                 .tenant = tenant_in(options)};
  if (options.find("executor") != nullptr) filter.executor = options.string("executor");
  const std::int64_t from = options.integer_or("from", 0);
  const std::int64_t limit = options.integer_or("limit", static_cast<std::int64_t>(filter.limit));
  if (from < 0) options.refuse("from", "must not be negative");
  if (limit < 1 || limit > 10000) options.refuse("limit", "must be from 1 to 10000");
  filter.from = from;
  filter.limit = limit;
  return requests::list_requests(gate.ledger(), filter);
}

WG_DEFINE_GATE_CALL(writgate_gate_review, "request", "roles", "approver", "tenant") {
  return requests::review(gate.ledger(), options.string("request"), viewer_in(options),
                          tenant_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_reviews, "requests", "roles", "approver", "tenant") {
  if (options.find("requests") == nullptr) options.refuse("requests", "is missing");
  const std::vector<std::string> names = options.strings("requests");
  if (names.size() > 100) options.refuse("requests", "must have at most 100 names");
  return requests::review_each(gate.ledger(), names, viewer_in(options), tenant_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_vote, "vote") {
  return requests::review(
      gate.ledger(),
      approvals::submit_vote(gate.ledger(), trim_saved_text(options.string("vote"))));
}

WG_DEFINE_GATE_CALL(writgate_gate_request_counts, ) {
  return requests::count_requests(gate.ledger());
}

WG_DEFINE_GATE_CALL(writgate_gate_bookmark_set, "call", "request", "doubted") {
  requests::set_bookmark(
      gate.ledger(), options.string("call"),
      {records::parse_request_name(options.string("request")), options.flag("doubted")});
  return json::Object();
}

WG_DEFINE_GATE_CALL(writgate_gate_bookmark_find, "call") {
  const auto found = requests::find_bookmark(gate.ledger(), options.string("call"));
  if (!found) return json::Object();
  return json::Object{{"doubted", found->doubted},
                      {"request", records::request_name(found->request)}};
}

WG_DEFINE_GATE_CALL(writgate_gate_bookmark_end, "request", "at_once") {
  requests::end_bookmarks(gate.ledger(), records::parse_request_name(options.string("request")),
                          options.flag("at_once"));
  return json::Object();
}

WG_DEFINE_GATE_CALL(writgate_gate_cancel, "request", "note", "by", "cancellation") {
  if ((options.find("request") == nullptr) == (options.find("cancellation") == nullptr)) {
    fail(Fault::invalid, "give either a request, or an agent's signed cancellation");
  }
  return to_json(options.find("request") != nullptr
                     ? requests::cancel(gate.ledger(), options.string("request"),
                                        options.string_or("note", ""), operator_in(options))
                     : requests::cancel_signed(gate.ledger(),
                                               trim_saved_text(options.string("cancellation"))));
}

WG_DEFINE_GATE_CALL(writgate_gate_resolve, "request", "state", "note", "by") {
  const std::string& state = options.string("state");
  if (state != "done" && state != "failed")
    options.refuse("state", R"(must be "done" or "failed")");
  return to_json(
      requests::resolve(gate.ledger(), options.string("request"),
                        state == "failed" ? requests::Ending::failed : requests::Ending::done,
                        options.string("note"), operator_in(options)));
}

WG_DEFINE_GATE_CALL(writgate_gate_key_add, "key", "role", "name", "roles", "tenant", "by") {
  return admin::add_key(
      gate.ledger(), public_key_in(options, "key"),
      {records::parse_name<records::Role>(options.string("role")), options.string("name"),
       options.strings("roles"), options.string_or("tenant", "")},
      operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_key_list, ) { return admin::list_keys(gate.ledger()); }

WG_DEFINE_GATE_CALL(writgate_gate_key_retire, "kid", "by") {
  return admin::retire_key(gate.ledger(), options.string("kid"), operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_key_revoke, "kid", "agent", "by") {
  if ((options.find("kid") == nullptr) == (options.find("agent") == nullptr)) {
    fail(Fault::invalid, "name either one key or one agent to revoke");
  }
  return options.find("kid") != nullptr
             ? admin::revoke_key(gate.ledger(), options.string("kid"), operator_in(options))
             : admin::revoke_agent(gate.ledger(), options.string("agent"), operator_in(options));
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
    ledger::Ledger& ledger = gate_in(gate).ledger();
    json::Value report = admin::activate_policy(ledger, policy, activation_in(fields));
    return give(slot, with_verdict(std::move(report), ledger, policy.get()));
  });
}

WG_DEFINE_GATE_CALL(writgate_gate_policy_rollback, "version", "dry_run", "reset_counts",
                    "rename_resources", "by") {
  return with_verdict(
      admin::roll_back_policy(gate.ledger(), options.integer("version"), activation_in(options)),
      gate.ledger(), nullptr);
}

WG_DEFINE_GATE_CALL(writgate_gate_policy_history, ) { return admin::policy_history(gate.ledger()); }

WG_DEFINE_GATE_CALL(writgate_gate_policy_text, "policy") {
  const auto version = admin::policy_version(gate.ledger(), options.string("policy"));
  json::Object resources;
  for (const auto& [name, capability] : version->capabilities) {
    resources.set(name, capability.resource);
  }
  return json::Object{{"resources", std::move(resources)}, {"text", version->text}};
}

WG_DEFINE_GATE_CALL(writgate_gate_pause, "capability", "by") {
  return admin::pause(gate.ledger(), options.string_or("capability", ""), operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_unpause, "capability", "reconciled", "by") {
  if (options.flag("reconciled"))
    std::this_thread::sleep_for(admin::wait_after_restore(gate.ledger()));
  return admin::unpause(gate.ledger(), options.string_or("capability", ""),
                        options.flag("reconciled"), operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_info, ) { return admin::gate_info(gate.ledger()); }

WG_DEFINE_GATE_CALL(writgate_gate_doctor, ) { return gate::diagnose(gate); }
