#include "ledger/view.hpp"

#include <charconv>
#include <set>

#include "ledger/ledger.hpp"
#include "ledger/move.hpp"

namespace wg::ledger {
namespace {

// Reading the head of a shared store in earnest would make every commit conflict with chaining.
Head head_for(store::Draft& draft, Time clock) {
  if (!draft.is_shared()) return read_head(draft);
  if (const auto seen = draft.peek(row_key::kHead)) {
    // A floor that is far ahead may have been mended since.
    if (Head head = unpack<Head>(*seen); head.floor < clock + store::kTimeTolerance) return head;
  }
  return read_head(draft.latest());
}

}  // namespace

View::View(Ledger& owner, store::Reader& snapshot)
    : ledger(owner),
      rows(snapshot),
      chained(snapshot),
      head(read_head(snapshot)),
      clock(snapshot.now().value_or(owner.clock().now())),
      now(std::max(clock, head.floor)) {}

View::View(Ledger& owner, store::Draft& draft)
    : ledger(owner), rows(draft), chained(draft.latest()) {
  if (draft.is_shared()) {
    clock = draft.now().value();
    head = head_for(draft, clock);
  } else {
    head = read_head(draft);  // which waits for the store's lock, and so comes before the clock
    clock = owner.clock().now();
  }
  now = std::max(clock, head.floor);
}

const crypto::Secret& View::secret() const { return ledger.secret(); }

Record View::record(std::uint64_t index) const {
  auto found = unarchived_record(index);
  if (!found) fail(Fault::not_found, "record {} has been archived", index);
  return std::move(*found);
}

std::optional<Record> View::unarchived_record(std::uint64_t index) const {
  auto found = find_record(secret(), chained, index);
  if (!found && index >= read_head(chained).archived) {
    fail(Fault::store, "record {} is missing from the log", index);
  }
  return found;
}

RequestRecords View::records_of(const Tag& name, const RequestRow& row) const {
  auto known = get_row<RequestRecords>(chained, row_key::request_records(name));
  if (known.steps != row.steps) throw NotChained();
  return known;
}

void View::prefetch_request(const Tag& name) const {
  rows.prefetch({row_key::request(name), row_key::request_records(name)});
}

store::Scan View::records_between(std::optional<Time> since, std::optional<Time> until) const {
  if (!since && !until) return {.end = head.size};
  store::Scan scan{.first = head.size, .end = 0};
  std::uint64_t first = 0;
  const auto consider = [&](const TimeSpan& span) {
    if ((!since || span.latest >= *since) && (!until || span.earliest < *until)) {
      scan.first = std::min(scan.first, first);
      scan.end = std::min(first + kRecordsPerSpan, head.size);
    }
    first += kRecordsPerSpan;
  };
  chained.each(row_key::kSpans, [&](const store::Row& row) {
    consider(unpack<TimeSpan>(row.value));
    return true;
  });
  if (first < head.size) consider(head.span);
  scan.end = std::max(scan.first, scan.end);
  return scan;
}

std::shared_ptr<const ActivePolicy> View::active(const Control& now_in_force) const {
  if (now_in_force.activation == 0) return nullptr;
  auto found = ledger.policies().active(chained, now_in_force);
  if (!found) throw NotChained();
  return found;
}

std::shared_ptr<const policy::Policy> View::active_policy() const {
  const auto found = active(control());
  if (!found) fail(Fault::policy, "no policy is active; run `writgate policy activate FILE`");
  return found->policy;
}

std::shared_ptr<const policy::Policy> View::policy(std::string_view label) const {
  const std::string_view name = label.substr(0, label.rfind('@'));
  const std::string_view digits = label.substr(std::min(name.size() + 1, label.size()));
  std::uint64_t version = 0;
  std::from_chars(digits.begin(), digits.end(), version);
  const auto row = find_row<PolicyRow>(chained, row_key::policies(name) + big_endian(version));
  if (!row) fail(Fault::not_found, "the policy {} was never active at this gate", quote(label));
  return ledger.policies().version(chained, *row);
}

void View::each_open_request(State state, const RequestVisitor& visit, std::uint64_t first) const {
  constexpr std::size_t kPage = 128;
  const std::string prefix = row_key::open_requests(state);
  for (std::string from = prefix + big_endian(first);;) {
    const std::vector<store::Row> page = chained.range(from, store::prefix_end(prefix), kPage);
    for (const store::Row& listed : page) prefetch_request(unpack<Tag>(listed.value));
    for (const store::Row& listed : page) {
      const auto name = unpack<Tag>(listed.value);
      const RequestRow row = require_request(rows, name);
      if (row.state == state && !visit(name, row)) return;
    }
    if (page.size() < kPage) return;
    from = page.back().key + '\0';
  }
}

std::vector<Tag> View::open_requests() const {
  std::vector<Tag> names;
  std::set<Tag> seen;
  // The queue is read first, so that a record which leaves it meanwhile is found in the lists.
  std::vector<Tag> unchained;
  each_queued(chained, secret(), [&](const Unchained& record) {
    if (record.event.request) unchained.push_back(*record.event.request);
    return true;
  });
  // A request moves through the lists in this order, or else back from queued to waiting.
  for (const State state : {State::waiting, State::queued, State::running, State::waiting}) {
    chained.each(row_key::open_requests(state), [&](const store::Row& listed) {
      if (const auto name = unpack<Tag>(listed.value); seen.insert(name).second) {
        names.push_back(name);
      }
      return true;
    });
  }
  for (const Tag& name : unchained) {
    if (seen.insert(name).second) names.push_back(name);
  }
  return names;
}

void Writer::append(Event event, Attachment attachment) {
  event.time = now;
  Effects effects =
      apply_event(draft, &secret(), event, attachment.evidence ? &*attachment.evidence : nullptr,
                  attachment.sealed ? &*attachment.sealed : nullptr);
  if (const auto* erasure = event.as<records::Erasure>()) {
    for (const std::uint64_t index : erasure->records) draft.erase_evidence(index);
  }
  Unchained record{std::move(event), std::move(attachment), std::move(effects)};
  if (draft.is_shared()) {
    enqueue(draft, secret(), record);
    ++queued;
  } else {
    chain(draft, head, secret(), std::move(record));
  }
}

void Writer::append_to(const Tag& name, const RequestRow& row, Event event, Attachment attachment) {
  event.request = name;
  // Whoever searches by agent or capability finds all of a request's records.
  if (row.open && event.agent.empty()) {
    event.agent = row.open->agent;
    event.capability = row.open->capability;
  }
  append(std::move(event), std::move(attachment));
}

}  // namespace wg::ledger
