#pragma once

#include "pkcs11/lifecycle.hpp"
#include "pkcs11/uri.hpp"

namespace wg::pkcs11 {

// Loads the modules that the URI names, for good. Throws unless exactly one of their tokens
// matches, so that a PIN never goes to the wrong one. Callers hold a ForkGuard.
Slot find_slot(const Uri& uri);

}  // namespace wg::pkcs11
