#pragma once

#include <set>

#include "requests/outcome.hpp"

// What an earlier request counts and holds under a policy that is about to be active.
namespace wg::admin {

using ledger::Ledger;
using ledger::View;
using ledger::Writer;

enum class Occasion { activation, clock_mend, upgrade };

// What the log could not tell, for a person.
struct Gaps {
  std::set<std::string> counts;
  std::set<std::string> holds;
};

// Works out which counters must be made again, and which capabilities name their writes anew.
class Translation {
 public:
  Translation(const View& view, std::shared_ptr<const policy::Policy> after, Occasion occasion);

  [[nodiscard]] bool is_needed() const { return !counters_.empty() || !renamed_.empty(); }
  // Requests that ended before this do not matter. None if all do.
  [[nodiscard]] std::optional<Time> horizon() const { return horizon_; }
  [[nodiscard]] const ledger::ActivePolicy& after() const { return *after_; }
  [[nodiscard]] Time now() const { return now_; }
  // The time of a record, unless a clock was mended since and it is later than that.
  [[nodiscard]] Time mended(Time time, std::uint64_t record) const;

  struct Request {
    const std::optional<records::Record>& decision;  // none if it has been archived
    std::optional<Time> charged;                     // none if it does not count, and never will
    std::optional<Time> ended;                       // none while it is open
    records::State state;
  };
  // The targets and charges that it takes on.
  ledger::Binding translate(const View& view, const Request& request, Gaps& gaps) const;
  // Notes that requests which may matter have been archived.
  void note_archived(const View& view, Gaps& gaps) const;

 private:
  // A policy that had a counter, and the record from which on it counted otherwise, or was gone.
  struct Former {
    std::shared_ptr<const policy::Policy> policy;
    std::uint64_t until = UINT64_MAX;
  };
  struct Recounted {
    std::string_view name;
    const policy::Counter* counter;
    std::optional<Time> since;
    std::vector<FixedBytes<8>> earlier_kinds;
    std::vector<Former> formers;  // oldest first
  };
  struct Source;

  void choose_counters(const ledger::ActivePolicy& before, Occasion occasion);
  void choose_capabilities(const policy::Policy& before, Occasion occasion);
  void read_history(const View& view);
  bool add_charges(const Source& source, const Recounted& recounted, ledger::Binding& into) const;
  bool add_target(const Source& source, const policy::Capability& heir,
                  ledger::Binding& into) const;

  const crypto::Secret& secret_;
  std::shared_ptr<const policy::Policy> policy_;
  std::unique_ptr<ledger::ActivePolicy> after_;
  Time now_;
  std::optional<Time> horizon_;
  std::vector<Recounted> counters_;
  std::vector<const policy::Capability*> renamed_;
  std::vector<std::pair<std::uint64_t, Time>> mends_;  // each one's index and time
};

}  // namespace wg::admin
