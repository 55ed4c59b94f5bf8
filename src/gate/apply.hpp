#pragma once

#include "gate/record.hpp"

// The one place where state changes. A live gate appends a record and applies it; an audit applies
// the whole log to an empty store, and must get the same rows.
namespace wg::gate {

struct Applied {
  std::uint64_t index;
  Time time;
  std::string_view line;
  const json::Value& body;
  const json::Value* evidence;  // needed for "key" records, whose evidence is never erased
  const Binding* binding;       // the record's "sealed" member, opened
};

void apply(store::Draft& rows, const Applied& record);

// The part of `apply` for a record that names a request.
void apply_to_request(store::Draft& rows, const Applied& record);

}  // namespace wg::gate
