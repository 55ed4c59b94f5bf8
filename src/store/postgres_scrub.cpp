#include "store/postgres_scrub.hpp"

#include <thread>

#include "store/postgres_routines.hpp"
#include "store/postgres_tables.hpp"

namespace wg::store {
namespace {

// Everyone else queues behind a wait for a table's lock, so it is short, and is tried again.
//
// It is one transaction: if it is cut short, nothing is left over. Entries are only appended, so
// the copy catches up by their indexes. An erasure meanwhile would be missed, so then it starts
// again.
constexpr std::string_view kCopyEvidence = R"(
  LOCK writgate_evidence IN SHARE UPDATE EXCLUSIVE MODE;
  CREATE TABLE writgate_evidence_copy (LIKE writgate_evidence INCLUDING ALL);
  {options} {labels_table} {evidence_grants} {label_grants}
  SET LOCAL lock_timeout = '40ms';
  SET LOCAL jit = off;
  DO $$
  DECLARE
    erasures_before int8 := (SELECT erasures FROM writgate_format);
    give_up timestamptz;
    last_copied int8 := -1;
    copied int8;
    is_locked bool := false;
  BEGIN
    LOOP
      INSERT INTO writgate_evidence_copy
      SELECT * FROM writgate_evidence WHERE idx > last_copied ORDER BY idx;
      GET DIAGNOSTICS copied = ROW_COUNT;
      {index_labels};
      last_copied := coalesce((SELECT max(idx) FROM writgate_evidence_copy), -1);
      PERFORM set_config('enable_seqscan', 'off', true);
      IF erasures_before <> (SELECT erasures FROM writgate_format) THEN
        RAISE serialization_failure;
      END IF;
      EXIT WHEN is_locked;
      give_up := coalesce(give_up, pg_catalog.clock_timestamp() + interval '{micros} microseconds');
      CONTINUE WHEN copied > 1000 AND pg_catalog.clock_timestamp() < give_up;
      BEGIN
        LOCK writgate_evidence, writgate_labels IN ACCESS EXCLUSIVE MODE;
        is_locked := true;
      EXCEPTION WHEN lock_not_available THEN
        IF pg_catalog.clock_timestamp() > give_up THEN RAISE; END IF;
        PERFORM pg_sleep(0.2);
      END;
    END LOOP;
  END $$;
  DROP TABLE writgate_evidence, writgate_labels;
  ALTER TABLE writgate_evidence_copy RENAME TO writgate_evidence;
  ALTER INDEX writgate_evidence_copy_pkey RENAME TO writgate_evidence_pkey;
  ALTER TABLE writgate_labels_copy RENAME TO writgate_labels;
  ALTER INDEX writgate_labels_copy_pkey RENAME TO writgate_labels_pkey;
  COMMIT)";

// Walking the index reads only the few rows that a vacuum has left, however large the file is. If
// the queue is long for now, it gives way.
constexpr std::string_view kRewriteQueue = R"(
  SET LOCAL lock_timeout = '40ms';
  SET LOCAL enable_sort = off;
  SET LOCAL statement_timeout = '120ms';
  CLUSTER writgate_queue USING writgate_queue_pkey;
  COMMIT)";

// What is left of entries that were removed.
constexpr std::string_view kDropOldBlocks =
    "DELETE FROM writgate_members WHERE block < (SELECT min(idx) / {} FROM writgate_records); "
    "COMMIT";

class Scrub {
 public:
  Scrub(const std::function<PostgresPool::ConnectionPtr()>& connect, Duration longest_wait)
      : connect_(connect), longest_wait_(longest_wait), db_(connect()) {}

  void run() {
    require_owner();
    const std::string since(db_->ask("SELECT pg_current_xact_id()::xid").bytes(0, 0));
    persist([&] { return copy_evidence(); });
    persist([&] { return rewrite_queue(since); });
    run_as_owner(fmt::format(kDropOldBlocks, kBlockSize));
    db_->run("VACUUM @writgate_records, @writgate_members");
  }

 private:
  void run_as_owner(std::string_view script) {
    db_->run(postgres_preamble(*db_) + act_as_owner_sql() + std::string(script));
    db_->require_no_warning();
  }

  void require_owner() {
    try {
      run_as_owner("ROLLBACK");
    } catch (const Error&) {
      if (db_->failure_code() != "42501") throw;  // insufficient_privilege
      fail(Fault::store,
           "erased evidence is still in the files of {}; erase again as the tables' owner",
           db_->label());
    }
  }

  void persist(const std::function<bool()>& step) {
    const auto give_up = std::chrono::steady_clock::now() + longest_wait_;
    while (true) {
      try {
        if (step()) return;
      } catch (const Error&) {
        // lock_not_available, serialization_failure and query_canceled
        const std::string& code = db_->failure_code();
        if (code != "55P03" && code != "40001" && code != "57014") throw;
        db_ = connect_();
      }
      if (std::chrono::steady_clock::now() > give_up) {
        fail(Fault::store,
             "a long transaction, a replication slot or another erasure in {} keeps its old rows "
             "alive; try again when it ends",
             db_->label());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  }

  bool copy_evidence() {
    using fmt::arg;
    constexpr std::string_view kAll = "SELECT,INSERT,UPDATE,DELETE,TRUNCATE,REFERENCES,TRIGGER";
    run_as_owner(fmt::format(
        fmt::runtime(kCopyEvidence), arg("options", evidence_options_sql("writgate_evidence_copy")),
        arg("labels_table", index_table_sql("writgate_labels_copy")),
        arg("evidence_grants",
            copy_grants_sql("writgate_evidence", "writgate_evidence_copy", kAll)),
        arg("label_grants", copy_grants_sql("writgate_labels", "writgate_labels_copy", kAll)),
        arg("index_labels",
            add_to_index_sql(
                "writgate_labels_copy",
                label_rows_sql("(SELECT * FROM writgate_evidence_copy WHERE idx > last_copied)"))),
        arg("micros", longest_wait_.count())));
    return true;
  }

  // A rewrite keeps the rows that an older snapshot can still see. Like a vacuum that freezes, it
  // leaves in relfrozenxid the oldest transaction that it had to respect.
  bool rewrite_queue(std::string_view since) {
    const auto is_past = [&] {
      return db_->ask(
                    "SELECT age(relfrozenxid) < age($1::xid) FROM pg_class"
                    " WHERE oid = $2::text::regclass",
                    {since, db_->with_schema("@writgate_queue")})
                 .number(0, 0) != 0;
    };
    db_->run("VACUUM FREEZE @writgate_queue");
    if (!is_past()) return false;
    run_as_owner(kRewriteQueue);
    return is_past();
  }

  const std::function<PostgresPool::ConnectionPtr()>& connect_;
  const Duration longest_wait_;
  PostgresPool::ConnectionPtr db_;
};

}  // namespace

void scrub_postgres(const std::function<PostgresPool::ConnectionPtr()>& connect,
                    Duration longest_wait) {
  Scrub(connect, longest_wait).run();
}

}  // namespace wg::store
