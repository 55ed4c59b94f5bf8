// A store that went back in time, and one that has its log and no rows.

#include "envelope/request.hpp"
#include "ledger/ledger.hpp"

namespace wg::ledger {

void declare_restore(Writer& writer, records::Restore restore) {
  if (const auto by = writer.rows.get(row_key::kBackupMark)) {
    restore.backup = true;
    if (!by->empty()) restore.by = inert(*by);
    writer.draft.remove(row_key::kBackupMark);
  }
  restore.clock = writer.clock;
  const bool whole = restore.whole;
  // A forgotten envelope may have come from a clock that is fast.
  if (!whole) {
    restore.not_before = writer.clock + std::chrono::seconds(envelope::kClockSkewSeconds + 1);
  }
  writer.append({std::move(restore)});
  if (whole) return;

  for (const Tag& name : writer.open_requests()) {
    const RequestRow row = require_request(writer.rows, name);
    if (row.is_pending() || (row.is_open() && !row.is_overdue(writer.now))) {
      writer.append_to(name, row, {.body = records::Doubt(), .state = State::running});
    }
  }
}

void derive_rows(store::Store& store, const crypto::Secret& secret,
                 const std::function<void(std::uint64_t)>& progress) {
  constexpr std::uint64_t kPage = 512;
  const ForkGuard guard;
  for (bool more = true; more;) {
    std::uint64_t size = 0;
    const bool won = commit_at_head(store, [&](store::Draft& rows) {
      const auto head = get_row<Head>(rows, row_key::kHead);
      Digest last = head.last;
      size = head.size;
      std::vector<store::Entry> page;
      rows.scan({.first = size, .with_evidence = true}, [&](const store::EntryView& entry) {
        page.push_back({entry.index, std::string(entry.line), std::string(entry.labels),
                        std::string(entry.evidence)});
        return page.size() < kPage;
      });
      more = page.size() == kPage;
      for (const store::Entry& entry : page) {
        if (entry.index != size) fail(Fault::store, "record {} is missing from the log", size);
        // Few records need their evidence, and opening the rest would double the time.
        Record record = records::parse_record(entry.index, entry.line, "");
        if (record.keeps_evidence()) {
          record = records::parse_record(secret,
                                         {entry.index, entry.line, entry.labels, entry.evidence});
        }
        if (record.prev != last) fail(Fault::store, "record {} does not follow the last", size);
        std::optional<records::Sealed> sealed;
        if (!record.sealed.empty()) sealed = records::open_sealed(secret, record);
        apply_record(rows, secret, record, entry.line, sealed ? &*sealed : nullptr);
        last = log::leaf_hash(entry.line);
        ++size;
      }
    });
    more = more || !won;
    if (progress) progress(size);
  }
}

}  // namespace wg::ledger
