#pragma once

#include "gate/housekeeper.hpp"
#include "requests/complete.hpp"
#include "requests/decide.hpp"
#include "requests/markers.hpp"

namespace wg::gate {

// One open gate: a ledger, and what this process keeps beside it. Most of what a gate does is in
// the folders below this one, as functions that take its ledger. Safe in any thread, and in a
// forked child.
class Gate {
 public:
  struct Parts {
    std::string folder;  // empty for a copy or a scratch gate, which run no background job
    ledger::Ledger::Parts ledger;
    std::unique_ptr<ledger::LazyKey> receipt_key;
  };

  // Opens a store that has been through `found`, and upgrades one of format 1.
  explicit Gate(Parts parts);
  // Starts the log in an empty store.
  static std::unique_ptr<Gate> found(Parts parts, std::string_view audience, std::string_view by,
                                     bool trusts_storage = false);
  // A whole gate that keeps nothing, for tests and drills.
  static std::unique_ptr<Gate> scratch(std::string_view audience,
                                       std::shared_ptr<const Clock> clock);
  // Logs what is only counted so far, and leaves a last checkpoint. Do not hold a ForkGuard.
  ~Gate();

  // As in requests/, with this process's memory of the writes that it started.
  requests::Outcome decide(const requests::Verified& request, json::Value facts,
                           const std::vector<json::Repair>& repairs = {},
                           requests::Marker marker = requests::Marker::none) {
    return requests::decide(*ledger_, starts_, request, std::move(facts), repairs, marker);
  }
  requests::Outcome settle_by_marker(const requests::MarkerReport& report) {
    return requests::settle_by_marker(*ledger_, starts_, *receipt_key_, report);
  }
  requests::Outcome complete(const requests::Completion& completion) {
    return requests::complete(*ledger_, starts_, *receipt_key_, completion);
  }

  ledger::Ledger& ledger() { return *ledger_; }
  [[nodiscard]] const std::string& folder() const { return folder_; }
  metrics::Metrics& metrics() { return metrics_; }
  const crypto::Signer& receipt_key() { return receipt_key_->get(); }

 private:
  const std::string folder_;
  metrics::Metrics metrics_;
  requests::Starts starts_;
  std::unique_ptr<ledger::LazyKey> receipt_key_;
  std::unique_ptr<ledger::Ledger> ledger_;
  std::unique_ptr<Housekeeper> housekeeper_;
};

}  // namespace wg::gate
