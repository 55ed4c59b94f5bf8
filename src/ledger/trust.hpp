#pragma once

#include <mutex>
#include <unordered_map>

#include "ledger/seen.hpp"
#include "ledger/view.hpp"

// Whether to believe the store about keys, the active policy and the owners.
//
// Whoever can write the store cannot seal a row, and an old row that they put back disagrees with
// the log or with what this host has seen. Whoever has the gate's secret too can seal one, but
// cannot sign for the owners, whose keys a host holds outside the store.
namespace wg::ledger {

// Thrown by work that meets a mandate which this process has not examined. The Ledger has it
// examined, and runs the work again.
struct NotExamined {
  bool to_decide = false;  // so a store that went back in time is to be declared restored
};

// Safe in any thread. Whatever takes a view may throw NotExamined, or Fault::store for a store that
// was edited.
class Trust {
 public:
  // Either path may be empty.
  Trust(Ledger& ledger, std::string seen_path, std::string owners_path)
      : ledger_(ledger), seen_path_(std::move(seen_path)), owners_path_(std::move(owners_path)) {}

  // Null if the gate has none.
  std::shared_ptr<const records::Owners> owners(const View& view);
  // Throws unless requests may be decided under `active`, the policy that `control` names.
  void require_policy(const View& view, const Control& control, const ActivePolicy* active);
  // None for a key that is not registered, or whose row is not the gate's own or lacks its quorum.
  // One that this host has ever seen retired or revoked stays so.
  std::optional<KeyRow> key(const View& view, std::string_view kid);
  std::optional<KeyRow> key(const View& view, const Control& control, std::string_view kid);
  // For any key, registered or not.
  [[nodiscard]] bool is_revoked(const View& view, const Control& control, std::string_view kid);
  // A new change must be proposed after this.
  Time last_proposed(const View& view);

  // Compares the store with the log, the owners' file and what was seen. Call it with no view open.
  void examine(NotExamined why = {});
  // The same, just after a change. That has been made, so what is wrong is for the next call to
  // say.
  void take_note();
  // Whether another process of this host has found something that this one has not examined.
  [[nodiscard]] bool has_host_seen_more();
  // Writes the owners' file, unless the folder is read-only.
  void hold(const records::Owners& owners) const;
  [[nodiscard]] const std::string& owners_path() const { return owners_path_; }

 private:
  struct Finding {
    Mandate mandate;
    Seen seen;
    std::shared_ptr<const records::Owners> owners;
    bool went_back = false;
    std::string unsigned_policy;  // why the owners' signatures do not cover it, if they do not
  };

  std::shared_ptr<const Finding> finding_for(const View& view, const Control& control,
                                             bool to_decide);
  [[nodiscard]] Finding find(const View& view, Seen seen) const;
  void find_owners(const View& view, Finding& finding) const;
  bool is_signed(const View& view, const records::Owners& owners, std::string_view kid,
                 const KeyRow& row);

  Ledger& ledger_;
  const std::string seen_path_;
  const std::string owners_path_;
  std::mutex mutex_;
  std::shared_ptr<const Finding> finding_;
  // The rows whose signatures have been checked, each with the owners who signed.
  std::unordered_map<std::string, std::pair<Digest, std::string>> signed_;
};

}  // namespace wg::ledger
