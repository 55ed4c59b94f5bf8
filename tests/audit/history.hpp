#pragma once

#include "audit/verify.hpp"
#include "support/gate/rig.hpp"

namespace wg::testing {

// A gate that has been through the common kinds of record.
struct History : Rig {
  // Contents and `forge` need SQLite.
  explicit History(On store = On::sqlite);

  // The index of the first record whose line holds each of `parts`.
  [[nodiscard]] std::uint64_t find(const std::vector<std::string>& parts) const;

  std::unique_ptr<crypto::Signer> supervisor;
  std::string paid, failed, approved, declined, denied, resolved, queued, waiting;
};

// Decides a write that commits with a marker.
requests::Outcome decide_marked(const Rig& rig, requests::Verification verification,
                                const Refund& refund);
// Reports that a request's database holds no marker for it, if it is a marked write that is
// running.
void fence(const Rig& rig, const std::string& request);

// The first problem's message, or "ok".
std::string finding(const json::Value& report);
json::Value verified(const Rig& rig, const std::vector<std::string>& notes = {});
std::string exported(const Rig& rig, bool with_evidence);
json::Value verified_export(const Rig& rig, std::string_view text,
                            const std::vector<std::string>& notes = {});

// The index of the first record whose line holds each of `parts`.
std::uint64_t find_line(const Rig& rig, const std::vector<std::string>& parts);
// The note of a checkpoint of the whole log.
std::string checkpoint_of(const Rig& rig);
// Each of `items`' member `name`, with spaces between. One that has none gives "-".
std::string column(const json::Value& items, std::string_view name);

// All that a store holds, for a test to change behind the gate's back.
struct Contents {
  explicit Contents(const Rig& rig);
  void put_back(Rig& rig) const;

  std::vector<store::Entry> entries;
  std::map<std::string, std::string> rows;
};

// Rewrites the log as a forger who has the gate's secret would: `edit` sees each record, and all is
// then sealed, chained and applied anew. The gate's own checkpoint goes.
void forge(Rig& rig, const std::function<void(records::Record&)>& edit,
           const std::function<void(std::uint64_t index, records::Sealed&)>& edit_sealed = {});

}  // namespace wg::testing
