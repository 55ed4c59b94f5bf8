#pragma once

#include <memory>

#include "crypto/signer.hpp"
#include "pkcs11/uri.hpp"

namespace wg::pkcs11 {

std::unique_ptr<crypto::Signer> open_token_key(const Uri& uri);
std::unique_ptr<crypto::Signer> generate_token_key(const Uri& uri, crypto::Algorithm algorithm);

}  // namespace wg::pkcs11
