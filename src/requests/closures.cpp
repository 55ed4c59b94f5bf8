#include "gate/closures.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "gate/gate.hpp"

namespace wg::gate {
namespace {

void close_request(Ledger& ledger, const Tag& name, const RequestRow& row, const Reason& reason) {
  ledger.append_to(
      name, row, "closure",
      {{"outcome", name_of(Kind::denied)},
       {"reasons", reasons_to_json({reason}, false)},
       {"state", name_of(State::denied)}},
      {json::Object{{"messages", messages_of({reason})}}, ledger.record(row.decided).labels});
}

void each_pending_request(store::Reader& rows, const RequestVisitor& visit) {
  for (const State state : {State::waiting, State::queued}) each_open_request(rows, state, visit);
}

}  // namespace

void record_lapses(Gate& gate) {
  std::vector<Tag> lapsed;
  gate.read([&](View& view) {
    each_pending_request(view.rows, [&](const Tag& name, const RequestRow& row) {
      if (row.is_overdue(view.now)) lapsed.push_back(name);
      return true;
    });
  });
  if (lapsed.empty()) return;
  gate.write([&](Ledger& ledger) {
    for (const Tag& name : lapsed) {
      const RequestRow row = require_request(ledger.rows, name);
      if (row.is_pending() && row.is_overdue(ledger.now)) {
        close_request(ledger, name, row, lapsed_reason());
      }
    }
  });
}

void record_oldest_lapse(Ledger& ledger, std::string_view agent, std::string_view capability) {
  // This runs for each request of an agent at its cap, so it must not walk a long list.
  int budget = 64;
  each_pending_request(ledger.rows, [&](const Tag& name, const RequestRow& row) {
    const bool ours = row.agent == agent && row.capability == capability;
    if (row.is_overdue(ledger.now)) close_request(ledger, name, row, lapsed_reason());
    return !ours && --budget > 0;
  });
}

std::size_t close_requests_of(Ledger& ledger, const std::vector<std::string>& kids) {
  std::size_t count = 0;
  each_pending_request(ledger.rows, [&](const Tag& name, const RequestRow& row) {
    if (std::find(kids.begin(), kids.end(), row.key) != kids.end()) {
      close_request(ledger, name, row, {"revoked_key", "", "The key that signed it is revoked."});
      ++count;
    }
    return true;
  });
  return count;
}

void declare_restore(Ledger& ledger, json::Object body) {
  if (const auto by = ledger.rows.get(row_key::kBackupMark)) {
    body.set("backup", true);
    if (!by->empty()) body.set("by", inert(*by));
    ledger.draft.remove(row_key::kBackupMark);
  }
  ledger.append("restore", std::move(body));
  std::vector<Tag> open;
  for (const State state : {State::running, State::waiting, State::queued}) {
    each_open_request(ledger.rows, state, [&](const Tag& name, const RequestRow& row) {
      if (state != State::running || !row.is_overdue(ledger.now)) open.push_back(name);
      return true;
    });
  }
  for (const Tag& name : open) {
    ledger.append_to(name, require_request(ledger.rows, name), "doubt",
                     {{"state", name_of(State::running)}}, {});
  }
}

}  // namespace wg::gate
