// Enrolling a passkey on a gate that has owners.
#include "admin/owners.hpp"
#include "audit/verify.hpp"
#include "base/bytes.hpp"
#include "passkeys/passkeys.hpp"
#include "support/gate/rig.hpp"
#include "webauthn/authenticator.hpp"

namespace wg::testing {
namespace {

struct OwnedOffice : Rig {
  void set_owner() const {
    admin::set_owners(ledger(), 1, {{"ann", owner->public_key().jwk()}}, "operator");
  }

  [[nodiscard]] json::Value invite() const {
    return passkeys::invite(ledger(), {records::Role::approver, "sam", {"supervisor"}}, origin,
                            std::chrono::hours(1), "operator");
  }

  [[nodiscard]] std::string enrolment_error(const json::Value& invitation) const {
    return error_of([&] { enrol(invitation); });
  }

  void enrol(const json::Value& invitation) const {
    const std::string token = invitation.at("token").string();
    const json::Value begun = passkeys::begin_enrolment(ledger(), origin, token);
    Authenticator device(crypto::Algorithm::es256);
    passkeys::enrol(
        ledger(), origin, token,
        device.create(from_base64url(begun.at("options").at("challenge").string()).value()));
  }

  const webauthn::Origin& origin = example_origin();
  std::unique_ptr<crypto::Signer> owner = crypto::generate_memory_key(crypto::Algorithm::es256);
};

TEST_CASE_FIXTURE(OwnedOffice, "a link works once, and only after the owners have signed it") {
  const json::Value early = invite();
  set_owner();
  CHECK_CONTAINS(enrolment_error(early), "before the gate had owners");

  const json::Value invitation = invite();
  CHECK_CONTAINS(enrolment_error(invitation), "once the gate's owners have signed");
  admin::add_signature(
      ledger(), invitation.at("change").string(),
      records::sign_change(*owner, records::Change::parse(invitation.at("terms"))));
  reopen();
  enrol(invitation);
  CHECK_CONTAINS(enrolment_error(invitation), "has been used");
  CHECK(audit::verify_gate(ledger(), std::nullopt, {}).at("problems") == J("[]"));
}

}  // namespace
}  // namespace wg::testing
