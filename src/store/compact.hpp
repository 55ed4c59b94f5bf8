#pragma once

#include <string>
#include <string_view>

// A shorter form of a record's line or evidence, of under 60% of its size. Known words take one
// byte, and hex, base64url, times and the JSON inside a JWS are packed. Other ASCII stays as it is.
//
// No part of the text is coded by reference to another. So the size does not tell whether an
// agent's words matched a secret beside them, and it is safe to compact before encrypting.
namespace wg::store {

// Takes any bytes.
std::string compact(std::string_view text);
// Gives back the exact bytes. Text that starts with a printable character, as JSON does, is not in
// compact form, and comes back as it is. Throws Fault::store on anything else.
std::string expand(std::string_view stored);
// The same, without a copy: the answer lies in `stored` or in `buffer`.
std::string_view expand(std::string_view stored, std::string& buffer);

}  // namespace wg::store
