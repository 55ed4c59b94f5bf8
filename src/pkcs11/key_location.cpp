#include "pkcs11/key_location.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"
#include "pkcs11/token_key.hpp"

namespace wg::pkcs11 {
namespace {

constexpr std::string_view kScheme = "pkcs11:";

// `word` is in lower case.
bool mentions(std::string_view text, std::string_view word) {
  return std::search(text.begin(), text.end(), word.begin(), word.end(),
                     [](unsigned char a, char b) { return std::tolower(a) == b; }) != text.end();
}

// A mistyped URI must not be taken for a path, which an error or a new file's name would show.
const std::string& as_path(const std::string& location) {
  if (holds_pin(location) || mentions(location, kScheme) || mentions(location, "token=") ||
      mentions(location, "object=")) {
    fail(Fault::invalid, "the key's location looks like a PKCS#11 URI, but does not start with {}",
         quote(kScheme));
  }
  return location;
}

}  // namespace

bool is_uri(std::string_view location) {
  return mentions(trim_saved_text(location).substr(0, kScheme.size()), kScheme);
}

bool holds_pin(std::string_view location) { return mentions(location, "pin-value"); }

std::unique_ptr<crypto::Signer> open_key(const std::string& location) {
  return is_uri(location) ? open_token_key(Uri(location)) : crypto::open_pem_key(as_path(location));
}

std::unique_ptr<crypto::Signer> generate_key(const std::string& location,
                                             crypto::Algorithm algorithm) {
  return is_uri(location) ? generate_token_key(Uri(location), algorithm)
                          : crypto::generate_pem_key(as_path(location), algorithm);
}

}  // namespace wg::pkcs11
