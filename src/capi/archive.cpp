#include "audit/archive.hpp"

#include "capi/boundary.hpp"
#include "gate/gate.hpp"

using namespace wg;
using namespace wg::capi;

writgate_status writgate_gate_log_archive(writgate_gate* gate, const char* options,
                                          size_t options_size, writgate_progress progress,
                                          void* context, writgate_doc** answer,
                                          writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(answer);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"before", "to", "by"});
    ledger::Ledger& ledger = gate_in(gate).ledger();
    const Time before =
        audit::parse_moment(fields.string("before"), ledger.clock().now(), "\"before\"");
    const std::string& to = fields.string("to");
    return give(slot, audit::archive(ledger, before, path_in(to.data(), to.size(), "to"),
                                     operator_in(fields), progress_in(progress, context)));
  });
}
