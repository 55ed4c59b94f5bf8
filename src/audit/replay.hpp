#pragma once

#include "audit/chain.hpp"
#include "audit/registry.hpp"
#include "gate/gate.hpp"

namespace wg::audit {

// Examines each record of a log and applies it to an empty state, in bounded memory.
class Replay {
 public:
  // With no gate there is no secret, so the state has no counters or holds.
  explicit Replay(gate::Gate* gate) : gate_(gate) {}

  // Both throw Flaw. The first takes a store's entry, and the second an export's texts.
  void add(const store::EntryView& entry, store::Reader& snapshot);
  void add(std::uint64_t index, std::string_view line, std::string_view evidence);

  // Reports evidence that is gone although no record erased it. For the end of the log.
  void check_erasures(Chain& chain);
  void add_counts(json::Object& report) const;
  store::Reader& state() { return scratch_.rows(); }
  // Whether the store last went back in time other than by a backup being restored.
  [[nodiscard]] std::optional<std::uint64_t> last_rollback() const { return last_rollback_; }

 private:
  void examine(std::uint64_t index, std::string_view line,
               const std::function<gate::Record()>& read, store::Reader* snapshot);
  void check(const gate::Record& record, const gate::Binding* binding, store::Reader* snapshot);
  void check_erasure(const gate::Record& record, store::Reader* snapshot);

  gate::Gate* gate_;
  Scratch scratch_;
  Registry registry_{scratch_};
  std::string gate_id_;
  std::string audience_;
  std::uint64_t signatures_ = 0;
  std::uint64_t erased_ = 0;
  std::size_t unflushed_ = 0;  // bytes of records
  std::optional<std::uint64_t> last_rollback_;
};

}  // namespace wg::audit
