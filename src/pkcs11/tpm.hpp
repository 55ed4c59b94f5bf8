#pragma once

#include <p11-kit/pkcs11.h>

#include <cstdint>
#include <optional>

// What tpm2-pkcs11 does not tell through PKCS#11.
namespace wg::pkcs11 {

// Whether the module reaches its device through the TPM2 Software Stack.
[[nodiscard]] bool is_tpm(CK_FUNCTION_LIST* module);
// Whether tpm2-pkcs11 was already loaded when this process was forked, by anyone.
[[nodiscard]] bool tpm_module_is_inherited();

// The TPM's count of wrong PINs. All its tokens share it, and only time or its owner lowers it.
struct TpmLockout {
  std::uint32_t failures;
  std::uint32_t limit;
};
// Asks the TPM that the module uses by default. Empty for another module, or with no answer.
std::optional<TpmLockout> read_tpm_lockout(CK_FUNCTION_LIST* module);

}  // namespace wg::pkcs11
