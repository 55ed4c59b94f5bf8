#include "admin/carry_over.hpp"

#include "requests/freeze.hpp"

namespace wg::admin {
namespace {

using ledger::RequestRow;
using records::State;
using requests::Freeze;
using requests::kFreezeKey;
namespace row_key = ledger::row_key;

constexpr std::uint64_t kScannedAtOnce = 512;
constexpr std::size_t kCarriedAtOnce = 50;
constexpr std::size_t kRecountBytes = 32000;

void append_recounts(Writer& writer, const std::vector<records::EndedRequest>& ended) {
  records::Sealed sealed;
  std::size_t bytes = 0;
  const auto flush = [&] {
    if (sealed.ended.empty()) return;
    const records::Recount recount{sealed.ended.size()};
    writer.append({recount}, {.sealed = std::exchange(sealed, {})});
    bytes = 0;
  };
  for (const records::EndedRequest& request : ended) {
    const std::size_t size = pack(request).size();
    if (bytes + size > kRecountBytes) flush();
    sealed.ended.push_back(request);
    bytes += size;
  }
  flush();
}

// What the transaction will read, so that a shared store needs one trip for all of it.
std::vector<std::string> rows_of(const std::vector<records::EndedRequest>& ended) {
  std::vector<std::string> keys;
  for (const records::EndedRequest& request : ended) {
    for (const ledger::Target& target : request.targets) {
      keys.push_back(row_key::same_writes(target));
      for (const Tag& resource : target.resources) keys.push_back(row_key::resource(resource));
    }
  }
  return keys;
}

}  // namespace

// Once through the log. A request that something can still change is left for the freeze.
struct CarryOver::Pass {
  bool writes = false;
  std::uint64_t next = 0;
  std::uint64_t end = 0;  // of the log, at the last look
  std::set<Tag> left;
  Gaps gaps;
};

CarryOver::CarryOver(Ledger& ledger, std::shared_ptr<const policy::Policy> after, Occasion occasion)
    : ledger_(ledger), occasion_(occasion) {
  ledger.catch_up();
  ledger.inspect([&](const View& view) {
    control_ = view.control();
    if (after || control_.activation > 0) {
      translation_ =
          std::make_unique<Translation>(view, after ? after : view.active_policy(), occasion);
    }
  });
}

Gaps CarryOver::find_gaps() {
  if (!translation_ || !translation_->is_needed()) return {};
  Pass pass;
  scan_ended(pass, false);
  scan_ended(pass, true);
  for (const Tag& name : pass.left) {
    ledger_.inspect([&](const View& view) {
      const RequestRow row = ledger::require_request(view.rows, name);
      if (!row.is_open()) return;
      const auto decision = view.unarchived_record(view.records_of(name, row).decided);
      translation_->translate(view, {decision, view.now, std::nullopt, row.state}, pass.gaps);
    });
  }
  return std::move(pass.gaps);
}

void CarryOver::run(const Recorder& record) {
  Pass pass{.writes = true};
  if (translation_ && translation_->is_needed()) {
    scan_ended(pass, false);
    const std::string owner = random_bytes(16);
    write([&](Writer& writer) {
      if (ledger::get_row<Freeze>(writer.rows, kFreezeKey).holds(writer.clock)) {
        fail(Fault::refused, "another activation is under way; try again in half a minute");
      }
      writer.draft.put(kFreezeKey, pack(Freeze{owner, writer.clock + requests::kFreezeLife}));
    });
    freeze_ = owner;
  }
  const auto thaw = [&](Writer& writer) {
    if (!freeze_.empty()) writer.draft.remove(kFreezeKey);
  };
  try {
    if (!freeze_.empty()) {
      ledger_.catch_up();
      scan_ended(pass, true);
      carry_open(pass);
    }
    write([&](Writer& writer) {
      thaw(writer);
      record(writer,
             translation_ ? translation_->after().generations : std::vector<records::Generation>(),
             pass.gaps);
    });
  } catch (const Error& error) {
    if (!freeze_.empty() && error.fault() != Fault::store) write(thaw);
    throw;
  }
  ledger_.catch_up();
}

void CarryOver::write(const std::function<void(Writer&)>& work) {
  ledger_.commit([&](Writer& writer) {
    const ledger::Control control = writer.control();
    const auto freeze = ledger::get_row<Freeze>(writer.rows, kFreezeKey);
    // Another host's clock may be a little ahead, and so find the freeze over sooner.
    const bool frozen =
        freeze.owner == freeze_ && freeze.holds(writer.clock + 2 * store::kTimeTolerance);
    if (control.activation != control_.activation || control.restored_at != control_.restored_at ||
        (!freeze_.empty() && !frozen)) {
      fail(Fault::refused, "the gate changed while its counts were carried over; try again");
    }
    if (!freeze_.empty()) {
      writer.draft.put(kFreezeKey, pack(Freeze{freeze_, writer.clock + requests::kFreezeLife}));
    }
    if (occasion_ == Occasion::clock_mend) writer.now = writer.clock;
    work(writer);
  });
}

void CarryOver::scan_ended(Pass& pass, bool to_the_end) {
  if (!to_the_end) {
    ledger_.inspect([&](const View& view) {
      const store::Scan range = view.records_between(translation_->horizon(), std::nullopt);
      pass.next = std::max(range.first, view.head.archived);
      translation_->note_archived(view, pass.gaps);
    });
  }
  for (bool more = true; more;) {
    std::vector<records::EndedRequest> ended;
    Pass after;
    ledger_.inspect([&](const View& view) {
      ended.clear();
      after = pass;
      scan_page(view, after, ended);
      // In the same snapshot, so that a request which ends now is seen as one or the other.
      if (!to_the_end || after.next < after.end) return;
      for (const Tag& name : view.open_requests()) after.left.insert(name);
    });
    pass = std::move(after);
    if (pass.writes && (!ended.empty() || !freeze_.empty())) {
      const std::vector<std::string> keys = rows_of(ended);
      write([&](Writer& writer) {
        writer.rows.prefetch(keys);
        append_recounts(writer, ended);
      });
    }
    more = pass.next + (to_the_end ? 0 : kScannedAtOnce) < pass.end;
  }
}

void CarryOver::scan_page(const View& view, Pass& pass,
                          std::vector<records::EndedRequest>& ended) const {
  pass.end = view.head.size;
  const std::uint64_t end = std::min(pass.next + kScannedAtOnce, pass.end);
  std::vector<records::Record> endings;
  view.chained.scan({.first = pass.next, .end = end}, [&](const store::EntryView& entry) {
    records::Record record = records::parse_record(entry.index, entry.line, "");
    if (record.state == State::done || record.state == State::failed ||
        record.state == State::read || record.state == State::declined) {
      view.prefetch_request(record.request.value());
      endings.push_back(std::move(record));
    }
    return true;
  });
  pass.next = end;

  for (const records::Record& ending : endings) {
    const Tag& name = *ending.request;
    if (ending.state != State::read) {
      const RequestRow row = ledger::require_request(view.rows, name);
      const auto known =
          ledger::get_row<ledger::RequestRecords>(view.rows, row_key::request_records(name));
      if (row.open || known.steps != row.steps) pass.left.insert(name);
      if (known.changed != ending.index) continue;
    }
    auto request = translate_ended(view, name, ending, pass.gaps);
    if (!request) continue;
    // Its charges may yet change, but its place among the writes that ended is here.
    if (ending.state != State::read && pass.left.contains(name)) request->charges.clear();
    ended.push_back(std::move(*request));
  }
}

std::optional<records::EndedRequest> CarryOver::translate_ended(const View& view, const Tag& name,
                                                                const records::Record& ending,
                                                                Gaps& gaps) const {
  const auto* entered = ending.as<records::Entered>();
  const Time ended =
      translation_->mended(entered != nullptr ? entered->ran : ending.time, ending.index);
  std::uint64_t decided = ending.index;
  std::optional<Time> charged = ended;
  // An id can be read many times, and each counts.
  if (ending.state != State::read) {
    const RequestRow row = ledger::require_request(view.rows, name);
    const ledger::RequestRecords known = view.records_of(name, row);
    if (!row.counted && ending.state != State::declined) return std::nullopt;
    decided = known.decided;
    charged = row.counted ? std::optional(translation_->mended(known.charged, ending.index))
                          : std::nullopt;
  }
  ledger::Binding binding = translation_->translate(
      view, {view.unarchived_record(decided), charged, ended, *ending.state}, gaps);
  if (binding.targets.empty() && binding.charges.empty()) return std::nullopt;
  return records::EndedRequest{name,
                               *ending.state,
                               charged.value_or(ended),
                               ended,
                               std::move(binding.targets),
                               std::move(binding.charges)};
}

void CarryOver::carry_open(Pass& pass) {
  const std::vector<Tag> names(pass.left.begin(), pass.left.end());
  for (std::size_t first = 0; first < names.size(); first += kCarriedAtOnce) {
    write([&](Writer& writer) {
      for (std::size_t i = first; i < std::min(first + kCarriedAtOnce, names.size()); ++i) {
        carry_one(writer, names[i], pass);
      }
    });
  }
}

void CarryOver::carry_one(Writer& writer, const Tag& name, Pass& pass) const {
  Gaps& gaps = pass.gaps;
  writer.chained.get(row_key::request(name));  // this process may know an older row
  const RequestRow row = ledger::require_request(writer.rows, name);
  const ledger::RequestRecords known = writer.records_of(name, row);
  if (!row.open) {
    // It has ended since the scan. A read was counted by its own record.
    if (row.state == State::read || row.state == State::denied) return;
    if (auto ended = translate_ended(writer, name, writer.record(known.changed), gaps)) {
      append_recounts(writer, {std::move(*ended)});
    }
    return;
  }

  if (!row.is_open() && known.changed >= pass.next) {
    // It has been resolved since the scan.
    if (auto ended = translate_ended(writer, name, writer.record(known.changed), gaps)) {
      ended->charges.clear();
      append_recounts(writer, {std::move(*ended)});
    }
  }
  const auto decision = writer.unarchived_record(known.decided);
  // What is missing of a resolved request matters only as far as the scan has found.
  Gaps scanned;
  records::Sealed sealed{translation_->translate(
      writer, {decision, writer.now, std::nullopt, row.state}, row.is_open() ? gaps : scanned)};
  records::Carry carry;
  const auto change =
      occasion_ == Occasion::clock_mend ? writer.unarchived_record(known.changed) : std::nullopt;
  if (change && change->time > writer.now) {
    if (row.open->was_charged) carry.charged = std::min(known.charged, writer.now);
    // It has as long from now as it had from its decision, or from the restore that doubted it.
    if (const auto& deadline = row.open->deadline; deadline && row.is_open()) {
      carry.deadline = writer.now + std::max(*deadline - change->time, Duration());
    }
  }
  const ledger::Binding& taken = sealed.binding;
  const auto& held = row.open->targets;
  const bool adds_target = std::any_of(
      taken.targets.begin(), taken.targets.end(),
      [&](auto& target) { return std::find(held.begin(), held.end(), target) == held.end(); });
  if (!adds_target && taken.charges.empty() && !carry.charged && !carry.deadline) return;
  writer.append_to(name, row, {carry}, {.sealed = std::move(sealed)});
}

}  // namespace wg::admin
