// What a record does to its request, and through it to holds, duplicates and limits.
#include <algorithm>

#include "gate/apply.hpp"
#include "gate/counters.hpp"

namespace wg::gate {
namespace {

std::string string_or_empty(const json::Value& object, std::string_view name) {
  const json::Value* member = object.find(name);
  return member != nullptr ? member->string() : "";
}

class Transition {
 public:
  Transition(store::Draft& rows, const Applied& record)
      : rows_(rows),
        record_(record),
        name_(parse_request_name(record.body.at("request").string())),
        key_(row_key::request(name_)),
        row_(get_row<RequestRow>(rows, key_)) {}

  void run() {
    const std::string& type = record_.body.at("type").string();
    if (const json::Value* state = record_.body.find("state")) {
      change_state(type, parse_state(state->string()));
    } else if (type == "approval") {
      row_.approvals.push_back(record_.body.at("key").string());
      row_.approval_records.push_back(record_.index);
    } else if (type == "receipt") {
      row_.finished = record_.index;
    }
    row_.last = record_.index;
    rows_.put(key_, pack(row_));
  }

 private:
  void change_state(std::string_view type, State state) {
    const bool was_running = row_.state == State::running;
    const Binding earlier = row_.binding;
    if (row_.is_open()) list(false);
    if (record_.binding != nullptr) {
      take_decision();
    } else if (row_.is_pending()) {
      // Its agent may have sent it again, unrecorded, at any time until now.
      row_.binding.issued = std::max(row_.binding.issued, unix_seconds(record_.time));
    }
    if (type == "doubt") row_.deadline = record_.time;
    if (type == "result") row_.finished = record_.index;
    row_.state = state;
    row_.changed = record_.index;
    if (row_.is_open()) list(true);

    // A result that contradicts a resolution leaves the write counted, whichever way round.
    set_counted(state == State::running || state == State::done || state == State::read ||
                record_.body.find("conflict") != nullptr);
    if (earlier.is_write() && !(row_.binding.target == earlier.target)) mark_twins(earlier, false);
    if (row_.binding.is_write()) {
      mark_twins(row_.binding, row_.is_open());
      const bool running = state == State::running;
      if (running || state == State::done || state == State::failed) {
        revise_resource(int{running} - int{was_running});
      }
    }
    // After a resolution the executor may still complete it.
    if (!row_.is_open() && type != "resolution") forget_details();
  }

  void take_decision() {
    if (row_.binding.terms != record_.binding->terms) {
      row_.approvals.clear();
      row_.approval_records.clear();
    }
    row_.binding = *record_.binding;
    row_.decided = record_.index;
    row_.agent = record_.body.at("agent").string();
    row_.key = record_.body.at("key").string();
    row_.capability = string_or_empty(record_.body, "capability");
    row_.executor = string_or_empty(record_.body, "executor");
    row_.deadline =
        record_.body.find("deadline") != nullptr ? time_at(record_.body, "deadline") : Time();
  }

  void list(bool listed) {
    const std::string key = row_key::open_requests(row_.state) + big_endian(row_.changed);
    if (listed) {
      rows_.put(key, pack(name_));
    } else {
      rows_.remove(key);
    }
    if (!row_.is_pending()) return;
    const std::string count = row_key::pending_count(row_.agent, row_.capability);
    rows_.put(count, pack(get_row<std::int64_t>(rows_, count) + (listed ? 1 : -1)));
  }

  void set_counted(bool counted) {
    if (std::exchange(row_.counted, counted) == counted) return;
    const bool first = row_.charged_by == 0;
    if (first) {
      row_.charged_at = record_.time;
      row_.charged_by = record_.index;
    }
    for (const Charge& charge : row_.binding.charges) {
      if (first) {
        charge_counter(rows_, charge, row_.charged_at, row_.charged_by);
      } else {
        release_charge(rows_, {charge.counter, counted ? -charge.amount : charge.amount},
                       row_.charged_at, row_.charged_by);
      }
    }
  }

  void mark_twins(const Binding& binding, bool open) {
    const std::string key = row_key::twins(binding);
    auto twins = get_row<TwinsRow>(rows_, key);
    std::erase(twins.open, name_);
    if (open) twins.open.push_back(name_);
    if (row_.state == State::done) {
      twins.done = name_;
      twins.done_at = record_.time;
    }
    if (twins.open.empty() && twins.done_at == Time()) {
      rows_.remove(key);
    } else {
      rows_.put(key, pack(twins));
    }
  }

  void revise_resource(int more_holds) {
    const std::string key = row_key::resource(row_.binding.resource());
    auto resource = get_row<ResourceRow>(rows_, key);
    ++resource.revision;
    resource.holds += more_holds;
    rows_.put(key, pack(resource));
  }

  void forget_details() {
    row_ = {.state = row_.state,
            .binding = {.intent = row_.binding.intent, .issued = row_.binding.issued},
            .decided = row_.decided,
            .changed = row_.changed,
            .finished = row_.finished,
            .executor = std::move(row_.executor)};
  }

  store::Draft& rows_;
  const Applied& record_;
  const Tag name_;
  const std::string key_;
  RequestRow row_;
};

}  // namespace

void apply_to_request(store::Draft& rows, const Applied& record) { Transition(rows, record).run(); }

}  // namespace wg::gate
