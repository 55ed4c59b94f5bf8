// Plays the log into a scratch state in which the candidate made the decisions. The gate's own code
// keeps that state's counters, so windows, failures and conflicts count exactly as they do live.
#include "audit/backtest.hpp"

#include <map>

#include "audit/ruling.hpp"
#include "audit/scratch.hpp"
#include "base/error.hpp"
#include "gate/apply.hpp"
#include "gate/counters.hpp"
#include "gate/outcome.hpp"
#include "policy/keys.hpp"

namespace wg::audit {
namespace {

using policy::Answer;

class Backtest {
 public:
  Backtest(gate::Gate& gate, const policy::Policy& candidate, std::uint64_t first,
           std::size_t limit)
      : gate_(gate), candidate_(candidate), first_(first), limit_(limit) {}

  void add(const store::EntryView& entry) {
    skim_entry(skim_, entry);
    if (!skim_.has("request")) return;
    const bool decision = skim_.text("type") == "decision";
    if (!decision && !skim_.has("state")) return;
    gate::Record record = decision ? gate::parse_record(gate_.secret(), entry)
                                   : gate::parse_record(entry.index, entry.line, "");
    const Tag name = gate::parse_request_name(skim_.text("request"));
    const auto row =
        gate::find_row<gate::RequestRow>(scratch_.rows(), gate::row_key::request(name));
    const bool started =
        row && (row->state == gate::State::running || row->state == gate::State::done ||
                row->state == gate::State::failed);
    if (decision) {
      // Under the candidate, neither a write that had started nor one that was denied would have
      // been taken up again after waiting.
      const bool after_waiting = skim_.has("resumed") || skim_.has("approvals");
      if (!started && !(after_waiting && row && row->state == gate::State::denied))
        add_decision(record, row && row->is_pending());
    } else if (skim_.text("type") == "result" || skim_.text("type") == "resolution"
                   ? started
                   : row && row->is_pending()) {
      apply(record, nullptr);
    }
  }

  void flush() { scratch_.flush(); }

  json::Value finish() {
    json::Array summary;
    for (const auto& [kind, count] : kinds_) {
      summary.emplace_back(json::Object{
          {"capability", kind[0]}, {"count", count}, {"was", kind[1]}, {"would", kind[2]}});
    }
    return json::Object{{"changed", changed_},          {"changes", std::move(changes_)},
                        {"decisions", decisions_},      {"erased", erased_},
                        {"policy", candidate_.label()}, {"summary", std::move(summary)},
                        {"unknown", unknown_}};
  }

 private:
  void add_decision(gate::Record& record, bool pending) {
    const bool listed = record.index >= first_;
    if (!record.evidence || is_denied_by_state(record.body)) {
      if (listed) ++(record.evidence ? decisions_ : erased_);
      return follow_history(record);
    }
    const Petition petition(record);
    const std::optional<Ruling> ruling = rule(petition, gate::time_at(record.body, "time"));
    const Answer was = logged_answer(record.body);
    if (listed) count(record, petition, was, ruling);
    if (!ruling) return follow_history(record);

    // Before the period, history stands, and only fills the candidate's counters. Within it,
    // people are taken to approve just the requests that really ran.
    const Answer would = listed ? ruling->verdict.answer : was;
    if (would == Answer::deny) {
      // A limit that will clear leaves a waiting request as it is.
      if (pending && (listed ? ruling->verdict.will_clear : !skim_.has("state"))) return;
      record.body.object().set("state", "denied");
    } else if (would == Answer::allow && was != Answer::allow) {
      const bool read = candidate_.find(petition.claims.capability)->effect == policy::Effect::read;
      record.body.object().set("state", read ? "read" : "running");
    } else if (was == Answer::deny) {
      return;
    }
    gate::Binding binding;
    for (const policy::Demand& demand : ruling->demands) {
      // Limits that count the same thing share a counter.
      const gate::CounterName counter = gate::counter_name(gate_.secret(), demand);
      std::erase_if(binding.charges,
                    [&](const gate::Charge& other) { return other.counter == counter; });
      binding.charges.push_back({counter, demand.amount});
    }
    apply(record, &binding);
  }

  // None when the candidate needs facts that were not logged.
  std::optional<Ruling> rule(const Petition& petition, Time time) {
    if (auto reasons = petition.screen(candidate_); !reasons.empty()) {
      return Ruling{{Answer::deny, std::move(reasons)}};
    }
    const policy::Capability& capability = *candidate_.find(petition.claims.capability);
    json::Value facts;
    try {
      facts =
          policy::conform_facts(capability, petition.facts != nullptr ? *petition.facts : facts);
    } catch (const Error& error) {
      if (error.fault() != Fault::invalid) throw;
      return std::nullopt;
    }
    return rule_on(capability, petition, facts, [&](const policy::Demand& demand) {
      return gate::limit_total(scratch_.rows(), gate::counter_name(gate_.secret(), demand),
                               *demand.limit, time);
    });
  }

  // What it really took counts against each of the candidate's limits that counts the same thing.
  void follow_history(const gate::Record& record) {
    const json::Value* sealed = record.body.find("sealed");
    if (sealed == nullptr) return;
    const gate::Binding binding{
        .charges = gate::open_binding(gate_.secret(), record.index, sealed->string()).charges};
    apply(record, &binding);
  }

  void apply(const gate::Record& record, const gate::Binding* binding) {
    gate::apply_to_request(scratch_.rows(), {record.index, gate::time_at(record.body, "time"), "",
                                             record.body, nullptr, binding});
  }

  void count(const gate::Record& record, const Petition& petition, Answer was,
             const std::optional<Ruling>& ruling) {
    ++decisions_;
    if (ruling && ruling->verdict.answer == was) return;
    ++(ruling ? changed_ : unknown_);
    const std::string& capability = petition.claims.capability;
    const std::string would(ruling ? policy::keys::word(ruling->verdict.answer) : "unknown");
    ++kinds_[{capability, std::string(policy::keys::word(was)), would}];
    if (changes_.size() >= limit_) return;
    changes_.emplace_back(json::Object{
        {"capability", capability},
        {"index", record.index},
        {"reasons", ruling ? gate::reasons_to_json(ruling->verdict.reasons, true) : json::Array()},
        {"request", record.body.at("request")},
        {"resource", petition.claims.resource},
        {"time", record.body.at("time")},
        {"was", policy::keys::word(was)},
        {"would", would}});
  }

  gate::Gate& gate_;
  const policy::Policy& candidate_;
  const std::uint64_t first_;
  const std::size_t limit_;
  Scratch scratch_;
  Skim skim_;
  std::uint64_t decisions_ = 0;
  std::uint64_t changed_ = 0;
  std::uint64_t unknown_ = 0;
  std::uint64_t erased_ = 0;
  std::map<std::array<std::string, 3>, std::uint64_t> kinds_;
  json::Array changes_;
};

}  // namespace

json::Value backtest(gate::Gate& gate, const policy::Policy& candidate, const Period& period,
                     std::size_t limit, const Progress& progress) {
  const store::Scan listed = period.records(gate);
  Backtest test(gate, candidate, listed.first, limit);
  walk(
      gate, {.end = listed.end, .with_evidence = true}, kEvidencePage,
      [&](const gate::View& /*view*/, const store::EntryView& entry) {
        test.add(entry);
        return true;
      },
      [&](std::uint64_t done, std::uint64_t total) {
        test.flush();
        if (progress) progress(done, total);
      });
  return test.finish();
}

}  // namespace wg::audit
