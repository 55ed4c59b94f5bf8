// The second step of applying a record: the rows that point into the log.

#include <algorithm>

#include "ledger/apply.hpp"
#include "ledger/tree.hpp"

namespace wg::ledger {
namespace {

// A decision with a state was made on an envelope that was signed within minutes of its time, so
// another clock agreed. Nothing else vouches for the time, and so nothing else raises the floor.
void move_floor(Head& head, const Event& event) {
  if (event.is<records::ClockMend>()) head.floor = event.time;
  const auto* decision = event.as<records::Decision>();
  if (decision != nullptr && event.state && (!decision->resumed || event.state != State::denied)) {
    head.floor = std::max(head.floor, event.time);
  }
}

void note_time(store::Draft& rows, Head& head, Time time) {
  head.time = time;
  head.span = head.size % kRecordsPerSpan == 0
                  ? TimeSpan{time, time}
                  : TimeSpan{std::min(head.span.earliest, time), std::max(head.span.latest, time)};
  if ((head.size + 1) % kRecordsPerSpan == 0) {
    rows.put(row_key::span(head.size / kRecordsPerSpan), pack(head.span));
  }
}

void list_request(store::Draft& rows, Head& head, const Tag& name, const Listing& listing,
                  std::uint64_t changed, bool listed) {
  head.states.resize(records::kStateCount);
  head.states.at(static_cast<std::size_t>(listing.state)) += listed ? 1 : -1;
  const auto set = [&](const std::string& key) {
    listed ? rows.put(key, pack(name)) : rows.remove(key);
  };
  if (records::is_open(listing.state)) {
    set(row_key::open_requests(listing.state) + big_endian(changed));
  }
  if (listing.deadline) set(row_key::deadline(*listing.deadline, name));
}

void note_decision(RequestRecords& known, const records::Decision& decision, State state,
                   std::uint64_t index) {
  known.decided = index;
  if (decision.asked || (!decision.approvals.empty() && state != State::waiting)) return;
  known.asked = state == State::waiting ? index : 0;
  known.approvals.clear();
}

void place_request(store::Draft& rows, Head& head, const Event& event, const Effects& effects) {
  const std::uint64_t index = head.size;
  const std::string key = row_key::request_records(*event.request);
  auto known = get_row<RequestRecords>(rows, key);
  const bool moves = event.state || event.is<records::Carry>();
  if (moves && effects.before) {
    list_request(rows, head, *event.request, *effects.before, known.changed, false);
  }

  ++known.steps;
  known.last = index;
  if (event.state) known.changed = index;
  if (const auto* decision = event.as<records::Decision>(); decision != nullptr && event.state) {
    note_decision(known, *decision, *event.state, index);
  } else if (event.is<records::Approval>() && !event.state) {
    known.approvals.push_back(index);
  } else if (event.is<records::Result>() || event.is<records::Receipt>()) {
    known.finished = index;
  } else if (const auto* carry = event.as<records::Carry>()) {
    known.charged = carry->charged.value_or(known.charged);
  }
  for (const Posting& posting : effects.postings) {
    file_charge(rows, posting.charge, posting.time.value_or(known.charged));
  }
  if (effects.charges_anew) known.charged = std::max(head.floor, event.time);
  for (const Charge& charge : effects.charges) file_charge(rows, charge, known.charged);
  if (const auto* entered = event.as<records::Entered>()) {
    known.decided = index;
    known.charged = entered->ran;
  }

  if (!records::is_open(effects.after.value().state)) known.approvals.clear();
  if (moves) list_request(rows, head, *event.request, *effects.after, known.changed, true);
  rows.put(key, pack(known));
}

void place_activation(store::Draft& rows, const Event& event, std::uint64_t number,
                      std::uint64_t index) {
  PolicyRow version;
  if (const auto* activation = event.as<records::Activation>()) {
    const std::string key = row_key::policies(activation->name) + big_endian(activation->version);
    // A rollback goes back to the record that first activated its version.
    version = find_row<PolicyRow>(rows, key).value_or(PolicyRow{activation->digest, index});
    rows.put(key, pack(version));
  } else {
    version = get_row<ActivationRow>(rows, row_key::activation(number - 1)).policy;
  }
  rows.put(row_key::activation(number), pack(ActivationRow{version, index}));
}

}  // namespace

void apply_place(store::Draft& rows, Head& head, const Event& event, const Effects& effects,
                 std::string_view line) {
  move_floor(head, event);
  if (event.request) {
    place_request(rows, head, event, effects);
  } else if (event.sets_counters()) {
    if (effects.activation > 0) place_activation(rows, event, effects.activation, head.size);
  } else if (const auto* archive = event.as<records::Archive>()) {
    head.archived = std::max(head.archived, archive->end);
  } else {
    for (const Posting& posting : effects.postings) {
      file_charge(rows, posting.charge, posting.time.value());
    }
  }
  note_time(rows, head, event.time);
  grow_tree(rows, head, line);
  rows.put(row_key::kHead, pack(head));
}

}  // namespace wg::ledger
