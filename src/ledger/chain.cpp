#include "ledger/chain.hpp"

#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "ledger/move.hpp"

namespace wg::ledger {
namespace {

constexpr std::string_view kQueueContext = "queue 2";
constexpr std::size_t kChainedAtOnce = 256;
// More than chaining adds to a line: its index, hashes and the sealing's overhead.
constexpr std::size_t kPlaceSize = 512;

struct Queued {
  std::string members;
  std::optional<std::string> evidence;
  std::optional<std::string> labels;
  std::optional<records::Sealed> sealed;
  std::vector<Reading> readings;
  Effects effects;
  static void fields(auto& s, auto&& f) {
    f(s.members, s.evidence, s.labels, s.sealed, s.readings, s.effects);
  }
};

void check_size(const Event& event, std::size_t size) {
  if (size <= records::kMaxRecordSize) return;
  fail(Fault::invalid, "this {} record would pass the limit of {} bytes", event.type(),
       records::kMaxRecordSize);
}

Unchained open_queued(const crypto::Secret& secret, const store::Row& row) {
  const auto bytes = secret.open(row.value, kQueueContext);
  if (!bytes) fail(Fault::store, "a record in the store's queue was altered");
  auto queued = unpack<Queued>(*bytes);
  Unchained record{records::event_in(json::parse(queued.members, "a queued record")),
                   {std::nullopt, std::move(queued.labels), std::move(queued.sealed),
                    std::move(queued.readings)},
                   std::move(queued.effects)};
  if (queued.evidence) {
    record.attachment.evidence = json::parse(*queued.evidence, "a queued record's evidence",
                                             {.max_depth = records::kMaxInputDepth + 1});
  }
  return record;
}

void take_readings(store::Reader& rows, const std::vector<Reading>& readings,
                   json::Value& evidence) {
  std::vector<json::Member> totals;
  totals.reserve(readings.size());
  for (const Reading& reading : readings) {
    const Sum total = FiledCounter(rows, reading.counter).total(reading.since) - reading.own;
    totals.push_back({reading.name, total.rounded_up()});
  }
  records::Decision::Evidence::set_totals(evidence, json::Object(std::move(totals)));
}

// Two trips to the store, in place of several for each record.
void fetch_rows_of(store::Reader& rows, const std::vector<Unchained>& page) {
  std::vector<std::string> keys;
  for (const auto& [event, attachment, effects] : page) {
    if (event.request) keys.push_back(row_key::request_records(*event.request));
    for (const Charge& charge : effects.charges) keys.push_back(row_key::counter(charge.counter));
    for (const Posting& posting : effects.postings) {
      keys.push_back(row_key::counter(posting.charge.counter));
    }
    for (const Reading& reading : attachment.readings) {
      keys.push_back(row_key::counter(reading.counter));
    }
  }
  rows.prefetch(keys);
  std::vector<std::pair<std::string, std::string>> ranges;
  for (const Unchained& record : page) {
    for (const Reading& reading : record.attachment.readings) {
      if (auto range = FiledCounter(rows, reading.counter).lookup(reading.since)) {
        ranges.push_back(std::move(*range));
      }
    }
  }
  rows.prefetch_first(ranges);
}

}  // namespace

void chain(store::Draft& rows, Head& head, const crypto::Secret& secret, Unchained&& record) {
  auto& [event, attachment, effects] = record;
  store::Entry entry{.index = head.size};
  records::Place place{.index = head.size, .prev = head.last};
  if (effects.before) {
    const auto known = get_row<RequestRecords>(rows, row_key::request_records(*event.request));
    place.after = known.last;
    if (attachment.evidence && !attachment.labels) {
      if (auto decision = rows.entry(known.decided)) entry.labels = std::move(decision->labels);
    }
  }
  if (attachment.sealed) place.sealed = records::seal(secret, entry.index, *attachment.sealed);
  if (attachment.evidence) {
    if (!attachment.readings.empty())
      take_readings(rows, attachment.readings, *attachment.evidence);
    if (attachment.labels) entry.labels = std::move(*attachment.labels);
    const std::string text = records::salted_text(*attachment.evidence);
    place.evidence_hash = crypto::sha256(text);
    entry.evidence = records::seal_evidence(secret, entry.index, entry.labels, text);
  }
  entry.line = json::canonical(records::to_json(event, place));
  check_size(event, entry.line.size());

  apply_place(rows, head, event, effects, entry.line);
  rows.append(std::move(entry));
}

void enqueue(store::Draft& rows, const crypto::Secret& secret, const Unchained& record) {
  const Attachment& attachment = record.attachment;
  Queued queued{json::canonical(records::to_json(record.event, {})),
                std::nullopt,
                attachment.labels,
                attachment.sealed,
                attachment.readings,
                record.effects};
  // A record that could not be chained would hold up every one behind it.
  check_size(record.event, queued.members.size() + pack(queued.sealed).size() * 4 / 3 + kPlaceSize);
  if (attachment.evidence) queued.evidence = json::canonical(*attachment.evidence);
  rows.enqueue(secret.seal(pack(queued), kQueueContext));
}

void each_queued(store::Reader& rows, const crypto::Secret& secret,
                 const std::function<bool(Unchained&)>& visit) {
  rows.each(store::kQueuePrefix, [&](const store::Row& row) {
    Unchained record = open_queued(secret, row);
    return visit(record);
  });
}

bool chain_queued(store::Draft& rows, const crypto::Secret& secret, std::string& goal) {
  rows.prefetch({std::string(kChainedCount)});
  const std::vector<store::Row> queue =
      rows.range(store::kQueuePrefix, store::prefix_end(store::kQueuePrefix), kChainedAtOnce);
  if (queue.empty() || (!goal.empty() && queue.front().key > goal)) return false;
  if (goal.empty() && queue.size() < kChainedAtOnce) goal = queue.back().key;
  std::vector<Unchained> page;
  page.reserve(queue.size());
  for (const store::Row& row : queue) {
    page.push_back(open_queued(secret, row));
    rows.remove(row.key);
  }
  fetch_rows_of(rows, page);
  Head head = read_head(rows);
  for (Unchained& record : page) chain(rows, head, secret, std::move(record));
  rows.add(kChainedCount, Sum(std::ssize(queue)));
  return queue.size() == kChainedAtOnce;
}

Sum dropped_records(store::Reader& snapshot) {
  Sum missing = -store::number_in(snapshot.get(kChainedCount));
  snapshot.each(kQueuedCounts, [&](const store::Row& row) {
    missing += store::number_in(row.value);
    return true;
  });
  snapshot.each(store::kQueuePrefix, [&](const store::Row& /*row*/) {
    missing += Sum(-1);
    return true;
  });
  return missing;
}

bool commit_at_head(store::Store& store, const std::function<void(store::Draft&)>& work) {
  if (!store.is_shared()) {
    const auto transaction = store.write();
    store::Draft draft(*transaction);
    work(draft);
    const store::Batch batch = draft.batch();
    return batch.changes_nothing() || transaction->commit(batch);
  }
  auto snapshot = store.read();
  snapshot->prefetch({std::string(row_key::kHead)});
  store::Draft draft(*snapshot);
  work(draft);
  const store::Batch batch = draft.batch();
  if (batch.changes_nothing()) return true;
  const auto head = snapshot->get(row_key::kHead);
  snapshot.reset();

  const auto transaction = store.write();
  if (transaction->peek(row_key::kHead) != head) transaction->latest().get(row_key::kHead);
  return transaction->get(row_key::kHead) == head && transaction->commit(batch);
}

}  // namespace wg::ledger
