// What a record does to its request, and through it to holds, duplicates, caps and limits.
//
//                 decision                     closure: lapse, revoked key; decision
//   (new) --------------------> waiting <--+ ----------------------------------------> denied
//     |  \                         |       |   approval: decline -------------------> declined
//     |   \       decision         v       |   closure: cancel ---------------------> cancelled
//     |    +------------------> queued ----+   (from waiting and from queued alike)
//     |                            |
//     |   decision, or a doubt     v         result, resolution
//     +-----------------------> running ---------------------------> done, failed
//     |                          |   ^                                  |   ^
//     |                          +---+ attempt, doubt                   +---+ a result that
//     +---> read, denied                                                 follows a resolution
//     +---> done (entered)
//
// A fence takes a running write back to waiting, queued or denied.
// A waiting request may also start at once. A `denied` or `read` request is as good as new to a
// later envelope. Past its deadline a running request is in doubt, and a pending one has lapsed.
// A request counts against limits while it is queued, running, done or read. On a history's
// counter of finished requests it counts only while it is done or read, but from the same time.

#include <algorithm>
#include <utility>

#include "ledger/apply.hpp"
#include "ledger/done_counters.hpp"

namespace wg::ledger {
namespace {

template <typename Change>
void change_resource(store::Draft& rows, const Tag& resource, const Change& change) {
  const std::string key = row_key::resource(resource);
  auto row = get_row<ResourceRow>(rows, key);
  change(row);
  rows.put(key, pack(row));
}

// Keeps the later of two. One that is dated after `now` ended under a clock that was ahead.
void note_ended(std::optional<Ended>& last, const Ended& next, Time now) {
  if (!last || last->request == next.request || last->time <= next.time || last->time > now) {
    last = next;
  }
}

// Notes that the request is in `state`, since `time`, among the writes that are the same as it.
void mark_same_writes(store::Draft& rows, const Target& target, const Tag& name, State state,
                      Time time, Time now) {
  const std::string key = row_key::same_writes(target);
  auto same = get_row<SameWrites>(rows, key);
  std::erase(same.open, name);
  if (records::is_open(state)) same.open.push_back(name);
  if (state == State::done || state == State::declined) {
    note_ended(state == State::done ? same.done : same.declined, {name, time}, now);
  }
  if (same.open.empty() && !same.done && !same.declined) {
    rows.remove(key);
  } else {
    rows.put(key, pack(same));
  }
}

// Of a request that counts. A trial in read_only is denied, and stands for a write that is done.
bool has_succeeded(State state) {
  return state == State::done || state == State::read || state == State::denied;
}

class Transition {
 public:
  Transition(store::Draft& rows, const Event& event, const Binding* binding)
      : rows_(rows),
        event_(event),
        binding_(binding),
        name_(*event.request),
        key_(row_key::request(name_)),
        row_(get_row<RequestRow>(rows, key_)),
        done_(row_.open && row_.counted && has_succeeded(row_.state)) {}

  Effects run() {
    if (row_.steps++ > 0) effects_.before = listing();
    if (row_.open) row_.open->delayed_by.clear();
    if (event_.state) {
      change_state(*event_.state);
    } else if (const auto* attempt = event_.as<records::Attempt>()) {
      open().deadline = attempt->deadline;
      ++open().attempts;
    } else if (const auto* carry = event_.as<records::Carry>()) {
      carry_over(*carry);
    } else if (const auto* delay = event_.as<records::Decision>(); delay != nullptr && row_.open) {
      row_.open->delayed_by = delay->reasons;
    }
    effects_.after = listing();
    rows_.put(key_, pack(row_));
    return std::move(effects_);
  }

 private:
  OpenRequest& open() {
    if (!row_.open) fail(Fault::invalid, "its request has ended");
    return *row_.open;
  }

  Listing listing() { return {row_.state, row_.is_pending() ? open().deadline : std::nullopt}; }

  [[nodiscard]] Time happened() const {
    const auto* entered = event_.as<records::Entered>();
    return entered != nullptr ? entered->ran : event_.time;
  }

  void mark(const Target& target, State state) {
    mark_same_writes(rows_, target, name_, state, happened(), event_.time);
  }

  void change_state(State state) {
    if (row_.is_pending()) count_pending(-1);
    if (row_.is_pending() && event_.is<records::Doubt>()) {
      // It may have started at any time until now, so it counts from now.
      set_counted(false);
      open().was_charged = false;
    }
    if (binding_ != nullptr) {
      take_binding();
    } else if (row_.is_pending()) {
      // Its agent may have sent it again, unrecorded, at any time until now.
      row_.issued = std::max(row_.issued, unix_seconds(event_.time));
    }
    if (const auto* fence = event_.as<records::Fence>()) take_back_start(*fence);
    row_.state = state;
    if (row_.is_pending()) count_pending(1);
    if (event_.is<records::Doubt>()) open().deadline = event_.time;
    if (event_.is<records::Result>() || event_.is<records::Entered>()) row_.finished = true;
    set_counted(counts());
    set_done(row_.counted && has_succeeded(state));

    for (const Target& target : open().targets) mark(target, state);
    if (state == State::running || state == State::done || state == State::failed) {
      for (const Tag& resource : open().resources()) revise(resource);
    } else if (row_.is_pending()) {
      open().revision = revision_of(rows_, open().resources());
    }
    if (!row_.is_open() && !event_.is<records::Resolution>()) row_.open.reset();
  }

  // A decision puts all that the request takes in place of what it took before.
  void take_binding() {
    if (row_.open) {
      set_counted(false);
      set_done(false);
      for (const Target& target : row_.open->targets) mark(target, State::denied);
      if (row_.state == State::running) release_holds();
    }
    row_.intent = binding_->intent;
    row_.issued = binding_->issued;
    row_.tenant = binding_->tenant;
    row_.counted = false;
    row_.open = {.agent = event_.agent,
                 .capability = event_.capability,
                 .targets = binding_->targets,
                 .charges = binding_->charges,
                 .caps = binding_->caps};
    const auto* decision = event_.as<records::Decision>();
    if (decision == nullptr) return;
    row_.executor = decision->executor;
    open().key = decision->key;
    open().writ = decision->writ;
    open().writ_keys = decision->writ_keys;
    open().deadline = decision->deadline;
    open().asks_approval = event_.state == State::waiting || !decision->approvals.empty();
    if (event_.state == State::running) {
      open().started = event_.time;
      open().attempts = 1;
      if (decision->marked) open().marked = row_.next_attempt(event_.time);
    }
  }

  void take_back_start(const records::Fence& fence) {
    for (const Tag& resource : open().resources()) {
      // Facts that were loaded during the hold are still stale.
      change_resource(rows_, resource, [](ResourceRow& row) { ++row.revision; });
    }
    release_holds();
    open().deadline = fence.deadline;
    open().started.reset();
    row_.fenced = open().marked.value_or(row_.fenced);
    open().marked.reset();
    row_.issued = 0;  // the same envelope may be decided again
  }

  void release_holds() {
    for (const Tag& resource : open().resources()) {
      change_resource(rows_, resource, [&](ResourceRow& row) { std::erase(row.holders, name_); });
    }
  }

  [[nodiscard]] bool counts() const {
    if (const auto* decision = event_.as<records::Decision>()) {
      // In format 1 a queued request did not count yet.
      if (row_.state == State::queued) return decision->evaluator.has_value();
      // A trial in read_only keeps running totals of what it would have run.
      if (row_.state == State::denied) return decision->otherwise == records::Otherwise::allow;
    }
    if (event_.is<records::Fence>()) return row_.state == State::queued;
    // A result that contradicts a resolution leaves the write counted, whichever way round.
    const auto* result = event_.as<records::Result>();
    return row_.state == State::running || row_.state == State::done || row_.state == State::read ||
           (result != nullptr && result->conflict);
  }

  void set_counted(bool counted) {
    if (std::exchange(row_.counted, counted) == counted) return;
    if (!std::exchange(open().was_charged, true) && !event_.is<records::Entered>()) {
      effects_.charges_anew = true;
      effects_.charges.reserve(open().charges.size());
    }
    for (const Charge& charge : open().charges) {
      if (!counts_when_done(charge.counter)) count(charge, counted);
    }
  }

  void set_done(bool done) {
    if (std::exchange(done_, done) == done) return;
    for (const Charge& charge : open().charges) {
      if (counts_when_done(charge.counter)) count(charge, done);
    }
  }

  // Takes the charge, or gives it back.
  void count(const Charge& charge, bool taken) {
    if (!effects_.charges_anew) {
      return post({charge.counter, taken ? charge.amount : -charge.amount});
    }
    commit_charge(rows_, charge);
    effects_.charges.push_back(charge);
  }

  void post(const Charge& charge) {
    commit_charge(rows_, charge);
    const auto* entered = event_.as<records::Entered>();
    const bool dated = entered != nullptr && charge.amount.sign() > 0;
    effects_.postings.push_back({charge, dated ? std::optional(entered->ran) : std::nullopt});
  }

  void count_pending(std::int64_t step) {
    rows_.add(row_key::pending_count(row_.state, open().agent, open().capability), Sum(step));
    for (const Tag& cap : open().caps) rows_.add(row_key::cap(cap), Sum(step));
  }

  void revise(const Tag& resource) {
    change_resource(rows_, resource, [&](ResourceRow& row) {
      ++row.revision;
      std::erase(row.holders, name_);
      if (row_.state == State::running) row.holders.push_back(name_);
      if (row_.state == State::done) note_ended(row.latest, {name_, happened()}, event_.time);
    });
  }

  void carry_over(const records::Carry& carry) {
    if (binding_ == nullptr) fail(Fault::invalid, "it has no sealed part");
    if (carry.deadline) open().deadline = carry.deadline;
    // When it really started is no longer known, so it is not handed out again.
    if (carry.charged) open().started.reset();

    const std::vector<Tag> known = open().resources();
    for (const Target& target : binding_->targets) {
      auto& targets = open().targets;
      if (std::find(targets.begin(), targets.end(), target) == targets.end()) {
        targets.push_back(target);
      }
      // One that has been resolved is marked by a Recount, with the time at which it ended.
      if (row_.is_open()) mark(target, row_.state);
    }
    for (const Tag& resource : open().resources()) {
      if (std::binary_search(known.begin(), known.end(), resource)) continue;
      if (row_.is_pending()) {
        open().revision += revision_of(rows_, {resource});
      } else if (row_.is_open()) {
        revise(resource);
      }
    }
    for (const Charge& charge : binding_->charges) {
      open().charges.push_back(charge);
      if (counts_when_done(charge.counter) ? done_ : row_.counted) post(charge);
    }
  }

  store::Draft& rows_;
  const Event& event_;
  const Binding* binding_;
  const Tag name_;
  const std::string key_;
  RequestRow row_;
  bool done_;  // whether the charges in `row_.open` count where only finished requests do
  Effects effects_;
};

}  // namespace

Effects apply_to_request(store::Draft& rows, const Event& event, const Binding* binding) {
  return Transition(rows, event, binding).run();
}

void apply_recount(store::Draft& rows, const records::EndedRequest& request, Time now,
                   Effects& effects) {
  for (const Charge& charge : request.charges) {
    if (counts_when_done(charge.counter) && !has_succeeded(request.state)) continue;
    commit_charge(rows, charge);
    effects.postings.push_back({charge, request.charged});
  }
  for (const Target& target : request.targets) {
    mark_same_writes(rows, target, request.name, request.state, request.ended, now);
    if (request.state != State::done) continue;
    for (const Tag& resource : target.resources) {
      change_resource(rows, resource, [&](ResourceRow& row) {
        note_ended(row.latest, {request.name, request.ended}, now);
      });
    }
  }
}

}  // namespace wg::ledger
