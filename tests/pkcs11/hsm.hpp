#pragma once

#include <string>
#include <string_view>

#include "base/file.hpp"
#include "module/faults.hpp"
#include "pkcs11/key_location.hpp"
#include "pkcs11/session.hpp"
#include "support/testing.hpp"

// SoftHSM in a folder of its own, with the tokens "main" and "spare". p11-kit is shown that
// folder alone, so no test touches the machine's own modules.
namespace wg::testing {

const TemporaryFolder& hsm_folder();

// For the key `object` in the token "main", with the right PIN unless `pin` is given.
std::string soft_uri(std::string_view object, std::string_view pin = kTestPin);
// The same through the faulty module.
std::string faulty_uri(std::string_view object, std::string_view pin = kTestPin);
// Switches every fault off and zeroes the counts.
Faults& fresh_faults();

[[nodiscard]] bool signs(const crypto::Signer& key, std::string_view message = "text");
std::string open_error(const std::string& location);

// The host's own use of SoftHSM: a session with the token "main", logged in.
struct HostSession : pkcs11::Session {
  HostSession();
  HostSession(const HostSession&) = delete;
  HostSession& operator=(const HostSession&) = delete;
  ~HostSession();
  [[nodiscard]] CK_OBJECT_HANDLE object(CK_OBJECT_CLASS kind, const std::string& label) const;

  CK_SLOT_ID slot;
};

}  // namespace wg::testing
