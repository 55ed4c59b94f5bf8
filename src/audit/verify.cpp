#include "audit/verify.hpp"

#include "audit/replay.hpp"
#include "base/file.hpp"
#include "gate/checkpoints.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxDifferences = 20;

// The rows that the log determines, in order, a page at a time.
class LoggedRows {
 public:
  explicit LoggedRows(store::Reader& rows) : rows_(rows) { fetch(""); }

  [[nodiscard]] const store::Row* current() const {
    return place_ < page_.size() ? &page_[place_] : nullptr;
  }
  void advance() {
    if (++place_ == page_.size()) fetch(page_.back().key + '\0');
  }

 private:
  void fetch(const std::string& from) {
    page_ = rows_.range(from, gate::kUnloggedPrefix, 1024);
    place_ = 0;
  }

  store::Reader& rows_;
  std::vector<store::Row> page_;
  std::size_t place_ = 0;
};

void compare_state(store::Reader& derived_rows, store::Reader& stored_rows, Chain& chain) {
  LoggedRows derived(derived_rows);
  LoggedRows stored(stored_rows);
  std::size_t count = 0;
  const auto differ = [&](const store::Row& row, std::string_view how) {
    if (++count > kMaxDifferences) return;
    chain.add_problem(
        fmt::format("the store was edited: {} {}", gate::row_key::describe(row.key), how));
  };
  while (derived.current() != nullptr || stored.current() != nullptr) {
    const store::Row* wanted = derived.current();
    const store::Row* found = stored.current();
    if (found == nullptr || (wanted != nullptr && wanted->key < found->key)) {
      differ(*wanted, "is missing");
      derived.advance();
    } else if (wanted == nullptr || found->key < wanted->key) {
      differ(*found, "is there, and no record made it");
      stored.advance();
    } else {
      if (found->value != wanted->value) differ(*found, "is not as the log leaves it");
      derived.advance();
      stored.advance();
    }
  }
  if (count > kMaxDifferences) {
    chain.add_problem(fmt::format("{} more rows differ from the log", count - kMaxDifferences));
  }
}

class GateAudit {
 public:
  GateAudit(gate::Gate& gate, Chain& chain, const Progress& progress)
      : gate_(gate), chain_(chain), progress_(progress), replay_(&gate) {}

  json::Value run() {
    try {
      // Records that arrive meanwhile share the comparison's snapshot, or a busy gate could stay
      // ahead for ever.
      const std::uint64_t size =
          gate_.inspect([](const gate::View& view) { return view.head.size; });
      while (chain_.size() + kEvidencePage < size &&
             gate_.inspect([&](const gate::View& view) { return read_page(view); })) {
        if (progress_) progress_(chain_.size(), size);
      }
      gate_.inspect([&](const gate::View& view) { finish(view); });
    } catch (const Flaw& flaw) {
      chain_.stop_at(flaw);
    }
    json::Object report = chain_.finish();
    replay_.add_counts(report);
    return report;
  }

 private:
  // Whether there may be more.
  bool read_page(const gate::View& view) {
    std::uint64_t room = kEvidencePage;
    view.rows.scan({.first = chain_.size(), .with_evidence = true},
                   [&](const store::EntryView& entry) {
                     const std::uint64_t index = chain_.size();
                     if (entry.index != index) {
                       throw Flaw(index, fmt::format("record {} is missing", index));
                     }
                     chain_.add(entry.line);
                     replay_.add(entry, view.rows);
                     return --room > 0;
                   });
    return room == 0;
  }

  void finish(const gate::View& view) {
    for (bool more = true; more;) {
      more = read_page(view);
      if (progress_) progress_(chain_.size(), view.head.size);
    }
    const std::uint64_t size = chain_.size();
    if (size < view.head.size) {
      throw Flaw(size, fmt::format("the records from {} on are missing: the store's head counts {}",
                                   size, view.head.size));
    }
    if (size == view.head.size && size > 0 && chain_.last() != view.head.last) {
      throw Flaw(size - 1, fmt::format("record {} is not the one that the store's head names: it "
                                       "was altered, or the log was chained anew",
                                       size - 1));
    }
    replay_.check_erasures(chain_);
    compare_state(replay_.state(), view.rows, chain_);
    if (const auto rollback = replay_.last_rollback();
        rollback &&
        gate::get_row<gate::Control>(replay_.state(), gate::row_key::kControl).restored) {
      chain_.add_problem(fmt::format("record {} found that an older store was put back, and nobody "
                                     "has reconciled it",
                                     *rollback),
                         rollback);
    }
  }

  gate::Gate& gate_;
  Chain& chain_;
  const Progress& progress_;
  Replay replay_;
};

}  // namespace

json::Value verify_gate(gate::Gate& gate, const std::optional<log::VerifierKey>& key,
                        const std::vector<std::string>& notes, const Progress& progress) {
  Chain chain(key ? *key : log::VerifierKey::parse(gate.identity().log_key));
  // The file is read before the store, which then cannot be behind it by chance.
  if (const auto note = gate::read_checkpoint_note(gate)) chain.expect_own(*note);
  chain.expect_given(notes);
  return GateAudit(gate, chain, progress).run();
}

}  // namespace wg::audit
