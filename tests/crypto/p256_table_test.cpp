// The long run: WRITGATE_SIGNATURES=1000000 crypto_test -tc='*mutated signatures'
#include "crypto/p256_table.hpp"

#include <openssl/x509.h>

#include <cstdlib>
#include <random>

#include "crypto/der.hpp"
#include "crypto/signer.hpp"
#include "crypto/tables.hpp"
#include "support/testing.hpp"

namespace wg::crypto {
namespace {

// Big-endian numbers of 32 bytes, and the arithmetic to make signatures of any shape from them.
class Curve {
 public:
  static std::string small(int value) { return std::string(31, '\0') + static_cast<char>(value); }
  [[nodiscard]] std::string order(int plus = 0) const {
    std::string bytes = bytes_of(*order_);
    bytes.back() = static_cast<char>(bytes.back() + plus);
    return bytes;
  }
  std::string add(const std::string& a, const std::string& b) { return apply(BN_mod_add, a, b); }
  std::string negate(const std::string& a) { return apply(BN_mod_sub, small(0), a); }
  std::string times(const std::string& a, const std::string& b) { return apply(BN_mod_mul, a, b); }
  std::string over(const std::string& a, const std::string& b) {
    return times(a, apply(BN_mod_exp, b, order(-2)));
  }

  // a * generator + b * point, where `point` is in any SEC 1 form.
  std::string combine(const std::string& a, const std::string& b = "",
                      const std::string& point = "") {
    const Owned<EC_POINT, EC_POINT_free> base(EC_POINT_new(group_.get()));
    const Owned<EC_POINT, EC_POINT_free> sum(EC_POINT_new(group_.get()));
    if (!point.empty() && EC_POINT_oct2point(group_.get(), base.get(), unsigned_data(point),
                                             point.size(), nullptr) != 1) {
      ERR_clear_error();
      return "";
    }
    EC_POINT_mul(group_.get(), sum.get(), number(a).get(), point.empty() ? nullptr : base.get(),
                 point.empty() ? nullptr : number(b).get(), nullptr);
    std::string bytes(65, '\0');
    bytes.resize(EC_POINT_point2oct(group_.get(), sum.get(), POINT_CONVERSION_UNCOMPRESSED,
                                    unsigned_buffer(bytes), bytes.size(), nullptr));
    return bytes;
  }
  std::string r_of(const std::string& nonce) { return add(combine(nonce).substr(1, 32), small(0)); }

 private:
  static Bignum number(const std::string& bytes) {
    return Bignum(BN_bin2bn(unsigned_data(bytes), static_cast<int>(bytes.size()), nullptr));
  }
  static std::string bytes_of(const BIGNUM& value) {
    std::string bytes(32, '\0');
    BN_bn2binpad(&value, unsigned_buffer(bytes), 32);
    return bytes;
  }
  std::string apply(decltype(BN_mod_add)* operation, const std::string& a, const std::string& b) {
    const Bignum result(BN_new());
    operation(result.get(), number(a).get(), number(b).get(), order_, scratch_.get());
    return bytes_of(*result);
  }

  P256Table::Group group_{EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1)};
  const BIGNUM* order_ = EC_GROUP_get0_order(group_.get());
  Owned<BN_CTX, BN_CTX_free> scratch_{BN_CTX_new()};
};

// One key, on the table and in OpenSSL's own verification.
class Verifiers {
 public:
  explicit Verifiers(const std::string& point) : table_(P256Table::build(point)) {
    const std::string der =
        from_hex("3059301306072a8648ce3d020106082a8648ce3d030107034200").value() + point;
    const unsigned char* start = unsigned_data(der);
    const Pkey key(d2i_PUBKEY(nullptr, &start, static_cast<long>(der.size())));
    context_.reset(EVP_PKEY_CTX_new(key.get(), nullptr));
    REQUIRE(EVP_PKEY_verify_init(context_.get()) == 1);
    REQUIRE(table_);
  }

  // The answer on which they must agree.
  bool accept(const std::string& digest, const std::string& signature) {
    const ErrorScope errors;
    const std::string der = signature_to_der(signature);
    const bool valid = EVP_PKEY_verify(context_.get(), unsigned_data(der), der.size(),
                                       unsigned_data(digest), digest.size()) == 1;
    if (table_->verify(Digest::from(digest).value(), signature) != valid) {
      FAIL("they differ on ", to_hex(digest), " ", to_hex(signature));
    }
    return valid;
  }

 private:
  std::shared_ptr<const P256Table> table_;
  PkeyContext context_;
};

TEST_CASE("a table agrees with OpenSSL on boundary values" * doctest::skip(lacks_tables())) {
  Curve curve;
  const std::string zero = Curve::small(0);
  const std::string one = Curve::small(1);
  const std::string half = curve.over(one, Curve::small(2));
  const std::vector<std::string> in_range{one,
                                          Curve::small(2),
                                          half,
                                          curve.negate(half),
                                          curve.order(-2),
                                          curve.order(-1),
                                          '\x80' + zero.substr(1),
                                          zero.substr(8) + std::string(8, '\xff'),
                                          curve.add(std::string(32, '\xff'), one)};
  std::vector<std::string> edges{zero, curve.order(), curve.order(1), std::string(32, '\xff')};
  edges.insert(edges.end(), in_range.begin(), in_range.end());

  for (const std::string& secret : {one, curve.order(-1), std::string(32, 'd')}) {
    Verifiers key(curve.combine(secret));
    for (const std::string& a : edges) {
      for (const std::string& b : edges) CHECK_FALSE(key.accept(std::string(32, 'e'), a + b));
    }
    for (const std::string& nonce : in_range) {
      const std::string r = curve.r_of(nonce);
      const std::string rd = curve.times(r, secret);
      const auto signs = [&](const std::string& digest) {
        return key.accept(digest, r + curve.over(curve.add(digest, rd), nonce));
      };
      // Digests of 0 and of the order make the generator's term infinite.
      for (const std::string& digest : edges) CHECK(signs(digest) == (digest != curve.negate(rd)));
      CHECK(signs(rd));  // the two terms are equal
      for (const std::string& s : in_range) {
        CHECK(key.accept(curve.add(curve.times(s, nonce), curve.negate(rd)), r + s));
        CHECK_FALSE(key.accept(curve.negate(rd), r + s));  // their sum is infinite
      }
      // s + order, which is the same number to the arithmetic.
      CHECK_FALSE(key.accept(curve.add(nonce, curve.negate(rd)), r + curve.order(1)));
    }
  }
}

TEST_CASE("a point's x above the order is reduced, and r above it is refused" *
          doctest::skip(lacks_tables())) {
  Curve curve;
  int excess = 1;
  const auto point_at = [&](const std::string& scalar) {
    return curve.combine(Curve::small(0), scalar, '\2' + curve.order(excess));
  };
  while (point_at(Curve::small(1)).empty()) ++excess;
  // With a digest of 0 and s = r, the sum is the key itself.
  Verifiers key(point_at(Curve::small(1)));
  CHECK(key.accept(Curve::small(0), Curve::small(excess) + Curve::small(excess)));
  CHECK_FALSE(key.accept(Curve::small(0), curve.order(excess) + Curve::small(excess)));
}

TEST_CASE("the twin (r, n - s) of a signature is valid on both paths") {
  const auto signer = generate_memory_key(Algorithm::es256);
  const std::string signature = signer->sign("text");
  const std::string twin = signature.substr(0, 32) + Curve().negate(signature.substr(32));
  CHECK(signer->public_key().verify("text", twin));
  CHECK(signer->public_key().wait_for_table() == !lacks_tables());
  CHECK(signer->public_key().verify("text", twin));
  CHECK_FALSE(signer->public_key().verify("other", twin));
}

TEST_CASE("a table agrees with OpenSSL on valid and mutated signatures" *
          doctest::skip(lacks_tables())) {
  const char* asked = std::getenv("WRITGATE_SIGNATURES");
  const std::uint64_t count = asked != nullptr ? std::stoull(asked) : 2000;
  std::mt19937_64 random(testing::seed());
  // One in four has a run of 00 or ff, where carries go wrong.
  const auto scalar = [&] {
    std::string bytes(32, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    if (random() % 4 == 0) {
      const std::size_t start = random() % 16;
      const std::size_t size = random() % 17;
      bytes.replace(start, size, size, random() % 2 == 0 ? '\0' : '\xff');
    }
    return bytes;
  };
  Curve curve;
  std::uint64_t checked = 0;
  std::uint64_t accepted = 0;
  while (checked < count) {
    const std::string secret = scalar();
    Verifiers key(curve.combine(secret));
    for (int i = 0; i < 1000 && checked < count; ++i, checked += 2) {
      const std::string nonce = scalar();
      const std::string r = curve.r_of(nonce);
      const std::string s = curve.add(scalar(), Curve::small(0));
      std::string all =
          curve.add(curve.times(s, nonce), curve.negate(curve.times(r, secret))) + r + s;
      accepted += key.accept(all.substr(0, 32), all.substr(32)) ? 1 : 0;
      if (i % 4 == 0) {
        all.replace(random() % 3 * 32, 32, scalar());
      } else {
        char& byte = all[random() % all.size()];
        byte = static_cast<char>(byte ^ (1 << random() % 8));
      }
      accepted += key.accept(all.substr(0, 32), all.substr(32)) ? 1 : 0;
    }
  }
  CHECK(accepted == checked / 2);
}

}  // namespace
}  // namespace wg::crypto
