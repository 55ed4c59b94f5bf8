#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "ledger/rows.hpp"
#include "policy/policy.hpp"

// Stored policies, loaded once.
namespace wg::ledger {

// The part of a counter's row keys that names it. `salt` is that of its Generation, or empty.
FixedBytes<8> counter_kind(std::string_view counter, std::string_view salt);

// A policy, and the rows that its counters have while it is active.
class ActivePolicy {
 public:
  ActivePolicy(std::shared_ptr<const policy::Policy> loaded, std::vector<records::Generation> made);

  // `counter` is a key of Policy::counters.
  [[nodiscard]] CounterName counter_name(const crypto::Secret& secret, std::string_view counter,
                                         std::string_view scope) const;
  [[nodiscard]] FixedBytes<8> kind_of(std::string_view counter) const { return kinds_.at(counter); }

  const std::shared_ptr<const policy::Policy> policy;
  const std::vector<records::Generation> generations;

 private:
  std::unordered_map<std::string_view, FixedBytes<8>> kinds_;
};

// Safe in any thread. `rows` must show the chained rows and the log.
class PolicyCache {
 public:
  explicit PolicyCache(const crypto::Secret& secret) : secret_(secret) {}

  std::shared_ptr<const policy::Policy> version(store::Reader& rows, const PolicyRow& version);
  // As one activation left it.
  std::shared_ptr<const ActivePolicy> load(store::Reader& rows, const ActivationRow& activation);
  // The one that `control` names. Null if its record has yet to be chained.
  std::shared_ptr<const ActivePolicy> active(store::Reader& rows, const Control& control);

 private:
  const crypto::Secret& secret_;
  std::mutex mutex_;
  std::map<Digest, std::shared_ptr<const policy::Policy>> versions_;
  std::shared_ptr<const ActivePolicy> active_;
  std::pair<std::uint64_t, Time> activation_;
};

// Throws Fault::store for a record that is damaged. Empty if it is not in the store.
std::optional<Record> find_record(const crypto::Secret& secret, store::Reader& rows,
                                  std::uint64_t index);

}  // namespace wg::ledger
