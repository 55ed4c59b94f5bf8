#pragma once

#include "audit/chain.hpp"
#include "audit/examiner.hpp"
#include "audit/in_order.hpp"
#include "audit/ownership.hpp"

namespace wg::audit {

// Entries to examine together, so that memory stays bounded.
class Page {
 public:
  bool add(const store::EntryView& entry);  // returns whether there is room for another
  std::vector<store::Entry> entries;

 private:
  std::size_t bytes_ = 0;
};

// Examines each record of a log and applies it to an empty state, in bounded memory.
class Replay {
 public:
  // Whether the evidence of a record is stored at this moment.
  using HasEvidence = std::function<bool(std::uint64_t index)>;

  // With no ledger there is no secret: entries have their evidence as text, as an export does, and
  // the state has no counters or holds. Nor has it if records before `unseen` will be left out.
  Replay(Chain& chain, ledger::Ledger* ledger, std::uint64_t unseen = 0);

  // Adds the entries to the chain too. Throws Flaw.
  void add(const Page& page, Cores cores, const HasEvidence& has_evidence = {});
  // Applies a record that waits in a shared store's queue. It is examined once it is chained.
  void add_queued(const ledger::Unchained& record);

  // Reports what only the end of the log can tell, such as evidence that is gone although no record
  // erased it.
  void finish();
  void add_counts(json::Object& report) const;
  store::Reader& state() { return scratch_.rows(); }
  // Whether the store last went back in time other than by a backup being restored.
  [[nodiscard]] std::optional<std::uint64_t> last_rollback() const { return last_rollback_; }

 private:
  [[nodiscard]] const crypto::Secret* secret() const {
    return ledger_ != nullptr ? &ledger_->secret() : nullptr;
  }
  [[nodiscard]] Examined read(const store::Entry& entry) const;
  void take(const store::Entry& entry, const Deferred<Examined>& examined,
            const HasEvidence& has_evidence);
  void check_gate_record(const Examined& examined, std::string_view line,
                         const HasEvidence& has_evidence);
  void check_erasure(const records::Erasure& erasure, std::uint64_t index,
                     const HasEvidence& has_evidence);
  void apply(const Examined& examined, std::string_view line);

  Chain& chain_;
  ledger::Ledger* ledger_;
  Scratch scratch_;
  Registry registry_{scratch_};
  Ownership ownership_{chain_.held_owners()};
  Examiner::Context context_;
  ledger::Head head_;
  std::uint64_t erased_ = 0;
  std::uint64_t queued_ = 0;
  std::size_t unflushed_ = 0;  // bytes of records
  std::optional<std::uint64_t> last_rollback_;
};

}  // namespace wg::audit
