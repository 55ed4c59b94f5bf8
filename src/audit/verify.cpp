#include "audit/verify.hpp"

#include "audit/archive_files.hpp"
#include "audit/replay.hpp"
#include "ledger/tree.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxDifferences = 20;

constexpr int kMaxRoundsOfCatchingUp = 4;

struct KeyRange {
  std::string from;
  std::string to;
};

// The rows that the log determines. Without its archive, those that the records of the gate as a
// whole do, which are never taken out of the store.
std::vector<KeyRange> logged_ranges(bool whole) {
  if (whole) return {{"", std::string(ledger::kUnloggedPrefix)}};
  namespace row_key = ledger::row_key;
  const std::string credentials = row_key::credential("").substr(0, 1);
  const std::string policies = row_key::policies("").substr(0, 1);
  std::vector<KeyRange> ranges;
  for (const std::string_view prefix : std::initializer_list<std::string_view>{
           row_key::kRevokedLinks, row_key::kControl, row_key::kIdentity, row_key::kKeys,
           row_key::kProofs, credentials, row_key::kPasskeys, policies, row_key::kActivations}) {
    ranges.push_back({std::string(prefix), store::prefix_end(prefix)});
  }
  return ranges;
}

// The rows of a range, in order, a page at a time.
class LoggedRows {
 public:
  LoggedRows(store::Reader& rows, const KeyRange& range) : rows_(rows), end_(range.to) {
    fetch(range.from);
  }

  [[nodiscard]] const store::Row* current() const {
    return place_ < page_.size() ? &page_[place_] : nullptr;
  }
  void advance() {
    if (++place_ == page_.size()) fetch(page_.back().key + '\0');
  }

 private:
  void fetch(const std::string& from) {
    page_ = rows_.range(from, end_, 1024);
    place_ = 0;
  }

  store::Reader& rows_;
  std::string end_;
  std::vector<store::Row> page_;
  std::size_t place_ = 0;
};

void compare_state(store::Reader& derived_rows, store::Reader& stored_rows, const KeyRange& range,
                   Chain& chain) {
  LoggedRows derived(derived_rows, range);
  LoggedRows stored(stored_rows, range);
  std::size_t count = 0;
  const auto differ = [&](const store::Row& row, std::string_view how) {
    if (++count > kMaxDifferences) return;
    chain.add_problem(
        fmt::format("the store was edited: {} {}", ledger::row_key::describe(row.key), how));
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

// The tree of the first `size` records, from the hashes that the store keeps.
log::TreeHasher stored_tree(store::Reader& rows, std::uint64_t size) {
  std::vector<Digest> peaks;
  for (int level = 63; level >= 0; --level) {
    if ((size >> level) % 2 == 1)
      peaks.push_back(ledger::subtrees_of(rows)(level, (size >> level) - 1));
  }
  return {size, std::move(peaks)};
}

class GateAudit {
 public:
  GateAudit(ledger::Ledger& ledger, Chain& chain, const Progress& progress,
            const std::vector<std::string>& archives)
      : ledger_(ledger),
        chain_(chain),
        progress_(progress),
        files_(archives),
        needs_archive_(!archives.empty()) {}

  json::Value run() {
    try {
      ledger_.inspect([&](const ledger::View& view) { find_archive(view); });
      replay_.emplace(chain_, &ledger_, unseen_);
      // Records that arrive after that share the comparison's snapshot, or a busy gate could stay
      // ahead for ever.
      for (int round = 0; round < kMaxRoundsOfCatchingUp && catch_up() > kEvidencePage; ++round) {
      }
      ledger_.inspect([&](const ledger::View& view) { finish(view); });
    } catch (const Flaw& flaw) {
      chain_.stop_at(flaw);
    }
    json::Object report = chain_.finish();
    if (!replay_) replay_.emplace(chain_, &ledger_);
    replay_->add_counts(report);
    if (archived_ > 0) report.set("archived", archived_);
    if (unseen_ > 0) report.set("unchecked", describe_unchecked());
    return report;
  }

 private:
  // What is wrong with an archive is a finding too.
  template <typename Work>
  void with_archive(const ledger::View& view, const Work& work) {
    if (view.head.archived == 0) return work();
    try {
      work();
    } catch (const Error& error) {
      if (error.fault() != Fault::store && error.fault() != Fault::not_found) throw;
      throw Flaw(next_, error.what());
    }
  }

  void find_archive(const ledger::View& view) {
    archived_ = view.head.archived;
    if (archived_ == 0) return;
    with_archive(view, [&] {
      files_.look(view);
      const Segment* missing = files_.first_missing();
      if (missing == nullptr) return;
      if (needs_archive_) chain_.add_problem(files_.describe_missing(*missing), missing->first);
      unseen_ = files_.segments().back().end;
      chain_.start_from(stored_tree(view.rows, unseen_));
    });
  }

  [[nodiscard]] json::Array describe_unchecked() const {
    return {files_.describe_missing(*files_.first_missing()),
            fmt::format("the chain before record {}, and the signatures and decisions of the "
                        "records that were moved",
                        unseen_),
            "each limit's logged total and each hold, and the store's used ids, counters and "
            "holds, which only the whole log adds up to"};
  }

  // Returns how many records it read.
  std::uint64_t catch_up() {
    const std::uint64_t from = next_;
    const std::uint64_t size =
        ledger_.inspect([](const ledger::View& view) { return view.head.size; });
    const auto has_evidence_now = [&](std::uint64_t index) {
      return ledger_.inspect([&](const ledger::View& view) { return has_evidence(view, index); });
    };
    while (next_ < size) {
      const Page page = ledger_.inspect([&](const ledger::View& view) { return read_page(view); });
      if (page.entries.empty()) break;
      replay_->add(page, Cores::all, has_evidence_now);
      if (progress_) progress_(std::min(next_, size), size);
    }
    return next_ - from;
  }

  bool has_evidence(const ledger::View& view, std::uint64_t index) {
    const auto entry = unseen_ == 0 ? WholeLog(view, files_).entry(index) : view.rows.entry(index);
    return entry && !entry->evidence.empty();
  }

  Page read_page(const ledger::View& view) {
    if (unseen_ > 0 && view.head.archived > archived_) {
      fail(Fault::refused, "more records were archived meanwhile; verify again");
    }
    Page page;
    const store::Scan scan{.first = next_, .with_evidence = true};
    const auto add = [&](const store::EntryView& entry) { return page.add(entry); };
    with_archive(view, [&] {
      unseen_ == 0 ? WholeLog(view, files_).scan(scan, add) : view.rows.scan(scan, add);
    });
    if (!page.entries.empty()) next_ = page.entries.back().index + 1;
    return page;
  }

  void finish(const ledger::View& view) {
    for (Page page; !(page = read_page(view)).entries.empty();) {
      replay_->add(page, Cores::one,
                   [&](std::uint64_t index) { return has_evidence(view, index); });
      if (progress_) progress_(std::min(next_, view.head.size), view.head.size);
    }
    check_head(view.head);
    add_queue(view);
    replay_->finish();
    for (const KeyRange& range : logged_ranges(unseen_ == 0)) {
      compare_state(replay_->state(), view.rows, range, chain_);
    }
    if (const auto rollback = replay_->last_rollback();
        rollback &&
        ledger::get_row<ledger::Control>(replay_->state(), ledger::row_key::kControl).restored) {
      chain_.add_problem(fmt::format("record {} found that an older store was put back, and nobody "
                                     "has reconciled it",
                                     *rollback),
                         rollback);
    }
  }

  void check_head(const ledger::Head& head) {
    const std::uint64_t size = chain_.size();
    if (size < head.size) {
      throw Flaw(size, fmt::format("the records from {} on are missing: the store's head counts {}",
                                   size, head.size));
    }
    if (size == head.size && size > 0 && chain_.last() != head.last) {
      throw Flaw(size - 1, fmt::format("record {} is not the one that the store's head names: it "
                                       "was altered, or the log was chained anew",
                                       size - 1));
    }
    if (unseen_ > 0 && (size != head.size || unseen_ != head.archived ||
                        chain_.root() != ledger::head_root(head))) {
      chain_.add_problem("the store was edited: the head of the log is not as the log leaves it");
    }
  }

  void add_queue(const ledger::View& view) {
    try {
      ledger::each_queued(view.rows, view.secret(), [&](const ledger::Unchained& record) {
        replay_->add_queued(record);
        return true;
      });
    } catch (const Error& error) {
      if (error.fault() != Fault::store && error.fault() != Fault::invalid) throw;
      throw Flaw(chain_.size(), fmt::format("the queue cannot be chained: {}", error.what()));
    }
    if (const Sum dropped = ledger::dropped_records(view.rows); dropped.sign() != 0) {
      chain_.add_problem(
          dropped.sign() > 0
              ? fmt::format("the store was edited: {} of the records that it acknowledged are "
                            "neither in its queue nor in the log",
                            dropped.to_string())
              : "the store was edited: it holds more records than it acknowledged");
    }
  }

  ledger::Ledger& ledger_;
  Chain& chain_;
  const Progress& progress_;
  ArchiveFiles files_;
  const bool needs_archive_;
  std::optional<Replay> replay_;
  std::uint64_t archived_ = 0;
  std::uint64_t unseen_ = 0;  // the same, if any of the archive's files is missing
  std::uint64_t next_ = 0;
};

}  // namespace

json::Value verify_gate(ledger::Ledger& ledger, const std::optional<log::VerifierKey>& key,
                        const std::vector<std::string>& notes, const Progress& progress,
                        const std::vector<std::string>& archives,
                        std::optional<records::HeldOwners> owners) {
  Chain chain(key ? *key : log::VerifierKey::parse(ledger.identity().log_key));
  // The file is read before the store, which then cannot be behind it by chance.
  if (const auto note = ledger.checkpoints().note()) chain.expect_own(*note);
  chain.expect_given(notes);
  chain.expect_owners(std::move(owners));
  return GateAudit(ledger, chain, progress, archives).run();
}

}  // namespace wg::audit
