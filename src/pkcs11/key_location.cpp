#include "pkcs11/key_location.hpp"

#include <strings.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::pkcs11 {

bool is_uri(std::string_view location) {
  constexpr std::string_view kScheme = "pkcs11:";
  location = trim_saved_text(location);
  return location.size() >= kScheme.size() &&
         strncasecmp(location.data(), kScheme.data(), kScheme.size()) == 0;
}

bool holds_pin(std::string_view location) {
  return location.find("pin-value") != std::string_view::npos;
}

std::unique_ptr<crypto::Signer> open_key(const std::string& location) {
  if (is_uri(location) || holds_pin(location)) fail(Fault::key, "this build has no PKCS#11");
  return crypto::open_pem_key(location);
}

std::unique_ptr<crypto::Signer> generate_key(const std::string& location,
                                             crypto::Algorithm algorithm) {
  if (is_uri(location) || holds_pin(location)) fail(Fault::key, "this build has no PKCS#11");
  return crypto::generate_pem_key(location, algorithm);
}

}  // namespace wg::pkcs11
