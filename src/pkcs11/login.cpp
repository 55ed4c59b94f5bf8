#include "pkcs11/login.hpp"

#include <fcntl.h>

#include <optional>

#include "base/file.hpp"
#include "crypto/secret.hpp"
#include "pkcs11/tpm.hpp"

namespace wg::pkcs11 {
namespace {

Tag fingerprint(std::string_view pin) {
  static const auto* secret = new crypto::Secret(crypto::Secret::generate());
  return secret->tag({pin});
}

// Makes processes take turns to log in. Workers that start together with a wrong PIN would each
// see tries to spare. The module's own file is the one that they are all sure to share.
class LoginTurn {
 public:
  explicit LoginTurn(CK_FUNCTION_LIST* module) {
    try {
      const std::string path = module_file(module);
      file_ = open_file(path, O_RDONLY);
      lock_.emplace(file_, path);
    } catch (const Error&) {
      // Any user can lock that file, and must not be able to stop all signing by it.
    }
  }

 private:
  Descriptor file_;
  std::optional<FileLock> lock_;
};

// Why no PIN may be sent now, if the token is locked or a wrong one would lock it.
std::optional<std::string> lockout_warning(const Slot& slot) {
  // tpm2-pkcs11 sets no flag for this. A TPM that allows one try only is always at its last.
  if (const auto tpm = read_tpm_lockout(slot.module);
      tpm && tpm->failures > 0 && tpm->failures + 1 >= tpm->limit) {
    return fmt::format(
        "the TPM has counted {} of the {} wrong PINs that lock it, so no PIN is sent to the token "
        "{}; wait for the count to fall, or run `tpm2_dictionarylockout --clear-lockout`",
        tpm->failures, tpm->limit, slot.label());
  }
  if ((slot.token.flags & CKF_USER_PIN_FINAL_TRY) != 0) {
    return fmt::format("one more wrong PIN would lock the token {}; log in once with its own tools",
                       slot.label());
  }
  return std::nullopt;
}

bool is_logged_in(const Session& session) {
  CK_SESSION_INFO info{};
  return session.module->C_GetSessionInfo(session.handle, &info) == CKR_OK &&
         (info.state == CKS_RO_USER_FUNCTIONS || info.state == CKS_RW_USER_FUNCTIONS);
}

}  // namespace

void Login::attempt(const Session& session, CK_USER_TYPE user, std::string_view pin) {
  const LoginTurn turn(session.module);
  const Slot slot = present_slot_();
  const Tag seen = fingerprint(pin);
  if (refused_pins_.contains(seen)) {
    throw LoginFailure(
        CKR_PIN_INCORRECT,
        fmt::format("the token {} has refused this PIN, so it is not tried again", slot.label()));
  }
  if (const auto warning = lockout_warning(slot)) {
    if (user == CKU_USER && is_logged_in(session)) return;
    throw LoginFailure(CKR_PIN_LOCKED, *warning);
  }
  const CK_RV code = slot.module->C_Login(
      session.handle, user, const_cast<unsigned char*>(unsigned_data(pin)), pin.size());
  if (code == CKR_OK || code == CKR_USER_ALREADY_LOGGED_IN) return;
  if (is_among(code, {CKR_PIN_INCORRECT, CKR_PIN_INVALID, CKR_PIN_LEN_RANGE})) {
    refused_pins_.insert(seen);
    throw LoginFailure(code, fmt::format("the token {} refused the PIN", slot.label()));
  }
  // These show that the PIN was not counted. The last is tpm2-pkcs11's for a lost connection;
  // another module may say it for a wrong PIN.
  if (is_dead_session(code) ||
      is_among(code, {CKR_USER_NOT_LOGGED_IN, CKR_OPERATION_NOT_INITIALIZED}) ||
      (code == CKR_GENERAL_ERROR && is_tpm(slot.module))) {
    check(code, "log in");
  }
  throw LoginFailure(code, explain(code, "log in"));
}

}  // namespace wg::pkcs11
