#pragma once

#include "ledger/chain.hpp"
#include "ledger/policies.hpp"

namespace wg::ledger {

class Ledger;

// Thrown by work that needs a record which is still in the queue. The Ledger chains the queue, and
// runs the work again.
struct NotChained {};

// The gate's state at one moment.
struct View {
  // On a snapshot.
  View(Ledger& owner, store::Reader& snapshot);

  [[nodiscard]] const crypto::Secret& secret() const;
  [[nodiscard]] Control control() const { return get_row<Control>(rows, row_key::kControl); }

  // Both throw Fault::store for a record that is missing. The second is empty for an archived one.
  [[nodiscard]] Record record(std::uint64_t index) const;
  [[nodiscard]] std::optional<Record> unarchived_record(std::uint64_t index) const;
  // All of the records that made `row`. Throws NotChained.
  [[nodiscard]] RequestRecords records_of(const Tag& name, const RequestRow& row) const;
  // Says that a request's two rows will be read soon.
  void prefetch_request(const Tag& name) const;
  // The indexes between which are all the records with a time from `since` on and before `until`.
  // Times rise only roughly, so others are among them.
  [[nodiscard]] store::Scan records_between(std::optional<Time> since,
                                            std::optional<Time> until) const;

  // Null until a policy is active. Both throw NotChained.
  [[nodiscard]] std::shared_ptr<const ActivePolicy> active(const Control& now_in_force) const;
  // Throws Fault::policy when none is.
  [[nodiscard]] std::shared_ptr<const policy::Policy> active_policy() const;
  // Any version that was ever active, by a label such as "shop@1".
  [[nodiscard]] std::shared_ptr<const policy::Policy> policy(std::string_view label) const;

  // Visits the chained requests in an open state, oldest first, from the record `first`.
  using RequestVisitor = std::function<bool(const Tag& name, const RequestRow& row)>;
  void each_open_request(State state, const RequestVisitor& visit, std::uint64_t first = 0) const;
  // Every request that is open, chained or not, and perhaps some that have just ended.
  [[nodiscard]] std::vector<Tag> open_requests() const;

  Ledger& ledger;
  store::Reader& rows;     // for the rows that change when a record is committed
  store::Reader& chained;  // for those that change when it is chained, and for the log
  Head head;               // in a Writer on a shared store, only as this process last saw it
  Time clock;              // the shared store's, or else this machine's
  Time now;                // the same, but never before the head's floor

 protected:
  View(Ledger& owner, store::Draft& draft);
};

// A view that can append to the log.
struct Writer : View {
  Writer(Ledger& owner, store::Draft& changes) : View(owner, changes), draft(changes) {}

  // Dates the event `now`, applies it, and has it chained.
  void append(Event event, Attachment attachment = {});
  // The same for a further record of a request.
  void append_to(const Tag& name, const RequestRow& row, Event event, Attachment attachment = {});

  store::Draft& draft;
  std::int64_t queued = 0;  // how many records it has put in the queue
};

}  // namespace wg::ledger
