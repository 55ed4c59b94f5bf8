#pragma once

#include <map>

#include "audit/scratch.hpp"
#include "base/error.hpp"
#include "gate/record.hpp"
#include "policy/policy.hpp"

namespace wg::audit {

// Throws Fault::invalid with `problem`, which says what is wrong with the record in hand.
inline void insist(bool holds, std::string_view problem) {
  if (!holds) fail(Fault::invalid, "{}", problem);
}

// The keys and policies that the log has registered so far. It knows nothing of any store's state.
class Registry {
 public:
  explicit Registry(Scratch& scratch) : scratch_(scratch) {}

  // Each checks a record of its type, before it is applied.
  void check_key_record(const gate::Record& record);
  void check_policy_record(const gate::Record& record);

  // The key that the member `name` of a record's body names.
  gate::KeyRow key_named(const json::Value& body, std::string_view name);
  const crypto::PublicKey& public_key(const gate::KeyRow& key);

  [[nodiscard]] const policy::Policy* active_policy() const { return active_.get(); }

 private:
  Scratch& scratch_;
  std::map<std::string, crypto::PublicKey> public_keys_;
  std::shared_ptr<const policy::Policy> active_;
};

}  // namespace wg::audit
