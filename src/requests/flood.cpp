#include "gate/flood.hpp"

#include <algorithm>

#include "envelope/request.hpp"
#include "gate/gate.hpp"

namespace wg::gate {
namespace {

struct RefusalRate {
  std::int64_t burst;
  Duration each;
};
constexpr RefusalRate kAgentRate{1000, std::chrono::seconds(1)};
constexpr RefusalRate kStrangerRate{100, std::chrono::seconds(10)};
constexpr std::size_t kBytesPerRecord = 4096;  // a larger refusal counts as several

constexpr std::string_view kAllowances = "~a";
constexpr std::string_view kMemos = "~m";

struct RefusalCount {
  std::string code;
  std::uint64_t count = 0;
  static void fields(auto& s, auto&& f) { f(s.code, s.count); }
};

struct Allowance {
  Time spent_until;  // when it will be whole again
  Time since;
  std::vector<RefusalCount> counts;
  static void fields(auto& s, auto&& f) { f(s.spent_until, s.since, s.counts); }
};

void summarise(Ledger& ledger, std::string_view agent, Allowance& allowance) {
  if (allowance.counts.empty()) return;
  json::Object counts;
  for (const RefusalCount& item : allowance.counts) counts.set(item.code, item.count);
  json::Object body{{"refusals", std::move(counts)}, {"since", format_time(allowance.since)}};
  if (!agent.empty()) body.set("agent", agent);
  ledger.append("summary", std::move(body));
  allowance.counts.clear();
}

void count_refusal(Allowance& allowance, const std::string& code, Time now) {
  if (allowance.counts.empty()) allowance.since = now;
  const auto known = std::find_if(allowance.counts.begin(), allowance.counts.end(),
                                  [&](const RefusalCount& item) { return item.code == code; });
  ++(known != allowance.counts.end() ? *known : allowance.counts.emplace_back(RefusalCount{code}))
        .count;
}

}  // namespace

bool admit_refusal(Ledger& ledger, std::string_view agent, const Reason& reason, std::size_t size) {
  const RefusalRate rate = agent.empty() ? kStrangerRate : kAgentRate;
  const std::string key = std::string(kAllowances).append(agent);
  auto allowance = get_row<Allowance>(ledger.rows, key);
  const auto cost = static_cast<std::int64_t>(1 + size / kBytesPerRecord);
  const Time spent_until = std::max(allowance.spent_until, ledger.now) + rate.each * cost;
  const bool admitted = spent_until <= ledger.now + rate.each * rate.burst;
  if (admitted) {
    allowance.spent_until = spent_until;
    summarise(ledger, agent, allowance);
  } else {
    count_refusal(allowance, reason.code, ledger.now);
  }
  ledger.draft.put(key, pack(allowance));
  return admitted;
}

void record_summaries(Gate& gate) {
  std::vector<std::string> keys;
  gate.read([&](View& view) {
    view.rows.each(kAllowances, [&](const store::Row& row) {
      if (!unpack<Allowance>(row.value).counts.empty()) keys.push_back(row.key);
      return true;
    });
  });
  if (keys.empty()) return;
  gate.write([&](Ledger& ledger) {
    for (const std::string& key : keys) {
      auto allowance = get_row<Allowance>(ledger.rows, key);
      summarise(ledger, key.substr(kAllowances.size()), allowance);
      ledger.draft.put(key, pack(allowance));
    }
  });
}

std::string memo_key(const Tag& name) { return std::string(kMemos).append(name.view()); }

void leave_memo(Ledger& ledger, const Tag& name, std::int64_t issued, const Reason& reason) {
  // Names are random, so clearing a few neighbours each time keeps up with the memos that expire.
  const std::string key = memo_key(name);
  for (const store::Row& row : ledger.rows.range(key, store::prefix_end(kMemos), 4)) {
    if (unpack<Memo>(row.value).until < ledger.now) ledger.draft.remove(row.key);
  }
  const std::chrono::seconds life(envelope::kMaxLifeSeconds + 3 * envelope::kClockSkewSeconds);
  ledger.draft.put(key, pack(Memo{issued, ledger.now + life, reason.code, reason.rule}));
}

}  // namespace wg::gate
