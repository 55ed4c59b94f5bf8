#pragma once

#include "gate/apply.hpp"

namespace wg::testing {

// Applies a record that was read back from the log, with none of an audit's checks.
inline void apply_record(store::Draft& rows, const crypto::Secret& secret,
                         const gate::Record& record, std::string_view line) {
  std::optional<gate::Binding> binding;
  if (const json::Value* sealed = record.body.find("sealed")) {
    binding = gate::open_binding(secret, record.index, sealed->string());
  }
  gate::apply(rows, {record.index, gate::time_at(record.body, "time"), line, record.body,
                     record.evidence ? &*record.evidence : nullptr, binding ? &*binding : nullptr});
}

}  // namespace wg::testing
