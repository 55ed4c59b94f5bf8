// Signing with a key in a PKCS#11 token, beside the module's own calls.
#include "crypto/hash.hpp"
#include "envelope/request.hpp"
#include "pkcs11/key_location.hpp"
#include "pkcs11/session.hpp"
#include "workload.hpp"

namespace wg::bench {
namespace {

// WRITGATE_BENCH_HSM is the URI of the only ES256 key in a token.
const char* hsm_uri(benchmark::State& state) {
  const char* uri = std::getenv("WRITGATE_BENCH_HSM");
  if (uri == nullptr) state.SkipWithError("WRITGATE_BENCH_HSM is not set");
  return uri;
}

// From the claims to a whole envelope.
void hsm_sign(benchmark::State& state) {
  const char* uri = hsm_uri(state);
  if (uri == nullptr) return;
  const auto key = pkcs11::open_key(uri);
  const Refund refund(0, Mix::varied);
  while (state.KeepRunning()) benchmark::DoNotOptimize(refund.envelope(*key));
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(hsm_sign);

void bare_c_sign(benchmark::State& state) {
  const char* uri = hsm_uri(state);
  if (uri == nullptr) return;
  const auto logged_in = pkcs11::open_key(uri);
  const pkcs11::Slot slot = pkcs11::find_slot(pkcs11::Uri(uri));
  pkcs11::Session session{.module = slot.module};
  pkcs11::check(
      slot.module->C_OpenSession(slot.id, CKF_SERIAL_SESSION, nullptr, nullptr, &session.handle),
      "open a session");
  const CK_OBJECT_HANDLE key = session.find(CKO_PRIVATE_KEY, {}).at(0);
  CK_MECHANISM mechanism{CKM_ECDSA, nullptr, 0};
  Digest digest = crypto::sha256("");
  std::array<unsigned char, 64> signature{};
  while (state.KeepRunning()) {
    CK_ULONG size = signature.size();
    require(slot.module->C_SignInit(session.handle, &mechanism, key) == CKR_OK &&
                slot.module->C_Sign(session.handle, digest.bytes.data(), digest.bytes.size(),
                                    signature.data(), &size) == CKR_OK,
            "the token did not sign");
  }
  state.SetItemsProcessed(state.iterations());
  slot.module->C_CloseSession(session.handle);
}
BENCHMARK(bare_c_sign);

}  // namespace
}  // namespace wg::bench
