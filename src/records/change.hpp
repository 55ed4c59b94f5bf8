#pragma once

#include <set>

#include "crypto/signer.hpp"
#include "records/members.hpp"
#include "records/names.hpp"

// What a gate's owners sign: whatever can widen it. docs/log-format.md is the specification.
namespace wg::records {

// A key and all that it is registered for.
struct KeyTerms {
  std::string key;  // its id
  Role role{};
  std::string name;
  std::vector<std::string> roles;
  std::string tenant;

  auto operator<=>(const KeyTerms&) const = default;  // NOLINT(modernize-use-nullptr)
  static void members(auto& s, auto&& f) {
    f("key", s.key);
    f("role", s.role);
    f.always("name", s.name);
    f("roles", s.roles);
    f("tenant", s.tenant);
  }
};

struct PolicyTerms {
  std::string policy;  // name@version
  Digest digest;
  bool rollback = false;
  bool reset_counts = false;
  bool rename_resources = false;

  static void members(auto& s, auto&& f) {
    f.always("policy", s.policy);
    f("digest", s.digest);
    f("rollback", s.rollback);
    f("reset_counts", s.reset_counts);
    f("rename_resources", s.rename_resources);
  }
};

// The passkey does not exist yet. So the owners sign the public half of a key that only the link's
// token gives, and at enrolment that key signs for the passkey.
struct InvitationTerms {
  KeyTerms person;  // with no key
  std::string origin;
  json::Value link;  // a JWK

  static void members(auto& s, auto&& f) {
    f("person", s.person);
    f.always("origin", s.origin);
    f("link", s.link);
  }
};

struct OwnerKey {
  std::string name;
  json::Value jwk;

  static void members(auto& s, auto&& f) {
    f.always("name", s.name);
    f("jwk", s.jwk);
  }
};

// New owners take over the active policy and these keys, so no former owner's signature matters.
struct OwnersTerms {
  std::int64_t quorum = 0;
  std::vector<OwnerKey> owners;
  std::vector<KeyTerms> keys;

  static void members(auto& s, auto&& f) {
    f("quorum", s.quorum);
    f.always("owners", s.owners);
    f.always("keys", s.keys);
  }
};

// The state that a change starts from. A digest is zero where there is none yet.
struct Basis {
  std::uint64_t serial = 0;  // how many activations and changes of owners there have been
  Digest policy;
  Digest owners;  // the digest of the change that set them

  bool operator==(const Basis&) const = default;
  static void fields(auto& s, auto&& f) { f(s.serial, s.policy, s.owners); }
  static void members(auto& s, auto&& f) {
    f("serial", s.serial);
    f("policy", s.policy);
    f("owners", s.owners);
  }
};

struct Change {
  std::string gate;
  Time proposed;  // later than that of each change of policy or owners before it
  Basis from;
  // It has exactly one of these.
  std::optional<PolicyTerms> policy;
  std::optional<KeyTerms> key;
  std::optional<InvitationTerms> invitation;
  std::optional<OwnersTerms> owners;

  // Throws Fault::invalid for anything that it would not write out in just that way.
  static Change parse(const json::Value& written);
  [[nodiscard]] Digest digest() const;
  [[nodiscard]] std::string id() const;  // "chg_" and the start of the digest
  [[nodiscard]] std::string_view kind() const;

  static void members(auto& s, auto&& f) {
    f.always("gate", s.gate);
    f("proposed", s.proposed);
    f("from", s.from);
    f("policy", s.policy);
    f("key", s.key);
    f("invitation", s.invitation);
    f("owners", s.owners);
  }
};

// A change with its signatures. The one that gives a gate its first owners has none.
struct Proof {
  Change change;
  std::vector<std::string> signatures;
  std::string enrolment;  // of an invitation: its link's signature for one passkey

  // Whether it is a change that registers just this key.
  [[nodiscard]] bool covers(const KeyTerms& key) const;

  static void members(auto& s, auto&& f) {
    f("change", s.change);
    f("signatures", s.signatures);
    f("enrolment", s.enrolment);
  }
};

std::string sign_change(const crypto::Signer& owner, const Change& change);
std::string sign_enrolment(const crypto::Signer& link, std::string_view passkey_kid);

// The owners that one change set. Immutable.
class Owners {
 public:
  explicit Owners(const Change& change);  // throws Fault::invalid

  [[nodiscard]] const Change& change() const { return change_; }
  [[nodiscard]] const Digest& digest() const { return digest_; }
  [[nodiscard]] std::int64_t quorum() const { return change_.owners.value().quorum; }
  [[nodiscard]] std::set<std::string> kids() const;
  [[nodiscard]] bool took_over(const KeyTerms& key) const { return taken_over_.contains(key); }

  // The owner's name. Throws Fault::refused unless one of them signed this very change.
  [[nodiscard]] const std::string& signer_of(std::string_view signature,
                                             const Change& change) const;
  // The names of those who signed. Throws Fault::refused unless they are a quorum.
  [[nodiscard]] std::vector<std::string> check(const Proof& proof) const;

  // A line for the quorum and for each owner, where `next` differs.
  [[nodiscard]] std::vector<std::string> changes_to(const Owners& next) const;
  // {"gate", "id", "quorum", "owners": [{"name", "kid", "jwk"}]}: the file that hosts hold.
  [[nodiscard]] json::Object to_json() const;

 private:
  Change change_;
  Digest digest_;
  std::vector<crypto::PublicKey> keys_;  // one for each owner
  std::set<KeyTerms> taken_over_;
};

// Owners as a host or an auditor holds them, outside the store.
struct HeldOwners {
  std::optional<Digest> id;
  std::optional<std::int64_t> quorum;
  std::set<std::string> kids;

  // Takes what Owners::to_json gives, a JWK set, or JWKs one after another. `what` names the file.
  static HeldOwners parse(std::string_view text, std::string_view what);
  [[nodiscard]] bool are(const Owners& owners) const;
};

}  // namespace wg::records
