#pragma once

#include "policy/judge.hpp"

// What a request that was made under one policy means under another.
namespace wg::policy {

// The capabilities of `after` that go on with the work of `capability`, which is one of `before`:
// the one of its name, or else each one that `before` lacks and that may be it under a new name.
std::vector<const Capability*> heirs_of(const Policy& before, const Capability& capability,
                                        const Policy& after);

// What a logged request adds to `counter` under `capability`. Its inputs need not pass the
// capability's schemas, and its arguments have the defaults that it ran with. Empty if the
// inputs cannot tell, as when they lack a fact that is read, or hold it with another type.
std::optional<std::vector<Count>> count_again(const Capability& capability,
                                              std::string_view counter, const Inputs& inputs);

// The places, such as "facts.invoice.total", at which facts differ from those that were shown to an
// approver under `before`. Left out are those that both capabilities call volatile, and those that
// only one of them declares. Values are compared by type, not by spelling.
std::vector<std::string> changed_facts(const Capability& before, const json::Value& shown,
                                       const Capability& after, const json::Value& facts);
// The capability's `volatile`, such as "facts.age_hours".
std::vector<std::string> volatile_facts(const Capability& capability);

}  // namespace wg::policy
