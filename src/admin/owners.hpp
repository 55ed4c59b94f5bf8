#pragma once

#include "admin/changes.hpp"

// A gate's owners, and their signing of changes. `by` names the operator, for the log.
namespace wg::admin {

// The first owners take effect at once, and it returns what `list_owners` does. After that it
// returns what `propose` does.
json::Value set_owners(Ledger& ledger, std::int64_t quorum, std::vector<records::OwnerKey> owners,
                       std::string_view by);
// What Owners::to_json gives, or {"owners": []}.
json::Value list_owners(Ledger& ledger);

// What `describe_change` gives and, for a policy, its "text" and the "previous_text". A change of
// owners has the "previous_terms", which set those whom it replaces.
json::Value show_change(Ledger& ledger, std::string_view id);

// Adds an owner's signature. With a quorum the change takes effect, but for an invitation, whose
// link then works. Returns what `describe_change` does, and "applied".
json::Value add_signature(Ledger& ledger, std::string_view id, std::string_view signature);

json::Value drop_change(Ledger& ledger, std::string_view id);

}  // namespace wg::admin
