#pragma once

#include "policy/definitions.hpp"
#include "policy/program.hpp"

// A capability's "card": what a person reads first about one of its requests. Its expressions see
// only the arguments and the facts that an approval binds, so an approval binds all that it shows.
namespace wg::policy {

// Null if the capability has none, or it did not load.
std::shared_ptr<const CardLayout> read_card(Definitions& definitions, const Mapping& capability,
                                            const TypedSchema& args, const TypedSchema& facts,
                                            const std::vector<cel::Path>& volatile_facts);

// {"title"?, "amount"?, "currency"?, "changes"?: [{"name", "old"?, "new"?}], "more_changes"?}. The
// arguments have passed their schema, and have its defaults. `facts` is null if none were loaded.
// A part that cannot be worked out is left out.
json::Object show_card(const Capability& capability, const json::Value& args,
                       const json::Value& facts);
// The parts that read nothing but `public` arguments, for a request whose evidence is erased.
json::Object show_public_card(const Capability& capability, const json::Value& public_args);

}  // namespace wg::policy
