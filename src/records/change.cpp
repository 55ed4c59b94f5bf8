#include "records/change.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "envelope/jws.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::records {
namespace {

constexpr std::size_t kMostOwners = 64;

json::Value change_claims(const Change& change) {
  return json::Object{{"change", to_hex(change.digest().view())}, {"gate", change.gate}};
}

// The top-level objects of a text that has several, as `cat` of some key files gives.
json::Array objects_in(std::string_view text, std::string_view what) {
  json::Array objects;
  for (std::size_t end = 0; !(text = trim_saved_text(text)).empty(); text.remove_prefix(end)) {
    // A JWK has no braces inside it, so only the first of several objects needs finding.
    const std::size_t close = text.find('}');
    const bool is_flat = close != text.npos && text.find('{', 1) > close;
    end = is_flat ? close + 1 : text.size();
    objects.push_back(json::parse(text.substr(0, end), what));
  }
  return objects;
}

}  // namespace

Change Change::parse(const json::Value& written) {
  auto change = from_members<Change>(written);
  const int kinds = int{change.policy.has_value()} + int{change.key.has_value()} +
                    int{change.invitation.has_value()} + int{change.owners.has_value()};
  if (kinds != 1 || to_members(change) != written) {
    fail(Fault::invalid, "this is not a change as this version of Writgate writes one");
  }
  return change;
}

Digest Change::digest() const { return crypto::sha256(json::canonical(to_members(*this))); }

std::string Change::id() const { return "chg_" + to_hex(digest().view().substr(0, 12)); }

std::string_view Change::kind() const {
  return policy ? "policy" : key ? "key" : invitation ? "invitation" : "owners";
}

bool Proof::covers(const KeyTerms& key) const {
  if (!change.invitation) return change.key == key;
  KeyTerms invited = change.invitation->person;
  invited.key = key.key;
  const auto jws = envelope::Jws::parse(enrolment, envelope::kEnrolmentType);
  return invited == key && jws.payload() == json::Value(json::Object{{"key", key.key}}) &&
         jws.signed_by(crypto::PublicKey::from_jwk(change.invitation->link));
}

std::string sign_change(const crypto::Signer& owner, const Change& change) {
  return envelope::sign(owner, envelope::kChangeType, change_claims(change));
}

std::string sign_enrolment(const crypto::Signer& link, std::string_view passkey_kid) {
  return envelope::sign(link, envelope::kEnrolmentType, json::Object{{"key", passkey_kid}});
}

Owners::Owners(const Change& change) : change_(change), digest_(change.digest()) {
  if (!change.owners) fail(Fault::invalid, "{} sets no owners", change.id());
  const auto& [quorum, owners, keys] = *change.owners;
  if (owners.empty() || owners.size() > kMostOwners) {
    fail(Fault::invalid, "a gate has 1 to {} owners", kMostOwners);
  }
  if (quorum < 1 || quorum > std::ssize(owners)) {
    fail(Fault::invalid, "the quorum must be from 1 to the number of owners, {}", owners.size());
  }
  std::set<std::string> names;
  for (const OwnerKey& owner : owners) {
    keys_.push_back(crypto::PublicKey::from_jwk(owner.jwk));
    if (!names.insert(owner.name).second || kids().size() < keys_.size()) {
      fail(Fault::invalid, "the owner {} has the name or the key of another", quote(owner.name));
    }
  }
  taken_over_.insert(keys.begin(), keys.end());
}

std::set<std::string> Owners::kids() const {
  std::set<std::string> all;
  for (const crypto::PublicKey& key : keys_) all.insert(key.kid());
  return all;
}

const std::string& Owners::signer_of(std::string_view signature, const Change& change) const {
  const auto jws = envelope::Jws::parse(signature, envelope::kChangeType);
  const auto key = std::ranges::find(keys_, jws.kid(), &crypto::PublicKey::kid);
  if (key == keys_.end()) {
    fail(Fault::refused, "the key {} is not an owner's; see `writgate owners list`", jws.kid());
  }
  if (!jws.signed_by(*key) || jws.payload() != change_claims(change) ||
      change.gate != change_.gate || change.from.owners != digest_) {
    fail(Fault::refused, "the signature is not for the change {}", change.id());
  }
  return change_.owners.value().owners[key - keys_.begin()].name;
}

std::vector<std::string> Owners::check(const Proof& proof) const {
  std::set<std::string> names;
  for (const std::string& signature : proof.signatures) {
    names.insert(signer_of(signature, proof.change));
  }
  if (std::ssize(names) < quorum()) {
    fail(Fault::refused, "{} of the owners signed it, and it takes {}", names.size(), quorum());
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> Owners::changes_to(const Owners& next) const {
  std::map<std::string, std::pair<std::string, std::string>> kids;  // old and new, by name
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    kids[change_.owners.value().owners[i].name].first = keys_[i].kid();
  }
  for (std::size_t i = 0; i < next.keys_.size(); ++i) {
    kids[next.change_.owners.value().owners[i].name].second = next.keys_[i].kid();
  }
  std::vector<std::string> lines;
  if (quorum() != next.quorum()) {
    lines.push_back(fmt::format("the quorum was {}, and becomes {}", quorum(), next.quorum()));
  }
  for (const auto& [name, both] : kids) {
    if (both.first == both.second) continue;
    lines.push_back(inert(name) + (both.first.empty() ? " becomes an owner"
                                   : both.second.empty()
                                       ? " is no longer an owner"
                                       : " gets a new key, in place of " + both.first));
  }
  return lines;
}

json::Object Owners::to_json() const {
  json::Array owners;
  for (const crypto::PublicKey& key : keys_) {
    owners.emplace_back(json::Object{{"jwk", key.jwk()},
                                     {"kid", key.kid()},
                                     {"name", change_.owners.value().owners[owners.size()].name}});
  }
  return {{"gate", change_.gate},
          {"id", to_hex(digest_.view())},
          {"owners", std::move(owners)},
          {"quorum", quorum()}};
}

HeldOwners HeldOwners::parse(std::string_view text, std::string_view what) {
  json::Array keys = objects_in(text, what);
  HeldOwners held;
  if (keys.size() == 1 && keys[0].find("kty") == nullptr) {
    const json::Value file = std::move(keys[0]);
    const MemberReader read(file);
    read("id", held.id);
    read("quorum", held.quorum);
    const json::Value* list = file.find(file.find("keys") != nullptr ? "keys" : "owners");
    keys = list != nullptr ? list->array() : json::Array();
  }
  for (const json::Value& key : keys) {
    held.kids.insert(
        crypto::PublicKey::from_jwk(key.find("jwk") != nullptr ? key.at("jwk") : key).kid());
  }
  if (held.kids.empty()) {
    fail(Fault::invalid, "{} names no owners; `writgate owners list --json` writes such a file",
         what);
  }
  return held;
}

bool HeldOwners::are(const Owners& owners) const {
  return kids == owners.kids() && id.value_or(owners.digest()) == owners.digest() &&
         quorum.value_or(owners.quorum()) == owners.quorum();
}

}  // namespace wg::records
