#include "audit/registry.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxRegistryKeys = 10000;

}  // namespace

void Registry::check_key_record(const gate::Record& record) {
  const json::Value& body = record.body;
  const std::string& kid = body.at("key").string();
  const std::string& action = body.at("action").string();
  const auto known = gate::find_row<gate::KeyRow>(scratch_.rows(), gate::row_key::key(kid));
  if (action != "add") {
    insist(action == "retire" || action == "revoke", "its action is unknown");
    insist(known && known->state <
                        (action == "retire" ? gate::KeyState::retired : gate::KeyState::revoked),
           "it ends a key that is not in use");
    return;
  }
  insist(!known, "it adds a key that was added before");
  insist(record.evidence.has_value(), "its evidence is gone, and a key's is never erased");
  insist(crypto::PublicKey::from_jwk(body.at("jwk")).kid() == kid, "its key has another id");
  const gate::Role role = gate::parse_role(body.at("role").string());
  insist(role == gate::Role::approver ||
             body.at(role == gate::Role::agent ? "agent" : "owner") == record.evidence->at("owner"),
         "its evidence names another owner");
}

void Registry::check_policy_record(const gate::Record& record) {
  const json::Value& body = record.body;
  insist(record.evidence.has_value(), "its evidence is gone, and a policy's is never erased");
  const std::string key = fmt::format("{}p{}", gate::kUnloggedPrefix, body.at("policy").string());
  auto text = scratch_.rows().get(key);
  if (body.find("rollback") != nullptr) {
    insist(text.has_value(), "it rolls back to a policy that was never active");
  } else {
    insist(!text, "it activates a version that was active before");
    text = record.evidence->at("text").string();
    scratch_.rows().put(key, *text);
  }
  active_ = policy::load(*text, "its policy");
  insist(active_->digest == gate::digest_at(body, "digest") &&
             active_->label() == body.at("policy").string() &&
             active_->name == body.at("name").string() &&
             active_->version == body.at("version").integer(),
         "its policy's text is not the one that it names");
}

gate::KeyRow Registry::key_named(const json::Value& body, std::string_view name) {
  auto key =
      gate::find_row<gate::KeyRow>(scratch_.rows(), gate::row_key::key(body.at(name).string()));
  insist(key.has_value(), "it names a key that the log never registered");
  return std::move(*key);
}

const crypto::PublicKey& Registry::public_key(const gate::KeyRow& key) {
  if (const auto known = public_keys_.find(key.raw); known != public_keys_.end()) {
    return known->second;
  }
  if (public_keys_.size() >= kMaxRegistryKeys) public_keys_.erase(public_keys_.begin());
  return public_keys_.emplace(key.raw, crypto::PublicKey::from_raw(key.algorithm, key.raw))
      .first->second;
}

}  // namespace wg::audit
