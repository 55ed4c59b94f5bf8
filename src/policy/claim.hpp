#pragma once

#include "policy/judge.hpp"

namespace wg::policy {

// The resource that an agent claims, from the template in its catalog. Where the arguments cannot
// fill it, or the name is over `limit` bytes or has a control character, it is the template itself:
// that can be signed, and the gate then says what is wrong.
std::string resource_to_claim(std::string_view text, const json::Value& args,
                              const std::optional<User>& user, std::size_t limit);

}  // namespace wg::policy
