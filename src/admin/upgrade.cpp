#include "admin/upgrade.hpp"

#include <thread>

#include "admin/carry_over.hpp"

namespace wg::admin {
namespace {

using ledger::row_key::kFirstFormatHead;

// The rows of format 1 that the log does not determine, or that show whether it is whole.
struct FirstHead {
  std::uint64_t size = 0;
  Digest last;
  Time time;
  std::vector<Digest> peaks;
  static void fields(auto& s, auto&& f) { f(s.size, s.last, s.time, s.peaks); }
};
struct FirstAllowance {
  struct Count {
    std::string code;
    std::uint64_t count = 0;
    static void fields(auto& s, auto&& f) { f(s.code, s.count); }
  };
  Time spent_until;
  Time since;
  std::vector<Count> counts;
  static void fields(auto& s, auto&& f) { f(s.spent_until, s.since, s.counts); }
};
constexpr std::string_view kFirstAllowances = "~a";

void check_log_is_whole(const View& view) {
  const auto first = ledger::find_row<FirstHead>(view.rows, kFirstFormatHead);
  if (!first) return;
  const auto last = view.chained.entry(first->size - 1);
  if (!last || log::leaf_hash(last->line) != first->last || view.head.size < first->size) {
    fail(Fault::store,
         "the log does not end as the store's head says, so the store was not upgraded; restore a "
         "backup");
  }
}

void summarise_allowances(Writer& writer) {
  writer.rows.each(kFirstAllowances, [&](const store::Row& row) {
    const auto allowance = unpack<FirstAllowance>(row.value);
    records::Summary summary{.since = allowance.since};
    for (const auto& [code, count] : allowance.counts) summary.refusals.set(code, count);
    if (!allowance.counts.empty()) {
      writer.append({.body = std::move(summary), .agent = row.key.substr(kFirstAllowances.size())});
    }
    writer.draft.remove(row.key);
    return true;
  });
}

bool is_recorded(Ledger& ledger) {
  return ledger.inspect(
      [](const View& view) { return view.control().format == records::kLogFormat; });
}

void record_upgrade(Ledger& ledger) {
  // Another process may be at it, or may have died in its freeze.
  for (int attempt = 0; !is_recorded(ledger); ++attempt) {
    try {
      CarryOver(ledger, nullptr, Occasion::upgrade)
          .run([](Writer& writer, const auto& generations, const Gaps& /*gaps*/) {
            if (writer.control().format == records::kLogFormat) return;
            writer.append(
                {records::Upgrade()},
                {records::to_members(records::Upgrade::Evidence{.generations = generations})});
            summarise_allowances(writer);
          });
    } catch (const Error& error) {
      if (error.fault() != Fault::refused || attempt == 60) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
    }
  }
}

void remove_first_rows(Ledger& ledger) {
  for (bool more = true; more;) {
    ledger.commit([&](Writer& writer) {
      const auto page = writer.rows.range("a", "{", 2000);
      more = page.size() == 2000;
      for (const store::Row& row : page) {
        if (row.key != kFirstFormatHead || !more) writer.draft.remove(row.key);
      }
    });
  }
}

}  // namespace

void upgrade(ledger::Ledger& ledger) {
  if (!ledger.store().read()->get(kFirstFormatHead)) return;
  if (!is_recorded(ledger)) {
    ledger::derive_rows(ledger.store(), ledger.secret());
    ledger.identify();
    ledger.inspect(check_log_is_whole);
    record_upgrade(ledger);
  }
  remove_first_rows(ledger);
}

}  // namespace wg::admin
