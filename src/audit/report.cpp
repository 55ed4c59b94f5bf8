#include "audit/report.hpp"

#include <algorithm>
#include <map>

#include "audit/agent_limits.hpp"
#include "audit/amounts.hpp"
#include "audit/gist.hpp"
#include "audit/search.hpp"
#include "audit/waits.hpp"
#include "base/error.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxSteps = 10000;
constexpr std::size_t kMaxReasonsListed = 20;
constexpr std::size_t kMostUncounted = 2048;

using Counts = std::map<std::string, std::uint64_t>;
using ReasonCounts = std::map<std::pair<std::string, std::string>, std::uint64_t>;

json::Object counts_to_json(const Counts& counts) {
  json::Object object;
  for (const auto& [name, count] : counts) object.set(name, count);
  return object;
}

json::Array commonest_reasons(const ReasonCounts& counts) {
  json::Array reasons;
  for (const auto& [reason, count] : counts) {
    json::Object item{{"code", reason.first}, {"count", count}};
    if (!reason.second.empty()) item.set("rule", reason.second);
    reasons.emplace_back(std::move(item));
  }
  std::stable_sort(reasons.begin(), reasons.end(), [](const auto& a, const auto& b) {
    return a.at("count").number() > b.at("count").number();
  });
  reasons.resize(std::min(reasons.size(), kMaxReasonsListed));
  return reasons;
}

std::string_view mode_word(policy::Mode mode) {
  constexpr std::array kWords{"read_only", "propose", "auto", "observe"};
  return kWords.at(static_cast<std::size_t>(mode));
}

struct Tally {
  std::uint64_t decisions = 0;
  Counts outcomes;
  ReasonCounts reasons;
  Counts results{{"conflicts", 0}, {"done", 0}, {"failed", 0}, {"resolved", 0}};
  Counts requests;
  Counts would;
  std::uint64_t would_left_out = 0;
  Waits waits;
  Amounts amounts;
  json::Array limits_now;
  std::map<Time, Counts> series;
};

class Reporter {
 public:
  Reporter(ledger::Ledger& ledger, const ReportOptions& options)
      : ledger_(ledger), options_(options), log_(options.archives) {}

  json::Value run() {
    store::Scan scan = options_.period.records(ledger_);
    if (options_.capability) scan.members = {{"capability", *options_.capability}};
    ledger_.inspect([&](const ledger::View& view) { plan(view, scan); });
    log_.walk(ledger_, scan, archived_, kSkimPage,
              [&](const ledger::View& view, const store::EntryView& entry) {
                add(view, entry);
                return true;
              });
    return finish(ledger_.inspect([&](const ledger::View& view) {
      auto active = view.active(view.control());
      count_requests(view);
      if (active) read_limits(view, *active);
      return active;
    }));
  }

 private:
  // A record that put its request in a state, and may be the last to have decided it.
  struct Decided {
    records::Record record;
    Tally* tally;
  };
  struct Activation {
    ledger::ActivationRow row;
    std::shared_ptr<const ledger::ActivePolicy> loaded;
  };

  void plan(const ledger::View& view, store::Scan& scan) {
    archived_ = reaches_archive(view, scan, options_.period) ? view.head.archived : 0;
    view.chained.each(ledger::row_key::kActivations, [&](const store::Row& row) {
      const auto activation = unpack<ledger::ActivationRow>(row.value);
      activations_[activation.record] = {activation};
      return true;
    });
    if (!options_.tenant) return;
    tenant_ = records::tenant_label(view.secret(), tenant_of_labels(view, options_.tenant, false));
    scan.with_evidence = true;
    // An erased record has no label to be found by, and its request still counts.
    scan.label = tenant_->view();
    view.chained.scan(
        {.first = scan.first, .members = {{"type", std::string(records::Erasure::kType)}}},
        [&](const store::EntryView& /*entry*/) {
          scan.label.clear();
          return false;
        });
  }

  [[nodiscard]] bool is_of_tenant(const ledger::View& view, const records::Record& record,
                                  std::string_view labels) const {
    if (!tenant_) return true;
    if (!labels.empty() || !record.request) return has_label(labels, *tenant_);
    return ledger::require_request(view.rows, *record.request).tenant == tenant_;
  }

  void add(const ledger::View& view, const store::EntryView& entry) {
    records::Record record = gists_.read(entry);
    if (!options_.period.contains(record.time) || !is_of_tenant(view, record, entry.labels)) return;
    times_ = records_++ == 0 ? ledger::TimeSpan{record.time, record.time}
                             : ledger::TimeSpan{std::min(times_.earliest, record.time),
                                                std::max(times_.latest, record.time)};
    if (const auto* summary = record.as<records::Summary>()) {
      for (const json::Member& code : summary->refusals) {
        summarised_[code.name] += code.value.integer();
        summarised_reasons_[{code.name, summary->rule}] += code.value.integer();
      }
    }
    const auto* decision = record.as<records::Decision>();
    if (decision == nullptr && (!record.request || record.capability.empty())) return;
    Tally& tally = tallies_[record.capability];
    if (decision != nullptr) add_decision(*decision, record.time, tally);
    if (!record.request) return;
    tally.waits.add(view, log_, record);
    if (record.is<records::Result>() || record.is<records::Resolution>()) add_result(record, tally);
    if (record.state) follow_request(view, std::move(record), tally);
  }

  // Nothing follows the result `done`, so most requests are counted without reading their rows.
  void follow_request(const ledger::View& view, records::Record&& record, Tally& tally) {
    const Tag name = record.request.value();
    if (record.is<records::Decision>() || record.is<records::Entered>()) {
      // Amounts are added up day by day.
      const auto day = std::chrono::floor<std::chrono::days>(record.time);
      if (std::exchange(day_, day) != day || uncounted_.size() >= kMostUncounted) {
        count_requests(view);
      }
      uncounted_.insert_or_assign(name, Decided{std::move(record), &tally});
    } else if (record.is<records::Result>() && record.state == records::State::done) {
      if (const auto ended = uncounted_.extract(name)) count_request(view, ended.mapped(), "done");
    }
  }

  void add_decision(const records::Decision& decision, Time time, Tally& tally) {
    const std::string outcome(name_of(decision.outcome));
    ++tally.decisions;
    ++tally.outcomes[outcome];
    for (const records::Cause& cause : decision.reasons) ++tally.reasons[{cause.code, cause.rule}];
    if (!options_.step) return;
    const Time start = time - time.time_since_epoch() % *options_.step;
    ++tally.series[start][outcome];
    if (steps_.insert(start).second && steps_.size() > kMaxSteps) {
      fail(Fault::invalid, "the period has over {} steps; choose a longer step", kMaxSteps);
    }
  }

  void add_result(const records::Record& record, Tally& tally) {
    const auto* result = record.as<records::Result>();
    if (result == nullptr) ++tally.results["resolved"];
    if (result != nullptr && result->conflict) ++tally.results["conflicts"];
    if (!record.state) return;
    const std::string state(name_of(*record.state));
    // A result that comes after a resolution ends nothing a second time.
    const auto resolved = resolved_.find(record.request.value());
    if (resolved != resolved_.end()) --tally.results[resolved->second];
    ++tally.results[state];
    if (result == nullptr) resolved_[record.request.value()] = state;
  }

  // A request is counted once, with its last decision, and as it is now.
  void count_requests(const ledger::View& view) {
    for (const auto& [name, decided] : uncounted_) view.prefetch_request(name);
    for (const auto& [name, decided] : uncounted_) {
      const auto known = ledger::get_row<ledger::RequestRecords>(
          view.chained, ledger::row_key::request_records(name));
      if (known.decided != decided.record.index) continue;
      const auto row = ledger::require_request(view.rows, name);
      count_request(view, decided, ending_of(view, decided.record, row, known));
    }
    uncounted_.clear();
  }

  void count_request(const ledger::View& view, const Decided& decided, std::string_view ending) {
    ++decided.tally->requests[std::string(ending)];
    count_would(decided.record, *decided.tally);
    if (ending == "done") add_amounts(view, decided.record, *decided.tally);
  }

  // These limits span all tenants, so one tenant's report has none.
  void read_limits(const ledger::View& view, const ledger::ActivePolicy& active) {
    for (const auto& [name, capability] : active.policy->capabilities) {
      if (options_.capability.value_or(name) != name) continue;
      Tally& tally = tallies_[name];
      if (!tenant_) tally.limits_now = agent_limits(view, active, capability);
    }
  }

  std::string_view ending_of(const ledger::View& view, const records::Record& decided,
                             const ledger::RequestRow& row, const ledger::RequestRecords& known) {
    using records::State;
    if (row.is_overdue(view.now)) return row.state == State::running ? "in_doubt" : "lapsed";
    if (row.state == State::read) return "done";
    if (row.state != State::denied) return name_of(row.state);
    const bool lapsed = known.changed == decided.index ? is_lapse(decided)
                                                       : is_lapse(log_.record(view, known.changed));
    return lapsed ? "lapsed" : "denied";
  }

  static void count_would(const records::Record& record, Tally& tally) {
    const auto* decision = record.as<records::Decision>();
    if (decision == nullptr) return;
    if (decision->otherwise) {
      if (tally.would.empty()) tally.would = {{"allow", 0}, {"approval", 0}, {"deny", 0}};
      ++tally.would[std::string(name_of(*decision->otherwise))];
    } else if (!decision->reasons.empty() && decision->reasons[0].code == "read_only") {
      ++tally.would_left_out;  // version 0.1.0 kept no running totals for a trial
    }
  }

  void add_amounts(const ledger::View& view, const records::Record& record, Tally& tally) {
    const auto after = activations_.upper_bound(record.index);
    if (after == activations_.begin()) return;
    Activation& then = std::prev(after)->second;
    if (!then.loaded) then.loaded = ledger_.policies().load(view.chained, then.row);
    const policy::Policy& policy = *then.loaded->policy;
    const policy::Capability* capability = policy.find(record.capability);
    if (capability == nullptr) return;
    const auto* entered = record.as<records::Entered>();
    const Time time = entered != nullptr ? entered->ran : record.time;
    tally.amounts.add(*then.loaded, *capability,
                      records::open_sealed(view.secret(), record).binding.charges, time);
    if (capability->mode != policy::Mode::observe || Amounts::has_sum(policy, *capability)) return;
    if (auto logged = records::LoggedRequest::of(log_.record(view, record.index))) {
      logged->fill_defaults(*capability);
      tally.amounts.add_arguments(*capability, logged->args, time);
    }
  }

  json::Value finish(const std::shared_ptr<const ledger::ActivePolicy>& active) {
    const Tally other = std::move(tallies_[""]);
    tallies_.erase("");
    json::Array capabilities;
    for (auto& [name, tally] : tallies_) {
      capabilities.emplace_back(
          describe(name, tally, active ? active->policy->find(name) : nullptr));
    }
    json::Object whole{{"capabilities", std::move(capabilities)},
                       {"other", json::Object{{"outcomes", counts_to_json(other.outcomes)},
                                              {"reasons", commonest_reasons(other.reasons)}}},
                       {"records", records_},
                       {"summarised", counts_to_json(summarised_)},
                       {"summarised_reasons", commonest_reasons(summarised_reasons_)}};
    if (records_ > 0) whole.set("first", format_time(times_.earliest));
    if (records_ > 0) whole.set("last", format_time(times_.latest));
    return whole;
  }

  json::Object describe(const std::string& name, Tally& tally,
                        const policy::Capability* now) const {
    json::Object item{{"amounts", tally.amounts.to_json()},
                      {"approvals", tally.waits.to_json()},
                      {"decisions", tally.decisions},
                      {"name", name},
                      {"outcomes", counts_to_json(tally.outcomes)},
                      {"reasons", commonest_reasons(tally.reasons)},
                      {"requests", counts_to_json(tally.requests)},
                      {"results", counts_to_json(tally.results)}};
    if (now != nullptr && now->effect == policy::Effect::write)
      item.set("mode", mode_word(now->mode));
    if (!tally.limits_now.empty()) item.set("limits_now", tally.limits_now);
    if (!tally.would.empty()) item.set("would", counts_to_json(tally.would));
    if (tally.would_left_out > 0) item.set("would_left_out", tally.would_left_out);
    if (!options_.step) return item;
    json::Array series;
    for (const auto& [start, outcomes] : tally.series) {
      series.emplace_back(
          json::Object{{"outcomes", counts_to_json(outcomes)}, {"time", format_time(start)}});
    }
    item.set("series", std::move(series));
    return item;
  }

  ledger::Ledger& ledger_;
  const ReportOptions& options_;
  WholeRecords log_;
  GistReader gists_;
  std::optional<Tag> tenant_;
  std::uint64_t archived_ = 0;  // records before this one are read from the archive
  std::map<std::uint64_t, Activation> activations_;  // by their record
  std::uint64_t records_ = 0;
  ledger::TimeSpan times_;
  std::map<std::string, Tally> tallies_;  // "" for decisions that name no capability
  Counts summarised_;
  ReasonCounts summarised_reasons_;
  std::map<Tag, Decided> uncounted_;
  std::chrono::sys_days day_;  // of their decisions
  std::map<Tag, std::string> resolved_;
  std::set<Time> steps_;
};

}  // namespace

json::Value report(ledger::Ledger& ledger, const ReportOptions& options) {
  return Reporter(ledger, options).run();
}

}  // namespace wg::audit
