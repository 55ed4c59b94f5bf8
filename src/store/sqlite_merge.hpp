#pragma once

#include "store/sqlite_runs.hpp"
#include "store/store.hpp"

// The two ways in which runs change. Both are steps of a write transaction, and update `version`.
namespace wg::store {

// `changes` are in order, with each key once.
void flush_rows(SqliteConnection& connection, RunsCache& cache, RunsVersion& version,
                const std::vector<Batch::Change>& changes);

// Goes on with the merges that are due, until it has written about `bytes` or none is left.
void merge_runs(SqliteConnection& connection, RunsCache& cache, RunsVersion& version,
                std::size_t bytes);

}  // namespace wg::store
