// Plays the log into a scratch state in which the candidate made the decisions. The gate's own code
// keeps that state's counters, so windows, failures and conflicts count exactly as they do live.
#include "audit/backtest.hpp"

#include <map>

#include "audit/archive_files.hpp"
#include "audit/replay.hpp"
#include "audit/ruling.hpp"
#include "policy/keys.hpp"
#include "requests/naming.hpp"
#include "requests/progress.hpp"

namespace wg::audit {
namespace {

using policy::Answer;
using records::State;

class Backtest {
 public:
  Backtest(ledger::Ledger& ledger, const policy::Policy& candidate, const Period& period,
           std::size_t limit)
      : ledger_(ledger),
        candidate_(candidate),
        // It only borrows the candidate.
        counters_({std::shared_ptr<const policy::Policy>(), &candidate}, {}),
        period_(period),
        limit_(limit) {}

  void add(const store::Entry& entry) {
    records::Record record = records::parse_record(
        ledger_.secret(), {entry.index, entry.line, entry.labels, entry.evidence});
    if (record.sets_counters()) return note_generations(record);
    if (!record.request || (period_.until && record.time >= *period_.until)) return;
    const auto row = ledger::find_row<ledger::RequestRow>(
        scratch_.rows(), ledger::row_key::request(*record.request));
    const bool started = row && (row->state == State::running || row->state == State::done ||
                                 row->state == State::failed);
    if (auto* decision = std::get_if<records::Decision>(&record.body)) {
      // Under the candidate, neither a write that had started nor one that was denied would have
      // been taken up again after waiting.
      const bool after_waiting = decision->resumed || !decision->approvals.empty();
      if (!started && !(after_waiting && row && row->state == State::denied)) {
        add_decision(record, *decision, row);
      }
    } else if (record.is<records::Entered>()) {
      if (!started) follow_history(record);
    } else if (record.is<records::Fence>()) {
      if (row && row->state == State::running) apply(record, nullptr);
    } else if (record.is<records::Result>() || record.is<records::Resolution>()
                   ? started && row->open
                   : record.state && row && row->is_pending()) {
      apply(record, nullptr);
    }
  }

  void flush() { scratch_.flush(); }

  json::Object finish() {
    json::Array summary;
    for (const auto& [kind, count] : kinds_) {
      summary.emplace_back(json::Object{
          {"capability", kind[0]}, {"count", count}, {"was", kind[1]}, {"would", kind[2]}});
    }
    return {{"changed", changed_},          {"changes", std::move(changes_)},
            {"decisions", decisions_},      {"erased", erased_},
            {"policy", candidate_.label()}, {"summary", std::move(summary)},
            {"unknown", unknown_}};
  }

 private:
  void note_generations(const records::Record& record) {
    const auto evidence = record.shows<records::Activation>();
    if (!evidence) return;
    for (const records::Generation& made : evidence->generations) {
      first_kinds_[ledger::counter_kind(made.counter, made.salt)] =
          ledger::counter_kind(made.counter, "");
    }
  }

  void add_decision(records::Record& record, records::Decision& decision,
                    const std::optional<ledger::RequestRow>& row) {
    const bool listed = !period_.since || record.time >= *period_.since;
    auto request = records::LoggedRequest::of(record);
    if (!request || is_denied_by_state(decision)) {
      if (listed) ++(request ? decisions_ : erased_);
      return follow_history(record);
    }
    const std::optional<Ruling> ruling = rule(*request, record, row);
    const Answer was = logged_answer(decision);
    if (listed) count(record, *request, was, ruling);
    if (!ruling) return follow_history(record);

    // Before the period, history stands, and only fills the candidate's counters. Within it,
    // people are taken to approve just the requests that really ran.
    const Answer would = listed ? ruling->verdict.answer : was;
    if (would == Answer::deny) {
      // A limit that will clear leaves a waiting request as it is.
      if (row && row->is_pending() && (listed ? ruling->verdict.will_clear : !record.state)) return;
      record.state = State::denied;
      // A trial counts what it would have run, once.
      const bool tried = ruling->verdict.otherwise == Answer::allow && !(row && row->counted);
      decision.otherwise = tried ? std::optional(records::Otherwise::allow) : std::nullopt;
    } else if (would == Answer::allow && was != Answer::allow) {
      const bool read = candidate_.find(request->capability)->effect == policy::Effect::read;
      record.state = read ? State::read : State::running;
    } else if (was == Answer::deny) {
      return;
    }
    const records::Binding binding{
        .charges = requests::keyed_charges(ledger_.secret(), counters_, ruling->assessment.counts)};
    apply(record, &binding);
  }

  // None when the candidate needs facts, or a tenant, that were not logged.
  std::optional<Ruling> rule(records::LoggedRequest& request, const records::Record& record,
                             const std::optional<ledger::RequestRow>& row) {
    Screening screening =
        screen(candidate_, request, policy::kEvaluatorVersion, row && row->is_open());
    if (!screening.reasons.empty()) return Ruling{{Answer::deny, std::move(screening.reasons)}};
    if (candidate_.tenants && request.evidence.tenant.empty()) return std::nullopt;
    const policy::Capability& capability = *candidate_.find(request.capability);
    try {
      request.facts = policy::conform_facts(capability, request.facts, Origin::stored);
    } catch (const Error& error) {
      if (error.fault() != Fault::invalid) throw;
      return std::nullopt;
    }

    const ledger::View view(ledger_, static_cast<store::Reader&>(scratch_.rows()));
    const auto total_of = [&](std::string_view name, std::string_view scope,
                              const policy::Window& window) {
      const auto counter = counters_.counter_name(ledger_.secret(), name, scope);
      const auto since = window.since(record.time);
      const Decimal own =
          row ? requests::own_charge(view, record.request.value(), *row, counter, since)
              : Decimal();
      return (ledger::FiledCounter(view.rows, counter).total(since) - own).rounded_up();
    };
    json::Object history;
    for (const policy::Lookup& lookup :
         policy::history_of(capability, request.inputs(candidate_))) {
      history.set(lookup.name, total_of(lookup.counter, lookup.scope, lookup.window));
    }
    request.evidence.history = std::move(history);
    return rule_on(capability, request.inputs(candidate_), [&](const policy::Demand& demand) {
      return total_of(demand.limit->counter, demand.scope, demand.limit->window);
    });
  }

  // What it really took counts against each of the candidate's limits that counts the same thing.
  void follow_history(const records::Record& record) {
    if (record.sealed.empty()) return;
    records::Binding binding{.charges =
                                 records::open_sealed(ledger_.secret(), record).binding.charges};
    for (records::Charge& charge : binding.charges) {
      if (const auto first = first_kinds_.find(charge.counter.kind); first != first_kinds_.end()) {
        charge.counter.kind = first->second;
      }
    }
    apply(record, &binding);
  }

  void apply(const records::Record& record, const records::Binding* binding) {
    store::Draft& rows = scratch_.rows();
    ledger::apply_place(rows, head_, record, ledger::apply_to_request(rows, record, binding), "");
  }

  void count(const records::Record& record, const records::LoggedRequest& request, Answer was,
             const std::optional<Ruling>& ruling) {
    ++decisions_;
    if (ruling && ruling->verdict.answer == was) return;
    ++(ruling ? changed_ : unknown_);
    const std::string would(ruling ? policy::keys::word(ruling->verdict.answer) : "unknown");
    ++kinds_[{request.capability, std::string(policy::keys::word(was)), would}];
    if (changes_.size() >= limit_) return;
    changes_.emplace_back(json::Object{
        {"capability", request.capability},
        {"index", record.index},
        {"reasons", ruling ? requests::reasons_to_json(ruling->verdict.reasons) : json::Array()},
        {"request", records::request_name(record.request.value())},
        {"resource", request.resource},
        {"time", format_time(record.time)},
        {"was", policy::keys::word(was)},
        {"would", would}});
  }

  ledger::Ledger& ledger_;
  const policy::Policy& candidate_;
  const ledger::ActivePolicy counters_;
  const Period period_;
  const std::size_t limit_;
  Scratch scratch_;
  ledger::Head head_;
  std::map<FixedBytes<8>, FixedBytes<8>> first_kinds_;  // of counters that were made again
  std::uint64_t decisions_ = 0;
  std::uint64_t changed_ = 0;
  std::uint64_t unknown_ = 0;
  std::uint64_t erased_ = 0;
  std::map<std::array<std::string, 3>, std::uint64_t> kinds_;
  json::Array changes_;
};

}  // namespace

json::Value backtest(ledger::Ledger& ledger, const policy::Policy& candidate, const Period& period,
                     std::size_t limit, const Progress& progress) {
  if (period.since && period.until && *period.until < *period.since) {
    fail(Fault::invalid, "the period ends before it starts");
  }
  ArchiveFiles files;
  std::uint64_t left_out = 0;
  const std::uint64_t end = ledger.inspect([&](const ledger::View& view) {
    if (view.head.archived > 0) files.look(view);
    left_out = files.first_missing() != nullptr ? view.head.archived : 0;
    return view.records_between(std::nullopt, period.until).end;
  });

  Backtest test(ledger, candidate, period, limit);
  for (std::uint64_t next = 0; next < end;) {
    Page page;
    ledger.inspect([&](const ledger::View& view) {
      const store::Scan scan{.first = next, .end = end, .with_evidence = true};
      const auto add = [&](const store::EntryView& entry) { return page.add(entry); };
      left_out == 0 ? WholeLog(view, files).scan(scan, add) : view.rows.scan(scan, add);
    });
    next = page.entries.empty() ? end : page.entries.back().index + 1;
    for (const store::Entry& entry : page.entries) {
      const ForkGuard guard;
      test.add(entry);
    }
    test.flush();
    if (progress) progress(next, end);
  }
  json::Object answer = test.finish();
  if (left_out > 0) answer.set("archived", left_out);
  return answer;
}

}  // namespace wg::audit
