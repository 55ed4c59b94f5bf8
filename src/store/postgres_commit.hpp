#pragma once

#include "store/postgres_pool.hpp"
#include "store/postgres_rows.hpp"

namespace wg::store {

// What a commit rests on.
struct Premises {
  using Values = std::map<std::string, RowFetcher::Value, std::less<>>;
  Values rows;
  Values stamps;  // of the queue's rows
  std::optional<Time> now;
};

struct CommitOptions {
  Duration lock_wait;
  bool trusts_storage = false;
};

struct CommitAnswer {
  bool stored = false;
  Time clock;
  // If stored, the batch's number rows. Otherwise those and the rows of the premises.
  std::vector<std::pair<std::string, RowFetcher::Value>> present;
};

// One round trip, which calls the procedure writgate_commit.
CommitAnswer commit_to_postgres(PostgresPool& pool, const Premises& premises, const Batch& batch,
                                const CommitOptions& options);

}  // namespace wg::store
