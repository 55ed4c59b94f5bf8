#pragma once

#include <map>
#include <mutex>
#include <set>

#include "audit/scratch.hpp"
#include "base/error.hpp"
#include "ledger/policies.hpp"

namespace wg::audit {

// Throws Fault::invalid with `problem`, which says what is wrong with the record in hand.
inline void insist(bool holds, std::string_view problem) {
  if (!holds) fail(Fault::invalid, "{}", problem);
}

// The keys and policies that the log has registered so far. It knows nothing of any store's state.
// Between two calls of `add`, its const functions are safe in any thread.
class Registry {
 public:
  struct Key : ledger::KeyRow {
    std::optional<ledger::PasskeyRow> passkey;
  };

  explicit Registry(Scratch& scratch) : scratch_(scratch) {}

  // Whether the record on this line may be one for `add`.
  [[nodiscard]] static bool may_change(std::string_view line);
  // Checks a record that keeps its evidence, and applies it.
  void add(const records::Record& record);

  [[nodiscard]] const Key& key(std::string_view kid) const;
  [[nodiscard]] crypto::PublicKey public_key(const Key& key) const;

  // Throws unless one is, and has this label.
  [[nodiscard]] const ledger::ActivePolicy& active(std::string_view label) const;
  [[nodiscard]] const ledger::ActivePolicy& active() const;
  std::shared_ptr<const policy::Policy> policy(const std::string& label);
  // Whether any policy so far has had a counter of this kind.
  [[nodiscard]] bool was_active(const FixedBytes<8>& kind) const { return kinds_.contains(kind); }

 private:
  void add_key(const records::Record& record, const records::KeyChange& change);
  std::shared_ptr<const policy::Policy> add_policy(const records::Activation& activation,
                                                   const std::optional<std::string>& text);
  void check_counts_go_on(const ledger::ActivePolicy& after) const;

  Scratch& scratch_;
  std::map<std::string, Key, std::less<>> keys_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, crypto::PublicKey> public_keys_;
  std::map<std::string, std::shared_ptr<const policy::Policy>> loaded_;
  std::unique_ptr<const ledger::ActivePolicy> active_;
  std::set<FixedBytes<8>> kinds_;
};

}  // namespace wg::audit
