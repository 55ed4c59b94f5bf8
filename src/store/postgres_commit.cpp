#include "store/postgres_commit.hpp"

#include <sodium.h>

#include "base/pack.hpp"
#include "store/postgres_log.hpp"
#include "store/postgres_routines.hpp"

namespace wg::store {
namespace {

using Of = PostgresArray::Of;

constexpr std::uint32_t kAllRowsLock = 1;

// FNV-1a, which every host must agree on. Two keys that share a lock only wait for each other.
std::uint32_t lock_number(std::string_view key) {
  constexpr std::uint32_t kRowLocks = (1U << 30) - 2;
  std::uint32_t hash = 2166136261U;
  for (const char byte : key) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return kAllRowsLock + 1 + hash % kRowLocks;
}

RowFetcher::Value compared_form(const RowFetcher::Value& value) {
  if (!value || value->size() <= kLongestComparedValue) return value;
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(unsigned_buffer(digest), unsigned_data(*value), value->size());
  return digest;
}

// The arguments of writgate_commit, which says what they mean.
class CommitCall {
 public:
  CommitCall(const Premises& premises, const Batch& batch)
      : now_(premises.now), members_(batch.entries) {
    add_premises(premises);
    add_rows(batch);
    add_log(batch);
    for (const auto& [number, exclusive] : is_exclusive_) {
      locks_.add(big_endian(std::uint64_t{number} * 2 + (exclusive ? 1 : 0)));
    }
  }

  PostgresRows send(PostgresConnection& db, Duration lock_wait, bool needs_fsync) const {
    const std::string patience = std::to_string(lock_wait / std::chrono::milliseconds(1));
    const std::string claimed = postgres_time(now_.value_or(Time()));
    // clang-format off
    PostgresConnection::Parameters parameters{
        db.schema(), patience, postgres_bool(needs_fsync), postgres_bool(now_.has_value()), claimed,
        locks_, keys_, expected_, amounts_, floors_, ceilings_,
        put_keys_, put_contents_, removed_keys_, queued_};
    if (writes_log_) {
      parameters.insert(parameters.end(), {
          seen_keys_, seen_stamps_, indexes_, lines_, labelings_, bodies_,
          members_.terms, members_.blocks, members_.bits, erased_, removed_,
          dequeued_, copied_numbers_, copied_contents_});
    }
    // clang-format on
    return db.ask(
        fmt::format("CALL @writgate_commit($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11,$12,$13,$14,$15,{},"
                    "NULL,NULL,NULL,NULL)",
                    writes_log_
                        ? "true,ROW($16,$17,$18,$19,$20,$21,$22,$23,$24,$25,$26,$27,$28,$29)"
                          "::@writgate_log_change"
                        : "false,NULL"),
        parameters);
  }

 private:
  void lock(std::string_view key, bool exclusive) { is_exclusive_[lock_number(key)] |= exclusive; }

  void add_premises(const Premises& premises) {
    for (const auto& [key, value] : premises.rows) {
      keys_.add(key);
      expected_.add(compared_form(value));
      lock(key, false);
    }
    for (const auto& [key, stamp] : premises.stamps) {
      seen_keys_.add(key);
      seen_stamps_.add(stamp);
      writes_log_ = true;
    }
  }

  void add_rows(const Batch& batch) {
    const auto text_of = [](const std::optional<Sum>& bound) {
      return bound ? std::optional(bound->to_string()) : std::nullopt;
    };
    for (const Batch::Addition& addition : batch.additions) {
      keys_.add(addition.key);
      amounts_.add(addition.amount.to_string());
      floors_.add(text_of(addition.at_least));
      ceilings_.add(text_of(addition.at_most));
      lock(addition.key, addition.amount.sign() != 0);
    }
    for (const Batch::Change& change : batch.rows) {
      if (is_queue_key(change.key)) {
        change_queue(change);
        continue;
      }
      (change.value ? put_keys_ : removed_keys_).add(change.key);
      if (change.value) put_contents_.add(change.value);
      lock(change.key, true);
    }
    for (const std::string_view value : batch.queued) queued_.add(value);
  }

  void change_queue(const Batch::Change& change) {
    writes_log_ = true;
    dequeued_.add(change.key);
    if (!change.value) return;
    copied_numbers_.add(change.key.substr(kQueuePrefix.size()));
    copied_contents_.add(change.value);
    is_exclusive_[kAllRowsLock] = true;  // nobody may take a number meanwhile
  }

  void add_log(const Batch& batch) {
    for (const EntryView& entry : batch.entries) {
      indexes_.add(big_endian(entry.index));
      lines_.add(entry.line);
      labelings_.add(entry.labels);
      bodies_.add(entry.evidence);
    }
    for (const std::uint64_t index : batch.erasures) erased_.add(big_endian(index));
    for (const std::uint64_t index : batch.removals) {
      erased_.add(big_endian(index));
      removed_.add(big_endian(index));
    }
    writes_log_ |= !batch.entries.empty() || !batch.erasures.empty() || !batch.removals.empty();
  }

  const std::optional<Time> now_;
  const MemberRows members_;
  std::map<std::uint32_t, bool> is_exclusive_{{kAllRowsLock, false}};
  bool writes_log_ = false;
  PostgresArray locks_{Of::int8}, keys_, expected_;
  PostgresArray amounts_{Of::text}, floors_{Of::text}, ceilings_{Of::text};
  PostgresArray put_keys_, put_contents_, removed_keys_, queued_, seen_keys_, seen_stamps_;
  PostgresArray indexes_{Of::int8}, lines_, labelings_, bodies_;
  PostgresArray erased_{Of::int8}, removed_{Of::int8};
  PostgresArray dequeued_, copied_numbers_{Of::int8}, copied_contents_;
};

}  // namespace

CommitAnswer commit_to_postgres(PostgresPool& pool, const Premises& premises, const Batch& batch,
                                const CommitOptions& options) {
  const CommitCall call(premises, batch);
  const bool changes = !batch.changes_nothing();
  PostgresPool::Lease lease(pool);
  const PostgresRows found = lease.start(
      [&](PostgresConnection& db) {
        try {
          return call.send(db, options.lock_wait, changes && !options.trusts_storage);
        } catch (const Error& error) {
          if (!changes || (!db.was_dropped() && !db.failure_code().empty())) throw;
          fail(Fault::store, "{}; it is not known whether the commit took effect", error.what());
        }
      },
      [&](const PostgresConnection& old) {
        return old.failure_code() == kReadOnlyState || (!changes && old.was_dropped());
      });
  PostgresConnection& db = *lease.connection();
  db.require_no_warning();
  if (const auto refusal = found.value(0, 3)) {
    fail(Fault::store, "the store {} would forget decisions in a crash, because {}", db.label(),
         *refusal);
  }

  CommitAnswer answer{.stored = found.number(0, 0) != 0, .clock = found.time(0, 1)};
  std::vector<RowFetcher::Value> values = found.array(0, 2);
  const auto add = [&](std::string_view key) {
    answer.present.emplace_back(key, std::move(values.at(answer.present.size())));
  };
  if (!answer.stored) {
    for (const auto& [key, value] : premises.rows) add(key);
  }
  for (const Batch::Addition& addition : batch.additions) add(addition.key);
  return answer;
}

}  // namespace wg::store
