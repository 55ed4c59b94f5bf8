#include "store/postgres_routines.hpp"

#include <fmt/format.h>

#include "store/store.hpp"

namespace wg::store {
namespace {

// Every setting lasts for one transaction. `path` is the URL's schema, if it names one.
constexpr std::string_view kUsePath = R"(
  IF path <> '' THEN ignored := set_config('search_path', path, true); END IF;)";

// Every query walks a primary key. A plan made while the tables were small would not, and would be
// kept as they grew.
constexpr std::string_view kUseIndexes = R"(
  ignored := set_config('plan_cache_mode', 'force_generic_plan', true)
          || set_config('enable_seqscan', 'off', true) || set_config('enable_sort', 'off', true)
          || set_config('enable_bitmapscan', 'off', true) || set_config('jit', 'off', true);)";

// Under READ COMMITTED each statement takes its snapshot with the locks before it already held.
constexpr std::string_view kReadCommitted = R"(
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  END IF;)";

// A commit whose wait for a standby is cancelled says so only in a warning.
constexpr std::string_view kSynchronous = R"(
  IF current_setting('synchronous_commit') <> 'on'
     OR current_setting('client_min_messages') <> 'notice' THEN
    ignored := set_config('client_min_messages', 'warning', true);
    IF current_setting('synchronous_commit') <> 'remote_apply' THEN
      ignored := set_config('synchronous_commit', 'on', true);
    END IF;
  END IF;)";

// Makes this transaction's commit wait until all earlier commits are durable and replicated. Only
// one that has written to the write-ahead log waits, hence the empty message. Without standbys
// there is nothing to wait for once all of that log is flushed.
constexpr std::string_view kBarrier = R"(
  IF current_setting('synchronous_standby_names') <> ''
     OR pg_current_wal_flush_lsn() < pg_current_wal_insert_lsn() THEN
    ignored := pg_logical_emit_message(true, 'writgate', ''::text);
  END IF;)";

// ALTER DATABASE and ALTER ROLE do not reach sessions that are open, so their settings are looked
// up.
constexpr std::string_view kIsFenced = R"(
  (pg_is_in_recovery() OR current_setting('default_transaction_read_only')::bool
   OR (EXISTS (SELECT FROM pg_db_role_setting WHERE setconfig::text LIKE '%_read_only=%')
       AND writgate_set_read_only())))";

constexpr std::string_view kSmallRoutines = R"(
CREATE FUNCTION writgate_set_read_only() RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
  RETURN coalesce((
    SELECT split_part(setting, '=', 2)::bool FROM pg_db_role_setting, unnest(setconfig) setting
    WHERE setting LIKE 'default_transaction_read_only=%'
      AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
      AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
    ORDER BY setrole DESC, setdatabase DESC LIMIT 1), false);
END $$;

-- Starts a reader. The server looks out for a host that vanishes with its snapshot.
CREATE FUNCTION writgate_begin(path text, OUT clock timestamptz, OUT fenced bool)
LANGUAGE plpgsql AS $$
DECLARE ignored text;
BEGIN
  {use_path}
  fenced := {is_fenced};
  {use_indexes}
  ignored := set_config('enable_hashjoin', 'off', true)
          || set_config('enable_mergejoin', 'off', true)
          || set_config('max_parallel_workers_per_gather', '0', true)
          || set_config('tcp_keepalives_idle', '10', true)
          || set_config('tcp_keepalives_interval', '5', true)
          || set_config('tcp_keepalives_count', '3', true);
  clock := clock_timestamp();
END $$;

CREATE FUNCTION writgate_barrier() RETURNS void LANGUAGE plpgsql AS $$
DECLARE ignored text;
BEGIN
  {synchronous}
  {barrier}
END $$;

-- The rows that have `keys`, as part 0, and the first rows of each range, as parts 1 and up.
CREATE FUNCTION writgate_read(path text, keys bytea[], lows bytea[], highs bytea[], limits int8[])
RETURNS TABLE (part int8, row_key bytea, row_content bytea, row_stamp bytea) LANGUAGE plpgsql AS $$
DECLARE ignored text;
BEGIN
  {use_path}
  {use_indexes}
  IF cardinality(keys) > 0 THEN
    RETURN QUERY
      SELECT 0::int8, key, content, NULL::bytea FROM writgate_state WHERE key = ANY (keys);
  END IF;
  IF cardinality(lows) > 0 THEN
    RETURN QUERY SELECT place, key, content, stamp
    FROM unnest(lows, highs, limits) WITH ORDINALITY AS wanted (low, high, most, place),
    LATERAL (SELECT * FROM (SELECT key, content, NULL::bytea AS stamp FROM writgate_state
                            UNION ALL SELECT key, content, stamp FROM writgate_queue) every
             WHERE key >= low AND key < high ORDER BY key LIMIT most) first_rows;
  END IF;
END $$;

CREATE PROCEDURE writgate_take_turn(path text, micros int8, OUT taken bool) LANGUAGE plpgsql AS $$
DECLARE
  ignored text;
  moment timestamptz := pg_catalog.clock_timestamp();
  span interval := micros * interval '1 microsecond';
BEGIN
  {read_committed}
  {use_path}
  {use_indexes}
  ignored := set_config('synchronous_commit', 'off', true);
  UPDATE writgate_turn SET taken_at = moment
  WHERE (taken_at <= moment - span OR taken_at > moment + span + interval '1 second')
    AND (SELECT true FROM writgate_queue ORDER BY key LIMIT 1);
  taken := FOUND;
  COMMIT;
END $$;

-- Hosts set bits in the index tables. Only a role that erases may clear one.
CREATE FUNCTION writgate_guard_index() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NOT pg_catalog.has_table_privilege(TG_RELID, 'DELETE') THEN
    RAISE insufficient_privilege
      USING MESSAGE = 'permission denied to take a record out of the index';
  END IF;
  RETURN NEW;
END $$;
)";

// What a commit does to the log. `seen_keys` are the queued values that it rests on, and the copied
// ones come from another store. A crash can lose a queued value and give its number to another,
// which the stamp tells apart.
//
// Each statement runs only when it has work, so that only a role that erases needs the privilege.
constexpr std::string_view kWriteLog = R"(
CREATE TYPE writgate_log_change AS (
  seen_keys bytea[], seen_stamps bytea[],
  indexes int8[], lines bytea[], labelings bytea[], bodies bytea[],
  terms bytea[], blocks int8[], term_bits bit({block_size})[], erased int8[], removed int8[],
  dequeued bytea[], copied_numbers int8[], copied_contents bytea[]);

-- It writes only if the queued values are still `as_seen`, and no entry `rewrites` a record.
CREATE FUNCTION writgate_write_log(log writgate_log_change, OUT as_seen bool, OUT rewrites bool)
LANGUAGE plpgsql AS $$
BEGIN
  as_seen := NOT EXISTS (
    SELECT FROM unnest(log.seen_keys, log.seen_stamps) AS seen (k, s)
    WHERE s IS DISTINCT FROM (SELECT stamp FROM writgate_queue WHERE key = k));
  rewrites := coalesce((SELECT min(i) FROM unnest(log.indexes) i)
                       <= (SELECT max(idx) FROM writgate_records), false);
  IF rewrites OR NOT as_seen THEN RETURN; END IF;

  IF cardinality(log.indexes) > 0 THEN
    INSERT INTO writgate_records SELECT unnest(log.indexes), unnest(log.lines);
    INSERT INTO writgate_evidence
    SELECT * FROM (SELECT unnest(log.indexes), unnest(log.labelings) AS labels,
                          unnest(log.bodies) AS body) given
    WHERE labels <> '' OR body <> '';
    {index_members};
    {index_labels};
  END IF;
  IF cardinality(log.erased) > 0 THEN
    UPDATE writgate_format SET erasures = erasures + 1;
    DECLARE gone record;
    BEGIN
      FOR gone IN {erased_labels} LOOP
        DELETE FROM writgate_labels
          WHERE term = gone.term AND block = gone.block AND bits = gone.bits;
        CONTINUE WHEN FOUND;
        UPDATE writgate_labels SET bits = bits & ~gone.bits
        WHERE term = gone.term AND block = gone.block;
      END LOOP;
    END;
    DELETE FROM writgate_evidence WHERE idx = ANY (log.erased);
  END IF;
  IF cardinality(log.removed) > 0 THEN
    DELETE FROM writgate_records WHERE idx = ANY (log.removed);
  END IF;
  IF cardinality(log.dequeued) > 0 THEN
    DELETE FROM writgate_queue WHERE key = ANY (log.dequeued);
  END IF;
END $$;
)";

// Advisory locks are named by the store and a number, and are taken in the order of their numbers:
// 0 for the log, 1 for all rows at once, and then those of rows. In `locks` each is doubled, plus 1
// if it is exclusive.
//
// `keys` are the rows that were read, and then the number rows. If `stored`, `present` has the
// number rows as they now are, and otherwise all of `keys`. `log` is null unless it `writes_log`.
constexpr std::string_view kCommit = R"(
CREATE PROCEDURE writgate_commit(
  path text, patience text, needs_fsync bool, checks_time bool, claimed timestamptz, locks int8[],
  keys bytea[], expected bytea[], amounts text[], floors text[], ceilings text[],
  put_keys bytea[], put_contents bytea[], removed_keys bytea[], queued bytea[],
  writes_log bool, log writgate_log_change,
  OUT stored bool, OUT clock timestamptz, OUT present bytea[], OUT refusal text)
LANGUAGE plpgsql AS $$
DECLARE
  ignored text;
  store int4;
  format int8;
  fenced bool;
  rewrites bool := false;
  id int4;
  reads int4 := cardinality(expected);
  total numeric;
  totals bytea[];
BEGIN
  {read_committed}
  {use_path}
  ignored := set_config('lock_timeout', patience, true);
  SELECT tableoid::int4, version, {is_fenced}
    INTO STRICT store, format, fenced FROM writgate_format;
  IF fenced THEN RAISE read_only_sql_transaction USING MESSAGE = 'its server is read-only'; END IF;
  IF format <> {format} THEN RAISE 'it has format % by now; upgrade Writgate', format; END IF;
  -- Only a permanent table is publishable.
  IF NOT (pg_relation_is_publishable('writgate_state')
          AND pg_relation_is_publishable('writgate_queue')
          AND pg_relation_is_publishable('writgate_records')
          AND pg_relation_is_publishable('writgate_evidence')) THEN
    refusal := 'it has an unlogged table';
    RETURN;
  ELSIF needs_fsync AND NOT current_setting('fsync')::bool THEN
    refusal := 'its server has fsync off';
    RETURN;
  END IF;
  {use_indexes}
  stored := true;

  -- The log's part is long, so it comes before any row is locked.
  IF writes_log THEN
    PERFORM pg_advisory_xact_lock(store, 0);
    SELECT * INTO stored, rewrites FROM writgate_write_log(log);
  END IF;

  -- All sessions share the room for locks. Only one at a time writes the log, so it may take more.
  IF cardinality(locks) > 64 THEN
    IF cardinality(locks) > current_setting('max_locks_per_transaction')::int8
       * current_setting('max_connections')::int8 / (CASE WHEN writes_log THEN 2 ELSE 16 END) THEN
      locks := '{{3}}';
    END IF;
  END IF;
  FOREACH id IN ARRAY locks LOOP
    ignored := CASE WHEN id % 2 = 1 THEN pg_advisory_xact_lock(store, id / 2)
                    ELSE pg_advisory_xact_lock_shared(store, id / 2) END IS NULL;
  END LOOP;

  present := ARRAY(SELECT (SELECT content FROM writgate_state WHERE key = k) FROM unnest(keys) k);
  FOR i IN 1..reads LOOP
    stored := stored AND expected[i] IS NOT DISTINCT FROM
      CASE WHEN length(present[i]) > {longest} THEN sha256(present[i]) ELSE present[i] END;
  END LOOP;
  FOR i IN 1..cardinality(amounts) LOOP
    total := coalesce(encode(present[reads + i], 'escape')::numeric, 0);
    stored := stored
      AND (total >= floors[i]::numeric AND total <= ceilings[i]::numeric) IS NOT FALSE;
    total := total + amounts[i]::numeric;
    totals[i] := decode(trim_scale(nullif(total, 0))::text, 'escape');
    CONTINUE WHEN amounts[i] = '0';
    IF total = 0 THEN
      removed_keys := array_append(removed_keys, keys[reads + i]);
    ELSE
      put_keys := array_append(put_keys, keys[reads + i]);
      put_contents := array_append(put_contents, totals[i]);
    END IF;
  END LOOP;
  clock := clock_timestamp();
  IF NOT stored OR checks_time AND greatest(clock - claimed, claimed - clock) > '{tolerance}' THEN
    stored := false;
    ROLLBACK;
    RETURN;
  END IF;
  IF rewrites THEN
    RAISE unique_violation USING MESSAGE = 'a record can only follow the last';
  END IF;

  IF cardinality(put_keys) > 0 THEN
    INSERT INTO writgate_state SELECT unnest(put_keys), unnest(put_contents)
    ON CONFLICT (key) DO UPDATE SET content = excluded.content;
  END IF;
  IF cardinality(removed_keys) > 0 THEN
    DELETE FROM writgate_state WHERE key = ANY (removed_keys);
  END IF;
  IF writes_log AND cardinality(log.copied_numbers) > 0 THEN
    INSERT INTO writgate_queue (number, content)
      SELECT unnest(log.copied_numbers), unnest(log.copied_contents);
    PERFORM setval(numbers,
                   greatest(nextval(numbers), (SELECT max(n) FROM unnest(log.copied_numbers) n)))
    FROM pg_get_serial_sequence('writgate_queue', 'number') numbers;
  END IF;
  IF cardinality(queued) > 0 THEN
    INSERT INTO writgate_queue (content) SELECT unnest(queued);
  END IF;
  present := totals;

  -- Rows are committed without waiting, which frees their locks. Entries show only once durable.
  IF NOT writes_log THEN
    ignored := set_config('synchronous_commit', 'off', true);
    COMMIT;
  END IF;
  {synchronous}
  {barrier}
  COMMIT;
  clock := clock_timestamp();
END $$;
)";

}  // namespace

std::string label_rows_sql(std::string_view evidence) {
  return fmt::format(
      "SELECT substring(labels FROM start FOR {0}) AS term, idx / {1} AS block,"
      " bit_or(B'1'::bit({1}) >> (idx % {1})::int4) AS bits"
      " FROM {2} AS labelled, generate_series(1, length(labels), {0}) start GROUP BY 1, 2",
      kLabelSize, kBlockSize, evidence);
}

std::string add_to_index_sql(std::string_view table, std::string_view rows) {
  return fmt::format(
      "INSERT INTO {} AS known {}"
      " ON CONFLICT (term, block) DO UPDATE SET bits = known.bits | excluded.bits",
      table, rows);
}

std::string postgres_routines() {
  using fmt::arg;
  return fmt::format(
      fmt::runtime(std::string(kSmallRoutines).append(kWriteLog).append(kCommit)),
      arg("use_path", kUsePath), arg("use_indexes", kUseIndexes),
      arg("read_committed", kReadCommitted), arg("synchronous", kSynchronous),
      arg("barrier", kBarrier), arg("is_fenced", kIsFenced), arg("format", kFormatVersion),
      arg("block_size", kBlockSize), arg("longest", kLongestComparedValue),
      arg("tolerance", fmt::format("{} microseconds", kTimeTolerance.count())),
      arg("index_members",
          add_to_index_sql("writgate_members",
                           "SELECT unnest(log.terms), unnest(log.blocks), unnest(log.term_bits)")),
      arg("index_labels",
          add_to_index_sql("writgate_labels", label_rows_sql("(SELECT unnest(log.indexes) AS idx,"
                                                             " unnest(log.labelings) AS labels)"))),
      arg("erased_labels",
          label_rows_sql("(SELECT * FROM writgate_evidence WHERE idx = ANY (log.erased))")));
}

}  // namespace wg::store
