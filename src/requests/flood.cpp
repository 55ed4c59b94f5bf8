#include "requests/flood.hpp"

#include "envelope/request.hpp"

namespace wg::requests {
namespace {

struct Rate {
  std::int64_t burst;
  Duration each;
};
constexpr Rate kAgentRate{1000, std::chrono::seconds(1)};
constexpr Rate kStrangerRate{100, std::chrono::seconds(10)};
constexpr Rate kAskingRate{1000, std::chrono::seconds(1)};
constexpr std::size_t kBytesPerRecord = 4096;  // a larger one counts as several

// Prefixes of unlogged rows.
constexpr std::string_view kAllowances = "~l";
constexpr std::string_view kUnsummarised = "~n";  // number rows, so a flood conflicts with nothing
constexpr std::string_view kAskingAllowances = "~r";
constexpr std::string_view kMemos = "~m";

struct RefusalKind {
  std::string agent;
  std::string code;
  std::string rule;
  static void fields(auto& s, auto&& f) { f(s.agent, s.code, s.rule); }
};

struct Allowance {
  Time spent_until;  // when it will be whole again
  Time since;        // its last record or summary
  static void fields(auto& s, auto&& f) { f(s.spent_until, s.since); }
};

// False, with nothing spent, if the allowance does not cover `size`.
bool spend(Writer& writer, const std::string& key, const Rate& rate, std::size_t size) {
  const Time whole = writer.clock + rate.each * rate.burst;
  Time spent_until = get_row<Allowance>(writer.rows, key).spent_until;
  // It was spent under a clock that was ahead.
  if (spent_until > whole + std::chrono::minutes(1)) spent_until = writer.clock;
  spent_until = std::max(spent_until, writer.clock) +
                rate.each * static_cast<std::int64_t>(1 + size / kBytesPerRecord);
  if (spent_until > whole) return false;
  writer.draft.put(key, pack(Allowance{spent_until, writer.now}));
  return true;
}

void summarise(Writer& writer, const std::string& packed_kind, Time since) {
  const std::string key = std::string(kUnsummarised) + packed_kind;
  const Sum count = writer.draft.number(key);
  if (count.sign() <= 0) return;
  writer.draft.require_at_least(key, count);
  writer.draft.add(key, -count);
  auto kind = unpack<RefusalKind>(packed_kind);
  writer.append({.body = records::Summary{{{kind.code, count.rounded_up()}},
                                          since == Time() ? writer.now : since,
                                          std::move(kind.rule)},
                 .agent = std::move(kind.agent)});
}

std::string kind_of(std::string_view agent, const Reason& reason) {
  return pack(RefusalKind{std::string(agent), reason.code, reason.rule});
}

}  // namespace

bool admit_refusal(Writer& writer, std::string_view agent, const Reason& reason, std::size_t size) {
  const std::string kind = kind_of(agent, reason);
  const std::string key = std::string(kAllowances) + kind;
  const Time since = get_row<Allowance>(writer.rows, key).since;
  if (!spend(writer, key, agent.empty() ? kStrangerRate : kAgentRate, size)) {
    count_refusal(writer, agent, reason);
    return false;
  }
  summarise(writer, kind, since);
  return true;
}

void count_refusal(Writer& writer, std::string_view agent, const Reason& reason) {
  writer.draft.add(std::string(kUnsummarised) + kind_of(agent, reason), Sum(1));
}

void record_summaries(Ledger& ledger) {
  std::vector<std::string> kinds;
  ledger.read([&](View& view) {
    kinds.clear();
    view.rows.each(kUnsummarised, [&](const store::Row& row) {
      kinds.push_back(row.key.substr(kUnsummarised.size()));
      return true;
    });
  });
  if (kinds.empty()) return;
  ledger.write([&](Writer& writer) {
    for (const std::string& kind : kinds) {
      writer.chained.get(std::string(kUnsummarised) + kind);  // other hosts have added to it
      const std::string key = std::string(kAllowances) + kind;
      auto allowance = get_row<Allowance>(writer.rows, key);
      summarise(writer, kind, std::exchange(allowance.since, writer.now));
      writer.draft.put(key, pack(allowance));
    }
  });
}

bool admit_asking_again(Writer& writer, std::string_view agent, std::string_view user,
                        std::size_t size) {
  const Tag source = writer.secret().tag({"asking", agent, user});
  return spend(writer, std::string(kAskingAllowances).append(source.view()), kAskingRate, size);
}

std::string memo_key(const crypto::Secret& secret, const Tag& name, std::string_view tenant) {
  const Tag own = tenant.empty() ? name : secret.tag({"memo", name.view(), tenant});
  return std::string(kMemos).append(own.view());
}

void leave_memo(Writer& writer, const std::string& key, std::int64_t issued, const Reason& reason) {
  // Names are random, so clearing a few neighbours each time keeps up with the memos that expire.
  for (const store::Row& row : writer.rows.range(key, store::prefix_end(kMemos), 4)) {
    if (row.key.size() != key.size() || unpack<Memo>(row.value).until >= writer.clock) continue;
    if (writer.rows.get(row.key) == row.value) writer.draft.remove(row.key);
  }
  const std::chrono::seconds life(envelope::kMaxLifeSeconds + 3 * envelope::kClockSkewSeconds);
  writer.draft.put(key, pack(Memo{issued, writer.now + life, reason.code, reason.rule}));
}

}  // namespace wg::requests
