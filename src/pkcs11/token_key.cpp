#include "pkcs11/token_key.hpp"

#include <atomic>

#include "crypto/hash.hpp"
#include "pkcs11/token.hpp"

namespace wg::pkcs11 {
namespace {

using crypto::Algorithm;
using crypto::PublicKey;

// CKA_EC_PARAMS, in DER. PKCS#11 names Ed25519 by its identifier or by its curve.
constexpr std::string_view kP256 = "\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
constexpr std::string_view kEd25519 = "\x06\x03\x2b\x65\x70";
constexpr std::string_view kEdwards25519 =
    "\x13\x0c"
    "edwards25519";

// What a URI says of a key: where it is, and how to reach it.
struct Place {
  explicit Place(const Uri& uri) : pin(uri.read_pin()), token(Token::open(uri)) {
    for (const CK_ATTRIBUTE_TYPE type : {CKA_LABEL, CKA_ID}) {
      if (auto value = uri.attribute(type)) names.push_back({type, std::move(*value)});
    }
  }

  [[nodiscard]] CK_OBJECT_HANDLE find_private_key(const Session& session) const {
    const auto found = session.find(CKO_PRIVATE_KEY, names);
    if (found.empty()) {
      fail(Fault::key, "no private key in the token {} matches the PKCS#11 URI{}", token->label(),
           pin ? "" : "; most tokens show none without a PIN, so add pin-source");
    }
    if (found.size() > 1) {
      fail(Fault::key, "several keys in the token {} match the PKCS#11 URI; add object= or id=",
           token->label());
    }
    return found[0];
  }

  Pin pin;
  std::shared_ptr<Token> token;
  Attributes names;
};

// The two halves of a key are separate objects, which share an id, a label or both.
std::string read_point(const Session& session, CK_OBJECT_HANDLE private_key) {
  const Attribute id{CKA_ID, session.read(private_key, CKA_ID)};
  const Attribute label{CKA_LABEL, session.read(private_key, CKA_LABEL)};
  for (const Attributes& shared : {Attributes{id, label}, Attributes{id}, Attributes{label}}) {
    if (shared.size() == 1 && shared[0].value.empty()) continue;
    const auto found = session.find(CKO_PUBLIC_KEY, shared);
    if (found.size() == 1) return session.read(found[0], CKA_EC_POINT);
  }
  fail(Fault::key, "the token needs exactly one public key with the private key's id or label");
}

PublicKey read_public_key(const Session& session, CK_OBJECT_HANDLE private_key) {
  const std::string curve = session.read(private_key, CKA_EC_PARAMS);
  if (curve != kP256 && curve != kEd25519 && curve != kEdwards25519) {
    fail(Fault::key, "the key in the token is not P-256 or Ed25519");
  }
  // The point comes bare or in a DER OCTET STRING. Both may start with 04; their sizes differ.
  const std::size_t size = curve == kP256 ? 65 : 32;
  std::string point = read_point(session, private_key);
  if (point.size() == size + 2 && point[0] == '\x04') point.erase(0, 2);
  try {
    return PublicKey::from_raw(curve == kP256 ? Algorithm::es256 : Algorithm::ed25519, point);
  } catch (const Error& error) {
    fail(Fault::key, "the key in the token cannot be used: {}", error.what());
  }
}

class TokenSigner final : public crypto::Signer {
 public:
  TokenSigner(Place place, CK_OBJECT_HANDLE handle, PublicKey public_key, bool always_authenticate)
      : place_(std::move(place)),
        handle_(handle),
        public_key_(std::move(public_key)),
        always_authenticate_(always_authenticate) {}

  [[nodiscard]] const PublicKey& public_key() const override { return public_key_; }

  [[nodiscard]] std::string sign(std::string_view message) const override {
    std::string signature;
    place_.token->run(place_.pin, false, [&](const Session& session) {
      if (session.renewed) handle_ = place_.find_private_key(session);
      // Many modules have only the raw mechanism, so the hashing is done here.
      signature = public_key_.algorithm() == Algorithm::es256
                      ? sign_input(session, CKM_ECDSA, crypto::sha256(message).view())
                      : sign_input(session, CKM_EDDSA, message);
      // A stale handle can come to mean another key, whose signature must not get out.
      if (!public_key_.verify(message, signature)) {
        throw Failure(CKR_SIGNATURE_INVALID,
                      "the HSM's signature does not match the public key; was the key replaced?");
      }
    });
    return signature;
  }

 private:
  std::string sign_input(const Session& session, CK_MECHANISM_TYPE mechanism,
                         std::string_view input) const {
    if (!always_authenticate_) return session.sign(handle_, mechanism, input);
    if (!place_.pin) {
      fail(Fault::key, "the key needs the PIN for each signature; add pin-source to its URI");
    }
    return place_.token->sign_with_pin(session, place_.pin->view(), handle_, mechanism, input);
  }

  Place place_;
  mutable std::atomic<CK_OBJECT_HANDLE> handle_;
  PublicKey public_key_;
  bool always_authenticate_;
};

// `obtain` gives the private key.
std::unique_ptr<crypto::Signer> signer_at(
    const Uri& uri, const std::function<CK_OBJECT_HANDLE(const Place&, const Session&)>& obtain) {
  Place place(uri);
  CK_OBJECT_HANDLE handle = CK_INVALID_HANDLE;
  std::optional<PublicKey> public_key;
  bool always_authenticate = false;
  place.token->run(place.pin, true, [&](const Session& session) {
    handle = obtain(place, session);
    public_key = read_public_key(session, handle);
    always_authenticate = session.read_flag(handle, CKA_ALWAYS_AUTHENTICATE);
  });
  return std::make_unique<TokenSigner>(std::move(place), handle, public_key.value(),
                                       always_authenticate);
}

CK_OBJECT_HANDLE generate_pair(const Session& session, Attributes shared, Algorithm algorithm) {
  const bool ecdsa = algorithm == Algorithm::es256;
  shared.push_back(flag_attribute(CKA_TOKEN, true));
  Attributes public_half{{CKA_EC_PARAMS, std::string(ecdsa ? kP256 : kEd25519)},
                         flag_attribute(CKA_VERIFY, true)};
  Attributes private_half{flag_attribute(CKA_PRIVATE, true), flag_attribute(CKA_SENSITIVE, true),
                          flag_attribute(CKA_EXTRACTABLE, false), flag_attribute(CKA_SIGN, true),
                          flag_attribute(CKA_DERIVE, false)};
  public_half.insert(public_half.end(), shared.begin(), shared.end());
  private_half.insert(private_half.end(), shared.begin(), shared.end());
  return session.generate(ecdsa ? CKM_EC_KEY_PAIR_GEN : CKM_EC_EDWARDS_KEY_PAIR_GEN, public_half,
                          private_half);
}

}  // namespace

std::unique_ptr<crypto::Signer> open_token_key(const Uri& uri) {
  return signer_at(uri, &Place::find_private_key);
}

std::unique_ptr<crypto::Signer> generate_token_key(const Uri& uri, Algorithm algorithm) {
  crypto::require_signing_algorithm(algorithm);
  const bool has_id = !uri.attribute(CKA_ID).value_or("").empty();
  if (!has_id && uri.attribute(CKA_LABEL).value_or("").empty()) {
    fail(Fault::invalid, "a new key needs a name: add object= to the PKCS#11 URI");
  }
  return signer_at(uri, [&](const Place& place, const Session& session) {
    for (const Attribute& name : place.names) {
      if (!session.find(CKO_PRIVATE_KEY, {name}).empty() ||
          !session.find(CKO_PUBLIC_KEY, {name}).empty()) {
        fail(Fault::refused, "the token {} already has a key with that {}", place.token->label(),
             name.type == CKA_ID ? "id" : "label");
      }
    }
    Attributes names = place.names;
    if (!uri.attribute(CKA_ID)) names.push_back({CKA_ID, random_bytes(16)});
    return generate_pair(session, names, algorithm);
  });
}

}  // namespace wg::pkcs11
