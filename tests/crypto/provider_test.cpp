// Debian has no FIPS provider. One that wraps the default provider, and counts, stands in for it.
#include <openssl/core_dispatch.h>
#include <openssl/provider.h>

#include <array>
#include <vector>

#include "crypto/openssl.hpp"
#include "crypto/signer.hpp"
#include "support/testing.hpp"

namespace wg::crypto {
namespace {

OSSL_PROVIDER* wrapped_provider = nullptr;
OSSL_FUNC_signature_verify_fn* wrapped_verify = nullptr;
int provider_verifications = 0;

int counting_verify(void* context, const unsigned char* signature, std::size_t signature_size,
                    const unsigned char* digest, std::size_t digest_size) {
  ++provider_verifications;
  return wrapped_verify(context, signature, signature_size, digest, digest_size);
}

std::vector<OSSL_DISPATCH> counting_ecdsa(const OSSL_ALGORITHM* algorithm) {
  while (!std::string_view(algorithm->algorithm_names).starts_with("ECDSA")) ++algorithm;
  std::vector<OSSL_DISPATCH> functions;
  for (const OSSL_DISPATCH* each = algorithm->implementation; each->function_id != 0; ++each) {
    functions.push_back(*each);
    if (each->function_id != OSSL_FUNC_SIGNATURE_VERIFY) continue;
    wrapped_verify = OSSL_FUNC_signature_verify(each);
    functions.back().function = reinterpret_cast<void (*)()>(counting_verify);
  }
  functions.push_back({});
  return functions;
}

const OSSL_ALGORITHM* query_operation(void* /*context*/, int operation, int* no_cache) {
  const OSSL_ALGORITHM* found =
      OSSL_PROVIDER_query_operation(wrapped_provider, operation, no_cache);
  if (operation != OSSL_OP_SIGNATURE) return found;
  static const std::vector<OSSL_DISPATCH> functions = counting_ecdsa(found);
  static const std::array<OSSL_ALGORITHM, 2> algorithms{
      {{"ECDSA", "provider=counting", functions.data(), ""}, {}}};
  return algorithms.data();
}

int start_provider(const OSSL_CORE_HANDLE* /*core*/, const OSSL_DISPATCH* /*offered*/,
                   const OSSL_DISPATCH** functions, void** context) {
  static const std::array<OSSL_DISPATCH, 2> own{
      {{OSSL_FUNC_PROVIDER_QUERY_OPERATION, reinterpret_cast<void (*)()>(query_operation)}, {}}};
  *functions = own.data();
  *context = OSSL_PROVIDER_get0_provider_ctx(wrapped_provider);
  return 1;
}

TEST_CASE("the provider that the host chose verifies every signature, however busy the key") {
  const auto signer = generate_memory_key(Algorithm::es256);
  const std::string signature = signer->sign("text");
  signer->public_key().wait_for_table();

  using Library = Owned<OSSL_LIB_CTX, OSSL_LIB_CTX_free>;
  using Provider = std::unique_ptr<OSSL_PROVIDER, int (*)(OSSL_PROVIDER*)>;
  const Library inner(OSSL_LIB_CTX_new());
  const Provider plain(OSSL_PROVIDER_load(inner.get(), "default"), OSSL_PROVIDER_unload);
  wrapped_provider = plain.get();
  const Library library(OSSL_LIB_CTX_new());
  REQUIRE(OSSL_PROVIDER_add_builtin(library.get(), "counting", start_provider) == 1);
  const Provider counting(OSSL_PROVIDER_load(library.get(), "counting"), OSSL_PROVIDER_unload);
  REQUIRE(counting);

  OSSL_LIB_CTX* before = OSSL_LIB_CTX_set0_default(library.get());
  const PublicKey key = PublicKey::from_raw(Algorithm::es256, signer->public_key().raw());
  OSSL_LIB_CTX_set0_default(before);
  int valid = 0;
  for (int i = 0; i < 600; ++i) valid += key.verify("text", signature) ? 1 : 0;
  CHECK(valid == 600);
  CHECK(provider_verifications == 600);
  CHECK_FALSE(key.wait_for_table());
}

}  // namespace
}  // namespace wg::crypto
