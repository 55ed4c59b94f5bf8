// SEC 1 section 4.1.4. Every input is public, so nothing here needs to take constant time.
#include "crypto/p256_table.hpp"

#include <gmp.h>

#include <array>

#include "crypto/der.hpp"

namespace wg::crypto {
namespace {

using Point = Owned<EC_POINT, EC_POINT_free>;
using Scratch = Owned<BN_CTX, BN_CTX_free>;

// GMP's mpn calls at this size use only the stack. Its mpz calls abort when memory runs out.
constexpr mp_size_t kLimbs = kScalarSize / sizeof(mp_limb_t);
using Scalar = std::array<mp_limb_t, kLimbs>;  // least significant limb first

constexpr Scalar read_scalar(std::string_view big_endian) {
  Scalar scalar{};
  for (std::size_t i = 0; i < kScalarSize; ++i) {
    mp_limb_t& limb = scalar[(kScalarSize - 1 - i) / sizeof(mp_limb_t)];
    limb = limb << 8 | static_cast<unsigned char>(big_endian[i]);
  }
  return scalar;
}

constexpr Scalar kOrder =
    read_scalar({"\xff\xff\xff\xff\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff"
                 "\xbc\xe6\xfa\xad\xa7\x17\x9e\x84\xf3\xb9\xca\xc2\xfc\x63\x25\x51",
                 kScalarSize});

bool in_range(const Scalar& value) {
  return value != Scalar{} && mpn_cmp(value.data(), kOrder.data(), kLimbs) < 0;
}

// `value` is in range, and so coprime to the order.
Scalar inverse(const Scalar& value) {
  // mpn_gcdext gives the cofactor of its larger operand, so that one is value + order. It
  // overwrites both, and a limb past each.
  std::array<mp_limb_t, kLimbs + 2> larger{}, order{}, divisor{}, cofactor{};
  larger[kLimbs] = mpn_add_n(larger.data(), value.data(), kOrder.data(), kLimbs);
  mpn_copyi(order.data(), kOrder.data(), kLimbs);
  mp_size_t signed_size = 0;
  mpn_gcdext(divisor.data(), cofactor.data(), &signed_size, larger.data(),
             kLimbs + (larger[kLimbs] != 0 ? 1 : 0), order.data(), kLimbs);
  Scalar result{};
  mpn_copyi(result.data(), cofactor.data(), std::abs(signed_size));  // under order / 2
  if (signed_size < 0) mpn_sub_n(result.data(), kOrder.data(), result.data(), kLimbs);
  return result;
}

// a * b, modulo the order.
Bignum product(const Scalar& a, const Scalar& b) {
  std::array<mp_limb_t, 2 * kLimbs> wide{}, quotient{};
  Scalar rest{};
  mpn_mul_n(wide.data(), a.data(), b.data(), kLimbs);
  mpn_tdiv_qr(quotient.data(), rest.data(), 0, wide.data(), 2 * kLimbs, kOrder.data(), kLimbs);
  std::array<unsigned char, kScalarSize> little_endian{};
  for (std::size_t i = 0; i < kScalarSize; ++i) {
    little_endian[i] = rest[i / sizeof(mp_limb_t)] >> 8 * (i % sizeof(mp_limb_t)) & 0xff;
  }
  return Bignum(allocated(BN_lebin2bn(little_endian.data(), kScalarSize, nullptr)));
}

Point new_point(const P256Table::Group& group) {
  return Point(allocated(EC_POINT_new(group.get())));
}

bool precompute([[maybe_unused]] EC_GROUP* group) {
#ifdef OPENSSL_NO_DEPRECATED_3_0
  return false;
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  // OpenSSL's portable arithmetic ignores a table in a lone multiplication. It shows by having none
  // for the curve's own generator.
  const P256Table::Group curve(allocated(EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1)));
  return EC_GROUP_have_precompute_mult(curve.get()) == 1 &&
         EC_GROUP_precompute_mult(group, nullptr) == 1;
#pragma GCC diagnostic pop
#endif
}

}  // namespace

std::shared_ptr<const P256Table> P256Table::build(std::string_view point) {
  const ErrorScope errors;
  Group curve(allocated(EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1)));
  Group keyed(allocated(EC_GROUP_dup(curve.get())));
  const Point key = new_point(curve), by_table = new_point(curve), plainly = new_point(curve);
  const Bignum probe = product(inverse({3}), {7});
  // The last three show that this OpenSSL really multiplies by the new generator.
  const bool built =
      EC_POINT_oct2point(curve.get(), key.get(), unsigned_data(point), point.size(), nullptr) ==
          1 &&
      EC_POINT_is_at_infinity(curve.get(), key.get()) == 0 &&
      EC_GROUP_set_generator(keyed.get(), key.get(), EC_GROUP_get0_order(curve.get()),
                             BN_value_one()) == 1 &&
      precompute(keyed.get()) &&
      EC_POINT_mul(keyed.get(), by_table.get(), probe.get(), nullptr, nullptr, nullptr) == 1 &&
      EC_POINT_mul(curve.get(), plainly.get(), nullptr, key.get(), probe.get(), nullptr) == 1 &&
      EC_POINT_cmp(curve.get(), by_table.get(), plainly.get(), nullptr) == 0;
  return built ? std::make_shared<P256Table>(std::move(curve), std::move(keyed)) : nullptr;
}

bool P256Table::verify(const Digest& digest, std::string_view signature) const {
  if (signature.size() != kSignatureSize) return false;
  const Scalar r = read_scalar(signature), s = read_scalar(signature.substr(kScalarSize));
  if (!in_range(r) || !in_range(s)) return false;
  const Scalar w = inverse(s);
  const Bignum u1 = product(read_scalar(digest.view()), w), u2 = product(r, w);

  const ErrorScope errors;
  const Scratch scratch(allocated(BN_CTX_new()));
  const Point sum = new_point(curve_), term = new_point(curve_);
  const Bignum x(allocated(BN_new())), v(allocated(BN_new()));
  std::array<unsigned char, kScalarSize> bytes{};
  // EC_POINT_add handles equal, opposite and infinite terms.
  if (EC_POINT_mul(curve_.get(), sum.get(), u1.get(), nullptr, nullptr, scratch.get()) != 1 ||
      EC_POINT_mul(keyed_.get(), term.get(), u2.get(), nullptr, nullptr, scratch.get()) != 1 ||
      EC_POINT_add(curve_.get(), sum.get(), sum.get(), term.get(), scratch.get()) != 1 ||
      EC_POINT_is_at_infinity(curve_.get(), sum.get()) != 0 ||
      EC_POINT_get_affine_coordinates(curve_.get(), sum.get(), x.get(), nullptr, scratch.get()) !=
          1 ||
      BN_nnmod(v.get(), x.get(), EC_GROUP_get0_order(curve_.get()), scratch.get()) != 1 ||
      BN_bn2binpad(v.get(), bytes.data(), kScalarSize) < 0) {
    check_memory();
    return false;
  }
  return std::memcmp(bytes.data(), signature.data(), kScalarSize) == 0;
}

}  // namespace wg::crypto
