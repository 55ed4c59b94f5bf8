#pragma once

#include <functional>

#include "store/postgres_pool.hpp"

namespace wg::store {

// Moves the evidence, its labels and the queue to new files, which leaves erased rows behind.
// Writers wait only while the last few rows are moved. It needs the tables' owner, and gives up
// once other transactions have stood in its way for `longest_wait`.
void scrub_postgres(const std::function<PostgresPool::ConnectionPtr()>& connect,
                    Duration longest_wait);

}  // namespace wg::store
