#include "admin/repairs.hpp"

#include "admin/brake.hpp"
#include "audit/walk.hpp"
#include "capi/boundary.hpp"
#include "gate/folder.hpp"

using namespace wg;
using namespace wg::capi;

WG_DEFINE_GATE_CALL(writgate_gate_clock_mend, "dry_run", "reset_counts", "rename_resources", "by") {
  return admin::mend_clock(gate.ledger(), activation_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_store_enter, "agent", "id", "capability", "args", "facts", "user",
                    "time", "note", "by") {
  const auto member = [&](std::string_view name) {
    return options.find(name) != nullptr ? *options.find(name) : json::Value();
  };
  return admin::enter_write(
      gate.ledger(),
      {options.string("agent"), options.string("id"), options.string("capability"),
       options.require("args", json::Kind::object), member("facts"),
       records::parse_user(member("user")),
       audit::parse_moment(options.string("time"), Clock().now(), "\"time\""),
       options.string_or("note", "")},
      operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_store_trust, "durable", "by") {
  return admin::trust_storage(gate.ledger(),
                              options.require("durable", json::Kind::boolean).boolean(),
                              operator_in(options));
}

// It takes no ForkGuard of its own: closing a gate waits for a thread that needs one.
writgate_status writgate_store_upgrade(const char* folder, size_t folder_size, const char* options,
                                       size_t options_size, writgate_doc** answer,
                                       writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(answer);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"store"});
    return give(slot, gate::upgrade_gate(path_in(folder, folder_size, "the folder"),
                                         fields.string_or("store", "")));
  });
}
