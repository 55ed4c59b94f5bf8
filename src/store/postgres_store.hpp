#pragma once

#include "store/store.hpp"

namespace wg::store {

// The longest that anything is waited for.
struct PostgresWaits {
  // A lock at the server, or a free connection in this process.
  Duration lock = std::chrono::seconds(30);
  // A server that owes an answer and sends nothing.
  Duration silence = std::chrono::seconds(40);
  // The transactions that keep erased evidence alive.
  Duration scrub = std::chrono::minutes(2);
};

std::unique_ptr<Store> open_postgres(const std::string& url, Opening opening,
                                     const PostgresWaits& waits = {});

}  // namespace wg::store
