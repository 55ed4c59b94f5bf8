#include "audit/report.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "json/parse.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxSteps = 10000;
constexpr std::size_t kMaxReasonsListed = 20;

// Finds by a view, so that counting a known name allocates nothing.
template <typename T>
using ByName = std::map<std::string, T, std::less<>>;
using Counts = ByName<std::uint64_t>;

template <typename T>
T& slot(ByName<T>& map, std::string_view name) {
  const auto known = map.find(name);
  return known != map.end() ? known->second : map[std::string(name)];
}

json::Object counts_to_json(const Counts& counts) {
  json::Object object;
  for (const auto& [name, count] : counts) object.set(name, count);
  return object;
}

// `lists` counts whole lists of reasons by their text, of which there are few.
json::Array commonest_reasons(const Counts& lists) {
  std::map<std::pair<std::string, std::string>, std::uint64_t> counts;
  for (const auto& [text, count] : lists) {
    const json::Value list = json::parse(text, "a record's reasons");
    for (const json::Value& reason : list.array()) {
      const json::Value* rule = reason.find("rule");
      counts[{reason.at("code").string(), rule != nullptr ? rule->string() : ""}] += count;
    }
  }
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

Decimal thousandths(std::int64_t count) { return *Decimal(count).divided_by(Decimal(1000)); }

struct Tally {
  std::uint64_t decisions = 0;
  Counts outcomes;
  Counts reasons;
  Counts results{{"conflicts", 0}, {"done", 0}, {"failed", 0}, {"resolved", 0}};
  Counts approvals{{"approved", 0}, {"asked", 0}, {"declined", 0}, {"lapsed", 0}};
  std::vector<Duration> waits;
  Counts would;
  std::vector<std::pair<Time, Counts>> series;

  json::Object approvals_to_json() {
    json::Object shown = counts_to_json(approvals);
    if (waits.empty()) return shown;
    const std::uint64_t answered = waits.size();
    shown.set("rate", thousandths(static_cast<std::int64_t>(
                          (approvals["approved"] * 1000 + answered / 2) / answered)));
    std::sort(waits.begin(), waits.end());
    const auto rank = [&](std::size_t percent) {
      return thousandths(waits[(answered * percent + 99) / 100 - 1].count() / 1000);
    };
    shown.set("wait", json::Object{{"max", rank(100)}, {"median", rank(50)}, {"p95", rank(95)}});
    return shown;
  }
};

class Reporter {
 public:
  explicit Reporter(const ReportOptions& options) : options_(options) {}

  void add(const ledger::View& view, const store::EntryView& entry) {
    skim_entry(skim_, entry);
    if (!options_.period.contains(time())) return;
    const std::string_view capability = skim_.text("capability");
    if (options_.capability && capability != *options_.capability) return;
    if (records_++ == 0) first_ = skim_.text("time");
    last_ = skim_.text("time");
    const std::string_view type = skim_.text("type");
    if (type == "decision") {
      add_decision(view, slot(tallies_, capability));
    } else if (type == "summary") {
      const json::Value refusals = json::parse(skim_.raw("refusals"), "a summary");
      for (const json::Member& code : refusals.object()) {
        summarised_[code.name] += code.value.integer();
      }
    } else if (!capability.empty() && skim_.has("request")) {
      add_sequel(type, slot(tallies_, capability));
    }
  }

  json::Value finish(const policy::Policy* active) {
    const Tally other = std::move(slot(tallies_, ""));
    tallies_.erase("");
    if (active != nullptr) {
      for (const auto& [name, capability] : active->capabilities) {
        if (options_.capability.value_or(name) == name) slot(tallies_, name);
      }
    }
    json::Array capabilities;
    for (auto& [name, tally] : tallies_) {
      capabilities.emplace_back(
          describe(name, tally, active != nullptr ? active->find(name) : nullptr));
    }
    json::Object whole{{"capabilities", std::move(capabilities)},
                       {"other", json::Object{{"outcomes", counts_to_json(other.outcomes)},
                                              {"reasons", commonest_reasons(other.reasons)}}},
                       {"records", records_},
                       {"summarised", counts_to_json(summarised_)}};
    if (records_ > 0) whole.set("first", first_);
    if (records_ > 0) whole.set("last", last_);
    return whole;
  }

 private:
  struct Asked {
    Time since;
    std::int64_t missing = 0;  // approvals
  };

  [[nodiscard]] Time time() const { return parse_time(skim_.text("time")).value_or(Time()); }
  [[nodiscard]] std::shared_ptr<const policy::Policy> policy(const ledger::View& view) const {
    return view.policy(skim_.text("policy"));
  }

  void add_decision(const ledger::View& view, Tally& tally) {
    const std::string_view outcome = skim_.text("outcome");
    ++tally.decisions;
    ++slot(tally.outcomes, outcome);
    ++slot(tally.reasons, skim_.raw("reasons"));
    if (options_.step) ++slot(step_of(tally), outcome);
    if (skim_.has("otherwise")) ++slot(tally.would, skim_.text("otherwise"));
    if (outcome == "needs_approval") {
      const auto [place, fresh] =
          waiting_.try_emplace(std::string(skim_.text("request")), Asked{time()});
      // New terms need all their approvals again.
      place->second.missing = needed_approvals(view);
      if (fresh) ++slot(tally.approvals, "asked");
    } else if (skim_.has("state")) {
      end_wait(tally);
    }
  }

  std::int64_t needed_approvals(const ledger::View& view) {
    const std::string_view name = skim_.text("capability");
    std::int64_t& needed = slot(needed_, fmt::format("{} {}", skim_.text("policy"), name));
    if (needed == 0) {
      const auto then = policy(view);
      needed = then->find(name) != nullptr ? then->find(name)->approvers.count : 1;
    }
    return needed;
  }

  void add_sequel(std::string_view type, Tally& tally) {
    if (type == "approval") {
      add_vote(tally);
    } else if (type == "closure" || type == "doubt") {
      end_wait(tally);
    } else if (type == "result" || type == "resolution") {
      if (type == "resolution") ++slot(tally.results, "resolved");
      if (skim_.has("conflict")) ++slot(tally.results, "conflicts");
      // A result that comes after a resolution ends nothing a second time.
      const auto resolved = resolved_.find(skim_.text("request"));
      if (resolved != resolved_.end()) --slot(tally.results, resolved->second);
      ++slot(tally.results, skim_.text("state"));
      if (type == "resolution") slot(resolved_, skim_.text("request")) = skim_.text("state");
    }
  }

  void add_vote(Tally& tally) {
    const auto asked = waiting_.find(skim_.text("request"));
    const bool approves = skim_.text("decision") == "approve";
    if (asked == waiting_.end() || (approves && --asked->second.missing > 0)) return;
    ++slot(tally.approvals, approves ? "approved" : "declined");
    tally.waits.push_back(time() - asked->second.since);
    waiting_.erase(asked);
  }

  void end_wait(Tally& tally) {
    const auto asked = waiting_.find(skim_.text("request"));
    if (asked == waiting_.end()) return;
    if (skim_.raw("reasons") == R"([{"code":"lapsed"}])") ++slot(tally.approvals, "lapsed");
    waiting_.erase(asked);
  }

  // Times are compared as text, and parsed only when a step has ended.
  Counts& step_of(Tally& tally) {
    if (skim_.text("time") >= step_end_) {
      const Time now = time();
      step_start_ = now - now.time_since_epoch() % *options_.step;
      step_end_ = format_time(step_start_ + *options_.step);
      if (++steps_ > kMaxSteps) {
        fail(Fault::invalid, "the period has over {} steps; choose a longer step", kMaxSteps);
      }
    }
    if (tally.series.empty() || tally.series.back().first != step_start_) {
      tally.series.emplace_back(step_start_, Counts());
    }
    return tally.series.back().second;
  }

  json::Object describe(const std::string& name, Tally& tally,
                        const policy::Capability* now) const {
    json::Object item{{"approvals", tally.approvals_to_json()},
                      {"decisions", tally.decisions},
                      {"name", name},
                      {"outcomes", counts_to_json(tally.outcomes)},
                      {"reasons", commonest_reasons(tally.reasons)},
                      {"results", counts_to_json(tally.results)}};
    if (now != nullptr && now->effect == policy::Effect::write) {
      item.set("mode", now->mode == policy::Mode::automatic ? "auto"
                       : now->mode == policy::Mode::propose ? "propose"
                                                            : "read_only");
    }
    if (!tally.would.empty()) item.set("would", counts_to_json(tally.would));
    if (!options_.step) return item;
    json::Array series;
    for (const auto& [start, outcomes] : tally.series) {
      series.emplace_back(
          json::Object{{"outcomes", counts_to_json(outcomes)}, {"time", format_time(start)}});
    }
    item.set("series", std::move(series));
    return item;
  }

  const ReportOptions& options_;
  Skim skim_;
  std::uint64_t records_ = 0;
  std::string first_;
  std::string last_;
  ByName<Tally> tallies_;  // "" for decisions that name no capability
  Counts summarised_;
  ByName<Asked> waiting_;
  ByName<std::string> resolved_;
  ByName<std::int64_t> needed_;
  ByName<std::string_view> would_;
  Time step_start_;
  std::string step_end_;
  std::size_t steps_ = 0;
};

}  // namespace

json::Value report(ledger::Ledger& ledger, const ReportOptions& options) {
  Reporter reporter(options);
  walk(ledger, options.period.records(ledger), kSkimPage,
       [&](const ledger::View& view, const store::EntryView& entry) {
         reporter.add(view, entry);
         return true;
       });
  const auto active = ledger.inspect([](const ledger::View& view) {
    const auto control = ledger::get_row<ledger::Control>(view.rows, ledger::row_key::kControl);
    return control.activation != 0 ? view.active_policy() : nullptr;
  });
  return reporter.finish(active.get());
}

}  // namespace wg::audit
