#include "crypto/der.hpp"

#include <openssl/ec.h>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "crypto/openssl.hpp"

namespace wg::crypto {
namespace {

using SignaturePair = Owned<ECDSA_SIG, ECDSA_SIG_free>;

std::string encode_pair(const ECDSA_SIG& pair) {
  constexpr std::size_t kLongest = 72;
  std::string der(kLongest, '\0');
  unsigned char* end = unsigned_buffer(der);
  const int size = i2d_ECDSA_SIG(&pair, &end);
  if (size <= 0) fail_openssl(Fault::internal, "OpenSSL could not encode a signature");
  der.resize(size);
  return der;
}

}  // namespace

std::string signature_to_der(std::string_view signature) {
  if (signature.size() != kSignatureSize) fail(Fault::internal, "a signature is not 64 bytes");
  const SignaturePair pair(allocated(ECDSA_SIG_new()));
  Bignum r(allocated(BN_bin2bn(unsigned_data(signature), kScalarSize, nullptr)));
  Bignum s(allocated(BN_bin2bn(unsigned_data(signature) + kScalarSize, kScalarSize, nullptr)));
  ECDSA_SIG_set0(pair.get(), r.release(), s.release());
  return encode_pair(*pair);
}

std::optional<std::string> signature_from_der(std::string_view der) {
  const ErrorScope errors;
  const unsigned char* start = unsigned_data(der);
  const SignaturePair pair(d2i_ECDSA_SIG(nullptr, &start, static_cast<long>(der.size())));
  std::string signature(kSignatureSize, '\0');
  unsigned char* out = unsigned_buffer(signature);
  if (!pair || BN_bn2binpad(ECDSA_SIG_get0_r(pair.get()), out, kScalarSize) < 0 ||
      BN_bn2binpad(ECDSA_SIG_get0_s(pair.get()), out + kScalarSize, kScalarSize) < 0 ||
      encode_pair(*pair) != der) {
    check_memory();
    return std::nullopt;
  }
  return signature;
}

}  // namespace wg::crypto
